package mapping

import (
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/effects"
)

// MayAlter reports whether the server may store another value in a column than a row gives, or judge it by another table's
// constraints. Only the write can then tell whether the value is allowed.
func (p *Plan) MayAlter(column *catalog.Column) bool { return column.SetByTrigger || p.storesElsewhere }

// changesItself works out Plan.ChangesItself.
func changesItself(p *Plan, all effects.Effects) bool {
	running := all.On(p.writes())
	overwrites := func(name string) bool { return MayOverwrite(p, name) }
	cascades := func(key catalog.ForeignKey) bool {
		return key.Within && key.ActsOnUpdate && slices.ContainsFunc(key.ParentColumns, overwrites)
	}
	return running.MayWrite(p.Table.BareName) || slices.ContainsFunc(p.Table.ForeignKeys, cascades)
}

// Removal says what a row that deletes or merges a stored one does to those that refer to it.
func Removal(p *Plan, op row.Op) dependants.Change {
	if op == row.Merge {
		return dependants.Change{Merges: true, DeletesCollisions: p.Spec.Merge.OnConflict == v1alpha1.MergeConflictDelete}
	}
	return dependants.Change{Deletes: true, Rules: p.Dependants}
}

// MayOverwrite reports whether an update may give a column another value.
func MayOverwrite(p *Plan, name string) bool {
	column, err := p.Table.Column(name)
	if err != nil || !p.MayUpdate() {
		return false
	}
	slot := p.Slot(column)
	return slot != nil && !slot.InKey && !slot.InsertOnly || p.May(row.Replace) && p.Resets(column) || column.Generated != ""
}

// refuseUnsteadySQL refuses SQL that asks one question of the whole target, where some rows wait for others.
// Those rows are worked out again once the others are written, and would get another answer.
func refuseUnsteadySQL(p *Plan) error {
	namesTarget := func(m sqltext.Mention) bool { return m.Name == p.Table.BareName }
	readsRow := func(m sqltext.Mention) bool { return m.Qualifier == "new" }
	for _, e := range p.Expressions {
		mentions := sqltext.Scan(e.SQL)
		readsTarget := sqltext.Selects(mentions) && slices.ContainsFunc(mentions, namesTarget)
		if p.Lookups.SeekSource() && readsTarget && e.Kind == Computed && !e.Late && !slices.ContainsFunc(mentions, readsRow) {
			return fault.New(fault.InvalidSpec, "%s reads %s, in which rows of this source look each other up, "+
				"so its value would depend on their order: work it out under fields, and load that field", e.Label, p.Table.Name)
		}
	}
	return nil
}
