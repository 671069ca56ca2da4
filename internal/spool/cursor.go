package spool

import (
	"bytes"
	"container/heap"
)

// run gives frames in order, then nil.
type run interface{ next() ([]byte, error) }

// Cursor steps through records, merging sorted runs as it goes.
type Cursor struct {
	// Key and Value are the current record's, and are good until the next call of Next.
	Key, Value []byte

	// unread holds the runs until the first call of Next.
	unread []run
	heads  heads
	err    error
}

// head is a run and its current record.
type head struct {
	key, value []byte
	run        run
}

func newCursor(runs []run) *Cursor { return &Cursor{unread: runs} }

// Next moves to the next record, and reports whether there is one. See Err.
func (c *Cursor) Next() bool {
	if len(c.heads) > 0 {
		if c.advance(c.heads[0]) {
			heap.Fix(&c.heads, 0)
		} else {
			heap.Pop(&c.heads)
		}
	}
	for _, r := range c.unread {
		h := &head{run: r}
		if c.advance(h) {
			heap.Push(&c.heads, h)
		}
	}
	c.unread = nil
	if c.err != nil || len(c.heads) == 0 {
		return false
	}
	c.Key, c.Value = c.heads[0].key, c.heads[0].value
	return true
}

// Err is what ended the records early, if anything did.
func (c *Cursor) Err() error { return c.err }

// advance moves a head to its run's next record, and reports whether there is one.
func (c *Cursor) advance(h *head) bool {
	frame, err := h.run.next()
	if err != nil {
		c.err = err
	}
	if frame == nil {
		return false
	}
	h.key, h.value = splitFrame(frame)
	return true
}

// heads is a heap with the lowest key on top.
type heads []*head

func (h *heads) Len() int           { return len(*h) }
func (h *heads) Less(i, j int) bool { return bytes.Compare((*h)[i].key, (*h)[j].key) < 0 }
func (h *heads) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *heads) Push(x any)         { *h = append(*h, x.(*head)) } //nolint:forcetypeassert // Only Next pushes.

func (h *heads) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
