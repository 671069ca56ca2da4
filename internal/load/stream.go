package load

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/read"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// streams reports whether rows can be written as they are read. That takes one
// transaction, so that nothing commits before all is checked; rows that owe
// nothing to each other; and a table on which a rollback undoes everything.
func (a *attempt) streams() bool {
	plan := a.plan
	readsTarget := slices.ContainsFunc(plan.Lookups, func(l *mapping.Lookup) bool {
		return slices.ContainsFunc(l.Searches, func(s *mapping.Search) bool { return s.Table == a.table })
	})
	return len(plan.Key) == 0 && a.writeMode() == v1alpha1.WriteModeAtomic && !a.DB.IsTrial() && a.course.done.Len() == 0 &&
		a.reader.Shaper.Idle() && plan.Ways == 0 && !plan.Serial && !plan.Creates() && !readsTarget && len(a.table.Triggers) == 0 &&
		!slices.ContainsFunc(plan.Columns, func(slot *mapping.Slot) bool { return slot.Column.Sequence != "" || slot.Late() })
}

// stream reads and writes in one transaction, with no spool.
func (a *attempt) stream(ctx context.Context) error {
	return a.inOneTransaction(ctx, func(tx pgx.Tx) error {
		writer := a.wholeWriter(ctx, tx)
		// A percentage is of a total not known yet, so the limit is applied at the end.
		writer.Admit = func(int64) error { return nil }
		a.reader.Pass = func(pass func(sink func([]*row.Row) error) error) error {
			return writer.Stream(ctx, func(write func([]*row.Row) error) error { return pass(a.unlessDoomed(write)) })
		}
		var result *read.Result
		err := writer.OrCarefully(func() (err error) {
			result, err = a.read(ctx)
			return err
		})
		if err != nil {
			return err
		}
		if err := a.expect(result); err != nil {
			return err
		}
		if err := a.admit(a.tally.Rows().Rejected); err != nil {
			return err
		}
		return a.finishWhole(ctx, tx, spool.NewLog(a.Scratch))
	})
}

// unlessDoomed stops writing, but not checking, once no total could make the rejects few enough.
func (a *attempt) unlessDoomed(write func([]*row.Row) error) func([]*row.Row) error {
	most := a.Spec.MaxRejects.Of(math.MaxUint32)
	return func(rows []*row.Row) error {
		if a.tally.Rows().Rejected > most {
			return nil
		}
		return write(rows)
	}
}
