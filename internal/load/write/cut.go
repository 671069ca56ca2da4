package write

import (
	"math"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/work"
)

// wholePhase is the size of a chunk that takes all of a phase's rows, however much memory that is.
const wholePhase = math.MaxInt

// cutter cuts a phase's rows into chunks. It stays on the first row not yet taken.
type cutter struct {
	phase       *phase
	rows        *work.Cursor
	more        bool
	size, slots int
}

func newCutter(p *phase, size, slots int) *cutter {
	rows := p.rows.Read()
	return &cutter{phase: p, rows: rows, more: rows.Next(), size: size, slots: slots}
}

// fill cuts the next chunk. It never parts a group.
func (c *cutter) fill(chunk *row.Chunk) error {
	chunk.Reset()
	for previous := uint32(0); c.more; c.more = c.rows.Next() {
		depth := c.rows.Depth
		sameGroup := row.IsCycle(depth) && depth == previous
		if chunk.Len() > 0 && !sameGroup && c.size != wholePhase && chunk.Full(c.size, c.slots) {
			break
		}
		previous = depth
		if c.phase.together {
			depth = row.Cyclic
		}
		row.AddFlags(c.rows.Encoded, c.phase.flags)
		chunk.Add(depth, c.rows.Key, c.rows.Encoded)
	}
	return c.rows.Err()
}

// runs cuts rows wherever one does not belong with the one before it.
func runs(rows []*row.Row, alike func(a, b *row.Row) bool) (cut [][]*row.Row) {
	for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
		for end < len(rows) && alike(rows[end-1], rows[end]) {
			end++
		}
		cut = append(cut, rows[start:end:end])
	}
	return cut
}

// sameGroup reports whether two neighbours are in one row.Group.
func sameGroup(a, b *row.Row) bool { return a.IsCyclic() && a.Depth == b.Depth }
