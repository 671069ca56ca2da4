package load

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/binding"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/object"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/source"
)

// target is the table as an import finds it.
type target struct {
	*catalog.Table
	// facts is what every later transaction checks, of this table and of those that lookups read.
	facts   catalog.Facts
	isEmpty bool
	// expected is what the table and the manifest say of the source's fields.
	expected source.Expected
	// tree is set for an import of business objects.
	tree *object.Tree
}

// tables names the table, and those of its children.
func (t target) tables() []string {
	if t.tree == nil {
		return []string{t.Name}
	}
	return t.tree.Tables()
}

// findTarget describes the table, and looks whether it has any rows.
func findTarget(ctx context.Context, request Request) (t target, err error) {
	err = request.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
		written := []string{request.Spec.Target.Table}
		for _, child := range request.Spec.Children {
			written = append(written, child.Target.Table)
		}
		if t.facts, err = catalog.ReadFacts(ctx, tx, written...); err != nil {
			return err
		}
		if t.Table, err = catalog.Describe(ctx, tx, request.Spec.Target.Table); err != nil {
			return err
		}
		if t.Kind != catalog.Plain && t.Kind != catalog.Partitioned {
			return fault.New(fault.InvalidSpec, "%s is a view or a foreign table; an import writes only tables", t.Name)
		}
		t.expected = mapping.Expected(request.Spec.ImportWork, t.Table)
		if request.Spec.IsObject() {
			if t.tree, err = object.Describe(ctx, tx, request.Spec, t.Table); err != nil {
				return err
			}
			t.expected = t.tree.Expected()
		}
		err = tx.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM "+t.Name+")").Scan(&t.isEmpty)
		if postgres.Code(err) == postgres.InsufficientPrivilege {
			return fault.New(fault.PermissionDenied, "%v: an import reads its table even to insert, so GRANT SELECT ON %s",
				postgres.Explain(err), t.Name)
		}
		return err
	})
	return t, err
}

// prepared is a manifest bound to its table and to the headers of a part's files.
type prepared struct {
	Request
	part   part
	target target

	files     *check.Files
	shaper    *shape.Shaper
	plan      *mapping.Plan
	triggers  *bypass.Triggers
	assembler *assemble.Assembler
	// bound has the three above. objects is set for an import of business objects.
	bound   *binding.Table
	objects *object.Bound
}

// prepare fails wherever the manifest does not fit the schema. It reads no row.
// It returns nil for a source that has neither fields nor records, and of which nothing is expected.
func prepare(ctx context.Context, request Request, part part, target target) (p *prepared, err error) {
	p = &prepared{Request: request, part: part, target: target}
	spec := request.Spec.WithBuiltIns()
	if p.files, err = check.Describe(ctx, part.files, target.expected); err != nil {
		return nil, err
	}
	if len(p.files.Fields) == 0 && spec.MissingRows == nil && spec.Source.Expect == nil {
		return nil, nil
	}
	bind := p.bindTable
	if target.tree != nil {
		bind = p.bindObjects
	}
	if err := bind(ctx); err != nil {
		return nil, err
	}
	p.plan = p.bound.Plan
	p.triggers = p.bound.Triggers
	p.assembler = p.bound.Assembler
	if err := p.addLookupFacts(ctx); err != nil {
		return nil, err
	}
	p.assembler.Compares = !target.isEmpty
	if p.plan.Holds() && request.Claim != nil {
		p.assembler.Decisions, err = request.Claim.Runs().Decisions(ctx)
	}
	return p, err
}

func (p *prepared) bindTable(ctx context.Context) (err error) {
	spec := p.Spec.WithBuiltIns()
	if p.shaper, err = shape.New(ctx, p.DB, spec.ImportWork, p.files.Fields); err != nil {
		return p.files.Conceal(err)
	}
	fields := mapping.Source{Fields: p.shaper.Fields, Used: p.shaper.Used, Partial: p.files.Partial, Origins: p.files.Origins}
	p.bound, err = binding.Bind(ctx, p.DB, binding.Request{
		Spec: spec, Table: p.target.Table, Source: fields, Files: len(p.part.files), Unjudged: p.unjudged,
	})
	if err != nil {
		return p.files.Conceal(err)
	}
	return nil
}

// addLookupFacts has each transaction check the tables that lookups read, too.
func (p *prepared) addLookupFacts(ctx context.Context) error {
	read := p.plan.Lookups.TablesBeside(p.plan.Table)
	for _, child := range p.children() {
		read = append(read, child.Plan.Lookups.TablesBeside(child.Plan.Table)...)
	}
	if len(read) == 0 {
		return nil
	}
	return p.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
		p.target.facts, err = p.target.facts.Reading(ctx, tx, read...)
		return err
	})
}

// choose decides how the import is carried out. The caller knows some of the facts.
func (p *prepared) choose(facts strategy.Facts) *strategy.Strategy {
	facts.Trial = p.DB.IsTrial()
	limits := *cmp.Or(p.Limits, &strategy.DefaultLimits)
	if p.objects != nil {
		p.objects.Choose(facts, limits)
	}
	return p.bound.Choose(facts, limits)
}

// report is a strategy as the ledger keeps it, and as plan prints it.
func (p *prepared) report(how *strategy.Strategy) *ledger.Strategy {
	spec := p.plan.Spec
	report := &ledger.Strategy{
		Operation:        spec.Operation,
		Key:              p.plan.Key.Names(),
		Where:            p.plan.Key.Where,
		WriteMode:        how.WriteMode,
		Forced:           how.Forced,
		Threads:          spec.Threads,
		Writers:          int32(how.Writers),
		ChunkSize:        spec.ChunkSize,
		LookupCacheRows:  *spec.LookupCacheRows,
		MaxRowsPerSecond: spec.MaxRowsPerSecond,
		LocksParents:     how.Allows(strategy.LockParents),
		ChangesOnly:      spec.ChangesOnly != nil,
		Children:         p.reportChildren(),
	}
	for _, shortcut := range strategy.Shortcuts {
		report.Shortcuts = append(report.Shortcuts,
			ledger.Shortcut{Name: string(shortcut), BarredBy: how.BarredBy(shortcut), Taken: how.Took(shortcut)})
	}
	return report
}
