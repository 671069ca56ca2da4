package row

import "slices"

// A chunk's bounds in bytes: the worker budgets in bytes, so wide rows shorten it.
const (
	bytesPerRow   = 1 << 10
	smallestChunk = 4 << 20
	largestChunk  = 64 << 20
	// What a row costs beyond its encoding: its Row, and a slice for each value.
	rowOverhead, valueOverhead = 320, 24
)

// Chunk holds copies of encoded rows, and reuses its memory from one filling to the next.
type Chunk struct {
	data   []byte
	ends   []int
	depths []uint32
	rows   []Row
	values [][]byte
}

// Reset empties the chunk.
func (c *Chunk) Reset() { c.data, c.ends, c.depths = c.data[:0], c.ends[:0], c.depths[:0] }

// Len counts the rows.
func (c *Chunk) Len() int { return len(c.ends) / 2 }

// Add copies in a row.
func (c *Chunk) Add(depth uint32, key, encoded []byte) {
	c.depths = append(c.depths, depth)
	if size := len(key) + len(encoded); cap(c.data)-len(c.data) < size {
		c.data = slices.Grow(c.data, size+len(c.data)) // append would grow by quarters, copying five times as much.
	}
	c.data = append(append(c.data, key...), encoded...)
	c.ends = append(c.ends, len(c.data)-len(encoded), len(c.data))
}

// Full reports whether the chunk has size rows of so many slots, or the bytes allowed for them.
func (c *Chunk) Full(size, slots int) bool {
	// The encoding counts twice: it is copied once more on its way to the server.
	used := 2*len(c.data) + c.Len()*(rowOverhead+slots*valueOverhead)
	return c.Len() >= size || used >= ChunkBytes(size)
}

// ChunkBytes is the memory allowed for a chunk of so many rows.
func ChunkBytes(size int) int { return min(max(size*bytesPerRow, smallestChunk), largestChunk) }

// Rows decodes the rows. They are good until the chunk is next changed or decoded.
func (c *Chunk) Rows(slots int) []*Row {
	c.rows = slices.Grow(c.rows[:0], c.Len())[:c.Len()]
	c.values = slices.Grow(c.values[:0], c.Len()*slots)[:c.Len()*slots]
	rows := make([]*Row, c.Len())
	start := 0
	for i := range rows {
		keyEnd, end := c.ends[2*i], c.ends[2*i+1]
		rows[i] = &c.rows[i]
		rows[i].Values = c.values[i*slots : i*slots : (i+1)*slots]
		rows[i].Decode(c.data[start:keyEnd:keyEnd], c.data[keyEnd:end])
		rows[i].Depth = c.depths[i]
		start = end
	}
	return rows
}

// Where returns the rows for which keep is true. The result may share the memory of rows.
func Where(rows []*Row, keep func(*Row) bool) []*Row {
	first := slices.IndexFunc(rows, func(r *Row) bool { return !keep(r) })
	if first < 0 {
		return slices.Clip(rows)
	}
	kept := rows[:first:first]
	for _, r := range rows[first+1:] {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}
