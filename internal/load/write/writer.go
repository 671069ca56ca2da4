// Package write writes the rows that have passed every check, and finds those that the server refuses all the same.
//
// Writer cuts the work into chunks. A Committer gives each chunk its transaction or savepoint.
// Within it, applier.apply is the one function that writes rows, and bulk.Bisect finds those that are refused.
package write

import (
	"cmp"
	"context"
	"iter"
	"math"

	"golang.org/x/time/rate"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/progress"
)

// Writer writes one import's work.
type Writer struct {
	Plan      *mapping.Plan
	Strategy  *strategy.Strategy
	Assembler *assemble.Assembler
	Triggers  *bypass.Triggers
	Committer Committer
	Tally     *tally.Tally
	Progress  *progress.Tracker
	Scratch   string
	// MaxRejects is how many rejected rows the tally may come to.
	MaxRejects int64
	// RowsPerSecond is a throttle, or 0.
	RowsPerSecond float64
	// Gatherer may be nil.
	Gatherer *Gatherer
	// Attempt, if set, runs each write within a chunk that is rolled back if it fails.
	Attempt func(ctx context.Context, write func() error) error
	// Keeper is set for keepOldValues.
	Keeper *oldrows.Keeper
	// Objects is set where each row heads a business object.
	Objects Objects

	limiter *rate.Limiter
	// listed is Work.Listed.
	listed work.Rows
	// flush is the statements that raise what a commit would of the rows just written.
	flush []postgres.Statement
}

// phase is one part of the work, and how it is written.
type phase struct {
	rows work.Rows
	// parallel says that the rows owe nothing to each other.
	parallel bool
	// byDepth says that the rows of each depth need those before them written.
	byDepth bool
	// chunkSize, if set, takes the place of the strategy's.
	chunkSize int
	// together makes each chunk one group, so that rows which fail apart may succeed.
	together bool
	// flags are set on every row.
	flags row.Flags

	// confirms says that the rows are Missing, and have yet to be found unchanged.
	confirms bool
	// holdsBack says that a removal waits if other rows of its table refer to its row.
	holdsBack bool
	// keysAside says that foreign keys and indexes are dropped, and alone that no other session can insert.
	keysAside, alone bool
	// retrying says that the rows have been refused before.
	retrying bool
	// drawing is set if the chunks draw their numbers ahead.
	drawing *drawing
	// waiting takes the rows that are to be tried again.
	waiting *waiting
}

// Run writes all the work: removals, then the rows that depend on no other, then the rest.
func (w *Writer) Run(ctx context.Context, todo *work.Work) error {
	w.Progress.Begin(progress.Span{Stage: v1alpha1.StageWriting, From: 30, To: 98, Total: todo.Len()})
	if err := w.start(ctx); err != nil {
		return err
	}
	w.listed = todo.Listed
	removals, others := newWaiting(w.Scratch), newWaiting(w.Scratch)
	defer removals.close()
	defer others.close()
	err := w.writeAll(ctx, todo, removals, others)
	return w.giveUp(err, others, removals)
}

func (w *Writer) writeAll(ctx context.Context, todo *work.Work, removals, others *waiting) error {
	if err := w.writeRemovals(ctx, todo, removals); err != nil {
		return err
	}
	if err := w.writeMain(ctx, todo, others); err != nil {
		return err
	}
	if err := w.write(ctx, phase{rows: todo.Late, byDepth: w.Plan.Lookups.SeekSource(), waiting: others}); err != nil {
		return err
	}
	// A removal that had to wait may free a value that another row waits for, and the other way round.
	for {
		if err := w.retry(ctx, others); err != nil {
			return err
		}
		waited := removals.rows.Len()
		if err := w.retry(ctx, removals); err != nil || removals.rows.Len() == waited {
			return err
		}
	}
}

// HoldsBack reports whether some removals may have to follow the other rows. Where a table refers to itself,
// one source may remove a manager and move the staff to another, so a row that others still refer to goes last.
func HoldsBack(plan *mapping.Plan, todo *work.Work) bool {
	return plan.DeletesMeet() && todo.Missing.Len() > 0 || plan.DeletesWait() && todo.Deletes.Len() > 0
}

func (w *Writer) writeRemovals(ctx context.Context, todo *work.Work, waiting *waiting) error {
	tree := w.Plan.DeletesMeet()
	// With no index, a statement scans the table for a row that may have moved, as one with dependants may.
	scans := !w.Plan.Key.Indexed && len(w.Plan.Table.ReferencedBy) > 0
	deletes := phase{
		rows:      todo.Deletes,
		parallel:  !tree,
		together:  tree || scans,
		holdsBack: HoldsBack(w.Plan, todo),
		waiting:   waiting,
	}
	if deletes.holdsBack {
		deletes.chunkSize = math.MaxInt32 // Which rows hold each other back must not depend on chunkSize.
	}
	missing := deletes
	missing.rows, missing.parallel, missing.confirms = todo.Missing, false, true
	if tree || w.Strategy.Observed {
		// Removing one row may change another, which must not then pass for someone else's edit.
		missing.chunkSize = wholePhase
	}
	merges := phase{rows: todo.Merges, byDepth: true, waiting: waiting}
	for _, removals := range []phase{missing, deletes, merges} {
		if err := w.write(ctx, removals); err != nil {
			return err
		}
	}
	if deletes.holdsBack {
		return nil
	}
	return w.retry(ctx, waiting)
}

func (w *Writer) writeMain(ctx context.Context, todo *work.Work, waiting *waiting) error {
	main := phase{rows: todo.Main, parallel: true, waiting: waiting}
	if todo.AllFresh {
		main.flags = row.Fresh
	}
	if todo.AllFresh && !w.Committer.IsOneTransaction() && w.Strategy.Takes(strategy.DrawAhead, main.rows.Len()) {
		if done, err := w.writeDrawingAhead(ctx, main); done || err != nil {
			return err
		}
	}
	rewind := w.Tally.Mark()
	done, err := w.Committer.WithoutKeys(ctx, func(alone bool) error {
		bare := main
		bare.keysAside, bare.alone = true, alone
		return w.write(ctx, bare)
	})
	if done || err != nil {
		return err
	}
	rewind()
	waiting.reset()
	return w.write(ctx, main)
}

// Stream writes new rows as they come. The committer must be Atomic.
// Once more rows are rejected than MaxRejects, it only lets the rest go by.
func (w *Writer) Stream(ctx context.Context, batches iter.Seq[[]*row.Row]) error {
	if err := w.start(ctx); err != nil {
		return err
	}
	waiting := newWaiting(w.Scratch)
	defer waiting.close()
	t := w.newThread(ctx, &phase{waiting: waiting})
	var tooMany error
	for rows := range batches {
		tooMany = cmp.Or(tooMany, w.admit(0))
		if tooMany != nil {
			continue
		}
		judged := row.Where(rows, func(r *row.Row) bool { return !r.Is(row.Unjudged) })
		w.Tally.Skip(row.SkipUnjudged, int64(len(rows)-len(judged)))
		_, err := t.write(judged)
		if err != nil && fault.Of(err).Reason != fault.TooManyRejects {
			return err
		}
		tooMany = err
	}
	if tooMany != nil {
		return w.giveUp(tooMany, waiting)
	}
	return w.giveUp(w.retry(ctx, waiting), waiting)
}

func (w *Writer) start(ctx context.Context) (err error) {
	if w.RowsPerSecond > 0 {
		w.limiter = rate.NewLimiter(rate.Limit(w.RowsPerSecond), w.Strategy.ChunkSize)
	}
	if w.Objects != nil {
		return nil // A deferred check must wait for the whole object.
	}
	w.flush, err = flushing(ctx, w.Committer.DB(), w.Plan, w.Strategy)
	return err
}

// write writes one phase, chunk by chunk.
func (w *Writer) write(ctx context.Context, p phase) error {
	if p.rows.Len() == 0 {
		return nil
	}
	count := 1
	if w.Committer.IsOneTransaction() {
		count = 2 // One makes a chunk ready while the other writes.
	} else if p.drawing != nil || p.parallel && w.Strategy.Takes(strategy.Parallel, p.rows.Len()) {
		count = w.Strategy.Writers
	}
	cutter := newCutter(&p, cmp.Or(p.chunkSize, w.Strategy.ChunkSize), len(w.Plan.Slots))
	threads := make([]*thread, count)
	for i := range threads {
		threads[i] = w.newThread(ctx, &p)
		threads[i].cutter = cutter
	}
	return bulk.Spread(ctx, threads)
}

func (w *Writer) throttle(ctx context.Context, rows int) error {
	for ; w.limiter != nil && rows > 0; rows -= w.limiter.Burst() {
		if err := w.limiter.WaitN(ctx, min(rows, w.limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}

// admit fails if more rejected rows, beside those in the tally, would be too many.
func (w *Writer) admit(more int64) error {
	if rejected := w.Tally.Rows().Rejected + more; rejected > w.MaxRejects {
		return fault.New(fault.TooManyRejects, "%d rows rejected, more than maxRejects allows", rejected)
	}
	return nil
}
