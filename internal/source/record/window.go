package record

import (
	"errors"
	"io"
)

const firstWindow = 16 << 10

// Window is the part of a text that has been read but not yet scanned.
type Window struct {
	In    io.Reader
	Text  []byte
	AtEOF bool

	buffer []byte
}

// Fill reads on. It reads a set amount, so that blocks do not depend on how reads fall.
func (w *Window) Fill() error {
	if len(w.buffer) < BlockBytes || len(w.Text) == len(w.buffer) {
		w.buffer = make([]byte, max(firstWindow, 2*len(w.buffer)))
	}
	n := copy(w.buffer, w.Text)
	for end := min(len(w.buffer), n+max(n, BlockBytes)); n < end && !w.AtEOF; {
		// Not io.ReadFull: its ErrUnexpectedEOF would hide that of a cut-off archive.
		more, err := w.In.Read(w.buffer[n:end])
		n += more
		w.AtEOF = errors.Is(err, io.EOF)
		if err != nil && !w.AtEOF {
			return err
		}
	}
	w.Text = w.buffer[:n]
	return nil
}
