package work

import "longshore.dev/longshore/internal/load/row"

// ReadAtOnce is how many rows are read together. It is not chunkSize, so that no verdict can depend on that.
const ReadAtOnce = 5000

// EachChunk hands over all the work's rows, of so many slots, some at a time. They are good only during the call.
func (w *Work) EachChunk(slots int, visit func([]*row.Row) error) error {
	for _, part := range w.parts() {
		if err := part.EachChunk(slots, visit); err != nil {
			return err
		}
	}
	return nil
}

// EachChunk is Work.EachChunk for one part.
func (r Rows) EachChunk(slots int, visit func([]*row.Row) error) error {
	var chunk row.Chunk
	cursor := r.Read()
	for cursor.Fill(&chunk, slots) {
		if err := visit(chunk.Rows(slots)); err != nil {
			return err
		}
	}
	return cursor.Err()
}

// Fill puts the next rows into a chunk, and reports whether there were any.
func (c *Cursor) Fill(chunk *row.Chunk, slots int) bool {
	chunk.Reset()
	for !chunk.Full(ReadAtOnce, slots) && c.Next() {
		chunk.Add(c.Depth, c.Key, c.Encoded)
	}
	return chunk.Len() > 0
}
