package currency

import (
	"strings"
	"testing"
)

// invoicesKeptBy has a trigger on the lines that runs a statement. The statement knows the lines' sum, and its change.
func invoicesKeptBy(statement string) string {
	return `
		CREATE TABLE invoice (id int PRIMARY KEY, subtotal numeric(10,2) CHECK (subtotal >= 0), freight numeric(10,2), total numeric(10,2));
		CREATE TABLE line (id int PRIMARY KEY, invoice int REFERENCES invoice, amount numeric(10,2));
		CREATE TABLE owed (invoice int PRIMARY KEY, total numeric(10,2));
		CREATE TABLE log (line int);
		INSERT INTO invoice VALUES (1, 300, 10, 310);
		INSERT INTO line SELECT n, 1, 100 FROM generate_series(1, 3) n;
		INSERT INTO owed VALUES (1, 310);
		CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$
		DECLARE
			more numeric := new.amount - old.amount;
			lines numeric;
		BEGIN
			PERFORM FROM invoice WHERE id = new.invoice FOR NO KEY UPDATE;
			lines := (SELECT sum(amount) FROM line WHERE invoice = new.invoice);
			INSERT INTO log VALUES (new.id);
			` + statement + `;
			RETURN NULL;
		END $$;
		CREATE TRIGGER add_up AFTER UPDATE ON line FOR EACH ROW WHEN (new.amount <> old.amount) EXECUTE FUNCTION add_up();`
}

const (
	totalIgnored = `{table: invoice, amounts: [{column: subtotal}, {column: freight}], ignoreColumns: [total]},
		{table: line, amounts: [{column: amount}]}`
	fromTheSum      = "UPDATE invoice SET subtotal = lines, total = lines + freight"
	onlyDifferences = "UPDATE invoice SET subtotal = subtotal + more, total = total + more"
)

func TestADerivedNumberEndsInOneCurrency(t *testing.T) {
	for name, c := range map[string]struct{ statement, table string }{
		"from the sum":         {fromTheSum, "invoice"},
		"from a difference":    {"UPDATE invoice SET subtotal = subtotal + more, total = subtotal + more + freight", "invoice"},
		"all set":              {"UPDATE invoice SET subtotal = lines, freight = coalesce(freight, 0), total = lines + freight", "invoice"},
		"dynamic SQL":          {"EXECUTE 'UPDATE invoice SET subtotal = $1, total = $1 + freight' USING lines", "invoice"},
		"in an unlisted table": {"UPDATE owed SET total = lines + (SELECT freight FROM invoice)", "owed"},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, tuning string) {
				b := newBooks(t, invoicesKeptBy(c.statement))
				query := "SELECT subtotal, freight, (SELECT total FROM " + c.table + ") FROM invoice"
				b.convert(halving(totalIgnored, tuning))
				b.expect(query, "150.00|5.00|155.00")
				b.undo("")
				b.expect(query, "300.00|10.00|310.00")
			})
		})
	}
}

func TestADeferredTriggerDerivesItsNumberInOneCurrency(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, invoicesKeptBy(fromTheSum)+`DROP TRIGGER add_up ON line;
			CREATE CONSTRAINT TRIGGER add_up AFTER UPDATE ON line INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION add_up()`)
		b.convert(halving(totalIgnored, tuning))
		b.expect("TABLE invoice", "1|150.00|5.00|155.00")
		b.undo("")
		b.expect("TABLE invoice", "1|300.00|10.00|310.00")
	})
}

func TestADerivedNumberThatKeepsOldCurrencyIsRefused(t *testing.T) {
	for name, schema := range map[string]string{
		"only differences are added": invoicesKeptBy(onlyDifferences),
		"the header has a trigger too": invoicesKeptBy(onlyDifferences) + `
			CREATE FUNCTION owe() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE owed SET total = new.total; RETURN NULL; END $$;
			CREATE TRIGGER owe AFTER UPDATE ON invoice FOR EACH ROW EXECUTE FUNCTION owe();
			ALTER TABLE invoice DROP CONSTRAINT invoice_subtotal_check`,
		"a header has no lines": invoicesKeptBy(fromTheSum+" WHERE id = new.invoice") + "INSERT INTO invoice VALUES (2, 0, 10, 10), (3, 0, 0, 0)",
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, tuning string) {
				b := newBooks(t, schema)
				b.refuse(call{spec: halving(totalIgnored, tuning)}, reasonUnverified, "column total, but do not work it out afresh in 1 row")
				b.convert(halving(strings.Replace(totalIgnored, "], ignoreColumns: [total]", ", {column: total}]", 1), tuning))
				b.expect("TABLE invoice ORDER BY id LIMIT 1", "1|150.00|5.00|155.00")
			})
		})
	}
}

func TestAnUndoRefusesToMixADerivedNumber(t *testing.T) {
	b := newBooks(t, invoicesKeptBy(fromTheSum))
	b.convert(halving(totalIgnored))
	b.Exec(strings.Replace(b.Text("SELECT pg_get_functiondef('add_up'::regproc)"), fromTheSum, onlyDifferences, 1))
	if _, err := b.tryUndo(""); err == nil || !strings.Contains(err.Error(), "column total") {
		t.Fatalf("got %v", err)
	}
	b.expect("TABLE invoice", "1|150.00|5.00|155.00")
}

func TestLinesAreWrittenOnceIfThatLeavesDerivedNumbersRight(t *testing.T) {
	b := newBooks(t, invoicesKeptBy("UPDATE invoice SET total = lines"))
	b.convert(halving(totalIgnored))
	b.expect("SELECT total, (SELECT count(*) FROM log) FROM invoice", "150.00|3")
}

func TestAHalfDoneConversionWithADerivedNumberIsUndone(t *testing.T) {
	b := newBooks(t, invoicesKeptBy(fromTheSum)+"ALTER TABLE invoice ADD CHECK (freight > 5)")
	if _, err := b.try(b.DB, call{spec: halving(totalIgnored, "writeMode: Chunked, threads: 1")}); err == nil {
		t.Fatal("the step succeeded")
	}
	b.undo("")
	b.expect("TABLE invoice", "1|300.00|10.00|310.00")
}
