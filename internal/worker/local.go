package worker

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/step"
)

// RunPlan runs a whole resource in this process, as the operator would with
// Jobs, until no more steps can start or ctx ends. The outcome is on the Board.
func (w *Worker) RunPlan(ctx context.Context, p *plan.Plan, start protocol.Start) {
	if p.IsTrial() {
		if !p.Suspend {
			w.Run(ctx, protocol.ForTrial(p, start))
		}
		return
	}
	if start.Tick == "" || p.Suspend {
		w.runSteps(ctx, p, start)
	} else if err := w.runTick(ctx, p, start); err != nil {
		w.conclude(ctx, p.Steps[0], step.Result{}, err)
	}
}

// runTick continues the tick that an earlier command or a cluster left at an
// approval or was stopped in. A new one would repeat its sql and truncate steps.
func (w *Worker) runTick(ctx context.Context, p *plan.Plan, start protocol.Start) error {
	if err := w.connect(ctx, protocol.ForStep(p, p.Steps[0], start)); err != nil {
		return err
	}
	book, err := ledger.Open(ctx, w.db)
	if err != nil {
		return err
	}
	name := ledger.Name{Namespace: p.Namespace, Kind: p.Kind, Name: p.Name}
	if start.Tick, err = book.OpenTick(ctx, name, start.Tick); err != nil {
		return err
	}
	w.runSteps(ctx, p, start)
	if phase := p.RollUp(w.States()).Phase; phase != v1alpha1.PhaseSucceeded && phase != v1alpha1.PhaseFailed {
		return nil
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
	defer cancel()
	if err := book.CloseTick(closing, name, start.Tick); err != nil {
		w.log().Warn("the tick stays open, and the next run continues it", "cause", err.Error())
	}
	return nil
}

func (w *Worker) runSteps(ctx context.Context, p *plan.Plan, start protocol.Start) {
	ended := make(chan struct{})
	for running := 0; ; {
		var startable []plan.Step
		if ctx.Err() == nil {
			startable = p.Startable(w.States())
		}
		for _, step := range startable {
			running++
			w.begin(step.Name)
			go func() {
				w.Run(ctx, protocol.ForStep(p, step, start))
				ended <- struct{}{}
			}()
		}
		if len(startable) > 0 {
			continue
		}
		if running == 0 {
			return
		}
		<-ended
		running--
	}
}
