// Package sqltoken cuts SQL into tokens, by the server's rules for quotes and comments.
package sqltoken

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Kind is what sort of thing a token is.
type Kind int

// The values of Kind. A Name may be quoted, or a key word. Text is a constant in any kind of quotes.
// A Sign is a parameter such as $1, the cast ::, or any other one character.
const (
	Sign Kind = iota
	Name
	Text
	Number
	Space
	Comment
)

// Token is a piece of SQL as it is written, and the position where it starts.
type Token struct {
	Kind  Kind
	SQL   string
	Start int
}

// End is the position after the token.
func (t Token) End() int { return t.Start + len(t.SQL) }

// Blank reports whether the token only parts others.
func (t Token) Blank() bool { return t.Kind == Space || t.Kind == Comment }

// All yields the tokens that sql is made of.
func All(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for at := 0; at < len(sql); {
			token := At(sql, at)
			if !yield(token) {
				return
			}
			at = token.End()
		}
	}
}

// At returns the token that starts at a position. What is never closed ends with the SQL.
func At(sql string, start int) Token {
	kind, length := measure(sql[start:])
	return Token{Kind: kind, SQL: sql[start : start+length], Start: start}
}

// Blanked is sql with a space in place of each token of these kinds.
func Blanked(sql string, kinds ...Kind) string {
	var kept strings.Builder
	for token := range All(sql) {
		if slices.Contains(kinds, token.Kind) {
			token.SQL = " "
		}
		kept.WriteString(token.SQL)
	}
	return kept.String()
}

// Unquote returns the name that a Name stands for.
func Unquote(name string) string {
	if quoted, ok := strings.CutPrefix(name, `"`); ok {
		return strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	return strings.Map(func(r rune) rune { // PostgreSQL folds only ASCII.
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

var (
	dollarTag = regexp.MustCompile(`^\$([A-Za-z_\x{80}-\x{10ffff}][\w\x{80}-\x{10ffff}]*)?\$`)
	// continuation leads from a closing quote to one that opens, on a later line, more of the same text.
	continuation = regexp.MustCompile(`^[ \t\f\v]*(--[^\n\r]*)?[\n\r]([\s\v]|--[^\n\r]*[\n\r])*'`)
)

func measure(sql string) (kind Kind, length int) {
	switch first := sql[0]; {
	case first <= ' ':
		return Space, span(sql, 1, func(b byte) bool { return b <= ' ' })
	case first == '"':
		return Name, quotedEnd(sql, 0, false)
	case first == '\'':
		return Text, textEnd(sql, 0, false)
	case strings.HasPrefix(sql, "E'") || strings.HasPrefix(sql, "e'"):
		return Text, textEnd(sql, 1, true)
	case strings.HasPrefix(sql, "--"):
		return Comment, span(sql, 2, func(b byte) bool { return b != '\n' && b != '\r' })
	case strings.HasPrefix(sql, "/*"):
		return Comment, commentEnd(sql)
	case strings.HasPrefix(sql, "::"):
		return Sign, 2
	case first == '$':
		if tag := dollarTag.FindString(sql); tag != "" {
			body, _, _ := strings.Cut(sql[len(tag):], tag)
			return Text, min(len(sql), len(body)+2*len(tag))
		}
		return Sign, span(sql, 1, isDigit)
	case isDigit(first):
		return Number, span(sql, 1, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '.' })
	case isLetter(first):
		return Name, span(sql, 1, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '$' })
	}
	return Sign, 1
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func isLetter(b byte) bool { return b >= 0x80 || b == '_' || (b|0x20)-'a' < 26 }

// span returns the first position, from at, whose byte does not belong.
func span(sql string, at int, belongs func(byte) bool) int {
	for at < len(sql) && belongs(sql[at]) {
		at++
	}
	return at
}

func textEnd(sql string, quote int, escapes bool) int {
	for {
		end := quotedEnd(sql, quote, escapes)
		gap := continuation.FindString(sql[end:])
		if gap == "" {
			return end
		}
		quote = end + len(gap) - 1
	}
}

func quotedEnd(sql string, start int, escapes bool) int {
	quote := sql[start]
	for i := start + 1; i < len(sql); i++ {
		switch {
		case escapes && sql[i] == '\\', sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote:
			i++
		case sql[i] == quote:
			return i + 1
		}
	}
	return len(sql)
}

// commentEnd is for block comments, which nest.
func commentEnd(sql string) int {
	depth := 0
	for at := 0; at < len(sql); {
		switch {
		case strings.HasPrefix(sql[at:], "/*"):
			depth++
			at += 2
		case strings.HasPrefix(sql[at:], "*/"):
			depth--
			at += 2
		default:
			at++
		}
		if depth == 0 {
			return at
		}
	}
	return len(sql)
}
