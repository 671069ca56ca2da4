package currency

import (
	"fmt"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
)

// halving is a step that divides by two, for sums that a reader can check.
func halving(tables string, tuning ...string) string {
	return `{from: USD, to: GBP, rate: {value: "2"}, tables: [` + tables + `], ` + strings.Join(tuning, ", ") + `}`
}

func inBothModes(t *testing.T, test func(t *testing.T, tuning string)) {
	t.Run("Exclusive", func(t *testing.T) { test(t, "") })
	t.Run("Chunked", func(t *testing.T) { test(t, "writeMode: Chunked, chunkSize: 2, threads: 3") })
}

func TestCompaniesWithDifferentSetUps(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, `
			CREATE TABLE entry (id int PRIMARY KEY, company int, local numeric(12,2) NOT NULL, reporting numeric(12,2), second numeric(12,2) NOT NULL,
			                    reporting_code varchar(3), rate numeric(10,6), quantity numeric);
			INSERT INTO entry SELECT n, n, 100, 51, 7, 'GBP', 0.51, 3 FROM generate_series(1, 4) n`)
		before := b.contents()
		outcome := b.convert(halving(`
			{table: entry, where: company = 1, ignoreColumns: [quantity], amounts: [{column: local, copyFrom: reporting}, {column: reporting, copyFrom: local},
			 {column: second}, {column: reporting_code, sql: "'USD'"}, {column: rate, sql: old.local / reporting, scale: 6}]},
			{table: entry, where: "company = 2 -- dropped", ignoreColumns: [quantity], amounts: [{column: local}, {column: reporting, clear: true},
			 {column: second, clear: true}, {column: reporting_code, clear: true}, {column: rate, sql: "1"}]},
			{table: entry, where: company = 3, ignoreColumns: [quantity, rate, reporting], amounts: [{column: local}, {column: second, basis: local}]}`, tuning))
		b.expect("SELECT * FROM entry ORDER BY id", "1|1|51.00|100.00|3.50|USD|1.960784|3 2|2|50.00|NULL|0.00|NULL|1.000000|3 "+
			"3|3|50.00|51.00|50.00|GBP|0.510000|3 4|4|100.00|51.00|7.00|GBP|0.510000|3")
		equal(t, "rows", *outcome.Rows, v1alpha1.Rows{Read: 3, Updated: 3})
		equal(t, "message", outcome.Message, "converted 3 rows of 1 table from USD to GBP")
		equal(t, "last total", b.report.Totals[len(b.report.Totals)-1],
			ledger.Total{Table: "public.entry", Where: "company = 3", Column: "second", Rows: 1, Before: "7.00", After: "50.00", Record: 3})
		b.undo("")
		equal(t, "after undo", b.contents(), before)
	})
}

func TestTwoEntriesForTheSameRows(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, prices)
		b.convert(halving(`{table: price, amounts: [{column: net, scale: 0}], ignoreColumns: [tax]},
			{table: price, amounts: [{column: tax, basis: net, scale: 1}], ignoreColumns: [net]}`, tuning))
		b.expect(allPrices, "40|40.0 80|80.0 0|0.0")
	})
}

func TestTablesAsTheyAre(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, `
			CREATE TYPE code AS ENUM ('USD', 'GBP', 'CHF');
			CREATE TYPE kind AS ENUM ('retail', 'trade');
			CREATE DOMAIN price AS numeric(10,2) CHECK (VALUE >= 0);
			CREATE TABLE "Price List" ("Item" char(4), kind kind, currency code, "Net %" price, fee money, cents bigint,
			                           gross numeric GENERATED ALWAYS AS ("Net %" * 2) STORED, PRIMARY KEY ("Item", kind, currency));
			INSERT INTO "Price List" VALUES ('a', 'retail', 'USD', 10.01, 3.01, 5), ('a', 'retail', 'CHF', 9, 9, 9),
			                                ('b', 'trade', 'GBP', 8, 8, 8), ('c', 'trade', 'USD', NULL, NULL, NULL)`)
		before := b.contents()
		spec := halving(`{table: '"Price List"', currencyColumn: currency, ignoreColumns: [gross],
			amounts: [{column: net %}, {column: fee}, {column: cents, scale: 0}]}`, tuning)
		b.convert(spec)
		const converted = "a|GBP|5.01|1.51|3|10.02 a|CHF|9.00|9.00|9|18.00 b|GBP|8.00|8.00|8|16.00 c|GBP|NULL|NULL|NULL|NULL"
		const query = `SELECT "Item"::text, currency, "Net %", fee::numeric, cents, gross FROM "Price List" ORDER BY 1, 2`
		b.expect(query, converted)
		equal(t, "again", b.convert(spec).Reason, v1alpha1.ReasonAlreadyApplied)
		b.expect(query, converted)
		b.expect(`SELECT count(*) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
			WHERE relnamespace = 'longshore'::regnamespace AND atttypid >= 16384`, "0")
		b.undo("")
		equal(t, "after undo", b.contents(), before)
	})
}

func TestRefusalsBeforeAnyWrite(t *testing.T) {
	b := newBooks(t, `
		CREATE TABLE good (id int PRIMARY KEY, amount numeric(8,2)); INSERT INTO good VALUES (1, 10);
		CREATE TABLE wide (id int PRIMARY KEY, amount numeric(6,2) NOT NULL, tax money, weight real, whole numeric(9), other numeric);
		INSERT INTO wide VALUES (1, 9999.99, 1, 1, 1, NULL), (2, 1, 1, 1, 1, 'NaN');
		CREATE TABLE keyless (id int UNIQUE, amount numeric PRIMARY KEY);
		CREATE TABLE parted (id int PRIMARY KEY, amount numeric) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parted DEFAULT;
		CREATE VIEW seen AS TABLE good;
		CREATE TABLE hidden (id int PRIMARY KEY, amount numeric); INSERT INTO hidden VALUES (1, 1), (2, 2);
		ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY one ON hidden USING (id = 1)`)
	wide := func(amount string, ignored ...string) string {
		return fmt.Sprintf("{table: wide, amounts: [%s], ignoreColumns: [%s]}", amount, strings.Join(ignored, ", "))
	}
	for _, c := range []struct{ table, reason, words string }{
		{wide("{column: amount}", "other"), fault.InvalidSpec, "in amounts or ignoreColumns; add tax, whole"},
		{wide("{column: weight}"), fault.InvalidSpec, "weight of public.wide is real"},
		{wide("{column: whole}"), fault.InvalidSpec, "cannot keep 2 decimals; widen it first, or set scale: 0"},
		{wide("{column: amount}", "amount"), fault.InvalidSpec, "listed twice"},
		{wide("{column: amont}"), fault.ColumnNotFound, `did you mean "amount"`},
		{wide("{column: amount, clear: true, basis: tax}"), fault.InvalidSpec, "only one of"},
		{wide("{column: amount, sql: amount + 0.01}", "tax", "whole", "other"), "Overflow", "amount cannot hold its new value in 1 row"},
		{wide("{column: other}", "tax", "whole", "amount"), "Overflow", "not finite"},
		{wide("{column: amount, sql: amount / 3}", "tax", "whole", "other"), "WouldRound", "set its scale"},
		{wide("{column: amount, sql: 'null'}", "tax", "whole", "other"), "WouldBeNull", "NULL in 2 rows"},
		{wide("{column: amount, sql: amout}", "tax", "whole", "other"), "DatabaseError", `reading public.wide: column "amout" does not exist`},
		{"{table: keyless, amounts: [{column: amount}]}", fault.InvalidSpec, "that holds no amount"},
		{"{table: part, amounts: [{column: amount}]}", fault.InvalidSpec, "is a partition; list public.parted"},
		{"{table: seen, amounts: [{column: amount}]}", fault.InvalidSpec, "is a view"},
		{"{table: hidden, amounts: [{column: amount}]}", "PermissionDenied", "row-level security"},
		{"{table: parted, where: 'id IN (SELECT id FROM hidden)', amounts: [{column: amount}]}", "PermissionDenied", "row-level security"},
		{"{table: good, where: id < 5, amounts: [{column: amount}]}", fault.InvalidSpec, "column amount in the same 1 row"},
	} {
		b.refuse(call{spec: halving("{table: good, amounts: [{column: amount}]}, "+c.table, "writeMode: Chunked")}, c.reason, c.words)
	}
	good := "tables: [{table: good, amounts: [{column: amount}]}]}"
	b.refuse(call{spec: "{from: USD, to: EUR, " + good}, fault.InvalidSpec, "no legal rate")
	b.refuse(call{spec: `{from: USD, to: EUR, rate: {value: "0.0"}, ` + good}, fault.InvalidSpec, "above zero")
	b.refuse(call{spec: "{from: HRK, to: EUR, intermediateScale: 3, " + good}, fault.InvalidSpec, "intermediateScale")
	detail := b.refuse(call{spec: `{from: USD, to: EUR, rate: {value: "100000", expressInBase: false}, ` + good}, "Overflow", "Nothing was written")
	equal(t, "detail", detail, "id 1: 10.00 becomes 1000000.00")
	b.expect("SELECT state, report #>> '{conversion,findings,0,kind}' FROM longshore.run ORDER BY id DESC LIMIT 1", "Failed|Overflow")
	b.expect("SELECT count(*) FROM longshore.conversion", "0")
}
