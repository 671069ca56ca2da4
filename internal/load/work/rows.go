package work

import (
	"encoding/binary"

	"longshore.dev/longshore/internal/spool"
)

// sortBudget is the memory in which a queue is sorted. The Job's size allows for it.
const sortBudget = 12 << 20

// Records is encoded rows under their keys, in scratch space.
type Records interface {
	Len() int64
	Bytes() int64
	Read() *spool.Cursor
	Close()
}

// Rows is encoded rows in the order in which to write them. The zero value has none.
type Rows struct {
	records Records
	// ranked says that each key begins with the row's depth and turn.
	ranked bool
	// keep, if set, chooses among the rows.
	keep func(encoded []byte) bool
}

// rankSize is the bytes of a depth and a turn.
const rankSize = 8

// Of returns records as they are.
func Of(records Records) Rows { return Rows{records: records} }

// Where returns a view of the rows for which keep is true. Its Len still counts them all.
func (r Rows) Where(keep func(encoded []byte) bool) Rows {
	r.keep = keep
	return r
}

// Len counts the rows.
func (r Rows) Len() int64 {
	if r.records == nil {
		return 0
	}
	return r.records.Len()
}

// Close frees the scratch space.
func (r Rows) Close() {
	if r.records != nil {
		r.records.Close()
	}
}

// Read returns a cursor before the first row.
func (r Rows) Read() *Cursor {
	if r.records == nil {
		return &Cursor{records: new(spool.Cursor)}
	}
	return &Cursor{rows: r, records: r.records.Read()}
}

// Cursor steps through Rows.
type Cursor struct {
	// Depth, Key and Encoded are the current row's, and are good until the next call of Next.
	Depth        uint32
	Key, Encoded []byte

	rows    Rows
	records *spool.Cursor
}

// Next moves to the next row, and reports whether there is one. See Err.
func (c *Cursor) Next() bool {
	for c.records.Next() {
		c.Key, c.Encoded = c.records.Key, c.records.Value
		if c.rows.ranked {
			c.Depth = binary.BigEndian.Uint32(c.Key)
			c.Key = c.Key[rankSize:]
		}
		if c.rows.keep == nil || c.rows.keep(c.Encoded) {
			return true
		}
	}
	return false
}

// Err is what ended the rows early, if anything did.
func (c *Cursor) Err() error { return c.records.Err() }

// Queue collects Rows.
type Queue struct {
	Rows
	// One of log and sorter is set.
	log    *spool.Log
	sorter *spool.Writer
	rank   []byte
}

// NewQueue returns a queue that spills into scratch. If sorted, its rows come out by depth and then by turn.
// Otherwise they come out as they went in, with no depth.
func NewQueue(scratch string, sorted bool) *Queue {
	if !sorted {
		log := spool.NewLog(scratch)
		return &Queue{Rows: Rows{records: log}, log: log}
	}
	sorter := spool.NewSorter(scratch, sortBudget)
	return &Queue{Rows: Rows{records: sorter, ranked: true}, sorter: sorter.Writer()}
}

// Add adds an encoded row.
func (q *Queue) Add(depth, turn uint32, key, encoded []byte) error {
	if q.log != nil {
		return q.log.Add(key, encoded)
	}
	q.rank = binary.BigEndian.AppendUint32(q.rank[:0], depth)
	q.rank = binary.BigEndian.AppendUint32(q.rank, turn)
	q.rank = append(q.rank, key...)
	return q.sorter.Add(q.rank, encoded)
}

// Seal makes the queue ready to count and read.
func (q *Queue) Seal() error {
	if q.sorter == nil {
		return nil
	}
	return q.sorter.Close()
}
