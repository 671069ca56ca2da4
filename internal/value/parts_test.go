package value

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"
)

func TestElementsAreRespelled(t *testing.T) {
	cash := func(thousand string) Type {
		return Type{OID: moneyOID, Modifier: -1, Name: "money", Thousand: thousand}
	}
	for _, tc := range []struct {
		typ         Type
		cells, want string
	}{
		{cash("$1,000.00"), "12,50|-$1,234.50|($5)|$12,50|5 €|$|1,0055", "12.50|-1234.50|-5.00|!separator|!currency sign|!not a number|!2 decimals"},
		{cash("1.000,00 kn"), "1234.50|-1.234,50 kn", "1234,50|-1234,50"},
		{cash("￥1,000"), "￥1,234|1.5", "1234|!whole"},
		{holding(Array, cash("1.000,00 €")), `[1.5,null]|{"1.234,50 €"}`, `{"1,50",NULL}|{"1234,50"}`},
		{holding(Array, types["date"]), `[0:1]={31/01/2025, "Jan 2, 2025"}|{today}|{}`, "[0:1]={2025-01-31, 2025-01-02}|!not a date|{}"},
		{holding(Array, types["time"]), `{3:04 PM,24:00}|{10:00+02}|{10:00:00.1234567}`, "{15:04:00,24:00:00}|!offset|!6 decimals"},
		{plain(pgtype.IntervalOID, "interval"), "0:00:01.123456000|0.1234567 days|255:10:10.0000001|PT1.1234567S|1.5 days 0.0000001 seconds",
			"0:00:01.123456000|0.1234567 days|!6 decimals|!6 decimals|!6 decimals"},
		{plain(pgtype.TimetzOID, "timetz"), "10:00:00.5+02:00|10:00:00.1234567+02:00|24:00|10:00 CET", "10:00:00.5+02:00:00|!6 decimals|24:00:00+00:00:00|!not a time"},
		{holding(Composite, types["text"], types["date"], cash("$1,000.00")), `("a,)",31/01/2025,"1,5")|(\),01/02/2025,)|(a,2025-01-31)|a`,
			`("a,)",2025-01-31,1.50)|(\),2025-02-01,)|!not a valid|!not a valid`},
		{holding(Array, types["char(3)"]), `{abc , "a\"b",null}|{abcd}|{"null"}`, `{abc , "a\"b",null}|!3 characters|!3 characters`},
		{holding(Multirange, holding(Range, types["timestamp"])), "{[2025-01-31,infinity), empty}|{[2025-01-31 10:00+01,)}", `{["2025-01-31 00:00:00",infinity), empty}|!offset`},
	} {
		codec, err := New(tc.typ, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got, _, err := readColumn(codec, strings.Split(tc.cells, "|"), 0)
		if err != nil {
			t.Fatalf("%s: %v", tc.cells, err)
		}
		for i, want := range strings.Split(tc.want, "|") {
			if got[i] != want && (want[0] != '!' || got[i][0] != '!' || !strings.Contains(got[i], want[1:])) {
				t.Errorf("%s: cell %d gives %q, want %q", tc.cells, i, got[i], want)
			}
		}
	}
}

func TestPartsAreFoundWhereTheServerFindsThem(t *testing.T) {
	s := newServer(t)
	if _, err := s.conn.Exec(t.Context(), "create type visit as (note text, day date, code varchar(10), days date[])").ReadAll(); err != nil {
		t.Fatal(err)
	}
	const day, note = ` ?(1/2/2025|"Jan 2, 2025"|1\\/2/2025|"1/2"/2025) ?`, `([ab ]|\\[,"\\)]|"([a,(){} ]|""|\\")*"){0,3}`
	dates, span := holding(Array, types["date"]), `([\[(](`+day+`)?,(`+day+`)?[\])]|empty)`
	for name, tc := range map[string]struct {
		typ     Type
		grammar string
	}{
		"date[]":         {dates, `(\[0:1\] ?= ?)?\{` + day + `,(NULL|` + day + `)\}|\{\{` + day + `\}, \{` + day + `\}\}`},
		"datemultirange": {holding(Multirange, holding(Range, types["date"])), `\{ ?` + span + `(, ?` + span + `)?\}`},
		"visit": {holding(Composite, types["text"], types["date"], types["varchar(10)"], dates),
			`\(` + note + `,(` + day + `)?,[a ]?(\\,|"a""")?,(\{1/2/2025\}|"\{""Jan 2, 2025"",null\}")?\)`},
	} {
		codec, err := New(tc.typ, Options{DateFormat: "MM/DD/YYYY"})
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			cell := rapid.StringMatching(tc.grammar).Draw(t, "cell")
			want, err := s.ask(0, "select $1::"+name, cell)
			if err != nil {
				return // Versions differ on quotes in mid-element.
			}
			out, _, problem := codec.Append(nil, []byte(cell), nil)
			if got, err := s.ask(0, "select $1::"+name, string(out)); string(got) != string(want) || strings.Contains(string(out), "/") {
				t.Fatalf("%s became %s %s, which the server reads as %s, not %s: %v", cell, out, problem, got, want, err)
			}
		}))
	}
}
