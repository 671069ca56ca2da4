package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/work"
)

// mostDoubtful is how many refused rows beyond maxRejects one transaction puts up with, in the hope that later rows help them.
// Chunks that commit put up with none.
const mostDoubtful = 10_000

// thread writes one chunk after another.
type thread struct {
	*Writer
	ctx     context.Context //nolint:containedctx // It lives for one phase.
	phase   *phase
	cutter  *cutter
	chunk   row.Chunk
	applier *applier
	// rows is the chunk decoded, and turn its place in the order.
	rows []*row.Row
	turn *bulk.Turn
}

func (w *Writer) newThread(ctx context.Context, p *phase) *thread {
	return &thread{Writer: w, ctx: ctx, phase: p, applier: newApplier(w, p)}
}

// Take cuts the next chunk.
func (t *thread) Take() (bool, error) {
	t.rows = nil
	if err := t.cutter.fill(&t.chunk); err != nil || t.chunk.Len() == 0 {
		return false, err
	}
	if t.phase.drawing == nil {
		return true, nil
	}
	t.rows = t.chunk.Rows(len(t.Plan.Slots))
	return true, t.draw(t.rows)
}

// Work writes the chunk.
func (t *thread) Work(turn *bulk.Turn) error {
	t.turn = turn
	if t.rows == nil {
		t.rows = t.chunk.Rows(len(t.Plan.Slots))
	}
	if t.Committer.IsOneTransaction() {
		turn.Wait()
	}
	settled, err := t.write(t.rows)
	if err != nil && t.phase.drawing != nil {
		turn.Wait() // The chunks before it may still commit.
		t.phase.drawing.failure.CompareAndSwap(nil, &err)
	}
	t.Progress.Advance(int64(settled), int64(settled))
	return err
}

// write commits a chunk, and returns how many of its rows are settled.
func (t *thread) write(rows []*row.Row) (settled int, err error) {
	if err := t.throttle(t.ctx, len(rows)); err != nil {
		return 0, err
	}
	// Most chunks go in at once, and need no savepoint.
	written, err := t.commit(rows, t.applier.apply)
	if bulk.Refused(err) != nil {
		t.distrust(rows)
		written, err = t.commit(rows, t.applier.bisect)
	}
	if err != nil && fault.Of(err).Reason != fault.TooManyRejects {
		return 0, err
	}
	if err != nil { // The chunk is undone, and only what stands against its rows is kept.
		_, noting := t.note(row.Where(rows, func(r *row.Row) bool { return r.Verdict() == row.Reject }))
		return 0, cmp.Or(noting, err)
	}
	waiting, err := t.note(rows)
	if err != nil {
		return 0, err
	}
	t.Tally.Add(written.Counts)
	t.Tally.AddChildren(written.Children)
	if err := t.Gatherer.wrote(t.ctx, t.Committer.DB(), written.Counts.Written()); err != nil {
		return 0, err
	}
	return len(rows) - waiting, t.admit(0)
}

// commit writes the chunk's levels, one after another.
func (t *thread) commit(chunk []*row.Row, write func(context.Context, pgx.Tx, []*row.Row) error) (written Written, err error) {
	err = t.Committer.Commit(t.ctx, func(tx pgx.Tx) (_ Written, err error) {
		t.applier.beginChunk()
		rows := chunk
		if t.phase.confirms {
			if rows, err = evaluate.StillMissing(t.ctx, t.Committer.DB().Within(tx), t.Plan, rows); err != nil {
				return written, err
			}
		}
		for _, level := range t.levels(rows) {
			if err := write(t.ctx, tx, level); err != nil {
				return written, err
			}
		}
		if err := t.awaitTurn(); err != nil {
			return written, err
		}
		if err := t.refuseChunk(rows); err != nil {
			return written, err
		}
		written = t.summarize(rows)
		return written, nil
	})
	return written, err
}

// levels cuts a chunk wherever rows can only be decided once those before them are written.
func (t *thread) levels(rows []*row.Row) [][]*row.Row {
	switch {
	case !t.Strategy.Takes(strategy.Batch, int64(len(rows))):
		return runs(rows, sameGroup)
	case t.phase.byDepth:
		return runs(rows, row.SamePass)
	}
	return runs(rows, func(a, b *row.Row) bool { return a.IsCyclic() == b.IsCyclic() })
}

// distrust has each row's key looked for. The refusal may be of one that someone has inserted since the comparison.
func (t *thread) distrust(rows []*row.Row) {
	if !t.Plan.Key.Indexed || t.phase.keysAside {
		return
	}
	for _, r := range rows {
		r.Flags &^= row.Fresh
	}
}

// refuseChunk fails if the chunk's stopped rows are more than the import can bear.
func (t *thread) refuseChunk(rows []*row.Row) error {
	var rejected, doubtful int64
	for _, r := range rows {
		switch {
		case r.Reasons == nil || r.Verdict() != row.Reject:
		case r.Op == row.Missing && (!r.Retryable() || r.Is(row.Doubtful)):
			return evaluate.MissingRefused(r)
		case !r.Retryable():
			rejected++
		case r.Is(row.Doubtful):
			doubtful++
		}
	}
	if t.phase.retrying {
		return t.admit(rejected)
	}
	doubtful += t.phase.waiting.doubtful.Load()
	if t.Committer.IsOneTransaction() {
		doubtful = max(0, doubtful-mostDoubtful)
	}
	return t.admit(rejected + doubtful)
}

// note keeps the reasons against rows, and returns how many of them wait to be tried again.
func (t *thread) note(rows []*row.Row) (waiting int, err error) {
	for _, r := range rows {
		switch {
		case r.Reasons == nil:
		case r.Retryable():
			waiting++
			err = t.phase.waiting.add(r)
		default:
			err = t.Tally.Note(r)
		}
		if err != nil {
			return 0, err
		}
	}
	return waiting, nil
}

func (t *thread) summarize(rows []*row.Row) Written {
	written := Written{Rows: rows, Positions: make([]uint32, 0, len(rows))}
	if parts := t.applier.parts; parts != nil {
		written.Children = parts.Count(rows)
	}
	for _, r := range rows {
		if r.Action == row.Stops {
			continue
		}
		if t.wentWithAnother(r) {
			r.Action = row.Removes
		}
		count(r, &written.Counts)
		if t.Plan.Spec.ChangesOnly != nil {
			written.Applied = work.AppendApplied(written.Applied, r.Key, r.Remembered())
		}
		if r.Op == row.Missing {
			continue
		}
		written.Positions = append(written.Positions, r.Position)
		if r.Reasons != nil {
			written.Warned = tally.AppendWarned(written.Warned, r)
		}
	}
	return written
}

// wentWithAnother reports whether a delete's row was there when compared, and an earlier row's cascade has taken it.
func (t *thread) wentWithAnother(r *row.Row) bool {
	return r.Op == row.Delete && !r.Is(row.Pending) && slices.ContainsFunc(t.Plan.Table.ReferencedBy, t.Plan.Dependants.Deletes)
}

func count(r *row.Row, counts *v1alpha1.Rows) {
	switch {
	case r.Op == row.Missing:
		counts.Removed++
	case r.Action == row.Inserts:
		counts.Inserted++
	case r.Action == row.Updates:
		counts.Updated++
	case r.Action == row.Removes:
		counts.Deleted++
	default:
		counts.Unchanged++
	}
}
