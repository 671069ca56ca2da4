package effects

import (
	"slices"
	"strings"

	"longshore.dev/longshore/internal/sqltoken"
)

// Reach is how far some code may look or act beyond the row that it runs for.
type Reach int

// The values of Reach, from the nearest to the furthest.
const (
	// RowOnly code gives the same result in whatever order the rows come.
	RowOnly Reach = iota
	// Draws code takes numbers from a sequence or a running clock, so the order shows in its results.
	Draws
	// Anything is for code that may read or write tables, and for code of which nothing is known.
	Anything
)

// Code is what is known of some SQL or a function, and of all that it calls.
type Code struct {
	Reach Reach
	// Reads says that it may see what tables hold.
	Reads bool
	// Inserts lists the tables to which it may add rows, and Changes those whose rows it may change. They have no schemas.
	Inserts, Changes []string
	// Deletes lists those of Changes from which it may remove rows, and Sets the columns that it may update, in whichever table.
	Deletes, Sets []string
	// Mentions lists the names in the code that reads.
	Mentions []string
	// Opaque says that it may change any table: it runs dynamic SQL, or is in a language that is not read here.
	Opaque bool
}

var opaque = Code{Reach: Anything, Reads: true, Opaque: true}

func (c Code) with(other Code) Code {
	return Code{
		Reach:    max(c.Reach, other.Reach),
		Reads:    c.Reads || other.Reads,
		Inserts:  union(c.Inserts, other.Inserts),
		Changes:  union(c.Changes, other.Changes),
		Deletes:  union(c.Deletes, other.Deletes),
		Sets:     union(c.Sets, other.Sets),
		Mentions: union(c.Mentions, other.Mentions),
		Opaque:   c.Opaque || other.Opaque,
	}
}

// withInserts is the code's whole Reach. While code is being judged, its inserts are left out of that, so that a Log can be told.
func (c Code) withInserts() Reach {
	if len(c.Inserts) > 0 {
		return Anything
	}
	return c.Reach
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// words returns the names and signs of some SQL. Constants and comments are left out.
func words(sql string) (list []string) {
	for token := range sqltoken.All(sql) {
		switch token.Kind {
		case sqltoken.Name:
			list = append(list, sqltoken.Unquote(token.SQL))
		case sqltoken.Sign:
			list = append(list, token.SQL)
		default:
		}
	}
	return list
}

// calls returns each name that a parenthesis follows. Those that name no function do no harm.
func calls(words []string) (names []string) {
	for i := 1; i < len(words); i++ {
		if words[i] == "(" {
			names = append(names, words[i-1])
		}
	}
	return names
}

// statements judges a body in SQL or PL/pgSQL by its own statements, without the functions that it calls.
// A statement cannot reach a table without one of these key words.
func statements(words []string) (code Code) {
	var inserted []string
	for i, word := range words {
		switch word {
		case "from":
			if i == 0 || words[i-1] != "distinct" {
				code = code.with(Code{Reach: Anything, Reads: true})
			}
		case "table", "fetch", "lock":
			code = code.with(Code{Reach: Anything, Reads: true})
		case "notify":
			code.Reach = Anything
		case "insert":
			inserted = tableAfter(words[i+1:])
			code = code.with(Code{Inserts: inserted})
		case "update":
			changed := tableAfter(words[i+1:])
			if i > 0 && words[i-1] == "do" && slices.Equal(changed, []string{"set"}) { // ON CONFLICT DO UPDATE SET
				changed = inserted
			}
			code = code.with(Code{Reach: Anything, Reads: true, Changes: changed, Sets: assigned(words[i+1:])})
		case "delete", "truncate":
			deleted := tableAfter(words[i+1:])
			code = code.with(Code{Reach: Anything, Reads: true, Changes: deleted, Deletes: deleted})
		case "merge":
			merged := tableAfter(words[i+1:])
			code = code.with(Code{Reach: Anything, Reads: true, Inserts: merged, Changes: merged, Deletes: merged})
		case "execute", "copy", "create", "alter", "drop", "refresh":
			code = code.with(opaque)
		}
	}
	if code.Reads {
		code.Mentions = words
	}
	return code
}

// tableAfter returns the table that a writing statement names, given the words after its verb.
func tableAfter(words []string) []string {
	for len(words) > 0 && slices.Contains([]string{"into", "from", "table", "only"}, words[0]) {
		words = words[1:]
	}
	for len(words) > 2 && words[1] == "." {
		words = words[2:]
	}
	return words[:min(1, len(words)):min(1, len(words))]
}

// assigned returns the names that an update may set, given the words after its verb: each that follows SET or a comma.
func assigned(words []string) (names []string) {
	for i := 1; i < len(words) && words[i] != ";"; i++ {
		opensList := i > 1 && words[i-1] == "(" && (words[i-2] == "set" || words[i-2] == ",")
		if words[i-1] == "set" || words[i-1] == "," || opensList {
			names = append(names, words[i])
		}
	}
	return names
}

// alwaysReturnsRow reports whether each RETURN of a PL/pgSQL trigger gives the row back.
func alwaysReturnsRow(words []string) bool {
	for i, word := range words {
		if word == "null" && clearsRow(words[:i]) {
			return false
		}
		if word != "return" {
			continue
		}
		if i+1 == len(words) || !slices.Contains([]string{"new", "old", "coalesce"}, words[i+1]) {
			return false
		}
	}
	return true
}

// clearsRow reports whether the words before a NULL assign it to NEW or OLD.
func clearsRow(before []string) bool {
	last := strings.Join(before[max(0, len(before)-3):], "")
	return slices.ContainsFunc([]string{"new:=", "new=", "old:=", "old="}, func(end string) bool { return strings.HasSuffix(last, end) })
}
