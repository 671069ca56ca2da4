package jsonl

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"longshore.dev/longshore/internal/source/record"
)

// lines finds the records at the top of a text. Where each keeps to its line, a malformed one spoils no other.
type lines struct {
	window record.Window
	line   int64
	// A file is spread when its objects do not keep to a line each. There
	// brackets find their ends, and inArray says that a ] is still to come.
	judged, spread, inArray bool
	// lineBreak is LF, or CR in a file that starts with none.
	lineBreak byte
}

// spreadStart is the start of an array of objects, or of an indented object.
var spreadStart = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{[ \t\r]*\n\s*")`)

func newLines(in io.Reader, line int64) *lines {
	return &lines{window: record.Window{In: in}, line: line, lineBreak: '\n'}
}

func (s *lines) each(yield func(object []byte, line int64) bool) error {
	for {
		object, line, err := s.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !yield(object, line):
			return errStopped
		}
	}
}

// next returns the text of the next record, and its line.
func (s *lines) next() ([]byte, int64, error) {
	w := &s.window
	for {
		if !s.judged && (len(w.Text) > 0 || w.AtEOF) {
			s.judged = true
			s.spread = spreadStart.Match(w.Text)
			if !bytes.Contains(w.Text, []byte("\n")) && bytes.Contains(w.Text, []byte("}\r{")) {
				s.lineBreak = '\r'
			}
		}
		s.skipSeparators()
		end := bytes.IndexByte(w.Text, s.lineBreak)
		if s.spread && len(w.Text) > 0 {
			if w.Text[0] != '{' {
				return nil, 0, record.Refuse(s.line, "a JSON object should start here")
			}
			end, _ = nestedEnd(w.Text, 0)
		} else if end < 0 && w.AtEOF && len(w.Text) > 0 {
			end = len(w.Text)
		}
		switch {
		case end >= 0:
			object, line := w.Text[:end], s.line
			w.Text = w.Text[end:]
			if s.spread {
				s.line += record.LineBreaks(object)
			}
			return object, line, nil
		case w.AtEOF && (len(w.Text) > 0 || s.inArray):
			return nil, 0, &record.UnreadableError{Line: s.line, Cause: io.ErrUnexpectedEOF}
		case w.AtEOF:
			return nil, 0, io.EOF
		case len(w.Text) >= record.MaxBytes:
			return nil, 0, record.TooLong(s.line)
		}
		if err := w.Fill(); err != nil {
			return nil, 0, err
		}
	}
}

func (s *lines) skipSeparators() {
	for w := &s.window; len(w.Text) > 0; w.Text = w.Text[1:] {
		switch c := w.Text[0]; {
		case c == s.lineBreak:
			s.line++
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
		case s.spread && c == ',' && s.inArray:
		case s.spread && (c == '[' && !s.inArray || c == ']' && s.inArray):
			s.inArray = !s.inArray
		default:
			return
		}
	}
}
