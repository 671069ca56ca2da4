package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/postgres"
)

// thread writes one chunk after another.
type thread struct {
	*Writer
	ctx    context.Context //nolint:containedctx // It lives for one phase.
	cutter *cutter
	later  *retries
	// ordered says that rows may refer to others in the same chunk.
	ordered bool

	chunk row.Chunk
	// ends are where the chunk's levels end, but for the last.
	ends []int
	// inserted counts the rows of the chunk whose insert has been tried.
	inserted int
	batch    *check.Batch
	arranger arranger
	copier   copier
}

// Take cuts the next chunk.
func (t *thread) Take() (bool, error) {
	t.ends, t.inserted = t.cutter.fill(&t.chunk, t.ends[:0]), 0
	return t.chunk.Len() > 0, t.cutter.rows.Err()
}

// Work writes the chunk.
func (t *thread) Work(turn *bulk.Turn) error {
	rows := t.chunk.Rows(len(t.Plan.Slots))
	if t.Whole {
		turn.Wait()
	}
	settled, err := t.write(rows)
	t.Progress.Advance(int64(settled), int64(settled))
	return err
}

// write returns how many of the rows it has settled.
func (t *thread) write(rows []*row.Row) (int, error) {
	if err := t.throttle(t.ctx, len(rows)); err != nil {
		return 0, err
	}
	if t.pour != nil {
		return len(rows), t.pourRows(rows)
	}
	var written Written
	var tooMany error
	// Most chunks go in at once, and need no savepoint.
	levels := cutAt(rows, t.ends)
	attempt := func(write func(pgx.Tx, []level) error) error {
		return t.transact(t.ctx, func(tx pgx.Tx) error {
			if err := write(tx, levels); err != nil {
				return err
			}
			rejected := row.Where(rows, func(r *row.Row) bool { return r.Verdict() == row.Reject && !passing(r) })
			if tooMany = t.Admit(t.Tally.Rows().Rejected + int64(len(rejected))); tooMany != nil {
				rows = rejected
				return tooMany
			}
			written = t.summarize(rows)
			return t.Record(tx, written)
		})
	}
	err := attempt(t.tryLevels)
	if bulk.Refused(err) != nil {
		err = attempt(t.siftLevels)
	}
	if err != nil && tooMany == nil {
		return 0, err
	}
	waiting, err := t.note(rows)
	if err = cmp.Or(err, tooMany); err != nil {
		return 0, err
	}
	return len(rows) - waiting, cmp.Or(t.committed(written.Counts), t.Admit(t.Tally.Rows().Rejected))
}

// note keeps the reasons against rows, and returns how many of them wait to be tried again.
func (t *thread) note(rows []*row.Row) (waiting int, err error) {
	for _, r := range rows {
		switch {
		case r.Reasons == nil:
		case passing(r):
			waiting, err = waiting+1, t.later.add(r)
		default:
			err = t.Tally.Note(r)
		}
		if err != nil {
			return 0, err
		}
	}
	return waiting, nil
}

// transact runs a chunk's transaction, again if it loses to another. A savepoint
// is not run again: the locks that it lost over are its transaction's.
func (w *Writer) transact(ctx context.Context, work func(pgx.Tx) error) error {
	if w.Whole {
		return w.DB.Tx(ctx, work)
	}
	return postgres.Retry(ctx, func() error { return w.DB.Tx(ctx, work) })
}

// passing reports whether all that stops a row may be lifted by writing others.
func passing(r *row.Row) bool {
	return r.Reasons != nil && r.Stopped() &&
		!slices.ContainsFunc(r.Reasons, func(reason row.Reason) bool { return reason.Verdict > row.Warn && !reason.Passing })
}

func (t *thread) summarize(rows []*row.Row) Written {
	written := Written{Positions: make([]uint32, 0, len(rows))}
	for _, r := range rows {
		switch r.Action {
		case row.Stops:
			continue
		case row.Leaves:
			if r.Op == row.Delete && !r.Is(row.Pending) && t.Plan.Cascades() {
				written.Counts.Deleted++ // It was there when compared, and an earlier chunk's cascade took it.
			} else {
				written.Counts.Unchanged++
			}
		case row.Inserts:
			written.Counts.Inserted++
		case row.Updates:
			written.Counts.Updated++
		case row.Removes:
			written.Counts.Deleted++
		}
		if r.Reasons != nil {
			written.Warned = tally.AppendWarned(written.Warned, r)
		}
		if written.Positions = append(written.Positions, r.Position); t.Plan.Spec.ChangesOnly != nil {
			written.Applied = compare.AppendApplied(written.Applied, r.Key, r.Content)
		}
	}
	return written
}
