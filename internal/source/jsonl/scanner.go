// Package jsonl reads JSON objects as records: one on each line, or the
// elements of one array. A nested value stays JSON text.
package jsonl

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"longshore.dev/longshore/internal/source/record"
)

// Scanner reads records from UTF-8 text.
type Scanner struct {
	window record.Window
	line   int64
	parser
	// A file is spread when its objects do not keep to a line each. There
	// brackets find their ends, and inArray says that a ] is still to come.
	judged, spread, inArray bool
	// lineBreak is LF, or CR in a file that starts with none.
	lineBreak byte
}

// spreadStart is the start of an array of objects, or of an indented object.
var spreadStart = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{[ \t\r]*\n\s*")`)

// NewScanner reads the given fields, which Fields has found in the same text.
func NewScanner(in io.Reader, line int64, fields []record.Field) *Scanner {
	s := &Scanner{window: record.Window{In: in}, line: line, lineBreak: '\n', parser: parser{index: map[string]int{}}}
	for _, field := range fields {
		s.add(field.Name)
	}
	return s
}

// Fields returns every key that a text's objects have, in order of appearance.
func Fields(in io.Reader, line int64) ([]record.Field, error) {
	s := NewScanner(in, line, nil)
	for {
		object, line, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if s.learn(object); len(s.names) > record.MaxFields {
			return nil, record.TooWide(line)
		}
	}
	if len(s.names) == 0 && s.malformed {
		return nil, record.Refuse(line, "no line is a JSON object: check source.format")
	}
	fields := make([]record.Field, len(s.names))
	for i, name := range s.names {
		fields[i] = record.Field{Name: name, Partial: s.partial[i]}
	}
	return fields, nil
}

// Scan implements record.Scanner.
func (s *Scanner) Scan(b *record.Block) error {
	for !b.Full() {
		object, line, err := s.next()
		if errors.Is(err, io.EOF) && b.Len() > 0 {
			return nil
		} else if err != nil {
			return err
		}
		if err := record.CheckUTF8(object, line); err != nil {
			return err
		}
		cells, start := b.OpenAbsent(max(len(s.names), 1)), len(b.Text)
		var fault string
		if b.Text, fault = s.parse(object, b.Text, cells); fault != "" {
			// There are no cells to keep, so the whole line is kept as the first.
			clear(cells)
			b.Text = append(b.Text[:start], object...)
			cells[0] = b.Since(start, record.Text)
		}
		b.Close(line, fault)
	}
	return nil
}

// next returns the text of the next record, and its line.
func (s *Scanner) next() ([]byte, int64, error) {
	w := &s.window
	for {
		if !s.judged && (len(w.Text) > 0 || w.AtEOF) {
			s.judged, s.spread = true, spreadStart.Match(w.Text)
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
			if w.Text = w.Text[end:]; s.spread {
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

func (s *Scanner) skipSeparators() {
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
