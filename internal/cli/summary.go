package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/tool/report"
	"longshore.dev/longshore/internal/worker"
)

// summarize closes a run: what each step did, then why any failed, then what to do next.
func summarize(out, errs io.Writer, p *plan.Plan, status v1alpha1.ConversionRunStatus, board *worker.Board) {
	for _, step := range p.Steps {
		result := board.Result(step.Name)
		printConversion(out, step.Name, result.Conversion)
		printTables(out, step.Name, report.ReconciliationTables(result.Reconciliation))
		for _, changes := range result.Changes {
			printTables(out, step.Name, report.ChangeTables(changes))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, step := range status.Steps {
		said := step.Message
		switch step.Phase {
		case v1alpha1.PhaseFailed:
			said = step.Reason
			if step.Rows != nil && step.Rows.Read > 0 {
				said += ": " + plan.Describe(*step.Rows)
			}
		case v1alpha1.PhasePending:
			said = "not started"
		case v1alpha1.PhaseAwaitingApproval:
			said = "to go on, run again with --approve " + step.Token
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", step.Name, step.Phase, said)
	}
	_ = table.Flush()

	said := status.Message
	switch status.Phase {
	case v1alpha1.PhaseFailed:
		said = status.Reason
		if status.Rows != nil && status.Rows.Read > 0 {
			said += "; " + plan.Describe(*status.Rows)
		}
		if p.IsTrial() {
			said = "trial, rolled back: " + said
		}
	case v1alpha1.PhaseSucceeded:
		if p.Kind == v1alpha1.KindImportBatch && status.Reason == v1alpha1.ReasonAlreadyApplied {
			said = status.Reason + ": " + said
		}
	}
	fmt.Fprintf(out, "%s %s %s: %s\n", p.Kind, p.Name, status.Phase, said)
	printFindings(out, status, p.Name)

	// A database that cannot be reached fails every branch in the same words.
	told := map[string]bool{}
	for _, step := range p.Steps {
		if failure := board.Failure(step.Name); failure != nil && !told[failure.Message] {
			told[failure.Message] = true
			conclude(errs, fmt.Errorf("%s%w", step.Label(), failure))
		}
	}
}

// printFindings prints what lies behind a run's counts, and the commands that show more. arguments name the run to those.
func printFindings(out io.Writer, status v1alpha1.ConversionRunStatus, arguments string) {
	for _, child := range status.Children {
		fmt.Fprintf(out, "  %s: %s\n", child.Name, cmp.Or(strings.Join(child.Rows.Fates(), ", "), "no rows in the source"))
	}
	for _, note := range status.Notes {
		fmt.Fprintf(out, "  note: %s\n", printable(note))
	}
	rows := cmp.Or(status.Rows, new(v1alpha1.Rows))
	unexplained := rows.Rejected
	for _, cause := range status.RejectCauses {
		fmt.Fprintf(out, "%8d  %s\n", cause.Rows, printable(cause.Cause))
		unexplained -= cause.Rows
	}
	// Status has only the commonest causes. A row may have several, so the rest cannot be counted here.
	if len(status.RejectCauses) > 0 && unexplained > 0 {
		fmt.Fprintf(out, "%8s  and other causes\n", "")
	}
	if rows.Rejected > 0 {
		fmt.Fprintf(out, "See the rejected rows with: longshore rejects %s\n", arguments)
	}
	if rows.Held > 0 {
		fmt.Fprintf(out, "Decide on the held rows with: longshore held list %s\n", arguments)
	}
}

// printTables prints those of a step's tables that have lines.
func printTables(out io.Writer, step string, tables []*report.Table) {
	tables = slices.DeleteFunc(tables, func(table *report.Table) bool { return len(table.Lines) == 0 })
	for _, table := range tables {
		table.Title = strings.TrimPrefix(step+": "+printable(table.Title), ": ")
		printTable(out, table)
	}
	if len(tables) > 0 {
		fmt.Fprintln(out)
	}
}
