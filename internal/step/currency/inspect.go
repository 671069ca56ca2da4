package currency

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// examplesKept is how many cases of each finding the report spells out.
const examplesKept = 10

const wouldBeLost = "WouldBeLost"

// The kinds of finding that do not stop a conversion.
const (
	becomesZero        = "BecomesZero"
	changesSign        = "ChangesSign"
	outOfBalance       = "OutOfBalance"
	roundingDifference = "RoundingDifference"
	changedByTrigger   = "ChangedByTrigger"
)

// A check looks for one thing in the rows of a record.
type check struct {
	kind  string
	fatal bool
	// condition and example are SQL over row r.
	condition, example string
	// message takes the count, as a number of noun.
	message, noun string
}

func (e *entry) checks() []check {
	var checks []check
	var sources []string
	for i, a := range e.amounts {
		value := newSide.of(i)
		name := strings.ReplaceAll(a.column.Name, "%", "%%")
		add := func(kind string, fatal bool, condition, message string) {
			shown := e.source(i)
			if kind == wouldBeLost {
				shown = oldSide.of(i)
			}
			example := spelled("key", e.key, "': '", shown, "' becomes '", "coalesce("+value+"::text, 'NULL')")
			checks = append(checks, check{kind, fatal, condition, example, "column " + name + " " + message, "row"})
		}
		if a.sum != nil {
			checks = append(checks, sumChecks(e, i)...)
		}
		if a.limit != "" {
			add("Overflow", true, "abs("+value+") >= "+a.limit,
				"cannot hold its new value in %s; widen it, or correct a value that is not finite")
		}
		if a.TakesRate() {
			sources = append(sources, e.source(i))
			add(becomesZero, false, value+" = 0 AND "+e.source(i)+" <> 0", "becomes zero in %s")
		}
		if a.CopyFrom != "" && isExact(a.column) {
			add(becomesZero, false, value+" = 0 AND "+oldSide.of(i)+" <> 0", "becomes zero in %s")
		}
		if b := e.balance; b != nil && !e.AddsLines && (i == b.debit || i == b.credit) {
			add(changesSign, false, "difference <> 0 AND "+value+" * "+e.source(i)+" < 0",
				"changes its sign by taking the rounding difference in %s; adjust: NewLine would not")
		}
		if a.Scale == nil && a.keeps != nil {
			add("WouldRound", true, fmt.Sprintf("%s <> round(%[1]s, %d)", value, *a.keeps),
				"would have to round its new value in %s; set its scale")
		}
		if empty := value + " IS NULL"; a.column.NotNull && (!a.TakesRate() || a.Basis != "") {
			if a.TakesRate() {
				empty = e.source(i) + " IS NULL"
			}
			add("WouldBeNull", true, e.unlessKept(i, empty, "false"), "is required, and would be NULL in %s")
		}
		if a.CopyFrom != "" || a.Basis != "" {
			add(wouldBeLost, true, losesValue(e, i),
				"would lose its value in %s, where the column that it is taken from is empty; "+
					"fill that, or leave them out with where")
		}
	}
	if e.date != nil && len(sources) > 0 {
		checks = append([]check{{
			"MissingRate", true, "rate IS NULL AND coalesce(" + strings.Join(sources, ", ") + ") IS NOT NULL",
			spelled("key", e.key, "': no rate on '", "coalesce(day::text, 'an empty date')"),
			"rateTable has no rate for the date of %s; add the rates, or raise maxAgeDays", "row",
		}}, checks...)
	}
	if e.balance != nil {
		checks = append(checks, e.balanceChecks()...)
	}
	return checks
}

// losesValue is whether amounts[i] holds something, and the column that it is copied or converted from does not.
func losesValue(e *entry, i int) string {
	a := e.amounts[i]
	from := newSide.of(i)
	if a.Basis != "" {
		from = e.source(i)
	}
	if isExact(a.column) {
		return from + " IS NULL AND " + oldSide.of(i) + " <> 0"
	}
	return from + " IS NULL AND " + oldSide.of(i) + " <> ''"
}

func (e *entry) balanceChecks() []check {
	group := func(rest ...string) string { return spelled("group", e.balance.groupBy, rest...) }
	difference := group("': '", "difference")
	checks := []check{{
		kind: "SeveralRates", fatal: true, noun: "group",
		condition: "several_rates", example: group(),
		message: "lines take different rates within %s, so the difference would not be one of rounding; " +
			"add dateColumn to balance.groupBy",
	}, {
		kind: outOfBalance, noun: "group",
		condition: "total_before <> 0", example: group("': '", "total_before", "' becomes '", "total_after"),
		message: "%s did not add up to zero before the conversion",
	}, {
		kind: roundingDifference, noun: "group",
		condition: "difference <> 0", example: difference,
		message: "a rounding difference in %s",
	}}
	if limit := string(e.balance.MaxDifference); limit != "" {
		checks = append(checks, check{
			kind: "DifferenceTooLarge", fatal: true, noun: "group",
			condition: "abs(difference) > " + number(limit), example: difference,
			message: "the rounding difference is over balance.maxDifference in %s",
		})
	}
	return checks
}

// spelled is SQL for a text that names a row or group by its columns, and goes on with rest.
func spelled(prefix string, columns []*catalog.Column, rest ...string) string {
	var parts []string
	for i, value := range numbered(prefix, len(columns)) {
		parts = append(parts, "concat("+postgres.Literal(columns[i].Name+" ")+", "+value+")")
	}
	return "concat(" + strings.Join(append([]string{"concat_ws(', ', " + strings.Join(parts, ", ") + ")"}, rest...), ", ") + ")"
}

// inspect adds the entries' totals and findings to the report, and fails if a finding stands in the way.
func inspect(ctx context.Context, tx pgx.Tx, entries []*entry, report *ledger.ConversionReport) error {
	report.Totals, report.Findings = nil, nil
	var obstacles []ledger.Finding
	for _, e := range entries {
		found, err := e.inspect(ctx, tx, report)
		if err != nil {
			return err
		}
		obstacles = append(obstacles, found...)
	}
	if len(obstacles) == 0 {
		return nil
	}
	first := obstacles[0]
	message := first.Table + ": " + first.Message
	if len(obstacles) > 1 {
		message += fmt.Sprintf(" (and %s in the report)", humanize.Of(int64(len(obstacles)-1), "more fault"))
	}
	return fault.New(first.Kind, "%s. Nothing was written", message).WithDetail("%s", first.Examples[0])
}

func (e *entry) inspect(ctx context.Context, tx pgx.Tx, report *ledger.ConversionReport) (obstacles []ledger.Finding, err error) {
	checks := e.checks()
	var tallies []string
	for _, check := range checks {
		tallies = append(tallies, "count(*) FILTER (WHERE "+check.condition+")")
	}
	for i := range e.columns {
		tallies = append(tallies, "count("+e.unlessKept(i, "1", "NULL")+")")
	}
	var counts []int64
	var before, after []string
	query := fmt.Sprintf("SELECT ARRAY[%s]::bigint[], %s, %s FROM %s r WHERE %s",
		strings.Join(tallies, ", "), e.sums(oldSide.of), e.sums(newSide.of), e.Values(), e.original())
	if err := tx.QueryRow(ctx, query).Scan(&counts, &before, &after); err != nil {
		return nil, err
	}
	if e.Where == "" && !e.Partial && e.Earlier+e.Late == 0 && e.placed {
		e.wholeSums = after
	}
	for i, sum := range before {
		if sum != "" {
			total := ledger.Total{Table: e.Table, Where: e.scope(), Column: e.Columns[i], Rows: counts[len(checks)+i], Before: sum}
			total.Record = e.ID
			report.Totals = append(report.Totals, total)
		}
	}
	for i, check := range checks {
		if counts[i] == 0 {
			continue
		}
		message := fmt.Sprintf(check.message, humanize.Of(counts[i], check.noun))
		finding := ledger.Finding{Table: e.Table, Kind: check.kind, Count: counts[i], Message: message}
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s FROM %s r WHERE %s AND %s ORDER BY %s LIMIT %d",
			check.example, e.Values(), e.original(), check.condition,
			strings.Join(numbered("key", len(e.key)), ", "), examplesKept))
		if finding.Examples, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
		report.Findings = append(report.Findings, finding)
		if check.fatal {
			obstacles = append(obstacles, finding)
		}
	}
	return obstacles, nil
}
