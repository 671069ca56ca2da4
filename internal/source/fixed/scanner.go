package fixed

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"longshore.dev/longshore/internal/source/record"
)

// padding is what fills a text out to its width: spaces, or COBOL's low values.
const padding = " \x00"

// Scanner reads the records of a file. Where it has no line ends, a record's line is its number.
type Scanner struct {
	*Layout
	window record.Window
	line   int64
	// decoder turns a part of a record into UTF-8. It is nil for lines, which are that already.
	decoder transform.Transformer
	decoded []byte
	// offsets locates each character of a line that is not ASCII, and its end.
	offsets []int
	last    []byte
}

// Lines reads UTF-8 text with a record on each line.
func (l *Layout) Lines(in io.Reader) *Scanner {
	return &Scanner{Layout: l, window: record.Window{In: in}}
}

// Records reads records of the layout's length, whose texts the decoder turns into UTF-8.
func (l *Layout) Records(in io.Reader, decoder transform.Transformer) *Scanner {
	return &Scanner{Layout: l, window: record.Window{In: in}, decoder: decoder}
}

// Scan implements record.Scanner.
func (s *Scanner) Scan(b *record.Block) error {
	next, add := s.nextLine, s.addLine
	if s.recordLength > 0 {
		next, add = s.nextRecord, s.addRecord
	}
	for !b.Full() {
		raw, err := next()
		if errors.Is(err, io.EOF) && b.Len() > 0 {
			return nil
		} else if err != nil {
			return err
		}
		s.line++
		if s.blank(raw) {
			continue
		}
		s.last = append(s.last[:0], raw...)
		if err := add(b, raw); err != nil {
			return err
		}
	}
	return nil
}

// blank reports whether a record is white space. The bytes of a packed or binary number are never that.
func (s *Scanner) blank(raw []byte) bool {
	return !slices.ContainsFunc(s.fields, field.stored) && len(bytes.TrimLeft(s.decode(raw), " \t")) == 0
}

// Last returns the whole text of the last record that was scanned.
func (s *Scanner) Last() string { return string(s.decode(s.last)) }

// Total reads a trailer's total of a field as that field's own digits are read.
func (s *Scanner) Total(field int, cell []byte) ([]byte, record.Kind) {
	if f := s.fields[field]; f.typ != text {
		if number, ok := appendZoned(nil, cell, f.decimals); ok {
			return number, record.Canonical
		}
	}
	return cell, record.Text
}

func (s *Scanner) nextLine() ([]byte, error) {
	for w := &s.window; ; {
		end := bytes.IndexAny(w.Text, "\r\n")
		switch {
		case end >= 0 && (end+1 < len(w.Text) || w.AtEOF):
			line, rest := w.Text[:end], w.Text[end+1:]
			if w.Text[end] == '\r' {
				rest = bytes.TrimPrefix(rest, []byte("\n"))
			}
			w.Text = rest
			return line, nil
		case w.AtEOF && len(w.Text) == 0:
			return nil, io.EOF
		case w.AtEOF && s.line == 0 && len(w.Text) >= 2*s.width, len(w.Text) >= record.MaxBytes:
			return nil, record.Refuse(s.line+1,
				"the record does not end in a line break: if the file has none, set source.recordLength")
		case w.AtEOF:
			line := w.Text
			w.Text = nil
			return line, nil
		}
		if err := w.Fill(); err != nil {
			return nil, err
		}
	}
}

func (s *Scanner) nextRecord() ([]byte, error) {
	w := &s.window
	for len(w.Text) < s.recordLength && !w.AtEOF {
		if err := w.Fill(); err != nil {
			return nil, err
		}
	}
	if len(w.Text) >= s.recordLength {
		raw := w.Text[:s.recordLength]
		w.Text = w.Text[s.recordLength:]
		return raw, nil
	}
	if len(bytes.Trim(w.Text, "\r\n\x1a")) == 0 {
		return nil, io.EOF
	}
	return nil, record.Refuse(s.line+1, "the last record has %d of %d bytes: the file is cut off, or source.recordLength is wrong",
		len(w.Text), s.recordLength)
}

func (s *Scanner) addLine(b *record.Block, line []byte) error {
	if err := record.CheckUTF8(line, s.line); err != nil {
		return err
	}
	length := utf8.RuneCount(line)
	s.offsets = s.offsets[:0]
	if length < len(line) {
		for offset := range string(line) {
			s.offsets = append(s.offsets, offset)
		}
	}
	offset := func(character int) int {
		switch {
		case character >= length:
			return len(line)
		case length < len(line):
			return s.offsets[character]
		}
		return character
	}
	var fault string
	excess := bytes.TrimRight(line[offset(s.width):], padding)
	if len(excess) > 0 || length < s.width && !s.pads {
		fault = fmt.Sprintf("has %d characters, the layout has %d", length, s.width)
	}
	if length < s.width && !s.pads {
		fault += " (see source.padRecords)"
	}
	for _, f := range s.fields {
		// Padding completes a text, but not a number. What is left out keeps the record short in a reject file too.
		if f.end > length && (!s.pads || f.typ != text && f.start < length) {
			fault = cmp.Or(fault, "ends in the middle of "+f.name)
			break
		}
		fault = cmp.Or(fault, f.add(b, line[offset(f.start):offset(f.end)]))
	}
	if len(excess) > 0 {
		b.Spans = append(b.Spans, b.Add(excess, record.Text))
	}
	b.Close(s.line, fault)
	return nil
}

func (s *Scanner) addRecord(b *record.Block, raw []byte) error {
	var fault string
	for _, f := range s.fields {
		cell := raw[f.start:f.end]
		if f.stored() {
			fault = cmp.Or(fault, s.addStored(b, f, cell))
			continue
		}
		cell = s.decode(cell)
		if !utf8.Valid(cell) {
			return &record.UnreadableError{Line: s.line, Cause: record.ErrNotUTF8}
		}
		// Each line end moves all the later records, so none of them can be trusted.
		if bytes.ContainsAny(cell, "\r\n") && bytes.ContainsAny(raw[f.start:f.end], "\r\n") {
			return record.Refuse(s.line,
				"%s holds a line break: leave source.recordLength out, or count the line's end as filler", f.name)
		}
		fault = cmp.Or(fault, f.add(b, cell))
	}
	b.Close(s.line, fault)
	return nil
}

// decode returns UTF-8 that is good until the next call, and invalid where the bytes were.
func (s *Scanner) decode(raw []byte) []byte {
	if s.decoder == nil {
		return raw
	}
	var err error
	s.decoded, _, err = transform.Append(s.decoder, s.decoded[:0], raw)
	if err != nil {
		return []byte{0xff}
	}
	return s.decoded
}

// add appends a cell that is text or zoned, and returns its fault, if any.
func (f field) add(b *record.Block, cell []byte) (fault string) {
	cell = bytes.TrimRight(cell, padding)
	var span record.Span
	switch start := len(b.Text); {
	case len(cell) == 0:
	case f.typ == text:
		span = b.Add(cell, record.Text)
	default:
		var ok bool
		b.Text, ok = appendZoned(b.Text, cell, f.decimals)
		if ok {
			span = f.number(b, start)
		} else {
			span = b.Add(cell, record.Text)
			fault = "has no zoned number in " + f.name
		}
	}
	b.Spans = append(b.Spans, span)
	return fault
}

// number makes a cell of the digits from start on. Those of a whole number may be a date, a time or a code,
// so they are a text for the column to read.
func (f field) number(b *record.Block, start int) record.Span {
	span := b.Since(start, record.Text)
	if slices.Contains(f.nulls, string(b.Of(span))) {
		return record.Span{}
	}
	if bytes.IndexByte(b.Of(span), '.') >= 0 {
		span.Kind = record.Canonical
	}
	return span
}

// addStored appends a cell that is packed or binary, and returns its fault, if any.
func (s *Scanner) addStored(b *record.Block, f field, cell []byte) (fault string) {
	read := appendPacked
	if f.typ == binary {
		read = appendBinary
	}
	start := len(b.Text)
	var ok bool
	b.Text, ok = read(b.Text, cell, f.decimals)
	var span record.Span
	switch {
	case ok:
		span = f.number(b, start)
	case len(bytes.Trim(s.decode(cell), padding)) > 0:
		b.Text = hex.AppendEncode(append(b.Text, `\x`...), cell)
		span = b.Since(start, record.Text)
		fault = "has no packed number in " + f.name
	}
	b.Spans = append(b.Spans, span)
	return fault
}
