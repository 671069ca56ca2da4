package currency

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
)

const (
	prices = `CREATE TABLE price (id int PRIMARY KEY, net numeric, tax numeric, currency text DEFAULT 'USD');
		INSERT INTO price VALUES (1, 80, 8), (2, 160, 16), (3, 0, NULL)`
	bothColumns = "{table: price, amounts: [{column: net, scale: 0}, {column: tax, scale: 0}]}"
	allPrices   = "SELECT net, tax FROM price ORDER BY id"
	halvedOnce  = "40|4 80|8 0|NULL"
)

func TestNothingIsConvertedTwice(t *testing.T) {
	b := newBooks(t, prices)
	first := b.succeed(call{spec: halving(bothColumns), token: "job"})
	equal(t, "a twin of the same Job", b.succeed(call{spec: halving(bothColumns), token: "job"}).Message, first.Message)
	for _, c := range []call{
		{spec: halving(bothColumns)},
		{spec: halving(bothColumns), name: "renamed"},
		{spec: halving(bothColumns), revision: "2"},
		{spec: halving(bothColumns), rerun: true},
		{spec: halving(bothColumns, "writeMode: Chunked")},
		{spec: strings.Replace(halving(bothColumns), `"2"`, `"3"`, 1)},
		{spec: halving("{table: public.price, where: id > 0, amounts: [{column: TAX}, {column: net}]}")},
	} {
		outcome := b.succeed(c)
		equal(t, "reason", outcome.Reason, v1alpha1.ReasonAlreadyApplied)
		equal(t, "rows", *outcome.Rows, v1alpha1.Rows{Read: 3, Unchanged: 3})
		equal(t, "the advice to undo", strings.Contains(outcome.Message, "undo"), !strings.Contains(c.spec, `"2"}, tables: [`+bothColumns))
		b.expect(allPrices, halvedOnce)
	}

	b.Exec("ALTER TABLE price RENAME TO cost")
	b.convert(strings.Replace(halving(bothColumns), "price", "cost", 1))
	b.Exec("CREATE TABLE price (LIKE cost INCLUDING ALL); INSERT INTO price TABLE cost; DROP TABLE cost")
	b.convert(halving(bothColumns))
	b.expect(allPrices, halvedOnce)

	b.Exec("ALTER TABLE price RENAME net TO gross")
	b.refuse(call{spec: strings.Replace(halving(bothColumns), "net", "gross", 1)}, fault.Refused, "has lost a column")
}

func TestAnotherTargetCurrency(t *testing.T) {
	b := newBooks(t, prices)
	b.convert(halving(bothColumns))
	corrected := strings.Replace(halving(bothColumns), "GBP", "CHF", 1)
	b.refuse(call{spec: corrected, rerun: true}, reasonInDoubt, "were converted from USD to GBP")
	b.refuse(call{spec: corrected}, reasonInDoubt, "the amounts of 3 rows were converted from USD to GBP")
	b.convert(strings.Replace(corrected, "USD", "GBP", 1))
	b.expect(allPrices, "20|2 40|4 0|NULL")
	b.undo("")
	b.convert(corrected)
	b.expect(allPrices, halvedOnce)
}

func TestOnlyWhatIsLeftIsConverted(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, prices)
		b.succeed(call{name: "first", spec: halving("{table: price, where: id = 1, amounts: [{column: net, scale: 0}], ignoreColumns: [tax]}", tuning)})
		b.refuse(call{spec: halving("{table: price, amounts: [{column: tax, basis: net}], ignoreColumns: [net]}")}, fault.Refused, "basis column is converted already in 1 row")
		b.convert(halving(bothColumns, tuning))
		b.expect(allPrices, halvedOnce)
		equal(t, "total of what it converted", b.report.Totals[0].Before+" "+b.report.Totals[0].After, "160 80")
		b.undo("first")
		b.expect(allPrices, "80|4 80|8 0|NULL")
		b.undo("")
		b.expect(allPrices, "80|8 160|16 0|NULL")
	})
}

func TestOldValuesAgain(t *testing.T) {
	b := newBooks(t, prices)
	spec := halving(bothColumns)
	b.convert(spec)
	b.Exec("UPDATE price SET net = 80 WHERE id = 1; UPDATE price SET net = 90 WHERE id = 2")
	b.refuse(call{spec: spec}, fault.Refused, "the old values are back in 1 row")
	b.succeed(call{spec: spec, rerun: true})
	b.expect(allPrices, "40|4 90|8 0|NULL")
	equal(t, "afterwards", b.convert(spec).Reason, v1alpha1.ReasonAlreadyApplied)

	b.Commit(func(tx pgx.Tx) error {
		return Forget(context.Background(), tx, []string{"public.price"})
	})
	b.expect("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'amounts%' UNION ALL SELECT count(*) FROM longshore.conversion", "0 0")
	equal(t, "once forgotten", b.convert(spec).Rows.Updated, 3)
}

func TestRowsAddedSince(t *testing.T) {
	b := newBooks(t, prices)
	spec := halving(bothColumns)
	b.convert(spec)
	b.Exec("INSERT INTO price VALUES (4, 10, 2)")
	for _, c := range []call{{spec: spec}, {spec: spec, name: "re-created"}, {spec: spec, rerun: true}} {
		equal(t, "the same work", b.succeed(c).Message, "already converted from USD to GBP; left 1 row added since")
	}
	b.refuse(call{spec: spec, revision: "2"}, reasonInDoubt, "1 row came after the conversion")

	// Rows that an import brought are probably in the old currency, and must not be passed over.
	b.feed("price")
	b.refuse(call{spec: spec}, reasonInDoubt, "1 row came after the conversion")
	b.succeed(call{spec: spec, rerun: true})
	b.expect(allPrices, halvedOnce+" 5|1")
}

func TestCurrencyColumnSaysWhatIsLeft(t *testing.T) {
	b := newBooks(t, prices)
	spec := halving(strings.Replace(bothColumns, "amounts", "currencyColumn: currency, amounts", 1))
	b.convert(spec)
	b.Exec("INSERT INTO price VALUES (4, 10, 2, 'USD'), (5, 10, 2, 'GBP'); UPDATE price SET currency = 'USD' WHERE id = 1")
	b.convert(spec)
	b.expect("SELECT net, currency FROM price ORDER BY id", "40|GBP 80|GBP 0|GBP 5|GBP 10|GBP")
	b.Exec("UPDATE price SET currency = 'USD', net = 200, tax = 20 WHERE id = 2")
	b.refuse(call{spec: spec}, fault.Refused, "the currency is USD again in 1 row")
	b.succeed(call{spec: spec, rerun: true})
	b.expect("SELECT net, currency FROM price WHERE id = 2", "100|GBP")
}

func TestUndoLeavesWhatHasChanged(t *testing.T) {
	b := newBooks(t, prices+", (4, 20, 2)")
	spec := halving(bothColumns)
	b.convert(spec)
	b.succeed(call{spec: spec, name: "renamed"})
	b.Exec("UPDATE price SET tax = 9 WHERE id = 2; DELETE FROM price WHERE id = 4")
	equal(t, "reversal", b.undo("renamed")[0], Reversal{Table: "public.price", From: "USD", To: "GBP", Restored: 1, Changed: 1, Gone: 1})
	b.expect(allPrices, "80|8 80|9 0|NULL")
	equal(t, "converted again", *b.convert(spec).Rows, v1alpha1.Rows{Read: 3, Updated: 2, Unchanged: 1})
	b.expect(allPrices, "40|4 80|9 0|NULL")

	equal(t, "reversals under another name", len(b.undo("unknown")), 0)
}

func TestAPartitionIsForgottenUnderAPublicationOfAllTables(t *testing.T) {
	b := newBooks(t, `
		CREATE TABLE line (id int PRIMARY KEY, amount numeric) PARTITION BY LIST (id);
		CREATE TABLE one PARTITION OF line FOR VALUES IN (1);
		CREATE TABLE rest PARTITION OF line DEFAULT;
		INSERT INTO line VALUES (1, 2), (2, 4)`)
	b.convert(halving(`{table: line, amounts: [{column: amount}]}`))
	b.Admin("CREATE PUBLICATION everything FOR ALL TABLES")
	b.Commit(func(tx pgx.Tx) error { return Forget(t.Context(), tx, []string{"public.one"}) })

	// The forgotten row now counts as added since, which an undo notes in a new table of the ledger.
	_, err := b.tryUndo("")
	equal(t, "undo under the publication", fault.Of(err).Reason, ledger.Published)
	b.Admin("DROP PUBLICATION everything")
	b.undo("")
	b.expect("SELECT trim_scale(amount) FROM line ORDER BY id", "1 4")
}

func TestRowsThatAnUndoRestoresAreNoNewcomersToAnEarlierConversion(t *testing.T) {
	b := newBooks(t, "CREATE TABLE fee (id int PRIMARY KEY, amount numeric(8,2)); INSERT INTO fee VALUES (1, 10)")
	spec := halving("{table: fee, amounts: [{column: amount}]}")
	b.convert(spec)
	b.Exec("INSERT INTO fee VALUES (2, 20)")
	b.feed("fee")
	b.refuse(call{spec: spec}, reasonInDoubt, "1 row came after")
	b.succeed(call{spec: spec, rerun: true})
	b.undo("")
	b.convert(spec)
	b.expect("SELECT amount FROM fee ORDER BY id", "5.00 10.00")
}
