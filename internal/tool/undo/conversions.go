package undo

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/step/currency"
)

// A step may have converted several times. Each is reversed in its turn, and they are reported as one.

// with adds what became of a step, or of one more of its conversions.
func (r Result) with(done Step) Result {
	for _, reversal := range done.Conversions {
		if reversal.Doubt != "" {
			done.Doubts = ledger.Union(done.Doubts, []string{reversal.Doubt})
		}
	}
	at := r.indexOf(done.Name)
	if at < 0 {
		return append(r, done)
	}
	r[at].Conversions = addReversals(r[at].Conversions, done.Conversions)
	r[at].Doubts = ledger.Union(r[at].Doubts, done.Doubts)
	return r
}

func (r Result) indexOf(step string) int {
	return slices.IndexFunc(r, func(s Step) bool { return s.Name == step })
}

func addReversals(sums, more []currency.Reversal) []currency.Reversal {
	for _, reversal := range more {
		at := slices.IndexFunc(sums, func(sum currency.Reversal) bool {
			return sum.Table == reversal.Table && sum.From == reversal.From && sum.To == reversal.To
		})
		if at < 0 {
			sums = append(sums, reversal)
			continue
		}
		sums[at].Restored += reversal.Restored
		sums[at].Removed += reversal.Removed
		sums[at].Changed += reversal.Changed
		sums[at].Gone += reversal.Gone
	}
	return sums
}

// recordConversions records the undo of each step that converted, once for every revision in which it did.
func (u undoing) recordConversions(ctx context.Context, candidates []candidate, result Result) error {
	for i, c := range candidates {
		isSame := func(other candidate) bool {
			return other.name == c.name && (c.last == nil || other.revision() == c.revision())
		}
		if !c.converts() || slices.ContainsFunc(candidates[:i], isSame) {
			continue
		}
		if err := u.record(ctx, c, result[result.indexOf(c.name.Step)]); err != nil {
			return err
		}
	}
	return nil
}
