package currency

import (
	"strings"
	"testing"
)

const runningTotals = `
	CREATE TABLE invoice (id int PRIMARY KEY, currency text DEFAULT 'HRK', total numeric(12,2) NOT NULL DEFAULT 0);
	CREATE TABLE line (id int PRIMARY KEY, invoice int REFERENCES invoice, amount numeric(12,2));
	CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		UPDATE invoice SET total = total - old.amount WHERE id = old.invoice;
		UPDATE invoice SET total = total + new.amount WHERE id = new.invoice;
		RETURN NULL;
	END $$;
	CREATE TRIGGER add_up AFTER INSERT OR UPDATE OR DELETE ON line FOR EACH ROW EXECUTE FUNCTION add_up();
	INSERT INTO invoice (id) VALUES (1), (2); INSERT INTO line VALUES (1, 1, 753.45), (2, 2, 75.35);`

const (
	linesAndInvoices = "{from: HRK, to: EUR, tables: [{table: line, amounts: [{column: amount}]}, " + headers + "]}"
	addLine          = "INSERT INTO line VALUES (3, 1, 1)"
)

func TestTriggersDoNotMoveAHeaderThatAnUndoLeaves(t *testing.T) {
	for name, c := range map[string]struct{ change, want string }{
		"changed":      {addLine, "1|EUR|101.00 2|HRK|75.35"},
		"put back":     {"UPDATE invoice SET currency = 'HRK', total = 753.45 WHERE id = 1", "1|HRK|753.45 2|HRK|75.35"},
		"added since":  {"INSERT INTO invoice VALUES (3, 'EUR'); UPDATE line SET invoice = 3 WHERE id = 1", "1|EUR|0.00 2|HRK|75.35 3|EUR|100.00"},
		"line deleted": {"DELETE FROM line WHERE id = 1", "1|EUR|0.00 2|HRK|75.35"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, runningTotals)
			b.convert(linesAndInvoices)
			b.Exec(c.change)
			b.undo("")
			b.expect("TABLE invoice ORDER BY id", c.want)
		})
	}
}

func TestAHeaderIsLeftBesideThoseOfAnotherCurrency(t *testing.T) {
	b := newBooks(t, runningTotals+"UPDATE invoice SET currency = 'DEM' WHERE id = 2")
	b.convert("{from: Any, to: EUR, tables: [" + headers + ", " + lines + "]}")
	b.Exec(addLine)
	b.undo("")
	b.expect("TABLE invoice ORDER BY id", "1|EUR|101.00 2|DEM|75.35")
}

func TestAnUndoFailsIfAHeaderCannotKeepItsValues(t *testing.T) {
	b := newBooks(t, runningTotals+`
		CREATE FUNCTION from_lines() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			new.total := (SELECT sum(amount) FROM line WHERE invoice = new.id); RETURN new; END $$;
		CREATE TRIGGER from_lines BEFORE UPDATE ON invoice FOR EACH ROW EXECUTE FUNCTION from_lines()`)
	b.convert(linesAndInvoices)
	b.Exec(addLine)
	before := b.contents()
	if _, err := b.tryUndo(""); err == nil || !strings.Contains(err.Error(), "public.invoice: triggers change 1 row that the undo must leave") {
		t.Fatalf("got %v", err)
	}
	equal(t, "after the refusal", b.contents(), before)
}

func TestOneEntryLeavesARowWhileAnotherRemovesRoundingLines(t *testing.T) {
	b := newBooks(t, twoDocuments)
	b.convert(halving(withRoundingLines + ", {table: line, amounts: [{column: fee}], ignoreColumns: [amount]}"))
	b.Exec("UPDATE line SET fee = 7 WHERE id = 1")
	b.undo("")
	b.expect("SELECT count(*), sum(amount), sum(fee) FROM line", "6|0.00|17.00")
}
