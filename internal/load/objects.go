package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/object"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
)

// This file has what an import of business objects adds to the stages. Package object does the work.

// bindObjects is bindTable for them.
func (p *prepared) bindObjects(ctx context.Context) (err error) {
	sources := object.Sources{Files: p.files, Own: p.part.files, Children: p.part.children}
	if p.objects, err = p.target.tree.Bind(ctx, p.DB, sources, p.unjudged); err != nil {
		return err
	}
	p.bound, p.shaper = p.objects.Root()
	return nil
}

// children lists the import's children, if it has any.
func (p *prepared) children() []object.Child {
	if p.objects == nil {
		return nil
	}
	return p.objects.Children()
}

// described lists all the import's files. Each is the run's own, to be given its hash.
func (p *prepared) described() (all []*ledger.File) {
	sources := []*check.Files{p.files}
	if p.objects != nil {
		sources = p.objects.Files()
	}
	for _, files := range sources {
		for i := range files.Described {
			all = append(all, &files.Described[i])
		}
	}
	return all
}

// fileList is described, as a report has it.
func (p *prepared) fileList() (files []ledger.File) {
	for _, file := range p.described() {
		files = append(files, *file)
	}
	return files
}

// bypassed lists the rules and triggers that the manifest turns off, for the import's table and its children's.
func (p *prepared) bypassed() []string {
	all := slices.Clone(p.plan.Bypassed)
	for _, trigger := range p.triggers.Disabled() {
		all = append(all, "trigger "+trigger)
	}
	for _, child := range p.children() {
		for _, bypassed := range child.Plan.Bypassed {
			all = append(all, fmt.Sprintf("%s of %s", bypassed, child.Name))
		}
		for _, trigger := range child.Triggers.Disabled() {
			all = append(all, fmt.Sprintf("trigger %s of %s", trigger, child.Name))
		}
	}
	return all
}

// reportChildren says how each child's rows are written.
func (p *prepared) reportChildren() (children []ledger.ChildStrategy) {
	for _, child := range p.children() {
		plan := child.Plan
		var columns []string
		for _, slot := range plan.Columns {
			columns = append(columns, slot.Name())
		}
		children = append(children, ledger.ChildStrategy{
			Name: child.Name, Parent: child.Parent, Table: plan.Table.Name, Via: child.Via, Columns: columns,
			Operation: plan.Spec.Operation, Key: plan.Key.Names(), Removes: child.Removal != nil,
			RowByRow: child.Strategy.BarredBy(strategy.SharedInserts),
		})
	}
	return children
}

// objectsOf is what a run has of its objects.
type objectsOf struct {
	*prepared
	check *object.Check
	// gatherers has one for each child.
	gatherers []*write.Gatherer
}

func newObjects(p *prepared, source *check.Source) *objectsOf {
	o := &objectsOf{prepared: p, check: p.objects.NewCheck(source, p.target.facts.Guard(p.DB))}
	o.check.TableIsEmpty = p.target.isEmpty
	for _, child := range p.children() {
		o.gatherers = append(o.gatherers, &write.Gatherer{Table: child.Plan.Table, Policy: p.Spec.Statistics})
	}
	return o
}

// gather gathers the statistics of the children's tables, where enough of their rows were written.
func (o *objectsOf) gather(ctx context.Context, db *postgres.DB, counts []v1alpha1.Rows) error {
	for i, gatherer := range o.gatherers {
		if gatherer.IsDue(counts[i].Written()) {
			if err := gatherer.Gather(ctx, db); err != nil {
				return err
			}
		}
	}
	return nil
}

// complete adds the children to an outcome.
func (o *objectsOf) complete(outcome *v1alpha1.Outcome) (err error) {
	for _, spelling := range o.check.Spellings() {
		for _, note := range spelling.Notes() {
			if !slices.Contains(outcome.Notes, note) {
				outcome.Notes = append(outcome.Notes, note)
			}
		}
	}
	outcome.Notes = v1alpha1.FirstNotes(outcome.Notes, check.MostNotes)
	for _, gatherer := range o.gatherers {
		outcome.Statistics = append(outcome.Statistics, gatherer.Gathered...)
	}
	outcome.Children, err = o.check.Children()
	return err
}

// report adds the children to a run's report.
func (o *objectsOf) report(report *ledger.Report) {
	for _, spelling := range o.check.Spellings() {
		maps.Copy(report.Inferred, spelling.Inferred())
	}
	report.Lookups = append(report.Lookups, o.objects.Lookups()...)
}

// saveRejects stores one entry for each object that something objected to, and all its records.
func (o *objectsOf) saveRejects(ctx context.Context, tx pgx.Tx, run *ledger.Run, counts *tally.Tally) (warnings int64, err error) {
	none := func(row.Origin) ([][]byte, []byte, error) { return [][]byte{}, nil, nil }
	if warnings, err = saveRejects(ctx, tx, run, counts, none); err != nil {
		return 0, err
	}
	records, err := o.check.Records(ctx)
	if err != nil {
		return 0, err
	}
	defer records.Close()
	return warnings, run.Objects().SaveRecords(ctx, tx, records.Next)
}
