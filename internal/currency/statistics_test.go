package currency

import "testing"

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
