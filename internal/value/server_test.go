package value

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"longshore.dev/longshore/internal/postgres/pgtest"
)

// server asks PostgreSQL's own input functions, in the zone of Zagreb.
type server struct {
	conn            *pgconn.PgConn
	exact, rounding map[string]*Codec
}

func newServer(t testing.TB) *server {
	conn, err := pgconn.Connect(t.Context(), pgtest.New(t, "create domain code as char(3); create type status_t as enum ('open', 'closed')").URL+"&timezone=Europe/Zagreb")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	s := &server{conn, map[string]*Codec{}, map[string]*Codec{}}
	for name := range types {
		options := Options{BinaryFormat: "Escape", DecimalSeparator: ".", DateFormat: "MM/DD/YYYY", TimeZone: mustZone(t, "Europe/Zagreb")}
		s.exact[name] = mustCodec(t, name, options)
		options.Round = true
		s.rounding[name] = mustCodec(t, name, options)
	}
	return s
}

// ask returns one value in binary (1) or text (0) form.
func (s *server) ask(format int16, sql string, arguments ...string) ([]byte, error) {
	var values [][]byte
	for _, argument := range arguments {
		values = append(values, append([]byte{}, argument...))
	}
	result := s.conn.ExecParams(context.Background(), sql, values, nil, nil, []int16{format}).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	return result.Rows[0][0], nil
}

// compare holds a cell to the server. With complete, both must accept it or both refuse it.
func (s *server) compare(t pgtest.TB, name, cell string, complete bool) {
	c := s.rounding[name]
	got, null, problem := c.Append(nil, []byte(cell), nil)
	if null || problem == skippedTime || problem != "" && !complete {
		return
	}
	// A cast to char(3) would cut the text; a domain's input refuses it, as a column does.
	want, err := s.ask(1, "select $1::"+strings.Replace(name, "char(3)", "code", 1), cell)
	if complete && (problem == "") != (err == nil) {
		t.Fatalf("%s %q: we say %q, the server %v", name, cell, problem, err)
	}
	if problem != "" {
		return
	}
	if err == nil && !bytes.Equal(got, want) {
		t.Fatalf("%s %q: we make %x (%s), the server %x (%s)", name, cell, got, c.Text(got), want, c.Text(want))
	}
	if back, err := s.ask(1, "select $1::"+name, c.Text(got)); err != nil || !bytes.Equal(back, got) {
		t.Fatalf("%s %q: we make %x, whose text %q the server reads as %x, %v", name, cell, got, c.Text(got), back, err)
	}
	text, _ := s.ask(0, "select $1::"+name, c.Text(got))
	if back, _, problem := s.exact[name].AppendCanonical(nil, text); !bytes.Equal(back, got) {
		t.Fatalf("%s %q: the server writes %q, which we read as %x, %q", name, cell, text, back, problem)
	}
	if exact, _, problem := s.exact[name].Append(nil, []byte(cell), nil); problem == "" && err == nil && c.bounded && c.kind == kindNumeric {
		if same, _ := s.ask(0, "select $1::numeric = $2::numeric", cell, c.Text(exact)); string(same) != "t" {
			t.Fatalf("%s %q became %s unasked", name, cell, c.Text(exact))
		}
	}
}

const (
	decimalPattern = `[-+]?([0-9]{1,22}|[09]{1,9}|[0-9]{0,9}\.[0-9]{1,22}|[09]{1,9}\.[0459]{0,5})([eE][-+]?[0-9]{1,2})?|NaN|-?Infinity`
	datePattern    = `(19[89][0-9]|20[0-9]{2}|[1-9][0-9]{3})-(0[1-9]|1[0-3])-([012][0-9]|3[01])`
	timePattern    = `[012][0-9]:[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?`
	jsonScalar     = `(-?(0|[1-9][0-9]{0,3})(\.[01]{1,3})?(e-?[0-9])?|null|true|"([abč<]|\\[nt"\\/]|\\u(0000|001f|00e9|d83d|de00|d83d\\ude00)){0,2}")`
)

// grammars are the cells on which we and the server must agree in everything.
var grammars = map[string]string{
	"boolean":        `t|f|TRUE|false|yes|No|on|off|1|0|2`,
	"smallint":       `[-+]?[0-9]{1,5}|-?3276[78]`,
	"integer":        ` ?[-+]?[0-9]{1,10} ?|-?214748364[789]`,
	"bigint":         `[-+]?[0-9]{1,20}|-?922337203685477580[789]`,
	"numeric":        decimalPattern,
	"numeric(10,2)":  decimalPattern,
	"numeric(38,18)": decimalPattern,
	"numeric(4,-2)":  decimalPattern,
	"numeric(2,4)":   `-?0?\.00[0-9]{0,4}|` + decimalPattern,
	"real":           `-?0|` + decimalPattern,
	"float8":         `-?0|[1-9]e-?3[0-2][0-9]|` + decimalPattern,
	"text":           `[a-cč \x00]{0,20}`,
	"char(3)":        `[aAč ]{0,5}`,
	"bpchar":         `[aA ]{0,3}`,
	"date":           datePattern + `( BC)?|-?infinity|[1-9][0-9]{4,6}-01-31`,
	"time":           timePattern,
	"time(1)":        timePattern,
	"timestamp":      datePattern + `([ T]` + timePattern + `)?( BC)?|-?infinity|29427[67]-12-31 23:59:59`,
	"timestamp(0)":   datePattern + ` ` + timePattern,
	"timestamptz":    `20[0-9]{2}-(03|10)-(2[5-9]|3[01]) 0[1-3]:[03]0`,
	"timestamptz(3)": `(198[4-9]|[2-9][0-9]{3})-[01][0-9]-[0-3][0-9] ` + timePattern + `(Z| UTC|[-+][01][0-9](:?[0-5]0)?)?`,
	"uuid":           `\{?([0-9a-fA-F]{4}-?){7}[0-9a-g]{4}\}?`,
	"bytea":          `\\x([01aF]{2} ?){0,3}0?|([ab]|\\\\|\\[0-4][07][078]){1,3}`,
	"json":           `\[` + jsonScalar + `,? ?` + jsonScalar + `\]`,
	"jsonb":          jsonScalar + `|\{("[ab]{0,2}": ?(\[` + jsonScalar + `\]|` + jsonScalar + `),){0,3}"a":\{\}\}`,
}

func TestAgreesWithTheServer(t *testing.T) {
	s := newServer(t)
	for name, grammar := range grammars {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s.compare(t, name, rapid.StringMatching(grammar).Draw(t, "cell"), true)
		}))
	}
}

func TestJSONArraysBecomeArrays(t *testing.T) {
	s := newServer(t)
	for _, tc := range [][3]string{
		{"text[]", ` ["a,b", "say \"\\\"", null, "NULL", "", 1.50]`, `["a,b","say \"\\\"",null,"NULL","","1.50"]`},
		{"text[]", `[[1,2],[3,4]]`, `[["1","2"],["3","4"]]`},
		{"text[]", `[]`, `[]`},
		{"text[]", `[0:1]={a,b}`, `["a","b"]`},
		{"jsonb[]", `["a",[1],{"b":2}]`, `["a",[1],{"b": 2}]`},
	} {
		literal, _, problem := s.exact[tc[0]].Append(nil, []byte(tc[1]), nil)
		if got, err := s.ask(0, "select to_json($1::"+tc[0]+")", string(literal)); string(got) != tc[2] {
			t.Errorf("%s became %s %s, which the server reads as %s, %v", tc[1], literal, problem, got, err)
		}
	}
}

// FuzzAppend holds whatever we accept to the server's reading of the same text.
func FuzzAppend(f *testing.F) {
	s := newServer(f)
	names := slices.Sorted(maps.Keys(grammars))
	for i, name := range names {
		for seed := range 3 {
			f.Add(uint8(i), rapid.StringMatching(grammars[name]).Example(seed))
		}
		for _, cell := range []string{"($1,234.50)", "Friday, Jan 31st, 2025 1:05 PM", "1/2/2025 10:15+01", "20250131T101500Z"} {
			f.Add(uint8(i), cell)
		}
	}
	f.Fuzz(func(t *testing.T, index uint8, cell string) {
		name := names[int(index)%len(names)]
		c := s.exact[name]
		if len(cell) > 200 {
			return
		}
		// The server rounds a long fraction through a float.
		if _, _, problem := c.Append(nil, []byte(cell), nil); c.temporal && problem != "" {
			return
		}
		s.compare(t, name, cell, c.kind == kindText || c.kind == kindJSON)
	})
}
