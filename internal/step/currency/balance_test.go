package currency

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres"
)

// Halved, document 1 is a cent over, 2 a cent under, 3 is even, and 4 did not balance.
const journal = `
	CREATE TABLE line (document int, number int, account text NOT NULL, posted date NOT NULL, note text, quantity numeric NOT NULL,
	                   debit numeric(12,2) CHECK (debit >= 0), credit numeric(12,2) CHECK (credit >= 0), PRIMARY KEY (document, number));
	INSERT INTO line SELECT document, number, 'a', '2026-01-31', 'note', 5, debit, credit FROM (VALUES
		(1, 1, 1.01, NULL), (1, 2, 3.01, NULL), (1, 3, NULL, 4.02),
		(2, 1, 6.02, 0), (2, 2, 0, 3.01), (2, 3, 0, 3.01),
		(3, 1, 2, NULL), (3, 2, NULL, 2),
		(4, 1, 1.01, NULL), (4, 2, 5.01, NULL)) v(document, number, debit, credit)`

func balancing(options, tuning string) string {
	return halving(`{table: line, ignoreColumns: [quantity], amounts: [{column: debit}, {column: credit}],
		balance: {column: debit, creditColumn: credit, groupBy: [document], `+options+`}}`, tuning)
}

const roundingJournal = "SELECT group_key ->> 'document', largest_line ->> 'number', total_before, total_after, difference FROM longshore.rounding_journal ORDER BY 1"

func TestBalanceOnTheLargestLine(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, journal)
		b.refuse(call{spec: balancing(`maxDifference: "0.009"`, tuning)}, "DifferenceTooLarge", "3 groups")
		outcome := b.convert(balancing(`maxDifference: "0.01"`, tuning))
		b.expect("SELECT debit, credit FROM line ORDER BY document, number",
			"0.51|NULL 1.51|NULL NULL|2.02 3.02|0.00 0.00|1.51 0.00|1.51 1.00|NULL NULL|1.00 0.51|NULL 2.50|NULL")
		b.expect(roundingJournal, "1|3|0.00|0.00|-0.01 2|1|0.00|0.00|0.01 4|2|6.02|3.01|-0.01")
		equal(t, "message", outcome.Message, "converted 10 rows of 1 table from USD to GBP; 3 rounding differences posted; 1 group did not add up to zero before")
		equal(t, "out of balance", fmt.Sprint(b.finding(outOfBalance).Examples), "[document 4: 6.02 becomes 3.01]")
	})
}

func TestBalanceOnANewLine(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, journal)
		before := b.contents()
		spec := balancing(`adjust: NewLine, set: {account: "it's rounding"}`, tuning)
		equal(t, "rows", *b.convert(spec).Rows, v1alpha1.Rows{Read: 13, Updated: 10, Inserted: 3})
		b.expect("SELECT * FROM line WHERE account <> 'a' ORDER BY 1", "1|4|it's rounding|2026-01-31|NULL|0|NULL|0.01 "+
			"2|4|it's rounding|2026-01-31|NULL|0|0.01|0.00 4|3|it's rounding|2026-01-31|NULL|0|NULL|0.01")
		equal(t, "debits after", b.report.Totals[0].After, b.Text("SELECT sum(debit) FROM line"))
		equal(t, "again", *b.succeed(call{spec: spec, name: "other", revision: "2"}).Rows, v1alpha1.Rows{Read: 13, Unchanged: 13})
		equal(t, "undo", b.undo("")[0].Removed, 3)
		equal(t, "after undo", b.contents(), before)
	})
}

func TestEveryDocumentStaysBalanced(t *testing.T) {
	// The deferred trigger would refuse a commit that held part of a document.
	b := newBooks(t, `
		CREATE TABLE line (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, document int NOT NULL, account text, amount numeric(20,2));
		CREATE FUNCTION balanced() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT sum(amount) FROM line WHERE document = new.document) <> 0 THEN RAISE 'out of balance'; END IF; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER balanced AFTER INSERT OR UPDATE ON line INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION balanced()`)
	documents := rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(-1e12, 1e12), 1, 6), 30, 30)
	for seed := range 6 {
		var lines []string
		for document, amounts := range documents.Example(seed) {
			var total int64
			for _, amount := range amounts {
				total += amount
				lines = append(lines, fmt.Sprintf("(%d, %d)", document, amount))
			}
			lines = append(lines, fmt.Sprintf("(%d, %d)", document, -total))
		}
		b.Exec("DELETE FROM line; INSERT INTO line (document, amount) SELECT d, a / 100.0 FROM (VALUES " + strings.Join(lines, ",") + ") v(d, a) ORDER BY a")
		adjust := []string{"", "adjust: NewLine, set: {account: rounding}"}[seed%2]
		var results []string
		for _, tuning := range []string{"", "writeMode: Chunked, threads: 4, chunkSize: 7"} {
			b.convert(`{from: HRK, to: EUR, tables: [{table: line, amounts: [{column: amount}], balance: {column: amount, groupBy: [document], ` + adjust + `}}], ` + tuning + `}`)
			b.expect("SELECT count(*) FROM (SELECT FROM line GROUP BY document HAVING sum(amount) <> 0) odd", "0")
			equal(t, "some difference arose", b.finding(roundingDifference).Count > 0, true)
			results = append(results, b.Text("SELECT document, account, amount FROM line ORDER BY 1, 2, 3"))
			b.undo("")
		}
		equal(t, "Chunked against Exclusive", results[1], results[0])
	}
}

func TestTrialKeepsOnlyItsReport(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, journal+"; INSERT INTO line VALUES (5, 1, 'a', '2026-01-31', '', 1, 0.01, 0.01)")
		before, schema := b.contents(), b.SchemaDump()
		spec := strings.Replace(balancing("", tuning), "{column: credit}", "{column: credit, rounding: Down}", 1)
		err := b.DB.Trial(context.Background(), func(db *postgres.DB) error {
			if _, err := b.try(db, call{spec: spec}); err != nil {
				return err
			}
			equal(t, "becomes zero", fmt.Sprint(b.finding(becomesZero).Examples), "[document 5, number 1: 0.01 becomes 0.00]")
			later, err := b.try(db, call{spec: spec, name: "later"})
			equal(t, "a later step of the trial", later.Reason, v1alpha1.ReasonAlreadyApplied)
			return err
		})
		equal(t, "error", err, nil)
		equal(t, "tables", b.contents(), before)
		equal(t, "schema", b.SchemaDump(), schema)
		b.expect(roundingJournal, "1|3|0.00|0.00|-0.01 2|1|0.00|0.00|-0.01 4|2|6.02|3.01|-0.01 5|1|0.00|0.00|-0.01")
		b.expect("SELECT trial, report #>> '{conversion,totals,0,before}', report #>> '{conversion,totals,0,after}' FROM longshore.run ORDER BY id LIMIT 1", "t|18.07|9.03")
		equal(t, "the real run", b.convert(spec).Rows.Updated, 11)
	})
}

func TestALineThatTheDifferenceTurnsAroundIsReported(t *testing.T) {
	b := newBooks(t, `CREATE TABLE line (id int PRIMARY KEY, document int, amount numeric); INSERT INTO line SELECT generate_series(1, 6), 1, 0.01`)
	b.convert(halving(`{table: line, amounts: [{column: amount}], balance: {column: amount, groupBy: [document]}}`, ""))
	b.expect("SELECT sum(amount) FROM line", "0.03")
	equal(t, "finding", fmt.Sprint(b.finding(changesSign).Examples), "[id 1: 0.01 becomes -0.02]")
}
