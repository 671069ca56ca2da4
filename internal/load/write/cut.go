package write

import (
	"math"

	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// cutting says how a phase's rows are cut into chunks.
type cutting struct {
	parallel bool
	// queued says that the rows come from a compare.Queue; byDepth that each depth is a level, which needs those before it written.
	queued, byDepth bool
	// merges says that the depths are those of merges.
	merges bool
	// large says that chunkSize does not bound a chunk: rows that failed apart may succeed together.
	large bool
	// flags are set on every row.
	flags row.Flags
	// share, if there are shares, is the remainder of the positions to take.
	share, shares uint32
}

// cutter cuts rows into chunks. It stays on the first row not yet taken.
type cutter struct {
	cutting
	rows        *spool.Cursor
	more        bool
	size, slots int
}

// fill cuts the next chunk, and appends to ends where each of its levels but the last ends.
func (c *cutter) fill(chunk *row.Chunk, ends []int) []int {
	var previous uint32
	for chunk.Reset(); c.more; c.more = c.rows.Next() {
		if c.shares > 0 && row.PositionOf(c.rows.Value)%c.shares != c.share {
			continue
		}
		depth, key := uint32(0), c.rows.Key
		if c.queued {
			depth, key = compare.SplitQueued(key)
		}
		if chunk.Len() > 0 && !c.joins(chunk, previous, depth) {
			break
		}
		if chunk.Len() > 0 && c.byDepth && depth != previous {
			ends = append(ends, chunk.Len())
		}
		previous = depth
		row.AddFlags(c.rows.Value, c.flags)
		chunk.Add(key, c.rows.Value)
	}
	return ends
}

// joins reports whether a row goes into the chunk, after a row of the previous depth.
func (c *cutter) joins(chunk *row.Chunk, previous, depth uint32) bool {
	size := c.size
	switch {
	case depth == compare.Cyclic:
		return previous == depth // Rows that need each other go in one statement, however many they are.
	case c.large, c.merges && compare.MergesAfter(depth) >= fewLevels:
		// Merges that go together move a dependant once, not once each, so which do must not depend on chunkSize.
		size = math.MaxInt32
	case c.merges && depth != previous:
		return false
	}
	return !chunk.Full(size, c.slots)
}
