// Package csv splits delimited text into records. Unlike encoding/csv it keeps
// line breaks inside quotes as they are, tells "" from an empty cell, and
// carries on after a malformed record.
package csv

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math/bits"
	"strings"

	"longshore.dev/longshore/internal/source/record"
)

// Dialect is how a file marks its fields.
type Dialect struct {
	Delimiter string
	// Quote and Escape are 0 if the file has none.
	Quote, Escape byte
	// Padded says that spaces after a delimiter are not data.
	Padded bool
	// Terminator, if set, ends a record in place of a line break. An LF at its end stands for any line break.
	Terminator string
	// Copy is PostgreSQL's text format: Escape works as in C, and \N is NULL.
	Copy bool
	// Spreadsheet reads what programs write for the sake of spreadsheets and bcp: ="007", and a NUL for an empty text.
	Spreadsheet bool
}

// Mark is the Terminator without the line break that ends it.
func (d Dialect) Mark() string { return cmp.Or(strings.TrimRight(d.Terminator, "\r\n"), d.Terminator) }

// Scanner reads records from UTF-8 text.
type Scanner struct {
	Dialect
	window record.Window
	line   int64
	// stops marks the bytes at which an unquoted field may end.
	stops [256]bool
	// escaped lists the cells of the current record that still hold escapes.
	escaped []escapedCell
	// openQuote is the line of the quote that the window ended in, or 0.
	openQuote int64
	// mark is the dialect's Mark.
	mark []byte
	// From the line joinFrom on, a line break is data until a record has so many fields.
	joinFields int
	joinFrom   int64
}

type escapedCell struct {
	index  int
	quoted bool
}

// NewScanner reads text whose first line has the given number.
func NewScanner(in io.Reader, dialect Dialect, line int64) *Scanner {
	s := &Scanner{Dialect: dialect, window: record.Window{In: in}, line: line}
	s.stops['\n'], s.stops['\r'], s.stops[dialect.Delimiter[0]] = true, true, true
	if dialect.Escape != 0 {
		s.stops[dialect.Escape] = true
	}
	if dialect.Terminator != "" {
		s.mark = []byte(dialect.Mark())
		s.stops[s.mark[0]] = true
	}
	return s
}

// JoinLines makes the records from a line on run over line breaks, until they have so many fields.
func (s *Scanner) JoinLines(fields int, from int64) { s.joinFields, s.joinFrom = fields, from }

// Scan implements record.Scanner. An empty line is a record of one empty cell.
func (s *Scanner) Scan(b *record.Block) error {
	for {
		line := s.line
		s.escaped = s.escaped[:0]
		used, err := s.scanWindow(b)
		// The records above an error go first, and the error comes again on the next call.
		if err != nil && used == 0 {
			return err
		}
		if used > 0 {
			if err := record.CheckUTF8(s.window.Text[:used], line); err != nil {
				return err
			}
			b.Text = append(b.Text, s.window.Text[:used]...)
			s.window.Text = s.window.Text[used:]
			s.decode(b)
			return nil
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

// fill reads on, unless the record that the window ends in can never be complete.
func (s *Scanner) fill() error {
	switch {
	case s.window.AtEOF && len(s.window.Text) == 0:
		return io.EOF
	case s.window.AtEOF:
		return record.Refuse(s.openQuote,
			"a quote opens here and is never closed: the file is cut off, or needs another source.quote or source.escape")
	case len(s.window.Text) >= record.MaxBytes && s.openQuote > 0:
		return record.Refuse(s.openQuote, "a quote opens here and is not closed within %d MiB, the limit for a record",
			record.MaxBytes>>20)
	case len(s.window.Text) >= record.MaxBytes:
		return record.TooLong(s.line)
	}
	return s.window.Fill()
}

// scanWindow adds the window's complete records to b, and returns their length.
func (s *Scanner) scanWindow(b *record.Block) (int, error) {
	text, at := s.window.Text, 0
	simple := len(s.Delimiter) == 1 && s.Escape == 0 && !s.Padded && s.mark == nil && s.joinFields == 0
	quote, cr, lf := -1, -1, -1
	for at < len(text) && at < record.BlockBytes && !b.Full() {
		if simple {
			quote = seek(text, quote, at, s.Quote)
			cr = seek(text, cr, at, '\r')
			lf = seek(text, lf, at, '\n')
		}
		if simple && lf < len(text) && cr >= lf-1 && s.hasFewCells(text[at:lf]) {
			if spans, plain := s.splitLine(b.Spans, at, min(cr, lf), quote); plain {
				b.Spans = spans
				b.Close(s.line, "")
				at = lf + 1
				s.line++
				continue
			}
		}
		spans, escaped := len(b.Spans), len(s.escaped)
		end, err := s.scanRecord(b, at)
		if err != nil || end == incomplete {
			b.Spans = b.Spans[:spans]
			s.escaped = s.escaped[:escaped]
			return at, err
		}
		at = end
	}
	return at, nil
}

// hasFewCells reports whether a line is sure to stay within the limit for a record's fields.
func (s *Scanner) hasFewCells(line []byte) bool {
	return len(line) < record.MaxFields || bytes.Count(line, []byte(s.Delimiter)) < record.MaxFields
}

// seek returns where c next occurs from at on, or len(text), given where it was last found.
func seek(text []byte, known, at int, c byte) int {
	if known >= at {
		return known
	}
	if i := bytes.IndexByte(text[at:], c); i >= 0 {
		return at + i
	}
	return len(text)
}

// splitLine cuts a line into cells, given where its first quote is. It gives up unless each quote opens or closes a cell.
func (s *Scanner) splitLine(spans []record.Span, at, end, quote int) (_ []record.Span, plain bool) {
	text, delimiter := s.window.Text[:end], s.Delimiter[0]
	for ; quote < end; quote = seek(text, quote, at, s.Quote) {
		closing := seek(text, quote, quote+1, s.Quote)
		opensCell := quote == at || text[quote-1] == delimiter
		closesCell := closing == end-1 || closing < end && text[closing+1] == delimiter
		if s.Quote == 0 || !opensCell || !closesCell {
			return nil, false
		}
		if quote > at {
			spans = split(spans, text, at, quote-1, delimiter)
		}
		spans = append(spans, record.Span{Start: uint32(quote + 1), End: uint32(closing), Kind: record.Text})
		if closing == end-1 {
			return spans, true
		}
		at = closing + 2
	}
	return split(spans, text, at, end, delimiter), true
}

// split cuts text with no quotes at each delimiter, eight bytes at a time.
func split(spans []record.Span, text []byte, start, end int, delimiter byte) []record.Span {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	pattern, at := ones*uint64(delimiter), start
	for ; at+8 <= end; at += 8 {
		word := binary.LittleEndian.Uint64(text[at:]) ^ pattern
		for found := ^((word&low + low) | word | low); found != 0; found &= found - 1 {
			cut := at + bits.TrailingZeros64(found)>>3
			spans, start = append(spans, bare(start, cut)), cut+1
		}
	}
	for ; at < end; at++ {
		if text[at] == delimiter {
			spans, start = append(spans, bare(start, at)), at+1
		}
	}
	return append(spans, bare(start, end))
}

func bare(start, end int) record.Span {
	kind := record.Null
	if start < end {
		kind = record.Text
	}
	return record.Span{Start: uint32(start), End: uint32(end), Kind: kind}
}
