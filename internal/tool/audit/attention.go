package audit

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
)

// attentionFor lists, a sentence each, all that keeps the revision from being plainly done and whole.
func attentionFor(a *Audit, story ledger.Story) (points []string) {
	points = slices.Concat(aboutSteps(a), aboutRows(a), aboutControls(a))
	if a.PurgedLoads > 0 {
		points = append(points, fmt.Sprintf("The ledger no longer has %s of imports. "+
			"What they wrote is counted by table, but their files and rejects are not shown.", humanize.Of(a.PurgedLoads, "run")))
	}
	unvisited := func(piece *ledger.Piece) bool {
		return !slices.ContainsFunc(story.Visits, func(visit ledger.Visit) bool {
			return visit.Step == piece.Step && !visit.First.After(piece.First.Started)
		})
	}
	if slices.ContainsFunc(story.Pieces, unvisited) {
		points = append(points, "An older Longshore did some of this work. It did not record its version, "+
			"the manifest's hash, the steps still to come, approvals, overrides, undos, "+
			"or the counts of a load that was never resumed.")
	}
	if latest := a.Revisions[len(a.Revisions)-1]; latest != a.Revision {
		points = append(points, fmt.Sprintf("Revision %q has run since, so the tables may no longer hold these rows.", latest))
	}
	return points
}

func aboutSteps(a *Audit) (points []string) {
	for _, state := range []State{Failed, Undone, AwaitingApproval, Unfinished, Outdated, NotRun, Dropped} {
		var names []string
		for _, step := range a.Steps {
			if step.State == state && step.Name != "" {
				names = append(names, step.Name)
			}
		}
		if len(names) > 0 {
			points = append(points, fmt.Sprintf("%s: %s.", state.Words(), strings.Join(names, ", ")))
		}
	}
	return points
}

func aboutRows(a *Audit) (points []string) {
	for _, table := range a.Tables {
		left := v1alpha1.Rows{Held: table.Held, Rejected: table.Rejected}
		if fates := left.Fates(); len(fates) > 0 {
			points = append(points, fmt.Sprintf("Rows not applied to %s: %s.", table.Table, strings.Join(fates, ", ")))
		}
	}
	var failed, leaving, undone, emptied []string
	for _, load := range a.Loads {
		number := fmt.Sprint(load.Number)
		// With files: Each, a step can succeed once a file that failed has been taken away.
		succeeded := func(step Step) bool { return step.Name == load.Step && step.State == Succeeded }
		if load.Latest && load.State != Succeeded && load.State != Undone && slices.ContainsFunc(a.Steps, succeeded) {
			failed = append(failed, number)
		}
		if !load.Latest && load.State != Undone && load.Rows.Rejected+load.Rows.Held > 0 {
			leaving = append(leaving, number)
		}
		if load.State == Undone {
			undone = append(undone, number)
		} else if load.Lost != "" && a.Revision == a.Revisions[len(a.Revisions)-1] {
			emptied = append(emptied, number)
		}
	}
	for _, about := range []struct {
		numbers []string
		text    string
	}{
		{failed, "did not succeed, and the step went on without that source. Its rows that are not counted as written were never loaded."},
		{leaving, "rejected or held some rows. A later load, with another source or mapping, may or may not have included them."},
		{undone, "had an undo, so none of it is in the counts by table. The decision says if rows were left."},
		{emptied, "wrote to a table that was later emptied, restored or rebuilt."},
	} {
		if len(about.numbers) == 1 {
			points = append(points, "Load "+about.numbers[0]+" "+about.text)
		} else if len(about.numbers) > 1 {
			points = append(points, "Loads "+strings.Join(about.numbers, ", ")+" "+about.text)
		}
	}
	return points
}

func aboutControls(a *Audit) (points []string) {
	var bypassed []string
	for _, load := range a.Loads {
		bypassed = ledger.Union(bypassed, load.Bypassed)
	}
	for _, conversion := range a.Conversions {
		bypassed = ledger.Union(bypassed, conversion.Bypassed)
	}
	if len(bypassed) > 0 {
		points = append(points, "Bypassed: "+strings.Join(bypassed, ", ")+".")
	}
	var overrides int
	for _, act := range a.Decisions {
		if act.Kind == ledger.ActOverride {
			overrides++
		}
	}
	if overrides > 0 {
		points = append(points, fmt.Sprintf("Overridden by a rerun: %s.", humanize.Of(overrides, "refusal")))
	}
	return points
}
