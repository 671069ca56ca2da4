package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
)

// ReconciliationTables show what a reconcile step found, which may be nil.
func ReconciliationTables(found *ledger.Reconciliation) []*Table {
	if found == nil {
		return nil
	}
	figures := []string{"#Rows"}
	for _, name := range found.Sum {
		figures = append(figures, "#"+name)
	}
	total := found.Total
	totals := NewTable("Reconciliation of "+found.Table, append([]string{"Rows that are"}, figures...)...)
	totals.add(figureCells(total.Source, "in the source")...)
	totals.add(figureCells(total.Stored, "in the table")...)
	for i, other := range []ledger.Figures{total.Deleted, total.Rejected, total.Held, total.Skipped} {
		if other.Rows > 0 {
			totals.add(figureCells(other, []string{"deleted", "rejected", "held", "skipped"}[i])...)
		}
	}
	if total.Differs {
		totals.add(figureCells(total.Loaded, "expected in the table")...)
	}
	noSums := slices.Repeat([]string{"-"}, len(found.Sum))
	if found.Extra > 0 {
		totals.add(figureCells(ledger.Figures{Rows: found.Extra, Sums: noSums}, "stored, and not in the source")...)
	}
	if found.Unreadable > 0 {
		totals.add(figureCells(ledger.Figures{Rows: found.Unreadable, Sums: noSums}, "not loaded, with an unknown amount")...)
	}

	var names []string
	for _, name := range found.By {
		names = append(names, "`"+name)
	}
	groups := NewTable("Groups that differ", slices.Concat(names, []string{"Figures"}, figures)...)
	for _, group := range found.Groups {
		if !group.Differs {
			continue
		}
		var values []string
		for _, value := range group.Values {
			values = append(values, orNull(value))
		}
		groups.add(figureCells(group.Loaded, append(values, "expected")...)...)
		groups.add(figureCells(group.Stored, append(values, "in the table")...)...)
	}
	tables := []*Table{totals, groups}
	for _, child := range found.Children {
		tables = append(tables, ReconciliationTables(child)...)
	}
	return tables
}

func figureCells(figures ledger.Figures, first ...string) []string {
	return slices.Concat(first, []string{humanize.Count(figures.Rows)}, figures.Sums)
}

func orNull(value *string) string {
	if value == nil {
		return "NULL"
	}
	// Quotes show what would otherwise look like NULL, or like nothing.
	if *value == "" || *value == "NULL" || strings.TrimSpace(*value) != *value {
		return strconv.Quote(*value)
	}
	return *value
}

// ChangeTables show what a trial changed, which may be nil.
func ChangeTables(changes *ledger.Changes) []*Table {
	if changes == nil {
		return nil
	}
	from := ""
	if changes.File != "" {
		from = ", by " + changes.File
	}
	key := "`" + strings.Join(changes.Key, ", ")
	columns := NewTable("Changes to "+changes.Table+from, "Column", "#Rows", "#Cleared", key, "`Old", "`New")
	moves := NewTable("Largest moves"+from, "Column", key, "#Old", "#New", "#By", "#Share")
	for _, column := range changes.Columns {
		counts := []string{column.Name, humanize.Count(column.Rows), humanize.Count(column.Cleared)}
		for _, change := range column.Examples {
			columns.Lines = append(columns.Lines, slices.Concat(counts, changeCells(change))) // No column is left out.
			counts = []string{"", "", ""}
		}
		for _, change := range column.Largest {
			moves.add(slices.Concat([]string{column.Name}, changeCells(change), []string{change.By, share(change)})...)
		}
	}
	tables := NewTable("All rows written"+from, "Table", "#Inserted", "#Updated", "#Deleted")
	for _, t := range changes.Tables {
		tables.Lines = append(tables.Lines, []string{t.Table, humanize.Count(t.Inserted), humanize.Count(t.Updated), humanize.Count(t.Deleted)})
	}
	all := []*Table{columns, moves}
	for _, child := range changes.Children {
		all = append(all, ChangeTables(child)...)
	}
	return append(all, tables)
}

func changeCells(change ledger.Change) []string {
	key := make([]string, len(change.Key))
	for i, value := range change.Key {
		key[i] = orNull(value)
	}
	return []string{strings.Join(key, ", "), orNull(change.Old), orNull(change.New)}
}

// share is a move as a percentage of the old value.
func share(change ledger.Change) string {
	old, _ := strconv.ParseFloat(orNull(change.Old), 64)
	by, _ := strconv.ParseFloat(change.By, 64)
	percent := 100 * by / math.Abs(old)
	switch {
	case math.IsInf(percent, 0) || math.IsNaN(percent):
		return "-"
	case math.Abs(percent) >= 1e9:
		return fmt.Sprintf("%+.1e%%", percent)
	}
	return fmt.Sprintf("%+.1f%%", percent)
}
