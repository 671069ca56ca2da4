package jsonl

import (
	"bytes"
	"io"

	"longshore.dev/longshore/internal/source/record"
)

// walker steps through JSON of any size. It holds only the value that it is asked to take.
type walker struct {
	window record.Window
	line   int64
	depth  int
}

// within starts a walker on a value that another has taken.
func (w *walker) within(value []byte, line int64) *walker {
	return &walker{window: record.Window{Text: value, AtEOF: true}, line: line, depth: w.depth}
}

func (w *walker) malformed() error { return record.Refuse(w.line, "this is not valid JSON") }

func (w *walker) cutOff() error {
	return &record.UnreadableError{Line: w.line, Cause: io.ErrUnexpectedEOF}
}

// peek returns the next byte that is not white space, or 0 at the end.
func (w *walker) peek() (byte, error) {
	for {
		if at := skipSpace(w.window.Text, 0); at > 0 {
			w.skip(at)
		}
		if len(w.window.Text) > 0 {
			return max(w.window.Text[0], 1), nil
		}
		if w.window.AtEOF {
			return 0, nil
		}
		if err := w.window.Fill(); err != nil {
			return 0, err
		}
	}
}

func (w *walker) skip(n int) {
	w.line += int64(bytes.Count(w.window.Text[:n], []byte("\n")))
	w.window.Text = w.window.Text[n:]
}

// expect steps over one of some marks, and returns which.
func (w *walker) expect(marks string) (byte, error) {
	c, err := w.peek()
	switch {
	case err != nil:
		return 0, err
	case c == 0:
		return 0, w.cutOff()
	case bytes.IndexByte([]byte(marks), c) < 0:
		return 0, w.malformed()
	}
	w.skip(1)
	return c, nil
}

// take returns the text of the next value, and the line on which it starts.
func (w *walker) take() (value []byte, line int64, err error) {
	if _, err := w.peek(); err != nil {
		return nil, 0, err
	}
	for {
		text := w.window.Text
		switch end := valueEnd(text, w.window.AtEOF); {
		case end > 0:
			line = w.line
			w.skip(end)
			return text[:end], line, nil
		case end == 0:
			return nil, 0, w.malformed()
		case w.window.AtEOF:
			return nil, 0, w.cutOff()
		case len(text) >= record.MaxBytes:
			return nil, 0, record.TooLong(w.line)
		}
		if err := w.window.Fill(); err != nil {
			return nil, 0, err
		}
	}
}

// valueEnd returns the length of the value that text starts with, or -1 if that may go on.
func valueEnd(text []byte, atEOF bool) int {
	if len(text) == 0 {
		return -1
	}
	switch text[0] {
	case '{', '[':
		end, _ := nestedEnd(text, 0)
		return end
	case '"':
		for at := 1; at < len(text); at++ {
			switch text[at] {
			case '"':
				return at + 1
			case '\\':
				at++
			}
		}
		return -1
	}
	end := bytes.IndexAny(text, " \t\r\n,:[]{}\"")
	if end < 0 && atEOF {
		return len(text)
	}
	return end
}

// each calls visit at every part of the object or array that comes next. visit must step over that part.
func (w *walker) each(brackets string, visit func() error) error {
	w.depth++
	defer func() { w.depth-- }()
	if w.depth > record.MaxDepth {
		return record.Refuse(w.line, "the JSON %s", tooDeep)
	}
	w.skip(1)
	if c, err := w.peek(); err != nil || c == brackets[1] {
		w.skip(min(1, len(w.window.Text)))
		return err
	}
	for {
		if err := visit(); err != nil {
			return err
		}
		if c, err := w.expect("," + brackets[1:]); err != nil || c != ',' {
			return err
		}
	}
}

func (w *walker) elements(visit func() error) error { return w.each("[]", visit) }

// members calls visit with each key of an object, before its value.
func (w *walker) members(visit func(key []byte) error) error {
	var key []byte
	return w.each("{}", func() error {
		quoted, _, err := w.take()
		if err != nil {
			return err
		}
		var end int
		key, end = appendString(key[:0], quoted, 1)
		if quoted[0] != '"' || end < 0 {
			return w.malformed()
		}
		if _, err := w.expect(":"); err != nil {
			return err
		}
		return visit(key)
	})
}

// values calls visit at each value at the top of the text.
func (w *walker) values(visit func() error) error {
	for {
		if c, err := w.peek(); err != nil || c == 0 {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
}
