package sqltoken_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"longshore.dev/longshore/internal/sqltoken"
)

func TestTokensEndWhereTheServersDo(t *testing.T) {
	kinds := map[sqltoken.Kind]string{
		sqltoken.Sign: "sign", sqltoken.Name: "name", sqltoken.Text: "text", sqltoken.Number: "number", sqltoken.Comment: "comment",
	}
	for sql, want := range map[string][]string{
		`a$1::"b""c".d`:         {"name a$1", "sign ::", `name "b""c"`, "sign .", "name d"},
		`'it''s\' é`:            {`text 'it''s\'`, "name é"},
		`e'\'' $12`:             {`text e'\''`, "sign $12"},
		"E'a' -- and\n '\\'' b": {"text E'a' -- and\n '\\''", "name b"},
		`'a' 'b'`:               {"text 'a'", "text 'b'"},
		`$x$ $$ ' $x$$$;$$`:     {"text $x$ $$ ' $x$", "text $$;$$"},
		"/* a /* ' */ b */1.5":  {"comment /* a /* ' */ b */", "number 1.5"},
		"-- ' \r-1":             {"comment -- ' ", "sign -", "number 1"},
		`a 'never closed`:       {"name a", "text 'never closed"},
		`/* /* */ a`:            {"comment /* /* */ a"},
		`$x$ a`:                 {"text $x$ a"},
	} {
		var got []string
		for token := range sqltoken.All(sql) {
			if token.Kind != sqltoken.Space {
				got = append(got, kinds[token.Kind]+" "+token.SQL)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q", sql, got)
		}
	}
}

func TestTokensMakeUpAnyText(t *testing.T) {
	pieces := []string{"'", `"`, "E'", `\`, "$", "$a$", "--", "/*", "*/", "\n", " ", "a", "1", ":", "é"}
	rapid.Check(t, func(t *rapid.T) {
		sql := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		end := 0
		for token := range sqltoken.All(sql) {
			if token.Start != end || token.SQL == "" || token.SQL != sql[token.Start:token.End()] {
				t.Fatalf("after %d bytes comes %+v", end, token)
			}
			end = token.End()
		}
		if end != len(sql) {
			t.Fatalf("the tokens end after %d bytes of %d", end, len(sql))
		}
	})
}

func TestOnlyUnquotedASCIIIsFolded(t *testing.T) {
	for name, want := range map[string]string{"ÉCU": "Écu", `"A""b"`: `A"b`} {
		if got := sqltoken.Unquote(name); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestBlankedLeavesASpace(t *testing.T) {
	if got := sqltoken.Blanked("a/* ' */b'--'c", sqltoken.Comment, sqltoken.Text); got != "a b c" {
		t.Errorf("got %q", got)
	}
}
