package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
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
	// Provider is set where the row sought may be another row of the same source.
	Provider *Provider
}

// Part is a value to match: an input, or else a slot.
type Part struct {
	Name  string
	Input int
	Slot  *Slot
	// Shared says that the value is loaded or used apart from this search.
	Shared bool
}

// Provider says how a source row can be the one that a search of the target seeks.
type Provider struct {
	// Way tells its links from those of others.
	Way uint16
	// Slots hold the row's values for Query.Match. Where, if set, is Query.Where over the row.
	Slots []*Slot
	Where *Expression
}

func (b *builder) bindLookups() error {
	for _, slot := range b.Columns {
		spec := slot.spec.Lookup
		if spec == nil {
			continue
		}
		found := &Lookup{Kind: ColumnLookup, Label: slot.Name(), Into: []*Slot{slot}, OnAmbiguous: spec.OnAmbiguous}
		slot.Generates = slot.Column.Sequence != "" || slot.Column.Default != "" && !slot.Column.ConstantDefault
		slot.Keeps, slot.Omits = b.Spec.EmptyCells == v1alpha1.EmptyCellsKeep, slot.Generates
		onMissing := v1alpha1.ActionReject
		for _, each := range append([]v1alpha1.Search{spec.Search}, spec.OrElse...) {
			search, err := b.search("lookup for "+slot.Name(), each.Table, each.Match, each.Where, []string{each.Select})
			if err != nil {
				return err
			}
			if slot.Generates && search.Select[0] == slot.Column {
				onMissing = v1alpha1.ActionSetNull
			}
			if slices.ContainsFunc(search.Parts, b.partial) {
				slot.Keeps, slot.Omits = true, true
			}
			found.Searches = append(found.Searches, search)
		}
		found.OnMissing = cmp.Or(spec.OnMissing, onMissing)
		found.Insists = spec.OnMissing == v1alpha1.ActionReject
		slot.Lookup, b.Lookups = found, append(b.Lookups, found)
	}
	return nil
}

func (b *builder) partial(part Part) bool {
	return part.Slot == nil && b.source.Partial.Has(b.Inputs[part.Input].Field)
}

func (b *builder) bindInheritance() error {
	for _, spec := range b.Spec.Inherit {
		place := "inherit from " + spec.Table
		search, err := b.search(place, spec.Table, spec.Match, spec.Where, spec.Columns)
		if err != nil {
			return err
		}
		found := &Lookup{Kind: Inheritance, Label: place, Searches: []*Search{search}, Override: spec.Override, OnMissing: spec.OnMissing}
		for _, name := range spec.Columns {
			column, err := columnOf(b.Table, place, name)
			if err != nil {
				return err
			}
			slot := b.Slot(column)
			if slot == nil {
				if slot, err = b.addColumn(column, v1alpha1.Column{}); err != nil {
					return err
				}
				slot.Keeps, slot.Omits = true, true
			}
			found.Into = append(found.Into, slot)
		}
		b.Lookups = append(b.Lookups, found)
	}
	return nil
}

func (b *builder) bindSurvivor() error {
	if b.Spec.Merge == nil {
		if b.Op == row.Merge {
			return fault.New(fault.InvalidSpec, "operation Merge needs merge.survivor")
		}
		return nil
	}
	var key []string
	for _, slot := range b.Key.Slots {
		key = append(key, slot.Name())
		b.Survivor = append(b.Survivor, b.addSlot(&Slot{Column: slot.Column, Codec: slot.Codec}))
	}
	search, err := b.search("merge.survivor", b.Table.Name, b.Spec.Merge.Survivor, "", key)
	if err != nil {
		return err
	}
	b.Lookups = append(b.Lookups, &Lookup{Kind: SurvivorLookup, Label: "merge.survivor", Searches: []*Search{search}, Into: b.Survivor})
	return nil
}

func (b *builder) search(place, tableName string, match map[string]string, where string, selected []string) (*Search, error) {
	table, err := b.table(place, tableName)
	if err != nil {
		return nil, err
	}
	search := &Search{Query: lookup.Query{Table: table, From: table.Name, Where: where}}
	for _, name := range selected {
		column, err := columnOf(table, place, name)
		if err != nil {
			return nil, err
		}
		search.Select = append(search.Select, column)
	}
	for _, name := range slices.Sorted(maps.Keys(match)) {
		column, err := columnOf(table, place, name)
		if err != nil {
			return nil, err
		}
		if err := b.addPart(place, search, column, match[name]); err != nil {
			return nil, err
		}
	}
	if err := search.Try(b.ctx, b.tx); err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return search, nil
}

func (b *builder) addPart(place string, search *Search, column *catalog.Column, from string) error {
	codec, err := b.codec(column.Type, false)
	if err != nil {
		return err
	}
	part := Part{Name: from}
	name, isColumn := strings.CutPrefix(from, "new.")
	if slot := b.slotNamed(name); b.Fields.Index(from) < 0 && (isColumn || slot != nil) {
		if slot == nil || slot.spec.SQL != "" || slot.spec.Lookup != nil && slot.Lookup == nil {
			return fault.New(fault.InvalidSpec, "%s: %s has no value yet; it must come from a field, a value or an earlier lookup", place, from)
		}
		part.Name, part.Slot, part.Shared = slot.Name(), slot, true
	} else {
		field, err := b.field(place, from)
		if err != nil {
			return err
		}
		part.Input = b.input(field, codec)
		part.Shared = slices.ContainsFunc(b.Columns, func(slot *Slot) bool { return slot.Input >= 0 && b.Inputs[slot.Input].Field == field })
	}
	search.Parts = append(search.Parts, part)
	search.Match = append(search.Match, lookup.Match{Column: column, Type: column.Type, Codec: codec})
	return nil
}

// bindProviders lets searches of the target find rows that the source has yet to write.
func (b *builder) bindProviders() error {
	for _, found := range slices.Concat(b.Lookups, b.References) {
		for _, search := range found.Searches {
			if search.Table == b.Table && found.Kind != SurvivorLookup && !found.SeeksOwnRow(search) {
				search.Provider = b.provider(found, search)
			}
		}
	}
	return nil
}

// SeeksOwnRow reports whether a search is for the row's own stored row, not for another.
func (l *Lookup) SeeksOwnRow(search *Search) bool {
	return l.Kind == ColumnLookup && search.Select[0] == l.Into[0].Column && l.Into[0].Generates
}

func (b *builder) provider(found *Lookup, search *Search) *Provider {
	provider := &Provider{Way: b.newWay(serverParts(search))}
	for _, match := range search.Match {
		slot := b.Slot(match.Column)
		if match.Column.Generated != "" {
			slot = b.foresee(match)
		}
		if slot == nil || slot.Late() {
			return nil
		}
		provider.Slots = append(provider.Slots, slot)
	}
	if search.Where != "" {
		provider.Where = b.overColumns(Fragment, found.Label+": where", search.Where, b.BareColumns(search.Where))
	}
	return provider
}

// foresee adds a slot for the value that a generated column will have, if the source row alone decides it.
func (b *builder) foresee(match lookup.Match) *Slot {
	name := match.Column.Name
	e := &Expression{Kind: Computed, Label: "column " + name, SQL: postgres.Ident(name), New: []Named{{name, match.Column}}}
	if b.trace(e, e.New); e.Late {
		return nil
	}
	e.Slot = b.addSlot(&Slot{Column: match.Column, Codec: match.Codec, SQL: e})
	b.Expressions = append(b.Expressions, e)
	return e.Slot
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

// Creates reports whether a lookup may add rows to its table.
func (p *Plan) Creates() bool { return len(p.CreatesIn()) > 0 }

// CreatesIn returns the OIDs of the tables to which lookups may add rows.
func (p *Plan) CreatesIn() (tables []uint32) {
	for _, found := range p.Lookups {
		if found.OnMissing == v1alpha1.ActionCreate {
			tables = append(tables, found.Searches[0].Table.OID)
		}
	}
	return tables
}

// RefersToItself reports whether any foreign key does.
func (p *Plan) RefersToItself() bool {
	return slices.ContainsFunc(p.Table.ForeignKeys, func(key catalog.ForeignKey) bool { return key.Parent == p.Table.Name })
}

// SeeksItself reports whether a row may take a value from another of its source, which must then be written first.
func (p *Plan) SeeksItself() bool {
	return slices.ContainsFunc(p.Lookups, func(l *Lookup) bool {
		return slices.ContainsFunc(l.Searches, func(s *Search) bool { return s.Provider != nil })
	})
}
