package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// Provider says how a source row can be the one that a search of the target seeks.
type Provider struct {
	// Way tells its links from those of others.
	Way uint16
	// Slots hold the row's values for Query.Match. One is nil if only the write will tell. Where, if set, is Query.Where over the row.
	Slots []*Slot
	Where *Expression
	// MayMatchSeveral says that a row which the search finds need not be the only one. There is then a Watch.
	MayMatchSeveral bool
	// Watch is set where the source may change what the search finds among the stored rows.
	Watch *Watch
}

// Watch says how to tell which stored rows a source unsettles for a search.
type Watch struct {
	// Way is that of the links to those rows.
	Way uint16
	// Identity is how many columns tell stored rows apart.
	Identity int
	// Found is the search, but it selects those columns first.
	Found *Search
	// Own finds a row's stored row by its key. It selects those columns, and then the Columns.
	Own *Search
	// Columns are those that the search reads, and an update may set.
	Columns []*catalog.Column
	// Spreads says that one of them comes from a search of the target itself. One change may then lead to any other.
	Spreads bool
}

// providerBinder lets searches of the target find rows that the source has yet to write.
type providerBinder struct{ *builder }

func (b providerBinder) bindProviders() (err error) {
	for _, found := range slices.Concat(b.Lookups, b.References) {
		for _, search := range found.Searches {
			if search.Table == b.Table && found.Kind != SurvivorLookup && !found.SeeksOwnRow(search) {
				search.Provider = b.provider(found, search)
			}
		}
		found.LeadsOn = b.Lookups.matchOn(found.Into)
		found.KeepsOnCycle = b.keepsOnCycle(found)
		if found.KeepsOnCycle {
			found.Into[0].Keeps = true
		}
		if found.Follows, err = b.isFollowed(found); err != nil {
			return err
		}
	}
	for _, slot := range b.Columns {
		if comeFromTarget(b.Plan, slot.Column) {
			b.FromTarget = b.FromTarget.With(slot.Index)
		}
	}
	return nil
}

// keepsOnCycle reports whether a lookup's stored value must outlast the first write of a row on a cycle.
// Any other gives way to NULL, which no constraint is likely to mind.
func (b providerBinder) keepsOnCycle(found *Lookup) bool {
	if !found.mayReferToSource() || !b.MayUpdate() {
		return false
	}
	column := found.Into[0].Column
	isColumn := func(named Named) bool { return named.Column == column }
	return column.NotNull || slices.ContainsFunc(b.Expressions, func(e *Expression) bool { return slices.ContainsFunc(e.Old, isColumn) })
}

// StraddlesCycle returns an expression, if there is one, that cannot be worked out for a row on a cycle.
// It reads what the row's second write brings, and an old value that is gone after the first.
func (p *Plan) StraddlesCycle() *Expression {
	isGone := func(old Named) bool {
		slot := p.Slot(old.Column)
		return slot == nil || !p.FromTarget.Has(slot.Index)
	}
	for _, e := range p.Expressions {
		if e.Kind != Constraint && e.Reads.Meets(p.FromTarget) && slices.ContainsFunc(e.Old, isGone) {
			return e
		}
	}
	return nil
}

func (b providerBinder) provider(found *Lookup, search *Search) *Provider {
	provider := new(Provider)
	// A lookup for the key says which stored row this is, and so goes by the table as it was.
	watches := found.Kind != ForeignKey && !found.IsForKey() && !b.source.Kin.IsChild
	changing := b.changingColumns(search)
	for _, match := range search.Match {
		slot := b.Slot(match.Column)
		isComputed := match.Column.Generated != "" || match.Expression != ""
		mayBeGiven := slot != nil || b.May(row.Insert, row.Upsert, row.Replace) && (isComputed || HasDefault(match.Column))
		if isComputed {
			slot = b.foresee(match)
		}
		if slot == nil || slot.Late() {
			if !watches || !mayBeGiven && len(changing) == 0 {
				return nil
			}
			slot = nil
		}
		provider.Slots = append(provider.Slots, slot)
	}
	provider.Way = b.newWay(serverParts(search))
	if search.Where != "" {
		provider.Where = b.overColumns(Fragment, found.Label+": where", search.Where, bareColumns(b.Table, search.Where))
	}
	isUnmatched := func(slot *Slot) bool { return !slices.Contains(provider.Slots, slot) }
	byKey := len(b.Key.Slots) > 0 && b.Key.Where == "" && !slices.ContainsFunc(b.Key.Slots, isUnmatched)
	// A row that inherits waits in any case for the one that has the values it seeks.
	isSteady := byKey && (len(changing) == 0 || found.Kind == Inheritance && search.Where == "")
	deletes := b.May(row.Delete) || b.Spec.MissingRows != nil
	provider.MayMatchSeveral = watches && !byKey
	if watches && (deletes || !isSteady) {
		provider.Watch = b.watch(search, changing)
	}
	return provider
}

// changingColumns returns the columns that a search reads, and an update may set.
func (b providerBinder) changingColumns(search *Search) []*catalog.Column {
	named := bareColumns(b.Table, search.Where)
	read := slices.Clone(search.Select)
	for _, match := range search.Match {
		read = append(read, match.Column)
		named = append(named, bareColumns(b.Table, match.Expression)...)
	}
	for _, each := range named {
		read = append(read, each.Column)
	}
	return slices.DeleteFunc(slices.Clone(b.Table.Columns), func(column *catalog.Column) bool {
		isFrom := func(other *catalog.Column) bool {
			return other == column || slices.Contains(other.GeneratedFrom, column.Name)
		}
		return column.Generated != "" || !MayOverwrite(b.Plan, column.Name) || !slices.ContainsFunc(read, isFrom)
	})
}

func (b providerBinder) watch(search *Search, changing []*catalog.Column) *Watch {
	own := lookup.Query{Table: search.Table, From: search.From, Where: b.Key.Where}
	var identity []*catalog.Column
	for _, slot := range b.Key.Slots {
		identity = append(identity, slot.Column)
		own.Match = append(own.Match, lookup.Match{Column: slot.Column, Type: slot.Column.Type, Codec: slot.Codec})
	}
	if identity == nil {
		identity = search.Select
	}
	own.Select = slices.Concat(identity, changing)
	found := search.Query
	found.Select = slices.Concat(identity, search.Select)
	return &Watch{
		Way: b.newWay(nil), Identity: len(identity), Found: &Search{Query: found}, Own: &Search{Query: own},
		Columns: changing, Spreads: comeFromTarget(b.Plan, changing...),
	}
}

// comeFromTarget reports whether a search of the target has a say in any of the columns.
func comeFromTarget(p *Plan, columns ...*catalog.Column) bool {
	needed := map[*Slot]bool{}
	for _, column := range columns {
		need(p, needed, p.Slot(column))
	}
	return slices.ContainsFunc(p.Lookups, func(found *Lookup) bool {
		return slices.ContainsFunc(found.Searches, func(search *Search) bool { return search.Table == p.Table }) &&
			slices.ContainsFunc(found.Into, func(slot *Slot) bool { return needed[slot] && !slot.InKey })
	})
}

// isFollowed reports whether SQL may go from a lookup's value to another row of the source.
func (b providerBinder) isFollowed(found *Lookup) (bool, error) {
	if !found.mayReferToSource() {
		return false, nil
	}
	var readers []string
	for _, e := range b.Expressions {
		if e.Kind == Computed && e.Reads.Has(found.Into[0].Index) {
			readers = append(readers, e.SQL)
		}
	}
	reach, err := effects.OfSQL(b.ctx, b.tx, b.Table, nil, readers...)
	return reach == effects.Anything, err
}

// foresee adds a slot for the value that a generated column or an expression will have, if the source row alone decides it.
func (b providerBinder) foresee(match lookup.Match) *Slot {
	name := match.Column.Name
	e := &Expression{Kind: Computed, Label: "column " + name, SQL: postgres.Ident(name), New: []Named{{name, match.Column}}}
	if match.Expression != "" {
		e.SQL = match.Expression
		e.New = bareColumns(b.Table, match.Expression)
	}
	e.trace(b.Plan, e.New)
	if e.Late {
		return nil
	}
	e.Slot = b.addSlot(&Slot{Column: match.Column, Codec: match.Codec, SQL: e})
	b.Expressions = append(b.Expressions, e)
	return e.Slot
}

// HandsDown reports whether what a row finds in the target may depend on what the found row has found.
func (p *Plan) HandsDown() bool {
	spreads := func(search *Search) bool {
		return search.Provider != nil && search.Provider.Watch != nil && search.Provider.Watch.Spreads
	}
	return slices.ContainsFunc(p.Lookups, func(found *Lookup) bool {
		takesMore := found.Kind == Inheritance && (Lookups{found}).SeekSource()
		return takesMore || found.Follows || slices.ContainsFunc(found.Searches, spreads)
	})
}
