package currency

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
)

const mixedBooks = `
	CREATE TABLE invoice (id int PRIMARY KEY, currency char(3), total numeric(20,2));
	CREATE TABLE line (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, invoice int REFERENCES invoice, account text,
	                   amount numeric(20,2));`

const threeCurrencies = mixedBooks + `
	INSERT INTO invoice VALUES (1, 'HRK', 753.45), (2, 'DEM', 195.58), (3, 'EUR', 7), (4, NULL, NULL);
	INSERT INTO line (invoice, amount) SELECT id, total FROM invoice;`

func fromAny(lines, tuning string) call {
	return call{spec: `{from: Any, to: EUR, schemas: [public], tables: [
		{table: invoice, currencyColumn: currency, amounts: [{column: total, sumOf: {table: line, amount: amount}}]},
		{table: line, currencyFrom: (select currency from invoice where id = old.invoice), amounts: [{column: amount}], ` +
		lines + `}], ` + tuning + `}`}
}

const bothAmounts = "SELECT currency, total, amount FROM invoice JOIN line ON invoice = invoice.id ORDER BY invoice"

func TestEachRowHasItsOwnCurrency(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, threeCurrencies)
		c := fromAny("", tuning)
		b.succeed(c)
		const converted = "EUR|100.00|100.00 EUR|100.00|100.00 EUR|7.00|7.00 NULL|NULL|NULL"
		b.expect(bothAmounts, converted)
		equal(t, "rates", b.report.Rate, "at 1 EUR = 1.95583 DEM; at 1 EUR = 7.53450 HRK")
		equal(t, "totals", fmt.Sprint(b.report.Totals[:2]),
			"[{public.invoice in DEM total 1 195.58 100.00 1} {public.invoice in HRK total 1 753.45 100.00 2}]")
		equal(t, "again", b.succeed(c).Reason, v1alpha1.ReasonAlreadyApplied)

		b.Exec("INSERT INTO invoice VALUES (5, 'HRK', 75.35); INSERT INTO line (invoice, amount) VALUES (5, 75.35)")
		b.succeed(c)
		b.expect(bothAmounts, converted+" EUR|10.00|10.00")
		equal(t, "the first reversal", b.undo("")[0], Reversal{Table: "public.invoice", From: "HRK", To: "EUR", Restored: 1})
		b.expect(bothAmounts, "HRK|753.45|753.45 DEM|195.58|195.58 EUR|7.00|7.00 NULL|NULL|NULL HRK|75.35|75.35")
	})
}

func TestAnyCurrencyKnowsWhatOneCurrencyConverted(t *testing.T) {
	const spec = "{from: %s, to: EUR, tables: [{table: invoice, currencyColumn: currency, amounts: [{column: total}]}]}"
	for _, from := range [][2]string{{"HRK", "Any"}, {"Any", "HRK"}} {
		b := newBooks(t, threeCurrencies)
		b.convert(fmt.Sprintf(spec, from[0]))
		b.Exec("UPDATE invoice SET currency = 'HRK' WHERE id = 1")
		b.succeed(call{name: "other", spec: fmt.Sprintf(spec, from[1])})
		b.expect("SELECT currency, total FROM invoice WHERE id < 3 ORDER BY id", "EUR|100.00 EUR|100.00")
	}
}

func TestAnyCurrencyResumes(t *testing.T) {
	b := newBooks(t, threeCurrencies+"ALTER TABLE line ADD CONSTRAINT obstacle CHECK (invoice <> 1 OR amount > 100)")
	c := fromAny("", "writeMode: Chunked, threads: 1")
	if _, err := b.try(b.DB, c); err == nil || !strings.Contains(err.Error(), "half converted") {
		t.Fatalf("got %v", err)
	}
	b.expect("SELECT count(*) FROM invoice WHERE currency <> 'EUR'", "0")
	b.Exec("ALTER TABLE line DROP CONSTRAINT obstacle")
	b.succeed(c)
	b.expect(bothAmounts, "EUR|100.00|100.00 EUR|100.00|100.00 EUR|7.00|7.00 NULL|NULL|NULL")
}

func TestAnyCurrencyRefusesWhatItCannotConvert(t *testing.T) {
	b := newBooks(t, threeCurrencies)
	for code, want := range map[string][2]string{
		"'USD'": {fault.InvalidSpec, "no legal rate from USD to EUR"},
		"'hrk'": {reasonUnclear, "column currency is not three capital letters in 1 row"},
		"NULL":  {reasonUnclear, "empty beside an amount in 1 row"},
	} {
		b.Exec("UPDATE invoice SET currency = " + code + " WHERE id = 1")
		b.refuse(fromAny("", ""), want[0], want[1])
	}
	b.refuse(fromAny("", `rate: {value: "2"}`), fault.InvalidSpec, "one rate cannot serve")
	b.refuse(call{spec: "{from: Any, to: EUR, tables: [{table: line, amounts: [{column: amount}]}]}"},
		fault.InvalidSpec, "needs the table's currencyColumn or currencyFrom")
}

func TestAnyCurrencyByDate(t *testing.T) {
	b := newBooks(t, rateHistory+`
		ALTER TABLE sale ADD currency text DEFAULT 'USD';
		UPDATE sale SET currency = 'GBP' WHERE id = 2;
		UPDATE sale SET currency = 'CHF' WHERE id = 3`)
	byRow := func(to string) call {
		c := byDate("from: Any, schemas: [public], to: "+to, "maxAgeDays: 2, expressInBase: true")
		return call{spec: strings.Replace(c.spec, "table: sale,", "table: sale, currencyColumn: currency,", 1)}
	}
	b.refuse(byRow("GBP"), reasonBadRate, "every rate to be against GBP")
	b.refuse(byRow("EUR"), "MissingRate", "1 row")
	b.Exec("UPDATE sale SET currency = 'EUR' WHERE id = 3")
	b.succeed(byRow("EUR"))
	b.expect("SELECT amount, currency FROM sale ORDER BY id", "80.00|EUR 125.00|EUR 100.00|EUR 50.00|EUR NULL|EUR")
}

func TestMixedBooksAgreeWithFractions(t *testing.T) {
	b := newBooks(t, mixedBooks)
	invoices := rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(-1e9, 1e9), 0, 5), 40, 40)
	for seed := range 6 {
		balance := []string{"", "adjust: LargestLine", "adjust: NewLine, set: {account: rounding}"}[seed%3]
		fill := "DELETE FROM line; DELETE FROM invoice;"
		var want []string
		for id, cents := range invoices.Example(seed) {
			currency := []string{"HRK", "ITL", "EUR"}[id%3]
			convert := func(amount *big.Rat) *big.Rat {
				if currency == euro {
					return amount
				}
				return rounded(new(big.Rat).Quo(amount, fraction(perEuro[currency])), 2, "HalfUp")
			}
			fill += fmt.Sprintf("INSERT INTO invoice VALUES (%d, '%s', 0);", id, currency)
			before, after := new(big.Rat), new(big.Rat)
			for _, amount := range cents {
				fill += fmt.Sprintf("INSERT INTO line (invoice, amount) VALUES (%d, %d / 100.0);", id, amount)
				before.Add(before, big.NewRat(amount, 100))
				after.Add(after, convert(big.NewRat(amount, 100)))
			}
			fill += fmt.Sprintf("UPDATE invoice SET total = %s WHERE id = %d;", before.FloatString(2), id)
			if balance != "" {
				after = convert(before)
			}
			want = append(want, fmt.Sprintf("EUR|%s|%[1]s", after.FloatString(2)))
		}
		if balance != "" {
			balance = "balance: {column: amount, groupBy: [invoice], " + balance + "}"
		}
		b.Exec(fill)
		before := b.contents()
		b.succeed(fromAny(balance, []string{"", "writeMode: Chunked, chunkSize: 15"}[seed%2]))
		got := b.Text(`SELECT currency, total, (SELECT coalesce(sum(amount), 0.00) FROM line WHERE invoice = i.id)
		               FROM invoice i ORDER BY id`)
		b.undo("")
		equal(t, "converted", got, strings.Join(want, "\n"))
		equal(t, "after undo", b.contents(), before)
	}
}

const (
	headers = "{table: invoice, currencyColumn: currency, amounts: [{column: total}]}"
	lines   = "{table: line, currencyFrom: (select currency from invoice where id = old.invoice), amounts: [{column: amount}]}"
)

func TestLinesAreInDoubtOnceTheirHeadersAreConvertedWithoutThem(t *testing.T) {
	for _, from := range []string{"HRK", "Any"} {
		b := newBooks(t, threeCurrencies+"DELETE FROM line WHERE invoice = 2; DELETE FROM invoice WHERE id = 2")
		b.convert("{from: " + from + ", to: EUR, tables: [" + headers + "]}")
		b.refuse(call{name: "lines", spec: "{from: " + from + ", to: EUR, tables: [" + lines + "]}"},
			reasonInDoubt, "currencyFrom gives EUR for 1 row")
	}
}

func TestALineThatAnUndoLeftIsNotConvertedTwice(t *testing.T) {
	b := newBooks(t, threeCurrencies)
	b.convert(bothTables)
	b.Exec("UPDATE line SET amount = 90 WHERE invoice = 1")
	b.undo("")
	b.convert(bothTables)
	b.expect(bothAmounts+" LIMIT 1", "EUR|100.00|90.00")
}

// feed records that an import has written a table.
func (b *books) feed(table string) {
	b.Exec(`INSERT INTO longshore.run (step_id, part, trial, token, revision, fingerprint, content, target, storage, loaded, finished)
		SELECT max(id), 'file', false, '', '', '', '', 'public.` + table + `', '', true, clock_timestamp() FROM longshore.step`)
}

const bothTables = "{from: HRK, to: EUR, tables: [" + headers + ", " + lines + "]}"

func TestALineThatAnImportAddsToAConvertedHeaderIsInDoubt(t *testing.T) {
	b := newBooks(t, threeCurrencies)
	b.convert(bothTables)
	b.Exec("INSERT INTO line (invoice, amount) VALUES (1, 75.35), (3, 1)")
	b.convert(bothTables) // The application writes euros.
	b.feed("line")
	b.refuse(call{spec: bothTables}, reasonInDoubt, "currencyFrom gives EUR for 1 row")
	b.undo("")
	b.refuse(call{spec: bothTables}, reasonInDoubt, "1 row came after the conversion")
	b.succeed(call{spec: bothTables, rerun: true})
	b.expect("SELECT amount FROM line WHERE invoice = 1 ORDER BY id", "100.00 10.00")
}

func TestAnAmountThatAnImportChangesUnderTheNewLabelIsInDoubt(t *testing.T) {
	for table, change := range map[string]string{"invoice": "total = 150.69 WHERE id = 1", "line": "amount = 150.69 WHERE invoice = 1"} {
		b := newBooks(t, threeCurrencies)
		b.convert(bothTables)
		b.Exec("UPDATE " + table + " SET " + change)
		b.convert(bothTables)
		b.feed(table)
		b.refuse(call{spec: bothTables}, reasonInDoubt, "the amounts of 1 row have changed")
	}
}

func TestAFedLineIsInDoubtWhoeverChangedItsHeader(t *testing.T) {
	b := newBooks(t, threeCurrencies)
	const spec = "{from: HRK, to: EUR, tables: [" + lines + "]}"
	b.convert(spec)
	b.Exec("UPDATE invoice SET currency = 'EUR' WHERE id = 1")
	b.feed("line")
	b.convert(spec)
	b.Exec("INSERT INTO line (invoice, amount) VALUES (1, 75.35)")
	b.feed("line")
	b.refuse(call{spec: spec}, reasonInDoubt, "currencyFrom gives EUR for 1 row")
}

func TestLinesInOneCurrencySayNothingOfThoseInAnother(t *testing.T) {
	b := newBooks(t, threeCurrencies)
	b.convert("{from: DEM, to: EUR, tables: [" + headers + ", " + lines + "]}")
	b.convert("{from: HRK, to: EUR, tables: [" + headers + "]}")
	b.refuse(call{spec: "{from: HRK, to: EUR, tables: [" + lines + "]}"}, reasonInDoubt, "currencyFrom gives EUR for 1 row")
}

func TestAnUndoLeavesJustTheRowsOfAHeaderThatItLeaves(t *testing.T) {
	b := newBooks(t, threeCurrencies+`
		INSERT INTO invoice VALUES (5, 'HRK', 75.35); INSERT INTO line (invoice, amount) VALUES (5, 75.35);
		CREATE TABLE product (id int PRIMARY KEY, currency text, price numeric(8,2)); INSERT INTO product VALUES (1, 'HRK', 75.35);
		ALTER TABLE line ADD product int DEFAULT 1 REFERENCES product;
		CREATE TABLE tax (line int PRIMARY KEY REFERENCES line, amount numeric(8,2)); INSERT INTO tax SELECT id, amount FROM line`)
	b.convert("{from: HRK, to: EUR, tables: [" + headers + ", " + lines + `,
		{table: product, currencyColumn: currency, amounts: [{column: price}]},
		{table: tax, currencyFrom: "(select currency from invoice join line on invoice = invoice.id where line.id = old.line)", amounts: [{column: amount}]}]}`)
	b.Exec("UPDATE invoice SET total = 90 WHERE id = 1; UPDATE product SET price = 11")
	b.undo("")
	b.expect("SELECT currency, line.amount, tax.amount FROM invoice JOIN line ON invoice = invoice.id JOIN tax ON tax.line = line.id "+
		"WHERE invoice IN (1, 5) ORDER BY invoice", "EUR|100.00|100.00 HRK|75.35|75.35")
}

func TestWithNoForeignKeyOnlyMoreRowsRaiseADoubt(t *testing.T) {
	b := newBooks(t, threeCurrencies+"ALTER TABLE line DROP CONSTRAINT line_invoice_fkey")
	b.convert(bothTables)
	b.feed("line")
	b.convert(bothTables)
	b.Exec("INSERT INTO line (invoice, amount) VALUES (1, 1)")
	b.feed("line")
	b.refuse(call{spec: bothTables}, reasonInDoubt, "currencyFrom gives EUR for 1 row")
	b.succeed(call{spec: bothTables, rerun: true})
	b.feed("line")
	b.convert(bothTables)
}

func TestAnAnswerForLinesOutlastsAFeedThatLeavesThemAlone(t *testing.T) {
	b := newBooks(t, threeCurrencies)
	b.convert(bothTables)
	b.Exec("INSERT INTO line (invoice, amount) VALUES (1, 5)")
	for _, change := range []string{
		"SELECT",
		"UPDATE line SET amount = 75.35 WHERE amount = 5",
		"DELETE FROM line WHERE amount = 75.35; INSERT INTO line (invoice, amount) VALUES (1, 75.35)",
	} {
		b.Exec(change)
		b.feed("line")
		b.refuse(call{spec: bothTables}, reasonInDoubt, "currencyFrom gives EUR for 1 row")
		b.succeed(call{spec: bothTables, rerun: true})
		for range 2 {
			b.Exec("INSERT INTO line (invoice, amount) VALUES (3, 1)") // Its header was always in euros.
			b.feed("line")
			b.convert(bothTables)
		}
	}
}
