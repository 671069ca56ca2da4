package dependants

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

// Script does for any one of some rows what Cascade or Repoint does for them all. Its statements find
// what they write as they run, so those of many rows can be sent before the first is answered.
type Script struct {
	// sql is the statement for a Rows query. It is nil if there is nothing to write.
	sql    func(rows string) string
	timing postgres.Timing
}

// Around returns all the statements for one row, given those that delete it. If the server takes
// them and yet a dependant is left behind, they return a row that says so in its one column.
func (s Script) Around(row Rows, remove ...postgres.Statement) []postgres.Statement {
	if s.sql == nil {
		return remove
	}
	return slices.Concat(s.timing.Defer, []postgres.Statement{{SQL: s.sql(row.SQL), Args: row.Args, OIDs: row.OIDs}}, remove, s.timing.Settle)
}

// tryOnNone fails if a trigger refuses the script even for no row. It would then
// be refused for a row that has nothing in that trigger's table.
func (s Script) tryOnNone(ctx context.Context, tx pgx.Tx, rows Rows) error {
	rows.SQL = "SELECT * FROM (" + rows.SQL + ") listed WHERE false"
	_, err := postgres.ExecAll(ctx, tx, s.Around(rows)...)
	return err
}
