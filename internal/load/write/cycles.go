package write

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// Rows that seek each other are first written without what they seek, and then given it.

// closeCycles does the second part. Where a row takes more than a reference from another, each round brings that one row further.
func (a *applier) closeCycles(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	written := row.Where(rows, func(r *row.Row) bool { return r.Is(row.Pending) && r.Action != row.Stops })
	rounds := 1
	if a.Plan.HandsDown() {
		for _, group := range row.Groups(written) {
			rounds = max(rounds, len(group)-1)
		}
	}
	for range rounds {
		if changed, err := a.close(ctx, tx, written); !changed || err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) close(ctx context.Context, tx pgx.Tx, written []*row.Row) (changed bool, _ error) {
	closing, err := a.remake(ctx, tx, written, assemble.Final)
	if err != nil {
		return false, err
	}
	once := mapping.WorkedOutOnce(a.Plan)
	for i, r := range closing {
		if written[i].Action != row.Leaves {
			r.Op = row.Update
			for _, slot := range once {
				r.Omit = r.Omit.With(slot.Index)
			}
		}
		if a.Plan.Key.IsNew(r) && written[i].Action == row.Inserts {
			r.Object(row.Because("the row is on a cycle of references, and has no key to close it by"))
		}
	}
	if err := a.decideAndSend(ctx, tx, closing); err != nil {
		return false, err
	}
	var refusal error
	for i, r := range closing {
		if r.Stopped() {
			refusal = &bulk.RefusalError{Reasons: r.Reasons}
			a.unclosed[written[i]] = refusal
		}
		if written[i].Action == row.Leaves {
			written[i].Action = r.Action
		}
		changed = changed || r.Action == row.Updates
	}
	return changed, refusal
}

// divide writes what it can of a cycle that was just refused. It first leaves out only the rows that could not be closed:
// one at a time, a row would not see what the others are about to become.
func (a *applier) divide(group row.Group, try func([]*row.Row) error) error {
	for len(a.unclosed) > 0 {
		for r, refusal := range a.unclosed {
			if err := a.refuse(r, refusal); err != nil {
				return err
			}
		}
		group = slices.DeleteFunc(slices.Clone(group), func(r *row.Row) bool { return a.unclosed[r] != nil })
		if len(group) == 0 {
			return nil
		}
		if err := try(group); bulk.Refused(err) == nil {
			return err
		}
	}
	return bulk.Bisect(group, try, a.refuse)
}
