package spool

import "bytes"

// run gives frames in order, then nil.
type run interface{ next() ([]byte, error) }

// Cursor steps through records, merging sorted runs as it goes.
type Cursor struct {
	// Key and Value are the current record's, and are good until the next call of Next.
	Key, Value []byte

	waiting []run
	heap    []*head
	err     error
}

type head struct {
	high, low  uint64
	key, value []byte
	run        run
}

func newCursor(runs []run) *Cursor { return &Cursor{waiting: runs} }

// Next moves to the next record, and reports whether there is one. See Err.
func (c *Cursor) Next() bool {
	switch {
	case c.waiting != nil:
		for _, r := range c.waiting {
			if h := (&head{run: r}); c.advance(h) {
				c.heap = append(c.heap, h)
			}
		}
		c.waiting = nil
		for i := len(c.heap) / 2; i >= 0; i-- {
			c.sink(i)
		}
	case len(c.heap) > 0:
		if !c.advance(c.heap[0]) {
			last := len(c.heap) - 1
			c.heap[0], c.heap = c.heap[last], c.heap[:last]
		}
		c.sink(0)
	}
	if c.err != nil || len(c.heap) == 0 {
		return false
	}
	c.Key, c.Value = c.heap[0].key, c.heap[0].value
	return true
}

// Err is what ended the records early, if anything did.
func (c *Cursor) Err() error { return c.err }

func (c *Cursor) advance(h *head) bool {
	frame, err := h.run.next()
	if err != nil {
		c.err = err
	}
	if frame == nil {
		return false
	}
	h.key, h.value = splitFrame(frame)
	h.high, h.low = prefix(h.key)
	return true
}

func (c *Cursor) sink(i int) {
	for {
		child := 2*i + 1
		if child+1 < len(c.heap) && c.heap[child+1].before(c.heap[child]) {
			child++
		}
		if child >= len(c.heap) || !c.heap[child].before(c.heap[i]) {
			return
		}
		c.heap[i], c.heap[child] = c.heap[child], c.heap[i]
		i = child
	}
}

func (h *head) before(other *head) bool {
	if h.high != other.high {
		return h.high < other.high
	}
	if h.low != other.low {
		return h.low < other.low
	}
	return bytes.Compare(h.key, other.key) < 0
}
