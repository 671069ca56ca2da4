package mapping

import (
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/lookup"
)

// createBinder considers the lookups that create rows.
type createBinder struct{ *builder }

// bindCreated considers which lookups may see the rows that others create.
func (b createBinder) bindCreated() error {
	for n, found := range b.Lookups {
		if found.OnMissing == v1alpha1.ActionCreate {
			if err := b.refuseChanceFinds(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseChanceFinds fails if a lookup that lets a miss pass could find what lookup n creates for another row.
// Its answer would depend on which row is written first. In the target itself, rows wait for each other.
func (b createBinder) refuseChanceFinds(n int) error {
	creator, creating := b.Lookups[n], b.Lookups[n].Searches[0]
	unfilled := func(sought lookup.Match) bool {
		return sought.Expression == "" && !creating.Creates(sought.Column)
	}
	for m, found := range b.Lookups {
		lets := found.OnMissing == v1alpha1.ActionSetNull || found.OnMissing == v1alpha1.ActionSkip
		for i, search := range found.Searches {
			switch {
			case search.Table.OID != creating.Table.OID, search.Table == b.Table, slices.ContainsFunc(search.Match, unfilled):
			case found.OnMissing == v1alpha1.ActionCreate, !lets && i == len(found.Searches)-1:
			case m > n && b.follows(search, creator) && (found.ForNewRows || !creator.ForNewRows): // A stored row creates nothing for it.
			default:
				return fault.New(fault.InvalidSpec, "%s may or may not find the rows that the lookup for %s creates in %s, "+
					"depending on their order: load that table in an earlier step", found.Label, creator.Label, search.Table.Name)
			}
		}
	}
	return nil
}

// follows reports whether a search is for the very row that a lookup finds or creates.
func (b createBinder) follows(search *Search, found *Lookup) bool {
	field := func(part Part) int {
		if part.Slot != nil {
			return -1
		}
		return b.Inputs[part.Input].Field
	}
	same := func(this, that Part) bool { return this.Slot == that.Slot && field(this) == field(that) }
	return slices.EqualFunc(search.Parts, found.Searches[0].Parts, same) ||
		slices.ContainsFunc(search.Parts, func(part Part) bool { return part.Slot == found.Into[0] })
}
