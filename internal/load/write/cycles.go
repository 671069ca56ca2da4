package write

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// Rows that seek each other are first written without what they seek. A second write, of those columns alone, closes their cycle.

// mostRounds is how often a cycle is closed, where a row takes more from another than a reference. Each round brings that one row further.
const mostRounds = 100

// cycles is the rows of one write that have yet to be closed.
type cycles struct {
	// rows can be made again. written has each as it was written, and takes what it is given.
	rows, written []*row.Row
}

// closeCycles closes those among rows, which were made and written.
func (a *applier) closeCycles(ctx context.Context, tx pgx.Tx, rows, made []*row.Row) error {
	var open cycles
	for i, r := range rows {
		if r.Is(row.Pending) && made[i].Action != row.Stops {
			open.rows = append(open.rows, r)
			open.written = append(open.written, made[i])
		}
	}
	for round := 1; ; round++ {
		changed, err := a.close(ctx, tx, open)
		if err != nil || len(changed) == 0 || !a.Plan.HandsDown() {
			return err
		}
		if round > min(len(open.rows), mostRounds) {
			unsettled := row.Because("the row is on a cycle of references, and what it takes from the others does not settle: " +
				"let no sql read the row itself, as a path would")
			return a.leaveOpen(changed, []row.Reason{unsettled})
		}
	}
}

// close writes what the rows find now. It returns those for which that differs from before.
func (a *applier) close(ctx context.Context, tx pgx.Tx, open cycles) (changed []*row.Row, _ error) {
	closing, err := a.closing(ctx, tx, open)
	if err != nil {
		return nil, err
	}
	if err := a.sendOrBlame(ctx, tx, open.rows, closing); err != nil {
		return nil, err
	}
	var refusal error
	for i, r := range closing {
		if r.Stopped() {
			refusal = a.leaveOpen(open.rows[i:i+1], r.Reasons)
		} else if a.takeOver(open.written[i], r) {
			changed = append(changed, open.rows[i])
		}
	}
	return changed, refusal
}

// closing makes the rows of the second write.
func (a *applier) closing(ctx context.Context, tx pgx.Tx, open cycles) ([]*row.Row, error) {
	records := row.Records(open.rows)
	for i, r := range open.written {
		switch r.Action {
		case row.Inserts:
			records[i].Flags = row.Closing | row.JustInserted
		case row.Updates:
			records[i].Flags = row.Closing
		default:
		}
	}
	closing, err := a.closer.Assemble(ctx, a.Committer.DB().Within(tx), records, assemble.Final)
	straddling := a.Plan.StraddlesCycle()
	for i, r := range closing {
		r.Depth = open.rows[i].Depth
		if !r.Is(row.Closing) {
			continue
		}
		if straddling != nil {
			r.Object(row.Because("the row is on a cycle of references, where %s cannot read both what the row looks up "+
				"and old values of other columns: load that reference with a second import", straddling.Label))
		}
		if r.Is(row.JustInserted) {
			r.Keep = nil
			if a.Plan.Key.IsNew(r) {
				r.Object(row.Because("the row is on a cycle of references, and has no key to close it by"))
			}
		}
		r.Op = row.Update
		for _, slot := range a.Plan.Columns {
			if !slot.InKey && !a.Plan.FromTarget.Has(slot.Index) {
				r.Omit = r.Omit.With(slot.Index)
			}
		}
	}
	return closing, err
}

// takeOver gives a written row the values of its closing one, and reports whether they are others.
func (a *applier) takeOver(written, closing *row.Row) (differs bool) {
	if written.Action == row.Leaves {
		written.Action = closing.Action
	}
	if closing.Stored.Returned != nil {
		written.Stored.Returned = closing.Stored.Returned
	}
	for _, slot := range a.Plan.Columns {
		if was, is := written.Final()[slot.Index], closing.Final()[slot.Index]; a.Plan.FromTarget.Has(slot.Index) {
			differs = differs || !bytes.Equal(was, is) || closing.Action == row.Updates && written.Keep.Has(slot.Index)
			written.Final()[slot.Index] = bytes.Clone(is)
		}
	}
	written.Keep = closing.Keep
	return differs
}

// leaveOpen notes rows that cannot be closed, and returns their refusal.
func (a *applier) leaveOpen(rows []*row.Row, reasons []row.Reason) error {
	refusal := &bulk.RefusalError{Reasons: reasons}
	for _, r := range rows {
		a.unclosed[r] = refusal
	}
	return refusal
}

// sendOrBlame is decideAndSend for what was made of rows. If it is to blame, it notes each row that is refused by itself.
func (a *applier) sendOrBlame(ctx context.Context, tx pgx.Tx, rows, made []*row.Row) error {
	if !a.blames {
		return a.decideAndSend(ctx, tx, made)
	}
	undecided := map[*row.Row]row.Row{}
	for _, r := range made {
		undecided[r] = *r
	}
	try := func(some []*row.Row) error {
		for _, r := range some {
			*r = undecided[r]
		}
		return postgres.Savepoint(ctx, tx, func() error { return a.decideAndSend(ctx, tx, some) })
	}
	var refusal error
	err := bulk.Bisect(made, try, func(r *row.Row, failure error) error {
		refusal = failure
		a.unclosed[rows[slices.Index(made, r)]] = failure
		return nil
	})
	return cmp.Or(err, refusal)
}

// divide writes what it can of a cycle that was just refused. It first leaves out only the rows that are at fault:
// one at a time, a row would not see what the others are about to become.
func (a *applier) divide(group row.Group, try func([]*row.Row) error) error {
	for first := true; first || len(a.unclosed) > 0; first = false {
		for r, refusal := range a.unclosed {
			if err := a.refuse(r, refusal); err != nil {
				return err
			}
		}
		group = slices.DeleteFunc(slices.Clone(group), func(r *row.Row) bool { return a.unclosed[r] != nil })
		if len(group) == 0 {
			return nil
		}
		a.blames = a.Plan.Lookups.SeekSource()
		err := try(group)
		a.blames = false
		if bulk.Refused(err) == nil {
			return err
		}
	}
	return bulk.Bisect(group, try, a.refuse)
}
