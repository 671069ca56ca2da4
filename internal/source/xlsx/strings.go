package xlsx

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

// shelfMemory is how much of a shelf stays in memory.
const shelfMemory = 16 << 20

// sharedStrings is the table of texts that cells refer to by number.
type sharedStrings struct {
	count int
	// ends holds eight bytes for each string: where it ends in text.
	text, ends shelf
}

func newSharedStrings(scratch string) sharedStrings {
	return sharedStrings{text: shelf{dir: scratch}, ends: shelf{dir: scratch, head: make([]byte, 8), size: 8}}
}

func (w *Workbook) loadStrings(part string) error {
	t, err := w.open(part)
	s := &w.strings
	var text []byte
	for err == nil {
		err = t.Next()
		if err != nil || !t.Opens("si") {
			continue
		}
		text, err = t.appendRuns(text[:0], "si")
		if err == nil {
			s.count++
			err = s.text.add(text)
		}
		if err == nil {
			err = s.ends.add(binary.LittleEndian.AppendUint64(text[:0], uint64(s.text.size)))
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return errors.Join(s.text.flush(), s.ends.flush())
}

func (s *sharedStrings) appendString(dst []byte, index int) ([]byte, error) {
	if index < 0 || index >= s.count {
		return dst, errDamaged
	}
	start := len(dst)
	dst, err := s.ends.appendRange(dst, 8*int64(index), 8*int64(index)+16)
	if err != nil {
		return dst, err
	}
	from, to := binary.LittleEndian.Uint64(dst[start:]), binary.LittleEndian.Uint64(dst[start+8:])
	return s.text.appendRange(dst[:start], int64(from), int64(to))
}

func (s *sharedStrings) close() {
	s.text.close()
	s.ends.close()
}

// shelf is a run of bytes whose start is in memory and whose rest is on the scratch disk.
type shelf struct {
	dir  string
	size int64
	head []byte
	tail *os.File
	out  *bufio.Writer
	// page is the part of tail last read, from pageStart: strings are mostly wanted in order.
	page      []byte
	pageStart int64
}

const pageSize = 2 << 10

func (s *shelf) add(p []byte) (err error) {
	s.size += int64(len(p))
	n := min(len(p), shelfMemory-len(s.head))
	s.head = append(s.head, p[:n]...)
	if n == len(p) {
		return nil
	}
	if s.tail == nil {
		if s.tail, err = os.CreateTemp(s.dir, "strings-"); err != nil {
			return err
		}
		s.out = bufio.NewWriterSize(s.tail, 64<<10)
	}
	_, err = s.out.Write(p[n:])
	return err
}

func (s *shelf) flush() error {
	if s.out == nil {
		return nil
	}
	return s.out.Flush()
}

func (s *shelf) appendRange(dst []byte, from, to int64) ([]byte, error) {
	dst = append(dst, s.head[min(from, int64(len(s.head))):min(to, int64(len(s.head)))]...)
	from, to = max(from-shelfMemory, 0), to-shelfMemory
	if to <= from {
		return dst, nil
	}
	if from < s.pageStart || to > s.pageStart+int64(len(s.page)) {
		size := min(max(to-from, pageSize), s.size-shelfMemory-from)
		s.page, s.pageStart = slices.Grow(s.page[:0], int(size))[:size], from
		if _, err := s.tail.ReadAt(s.page, from); err != nil {
			return dst, err
		}
	}
	return append(dst, s.page[from-s.pageStart:to-s.pageStart]...), nil
}

func (s *shelf) close() {
	if s.tail != nil {
		s.tail.Close()
		os.Remove(s.tail.Name())
	}
}
