package currency

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

// Halved, each of the two documents needs a rounding line.
const twoDocuments = `
	CREATE TABLE line (id serial PRIMARY KEY, document int, account text, amount numeric(8,2), fee numeric(8,2) DEFAULT 2,
	                   memo text, stamped timestamptz DEFAULT now(), entered timestamptz DEFAULT now());
	INSERT INTO line (document, amount) SELECT d, a FROM generate_series(1, 2) d, unnest('{1.01,1.01,-2.02}'::numeric[]) a;`

const (
	withRoundingLines = `{table: line, amounts: [{column: amount}], ignoreColumns: [fee],
		balance: {column: amount, groupBy: [document], adjust: NewLine, set: {account: rounding}}}`
	firstRoundingLine = " WHERE account = 'rounding' AND document = 1"
	notes             = "CREATE TABLE note (id serial PRIMARY KEY, line int REFERENCES line ON DELETE CASCADE);"
	attachNote        = "INSERT INTO note (line) SELECT id FROM line" + firstRoundingLine
	notesByTrigger    = notes + `
		CREATE FUNCTION add_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO note (line) VALUES (new.id); RETURN NULL; END $$;
		CREATE TRIGGER add_note AFTER INSERT ON line FOR EACH ROW EXECUTE FUNCTION add_note();`
)

func TestAnUndoLeavesARoundingLineThatIsInUse(t *testing.T) {
	for name, change := range map[string]string{
		"edited":                 "UPDATE line SET memo = 'checked'" + firstRoundingLine,
		"edited in a new column": "ALTER TABLE line ADD tag text; UPDATE line SET tag = 'checked'" + firstRoundingLine,
		"a cascade":              notes + attachNote,
		"set null":               strings.Replace(notes, "CASCADE", "SET NULL", 1) + attachNote,
		"no action":              strings.Replace(notes, "CASCADE", "NO ACTION", 1) + attachNote,
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, tuning string) {
				b := newBooks(t, twoDocuments)
				b.convert(halving(withRoundingLines, tuning))
				b.Exec(change)
				line := b.Text("SELECT * FROM line" + firstRoundingLine)
				equal(t, "undo", b.undo("")[0], Reversal{Table: "public.line", From: "USD", To: "GBP", Restored: 6, Removed: 1, Changed: 1})
				equal(t, "rounding lines", b.Text("SELECT * FROM line WHERE account = 'rounding'"), line)
			})
		})
	}
}

func TestAnUndoRemovesRoundingLinesThatNobodyHasEdited(t *testing.T) {
	for name, change := range map[string]string{
		"new columns":      "ALTER TABLE line ADD tag text, ADD state text DEFAULT 'open'",
		"a dropped column": "ALTER TABLE line DROP memo",
		"a wider column":   "ALTER TABLE line ALTER fee TYPE numeric(12,4)",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, twoDocuments)
			b.convert(halving(withRoundingLines))
			b.Exec(change)
			equal(t, "removed", b.undo("")[0].Removed, 2)
		})
	}
}

func TestRoundingLinesAreRemovedInAnyTimeZone(t *testing.T) {
	b := newBooks(t, twoDocuments)
	b.convert(halving(withRoundingLines))
	ctx := context.Background()
	err := b.DB.Tx(ctx, func(tx pgx.Tx) error {
		conversions, err := Reversible(ctx, tx, stepName(""))
		equal(t, "error", err, nil)
		return postgres.WithSetting(ctx, tx, "TimeZone", "Asia/Tokyo", func() error {
			_, err := (&Undoing{DB: b.DB.Within(tx)}).Reverse(ctx, conversions[0])
			return err
		})
	})
	equal(t, "error", err, nil)
	b.expect("SELECT count(*) FROM line", "6")
}

func TestATriggersTimeStampIsNoEditOfARoundingLine(t *testing.T) {
	b := newBooks(t, twoDocuments+`
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.stamped := clock_timestamp(); RETURN new; END $$;
		CREATE TRIGGER stamp BEFORE UPDATE ON line FOR EACH ROW EXECUTE FUNCTION stamp()`)
	b.convert(halving(withRoundingLines))
	b.succeed(call{name: "fees", spec: halving("{table: line, amounts: [{column: fee}], ignoreColumns: [amount]}")})
	b.undo("fees")
	equal(t, "removed", b.undo("")[0].Removed, 2)
}

func TestRowsThatATriggerAttachedGoWithTheRoundingLines(t *testing.T) {
	b := newBooks(t, twoDocuments+notesByTrigger)
	before := b.contents()
	b.convert(halving(withRoundingLines))
	b.undo("")
	equal(t, "after undo", b.contents(), before)
}

func TestRowsBesideOrBelowThoseThatATriggerAttachedAreKept(t *testing.T) {
	for change, want := range map[string]string{
		attachNote: "3",
		"CREATE TABLE reply (note int REFERENCES note ON DELETE CASCADE); INSERT INTO reply SELECT id FROM note": "2",
	} {
		b := newBooks(t, twoDocuments+notesByTrigger)
		b.convert(halving(withRoundingLines))
		b.Exec(change)
		b.undo("")
		b.expect("SELECT count(*) FROM note", want)
	}
}

func TestAnUndoRefusesACascadeToRowsThatItCannotSee(t *testing.T) {
	b := newBooks(t, twoDocuments+notes)
	b.convert(halving(withRoundingLines))
	b.Exec(attachNote + "; ALTER TABLE note ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	if _, err := b.tryUndo(""); err == nil || !strings.Contains(err.Error(), "cannot read all of public.note") {
		t.Fatalf("got %v", err)
	}
}

func TestRoundingLinesOfWhichTheLedgerHasNoCopyAreUndone(t *testing.T) {
	b := newBooks(t, twoDocuments+notes)
	b.convert(halving(withRoundingLines))
	b.Exec("ALTER TABLE longshore.amounts_1 DROP COLUMN IF EXISTS posted")
	b.Exec("UPDATE longshore.conversion_record SET layout = layout - 'copiesLines' - 'attached';" + attachNote)
	equal(t, "removed", b.undo("")[0].Removed, 1)
	b.expect("SELECT count(*) FROM note", "1")
}
