package audit

import (
	"slices"

	"longshore.dev/longshore/internal/ledger"
)

// Totals are the sums that a revision checked or converted.
type Totals struct {
	Reconciliations []Reconciliation `json:"reconciliations,omitempty"`
	Checks          []Check          `json:"checks,omitempty"`
	Conversions     []Conversion     `json:"conversions,omitempty"`
}

// Reconciliation is the latest result of a reconcile step.
type Reconciliation struct {
	Step   string `json:"step"`
	Agrees bool   `json:"agrees"`
	// Undone names a step whose undo has since changed what it read, so that the result no longer holds.
	Undone string `json:"undone,omitempty"`
	*ledger.Reconciliation
}

// Check is the latest result of a check step.
type Check struct {
	Step string `json:"step"`
	ledger.ControlTotal
	Passed bool `json:"passed"`
	// Undone is as in Reconciliation.
	Undone string `json:"undone,omitempty"`
}

func totalsOf(story ledger.Story) (totals Totals) {
	for _, piece := range story.Pieces {
		totals.Checks = slices.DeleteFunc(totals.Checks, func(earlier Check) bool { return earlier.Step == piece.Step })
		if check := piece.Report.Check; check != nil {
			totals.Checks = append(totals.Checks,
				Check{Step: piece.Step, ControlTotal: *check, Passed: piece.State == ledger.Succeeded, Undone: undoneBelow(story, piece)})
		}
		totals.Reconciliations = slices.DeleteFunc(totals.Reconciliations, func(earlier Reconciliation) bool {
			return earlier.Step == piece.Step
		})
		if found := piece.Report.Reconciliation; found != nil {
			totals.Reconciliations = append(totals.Reconciliations,
				Reconciliation{Step: piece.Step, Agrees: found.Agrees(), Undone: undoneBelow(story, piece), Reconciliation: found})
		}
		if piece.Report.Conversion != nil && piece.State == ledger.Succeeded && wrote(piece.Run) && !undoneSince(story, piece) {
			totals.Conversions = withConversion(totals.Conversions, piece)
		}
	}
	for i := range totals.Conversions {
		totals.Conversions[i].addUp()
	}
	return totals
}

// undoneBelow names a step that a check or a reconciliation rests on, and that was undone after it. Otherwise it returns "".
func undoneBelow(story ledger.Story, piece *ledger.Piece) string {
	var steps []string
	if found := piece.Report.Reconciliation; found != nil {
		steps = append(steps, found.Import)
	}
	if visit := lastVisit(story, piece.Step); visit != nil {
		steps = append(steps, visit.Follows...)
	}
	return undoneAfter(story, steps, lastActive(piece))
}
