package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/fault"
)

// A stored row keeps its value in a writeOn: Insert column. A search that matches that column would go by the source's.

// bindForNewRows works out Lookup.ForNewRows, and refuses a search that would update a row by a value which the row does not take.
func bindForNewRows(p *Plan) error {
	isSpared := func(slot *Slot) bool { return slot.InsertOnly && !slot.InKey }
	// needed are the later lookups whose answers matter to a stored row.
	var needed Lookups
	for _, found := range slices.Backward(p.Lookups) {
		isWritten := slices.ContainsFunc(found.Into, func(slot *Slot) bool { return !isSpared(slot) })
		if !isWritten && !needed.matchOn(found.Into) {
			found.ForNewRows = found.Kind == ColumnLookup
			continue
		}
		needed = append(needed, found)
		updates := isWritten && p.MayUpdate() && !found.IsForKey() && found.Kind != SurvivorLookup
		for _, slot := range p.Columns {
			if updates && isSpared(slot) && (Lookups{found}).matchOn([]*Slot{slot}) {
				return fault.New(fault.InvalidSpec, "%s matches new.%s, which has writeOn: Insert, so a stored row would be updated "+
					"by a value that it does not take: give the columns that it fills writeOn: Insert too, or work them out with sql",
					found.Label, slot.Name())
			}
		}
	}
	return nil
}
