package assemble

import (
	"context"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
)

// constrainer judges sealed rows by the table's CHECK constraints and foreign keys.
// Those do not judge a row that changes nothing, since it is never written.
type constrainer struct{ *Batch }

// constrain takes the drafts, and their rows.
func (b constrainer) constrain(ctx context.Context, drafts []*draft, rows []*row.Row) error {
	// With no index, asking whether a row is unchanged would scan the table for each batch.
	sparesUnchanged := b.Compares && b.Plan.Key.Indexed && b.pass == First
	if b.Sieve != nil {
		b.Sieve.Sift(rows)
		if sparesUnchanged && b.Sieve.HoldsStoredRows() {
			drafts, rows = b.notCaught(drafts, rows)
		}
	}
	for _, d := range drafts {
		d.ownReasons = len(d.Reasons)
	}
	if err := evaluate.Constraints(ctx, b.db, b.Plan, rows, &b.proven); err != nil {
		return err
	}
	if err := resolver(b).resolveAll(ctx, b.Plan.References, drafts); err != nil || !sparesUnchanged {
		return err
	}
	return b.pardonUnchanged(ctx, drafts)
}

// notCaught leaves out the rows that the sieve has caught. It reuses the memory of rows.
func (b constrainer) notCaught(drafts []*draft, rows []*row.Row) ([]*draft, []*row.Row) {
	b.uncaught, rows = b.uncaught[:0], rows[:0]
	for _, d := range drafts {
		if d.Action != row.Leaves {
			b.uncaught = append(b.uncaught, d)
			rows = append(rows, &d.Row)
		}
	}
	return b.uncaught, rows
}

// pardonUnchanged withdraws what the constraints have against rows that are stored just as they are.
func (b constrainer) pardonUnchanged(ctx context.Context, drafts []*draft) error {
	var accused []*draft
	var copies []*row.Row
	for _, d := range drafts {
		if len(d.Reasons) > d.ownReasons && d.Unknown == nil {
			accused = append(accused, d)
			copies = append(copies, &row.Row{Op: d.Op, Key: d.Key, Values: d.Values, Omit: d.Omit, Keep: d.Keep})
		}
	}
	if err := evaluate.Screen(ctx, b.db, b.Plan, copies, false); err != nil {
		return err
	}
	for i, d := range accused {
		if stored := copies[i].Stored; stored.Same && stored.Rows == 1 {
			d.Reasons = append([]row.Reason(nil), d.Reasons[:d.ownReasons]...)
		}
	}
	return nil
}
