package load

import (
	"cmp"
	"context"
	"strings"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
)

// admit fails, before anything is written, if the work is more than the manifest allows or is unsafe.
func (r *run) admit(ctx context.Context, compared *compare.Result) error {
	if r.tally.Rows().Rejected+compared.Losers.Len() > r.maxRejects() {
		losers := compared.Losers.Read()
		for losers.Next() {
			var loser row.Row
			loser.DecodeReasons(losers.Value)
			if err := r.tally.Note(&loser); err != nil {
				return err
			}
		}
		return cmp.Or(losers.Err(), r.tooManyRejects())
	}
	if compared.Missing.Len() == 0 {
		return nil
	}
	if err := r.admitRemovals(compared); err != nil {
		return err
	}
	return compare.ScreenMissing(ctx, r.target.facts.Guard(r.DB), r.plan, compared.Missing)
}

// maxRejects is the limit as a count. A percentage is of the rows that where keeps.
func (r *run) maxRejects() int64 { return r.Spec.MaxRejects.Of(r.checked.Rows - r.checked.Filtered) }

func (r *run) admitRemovals(compared *compare.Result) error {
	if r.checked.Keyless != nil {
		return fault.New(fault.Refused,
			"%s: this row's key cannot be read, so missingRows cannot tell which stored rows the source lacks: correct the row",
			r.part.place(*r.checked.Keyless))
	}
	if compared.NullKeys {
		return fault.New(fault.Refused, "rows of the source and of %s have no %s, so missingRows cannot tell which stored rows "+
			"the source lacks: set target.key, or leave those rows out with missingRows.where", r.target.Name, row.List(r.plan.Key.Names()))
	}
	// The scan leaves out the stored rows that an earlier attempt wrote.
	before, limit := r.history.before, r.plan.Missing.MaxRemoved
	removing := before.Removed + compared.Missing.Len()
	covered := before.Removed + before.Updated + before.Deleted + compared.Covered
	if removing > limit.Of(covered) {
		return fault.New("TooManyRemoved",
			"the source lacks %d of the %d stored rows, more than missingRows.maxRemoved (%s) allows: check that it is complete",
			removing, covered, limit.String())
	}
	return nil
}

func (r *run) tooManyRejects() error {
	first, limit := r.tally.First(), "0"
	if r.Spec.MaxRejects != nil {
		limit = r.Spec.MaxRejects.String()
	}
	var causes, messages []string
	for _, reason := range first.Reasons {
		causes = append(causes, reason.Cause)
		messages = append(messages, reason.Message)
	}
	place := r.part.place(first.Origin)
	return fault.New(fault.TooManyRejects, "%d of %d rows rejected, more than maxRejects (%s) allows, the first at %s: %s",
		r.tally.Rows().Rejected, r.checked.Rows-r.checked.Filtered, limit, place, strings.Join(causes, ", and ")).
		WithDetail("%s: %s", place, strings.Join(messages, "; "))
}
