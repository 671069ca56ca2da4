package lookup

import (
	"bytes"

	"longshore.dev/longshore/internal/load/row"
)

// maxCandidates bounds what is kept of an ambiguous match.
const maxCandidates = 20

// Result is the distinct selections that a probe found, as the server's text. nil is none.
// Its first byte counts the selections, and their values follow as fields.
type Result []byte

// Len counts the selections, up to maxCandidates.
func (r Result) Len() int {
	if len(r) == 0 {
		return 0
	}
	return int(r[0])
}

// Texts appends every selection's values, one selection after another.
func (r Result) Texts(dst [][]byte) [][]byte {
	if len(r) == 0 {
		return dst
	}
	for rest := r[1:]; len(rest) > 0; {
		var text []byte
		text, rest = row.CutField(rest)
		dst = append(dst, text)
	}
	return dst
}

// With adds a selection, unless it is there. It may change r.
func (r Result) With(selection [][]byte) Result {
	if r.Len() == maxCandidates {
		return r
	}
	if r == nil {
		size := 1
		for _, text := range selection {
			size += 1 + len(text)
		}
		r = make(Result, 1, size)
	}
	longer := r
	for _, text := range selection {
		longer = row.AppendField(longer, text)
	}
	added := longer[len(r):]
	rest := r[1:]
	for range r.Len() {
		if bytes.HasPrefix(rest, added) {
			return r
		}
		for range selection {
			_, rest = row.CutField(rest)
		}
	}
	longer[0]++
	return longer
}
