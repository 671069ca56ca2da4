package write

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
)

// sift leaves every row with its Action done, or with the reasons why not.
func (t *thread) sift(tx pgx.Tx, rows []*row.Row) error {
	// The refusal may be of a key that someone has inserted since the comparison.
	guarded := row.Where(rows, func(r *row.Row) bool { return r.Is(row.Fresh) && t.Plan.Guarded(r) })
	if _, err := evaluate.Refresh(t.ctx, t.DB.Within(tx), t.Plan, guarded); err != nil {
		return err
	}
	refused, patience := map[*row.Row]bool{}, t.patience(len(rows))
	sound := func(rows []*row.Row) []*row.Row {
		return row.Where(rows, func(r *row.Row) bool { return !refused[r] })
	}
	refuse := func(r *row.Row, err error) {
		refused[r] = true
		r.Reconsider()
		r.Reasons = bulk.Refused(err)
		switch postgres.Code(err) {
		case postgres.UniqueViolation, postgres.ExclusionViolation:
			r.Reasons[0].Passing = true
		case postgres.ForeignKeyViolation, postgres.RestrictViolation:
			r.Reasons[0].Passing = t.Plan.IsSelfReference(postgres.ServerError(err).ConstraintName)
		}
	}
	return bulk.Sift(rows, func(rows []*row.Row) error {
		// Each try may show only one more stranded row, so after a few halving is cheaper.
		const mostTries = 3
		for tries := 1; ; tries++ {
			err := t.tryApart(tx, sound(rows))
			stranded, known := errors.AsType[*strandedError](err)
			if !known || tries == mostTries {
				return err
			}
			for _, r := range stranded.rows {
				refused[r] = true
			}
		}
	}, func(r *row.Row, err error) error {
		refuse(r, err)
		if patience--; patience != 0 {
			return nil
		}
		if err := t.rehearse(tx, sound(rows[slices.Index(rows, r)+1:]), refuse); bulk.Refused(err) == nil {
			return err
		}
		return nil // Halving will find whose fault that was.
	})
}

// tryApart is try in a savepoint.
func (t *thread) tryApart(tx pgx.Tx, rows []*row.Row) error {
	if len(rows) == 0 {
		return nil
	}
	return postgres.Savepoint(t.ctx, tx, func() error { return t.try(tx, rows) })
}

// patience is how many of a chunk's refusals are found by halving, at several round trips each.
// After that a rehearsal is cheaper, though it takes a statement for every row.
func (t *thread) patience(rows int) int {
	const least = 8
	if t.DB.Near {
		return max(least, rows/64)
	}
	return least
}

// rehearse writes the rows one by one, hundreds to a round trip, only to learn which the server refuses.
// It passes over chunks in which a row needs more than one statement, or may need a later row.
func (t *thread) rehearse(tx pgx.Tx, rows []*row.Row, refuse func(*row.Row, error)) error {
	if slices.ContainsFunc(rows, func(r *row.Row) bool {
		return r.Is(row.Pending|row.Cyclic) || r.Op == row.Merge || r.Op == row.Delete && (t.Plan.Cascades() || t.Plan.RefersToItself())
	}) {
		return nil
	}
	for _, r := range rows {
		r.Reconsider()
	}
	return t.DB.Within(tx).Rehearse(t.ctx, func(tx pgx.Tx) error {
		if err := evaluate.Lock(t.ctx, t.DB.Within(tx), t.Plan, rows, t.TrustsFresh); err != nil {
			return err
		}
		rows := row.Where(rows, func(r *row.Row) bool { return r.Action != row.Stops && r.Action != row.Leaves })
		task := func(n int) []postgres.Statement {
			return append([]postgres.Statement{t.statement(rows[n])}, t.flushing()...)
		}
		ended := func(n int, outcome postgres.Outcome) error {
			err := outcome.Err
			// An earlier row's trigger may have deleted this one, or moved it from where it is sought.
			if r := rows[n]; r.Action != row.Removes && r.At == nil {
				err = reconcile(outcome.Affected, rows[n:n+1], err)
			}
			if bulk.Refused(err) == nil {
				return err
			}
			refuse(rows[n], err)
			return nil
		}
		return t.Triggers.Run(t.ctx, tx, false, func() error { return postgres.TryEach(t.ctx, tx, len(rows), task, ended) })
	})
}

// statement does one row's Action.
func (t *thread) statement(r *row.Row) postgres.Statement {
	u := rowsql.New(t.Plan, []*row.Row{r})
	switch r.Action {
	case row.Inserts:
		return u.Statement(t.insertSQL(u))
	case row.Updates:
		return u.Statement(t.updateSQL(u))
	default:
		return u.Statement(t.deleteSQL(u))
	}
}
