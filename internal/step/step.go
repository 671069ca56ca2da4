// Package step runs the steps that move no source rows: sql, truncate, analyze, check and export.
package step

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/progress"
)

// Request is one claimed step, with all that it needs.
type Request struct {
	DB    *postgres.DB
	Claim *ledger.Claim
	Step  plan.Step
	// Tick is set in a scheduled run.
	Tick string
	plan.Place
	// WrittenBy names a step before this one that has written in this trial, of which the ledger knows nothing.
	WrittenBy string
	// Occasion identifies a final run to the seals that it has set itself.
	Occasion string
	// Dir holds an export's path, and CredentialsDir the Secret for its URL.
	Dir, Scratch, CredentialsDir string
	Progress                     *progress.Tracker
}

// Applied returns the outcome of a sql or truncate step that is not to run
// again, and nil for one that is. Only its successes count: see ledger.RolledBack.
func Applied(ctx context.Context, r Request) (*v1alpha1.Outcome, error) {
	past, err := r.Claim.Past(ctx, "", "")
	last := past.Last
	switch {
	case err != nil || last == nil:
		return nil, err
	case !r.repeats(last):
		return nil, nil
	case last.Token == r.Claim.Token && !r.DB.IsTrial():
		return &last.Outcome, nil
	}
	if r.Step.SQL != nil {
		writer, err := r.writerSince(ctx, last)
		if err != nil {
			return nil, err
		}
		if writer != "" && (r.Step.SQL.Repeatable || past.Rerun) {
			return nil, nil
		}
		if writer != "" {
			return nil, fault.New(fault.Refused,
				"this SQL has run before, and step %s has written since. If running it twice does no harm, set repeatable: true; to run it once more, use `longshore rerun` (`run --rerun`)", writer)
		}
	}
	return &v1alpha1.Outcome{Reason: v1alpha1.ReasonAlreadyApplied,
		Message: fmt.Sprintf("already applied at %s", last.Finished.UTC().Format(time.RFC3339))}, nil
}

// Overtaken returns the earlier outcome of a check or export whose moment has passed, and nil for
// one that is to run. A total taken before a conversion would fail after it, and so bar the run from
// resuming; an export would replace its picture of before with one of after.
func Overtaken(ctx context.Context, r Request) (*v1alpha1.Outcome, error) {
	past, err := r.Claim.Past(ctx, "", "")
	last := past.Last
	if err != nil || last == nil || last.State != ledger.Succeeded || !r.repeats(last) {
		return nil, err
	}
	if writer, err := r.writerSince(ctx, last); err != nil || writer != "" {
		return nil, err
	}
	later, err := r.Claim.OvertakenBy(ctx, last, r.Precedes, r.Tick != "")
	if err != nil || later == "" {
		return nil, err
	}
	outcome := last.Outcome
	outcome.Message += fmt.Sprintf(" at %s; not repeated, since step %s has written after it", last.Finished.UTC().Format(time.RFC3339), later)
	return &outcome, nil
}

// repeats reports whether the request is for the same work, revision and tick as run.
func (r Request) repeats(run *ledger.Run) bool {
	return run.Fingerprint == r.Step.Fingerprint && run.Revision == r.Claim.Revision && (r.Tick == "" || run.Content == r.Tick)
}

// writerSince names a step before this one that has written since run, or returns "".
func (r Request) writerSince(ctx context.Context, run *ledger.Run) (string, error) {
	if r.WrittenBy != "" {
		return r.WrittenBy, nil
	}
	return r.Claim.WrittenSince(ctx, run, r.Follows)
}

// once runs work in the transaction that records it, so that both commit or neither does.
func (r Request) once(ctx context.Context, message string, work func(pgx.Tx) error) (v1alpha1.Outcome, error) {
	r.Progress.Begin(progress.Span{Stage: v1alpha1.StageWriting, To: 100})
	outcome := v1alpha1.Outcome{Reason: v1alpha1.ReasonApplied, Message: message}
	err := r.DB.Tx(ctx, func(tx pgx.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		if r.DB.IsTrial() {
			// As the commit would, so that later steps see what deferred triggers do and may alter the tables.
			if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
				return err
			}
		}
		return r.Claim.With(ctx, tx, func(tx pgx.Tx) error {
			return r.record(ctx, tx, "", ledger.Succeeded, outcome, ledger.Report{})
		})
	})
	if err != nil {
		r.recordFailure(ctx, ledger.RolledBack, v1alpha1.Outcome{}, ledger.Report{}, err)
		return v1alpha1.Outcome{}, err
	}
	return outcome, nil
}

// always runs a step that is safe to repeat, and then records how it went.
func (r Request) always(ctx context.Context, span progress.Span, work func(*ledger.Report) (v1alpha1.Outcome, error)) (v1alpha1.Outcome, error) {
	span.To = 100
	r.Progress.Begin(span)
	var report ledger.Report
	outcome, err := work(&report)
	if err != nil {
		return r.recordFailure(ctx, "", outcome, report, err), err
	}
	return outcome, r.Claim.Tx(ctx, func(tx pgx.Tx) error { return r.record(ctx, tx, "", ledger.Succeeded, outcome, report) })
}

// recordFailure adds a final failure to the outcome and the ledger. One that may pass, or a stop, is no verdict on the step.
func (r Request) recordFailure(ctx context.Context, part string, outcome v1alpha1.Outcome, report ledger.Report, err error) v1alpha1.Outcome {
	if failure := fault.Of(err); !failure.Passing && ctx.Err() == nil {
		outcome.Reason, outcome.Message = failure.Reason, failure.Message
		// The step's own error is the one to return.
		_ = r.Claim.Tx(ctx, func(tx pgx.Tx) error { return r.record(ctx, tx, part, ledger.Failed, outcome, report) })
	}
	return outcome
}

func (r Request) record(ctx context.Context, tx pgx.Tx, part string, state ledger.State, outcome v1alpha1.Outcome, report ledger.Report) error {
	run, err := r.Claim.Begin(ctx, tx, ledger.Work{Part: part, Fingerprint: r.Step.Fingerprint, Content: r.Tick})
	if err != nil {
		return err
	}
	report.Stages = r.Progress.Timings()
	run.State, run.Outcome, run.Report = state, outcome, report
	return run.Finish(ctx, tx)
}

// readOnly runs a manifest's query where it cannot write.
func (r Request) readOnly(ctx context.Context, field string, work func(pgx.Tx) error) error {
	err := r.DB.Rehearse(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SET LOCAL transaction_read_only = on`); err != nil {
			return err
		}
		failure := postgres.Savepoint(ctx, tx, func() error { return work(tx) })
		return cmp.Or(failure, endLocksWith(ctx, tx))
	})
	if postgres.Code(err) == "25006" {
		return fault.New(fault.InvalidSpec, "%s must not write (%s): use a sql step for that", field, postgres.ServerError(err).Message)
	}
	return err
}
