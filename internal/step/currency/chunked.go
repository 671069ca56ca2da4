package currency

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/progress"
)

// A rangeWriter finishes a conversion that has been captured and fenced.
type rangeWriter struct{ *step }

func (w rangeWriter) write(ctx context.Context) error {
	if w.chunked() {
		if err := w.writeInThreads(ctx); err != nil {
			return err
		}
	}
	return transact(ctx, w.DB, func(tx pgx.Tx) error { return w.writeRest(ctx, tx) })
}

// writeInThreads commits the remaining ranges one by one.
func (w rangeWriter) writeInThreads(ctx context.Context) error {
	var tasks []ledger.Task
	if err := transact(ctx, w.DB, func(tx pgx.Tx) (err error) {
		tasks, err = w.conversion.Tasks(ctx, tx)
		return err
	}); err != nil {
		return err
	}
	span := progress.Span{Stage: v1alpha1.StageWriting, To: 95}
	for _, task := range tasks {
		span.Total += task.Size
	}
	span.From = span.To - int32(70*span.Total/max(1, w.entries.rows()))
	w.Progress.Begin(span)
	largestFirst(tasks)
	return w.commitAll(ctx, tasks)
}

func (w rangeWriter) commitAll(ctx context.Context, tasks []ledger.Task) error {
	threads, ctx := errgroup.WithContext(ctx)
	threads.SetLimit(int(w.Spec.Threads))
	for _, task := range tasks {
		threads.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return w.commitTask(ctx, task)
		})
	}
	return threads.Wait()
}

func (w rangeWriter) commitTask(ctx context.Context, task ledger.Task) error {
	err := transact(ctx, w.DB, func(tx pgx.Tx) error {
		if finished, err := w.hold(ctx, tx, false); err != nil || finished {
			return err
		}
		write := func() error { return w.writeTask(ctx, tx, task) }
		if err := w.judge.watching(ctx, tx, w.conversion, w.entries, write); err != nil {
			return err
		}
		if w.DB.IsTrial() {
			_, err := tx.Exec(ctx, bypass.SettleDeferred) // As the commit would.
			return err
		}
		return w.Claim.Verify(ctx, tx)
	})
	// With triggers, a range may be refused only because the others are not written yet. It stays for the last transaction.
	if postgres.IsRowError(err) && slices.ContainsFunc(w.entries.records(), (*record).hasSideEffects) {
		return nil
	}
	if err == nil {
		w.Progress.Advance(task.Size, task.Size)
	}
	return err
}

// hold takes tx through the fence, and keeps the tables as the entries describe them.
// It reports instead if a twin under another name has finished the conversion.
func (w rangeWriter) hold(ctx context.Context, tx pgx.Tx, alone bool) (finished bool, err error) {
	state, err := w.conversion.Hold(ctx, tx, alone)
	switch {
	case err != nil:
		return false, err
	case state == ledger.Undone:
		return false, errUndone
	case state == ledger.Converted:
		return true, nil
	}
	return false, w.facts.Hold(ctx, tx)
}

func (w rangeWriter) writeTask(ctx context.Context, tx pgx.Tx, task ledger.Task) error {
	if taken, err := task.Take(ctx, tx); err != nil || !taken {
		return err
	}
	i := slices.IndexFunc(w.entries, func(e *entry) bool { return e.ID == task.RecordID })
	if i < 0 {
		return errors.New("the ledger has a range to convert in a table that this step does not list")
	}
	e := w.entries[i]
	within := fmt.Sprintf("r.position >= %d AND r.position < %d", task.First, task.First+task.Size)
	// The planner would scan the whole table once for every range.
	return rowByRow(ctx, tx, func() error {
		if _, err := e.write(ctx, tx, newSide, e.match(oldSide)+" AND "+within); err != nil {
			return err
		}
		return e.addLines(ctx, tx, within)
	})
}

// writeRest is the last transaction of a half-done conversion. Ranges are left
// for it if they were refused on their own, or if writeMode has been changed to Exclusive since.
func (w rangeWriter) writeRest(ctx context.Context, tx pgx.Tx) error {
	finished, err := w.hold(ctx, tx, true)
	if err != nil {
		return err
	}
	if finished {
		// The application may be writing again, so the tables are not for this worker to verify.
		w.run.Outcome = v1alpha1.Outcome{
			Reason:  v1alpha1.ReasonAlreadyApplied,
			Message: fmt.Sprintf("another worker has finished this conversion from %s to %s", w.Spec.From, w.Spec.To),
		}
		return w.Claim.With(ctx, tx, func(tx pgx.Tx) error { return w.succeed(ctx, tx) })
	}
	return w.finish(ctx, tx, func() error { return w.writeLeftRanges(ctx, tx) })
}

func (w rangeWriter) writeLeftRanges(ctx context.Context, tx pgx.Tx) error {
	tasks, err := w.conversion.Tasks(ctx, tx)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if err := w.writeTask(ctx, tx, task); err != nil {
			return err
		}
	}
	if w.fenced {
		for _, e := range w.entries {
			if err := e.refuseLatecomers(ctx, tx); err != nil {
				return err
			}
		}
	}
	return nil
}
