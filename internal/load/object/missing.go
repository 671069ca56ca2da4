package object

import (
	"context"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// bindRemoval makes the plan for a child's missingRows. It knows a stored row by a unique key, or else by its place.
func (b *binder) bindRemoval(m *member) (err error) {
	isConstant := func(slot *mapping.Slot) bool { return slot.Constant != nil && !slot.InsertOnly }
	if b.sharesTable(m) && m.spec.MissingRows.Where == "" && !slices.ContainsFunc(m.rows.Plan.Columns, isConstant) {
		return fault.New(fault.InvalidSpec, "another child has rows in %s, which missingRows would remove: "+
			"set missingRows.where, or give a column a value that tells them apart", m.table.Name)
	}
	key := rowKey(m.table)
	if key == nil {
		key = m.link.columns
		if m.triggers.Effects.MayChange(m.table.BareName) {
			return fault.New(fault.InvalidSpec, "missingRows needs a primary key on %s, since its triggers may change its rows", m.table.Name)
		}
	}
	spec := m.asUpdateOf(key)
	spec.Operation = v1alpha1.OperationDelete
	spec.MissingRows = m.spec.MissingRows
	spec.Cascade = m.spec.Cascade
	spec.Dependants = m.spec.Dependants
	for _, column := range key {
		m.columns.need(column)
	}
	fields := mapping.Source{Fields: namesOf(key), Kin: mapping.Kin{Parts: b.parts(m)}}
	if m.removal, err = b.bindPlan(m, spec, fields); err != nil {
		return err
	}
	m.suppliesMark = slices.ContainsFunc(m.standingColumns(false), func(named mapping.Named) bool {
		slot := m.rows.Plan.Slot(named.Column)
		return slot != nil && slot.Constant == nil
	})
	if !m.removal.Plan.Key.Unique {
		m.removal.Plan.Key.Indexed = false // So each statement goes by the rows' places.
	}
	return nil
}

// appends reports whether the child's rows are all new, whatever its table holds.
func (m *member) appends() bool {
	return len(m.rows.Plan.Key.Slots) == 0 && m.spec.MissingRows == nil && m.spec.Append != nil && *m.spec.Append
}

// comparedSlots returns those by which a row that has no key is known among its parent's stored rows.
func comparedSlots(m *member) []*mapping.Slot {
	plan := m.rows.Plan
	mayBeNull := func(slot *mapping.Slot) bool {
		return !slot.Column.NotNull && !slices.Contains(m.link.columns, slot.Column)
	}
	alwaysKeyed := len(plan.Key.Slots) > 0 && (plan.Key.NullsMatch || !slices.ContainsFunc(plan.Key.Slots, mayBeNull))
	if m.parent == nil || alwaysKeyed && !plan.Key.SuppliesWhere {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(plan.Columns), func(slot *mapping.Slot) bool {
		closes := m.closing != nil && m.closing.Plan.Slot(slot.Column) != nil && !m.closing.Plan.Slot(slot.Column).InKey
		return closes || slot.InsertOnly || slot.Late() || slices.Contains(m.link.columns, slot.Column)
	})
}

// isUnkeyed reports whether no key can lead to a node's stored row, though it may have one.
func isUnkeyed(n *node) bool {
	key := &n.member.rows.Plan.Key
	isDrawn := func(slot *mapping.Slot) bool { return n.row.Omit.Has(slot.Index) }
	return going(n) && !n.member.appends() && !n.removes() && key.IsNew(n.row) && !slices.ContainsFunc(key.Slots, isDrawn)
}

// meetStored sets a child's rows against its parents' stored rows, and marks those that are missing.
// always is for SQL that reads the child. Otherwise it looks only where it must.
func (w *walk) meetStored(ctx context.Context, m *member, always bool) error {
	var asking []*node
	linked := m.linkValues()
	for _, parent := range w.parents(m) {
		f := &parent.families[m.place]
		switch {
		case parent.action == row.Inserts && m.link.key != nil && !m.disturbed:
			f.known = true
		case slices.ContainsFunc(linked, func(number int) bool { return !parent.knows(number) }):
		case always || parent.object.isPartial || m.removal != nil || m.mayMove() || m.rows.Plan.Key.SuppliesWhere || slices.ContainsFunc(f.nodes, isUnkeyed):
			asking = append(asking, parent)
		}
	}
	s := w.tree.childSearch(m)
	if w.pass != assemble.First && m.removal != nil && !m.removal.Plan.Key.Unique {
		s.lock = "FOR UPDATE OF old"
	}
	found, err := s.find(ctx, w.db, valuesOf(asking), linked)
	if err != nil {
		return err
	}
	var families []*family
	for i, parent := range asking {
		f := &parent.families[m.place]
		f.known = true
		f.stored = found[i]
		if len(f.stored) > 0 {
			families = append(families, f)
			refuseNumbering(m, parent)
		}
	}
	if err := w.claimByKey(ctx, m, families); err != nil {
		return err
	}
	byValues := &valueClaims{member: m, slots: comparedSlots(m), outside: m.standingColumns(true), marked: m.standingColumns(false)}
	for _, f := range families {
		byValues.claim(f, where(f.nodes, isUnkeyed))
		if m.rows.Plan.Key.SuppliesWhere {
			byValues.claim(f, unmatched(f))
		}
		if m.removal == nil {
			refuseStrangers(m, f)
			continue
		}
		byValues.claim(f, where(f.nodes, isSkippedAndUnkeyed))
		f.partial = f.partial || slices.ContainsFunc(f.stored, func(r *stored) bool { return r.source == nil && w.wanted[r.place] })
		markMissing(m, f)
	}
	return nil
}

// claimByKey gives each stored row the node that has its key. That may be one which is skipped.
func (w *walk) claimByKey(ctx context.Context, m *member, families []*family) error {
	plan := m.rows.Plan
	var keyed []*node
	// Two parents of a batch have the same stored rows if they are duplicates, or one is about to be rejected.
	type copyOf struct {
		family *family
		place  string
	}
	byPlace := map[copyOf]*stored{}
	for _, f := range families {
		for _, r := range f.stored {
			byPlace[copyOf{f, r.place}] = r
		}
		keyed = append(keyed, where(f.nodes, func(n *node) bool {
			return len(n.record.Cells) > 0 && n.record.Fault == nil && plan.Key.Known(n.row) && !plan.Key.IsNew(n.row)
		})...)
	}
	places, err := evaluate.Places(ctx, w.db, plan, rowsOf(keyed))
	for i, n := range keyed {
		for _, place := range places[i] {
			if r := byPlace[copyOf{&n.parent.families[m.place], place}]; r != nil && (r.source == nil || going(n)) {
				r.source = n
			}
		}
	}
	return err
}

// isSkippedAndUnkeyed reports whether a node that is skipped can show by its values alone which stored row it is.
func isSkippedAndUnkeyed(n *node) bool {
	return n.verdict() == row.Skip && len(n.record.Cells) > 0 && n.member.rows.Plan.Key.IsNew(n.row)
}

// refuseStrangers rejects a new row that has no key, if it may be a stored one that has changed.
func refuseStrangers(m *member, f *family) {
	isFree := func(r *stored) bool { return r.source == nil && r.present }
	if !slices.ContainsFunc(f.stored, isFree) {
		return
	}
	for _, n := range where(f.nodes, isUnkeyed) {
		if n.action != row.Leaves && hasAll(n.row, comparedSlots(m)) {
			n.reasons = append(n.reasons, row.Because("the row has no key, and its parent has other rows in %s that it may be one of: "+
				"set target.key, or missingRows to replace them, or append: true if the rows are all new", m.table.Name))
		}
	}
}

// parsed returns a stored row's values in the slots, as a source's row holds them.
func parsed(m *member, plan *mapping.Plan, slots []*mapping.Slot, r *stored) [][]byte {
	values := make([][]byte, len(plan.Slots))
	for _, slot := range slots {
		values[slot.Index], _, _ = slot.Parse(nil, r.values[slices.Index(m.columns.all, slot.Column)].SQL())
	}
	return values
}

// markMissing removes nothing of a parent if it cannot be told which stored row one of its source's rows is.
func markMissing(m *member, f *family) {
	plan := m.rows.Plan
	isInDoubt := func(n *node) bool {
		return n.verdict() == row.Reject || n.verdict() == row.Hold ||
			going(n) && (!plan.Key.Known(n.row) || isUnkeyed(n) && !hasAll(n.row, comparedSlots(m)))
	}
	if f.partial {
		return
	}
	if slices.ContainsFunc(f.nodes, isInDoubt) {
		f.known = false
		return
	}
	for _, r := range f.stored {
		if r.covered {
			f.covered++
		}
		if r.covered && r.source == nil {
			r.missing = true
			f.missing++
		}
	}
}

// missingRows returns the rows that remove a child's missing ones, and the parent of each.
func (w *walk) missingRows(m *member) (rows []*row.Row, parents []*node) {
	if m.removal == nil {
		return nil, nil
	}
	plan := m.removal.Plan
	for _, parent := range w.parents(m) {
		for _, r := range parent.families[m.place].stored {
			if !r.missing {
				continue
			}
			values := parsed(m, plan, plan.Key.Slots, r)
			key := plan.Key.Append(nil, func(_ int, slot *mapping.Slot) []byte { return values[slot.Index] })
			rows = append(rows, &row.Row{Op: row.Missing, Key: key, At: []byte(r.place), Values: values})
			parents = append(parents, parent)
		}
	}
	return rows, parents
}

// blameMissing puts what stands against the removal of rows against their parents.
func blameMissing(m *member, rows []*row.Row, parents []*node) {
	for i, r := range rows {
		for _, reason := range r.Reasons {
			if reason.Verdict > row.Warn {
				reason.Cause = "missingRows of " + m.name + ": " + reason.Cause
				reason.Message = "missingRows of " + m.name + ": " + reason.Message
				parents[i].objectAsWhole(reason)
			}
		}
	}
}
