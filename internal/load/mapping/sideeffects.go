package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// doubtConstraints leaves all constraints to the server, if a row may be stored in another table, which has its own.
func (b *builder) doubtConstraints() error {
	if len(b.effects.Diverting()) > 0 || b.Table.HasChildren && b.MayUpdate() {
		for _, column := range b.Table.Columns {
			column.SetByTrigger = true
		}
	}
	return nil
}

// bindSelfChanges sets ChangesItself.
func (b *builder) bindSelfChanges(all effects.Effects) error {
	running := all.On(b.writes())
	cascades := func(key catalog.ForeignKey) bool {
		return key.Within && key.ActsOnUpdate && slices.ContainsFunc(key.ParentColumns, b.mayOverwrite)
	}
	b.ChangesItself = running.MayInsertInto(b.Table.BareName) || running.MayChange(b.Table.BareName) ||
		slices.ContainsFunc(b.Table.ForeignKeys, cascades)
	return nil
}

// mayOverwrite reports whether an update may give a column another value.
func (b *builder) mayOverwrite(name string) bool {
	column, err := b.Table.Column(name)
	if err != nil || !b.MayUpdate() {
		return false
	}
	slot := b.Slot(column)
	return slot != nil && !slot.InKey && !slot.InsertOnly || b.May(row.Replace) && b.Resets(column) || column.Generated != ""
}

// refuseUnsteadySQL refuses SQL that asks one question of the whole target, where some rows wait for others.
// Those rows are worked out again once the others are written, and would get another answer.
func (b *builder) refuseUnsteadySQL() error {
	namesTarget := func(m sqltext.Mention) bool { return m.Name == b.Table.BareName }
	readsRow := func(m sqltext.Mention) bool { return m.Qualifier == "new" }
	for _, e := range b.Expressions {
		mentions := sqltext.Scan(e.SQL)
		readsTarget := sqltext.Selects(mentions) && slices.ContainsFunc(mentions, namesTarget)
		if b.SeeksItself() && readsTarget && e.Kind == Computed && !e.Late && !slices.ContainsFunc(mentions, readsRow) {
			return fault.New(fault.InvalidSpec, "%s reads %s, in which rows of this source look each other up, "+
				"so its value would depend on their order: work it out under fields, and load that field", e.Label, b.Table.Name)
		}
	}
	return nil
}
