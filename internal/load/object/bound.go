package object

import (
	"cmp"
	"slices"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/binding"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/voucher"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// Bound is an import of objects, bound to its tables and to the headers of its files.
type Bound struct {
	tree *Tree
	// waiting is a member that reads what the object writes, if any does.
	waiting *member
}

// Child is one child as it is bound.
type Child struct {
	Name, Parent string
	*binding.Table
	// Via is the columns that refer to the parent.
	Via []string
	// Removal is the plan of its missingRows, if it has that.
	Removal *mapping.Plan
	// ReadsStored says that its stored rows are searched for by their parent.
	ReadsStored bool
	// Strategy is set by Choose.
	Strategy *strategy.Strategy
}

// Root returns the import's own table, and what shapes its records.
func (b *Bound) Root() (*binding.Table, *shape.Shaper) {
	return b.tree.root().rows.Table, b.tree.root().shaper
}

// Children lists them in the manifest's order.
func (b *Bound) Children() (children []Child) {
	for _, m := range b.tree.members[1:] {
		child := Child{Name: m.name, Parent: m.parent.name, Table: m.rows.Table, Via: namesOf(m.link.columns), Strategy: m.rows.strategy}
		child.ReadsStored = m.removal != nil || b.tree.isRead(m) || len(m.rows.Plan.Key.Slots) == 0 && !m.appends()
		if m.removal != nil {
			child.Removal = m.removal.Plan
		}
		children = append(children, child)
	}
	return children
}

// Closings returns the plans that update the columns which read children.
func (b *Bound) Closings() (plans []*mapping.Plan) {
	for _, m := range b.tree.members {
		if m.closing != nil {
			plans = append(plans, m.closing.Plan)
		}
	}
	return plans
}

// SQL lists the members' expressions as the manifest has them. Their plans lack those that shape records or read children.
func (b *Bound) SQL() (all []string) {
	for _, m := range b.tree.members {
		all = append(all, m.spec.Where)
		for _, field := range m.spec.Fields {
			all = append(all, field.SQL)
		}
		for _, column := range m.spec.Columns {
			all = append(all, column.SQL)
		}
		for _, rule := range m.spec.Rules {
			all = append(all, rule.Check)
		}
		if m.spec.Expand != nil {
			all = append(all, m.spec.Expand.SQL)
		}
	}
	return all
}

// Files returns the files of each source, with the import's own first.
func (b *Bound) Files() (sources []*check.Files) {
	for _, m := range b.tree.members {
		if m.parent == nil || m.child.Source != nil {
			sources = append(sources, m.stream.files)
		}
	}
	return sources
}

// Digests knows an object by all the fields of its records.
func (b *Bound) Digests(scratch string) *voucher.Digests {
	added := b.tree.root().added
	return voucher.NewDigests(scratch, added.fields, func(field int) bool { return field == added.records })
}

// Lookups says how each of the children's lookups fared.
func (b *Bound) Lookups() (counts []ledger.LookupCounts) {
	for _, m := range b.tree.members[1:] {
		for _, count := range m.rows.Assembler.Counts() {
			count.Column = m.name + "." + count.Column
			counts = append(counts, count)
		}
	}
	return counts
}

// Choose decides how each child's rows are written, and tells the root what that means for the order of objects.
func (b *Bound) Choose(facts strategy.Facts, limits strategy.Limits) {
	t, root := b.tree, b.tree.root().rows
	root.Object = strategy.Object{}
	for _, m := range t.members {
		for _, plan := range m.writables() {
			plan.strategy = plan.Choose(facts, limits)
			t.settles = t.settles || plan.strategy.Defers
		}
		m.disturbed = slices.ContainsFunc(t.members, func(other *member) bool { return other.triggers.Effects.MayWrite(m.table.BareName) })
	}
	object := strategy.Object{IsSet: true}
	for _, m := range t.members[1:] {
		object.Entangled = cmp.Or(object.Entangled, b.entangles(m.parent), b.entangles(m))
		object.Ordered = cmp.Or(object.Ordered, orders(m))
		if m.rows.strategy.Allows(strategy.DrawAhead) {
			object.Serial = "the sequence of " + m.name
		}
	}
	t.entangled = object.Entangled != ""
	root.Object = object
}

// entangles says why a member's rows of several objects cannot be written together, apart from those of other tables.
func (b *Bound) entangles(m *member) string {
	name := cmp.Or(m.name, m.table.Name)
	for _, plan := range m.writables() {
		if plan.strategy.Observed {
			return cmp.Or(plan.strategy.BarredBy(strategy.SharedStatements), "a trigger") + " of " + name
		}
	}
	if m == b.waiting {
		return "SQL or a lookup of " + name + " that reads what the import writes"
	}
	for _, other := range b.tree.members {
		switch {
		case other != m && other.table.OID == m.table.OID:
			return "two parts of an object in " + m.table.Name
		case other != m && drawFromOne(m, other):
			return "a sequence that " + name + " may share with another table"
		case (other != m || m.parent != nil) && refersAside(m, other):
			return "references of " + name + " that may lead to another object's rows"
		}
	}
	return ""
}

// sequences lists those that a member's rows draw from. An empty name is one that is not known.
func sequences(m *member) (names []string) {
	for _, effect := range m.triggers.Effects.Reaching(effects.Draws) {
		column, err := m.table.Column(effect.Name)
		switch {
		case effect.Kind != effects.Default || err != nil:
			names = append(names, "")
		case m.rows.Plan.Slot(column) == nil || m.rows.Plan.Slot(column).Omits:
			names = append(names, column.Sequence)
		}
	}
	if max(m.rows.EarlySQL, m.rows.LateSQL) == effects.Draws {
		names = append(names, "")
	}
	return names
}

func drawFromOne(a, b *member) bool {
	others := sequences(b)
	return slices.ContainsFunc(sequences(a), func(name string) bool {
		return slices.Contains(others, name) || name == "" && len(others) > 0
	})
}

// refersAside reports whether the source says which of another member's rows one of m's refers to.
func refersAside(m, other *member) bool {
	return slices.ContainsFunc(m.table.ForeignKeys, func(key catalog.ForeignKey) bool {
		isGiven := func(column *catalog.Column) bool {
			closes := m.closing != nil && m.closing.Plan.Slot(column) != nil
			return m.rows.Plan.Slot(column) != nil && !closes && !slices.Contains(m.link.columns, column)
		}
		return key.Parent == other.table.Name && slices.ContainsFunc(columnsNamed(m.table, key.Columns), isGiven)
	})
}

// orders says why a child's rows must be written in the source's order, if they must.
func orders(m *member) string {
	plan := m.rows.Plan
	spansParents := func(claim *mapping.Claim) bool { return !isAmong(m.link.columns, columnsNamed(m.table, claim.Columns)) }
	for _, each := range m.writables() {
		if barred := each.strategy.BarredBy(strategy.KeyOrder); barred != "" && !each.strategy.Allows(strategy.DrawAhead) {
			return barred + " of " + m.name
		}
	}
	switch {
	case m.mayMove(), slices.ContainsFunc(plan.Claims, spansParents):
		return "rows of " + m.name + " in two objects that may want one unique value"
	case plan.Lookups.Create():
		return "a lookup of " + m.name + " that creates rows"
	case m.triggers.Serial():
		return "disableTriggers of " + m.name
	}
	return ""
}
