package write

import (
	"errors"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// sift leaves every row with its Action done, or with the reasons why not.
func (t *thread) sift(tx pgx.Tx, rows []*row.Row) error {
	// The refusal may be of a key that someone has inserted since the comparison.
	guarded := row.Where(rows, func(r *row.Row) bool { return r.Is(row.Fresh) && t.Plan.Guarded(r) })
	if _, err := evaluate.Refresh(t.ctx, t.DB.Within(tx), t.Plan, guarded); err != nil {
		return err
	}
	refused := map[*row.Row]bool{}
	sound := func(rows []*row.Row) []*row.Row {
		return row.Where(rows, func(r *row.Row) bool { return !refused[r] })
	}
	refuse := func(r *row.Row, err error) error {
		refused[r] = true
		r.Reconsider()
		r.Reasons = bulk.Refused(err)
		switch postgres.Code(err) {
		case postgres.UniqueViolation, postgres.ExclusionViolation:
			r.Reasons[0].Passing = true
		case postgres.ForeignKeyViolation, postgres.RestrictViolation:
			r.Reasons[0].Passing = t.Plan.IsSelfReference(postgres.ServerError(err).ConstraintName)
		}
		return nil
	}
	try := func(rows []*row.Row) error {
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
	}
	rest, err := bulk.SiftFew(t.DB, rows, try, refuse)
	if err != nil {
		return err
	}
	// If the rehearsal itself is refused, halving will find whose fault that was.
	if err := t.rehearse(tx, sound(rest), refuse); err != nil && bulk.Refused(err) == nil {
		return err
	}
	return bulk.Sift(sound(rest), try, refuse)
}

// tryApart is try in a savepoint.
func (t *thread) tryApart(tx pgx.Tx, rows []*row.Row) error {
	if len(rows) == 0 {
		return nil
	}
	return postgres.Savepoint(t.ctx, tx, func() error { return t.try(tx, rows) })
}
