// Package work holds what an import has to write, in the order in which it is to be written.
package work

import (
	"errors"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/spool"
)

// Work is what there is to write, in the order of its fields.
type Work struct {
	// Missing holds the stored rows that a snapshot lacks.
	Missing Rows
	Deletes Rows
	Merges  Rows
	// Main holds the rows that can be written first, and Late those that wait for another.
	Main Rows
	Late Rows
	// Listed holds the source's rows that no cascade may take, changed or not, if there is such a risk.
	Listed Rows

	// AllFresh says that no row of Main has a stored row to look for, whether or not it is flagged so.
	AllFresh bool
	// Highest is the greatest value to be written in each column with a sequence behind it.
	Highest map[*mapping.Slot]int64
}

func (w *Work) parts() []Rows { return []Rows{w.Missing, w.Deletes, w.Merges, w.Main, w.Late} }

// Len counts the rows to write.
func (w *Work) Len() (rows int64) {
	for _, part := range w.parts() {
		rows += part.Len()
	}
	return rows
}

// Size is what a strategy needs to know of the work.
func (w *Work) Size() strategy.Size {
	size := strategy.Size{Rows: w.Len(), Deletes: w.Deletes.Len(), Missing: w.Missing.Len()}
	for _, part := range w.parts() {
		if part.records != nil {
			size.Bytes += part.records.Bytes()
		}
	}
	return size
}

// Close frees the scratch space.
func (w *Work) Close() {
	w.Listed.Close()
	for _, part := range w.parts() {
		part.Close()
	}
}

// Filer sorts rows into the parts of a Work.
type Filer struct {
	// inOrder keeps the source's order. Otherwise rows stay in the order filed, which is that of their keys.
	inOrder bool

	missing, listed             *spool.Log
	deletes, merges, main, late *Queue
	allFresh                    bool
	highest                     map[*mapping.Slot]int64
	sequenced                   []*mapping.Slot
	decoded                     row.Row
}

// NewFiler returns a filer that spills into scratch. The Work that Finish returns frees it.
func NewFiler(plan *mapping.Plan, scratch string, inOrder bool) *Filer {
	f := &Filer{
		inOrder:  inOrder,
		missing:  spool.NewLog(scratch),
		listed:   spool.NewLog(scratch),
		deletes:  NewQueue(scratch, inOrder),
		merges:   NewQueue(scratch, true),
		main:     NewQueue(scratch, inOrder),
		late:     NewQueue(scratch, true),
		allFresh: true,
		highest:  map[*mapping.Slot]int64{},
	}
	for _, slot := range plan.Columns {
		if slot.Column.Sequence != "" {
			f.sequenced = append(f.sequenced, slot)
		}
	}
	return f
}

// Add files an encoded row. waits says that it must follow some other row, and a greater depth is written later.
func (f *Filer) Add(key, encoded []byte, depth uint32, waits bool) error {
	r := &f.decoded
	r.DecodeHead(encoded)
	if len(f.sequenced) > 0 && !r.Op.Removes() {
		r.Decode(key, encoded)
		f.NoteHighest(r)
	}
	switch {
	case r.Op == row.Missing:
		return f.missing.Add(key, encoded)
	case r.Op == row.Delete:
		return f.deletes.Add(0, r.Position, key, encoded)
	case r.Op == row.Merge:
		return f.merges.Add(depth, r.Position, key, encoded)
	case depth > 0, !f.inOrder && (waits || r.Is(row.Pending)):
		return f.late.Add(depth, r.Position, key, encoded)
	}
	f.allFresh = f.allFresh && r.Is(row.Fresh) && !r.Is(row.Pending|row.Contested)
	return f.main.Add(0, r.Position, key, encoded)
}

// List adds an encoded row to Work.Listed, unless it is a removal that nothing has stopped.
func (f *Filer) List(key, encoded []byte) error {
	f.decoded.DecodeHead(encoded)
	if f.decoded.Op.Removes() && !f.decoded.Is(row.KeyOnly) {
		return nil
	}
	return f.listed.Add(key, encoded)
}

// NoteHighest counts a row's values towards Work.Highest.
func (f *Filer) NoteHighest(r *row.Row) {
	for _, slot := range f.sequenced {
		n, ok := slot.Integer(r.Final()[slot.Index])
		if highest, known := f.highest[slot]; ok && (!known || n > highest) {
			f.highest[slot] = n
		}
	}
}

// ForgetHighest undoes NoteHighest.
func (f *Filer) ForgetHighest() { clear(f.highest) }

// Missing returns the missing rows filed so far.
func (f *Filer) Missing() Rows { return Rows{records: f.missing} }

// Finish returns the work. It does so even with an error, for the caller to close.
func (f *Filer) Finish() (*Work, error) {
	w := &Work{
		Missing:  f.Missing(),
		Deletes:  f.deletes.Rows,
		Merges:   f.merges.Rows,
		Main:     f.main.Rows,
		Late:     f.late.Rows,
		Listed:   Of(f.listed),
		AllFresh: f.allFresh,
		Highest:  f.highest,
	}
	return w, errors.Join(f.deletes.Seal(), f.merges.Seal(), f.main.Seal(), f.late.Seal())
}
