package mapping

import (
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// Kin is what a plan knows of the other tables of its business object. The zero value is for an import of one table.
type Kin struct {
	// IsChild says that each row is made twice: to be checked, and again once its parent is written.
	IsChild bool
	// Link names a child's foreign key to its parent. A child's row is Fresh only if its transaction has inserted that parent.
	Link string
	// Moves, if set, reports whether a table may hold other rows by the time that a row is written.
	Moves func(*catalog.Table) bool
	// Gains, if set, reports whether a trigger on another of the object's tables may add rows to a table.
	Gains func(*catalog.Table) bool
	// Tables has the bare names of all the object's tables.
	Tables []string
	// Carried lists fields that count as a part of each row, though no column reads them.
	Carried []int
	// InTurn names the columns whose SQL may read the child's own table, and so must see the rows before theirs.
	InTurn []string
	// Holds and ReadsOld say that this is true of some child.
	Holds, ReadsOld bool
	// Parts are its descendants.
	Parts []dependants.Part
	// Room, if set, is what is left of lookupCacheRows, which all the tables share.
	Room *lookup.Room
	// Returns lists the columns whose text each write gives back, in row.Stored.Returned.
	Returns []*catalog.Column
}

func (k *Kin) moves(table *catalog.Table) bool { return k.Moves != nil && k.Moves(table) }

func (k *Kin) gains(table *catalog.Table) bool { return k.Gains != nil && k.Gains(table) }

// bindKin carries the fields that the object asks for, and says when a child's lookups can be answered.
func (b *builder) bindKin() error {
	for _, field := range b.Kin.Carried {
		b.uses[field]++
		b.carry(field)
	}
	if !b.Kin.IsChild {
		return nil
	}
	for _, found := range slices.Concat(b.Lookups, b.References) {
		found.Waits = slices.ContainsFunc(found.Searches, func(search *Search) bool { return b.Kin.moves(search.Table) })
		for _, search := range found.Searches {
			search.Steady = !found.Waits && found.OnMissing != v1alpha1.ActionCreate
		}
	}
	return nil
}
