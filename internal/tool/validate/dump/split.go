package dump

import (
	"iter"
	"regexp"
	"strings"

	"longshore.dev/longshore/internal/sqltoken"
)

// statement is one SQL command of a script.
type statement struct {
	line int
	sql  string
	// rows is what follows a COPY ... FROM stdin.
	rows string
}

var (
	copyIn    = regexp.MustCompile(`(?is)^COPY\s.*\sFROM\s+stdin\b`)
	endOfCopy = regexp.MustCompile(`(?m)^\\\.\r?$`)
)

// statements splits a script where psql would, and leaves out psql's own
// backslash commands: they could run programs, or connect to another server.
func statements(script string) iter.Seq[statement] {
	return func(yield func(statement) bool) {
		line := 1
		counted := 0
		for at := skipFiller(script, 0); at < len(script); at = skipFiller(script, at) {
			line += strings.Count(script[counted:at], "\n")
			counted = at
			end := statementEnd(script, at)
			s := statement{line: line, sql: script[at:end]}
			at = min(end+1, len(script))
			if copyIn.MatchString(s.sql) {
				start := past(script, at, "\n")
				s.rows = copyRows(script[start:])
				at = start + len(s.rows)
			}
			if !yield(s) {
				return
			}
		}
	}
}

// copyRows returns the text up to the line that ends a COPY.
func copyRows(text string) string {
	if end := endOfCopy.FindStringIndex(text); end != nil {
		return text[:end[0]]
	}
	return text
}

// past returns the position after the next mark, or the end.
func past(script string, at int, mark string) int {
	if i := strings.Index(script[at:], mark); i >= 0 {
		return at + i + len(mark)
	}
	return len(script)
}

// skipFiller passes what may stand between statements.
func skipFiller(script string, at int) int {
	for at < len(script) {
		switch rest := script[at:]; {
		case rest[0] <= ' ' || rest[0] == ';':
			at++
		case rest[0] == '\\':
			at = past(script, at, "\n")
		case strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*"):
			at = sqltoken.At(script, at).End()
		default:
			return at
		}
	}
	return at
}

// statementEnd finds the semicolon that is in no quote, comment, bracket or BEGIN ATOMIC body.
func statementEnd(script string, at int) int {
	var brackets, blocks int
	var previous string
	for at < len(script) {
		end := sqltoken.At(script, at).End()
		switch token := script[at:end]; {
		case token == ";" && brackets <= 0 && blocks == 0:
			return at
		case token == "(":
			brackets++
		case token == ")":
			brackets--
		case strings.EqualFold(token, "atomic") && strings.EqualFold(previous, "begin"):
			blocks++
		case blocks > 0 && strings.EqualFold(token, "case"):
			blocks++
		case blocks > 0 && strings.EqualFold(token, "end"):
			blocks--
		}
		if script[at] > ' ' {
			previous = script[at:end]
		}
		at = end
	}
	return at
}
