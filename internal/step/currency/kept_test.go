package currency

import (
	"strings"
	"testing"
)

// linesWith has a trigger that runs a statement before each update of a line. The total and the taxes are not what it would work out.
func linesWith(statement string) string {
	return `
		CREATE TABLE invoice (id int PRIMARY KEY, total numeric(10,2), stamp timestamptz);
		CREATE TABLE line (id int PRIMARY KEY, amount numeric(10,2), tax numeric(10,2), stamp timestamptz, version int DEFAULT 0);
		CREATE TABLE log (amount numeric(10,2), closed timestamptz);
		INSERT INTO invoice VALUES (1, 175);
		INSERT INTO line VALUES (1, 100, 20), (2, 80, 25);
		CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statement + `; RETURN new; END $$;
		CREATE TRIGGER keep BEFORE UPDATE ON line FOR EACH ROW EXECUTE FUNCTION keep();`
}

const (
	lineAmounts = "{table: line, amounts: [{column: amount}], ignoreColumns: [tax]}"
	setTax      = "new.tax := new.amount / 4"
	moveTotal   = "UPDATE invoice SET total = total + new.amount - old.amount"
)

// undoNames expects an undo to have a doubt with these words, or none if they are empty.
func (b *books) undoNames(words string) {
	b.t.Helper()
	if doubt := b.undo("")[0].Doubt; !strings.Contains(doubt, words) || words == "" && doubt != "" {
		b.t.Fatalf("the undo says %q, want %q", doubt, words)
	}
}

func TestAnUndoNamesTheAmountsThatDidNotComeBack(t *testing.T) {
	for name, c := range map[string]struct{ statement, named string }{
		"an ignored column":    {setTax, ": public.line.tax."},
		"an unlisted total":    {"UPDATE invoice SET total = new.amount", ": public.invoice.total."},
		"a deleted row":        {"DELETE FROM invoice", ": public.invoice.total."},
		"dynamic SQL":          {"EXECUTE 'UPDATE invoice SET total = 0'", "trigger keep"},
		"a total that is back": {moveTotal, ""},
		"stamps":               {"new.stamp := now(); new.version := old.version + 1; UPDATE invoice SET stamp = now()", ""},
		"an audit table":       {"UPDATE log SET closed = now(); INSERT INTO log VALUES (old.amount)", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, tuning string) {
				b := newBooks(t, linesWith(c.statement))
				b.convert(halving(lineAmounts, tuning))
				b.undoNames(c.named)
				b.expect("SELECT amount FROM line ORDER BY id", "100.00 80.00")
			})
		})
	}
}

func TestAnUndoNamesAmountsWhateverHappenedInBetween(t *testing.T) {
	const off, on = "ALTER TABLE line DISABLE TRIGGER keep", "ALTER TABLE line ENABLE TRIGGER keep"
	for name, c := range map[string]struct{ schema, between, named string }{
		"the trigger is off for the undo":       {linesWith(moveTotal), off, "public.invoice.total"},
		"the trigger is off for the conversion": {linesWith(setTax) + off, on, "public.line.tax"},
		"the column is renamed":                 {linesWith(moveTotal), off + "; ALTER TABLE invoice RENAME total TO due", "public.invoice.total"},
		"only the application changes it":       {linesWith("new.stamp := now()"), "UPDATE line SET tax = 1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, c.schema)
			b.convert(halving(lineAmounts))
			b.Exec(c.between)
			b.undoNames(c.named)
		})
	}
}
