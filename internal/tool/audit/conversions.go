package audit

import (
	"math/big"
	"slices"

	"longshore.dev/longshore/internal/ledger"
)

// Conversion is all that a convert step has written at one rate, and that was not undone.
type Conversion struct {
	Step   string         `json:"step"`
	From   string         `json:"from"`
	To     string         `json:"to"`
	Rate   string         `json:"rate"`
	Totals []ledger.Total `json:"totals"`
	// Findings have no examples, since those are rows.
	Findings []ledger.Finding `json:"findings,omitempty"`
	Bypassed []string         `json:"bypassed,omitempty"`
}

// undoneSince goes by the decisions, since an undo reverses all of a step's conversions.
func undoneSince(story ledger.Story, piece *ledger.Piece) bool {
	return undoneAfter(story, []string{piece.Step}, lastActive(piece)) != ""
}

// withConversion adds a run to what its step has converted. An amount that was converted anew counts only once.
// The totals stay apart, by record, until addUp.
func withConversion(all []Conversion, piece *ledger.Piece) []Conversion {
	report := piece.Report.Conversion
	for i := range all {
		if all[i].Step == piece.Step && all[i].From == report.From && all[i].To == report.To {
			all[i].restate(report.Restated)
			all[i].dropRepeated(report)
		}
	}
	all = slices.DeleteFunc(all, func(c Conversion) bool { return len(c.Totals) == 0 && c.Step == piece.Step })
	at := slices.IndexFunc(all, func(c Conversion) bool {
		return c.Step == piece.Step && c.From == report.From && c.To == report.To && c.Rate == report.Rate
	})
	if at < 0 {
		at = len(all)
		all = append(all, Conversion{Step: piece.Step, From: report.From, To: report.To, Rate: report.Rate})
	}
	c := &all[at]
	c.Totals = append(c.Totals, report.Totals...)
	for _, finding := range report.Findings {
		finding.Examples = nil
		c.Findings = append(c.Findings, finding)
	}
	c.Bypassed = ledger.Union(c.Bypassed, piece.Bypassed)
	return all
}

// restate replaces earlier figures, and drops those of which no row remains.
func (c *Conversion) restate(restated []ledger.Total) {
	for _, remaining := range restated {
		at := slices.IndexFunc(c.Totals, func(total ledger.Total) bool {
			// Older reports name no record.
			isSame := total.Record == remaining.Record || total.Record == 0 && total.Table == remaining.Table
			return isSame && total.Column == remaining.Column
		})
		if at < 0 {
			continue
		}
		remaining.Where = c.Totals[at].Where
		c.Totals[at] = remaining
		if remaining.Rows == 0 {
			c.Totals = slices.Delete(c.Totals, at, at+1)
		}
		if !hasTable(c.Totals, remaining.Table) {
			c.Findings = slices.DeleteFunc(c.Findings, func(finding ledger.Finding) bool { return finding.Table == remaining.Table })
		}
	}
}

func hasTable(totals []ledger.Total, table string) bool {
	return slices.ContainsFunc(totals, func(total ledger.Total) bool { return total.Table == table })
}

// dropRepeated drops the figures of the tables that a later run has converted anew.
func (c *Conversion) dropRepeated(later *ledger.ConversionReport) {
	isRepeated := func(table string) bool {
		return hasTable(later.Totals, table) && !slices.Contains(later.Further, table)
	}
	c.Totals = slices.DeleteFunc(c.Totals, func(total ledger.Total) bool { return isRepeated(total.Table) })
	c.Findings = slices.DeleteFunc(c.Findings, func(finding ledger.Finding) bool { return isRepeated(finding.Table) })
}

// addUp leaves one total for each column.
func (c *Conversion) addUp() {
	byRecord := c.Totals
	c.Totals = nil
	for _, total := range byRecord {
		total.Record = 0
		c.addTotal(total)
	}
}

func (c *Conversion) addTotal(total ledger.Total) {
	for i, sum := range c.Totals {
		if sum.Table != total.Table || sum.Where != total.Where || sum.Column != total.Column {
			continue
		}
		sum.Rows += total.Rows
		sum.Before = addDecimals(sum.Before, total.Before)
		sum.After = addDecimals(sum.After, total.After)
		c.Totals[i] = sum
		return
	}
	c.Totals = append(c.Totals, total)
}

// addDecimals is exact. With NaN or an infinity it leaves the sum written out.
func addDecimals(a, b string) string {
	first, firstDecimals, firstIsNumber := parseDecimal(a)
	second, secondDecimals, secondIsNumber := parseDecimal(b)
	if !firstIsNumber || !secondIsNumber {
		return a + " + " + b
	}
	return new(big.Rat).Add(first, second).FloatString(max(firstDecimals, secondDecimals))
}
