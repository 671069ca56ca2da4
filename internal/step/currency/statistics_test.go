package currency

import (
	"strings"
	"testing"
)

func TestStatisticsFollowTheAmounts(t *testing.T) {
	const largest = "SELECT max(bound) FROM pg_stats, unnest(histogram_bounds::text::numeric[]) bound WHERE (tablename, attname) = ('header', 'total')"
	for _, tuning := range []string{"", inChunks} {
		b := newBooks(t, generalLedger(300)+"ANALYZE header, line")
		equal(t, "tables analyzed", len(b.convert(toEuro(tuning)).Statistics), 2)
		b.expect(largest, b.Text("SELECT max(total) FROM header"))
		equal(t, "tables analyzed with nothing to convert", len(b.convert(toEuro(tuning)).Statistics), 0)
		b.undo("")
		b.expect(largest, "1137.00")
	}
}

func TestARoleThatMayNotAnalyzeStillConverts(t *testing.T) {
	b := newBooks(t, generalLedger(3))
	b.Admin("ALTER TABLE header OWNER TO postgres; GRANT SELECT, UPDATE ON header TO public; ALTER DATABASE " + b.Name + " OWNER TO postgres; GRANT CREATE ON DATABASE " + b.Name + " TO public")
	equal(t, "message", b.convert("{from: HRK, to: EUR, tables: [{table: header, amounts: [{column: total}]}]}").Message,
		"converted 1 row of 1 table from HRK to EUR; statistics were not gathered on 1 table, since this role may not")
}

func TestAFailedAnalyzeHoldsUpNeitherAConversionNorItsUndoing(t *testing.T) {
	// From PostgreSQL 17, ANALYZE leaves public out of the search path of an index's function.
	const unanalyzable = `
		CREATE TABLE price (id int PRIMARY KEY, amount numeric(10,2));
		CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE RETURN 2 * n;
		CREATE FUNCTION code(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN twice(n); END';
		CREATE INDEX ON price (code(id));
		INSERT INTO price VALUES (1, 75.35)`
	for _, tuning := range []string{"", "writeMode: Chunked, "} {
		b := newBooks(t, unanalyzable)
		outcome := b.convert("{" + tuning + "from: HRK, to: EUR, tables: [{table: price, amounts: [{column: amount}]}]}")
		if len(outcome.Statistics) == 0 && !strings.Contains(outcome.Message, "statistics were not gathered on 1 table: ") {
			t.Errorf("the message is %q", outcome.Message)
		}
		b.expect("SELECT amount FROM price", "10.00")
		b.undo("")
		b.expect("SELECT amount FROM price", "75.35")
	}
}
