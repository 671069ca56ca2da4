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
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/value"
)

// lookupBinder binds lookups, inheritance and merge.survivor.
type lookupBinder struct{ *builder }

func (b lookupBinder) bindLookups() error {
	for _, slot := range b.Columns {
		spec := slot.spec.Lookup
		if spec == nil {
			continue
		}
		found := &Lookup{Kind: ColumnLookup, Label: slot.Name(), Into: []*Slot{slot}, OnAmbiguous: spec.OnAmbiguous}
		slot.Generates = slot.Column.Sequence != "" || slot.Column.Default != "" && !slot.Column.ConstantDefault
		slot.Keeps = b.Spec.EmptyCells == v1alpha1.EmptyCellsKeep
		slot.Omits = slot.Generates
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
				slot.Keeps = true
				slot.Omits = true
			}
			found.Searches = append(found.Searches, search)
		}
		found.OnMissing = cmp.Or(spec.OnMissing, onMissing)
		if err := b.bindFills(found, spec.Create); err != nil {
			return err
		}
		found.Insists = spec.OnMissing == v1alpha1.ActionReject
		slot.Lookup = found
		b.Lookups = append(b.Lookups, found)
	}
	return nil
}

func (b lookupBinder) partial(part Part) bool {
	return part.Slot == nil && b.source.Partial.Has(b.Inputs[part.Input].Field)
}

func (b lookupBinder) bindInheritance() error {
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
				slot.Keeps = true
				slot.Omits = true
			}
			found.Into = append(found.Into, slot)
		}
		b.Lookups = append(b.Lookups, found)
	}
	return nil
}

func (b lookupBinder) bindSurvivor() error {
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

func (b lookupBinder) search(place, tableName string, match map[string]string, where string, selected []string) (*Search, error) {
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
		sought, err := b.matched(place, table, name)
		if err != nil {
			return nil, err
		}
		part, err := b.part(place, sought.Codec, match[name])
		if err != nil {
			return nil, err
		}
		search.Parts = append(search.Parts, part)
		search.Match = append(search.Match, sought)
	}
	if err := search.Try(b.ctx, b.tx); err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return search, nil
}

// matched describes a column of a table, or an expression over its columns.
func (b lookupBinder) matched(place string, table *catalog.Table, name string) (match lookup.Match, err error) {
	match.Column, err = columnOf(table, place, name)
	if err != nil && strings.ContainsAny(name, "(:|>+*") {
		match.Expression = name
		match.Column, err = catalog.DescribeExpression(b.ctx, b.tx, table, name)
		if err != nil {
			err = fmt.Errorf("%s: %w", place, err)
		}
	}
	if err != nil {
		return match, err
	}
	match.Type = match.Column.Type
	match.Codec, err = b.codec(match.Type, false)
	return match, err
}

// bindFills binds the other columns of the rows that a lookup creates.
func (b lookupBinder) bindFills(found *Lookup, specs []v1alpha1.CreatedColumn) error {
	place, search := "lookup for "+found.Label+": create", found.Searches[0]
	isExpression := func(match lookup.Match) bool { return match.Expression != "" }
	switch creates := found.OnMissing == v1alpha1.ActionCreate; {
	case len(specs) > 0 && !creates:
		return fault.New(fault.InvalidSpec, "%s goes with onMissing: Create", place)
	case len(specs) == 0 && creates && slices.ContainsFunc(search.Match, isExpression):
		return fault.New(fault.InvalidSpec, "%s must fill the columns that the matched expression reads", place)
	}
	for _, spec := range specs {
		column, err := columnOf(search.Table, place, spec.Name)
		if err != nil {
			return err
		}
		if search.Creates(column) || spec.From != "" && spec.Value != nil {
			return fault.New(fault.InvalidSpec, "%s: column %s has two values", place, column.Name)
		}
		codec, err := b.codec(column.Type, false)
		if err != nil {
			return err
		}
		var fill Fill
		if spec.Value != nil {
			fill.Constant, err = (&Slot{Column: column, Codec: codec}).literal("value", spec.Value)
		} else {
			var part Part
			part, err = b.part(place, codec, cmp.Or(spec.From, spec.Name))
			fill.Part = &part
		}
		if err != nil {
			return err
		}
		search.Fills = append(search.Fills, fill)
		search.Filled = append(search.Filled, lookup.Match{Column: column, Type: column.Type, Codec: codec})
	}
	return nil
}

// part finds the field or the column that a value comes from.
func (b lookupBinder) part(place string, codec *value.Codec, from string) (Part, error) {
	part := Part{Name: from}
	name, isColumn := strings.CutPrefix(from, "new.")
	if slot := b.slotNamed(name); b.Fields.Index(from) < 0 && (isColumn || slot != nil) {
		if slot == nil || slot.spec.SQL != "" || slot.spec.Lookup != nil && slot.Lookup == nil {
			return part, fault.New(fault.InvalidSpec,
				"%s: %s has no value yet; it must come from a field, a value or an earlier lookup", place, from)
		}
		part.Name = slot.Name()
		part.Slot = slot
		part.Shared = true
	} else {
		field, err := b.field(place, from)
		if err != nil {
			return part, err
		}
		part.Input = b.input(field, codec)
		part.Shared = slices.ContainsFunc(b.Columns, func(slot *Slot) bool {
			return slot.Input >= 0 && b.Inputs[slot.Input].Field == field
		})
	}
	return part, nil
}
