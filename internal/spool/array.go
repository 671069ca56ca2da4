package spool

import (
	"errors"
	"io"
	"sync/atomic"
)

// Array is bytes on the scratch disk that any number of threads write and read by offset. What nobody has written is zero.
type Array struct {
	file    scratchFile
	written atomic.Bool
}

// NewArray returns an array that takes no space until it is written.
func NewArray(dir string) *Array { return &Array{file: scratchFile{dir: dir}} }

// IsEmpty reports whether nothing has been written.
func (a *Array) IsEmpty() bool { return !a.written.Load() }

// Write puts data at an offset.
func (a *Array) Write(data []byte, offset int64) error {
	if _, err := a.file.reserve(0); err != nil {
		return err
	}
	a.written.Store(true)
	return a.file.writeAt(data, offset)
}

// Read fills data from an offset.
func (a *Array) Read(data []byte, offset int64) error {
	clear(data)
	if a.IsEmpty() {
		return nil
	}
	if _, err := a.file.file.ReadAt(data, offset); !errors.Is(err, io.EOF) {
		return a.file.explain(err)
	}
	return nil
}

// Close frees the scratch space.
func (a *Array) Close() { a.file.close() }
