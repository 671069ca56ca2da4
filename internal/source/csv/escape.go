package csv

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"longshore.dev/longshore/internal/source/record"
)

// decode turns a block's cells from what the file has into what they stand for.
func (s *Scanner) decode(b *record.Block) {
	if s.Copy {
		s.decodeCopy(b)
		return
	}
	for _, cell := range s.escaped {
		s.unescape(b, cell)
	}
	if s.Spreadsheet && (bytes.Contains(b.Text, []byte(`="`)) || bytes.IndexByte(b.Text, 0) >= 0) {
		for i := range b.Spans {
			unwrap(b, &b.Spans[i])
		}
	}
}

// unescape rewrites a cell in place. An escape before an ordinary character
// is kept, as in C:\temp or the null word \N.
func (s *Scanner) unescape(b *record.Block, cell escapedCell) {
	span := &b.Spans[cell.index]
	text, n := b.Of(*span), 0
	for i := 0; i < len(text); i, n = i+1, n+1 {
		if c := text[i]; i+1 < len(text) {
			next := text[i+1]
			if cell.quoted && c == s.Quote || c == s.Escape && c != 0 && (s.stops[next] || next == s.Quote) {
				i++
			}
		}
		text[n] = text[i]
	}
	span.End = span.Start + uint32(n)
}

// unwrap reads a lone NUL as an empty text, and ="007" as 007. In quotes, that could
// be a formula that is meant as data, so there it must hold no letter.
func unwrap(b *record.Block, span *record.Span) {
	text := b.Of(*span)
	if string(text) == "\x00" {
		span.End = span.Start
		return
	}
	inner, opened := bytes.CutPrefix(text, []byte(`="`))
	inner, closed := bytes.CutSuffix(inner, []byte(`"`))
	quoted := span.Start > 0 && b.Text[span.Start-1] == '"'
	switch {
	case !opened || !closed || bytes.ContainsRune(inner, '"') || quoted && bytes.ContainsFunc(inner, unicode.IsLetter):
	case len(inner) == 0:
		*span = record.Span{}
	default:
		span.Start += 2
		span.End--
	}
}

func (s *Scanner) decodeCopy(b *record.Block) {
	b.Rows = slices.DeleteFunc(b.Rows,
		func(row record.Row) bool { return row.Count == 1 && string(b.Of(b.Spans[row.First])) == `\.` })
	for i, row := range b.Rows {
		cells := b.Cells(row)
		for column, span := range cells {
			text := b.Of(span)
			if string(text) == `\N` {
				cells[column] = record.Span{}
				continue
			}
			cells[column].Kind = record.Text
			if bytes.IndexByte(text, '\\') < 0 {
				continue
			}
			text = appendCopyText(text[:0], text)
			if !utf8.Valid(text) {
				b.Rows[i].Fault = "has escapes that do not make UTF-8 text"
				text = text[:0]
			}
			cells[column].End = span.Start + uint32(len(text))
		}
	}
}

// appendCopyText undoes COPY's escapes. The result is never longer, so dst may be the start of text.
func appendCopyText(dst, text []byte) []byte {
	for {
		plain, rest, escaped := bytes.Cut(text, []byte(`\`))
		dst = append(dst, plain...)
		if !escaped || len(rest) == 0 {
			return dst
		}
		c, length := copyEscape(rest)
		dst = append(dst, c)
		text = rest[length:]
	}
}

// copyEscape reads what follows a backslash: a letter, up to three octal digits, x and up to two hex digits, or any byte.
func copyEscape(text []byte) (c byte, length int) {
	if i := strings.IndexByte("bfnrtv", text[0]); i >= 0 {
		return "\b\f\n\r\t\v"[i], 1
	}
	first, base := 0, 8
	if text[0] == 'x' {
		first, base = 1, 16
	}
	for end := min(3, len(text)); end > first; end-- {
		if code, err := strconv.ParseUint(string(text[first:end]), base, 16); err == nil {
			return byte(code), end
		}
	}
	return text[0], 1
}
