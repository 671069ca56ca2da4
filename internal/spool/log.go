// Package spool holds more records than fit in memory: in the order written
// (Log), or sorted by key (Sorter). Small inputs never touch the disk.
package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"longshore.dev/longshore/internal/fault"
)

const (
	frameHeader = 8
	logBuffer   = 1 << 20
)

// A frame is a key's length, a value's length, the key and the value.
func appendFrame(dst, key, value []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(key))|uint64(len(value))<<32)
	return append(append(dst, key...), value...)
}

func frameSize(frame []byte) int {
	return frameHeader + int(binary.LittleEndian.Uint32(frame)) + int(binary.LittleEndian.Uint32(frame[4:]))
}

func splitFrame(frame []byte) (key, value []byte) {
	keyEnd := frameHeader + int(binary.LittleEndian.Uint32(frame))
	end := frameSize(frame)
	return frame[frameHeader:keyEnd:keyEnd], frame[keyEnd:end:end]
}

// scratchFile is created on first use, and written by any number of threads at once.
type scratchFile struct {
	dir  string
	mu   sync.Mutex
	file *os.File
	size int64
}

// reserve returns the offset of size bytes that only the caller will write.
func (s *scratchFile) reserve(size int) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, "spool-")
		if err != nil {
			return 0, s.explain(err)
		}
		// Without a name, the rows leave the disk however the process ends. Windows refuses; see close.
		// A pod's scratch space goes with the pod, and the kubelet counts only named files against its limit.
		if !strings.HasPrefix(s.dir, PodDir) {
			_ = os.Remove(file.Name())
		}
		s.file = file
	}
	s.size += int64(size)
	return s.size - int64(size), nil
}

func (s *scratchFile) writeAt(data []byte, offset int64) error {
	_, err := s.file.WriteAt(data, offset)
	return s.explain(err)
}

func (s *scratchFile) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fault.New("ScratchFull", "the scratch disk is full: a load needs about three times its uncompressed source there")
	}
	return fmt.Errorf("using scratch space: %w", err)
}

func (s *scratchFile) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}

// frames reads a stretch of a scratch file, then a tail that is still in memory.
type frames struct {
	file        *scratchFile
	offset, end int64
	tail        []byte
	buffer      []byte
	unread      []byte
	readSize    int
}

// next returns nil at the end. The frame is good until the next call.
func (f *frames) next() ([]byte, error) {
	for {
		need := frameHeader
		if len(f.unread) >= frameHeader {
			need = frameSize(f.unread)
		}
		if len(f.unread) >= need {
			frame := f.unread[:need]
			f.unread = f.unread[need:]
			return frame, nil
		}
		switch {
		case f.offset < f.end:
			if err := f.fill(need); err != nil {
				return nil, err
			}
		case len(f.unread) > 0:
			return nil, f.file.explain(io.ErrUnexpectedEOF)
		case len(f.tail) > 0:
			f.unread = f.tail
			f.tail = nil
		default:
			return nil, nil
		}
	}
}

func (f *frames) fill(need int) error {
	kept := len(f.unread)
	size := int(min(int64(max(need, f.readSize)), int64(kept)+f.end-f.offset))
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	copy(f.buffer, f.unread)
	_, err := f.file.file.ReadAt(f.buffer[kept:], f.offset)
	f.offset += int64(size - kept)
	f.unread = f.buffer
	return f.file.explain(err)
}

// Log keeps records in the order written. One thread writes; then any may read.
type Log struct {
	file    scratchFile
	pending []byte
	count   int64
}

// NewLog returns a log that spills into dir.
func NewLog(dir string) *Log { return &Log{file: scratchFile{dir: dir}} }

// Add copies a record to the end.
func (l *Log) Add(key, value []byte) error {
	l.count++
	l.pending = appendFrame(l.pending, key, value)
	if len(l.pending) < logBuffer {
		return nil
	}
	offset, err := l.file.reserve(len(l.pending))
	if err != nil {
		return err
	}
	err = l.file.writeAt(l.pending, offset)
	l.pending = l.pending[:0]
	return err
}

// Len counts the records.
func (l *Log) Len() int64 { return l.count }

// Bytes is the size of the records.
func (l *Log) Bytes() int64 { return l.file.size + int64(len(l.pending)) }

// Mark is a place in a log.
type Mark struct{ size, count int64 }

// Mark returns the log's present end.
func (l *Log) Mark() Mark { return Mark{l.Bytes(), l.count} }

// Rewind forgets the records added since the mark.
func (l *Log) Rewind(mark Mark) {
	l.file.size = min(l.file.size, mark.size)
	l.pending = l.pending[:mark.size-l.file.size]
	l.count = mark.count
}

// Read returns a cursor before the first record.
func (l *Log) Read() *Cursor {
	return newCursor([]run{&frames{file: &l.file, end: l.file.size, tail: l.pending, readSize: logBuffer / 4}})
}

// Close frees the scratch space.
func (l *Log) Close() {
	l.file.close()
	l.pending = nil
}

// PodDir is where a pod has its scratch space.
const PodDir = "/mnt/longshore/scratch"
