// Package object loads business objects: a row of the import's table, with the rows of its children.
//
// To the other stages an object is the row at its top, which carries the rest as row.Parts.
// So duplicates, missing rows, order, chunks, halving and checkpoints work as they do for one table.
//
//	Describe → Bind → Gather → Check → (compare) → Write
//
// Check and Write take a batch of objects through the same walk, a table at a time: down from
// parents to children, and up again for the SQL that reads a child.
package object

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/binding"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Tree is the tables of an import of business objects.
type Tree struct {
	// members has the import's own table first, and each child after its parent.
	members []*member
	// settles says that a check may wait for the commit, and entangled is strategy.Object's.
	settles, entangled bool
	// onlyReads says that the objects are taken to be stored already.
	onlyReads bool
}

// member is one table of an object.
type member struct {
	name string
	// number is its place in Tree.members, and place that among its parent's children.
	number, place int
	parent        *member
	children      []*member
	// child is empty for the root.
	child v1alpha1.Child
	// spec is the member as an import of its own.
	spec  v1alpha1.Import
	table *catalog.Table
	link  link

	// The rest is set by Bind.
	stream   *stream
	triggers *bypass.Triggers
	shaper   *shape.Shaper
	added    additions
	columns  columns
	reading  reading
	rules    []*rule
	// expansion is set if it has expand. shaper then has nothing to apply.
	expansion *expansion
	// rows writes its rows. closing works out the columns that read its children again, and removal is for missingRows.
	rows, closing, removal *writable
	// isAbsent says that the source has none of its fields, and so gives it no rows.
	isAbsent bool
	// wasXML says that its source is a reject file, whose records come from XML.
	wasXML bool
	// suppliesMark says that its source may give a row the values by which missingRows marks one.
	suppliesMark bool
	// disturbed says that triggers may add or change its stored rows.
	disturbed bool
	// inTurn is mapping.Kin's InTurn.
	inTurn []string
	// spelling settles how its numbers and dates are spelled.
	spelling *check.Source
}

// writable is a bound plan, and how its rows are written.
type writable struct {
	*binding.Table
	strategy *strategy.Strategy
}

// reading says which of its stream's fields a member reads.
type reading struct {
	// used is all that it reads, above those that a parent in the same records does, and own the former without the latter.
	used, above, own []int
	groupBy          []int
	// match and parentMatch are the fields that must be equal, in its own records and in its parent's.
	match, parentMatch []int
}

// Describe finds the children's tables, and how each refers to its parent. spec must have passed Validate.
func Describe(ctx context.Context, tx pgx.Tx, spec v1alpha1.Import, table *catalog.Table) (*Tree, error) {
	t := &Tree{members: []*member{{spec: spec.WithBuiltIns(), table: table}}}
	tables := t.root().spec.Tables()
	for _, child := range spec.Children {
		parent := t.members[slices.IndexFunc(t.members, func(m *member) bool { return m.name == child.Parent })]
		m := &member{name: child.Name, number: len(t.members), place: len(parent.children), parent: parent, child: child}
		m.spec = inherit(tables[m.number], parent.spec, child.Source != nil)
		if err := m.describe(ctx, tx); err != nil {
			return nil, m.naming(err)
		}
		parent.children = append(parent.children, m)
		t.members = append(t.members, m)
	}
	return t, nil
}

// inherit makes an import of a child.
func inherit(work v1alpha1.ImportWork, parent v1alpha1.Import, hasSource bool) v1alpha1.Import {
	spec := v1alpha1.Import{ImportWork: work, ImportTuning: parent.ImportTuning}
	spec.WriteMode = v1alpha1.WriteModeChunked // The root alone says what commits when.
	if !hasSource {
		spec.Source = parent.Source
	}
	spec.EmptyCells = cmp.Or(spec.EmptyCells, parent.EmptyCells)
	spec.SkipRules = slices.Concat(spec.SkipRules, parent.SkipRules)
	return spec
}

func (m *member) describe(ctx context.Context, tx pgx.Tx) (err error) {
	if m.table, err = catalog.Describe(ctx, tx, m.child.Target.Table); err != nil {
		return err
	}
	if m.table.Kind != catalog.Plain && m.table.Kind != catalog.Partitioned {
		return fault.New(fault.InvalidSpec, "%s is a view or a foreign table; an import writes only tables", m.table.Name)
	}
	m.link, err = findLink(m)
	return err
}

// Tables names the tables, each once, with the import's own first.
func (t *Tree) Tables() (names []string) {
	for _, m := range t.members {
		if !slices.Contains(names, m.table.Name) {
			names = append(names, m.table.Name)
		}
	}
	return names
}

func (t *Tree) root() *member { return t.members[0] }

// naming says which child an error is of.
func (m *member) naming(err error) error {
	if err == nil || m.parent == nil {
		return err
	}
	return fmt.Errorf("child %s: %w", m.name, err)
}

// sharesRecords reports whether the member's rows are made from the same records as its parent's.
func (m *member) sharesRecords() bool {
	return m.parent != nil && m.child.Source == nil && m.child.Each == ""
}

// optional reports whether the object loads without a row of the member that is rejected.
func (m *member) optional() bool { return m.child.OnReject == v1alpha1.KeepParent }

// descendants lists the member's children, and theirs.
func (m *member) descendants() (all []*member) {
	for _, child := range m.children {
		all = append(all, child)
		all = append(all, child.descendants()...)
	}
	return all
}

// sharing lists the member, and the descendants whose rows are made from its records.
func (m *member) sharing() []*member {
	all := []*member{m}
	for _, child := range m.children {
		if child.sharesRecords() {
			all = append(all, child.sharing()...)
		}
	}
	return all
}

// writables lists the plans that write the member's table.
func (m *member) writables() []*writable {
	return slices.DeleteFunc([]*writable{m.rows, m.closing, m.removal}, func(w *writable) bool { return w == nil })
}

// keyHasLink reports whether rows of two parents cannot have the same key.
func (m *member) keyHasLink() bool {
	return !slices.ContainsFunc(m.link.columns, func(column *catalog.Column) bool { return !m.rows.Plan.Key.Has(column.Name) })
}

// about puts the child's name before a reason.
func (m *member) about(reason row.Reason) row.Reason {
	if m.parent != nil {
		reason.Cause = m.name + ": " + reason.Cause
		reason.Message = m.name + ": " + reason.Message
	}
	return reason
}

// DefersWrites reports whether a deferred trigger of one of the bound tables may change the rows of one.
func (t *Tree) DefersWrites() bool {
	return slices.ContainsFunc(t.members, func(m *member) bool {
		writers := m.triggers.Effects.DeferredWriters()
		return slices.ContainsFunc(t.members, func(other *member) bool { return writers.MayChange(other.table.BareName) })
	})
}
