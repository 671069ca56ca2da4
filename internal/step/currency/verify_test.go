package currency

import (
	"fmt"
	"testing"
)

const keptTotals = `
	CREATE TABLE header (id int PRIMARY KEY, total numeric(12,2) NOT NULL, touched int NOT NULL DEFAULT 0);
	CREATE TABLE line (id int PRIMARY KEY, header int NOT NULL REFERENCES header, amount numeric(12,2) NOT NULL);
	INSERT INTO header SELECT n, 120 FROM generate_series(1, 3) n;
	INSERT INTO line SELECT n, 1 + n % 3, 40 FROM generate_series(1, 9) n;
	CREATE FUNCTION keep_total() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		UPDATE header SET total = total + new.amount - old.amount WHERE id = new.header; RETURN NULL; END $$;`

const headersAndLines = "{table: header, amounts: [{column: total}]}, {table: line, amounts: [{column: amount}]}"

func TestATotalKeptByATriggerConvertsOnce(t *testing.T) {
	for name, trigger := range map[string]string{
		"at once":  "CREATE TRIGGER keep AFTER UPDATE ON line FOR EACH ROW EXECUTE FUNCTION keep_total()",
		"deferred": "CREATE CONSTRAINT TRIGGER keep AFTER UPDATE ON line INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION keep_total()",
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, tuning string) {
				b := newBooks(t, keptTotals+trigger)
				before := b.contents()
				b.convert(halving(headersAndLines, tuning))
				b.expect("SELECT DISTINCT total, amount FROM header, line", "60.00|20.00")
				b.undo("")
				equal(t, "after undo", b.contents(), before)
			})
		})
	}
}

func TestATriggerThatDefeatsTheWrite(t *testing.T) {
	for _, body := range []string{"RETURN NULL;", "new.amount := new.amount + 1; RETURN new;"} {
		b := newBooks(t, keptTotals+`
			CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+body+` END $$;
			CREATE TRIGGER meddle BEFORE UPDATE ON line FOR EACH ROW WHEN (old.id = 5) EXECUTE FUNCTION meddle()`)
		b.refuse(call{spec: halving(headersAndLines)}, reasonUnverified, "public.line: 1 row did not take the values written")
	}
}

func TestATotalKeptByATriggerIsNotConvertedByAnotherStep(t *testing.T) {
	const trigger = "CREATE TRIGGER keep AFTER UPDATE ON line FOR EACH ROW EXECUTE FUNCTION keep_total()"
	const headers, lines = "{table: header, amounts: [{column: total}]}", "{table: line, amounts: [{column: amount}]}"
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, keptTotals+trigger)
		b.convert(halving(lines, tuning))
		b.refuse(call{name: "other", spec: halving(headers, tuning)}, reasonInDoubt, "public.header: triggers wrote to it")
		b.undo("")

		b.convert(halving(headers, tuning))
		b.refuse(call{spec: halving(headersAndLines, tuning)}, reasonInDoubt, "this step's triggers write to it")
		b.undo("")
		b.convert(halving(headersAndLines, tuning))
		b.expect("SELECT DISTINCT total, amount FROM header, line", "60.00|20.00")
	})
}

func TestATotalThatATriggerKeepsMixesNoCurrencies(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, `
			CREATE TABLE invoice (id int PRIMARY KEY, freight numeric(10,2), total numeric(10,2));
			CREATE TABLE line (id int PRIMARY KEY, invoice int REFERENCES invoice, amount numeric(10,2));
			INSERT INTO invoice VALUES (1, 75.35, 1582.25); INSERT INTO line VALUES (1, 1, 753.45), (2, 1, 753.45);
			CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				UPDATE invoice SET total = freight + (SELECT sum(amount) FROM line WHERE invoice = new.invoice) WHERE id = new.invoice;
				RETURN NULL;
			END $$;
			CREATE TRIGGER add_up AFTER UPDATE ON line FOR EACH ROW EXECUTE FUNCTION add_up()`)
		b.convert(`{from: HRK, to: EUR, tables: [{table: line, amounts: [{column: amount}]},
			{table: invoice, amounts: [{column: freight}], ignoreColumns: [total]}], ` + tuning + "}")
		b.expect("TABLE invoice", "1|10.00|210.00")
		b.undo("")
		b.expect("TABLE invoice", "1|75.35|1582.25")
	})
}

func TestTheTotalsLeaveOutAColumnThatWasConvertedBefore(t *testing.T) {
	b := newBooks(t, "CREATE TABLE film (id int PRIMARY KEY, fee numeric(8,2), cost numeric(8,2)); INSERT INTO film VALUES (1, 75.35, 753.45)")
	b.convert("{from: HRK, to: EUR, tables: [{table: film, amounts: [{column: fee}], ignoreColumns: [cost]}]}")
	b.convert("{from: HRK, to: EUR, tables: [{table: film, amounts: [{column: fee}, {column: cost}]}]}")
	equal(t, "totals", fmt.Sprint(b.report.Totals), "[{public.film  cost 1 753.45 100.00 2}]")
}

func TestAHeaderToWhichATriggerAddsDifferencesIsWrittenLast(t *testing.T) {
	b := newBooks(t, `
		CREATE TABLE invoice (id int PRIMARY KEY, net numeric(10,2) CHECK (net >= 0), gross numeric(10,2));
		CREATE TABLE line (id int PRIMARY KEY, invoice int REFERENCES invoice, amount numeric(10,2));
		INSERT INTO invoice VALUES (1, 753.45, 1506.90); INSERT INTO line VALUES (1, 1, 753.45);
		CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE more numeric := new.amount - old.amount; BEGIN
			UPDATE invoice SET net = net + more, gross = (net + more) * 2 WHERE id = new.invoice;
			RETURN NULL;
		END $$;
		CREATE TRIGGER add_up AFTER UPDATE ON line FOR EACH ROW EXECUTE FUNCTION add_up()`)
	b.convert(`{from: HRK, to: EUR, tables: [{table: invoice, amounts: [{column: net}], ignoreColumns: [gross]},
		{table: line, amounts: [{column: amount}]}]}`)
	b.expect("TABLE invoice", "1|100.00|200.00")
}
