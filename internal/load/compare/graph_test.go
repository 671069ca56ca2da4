package compare

import (
	"fmt"
	"strings"
	"testing"

	"longshore.dev/longshore/internal/load/row"
)

// solved takes rows as words: +a provides a, >a needs it, ?a looks it up, and !a wants the unique value a.
// It returns each row's depth, or c and the number of its cycle, with a star if it is outrun, or x if it is stopped.
func solved(words ...string) string {
	kinds := map[byte]row.LinkKind{'+': row.Provides, '>': row.Needs, '?': row.Seeks, '!': row.Claims}
	g, rows, claimant := newGraph(), make([]row.Row, len(words)), map[[16]byte]uint32{}
	for i := range rows {
		r := &rows[i]
		r.Position = uint32(i)
		for word := range strings.FieldsSeq(words[i]) {
			link := row.Link{Kind: kinds[word[0]], Hash: row.LinkHash(0, []byte(word[1:])), Unmet: row.Because("unmet")}
			r.Links = append(r.Links, link)
			if link.Kind != row.Claims {
				continue
			}
			if earlier, wanted := claimant[link.Hash]; wanted {
				g.addContest(link.Hash, earlier, r.Position, true)
			}
			claimant[link.Hash] = r.Position
		}
		g.addNeeds(r)
	}
	for i := range rows {
		g.addProvides(&rows[i])
	}
	g.solve()
	var results []string
	for i := range rows {
		n := g.row(uint32(i))
		result := fmt.Sprint(n.depth)
		if row.IsCycle(n.depth) {
			result = fmt.Sprint("c", n.depth-row.Cyclic)
		} else if n.depth >= row.Cyclic {
			result = fmt.Sprint("b", n.depth-row.Cyclic)
		}
		results = append(results, [...]string{written: result, outrun: result + "*", stopped: "x"}[n.fate])
	}
	return strings.Join(results, " ")
}

func TestDepthsAndFates(t *testing.T) {
	for _, c := range []struct {
		name string
		rows []string
		want string
	}{
		{"parents first", []string{"+a", "+b >a", ">b"}, "0 0 0"},
		{"children first", []string{">b", "+b >a", "+a"}, "2 1 0"},
		{"lookups", []string{"+a", "+b ?a", "?b"}, "0 1 2"},
		{"an orphan's family", []string{"+b >a", ">b", ""}, "x x 0"},
		{"a loser takes nothing", []string{"!x !p", "!x !q", "!y !q"}, "0 0* 0"},
		{"an orphan takes nothing", []string{"!x >a", "!x"}, "x 0"},
		{"a loser's child", []string{"!x", "!x +a", ">a"}, "0 0* 0*"},
		{"a later claimant waits", []string{"!x >a", "!x", "+a"}, "1 1* 0"},
		{"two cycles", []string{"+a >b", "+c >d", "+b >a", "+d >c", ">a"}, "c4 c6 c4 c6 b11"},
		{"a tree below its own root", []string{"?c", "+c ?b", "+b ?a", "+a ?a", "+d ?a ?d"}, "b21 b13 b9 c4 c16"},
		{"a broken cycle", []string{"+a >b", "+b >a >z", "+c >d", "+d >c"}, "x x c6 c6"},
	} {
		if got := solved(c.rows...); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
