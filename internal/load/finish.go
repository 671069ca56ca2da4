package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

var errTooManyRejects = errors.New("too many rows were rejected")

// admit fails if so many rejected rows are more than the manifest allows.
func (a *attempt) admit(rejected int64) error {
	if rejected > 0 && rejected > a.Spec.MaxRejects.Of(a.rows) {
		return errTooManyRejects
	}
	return nil
}

// succeed proves that every row is accounted for, and records the run as done.
func (a *attempt) succeed(ctx context.Context, tx pgx.Tx, confirmed *spool.Log) error {
	rows := a.tally.Rows()
	passedOver := a.course.done.Len() - accounted(a.course.before)
	if accounted(rows) != rows.Read || rows.Read+passedOver != a.rows {
		return fault.New("RowsUnaccounted", "%d of the source's %d rows are accounted for; this is a fault in Longshore", accounted(rows)+passedOver, a.rows)
	}
	message := summary(rows)
	if passedOver > 0 {
		message = "the rows left over from the last run were tried again: " + message
	}
	a.record.State = ledger.Succeeded
	a.record.Loaded = a.record.Loaded || rows.Inserted+rows.Updated > 0 || rows.Unchanged > 0 && !a.tableIsEmpty && !a.plan.May(row.Delete)
	a.record.Outcome = a.outcome(v1alpha1.ReasonApplied, message+a.note, rows)
	if err := compare.SaveApplied(ctx, tx, a.Claim, confirmed); err != nil {
		return err
	}
	if err := a.record.DropCheckpoints(ctx, tx); err != nil {
		return err
	}
	return a.store(ctx, tx)
}

// fail says what is committed, and keeps the rejects. A run that may simply go on is left as it is.
func (a *attempt) fail(ctx context.Context, err error) (v1alpha1.Outcome, error) {
	rows := a.tally.Rows()
	if errors.Is(err, errTooManyRejects) {
		err = a.tooManyRejects(rows.Rejected)
	}
	failure := fault.Of(err)
	if ctx.Err() != nil || failure.Passing || failure.Reason == fault.Superseded {
		return a.outcome(failure.Reason, failure.Message, rows), err
	}
	switch written := rows.Written(); {
	case written == 0 || a.DB.IsTrial():
		failure.Message += "; nothing was committed"
	default:
		committed := v1alpha1.Rows{Inserted: rows.Inserted, Updated: rows.Updated, Deleted: rows.Deleted, Removed: rows.Removed}
		failure.Message += "; committed so far: " + summary(committed) + ", and running it again goes on from there"
	}
	rows.Skipped += rows.Read - accounted(rows)
	a.record.State, a.record.Loaded, a.record.Outcome = ledger.Failed, false, a.outcome(failure.Reason, failure.Message, rows)
	if err := a.Claim.Tx(ctx, func(tx pgx.Tx) error { return a.store(ctx, tx) }); err != nil {
		failure.Message += fmt.Sprintf("; the rejects could not be kept: %v", err)
	}
	return a.record.Outcome, failure
}

func (a *attempt) tooManyRejects(rejected int64) error {
	first, limit := a.tally.First(), "0"
	if a.Spec.MaxRejects != nil {
		limit = a.Spec.MaxRejects.String()
	}
	var causes, messages []string
	for _, reason := range first.Reasons {
		causes, messages = append(causes, reason.Cause), append(messages, reason.Message)
	}
	return fault.New(fault.TooManyRejects, "%d of %d rows rejected, more than maxRejects (%s) allows, the first at %s: %s",
		rejected, a.rows, limit, a.place(first.Origin), strings.Join(causes, ", and ")).
		WithDetail("%s: %s", a.place(first.Origin), strings.Join(messages, "; "))
}

func (a *attempt) place(origin row.Origin) string {
	return fmt.Sprintf("%s:%d", a.files[origin.File].Name, origin.Line)
}

func (a *attempt) outcome(reason, message string, rows v1alpha1.Rows) v1alpha1.Outcome {
	return v1alpha1.Outcome{Reason: reason, Message: message, Rows: &rows, RejectCauses: a.tally.Causes(), Statistics: a.statistics}
}

// store writes the run's rejects, report and outcome.
func (a *attempt) store(ctx context.Context, tx pgx.Tx) error {
	report := ledger.Report{
		Files: a.reader.Files.Described, SourceRows: a.rows, Inferred: a.reader.Inferred(), Lookups: a.reader.Checker.Counts(),
		Bypassed: slices.Concat(a.plan.Bypassed, a.setAside), Strategy: a.strategy(), Resumed: a.course.resumes != nil && a.course.done.Len() > 0,
	}
	for _, trigger := range a.triggers.Disabled() {
		report.Bypassed = append(report.Bypassed, "trigger "+trigger)
	}
	noted, err := a.tally.Noted()
	if err != nil {
		return err
	}
	defer noted.Close()
	originals := a.reader.Files.Originals(ctx)
	defer originals.Close()
	var failure error // COPY would only say that it was cancelled.
	err = a.record.SaveRejects(ctx, tx, func() (*ledger.Reject, error) {
		var r *row.Row
		if r, failure = noted.Next(); r == nil {
			return nil, failure
		}
		reject := toReject(r)
		if reject.Verdict == ledger.Warned {
			report.Warnings++
		}
		reject.Cells, reject.Kinds, failure = originals.Cells(r.Origin)
		return reject, failure
	})
	if err = cmp.Or(failure, err); err != nil {
		return err
	}
	if report.Warnings > 0 && a.record.State == ledger.Succeeded {
		a.record.Outcome.Message += fmt.Sprintf("; %d with warnings", report.Warnings)
	}
	report.Stages = a.Progress.Timings()
	a.record.Report = report
	return a.record.Finish(ctx, tx)
}

func toReject(r *row.Row) *ledger.Reject {
	reject := &ledger.Reject{Position: int64(r.Position), Verdict: ledger.Warned, File: int32(r.File), Line: int64(r.Line)}
	if r.Verdict() == row.Reject {
		reject.Verdict = ledger.Rejected
	} else if r.Verdict() == row.Hold {
		reject.Verdict, reject.Digest = ledger.Held, r.Content
	}
	for _, reason := range r.Reasons {
		reject.Causes, reject.Messages = append(reject.Causes, reason.Cause), append(reject.Messages, []byte(reason.Message))
		if len(reject.Candidates) == 0 && len(reason.Candidates) > 0 {
			reject.Candidates = reason.Candidates
		}
	}
	return reject
}
