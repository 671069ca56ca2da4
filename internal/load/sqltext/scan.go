// Package sqltext finds what a manifest's SQL refers to, so that only those
// fields and columns are sent. It does not parse: the server judges the SQL.
package sqltext

import (
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres/sqltoken"
)

// Mention is a name in a piece of SQL.
type Mention struct {
	// Qualifier is the name before the dot, if any. Name is "*" in src.*.
	Qualifier, Name string
	// Call says that a parenthesis follows.
	Call bool
	// after is the token before; start and end are where Name is written.
	after      string
	start, end int
}

// Scan lists the names outside strings and comments. A qualifier is not listed apart.
func Scan(sql string) []Mention {
	var mentions []Mention
	var previous string
	named := false // whether the last token but a dot was a name
	for token := range sqltoken.All(sql) {
		text, isName := token.SQL, token.Kind == sqltoken.Name
		switch {
		case token.Blank():
			continue
		case named && previous == "." && (isName || text == "*"):
			last := &mentions[len(mentions)-1]
			last.Qualifier, last.Name, last.start, last.end = last.Name, sqltoken.Unquote(text), token.Start, token.End()
		case isName:
			mentions = append(mentions, Mention{Name: sqltoken.Unquote(text), after: previous, start: token.Start, end: token.End()})
		case named && text == "(":
			mentions[len(mentions)-1].Call = true
		}
		previous, named = strings.ToLower(text), isName || named && text == "."
	}
	return mentions
}

// Bare reports whether the name may be a column of any relation in scope.
func (m Mention) Bare() bool {
	return m.Qualifier == "" && !m.Call && m.after != "::" && m.after != "as"
}

// Whole reports whether the mention is of all of a relation's columns at once, as in to_jsonb(src).
func (m Mention) Whole(relation string) bool {
	return m.Qualifier == relation && m.Name == "*" || m.Bare() && m.Name == relation && !m.inFrom()
}

func (m Mention) inFrom() bool { return m.after == "from" || m.after == "join" }

// usesWindow reports whether an expression calls a window function, and has no subquery that could give it rows.
func usesWindow(mentions []Mention) bool {
	return slices.ContainsFunc(mentions, func(m Mention) bool { return m.Name == "over" && m.after == ")" }) && !Selects(mentions)
}

// Selects reports whether an expression has a SELECT of its own.
func Selects(mentions []Mention) bool {
	return slices.ContainsFunc(mentions, func(m Mention) bool { return m.Name == "select" })
}
