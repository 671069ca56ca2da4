package mapping

import (
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Lookup is anything that finds another row by value.
type Lookup struct {
	Kind LookupKind
	// Label names it in reports.
	Label    string
	Searches []*Search
	// Into takes the selected values.
	Into                   []*Slot
	OnMissing, OnAmbiguous v1alpha1.Action
	// Override is for inheritance, and MatchFull for a foreign key.
	Override, MatchFull bool
	// Insists says that the manifest itself asks to reject a row that finds nothing.
	Insists bool
	// Follows says that a column's SQL may read the row that it finds, as for a path. That row's own update must then come first.
	Follows bool
	// LeadsOn says that a later search matches the value that it gives.
	LeadsOn bool
	// ForNewRows says that a stored row has no use for what it gives.
	ForNewRows bool
	// KeepsOnCycle says that a stored row on a cycle keeps its value until the cycle is closed.
	KeepsOnCycle bool
	// Waits says that it reads what its row's object writes, and so cannot be answered in the check.
	Waits bool
}

// LookupKind is what a Lookup is for.
type LookupKind int

// The values of LookupKind.
const (
	ColumnLookup LookupKind = iota
	Inheritance
	SurvivorLookup
	ForeignKey
)

// Search is one query of a Lookup.
type Search struct {
	lookup.Query
	// Parts give the values for Query.Match.
	Parts []Part
	// Fills give the values for Query.Filled.
	Fills []Fill
	// Provider is set where the row sought may be another row of the same source.
	Provider *Provider
	// Steady says that what it found in the check still counts as the row is written.
	Steady bool
}

// Part is a value to match: an input, or else a slot.
type Part struct {
	Name  string
	Input int
	Slot  *Slot
	// Shared says that the value is loaded or used apart from this search.
	Shared bool
}

// Fill is a value for a row that a lookup creates: a part or, if that is nil, a constant.
type Fill struct {
	Part     *Part
	Constant []byte
}

// IsForKey reports whether the lookup gives a part of the key.
func (l *Lookup) IsForKey() bool { return l.Kind == ColumnLookup && l.Into[0].InKey }

// mayReferToSource reports whether the lookup fills a column outside the key, and may do so from another row of the source.
func (l *Lookup) mayReferToSource() bool {
	return l.Kind == ColumnLookup && !l.IsForKey() && (Lookups{l}).SeekSource()
}

// SeeksOwnRow reports whether a search is for the row's own stored row, not for another.
func (l *Lookup) SeeksOwnRow(search *Search) bool {
	return l.Kind == ColumnLookup && search.Select[0] == l.Into[0].Column && l.Into[0].Generates
}

// newWay numbers one more way in which rows link.
func (b *builder) newWay(parts []catalog.Typed) uint16 {
	b.Ways = append(b.Ways, Way{parts})
	return uint16(len(b.Ways) - 1)
}

// serverParts returns the types of a search's values, or nil if their keys tell which are equal.
func serverParts(search *Search) (parts []catalog.Typed) {
	judged := true
	for _, match := range search.Match {
		judged = judged && match.Codec.JudgesEquality() && !match.Column.Type.Folded
		parts = append(parts, catalog.Typed{Type: match.Column.Type.Name, Collation: match.Column.Collation})
	}
	if judged {
		return nil
	}
	return parts
}

// Lookups are those of one plan.
type Lookups []*Lookup

// Create reports whether a lookup may add rows to its table.
func (all Lookups) Create() bool { return len(all.CreateIn()) > 0 }

// CreateIn returns the tables to which lookups may add rows.
func (all Lookups) CreateIn() (tables []*catalog.Table) {
	for _, found := range all {
		if found.OnMissing == v1alpha1.ActionCreate {
			tables = append(tables, found.Searches[0].Table)
		}
	}
	return tables
}

// SeekSource reports whether a row may take a value from another of its source, which must then be written first.
func (all Lookups) SeekSource() bool {
	return slices.ContainsFunc(all, func(l *Lookup) bool {
		return slices.ContainsFunc(l.Searches, func(s *Search) bool { return s.Provider != nil })
	})
}

// matchOn reports whether a search matches one of the slots.
func (all Lookups) matchOn(slots []*Slot) bool {
	for _, found := range all {
		for _, search := range found.Searches {
			if slices.ContainsFunc(search.Parts, func(part Part) bool { return slices.Contains(slots, part.Slot) }) {
				return true
			}
		}
	}
	return false
}

// seekUnforeseen reports whether a row may seek another of its source by a value that only the write will tell.
func (all Lookups) seekUnforeseen() bool {
	isUnforeseen := func(s *Search) bool { return s.Provider != nil && slices.Contains(s.Provider.Slots, nil) }
	return slices.ContainsFunc(all, func(l *Lookup) bool { return slices.ContainsFunc(l.Searches, isUnforeseen) })
}

// TablesBeside names the tables that the lookups read, other than the target.
func (all Lookups) TablesBeside(target *catalog.Table) (names []string) {
	for _, found := range all {
		for _, search := range found.Searches {
			if search.Table != target && !slices.Contains(names, search.Table.Name) {
				names = append(names, search.Table.Name)
			}
		}
	}
	return names
}
