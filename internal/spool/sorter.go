package spool

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
)

// mergeMemory is shared by the read buffers of all of a sorter's runs.
const mergeMemory = 8 << 20

// Sorter orders records by key, bytewise. Equal keys come back in no set order.
type Sorter struct {
	file   scratchFile
	budget int

	mu      sync.Mutex
	spilled []stretch
	held    []sortedBuffer
	count   int64
}

// stretch is a sorted run on disk: its records, then the prefixes of their keys as records of their own.
type stretch struct{ offset, prefixes, end int64 }

// NewSorter returns a sorter whose writers each hold budget bytes before they spill into dir.
func NewSorter(dir string, budget int) *Sorter {
	return &Sorter{file: scratchFile{dir: dir}, budget: budget}
}

// Writer adds records to a Sorter from one thread.
type Writer struct {
	sorter         *Sorter
	data           []byte
	entries, spare []entry
	out            []byte
	hasSpilled     bool
	// fetched keeps the compiler from dropping a read that only warms the processor's cache.
	fetched byte
}

// entry sorts in place of its record, which it touches only when the first 16 bytes of two keys tie.
type entry struct {
	high, low    uint64
	offset, size uint32
}

const entrySize, prefixSize = 24, 16

// Writer returns a new writer, to be closed before the sorter is read.
func (s *Sorter) Writer() *Writer { return &Writer{sorter: s} }

// Add copies a record.
func (w *Writer) Add(key, value []byte) error {
	high, low := prefix(key)
	need := frameHeader + len(key) + len(value)
	w.entries = append(w.entries, entry{high, low, uint32(len(w.data)), uint32(need)})
	if cap(w.data)-len(w.data) < need {
		// append would creep up on the budget by quarters, copying five times as much.
		w.data = slices.Grow(w.data, max(need, min(3*len(w.data), w.sorter.budget-len(w.data))))
	}
	w.data = appendFrame(w.data, key, value)
	if len(w.data)+2*entrySize*len(w.entries) < w.sorter.budget {
		return nil
	}
	return w.spill()
}

func prefix(key []byte) (high, low uint64) {
	if len(key) < prefixSize {
		var padded [prefixSize]byte
		copy(padded[:], key)
		key = padded[:]
	}
	return binary.BigEndian.Uint64(key), binary.BigEndian.Uint64(key[8:])
}

// Close hands the writer's last records to the sorter.
func (w *Writer) Close() (err error) {
	if w.hasSpilled && len(w.entries) > 0 {
		err = w.spill()
	} else if len(w.entries) > 0 {
		w.sort()
		w.sorter.mu.Lock()
		defer w.sorter.mu.Unlock()
		w.sorter.count += int64(len(w.entries))
		w.sorter.held = append(w.sorter.held, sortedBuffer{w.data, w.entries})
	}
	w.data, w.entries, w.spare, w.out = nil, nil, nil, nil
	return err
}

func (w *Writer) spill() error {
	w.sort()
	size := len(w.data) + (frameHeader+prefixSize)*len(w.entries)
	start, err := w.sorter.file.reserve(size)
	if err != nil {
		return err
	}
	offset := start
	flush := func(least int) (err error) {
		if len(w.out) >= least {
			err = w.sorter.file.writeAt(w.out, offset)
			offset, w.out = offset+int64(len(w.out)), w.out[:0]
		}
		return err
	}
	const window = 64
	for some := range slices.Chunk(w.entries, window) {
		for _, e := range some {
			w.fetched ^= w.data[e.offset] ^ w.data[e.offset+e.size-1]
		}
		for _, e := range some {
			w.out = append(w.out, w.data[e.offset:][:e.size]...)
		}
		err = cmp.Or(err, flush(logBuffer/4))
	}
	for _, e := range w.entries {
		w.out = e.appendPrefix(w.out)
		err = cmp.Or(err, flush(logBuffer/4))
	}
	if err = cmp.Or(err, flush(0)); err != nil {
		return err
	}
	w.sorter.mu.Lock()
	defer w.sorter.mu.Unlock()
	w.sorter.spilled = append(w.sorter.spilled, stretch{start, start + int64(len(w.data)), offset})
	w.sorter.count += int64(len(w.entries))
	w.data, w.entries, w.hasSpilled = w.data[:0], w.entries[:0], true
	return nil
}

func (e entry) appendPrefix(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, prefixSize)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, e.high), e.low)
}

// sort is a radix sort on those of the 16 prefix bytes that vary, which for
// integer keys are few. Ties are then settled on the whole key.
func (w *Writer) sort() {
	var varyingHigh, varyingLow uint64
	for _, e := range w.entries {
		varyingHigh |= e.high ^ w.entries[0].high
		varyingLow |= e.low ^ w.entries[0].low
	}
	w.spare = slices.Grow(w.spare[:0], len(w.entries))[:len(w.entries)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(varyingLow>>shift) != 0 {
			w.distribute(0, 0xff<<shift, shift)
		}
	}
	for shift := 0; shift < 64; shift += 8 {
		if byte(varyingHigh>>shift) != 0 {
			w.distribute(0xff<<shift, 0, shift)
		}
	}
	for rest := w.entries; len(rest) > 0; {
		tied := 1
		for tied < len(rest) && rest[tied].high == rest[0].high && rest[tied].low == rest[0].low {
			tied++
		}
		if tied > 1 {
			slices.SortFunc(rest[:tied], func(a, b entry) int {
				keyA, _ := splitFrame(w.data[a.offset:])
				keyB, _ := splitFrame(w.data[b.offset:])
				return bytes.Compare(keyA, keyB)
			})
		}
		rest = rest[tied:]
	}
}

// distribute is one stable pass of the radix sort, on the byte that the masks select.
func (w *Writer) distribute(highMask, lowMask uint64, shift int) {
	var starts [256]int
	for _, e := range w.entries {
		starts[byte((e.high&highMask|e.low&lowMask)>>shift)]++
	}
	total := 0
	for digit, count := range starts {
		starts[digit] = total
		total += count
	}
	for _, e := range w.entries {
		digit := byte((e.high&highMask | e.low&lowMask) >> shift)
		w.spare[starts[digit]] = e
		starts[digit]++
	}
	w.entries, w.spare = w.spare, w.entries
}

type sortedBuffer struct {
	data    []byte
	entries []entry
}

func (b *sortedBuffer) next() ([]byte, error) {
	if len(b.entries) == 0 {
		return nil, nil
	}
	frame := b.data[b.entries[0].offset:]
	b.entries = b.entries[1:]
	return frame, nil
}

// Len counts the records of the writers that are closed.
func (s *Sorter) Len() int64 { return s.count }

// Read returns a cursor before the lowest key. It may be called again.
func (s *Sorter) Read() *Cursor {
	return s.merge(func(part stretch) (int64, int64) { return part.offset, part.prefixes })
}

func (s *Sorter) merge(within func(stretch) (offset, end int64)) *Cursor {
	var runs []run
	for _, part := range s.spilled {
		run := &frames{file: &s.file, readSize: min(max(mergeMemory/len(s.spilled), 4<<10), logBuffer/16)}
		run.offset, run.end = within(part)
		runs = append(runs, run)
	}
	for _, buffer := range s.held {
		runs = append(runs, &buffer)
	}
	return newCursor(runs)
}

// SurelyDistinct reports whether the keys all differ within their first 16 bytes. It reads only those.
func (s *Sorter) SurelyDistinct() (bool, error) {
	prefixes := s.merge(func(part stretch) (int64, int64) { return part.prefixes, part.end })
	var high, low uint64
	for first := true; prefixes.Next(); first = false {
		next := prefixes.heap[0]
		if !first && next.high == high && next.low == low {
			return false, nil
		}
		high, low = next.high, next.low
	}
	return true, prefixes.Err()
}

// Close frees the memory and the scratch space.
func (s *Sorter) Close() {
	s.file.close()
	s.spilled, s.held = nil, nil
}
