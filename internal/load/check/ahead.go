package check

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// provider is a row of a chain as the First pass left it, and as it is made now, before its SQL.
type provider struct{ first, made *row.Row }

// seemsNew reports whether a row, as the First pass left it, is expected to be inserted.
func seemsNew(plan *mapping.Plan, r *row.Row) bool {
	return r.Op != row.Update && (r.Is(row.Fresh) || plan.IsNew(r) || !plan.KeyKnown(r))
}

// answer is what a search will find once the row is written, given what it finds now. It is nil if that cannot be told.
func (p *provider) answer(plan *mapping.Plan, search *mapping.Search, stored lookup.Result) lookup.Result {
	if p == nil {
		return nil
	}
	isNew, selection := seemsNew(plan, p.first), make([][]byte, len(search.Select))
	for i, column := range search.Select {
		slot := plan.Slot(column)
		supplied := slot != nil && !p.made.Omit.Has(slot.Index)
		switch {
		case supplied && (isNew || !slot.InsertOnly && !p.made.Keep.Has(slot.Index)):
			from := p.made
			if slot.SQL != nil {
				from = p.first
			}
			if from.Unknown.Has(slot.Index) {
				return nil
			}
			selection[i] = textOf(from, slot)
		case isNew:
			selection[i] = textOf(p.made, drawnSlot(plan, column))
		case stored.Len() == 1:
			selection[i] = stored.Texts(nil)[i]
		default:
			return nil
		}
	}
	if !isNew {
		stored = nil
	}
	return slices.Clone(stored).With(selection)
}

func drawnSlot(plan *mapping.Plan, column *catalog.Column) *mapping.Slot {
	for _, draw := range plan.Chain.Draws {
		if draw.Column == column {
			return draw.Slot
		}
	}
	return nil
}

func textOf(r *row.Row, slot *mapping.Slot) []byte {
	if slot == nil || r.Values[slot.Index] == nil {
		return nil
	}
	return append([]byte{}, slot.Codec.Text(r.Values[slot.Index])...)
}

// drawer gives the new rows of a chain, in order, the defaults that others may look up.
// It draws nothing until a row needs a value, so a chain whose head is rejected uses up no ids.
type drawer struct {
	*Batch
	// For each of the plan's draws, wanted counts the rows to come that may need a value, and texts holds the unused ones.
	wanted []int
	texts  [][][]byte
}

func newDrawer(b *Batch, rows []*row.Row) *drawer {
	draws := b.Plan.Chain.Draws
	d := &drawer{Batch: b, wanted: make([]int, len(draws)), texts: make([][][]byte, len(draws))}
	for n, draw := range draws {
		d.wanted[n] = len(row.Where(rows, func(r *row.Row) bool { return d.mayWant(r, draw) }))
	}
	return d
}

func (d *drawer) mayWant(first *row.Row, draw mapping.Draw) bool {
	slot := d.Plan.Slot(draw.Column)
	return seemsNew(d.Plan, first) && (slot == nil || first.Omit.Has(slot.Index) || first.Unknown.Has(slot.Index))
}

func (d *drawer) draw(ctx context.Context, first, made *row.Row) error {
	for n, draw := range d.Plan.Chain.Draws {
		if !d.mayWant(first, draw) {
			continue
		}
		d.wanted[n]--
		if slot := d.Plan.Slot(draw.Column); made.Stopped() || slot != nil && !made.Omit.Has(slot.Index) {
			continue
		}
		if len(d.texts[n]) == 0 {
			sql := fmt.Sprintf("SELECT %s::%s::text FROM pg_catalog.generate_series(0, %d)", postgres.Expression(draw.Expression), draw.Column.Type.Name, d.wanted[n])
			err := d.db.Query(ctx, postgres.Statement{SQL: sql}, func(values [][]byte) error {
				d.texts[n] = append(d.texts[n], bytes.Clone(values[0]))
				return nil
			})
			if err != nil {
				return err
			}
		}
		if made.Values[draw.Index], d.arena, _ = draw.Parse(d.arena, d.texts[n][0]); made.Values[draw.Index] == nil {
			return ErrUnforeseen
		}
		d.texts[n] = d.texts[n][1:]
	}
	return nil
}
