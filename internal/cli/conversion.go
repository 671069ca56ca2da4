package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"longshore.dev/longshore/internal/ledger"
)

// printConversion shows a convert step's control totals and findings, if it has any.
func printConversion(out io.Writer, step string, report *ledger.ConversionReport) {
	if report == nil || len(report.Totals)+len(report.Findings) == 0 {
		return
	}
	fmt.Fprintf(out, "%s: %s to %s %s\n", step, report.From, report.To, report.Rate)
	lines := [][]string{{"TABLE", "COLUMN", "ROWS", "BEFORE", "AFTER", "WHERE"}}
	for _, total := range report.Totals {
		lines = append(lines, []string{
			total.Table, total.Column, fmt.Sprint(total.Rows), total.Before, cmp.Or(total.After, "-"),
			cmp.Or(strings.Join(strings.Fields(total.Where), " "), "-"),
		})
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(table, "  "+strings.Join(line, "\t"))
	}
	_ = table.Flush()
	for _, finding := range report.Findings {
		fmt.Fprintf(out, "  %s: %s\n", finding.Table, finding.Message)
		for _, example := range finding.Examples {
			fmt.Fprintln(out, "    "+printable(example))
		}
		if shown := int64(len(finding.Examples)); shown > 0 && finding.Count > shown {
			fmt.Fprintf(out, "    and %d more\n", finding.Count-shown)
		}
	}
}
