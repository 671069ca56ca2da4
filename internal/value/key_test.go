package value

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// lookalikes are, for each type, cells among which many are equal or nearly so.
var lookalikes = map[string]string{
	"integer":     `[-+]?0{0,2}[01]`,
	"numeric":     `-?(0|1|10000|0\.0001|1\.0001)(0{0,2})|NaN|-?Infinity`,
	"real":        `-?[01](\.0)?|NaN|-?Infinity`,
	"float8":      `-?[01](\.0)?|NaN|-?Infinity`,
	"text":        `(e|E|\x{e9}|e\x{301}) ?`,
	"varchar(10)": `[aA] ?`,
	"time":        `(00|24):00(:00)?`,
	"timestamptz": `2025-01-01 0[01]:00(Z|\+01)?`,
	"status_t":    `open|closed`,
	"jsonb":       `\{"a": ?1(\.0{1,2})?\}|\{"a":1,"b":2\}|\{"b":2,"a":1\}|\[1\]|\[\]|1|"1"|null|` + jsonScalar,
}

func TestEveryTypeThatIsJudgedComparesAsOnTheServer(t *testing.T) {
	s := newServer(t)
	tested := map[kind]bool{}
	for name, codec := range s.rounding {
		if !codec.JudgesEquality() {
			continue
		}
		for _, grammar := range []string{grammars[name], lookalikes[name]} {
			if grammar == "" {
				continue
			}
			tested[codec.kind] = true
			t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
				cells := rapid.StringMatching(grammar)
				s.compareKeys(t, name, cells.Draw(t, "first"), cells.Draw(t, "second"))
			}))
		}
	}
	for k := kindOther; k <= kindJSONB; k++ {
		if codec := (Codec{kind: k}); codec.JudgesEquality() && !tested[k] {
			t.Errorf("kind %d is judged here, and no test holds it to the server", k)
		}
	}
}

func (s *server) compareKeys(t *rapid.T, name string, cells ...string) {
	c := s.rounding[name]
	var keys [2][]byte
	var texts [2]string
	for i, cell := range cells {
		binary, null, problem := c.Append(nil, []byte(cell), nil)
		if null || problem != "" {
			return
		}
		keys[i] = c.AppendKey(nil, binary)
		texts[i] = c.Text(binary)
	}
	sql := fmt.Sprintf("select case when $1::%[1]s = $2::%[1]s then 0 when $1::%[1]s < $2::%[1]s then -1 else 1 end", name)
	answer, err := s.ask(0, sql, texts[0], texts[1])
	if err != nil {
		t.Fatal(err)
	}
	want, _ := strconv.Atoi(string(answer))
	got := bytes.Compare(keys[0], keys[1])
	ordered := c.kind != kindText && c.kind != kindEnum && c.kind != kindJSONB
	if (got == 0) != (want == 0) || ordered && got != want {
		t.Fatalf("%q: keys compare as %d, the server says %d", texts, got, want)
	}
	if got != 0 && (bytes.HasPrefix(keys[0], keys[1]) || bytes.HasPrefix(keys[1], keys[0])) {
		t.Fatalf("%q: one key starts the other", texts)
	}
}

func TestOtherTypesAreLeftToTheServer(t *testing.T) {
	collated := types["text"]
	collated.Folded = true
	for _, typ := range []Type{
		collated, types["citext"], types["json"], types["interval"], types["text[]"],
		holding(Range, types["numeric"]), holding(Composite, types["integer"]), plain(869, "inet"),
	} {
		codec, err := New(typ, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if codec.JudgesEquality() {
			t.Errorf("%+v is judged here", typ)
		}
	}
}
