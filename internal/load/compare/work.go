package compare

import (
	"cmp"
	"encoding/binary"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// Work is what there is to write, in the order of its fields.
type Work struct {
	// Missing holds the stored rows that the snapshot lacks; see Stored. Covered counts those that it could have lacked.
	Missing *spool.Log
	Covered int64
	Deletes *spool.Log
	Merges  *Queue
	// Main holds the rows that depend on no other, in key order, and Late the rest.
	Main Rows
	Late *Queue
	// Confirmed holds the key and content of unchanged rows, for changesOnly.
	Confirmed *spool.Log
	// Highest is the greatest value to be written in each column with a sequence behind it.
	Highest map[*mapping.Slot]int64
	// AllFresh says that no row of Main has a stored row to look for, whether or not it is flagged so.
	AllFresh bool

	main      *spool.Log
	sequenced []*mapping.Slot
	decoded   row.Row
	// independent says that no row of the source can need another, or stand in its way.
	independent bool
}

// Rows is encoded rows under their keys.
type Rows interface {
	Len() int64
	Read() *spool.Cursor
	Close()
}

func newWork(plan *mapping.Plan, scratch string) *Work {
	w := &Work{
		Missing: spool.NewLog(scratch), Deletes: spool.NewLog(scratch), main: spool.NewLog(scratch), Confirmed: spool.NewLog(scratch),
		Merges: NewQueue(scratch), Late: NewQueue(scratch), Highest: map[*mapping.Slot]int64{}, AllFresh: true,
		independent: plan.Ways == 0 && !plan.Serial,
	}
	w.Main = w.main
	for _, slot := range plan.Columns {
		if slot.Column.Sequence != "" {
			w.sequenced = append(w.sequenced, slot)
		}
	}
	return w
}

// Len counts the rows to write.
func (w *Work) Len() int64 {
	return w.Missing.Len() + w.Deletes.Len() + w.Merges.Len() + w.Main.Len() + w.Late.Len()
}

// add files a row. Rows of a greater depth are written later.
func (w *Work) add(key, encoded []byte, depth uint32) error {
	r := &w.decoded
	if r.DecodeHead(encoded); len(w.sequenced) > 0 && !r.Op.Removes() {
		r.Decode(key, encoded)
		w.noteHighest(r)
	}
	switch {
	case r.Op == row.Delete:
		return w.Deletes.Add(key, encoded)
	case r.Op == row.Merge:
		return w.Merges.Add(depth, r.Position, key, encoded)
	case r.Is(row.Pending) && w.independent && !mapping.HasGaps(key):
		return w.Late.Add(0, 0, key, encoded) // It waits only for a parent to be created, so it can go in key order.
	case depth > 0 || r.Is(row.Pending):
		return w.Late.Add(depth, r.Position, key, encoded)
	}
	w.AllFresh = w.AllFresh && r.Is(row.Fresh)
	return w.main.Add(key, encoded)
}

func (w *Work) noteHighest(r *row.Row) {
	for _, slot := range w.sequenced {
		n, ok := slot.Integer(r.Final()[slot.Index])
		if highest, known := w.Highest[slot]; ok && (!known || n > highest) {
			w.Highest[slot] = n
		}
	}
}

// Each visits the source's rows that are to be written. A row is good only during its call.
func (w *Work) Each(visit func(*row.Row)) error {
	var r row.Row
	each := func(rows *spool.Cursor, prefix int) error {
		for rows.Next() {
			r.Decode(rows.Key[prefix:], rows.Value)
			visit(&r)
		}
		return rows.Err()
	}
	return cmp.Or(each(w.Deletes.Read(), 0), each(w.Merges.Read(), queuePrefix), each(w.Main.Read(), 0), each(w.Late.Read(), queuePrefix))
}

func (w *Work) seal() error { return cmp.Or(w.Merges.Seal(), w.Late.Seal()) }

// Close frees the scratch space.
func (w *Work) Close() {
	for _, log := range []Rows{w.Missing, w.Deletes, w.Main, w.Confirmed} {
		log.Close()
	}
	w.Merges.Close()
	w.Late.Close()
}

// Queue holds rows by depth, then in source order.
type Queue struct {
	*spool.Sorter
	writer *spool.Writer
	key    []byte
	count  int64
}

const queuePrefix = 8

// NewQueue returns a queue that spills into scratch.
func NewQueue(scratch string) *Queue {
	sorter := spool.NewSorter(scratch, sortBudget)
	return &Queue{Sorter: sorter, writer: sorter.Writer()}
}

// Add adds an encoded row.
func (q *Queue) Add(depth, position uint32, key, encoded []byte) error {
	q.count++
	q.key = append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(q.key[:0], depth), position), key...)
	return q.writer.Add(q.key, encoded)
}

// Seal makes the queue ready to read.
func (q *Queue) Seal() error { return q.writer.Close() }

// Len counts the rows.
func (q *Queue) Len() int64 { return q.count }

// SplitQueued splits the key of a queue's record into the row's depth and its own key.
func SplitQueued(queued []byte) (depth uint32, key []byte) {
	return binary.BigEndian.Uint32(queued), queued[queuePrefix:]
}
