package worker

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/step"
)

// trial is all of a task's steps in one transaction.
type trial struct {
	*Worker
	task protocol.Task
	// current is the step to which a failure of the whole trial is put down.
	current plan.Step
}

func (w *Worker) runTrial(ctx context.Context, task protocol.Task) {
	t := &trial{Worker: w, task: task}
	if err := w.retrying(ctx, task, func() error { return t.attempt(ctx) }); err != nil {
		w.conclude(ctx, t.current, step.Result{}, err)
	}
}

// attempt starts from the first step: the work of an earlier one went with its transaction.
func (t *trial) attempt(ctx context.Context) error {
	t.clear()
	t.current = t.task.Steps[0]
	t.begin(t.current.Name)
	if err := t.prepare(ctx, t.task); err != nil {
		return err
	}
	// The trial's ledger outlives this transaction, so none is open while it waits for locks.
	first := &attempt{Worker: t.Worker, task: t.task, db: t.db, step: t.current}
	err := t.db.Trial(ctx, func(db *postgres.DB) (err error) {
		first.book, err = ledger.Open(ctx, db)
		return err
	})
	if err != nil {
		return err
	}
	claim, err := first.enter(ctx)
	if err != nil {
		return err
	}
	err = first.holding(ctx, claim, t.task.Steps, func(ctx context.Context) error {
		return first.db.Trial(ctx, func(db *postgres.DB) error { return t.runSteps(ctx, db, first.book) })
	})
	if err != nil || t.Unjudged != nil {
		return err
	}
	states := t.States()
	for _, step := range t.task.Steps {
		if states[step.Name].Phase != v1alpha1.PhaseSucceeded {
			return nil
		}
	}
	return first.book.NoteTrialPassed(ctx, t.task.Fingerprint)
}

func (t *trial) runSteps(ctx context.Context, db *postgres.DB, book *ledger.Ledger) error {
	for _, step := range t.task.Steps {
		if !t.States().Ready(step) {
			continue
		}
		t.current = step
		t.begin(step.Name)
		attempt := &attempt{Worker: t.Worker, task: t.task, db: db, book: book, step: step, place: t.task.Steps.Place(step)}
		result, err := attempt.run(ctx)
		if err != nil && (ctx.Err() != nil || fault.Of(err).Passing) {
			return err
		}
		t.conclude(ctx, step, result, err)
	}
	return nil
}
