package load

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/tally"
)

// course is what the ledger says to do. Its zero value is to load everything.
type course struct {
	// finished, if set, is the outcome, and there is nothing to do.
	finished *v1alpha1.Outcome
	// resumes is an unfinished run of the same work, and retries a finished one with rows left over.
	resumes, retries *ledger.Run
	// done is the rows to pass over; before counts those of them that belong to this run.
	done   tally.Positions
	before v1alpha1.Rows
	// packed is done as the first checkpoint of a retry.
	packed []byte
}

// recall reads what the ledger knows of this import.
func (a *attempt) recall(ctx context.Context) (err error) {
	if a.tableIsEmpty {
		err := a.Claim.Tx(ctx, func(tx pgx.Tx) error { return a.Claim.NoteEmpty(ctx, tx, a.table.Name, a.table.Storage) })
		if err != nil {
			return err
		}
	}
	a.past, err = a.Claim.Past(ctx, a.part, a.table.Name)
	return err
}

// continues reports whether the last run had the same mapping and revision, and its table is as it left it.
func (a *attempt) continues() bool {
	last := a.past.Last
	return last != nil && last.Fingerprint == a.Spec.Mapping() && last.Revision == a.Claim.Revision &&
		last.Target == a.table.Name && last.Lost != ledger.Truncated
}

func (a *attempt) decide(ctx context.Context) (c course, err error) {
	c, err = a.decideByLastRun(ctx)
	if err != nil || c.finished != nil || c.earlier() != nil || a.Claim == nil || a.Claim.EmptiedBy == "" {
		return c, err
	}
	hashes, err := a.hashes()
	if err != nil {
		return c, err
	}
	return c, a.Claim.AdmitSource(ctx, ledger.Work{Part: a.part, Fingerprint: a.Spec.Mapping(), Content: hashes.all, Target: a.table.Name})
}

func (a *attempt) decideByLastRun(ctx context.Context) (c course, err error) {
	if !a.continues() {
		return c, nil
	}
	last := a.past.Last
	hashes, err := a.hashes()
	switch {
	case err != nil || !strings.HasPrefix(last.Content, hashes.all):
		return c, err
	case last.State == ledger.Succeeded && last.Token == a.Claim.Token && last.Lost == "":
		return course{finished: &last.Outcome}, nil
	case a.past.Rerun && last.Lost != "":
		return c, nil
	case last.Lost == ledger.Deleted:
		return c, fault.New(fault.Refused,
			"this source was loaded before, and %s has since been emptied by DELETE: to load it again, use longshore rerun or set a new revision", a.table.Name)
	case last.State != ledger.Succeeded:
		c.resumes = last
		return c, a.Claim.Tx(ctx, func(tx pgx.Tx) (err error) {
			c.before, err = last.Checkpoints(ctx, tx, c.done.Unpack)
			return err
		})
	}
	return a.decideRetry(ctx, last)
}

func (a *attempt) decideRetry(ctx context.Context, last *ledger.Run) (c course, err error) {
	left, err := a.Claim.Remainder(ctx, last)
	if err != nil {
		return c, err
	}
	// An old file's rows must not be written over those of a newer one.
	outdated := !a.latest && (a.Spec.OperationField != "" || a.Spec.WithBuiltIns().Operation != row.Operations[row.Insert])
	if int64(len(left.Positions)) > left.Undecided && !outdated {
		c.retries, c.packed = last, tally.PackAllBut(last.Report.SourceRows, left.Positions)
		return c, c.done.Unpack(c.packed)
	}
	message := fmt.Sprintf("already applied at %s (%d rows)", last.Finished.UTC().Format(time.RFC3339), last.Report.SourceRows)
	if left.Undecided > 0 {
		message += fmt.Sprintf("; %d still held", left.Undecided)
	}
	c.finished = &v1alpha1.Outcome{
		Reason: v1alpha1.ReasonAlreadyApplied, Message: message, Rows: &v1alpha1.Rows{Read: left.Undecided, Held: left.Undecided},
	}
	return c, nil
}

// spendRerun keeps a request that found nothing to do from passing a refusal later.
func (a *attempt) spendRerun(ctx context.Context) error {
	if !a.past.Rerun {
		return nil
	}
	return a.Claim.Tx(ctx, func(tx pgx.Tx) error { return a.Claim.SpendRerun(ctx, tx, a.part) })
}

// retrying reports whether the run passes over rows that an earlier run settled.
func (c *course) retrying() bool { return c.retries != nil || c.done.Len() > accounted(c.before) }

// earlier is the run whose rows' positions the course relies on, if any.
func (c *course) earlier() *ledger.Run {
	if c.resumes != nil {
		return c.resumes
	}
	return c.retries
}

// refuseRepeat stops an import that cannot tell its rows from those that it has loaded before.
func (a *attempt) refuseRepeat() error {
	appends := a.Spec.Append != nil && *a.Spec.Append
	switch {
	case len(a.plan.Key) > 0 || a.course.earlier() != nil || !a.past.Loaded || a.past.Rerun:
		return nil
	case a.reader.Files.Corrected && a.Spec.Expand != nil:
		return fault.New(fault.Refused,
			"a record of this reject file may expand to rows that are loaded already, and the import has no key to tell them by: set target.key or, if none is, use longshore rerun")
	case appends:
		return nil
	}
	return fault.New(fault.Refused,
		"this import has no key and has loaded %s before, so it could load rows twice: set target.key, set append: true if the rows are all new, or truncate the table",
		a.table.Name)
}

// begin opens the run in the ledger.
func (a *attempt) begin(ctx context.Context, content string) error {
	if a.share != nil {
		if a.record = a.course.resumes; a.record == nil || a.record.Token != a.Claim.Token {
			return fault.New(fault.SourceUnreadable, "this pod's source is not the one that the leader is loading")
		}
		return nil
	}
	return a.Claim.Tx(ctx, func(tx pgx.Tx) (err error) {
		if a.course.resumes != nil && !a.DB.IsTrial() {
			a.record = a.course.resumes
			if err := a.record.EachWarned(ctx, tx, a.tally.NoteWarned); err != nil {
				return err
			}
			return a.Claim.Resume(ctx, tx, a.record)
		}
		work := ledger.Work{Part: a.part, Fingerprint: a.Spec.Mapping(), Content: content, Target: a.table.Name, Storage: a.table.Storage}
		if a.record, err = a.Claim.Begin(ctx, tx, work); err != nil {
			return err
		}
		if !a.remembers {
			if err := a.Claim.ForgetApplied(ctx, tx); err != nil {
				return err
			}
		}
		if a.course.retries == nil {
			return nil
		}
		a.record.Loaded = a.course.retries.Loaded
		return a.Claim.Checkpoint(ctx, tx, a.record, a.course.packed, nil, v1alpha1.Rows{}, nil)
	})
}
