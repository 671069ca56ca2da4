package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/profile"
	"longshore.dev/longshore/internal/step"
	"longshore.dev/longshore/internal/step/currency"
)

// attempt is one try at one step.
type attempt struct {
	*Worker
	task protocol.Task
	// db and book are the trial's, in a trial.
	db    *postgres.DB
	book  *ledger.Ledger
	step  plan.Step
	place plan.Place
	// id is the same for all of this process's attempts at the step. claim is the latest that one of them got.
	id    string
	claim *ledger.Claim
}

func (a *attempt) run(ctx context.Context) (outcome v1alpha1.Outcome, err error) {
	if err := a.requireTrial(ctx); err != nil {
		return outcome, err
	}
	claim, err := a.enter(ctx)
	if err != nil {
		return outcome, err
	}
	a.claim, a.db = claim, claim.Mark(a.db)
	ticked := len(a.task.TickSteps) > 0
	if ticked {
		err = claim.NoteTick(ctx, a.task.Tick, a.task.Run, a.task.TickSteps)
	}
	if err == nil {
		outcome, err = a.runClaimed(ctx, claim)
	}
	if err = claim.Explain(ctx, err); ticked && err != nil && ctx.Err() == nil && !fault.Of(err).Passing {
		if err := claim.NoteTickFailed(ctx, a.task.Run); err != nil {
			a.log().Warn("the tick stays open, and the command line would continue it", "cause", err.Error())
		}
	}
	return outcome, err
}

func (a *attempt) runClaimed(ctx context.Context, claim *ledger.Claim) (outcome v1alpha1.Outcome, err error) {
	if len(a.task.After) > 0 {
		if err := claim.RequireDone(ctx, a.task.Run, a.task.After); err != nil {
			return outcome, err
		}
	}
	// The seal comes before a load, so that no mock run empties a table in the middle of the
	// cutover; but after a truncate, or one that failed would bar its own correction.
	if a.step.Truncate == nil {
		err = a.seal(ctx, claim)
	}
	if err == nil {
		outcome, err = a.perform(ctx, claim)
	}
	if err == nil && a.step.Truncate != nil {
		err = a.seal(context.WithoutCancel(ctx), claim)
	}
	if err == nil {
		err = claim.CloseRerun(context.WithoutCancel(ctx))
	}
	if ctx.Err() == nil {
		if err := claim.Trim(ctx); err != nil {
			a.log().Warn("the ledger was not trimmed", "cause", err.Error())
		}
	}
	if err == nil && !a.task.Trial {
		err = claim.NoteDone(context.WithoutCancel(ctx), a.task.Run)
	}
	return outcome, err
}

func (a *attempt) enter(ctx context.Context) (*ledger.Claim, error) {
	task := a.task
	return a.book.Enter(ctx,
		ledger.Name{Namespace: task.Namespace, Kind: task.Kind, Name: task.Name, Step: a.step.Name},
		ledger.Start{Token: task.Token, Revision: task.Revision, Rerun: task.Rerun, Worker: a.id, Earlier: a.claim})
}

func (a *attempt) requireTrial(ctx context.Context) error {
	if !a.task.RequireTrial || a.task.Trial {
		return nil
	}
	passed, err := a.book.TrialPassed(ctx, a.task.Fingerprint)
	if err == nil && !passed {
		return fault.New("TrialRequired",
			"requireTrial is set, and these steps have not passed a trial on database %q: run them with mode: Trial (`run --trial`) first", a.db.Name)
	}
	return err
}

func (a *attempt) perform(ctx context.Context, claim *ledger.Claim) (outcome v1alpha1.Outcome, err error) {
	request := step.Request{
		DB: a.db, Claim: claim, Step: a.step, Tick: a.task.Tick, Place: a.place, Occasion: a.occasion(claim),
		Progress: a.get(a.step.Name).tracker,
	}
	if a.task.Tick == a.task.Rerun && claim.Rerun == "" {
		request.Tick = "" // A request that was acted on is no new tick, though a restored resource still carries it.
	}
	request.Dir, request.CredentialsDir = a.Locate(a.step.Files())
	if a.task.Trial {
		request.WrittenBy = a.writerInTrial()
	}
	// Asked before the locks are taken: a step with nothing to do waits for nobody.
	var settled *v1alpha1.Outcome
	switch {
	case a.step.SQL != nil || a.step.Truncate != nil:
		settled, err = step.Applied(ctx, request)
	case a.step.Check != nil || a.step.Export != nil:
		settled, err = step.Overtaken(ctx, request)
	}
	if err != nil {
		return outcome, err
	}
	if settled != nil {
		return *settled, nil
	}
	work := func(ctx context.Context) (err error) {
		outcome, err = a.withinLimits(ctx, request)
		return err
	}
	if a.task.Trial {
		err = work(ctx) // A trial holds the locks of all its steps from the start.
	} else {
		err = a.holding(ctx, claim, plan.Graph{a.step}, work)
	}
	return outcome, err
}

// occasion identifies a final run, and is empty for any other.
func (a *attempt) occasion(claim *ledger.Claim) string {
	if !a.task.Final {
		return ""
	}
	return a.task.Occasion(claim.Name.Namespace)
}

func (a *attempt) seal(ctx context.Context, claim *ledger.Claim) error {
	if !a.task.Final {
		return nil
	}
	tables, err := a.tablesOf(ctx, a.step)
	if err != nil {
		return err
	}
	return claim.Seal(ctx, tables, a.occasion(claim))
}

func (a *attempt) writerInTrial() string {
	at := slices.IndexFunc(a.place.Follows, func(name string) bool {
		state := a.get(name).state
		if state.Rows != nil {
			return state.Rows.Written() > 0
		}
		return state.Reason == v1alpha1.ReasonApplied
	})
	if at < 0 {
		return ""
	}
	return a.place.Follows[at]
}

var errTimedOut = errors.New("timed out")

// withinLimits gives the step its scratch folder and its time.
func (a *attempt) withinLimits(ctx context.Context, request step.Request) (outcome v1alpha1.Outcome, err error) {
	if request.Scratch, err = os.MkdirTemp(a.Scratch, "longshore-"); err != nil {
		return outcome, fmt.Errorf("making a scratch folder: %w", err)
	}
	defer os.RemoveAll(request.Scratch)
	if a.task.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.task.Timeout, errTimedOut)
		defer cancel()
	}
	outcome, err = a.dispatch(profile.With(ctx, &request.Progress.Profile), request)
	if err != nil && errors.Is(context.Cause(ctx), errTimedOut) {
		err = fault.New("TimedOut", "stopped after the timeout of %s; what is committed stays, and a rerun resumes there", a.task.Timeout)
	}
	return outcome, err
}

func (a *attempt) dispatch(ctx context.Context, request step.Request) (v1alpha1.Outcome, error) {
	switch {
	case a.step.Import != nil:
		return load.Run(ctx, load.Request{
			DB: a.db, Claim: request.Claim, Spec: *a.step.Import, Progress: request.Progress, Unjudged: a.Unjudged,
			Assisted: a.Assisted && a.step.Import.Workers > 1 && !a.task.Trial,
			Dir:      request.Dir, Scratch: request.Scratch, CredentialsDir: request.CredentialsDir, Confined: a.Confined,
		})
	case a.step.SQL != nil:
		return step.SQL(ctx, request)
	case a.step.Truncate != nil:
		return step.Truncate(ctx, request)
	case a.step.Analyze != nil:
		return step.Analyze(ctx, request)
	case a.step.Convert != nil:
		return currency.Run(ctx, currency.Request{
			DB: request.DB, Claim: request.Claim, Spec: *a.step.Convert, Progress: request.Progress,
			Follows: a.place.Follows, Precedes: a.place.Precedes,
			Reported: func(report *ledger.ConversionReport) { a.keepConversion(a.step.Name, report) },
		})
	case a.step.Export != nil:
		return step.Export(ctx, request)
	case a.step.Check != nil:
		return step.Check(ctx, request)
	}
	return v1alpha1.Outcome{}, fault.New(fault.InvalidSpec, "this worker does not know the step's kind: use an image as new as the operator")
}
