// Package verify compares each row of a source with one table, and writes nothing.
//
// It has the import's own check and comparison find the rows that a load would still write, and then asks the server how each differs.
package verify

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/object"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/spool"
)

const sortBudget = 12 << 20

// Input is one table's prepared import. Run changes its plan, which then serves nothing else.
type Input struct {
	// Source reads through a read-only database.
	Source   *check.Source
	Strategy *strategy.Strategy
	// Objects is set for an import of business objects.
	Objects *object.Check
	// Listed is how many differences the report lists. It counts them all.
	Listed int
}

// Run compares the source with the table.
func Run(ctx context.Context, in Input) (*Report, error) {
	source, plan := in.Source, in.Source.Assembler.Plan
	if err := mapping.RequireKey(plan, "verify"); err != nil {
		return nil, err
	}
	tables := []object.Table{{Plan: plan}}
	sort := source.Sort
	below := &children{found: spool.NewLog(source.Scratch)}
	defer below.found.Close()
	if in.Objects != nil {
		tables = in.Objects.Tables()
		sort = in.Objects.Sort
		in.Objects.OnlyRead()
		in.Objects.Watch(func() object.Watcher { return below.watcher(ctx) })
	}
	below.tables = tables
	for _, table := range tables {
		f, err := newFinder(ctx, in, table)
		if err != nil {
			return nil, err
		}
		below.finders = append(below.finders, f)
	}
	source.Assembler.OnlyReads = true
	checked, err := sort(ctx)
	if err != nil {
		return nil, err
	}
	sorted := checked.Sorted
	if plan.OpField >= 0 {
		if sorted, err = asUpserts(sorted, source.Scratch); err != nil {
			return nil, err
		}
	}
	compared, err := compare.Run(ctx, compare.Input{
		DB: source.DB, Plan: plan, Strategy: in.Strategy, Tally: source.Tally, Progress: source.Progress, Scratch: source.Scratch,
		Files: source.Files.Described, Unjudged: source.Assembler.Unjudged, Flagged: checked.Flagged,
		Removes: plan.Missing != nil && !source.Files.Corrected,
	}, sorted, checked.Rows)
	if err != nil {
		return nil, err
	}
	defer compared.Close()
	f := below.finders[0]
	report := f.report
	if err := compared.EachChunk(len(plan.Slots), func(rows []*row.Row) error { return f.find(ctx, rows) }); err != nil {
		return nil, err
	}
	if err := f.addFaults(); err != nil {
		return nil, err
	}
	counted := source.Tally.Rows()
	report.Rows = checked.Rows
	report.Skipped = counted.Skipped
	report.Agreeing += counted.Unchanged
	if accounted := report.Agreeing + report.Skipped + report.Differing; accounted != report.Rows {
		return nil, fmt.Errorf("%d of the source's %d rows are accounted for; this is a fault in Longshore", accounted, report.Rows)
	}
	for _, child := range below.finders[1:] {
		report.Children = append(report.Children, child.report)
	}
	return report, below.report(source.Tally.Skipped())
}

// newFinder makes a table's plan one that only compares. What a row holds, and whether it is skipped, stay.
func newFinder(ctx context.Context, in Input, table object.Table) (finder, error) {
	plan := table.Plan
	f := finder{Source: in.Source, plan: plan, report: &Report{Child: table.Name, Table: plan.Table.Name, listed: in.Listed}}
	for _, file := range in.Source.Files.Described {
		f.files = append(f.files, file.Name)
	}
	if in.Objects != nil {
		f.files = in.Objects.Files()
	}
	mapping.OnlyCompare(plan, func(verdict row.Verdict) bool { return verdict == row.Skip })
	return f, in.Source.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
		if err := leaveOutUnrepeatable(ctx, tx, plan, f.report); err != nil {
			return err
		}
		f.report.NotApplied, err = mapping.LeaveOutSkipsByTable(ctx, tx, plan)
		return err
	})
}

// leaveOutUnrepeatable keeps the columns that the source cannot vouch for out of the comparison, and lists them.
func leaveOutUnrepeatable(ctx context.Context, tx pgx.Tx, plan *mapping.Plan, report *Report) error {
	why, err := mapping.LeaveOutUnrepeatable(ctx, tx, plan)
	for _, slot := range plan.Columns {
		switch {
		case why[slot] == "":
		case slot.InKey:
			report.DoubtfulKey = append(report.DoubtfulKey, NotCompared{Column: slot.Name(), Why: why[slot]})
		default:
			report.NotCompared = append(report.NotCompared, NotCompared{Column: slot.Name(), Why: why[slot]})
		}
	}
	return err
}

// asUpserts is mapping.AsUpsert for rows that each name their operation. It closes sorted.
func asUpserts(sorted *spool.Sorter, scratch string) (*spool.Sorter, error) {
	defer sorted.Close()
	changed := spool.NewSorter(scratch, sortBudget)
	writer := changed.Writer()
	var r row.Row
	var encoded []byte
	var err error
	rows := sorted.Read()
	for err == nil && rows.Next() {
		r.Decode(rows.Key, rows.Value)
		r.Op = mapping.AsUpsert(r.Op)
		encoded = r.Append(encoded[:0])
		err = writer.Add(rows.Key, encoded)
	}
	if err = cmp.Or(err, rows.Err(), writer.Close()); err != nil {
		changed.Close()
		return nil, err
	}
	return changed, nil
}
