package spool

import (
	"slices"
	"sync"
)

const (
	// mergeMemory is shared by the read buffers of all of a sorter's runs, within these bounds for each.
	mergeMemory               = 8 << 20
	smallestRead, largestRead = 4 << 10, 64 << 10
	// writeSize is how much of a run is written at a time.
	writeSize = 256 << 10
)

// Sorter orders records by key, bytewise. Equal keys come back in no set order.
type Sorter struct {
	file   scratchFile
	budget int

	mu sync.Mutex
	// The sorted runs are on disk if spilled, and in memory if held.
	spilled []stretch
	held    []buffer
	count   int64
}

// stretch is a part of the scratch file.
type stretch struct{ offset, end int64 }

// NewSorter returns a sorter whose writers each hold budget bytes before they spill into dir.
func NewSorter(dir string, budget int) *Sorter {
	return &Sorter{file: scratchFile{dir: dir}, budget: budget}
}

// Writer returns a new writer, to be closed before the sorter is read.
func (s *Sorter) Writer() *Writer { return &Writer{sorter: s} }

// Len counts the records of the writers that are closed.
func (s *Sorter) Len() int64 { return s.count }

// Bytes is their size.
func (s *Sorter) Bytes() int64 {
	size := s.file.size
	for _, held := range s.held {
		size += int64(len(held.data))
	}
	return size
}

// Read returns a cursor before the lowest key. It may be called again.
func (s *Sorter) Read() *Cursor {
	var runs []run
	for _, part := range s.spilled {
		readSize := min(max(mergeMemory/len(s.spilled), smallestRead), largestRead)
		runs = append(runs, &frames{file: &s.file, offset: part.offset, end: part.end, readSize: readSize})
	}
	for _, held := range s.held {
		runs = append(runs, &held)
	}
	return newCursor(runs)
}

// Close frees the memory and the scratch space.
func (s *Sorter) Close() {
	s.file.close()
	s.spilled = nil
	s.held = nil
}

// Writer adds records to a Sorter from one thread.
type Writer struct {
	sorter     *Sorter
	buffer     buffer
	out        []byte
	hasSpilled bool
}

// Add copies a record.
func (w *Writer) Add(key, value []byte) error {
	b := &w.buffer
	need := frameHeader + len(key) + len(value)
	if cap(b.data)-len(b.data) < need {
		// append would creep up on the budget by quarters, copying five times as much.
		b.data = slices.Grow(b.data, max(need, min(15*len(b.data), w.sorter.budget-len(b.data))))
	}
	if len(b.entries) == cap(b.entries) {
		b.entries = slices.Grow(b.entries, len(b.entries))
	}
	b.add(key, value)
	if len(b.data)+2*entrySize*len(b.entries) < w.sorter.budget {
		return nil
	}
	return w.spill()
}

// Close hands the writer's last records to the sorter.
func (w *Writer) Close() error {
	defer func() { *w = Writer{sorter: w.sorter} }()
	if len(w.buffer.entries) == 0 {
		return nil
	}
	if w.hasSpilled {
		return w.spill()
	}
	w.buffer.sort()
	w.buffer.spare = nil
	w.sorter.mu.Lock()
	defer w.sorter.mu.Unlock()
	w.sorter.count += int64(len(w.buffer.entries))
	w.sorter.held = append(w.sorter.held, w.buffer)
	return nil
}

// spill writes the buffer to the scratch file as a sorted run, and empties it.
func (w *Writer) spill() error {
	b := &w.buffer
	b.sort()
	start, err := w.sorter.file.reserve(len(b.data))
	if err != nil {
		return err
	}
	end := start
	for i, e := range b.entries {
		w.out = append(w.out, b.frame(e)...)
		if len(w.out) < writeSize && i < len(b.entries)-1 {
			continue
		}
		if err := w.sorter.file.writeAt(w.out, end); err != nil {
			return err
		}
		end += int64(len(w.out))
		w.out = w.out[:0]
	}
	w.sorter.mu.Lock()
	defer w.sorter.mu.Unlock()
	w.sorter.spilled = append(w.sorter.spilled, stretch{start, end})
	w.sorter.count += int64(len(b.entries))
	w.hasSpilled = true
	b.data = b.data[:0]
	b.entries = b.entries[:0]
	return nil
}
