package write

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// The server says nothing when a trigger, rule or policy keeps a row from being written. Only the counts show it.

func keptBack() error { return &bulk.RefusalError{Reasons: []row.Reason{evaluate.KeptBack()}} }

// reconcile refuses a round trip in which a statement wrote fewer rows than it was given.
// places says which of the results is each statement's.
func (s *sender) reconcile(ctx context.Context, tx pgx.Tx, trip []statement, places []int, results []postgres.Result) error {
	for i, sent := range trip {
		affected, err := sent.affected(ctx, results[places[i]])
		if err != nil {
			return err
		}
		returned := s.keeping.noteReports(sent, results[places[i]].All)
		if affected == int64(len(sent.List)) {
			sent.keepReturned(returned)
			continue
		}
		// A row that stays, even as deleted softly, must not lose its dependants to a cascade.
		cascaded := s.Plan.Cascades() && len(s.Plan.Table.ReferencedBy) > 0 && len(evaluate.Deletes(s.Plan, sent.List)) > 0
		if s.Strategy.Diverted && len(sent.List) == 1 && !cascaded {
			before := results[places[0]-1]
			if i > 0 {
				before = results[places[i-1]+1]
			}
			if acceptDiverted(sent.List[0], before, results[places[i]+1]) {
				if err := s.keeping.noteDiverted(ctx, sent); err != nil {
					return err
				}
				continue
			}
		}
		if sent.action != row.Removes {
			return keptBack()
		}
		// A row may have gone with another, by a cascade. One that a trigger has only moved is still found by its key.
		sent.pinned = sent.pinned && !s.Strategy.Observed
		left, err := sent.Exec(ctx, tx, sent.storedSQL())
		if err != nil {
			return err
		}
		if left > 0 {
			return keptBack()
		}
	}
	return nil
}

// countWrites is a query for how many rows the transaction has written: in the table and those that inherit from it, and in all.
func countWrites(table *catalog.Table) postgres.Statement {
	return postgres.Statement{SQL: fmt.Sprintf(`
		WITH RECURSIVE family(member) AS (SELECT %d::oid UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member)
		SELECT coalesce(sum(writes) FILTER (WHERE relation IN (TABLE family)), 0), coalesce(sum(writes), 0)
		FROM pg_locks, LATERAL (SELECT pg_stat_get_xact_tuples_inserted(relation) + pg_stat_get_xact_tuples_updated(relation)
		                             + pg_stat_get_xact_tuples_deleted(relation)) AS counted(writes)
		WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'RowExclusiveLock'
		  AND (SELECT relkind FROM pg_class WHERE oid = relation) = 'r'`, table.OID)}
}

// acceptDiverted reports whether something was written in place of a row, given countWrites before and after its statement.
// That stands, as it would in plain SQL.
func acceptDiverted(r *row.Row, before, after postgres.Result) bool {
	switch {
	case !bytes.Equal(before.First[0], after.First[0]):
		return true
	case bytes.Equal(before.First[1], after.First[1]):
		return false
	}
	r.Object(row.Reason{Verdict: row.Warn, Cause: wentElsewhere, Message: wentElsewhere})
	return true
}

const wentElsewhere = "a trigger or rule wrote another table in place of this one"

func isElsewhere(r *row.Row) bool {
	return slices.ContainsFunc(r.Reasons, func(reason row.Reason) bool { return reason.Cause == wentElsewhere })
}
