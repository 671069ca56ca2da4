package write

import (
	"encoding/binary"
	"math"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
)

// A chunk is arranged on a grid of 2^gridBits cells, along so many columns at most.
const gridBits, gridColumns = 12, 3

// arranger orders a chunk's new rows so that the server does not jump about in the table's other indexes.
// The chunk is a narrow range of the key, so the key's index is served in any order.
type arranger struct {
	prefixes []uint64
	cells    []uint16
	key      []byte
	places   []int32
}

// axes returns the slots to arrange the rows along.
func axes(u *rowsql.Rows) (slots []*mapping.Slot) {
	plan := u.Plan
	for _, name := range plan.Table.IndexLeads {
		column, _ := plan.Table.Column(name)
		if slot := plan.Slot(column); slot != plan.Key.Slots[0] && u.Supplies(slot) && len(slots) < gridColumns {
			slots = append(slots, slot)
		}
	}
	return slots
}

// arrange returns each row's place in Z-order, in which neighbours are close along every axis.
func (a *arranger) arrange(rows []*row.Row, axes []*mapping.Slot) []int32 {
	if len(axes) == 0 {
		return nil
	}
	a.cells = append(a.cells[:0], make([]uint16, len(rows))...)
	bits := gridBits / len(axes)
	spread := make([]uint16, 1<<bits) // A step's bits, with room between them for the other axes'.
	for step := 1; step < len(spread); step++ {
		spread[step] = spread[step>>1]<<len(axes) | uint16(step&1)
	}
	for axis, slot := range axes {
		least, most := a.measure(rows, slot)
		width := (most-least)>>bits + 1
		for i, prefix := range a.prefixes {
			a.cells[i] |= spread[(max(prefix, least)-least)/width] << axis
		}
	}
	var starts [1<<gridBits + 1]int32
	for _, cell := range a.cells {
		starts[cell+1]++
	}
	for cell := range 1 << gridBits {
		starts[cell+1] += starts[cell]
	}
	a.places = a.places[:0]
	for _, cell := range a.cells {
		a.places = append(a.places, starts[cell])
		starts[cell]++
	}
	return a.places
}

// measure sets the prefixes to the start of each value's sort key, or 0 for NULL, and returns their range.
func (a *arranger) measure(rows []*row.Row, slot *mapping.Slot) (least, most uint64) {
	a.prefixes, least = a.prefixes[:0], math.MaxUint64
	for _, r := range rows {
		var prefix uint64
		if value := r.Final()[slot.Index]; value != nil {
			a.key = binary.BigEndian.AppendUint64(slot.Codec.AppendKey(a.key[:0], value), 0)
			prefix = binary.BigEndian.Uint64(a.key)
			least, most = min(least, prefix), max(most, prefix)
		}
		a.prefixes = append(a.prefixes, prefix)
	}
	return min(least, most), most
}
