package load

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/tally"
)

// history is what the ledger knows of one part of an import, and what is therefore left to do.
type history struct {
	Request
	part   part
	target target
	hashes func() (hashes, error)

	past ledger.Past
	resumePlan
}

// resumePlan is what the ledger says to do. Its zero value is to load everything.
type resumePlan struct {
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

// recall reads what the ledger knows. A request with no claim has no past.
func recall(ctx context.Context, request Request, part part, target target, hashes func() (hashes, error)) (h *history, err error) {
	h = &history{Request: request, part: part, target: target, hashes: hashes}
	claim := request.Claim
	if claim == nil {
		return h, nil
	}
	if target.isEmpty {
		err := claim.Tx(ctx, func(tx pgx.Tx) error { return claim.NoteEmpty(ctx, tx, target.Name, target.Storage) })
		if err != nil {
			return nil, err
		}
	}
	if h.past, err = claim.Past(ctx, part.name, target.Name); err != nil {
		return nil, err
	}
	if h.resumePlan, err = h.decide(ctx); err != nil {
		return nil, err
	}
	if h.finished != nil || h.earlier() != nil || claim.EmptiedBy == "" {
		return h, nil
	}
	content, err := hashes()
	if err != nil {
		return nil, err
	}
	return h, claim.AdmitSource(ctx, h.work(content.all))
}

// work is this import of some content, as the ledger knows it.
func (h *history) work(content string) ledger.Work {
	return ledger.Work{Part: h.part.name, Fingerprint: h.Spec.Mapping(), Content: content, Target: h.target.Name, Storage: h.target.Storage}
}

// continues reports whether the last run had the same mapping and revision, and its table is as it left it.
func (h *history) continues() bool {
	last := h.past.Last
	return last != nil && last.Fingerprint == h.Spec.Mapping() && last.Revision == h.Claim.Revision &&
		last.Target == h.target.Name && last.Lost != ledger.Truncated
}

func (h *history) decide(ctx context.Context) (plan resumePlan, err error) {
	if !h.continues() {
		return plan, nil
	}
	last := h.past.Last
	hashes, err := h.hashes()
	switch {
	case err != nil || !strings.HasPrefix(last.Content, hashes.all):
		return plan, err
	case h.Claim.HasFinished(last):
		return resumePlan{finished: &last.Outcome}, nil
	case last.Lost == ledger.Deleted:
		return plan, h.Claim.Refuse(ctx, h.work(hashes.all), fault.New(fault.Refused,
			"this source was loaded before, and %s has since been emptied by DELETE: "+
				"to load it again, use longshore rerun or set a new revision", h.target.Name))
	case last.State != ledger.Succeeded:
		plan.resumes = last
		err := h.Claim.Tx(ctx, func(tx pgx.Tx) (err error) {
			plan.before, err = last.Checkpoints(ctx, tx, plan.done.Unpack)
			return err
		})
		return plan, err
	}
	return h.decideRetry(ctx, last)
}

func (h *history) decideRetry(ctx context.Context, last *ledger.Run) (plan resumePlan, err error) {
	left, err := h.Claim.Remainder(ctx, last)
	if err != nil {
		return plan, err
	}
	// An old file's rows must not be written over those of a newer one.
	outdated := !h.part.latest && (h.Spec.OperationField != "" || h.Spec.WithBuiltIns().Operation != v1alpha1.OperationInsert)
	if int64(len(left.Positions)) > left.Undecided && !outdated {
		plan.retries = last
		plan.packed = tally.PackAllBut(last.Report.SourceRows, left.Positions)
		err := plan.done.Unpack(plan.packed)
		return plan, err
	}
	message := fmt.Sprintf("already applied at %s (%d rows)", last.Finished.UTC().Format(time.RFC3339), last.Report.SourceRows)
	if left.Undecided > 0 {
		message += fmt.Sprintf("; %d still held", left.Undecided)
	}
	plan.finished = &v1alpha1.Outcome{
		Reason: v1alpha1.ReasonAlreadyApplied, Message: message, Rows: &v1alpha1.Rows{Read: left.Undecided, Held: left.Undecided},
	}
	return plan, nil
}

// retrying reports whether the run passes over rows that an earlier run settled.
func (p *resumePlan) retrying() bool { return p.retries != nil || p.done.Len() > accounted(p.before) }

// earlier is the run whose rows' positions the plan relies on, if any.
func (p *resumePlan) earlier() *ledger.Run { return cmp.Or(p.resumes, p.retries) }

// remembers reports whether what changesOnly applied before still counts.
// It goes by the step's last run of any part: with files: Each, one file follows on from another.
func (h *history) remembers(ctx context.Context) (bool, error) {
	if h.Spec.ChangesOnly == nil || h.target.isEmpty {
		return false, nil
	}
	return h.Claim.LastWas(ctx, h.Spec.Mapping())
}

// refuseRepeat stops an import that cannot tell its rows from those that it has loaded before.
func (h *history) refuseRepeat(ctx context.Context, p *prepared) error {
	var refusal *fault.Error
	switch {
	case len(p.plan.Key.Slots) > 0 || h.earlier() != nil || !h.past.Loaded:
		return nil
	case p.files.Corrected && h.Spec.Expand != nil:
		refusal = fault.New(fault.Refused, "a record of this reject file may expand to rows that are loaded already, "+
			"and the import has no key to tell them by: set target.key or, if none is, use longshore rerun")
	case h.Spec.Append != nil && *h.Spec.Append:
		return nil
	default:
		refusal = fault.New(fault.Refused, "this import has no key and has loaded %s before, so it could load rows twice: "+
			"set target.key, set append: true if the rows are all new, or truncate the table", h.target.Name)
	}
	hashes, err := h.hashes()
	if err != nil {
		return err
	}
	return h.Claim.Refuse(ctx, h.work(hashes.all), refusal)
}

// begin opens the run in the ledger, or takes up the unfinished one with its warnings.
func (h *history) begin(ctx context.Context, content string, remembers bool, counts *tally.Tally) (record *ledger.Run, err error) {
	err = h.Claim.Tx(ctx, func(tx pgx.Tx) (err error) {
		if h.resumes != nil && !h.DB.IsTrial() {
			record = h.resumes
			if err := record.EachWarned(ctx, tx, counts.NoteWarned); err != nil {
				return err
			}
			return h.Claim.Resume(ctx, tx, record)
		}
		if record, err = h.Claim.Begin(ctx, tx, h.work(content)); err != nil {
			return err
		}
		if !remembers {
			if err := h.Claim.ForgetApplied(ctx, tx); err != nil {
				return err
			}
		}
		if h.retries == nil {
			return nil
		}
		record.Loaded = h.retries.Loaded
		return h.Claim.Checkpoint(ctx, tx, record, h.packed, nil, v1alpha1.Rows{}, nil)
	})
	if err != nil {
		return nil, err
	}
	return record, nil
}
