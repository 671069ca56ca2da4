package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/load/row"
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
	slot := b.Plan.Slot(column)
	return slot != nil && !slot.InKey && !slot.InsertOnly || b.May(row.Replace) && b.Resets(column) || column.Generated != ""
}
