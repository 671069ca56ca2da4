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
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/progress"
)

// writeInThreads commits the remaining ranges one by one.
func (s *step) writeInThreads(ctx context.Context) error {
	var tasks []ledger.Task
	if err := s.tx(ctx, func(tx pgx.Tx) (err error) {
		tasks, err = s.conversion.Tasks(ctx, tx)
		return err
	}); err != nil {
		return err
	}
	span := progress.Span{Stage: v1alpha1.StageWriting, To: 95}
	for _, task := range tasks {
		span.Total += task.Size
	}
	span.From = span.To - int32(70*span.Total/max(1, s.rows()))
	s.Progress.Begin(span)
	largestFirst(tasks)
	threads, ctx := errgroup.WithContext(ctx)
	threads.SetLimit(int(s.Spec.Threads))
	for _, task := range tasks {
		threads.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.commitTask(ctx, task)
		})
	}
	return threads.Wait()
}

func (s *step) commitTask(ctx context.Context, task ledger.Task) error {
	err := s.tx(ctx, func(tx pgx.Tx) error {
		if _, err := s.hold(ctx, tx, false); err != nil {
			return err
		}
		if err := s.writeTask(ctx, tx, task); err != nil {
			return err
		}
		if s.DB.IsTrial() {
			_, err := tx.Exec(ctx, bypass.SettleDeferred) // As the commit would.
			return err
		}
		return s.Claim.Verify(ctx, tx)
	})
	if err == nil {
		s.Progress.Advance(task.Size, task.Size)
	}
	return err
}

// hold takes tx through the fence, unless a twin under another name has finished the conversion.
func (s *step) hold(ctx context.Context, tx pgx.Tx, alone bool) (finished bool, err error) {
	state, err := s.conversion.Hold(ctx, tx, alone)
	if err == nil && state == ledger.Undone {
		err = errUndone
	}
	return state == ledger.Converted, err
}

func (s *step) writeTask(ctx context.Context, tx pgx.Tx, task ledger.Task) error {
	if taken, err := task.Take(ctx, tx); err != nil || !taken {
		return err
	}
	i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.ID == task.RecordID })
	if i < 0 {
		return errors.New("the ledger has a range to convert in a table that this step does not list")
	}
	e := s.entries[i]
	within := fmt.Sprintf("r.position >= %d AND r.position < %d", task.First, task.First+task.Size)
	return s.watching(ctx, tx, func() error {
		// The planner would scan the whole table once for every range.
		return rowByRow(ctx, tx, func() error {
			if _, err := e.write(ctx, tx, newSide, e.match(oldSide)+" AND "+within); err != nil {
				return err
			}
			return e.addLines(ctx, tx, within)
		})
	})
}

// writeRest is the last transaction of a half-done conversion. Ranges are left
// for it only if writeMode has been changed to Exclusive since.
func (s *step) writeRest(ctx context.Context, tx pgx.Tx) error {
	finished, err := s.hold(ctx, tx, true)
	if err != nil {
		return err
	}
	if finished {
		// The application may be writing again, so the tables are not for this worker to verify.
		s.run.Outcome = v1alpha1.Outcome{
			Reason:  v1alpha1.ReasonAlreadyApplied,
			Message: fmt.Sprintf("another worker has finished this conversion from %s to %s", s.Spec.From, s.Spec.To),
		}
		return s.Claim.With(ctx, tx, func(tx pgx.Tx) error { return s.end(ctx, tx, ledger.Succeeded) })
	}
	tasks, err := s.conversion.Tasks(ctx, tx)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if err := s.writeTask(ctx, tx, task); err != nil {
			return err
		}
	}
	if s.fenced {
		for _, e := range s.entries {
			if err := e.refuseLatecomers(ctx, tx); err != nil {
				return err
			}
		}
	}
	return s.finish(ctx, tx)
}
