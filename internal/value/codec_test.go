package value

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func plain(oid uint32, name string) Type { return Type{OID: oid, Modifier: -1, Name: name} }

func holding(form Form, parts ...Type) Type {
	return Type{Modifier: -1, Name: "container", Form: form, Parts: parts}
}

func numericOf(precision, scale int32) int32 { return (precision<<16 | scale&0x7ff) + 4 }

// types are named as in SQL.
var types = map[string]Type{
	"boolean":        plain(pgtype.BoolOID, "boolean"),
	"smallint":       plain(pgtype.Int2OID, "smallint"),
	"integer":        plain(pgtype.Int4OID, "integer"),
	"bigint":         plain(pgtype.Int8OID, "bigint"),
	"numeric":        plain(pgtype.NumericOID, "numeric"),
	"numeric(10,2)":  {OID: pgtype.NumericOID, Modifier: numericOf(10, 2), Name: "numeric"},
	"numeric(10,3)":  {OID: pgtype.NumericOID, Modifier: numericOf(10, 3), Name: "numeric"},
	"numeric(38,18)": {OID: pgtype.NumericOID, Modifier: numericOf(38, 18), Name: "numeric"},
	"numeric(4,-2)":  {OID: pgtype.NumericOID, Modifier: numericOf(4, -2), Name: "numeric"},
	"numeric(2,4)":   {OID: pgtype.NumericOID, Modifier: numericOf(2, 4), Name: "numeric"},
	"real":           plain(pgtype.Float4OID, "real"),
	"float8":         plain(pgtype.Float8OID, "double precision"),
	"text":           plain(pgtype.TextOID, "text"),
	"varchar(10)":    {OID: pgtype.VarcharOID, Modifier: 14, Name: "character varying"},
	"char(3)":        {OID: pgtype.BPCharOID, Modifier: 7, Name: "bpchar"},
	"bpchar":         plain(pgtype.BPCharOID, "bpchar"),
	"date":           plain(pgtype.DateOID, "date"),
	"time":           plain(pgtype.TimeOID, "time"),
	"time(1)":        {OID: pgtype.TimeOID, Modifier: 1, Name: "time"},
	"timestamp":      plain(pgtype.TimestampOID, "timestamp"),
	"timestamp(0)":   {OID: pgtype.TimestampOID, Modifier: 0, Name: "timestamp"},
	"timestamptz":    plain(pgtype.TimestamptzOID, "timestamptz"),
	"timestamptz(3)": {OID: pgtype.TimestamptzOID, Modifier: 3, Name: "timestamptz"},
	"uuid":           plain(pgtype.UUIDOID, "uuid"),
	"bytea":          plain(pgtype.ByteaOID, "bytea"),
	"json":           plain(pgtype.JSONOID, "json"),
	"jsonb":          plain(pgtype.JSONBOID, "jsonb"),
	"status_t":       {OID: 20000, Modifier: -1, Name: "status_t", Labels: []string{"open", "closed"}},
	"citext":         {OID: 20001, Modifier: -1, Name: "public.citext", Folded: true},
	"text[]":         holding(Array, plain(pgtype.TextOID, "text")),
	"jsonb[]":        holding(Array, plain(pgtype.JSONBOID, "jsonb")),
	"interval":       plain(pgtype.IntervalOID, "interval"),
}

func mustCodec(t pgtest.TB, name string, options Options) *Codec {
	t.Helper()
	c, err := New(types[name], options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return c
}

// show gives a result as text, NULL, or ! and the problem.
func show(c *Codec, out []byte, null bool, problem Problem) string {
	switch {
	case problem != "":
		return "!" + string(problem)
	case null:
		return "NULL"
	}
	return c.Text(out)
}

func readAll(c *Codec, cells []string) (results []string, all Evidence) {
	for _, cell := range cells {
		var seen Evidence
		out, null, problem := c.Append(nil, []byte(cell), &seen)
		results = append(results, show(c, out, null, problem))
		all.Merge(seen)
	}
	return results, all
}

// readColumn does as the pipeline does: it settles on a sample, reads, settles, and reads again if it must.
func readColumn(c *Codec, cells []string, sample int) ([]string, *Codec, error) {
	_, evidence := readAll(c, cells[:sample])
	if sampled, err := c.Settle(evidence); err == nil {
		c = sampled
	}
	results, evidence := readAll(c, cells)
	settled, err := c.Settle(evidence)
	if err == nil && settled != c {
		results, _ = readAll(settled, cells)
	}
	return results, settled, err
}

// A column's cells and results are separated by |. A result of ! and words is a
// problem with those words; "fails" and words is the column's error.
type column struct {
	typ, cells, want string
	options          Options
}

func check(t *testing.T, columns []column) {
	t.Helper()
	for _, tc := range columns {
		got, _, err := readColumn(mustCodec(t, tc.typ, tc.options), strings.Split(tc.cells, "|"), 0)
		ok := err == nil && slices.EqualFunc(got, strings.Split(tc.want, "|"), func(got, want string) bool {
			words, problem := strings.CutPrefix(want, "!")
			return got == want || problem && strings.HasPrefix(got, "!") && strings.Contains(got, words)
		})
		if words, fails := strings.CutPrefix(tc.want, "fails "); fails {
			ok = err != nil && strings.Contains(err.Error(), words)
		}
		if !ok {
			t.Errorf("%s %q:\n got %s, %v\nwant %s", tc.typ, tc.cells, strings.Join(got, "|"), err, tc.want)
		}
	}
}

func TestNumbers(t *testing.T) {
	round, point, comma := Options{Round: true}, Options{DecimalSeparator: "."}, Options{DecimalSeparator: ","}
	check(t, []column{
		{typ: "integer", cells: "| |\u00a0| 7 |+7|007|-0|12x|1.5|25.0|true", want: "NULL|NULL|NULL|7|7|7|0|!is not a number|!whole|25|!is not a number"},
		{typ: "smallint", cells: "32767|32768|-32768|-32769|NaN", want: "32767|!range|-32768|!range|!not a number"},
		{typ: "bigint", cells: "9007199254740993|-9223372036854775808|9223372036854775808|18446744073709551617", want: "9007199254740993|-9223372036854775808|!range|!range"},
		{typ: "bigint", cells: "1.23457E+15|1.23E+2", want: "!scientific|123"},
		{typ: "numeric(10,2)", cells: "1.005|25|100000000", want: "!has more than 2 decimals|25.00|!numeric(10,2)"},
		{typ: "numeric(10,2)", cells: "1.005|-1.005|2|99999999.995", want: "1.01|-1.01|2.00|!range", options: round},
		{typ: "numeric(10,2)", cells: "-1.200|2.500", want: "!decimalSeparator|!decimalSeparator"},
		{typ: "numeric(10,2)", cells: "1.500|0.250", want: "1.50|0.25"},
		{typ: "numeric", cells: "4.00638E+12|40063812|1.5E+3|1e+16", want: "!scientific|40063812|1500|10000000000000000"},
		{typ: "numeric(10,2)", cells: " $-   |$.50|$|-", want: "0.00|0.50|!not a number|!not a number"},
		{typ: "numeric(10,2)", cells: "-355,91 PLN|PLN 7,25|5 PCS|5¢", want: "-355.91|7.25|!not a number|!not a number"},
		{typ: "numeric(10,2)", cells: "₹1,23,456.00", want: "123456.00"},
		{typ: "numeric(10,2)", cells: "R$ 1.234,50|-R$ 7,25", want: "1234.50|-7.25"},
		{typ: "numeric(10,2)", cells: "5 EUR|5 USD", want: "!currency|!currency"},
		{typ: "numeric(4,-2)", cells: "1200|1250", want: "1200|!multiple of 100"},
		{typ: "numeric(10,2)", cells: "1.234,50|1,234.50|1 234,50|1'234.50|1\u202f234,50", want: "1234.50|1234.50|1234.50|1234.50|1234.50"},
		{typ: "numeric(10,2)", cells: "1.234,50|7,25|1.234|,5|7,25,0", want: "1234.50|7.25|1234.00|0.50|!is not a number"},
		{typ: "numeric(10,2)", cells: "1,234.50|7.25|1,234|12,34,567.5|1,2345.0|1,234,56", want: "1234.50|7.25|1234.00|1234567.50|!not a number|!not a number"},
		{typ: "numeric(10,2)", cells: "(12.50)|12.50-|−12.5|--1|(-1)|1.5e1|12%|-|.", want: "-12.50|-12.50|-12.50|!not a number|!not a number|15.00|!not a number|!not a number|!not a number"},
		{typ: "numeric(10,2)", cells: "$1,234.50|-$5|($5.00)|$ (5.00)|$$5", want: "1234.50|-5.00|-5.00|-5.00|!not a number"},
		{typ: "numeric(10,2)", cells: "1.234,50 €|-7,25\u00a0€", want: "1234.50|-7.25"},
		{typ: "numeric(10,2)", cells: "$5|£5|5", want: "!currency|!currency|5.00"},
		{typ: "real", cells: "1,5|1e39|1e-50|-inf|1,5E-3", want: "1.5|!range|!range|-Infinity|0.0015"},

		{typ: "numeric(10,3)", cells: "1,234|5,678", want: "fails decimalSeparator"},
		{typ: "integer", cells: "1.000|2.000|1.5", want: "!decimalSeparator|!decimalSeparator|!whole"},
		{typ: "integer", cells: "1,000|2,000|1,5", want: "fails decimalSeparator"},
		{typ: "integer", cells: "1,234|12", want: "fails decimalSeparator"},
		{typ: "integer", cells: "1,234|1,234,567", want: "1234|1234567"},
		{typ: "integer", cells: "1.234|1.234.567", want: "1234|1234567"},
		{typ: "numeric(10,3)", cells: "1,234|0,500", want: "1.234|0.500"},
		{typ: "numeric(10,3)", cells: "1.234|5.600|0", want: "1.234|5.600|0.000"},
		{typ: "integer", cells: "1.234|1.000|750", want: "!decimalSeparator|!decimalSeparator|750"},
		{typ: "integer", cells: "1.234", want: "!decimalSeparator", options: round},
		{typ: "numeric(10,2)", cells: "750|1.000|2.500", want: "750.00|!decimalSeparator|!decimalSeparator"},
		{typ: "numeric(10,2)", cells: "1.50|7,25", want: "fails decimalSeparator"},
		{typ: "numeric(10,2)", cells: "1.50|2.50|7,25", want: "1.50|2.50|!decimal separator"},
		{typ: "numeric(10,3)", cells: "1,234|1.234|7,25|1.234,5", want: "1234.000|1.234|!decimal separator|!decimal separator", options: point},
		{typ: "numeric(10,3)", cells: "1,234|1.234|7.25", want: "1.234|1234.000|!decimal separator", options: comma},
	})
}

func TestDates(t *testing.T) {
	format := func(f string) Options { return Options{DateFormat: f} }
	zagreb := Options{TimeZone: mustZone(t, "Europe/Zagreb")}
	for _, cell := range []string{
		"2025-01-31", "31/01/2025", "31.01.2025", "31. 1. 2025.", "31-JAN-2025", "31JAN2025", "31 January 2025", "20250131", "1/31/2025", "2025/1/31",
		"Jan 31, 2025", "January 31st, 2025", "Friday, January 31, 2025", "2025-Jan-31", "2025-01-31 00:00:00.000", "2025-01-31T00:00:00Z", "1/31/2025 12:00:00 AM",
	} {
		check(t, []column{{typ: "date", cells: cell, want: "2025-01-31"}})
	}
	check(t, []column{
		{typ: "date", cells: "13 April 2026|2025-02-29|2024-02-29|0000-00-00|45688|31/31/2025|today|2025-01-311|00000000", want: "2026-04-13|!not a date|2024-02-29|!not a date|!not a date|!not a date|!not a date|!not a date|!not a date"},
		{typ: "date", cells: "01/02/2025|03/04/2025", want: "fails dateFormat"},
		{typ: "date", cells: "01/01/2025|02/02/2025", want: "2025-01-01|2025-02-02"},
		{typ: "date", cells: "01/02/2025|31/01/2025", want: "2025-02-01|2025-01-31"},
		{typ: "date", cells: "01/02/2025|01/31/2025", want: "2025-01-02|2025-01-31"},
		{typ: "date", cells: "01/02/2025|31/02/2025", want: "fails dateFormat"},
		{typ: "date", cells: "31/01/2025|01/31/2025", want: "fails dateFormat"},
		{typ: "date", cells: "31/01/2025|30/01/2025|01/31/2025", want: "2025-01-31|2025-01-30|!column's order"},
		{typ: "date", cells: "31-JAN-25", want: "fails dateFormat"},
		{typ: "date", cells: "31-JAN-25|01/02/70|2025-03-04|310125", want: "2025-01-31|1970-02-01|2025-03-04|2025-01-31", options: format("DD-MON-YY")},
		{typ: "date", cells: "01/02/2025|01/31/2025|2025-03-04|01022025|20250131|01/02/25", want: "2025-02-01|!DD/MM/YYYY|2025-03-04|2025-02-01|2025-01-31|!two-digit", options: format("DD/MM/YYYY")},
		{typ: "date", cells: "2025-03-04", want: "2025-04-03", options: format("YYYY-DD-MM")},
		{typ: "date", cells: "16-JUL-68|16-JUL-29|16-JUL-30", want: "1968-07-16|2029-07-16|1930-07-16",
			options: Options{DateFormat: "DD-MON-YY", TwoDigitYearsFrom: 1930}},
		{typ: "date", cells: "25/03/04", want: "2025-03-04", options: format("yy/MM/dd")},
		{typ: "date", cells: "2025-01-31 10:00|infinity|0044-03-15 BC", want: "!time of day|infinity|0044-03-15 BC"},
		{typ: "timestamp", cells: "1/2/2025 3:04 PM", want: "2025-01-02 15:04:00", options: format("MM/dd/yyyy hh:mm a")},
		{typ: "timestamp", cells: "20250131101500|20250131T101500|2025-01-31|31.01.2025, 10:15|2025-01-31 25:00", want: "2025-01-31 10:15:00|2025-01-31 10:15:00|2025-01-31 00:00:00|2025-01-31 10:15:00|!not a date and time"},
		{typ: "timestamp", cells: "2025-01-31 10:00+01|2025-01-31 10:00Z", want: "2025-01-31 10:00:00|!offset", options: zagreb},
		{typ: "timestamp", cells: "2025-01-31 10:00:00.1234567|2025-01-31 10:00:00.1234560", want: "!6 decimals|2025-01-31 10:00:00.123456"},
		{typ: "timestamp", cells: "31-JAN-2025 03.15.00.000000 PM|2025-01-31-15.15.00.000000|31JAN2025:15:15:00|2025-01-31-10:15", want: "2025-01-31 15:15:00|2025-01-31 15:15:00|2025-01-31 15:15:00|!not a date and time"},
		{typ: "timestamp(0)", cells: "2025-01-31 10:00:00.5", want: "!fraction of a second"},
		{typ: "timestamptz", cells: "2025-03-30 02:30:00|2025-10-26 02:30:00|2025-07-01 12:00-0430|2025-07-01 12:00 UTC+2", want: "!skipped|2025-10-26 01:30:00+00|2025-07-01 16:30:00+00|!not a date", options: zagreb},
		{typ: "timestamptz", cells: "2025-03-30 02:30:00", want: "2025-03-30 06:30:00+00", options: Options{TimeZone: mustZone(t, "America/New_York")}},
		{typ: "time", cells: "9:05|12:00 am|9:05:07\u202fPM|24:00|24:01|10:00+01|0.5|0001AM", want: "09:05:00|00:00:00|21:05:07|24:00:00|!not a time|!offset|!not a time|!not a time"},
	})
}

func TestOtherTypes(t *testing.T) {
	check(t, []column{
		{typ: "boolean", cells: "TRUE|f|Y|no|1|0|WAHR|Faux| |2|maybe", want: "true|false|true|false|true|false|true|false|NULL|!true or false|!true or false"},
		{typ: "boolean", cells: "J|N", want: "true|false"},
		{typ: "bytea", cells: `5AC0|0x5AC0|\x5AC0|xy`, want: `!binaryFormat|!binaryFormat|\x5ac0|\x7879`},
		{typ: "bytea", cells: `5AC0|0x5AC0|\x5AC0|xy`, want: `\x5ac0|\x5ac0|\x5ac0|!not binary`, options: Options{BinaryFormat: "Hex"}},
		{typ: "bytea", cells: `WsA=|5`, want: `\x5ac0|!Base64`, options: Options{BinaryFormat: "Base64"}},
		{typ: "bytea", cells: `5A`, want: `\x3541`, options: Options{BinaryFormat: "Escape"}},
		{typ: "text", cells: "00420|| |a\x00b|\xff", want: "00420|| |!NUL|!UTF-8"},
		{typ: "citext", cells: "|A", want: "|A"},
		{typ: "varchar(10)", cells: "abcdefghijk|čćžšđčćžšđ|abcdefghij ", want: "!is longer than 10 characters|čćžšđčćžšđ|!longer"},
		{typ: "char(3)", cells: "č|abc  |abcd", want: "č  |abc|!longer"},
		{typ: "status_t", cells: "open| closed |Open|", want: "open|closed|!labels of status_t|NULL"},
		{typ: "jsonb", cells: `{"n":"a\u0000b"}|"\ud800"|{|[1e131071,1e131072]`, want: "!NUL|!surrogate|!JSON|!range"},
		{typ: "interval", cells: "1 day| ", want: "1 day|NULL"},
	})
}

func TestOneCellAmongMany(t *testing.T) {
	for _, tc := range []struct{ typ, many, one, wantMany, wantOne, spelling string }{
		{"numeric(10,2)", "1.50", "7,25", "1.50", "!" + string(otherSeparator), ""},
		{"numeric(10,3)", "1.234", "7,25", "1.234", "!" + string(otherSeparator), ""},
		{"numeric(10,3)", "1,234", "7,25", "1.234", "7.250", "decimal comma"},
		{"numeric(10,2)", "1,234", "1,234.50", "1234.00", "1234.50", "decimal point, commas between thousands"},
		{"integer", "12", "1,234", "12", "!" + string(loneMark), ""},
		{"integer", "1.000", "1.5", "!" + string(loneMark), "!" + string(notWhole), ""},
		{"date", "01/02/2025", "31/01/2025", "2025-02-01", "2025-01-31", "day before month"},
		{"date", "2025-02-01", "01/02/2025", "2025-02-01", "!" + string(eitherFirst), ""},
	} {
		got, c, err := readColumn(mustCodec(t, tc.typ, Options{}), append(slices.Repeat([]string{tc.many}, 1000), tc.one), 100)
		if err != nil || got[0] != tc.wantMany || got[1000] != tc.wantOne || c.Spelling() != tc.spelling {
			t.Errorf("%+v: got %q and %q, %v", tc, got[0], got[1000], err)
		}
	}
}

func TestTheSampleDoesNotChangeTheOutcome(t *testing.T) {
	numbers := []string{"12", "1.5", "7,25", "1.234", "1.000", "1,234", "1,234.50", "1.234,50", "$1", "€1", "x", ""}
	dates := []string{"2025-01-31", "31/01/2025", "01/31/2025", "01/02/2025", "01/01/2025", "01/02/25", "x"}
	rapid.Check(t, func(t *rapid.T) {
		name, pool := rapid.SampledFrom([]string{"integer", "numeric(10,2)", "numeric", "date"}).Draw(t, "type"), numbers
		if name == "date" {
			pool = dates
		}
		pool = rapid.SliceOfN(rapid.SampledFrom(pool), 1, 4).Draw(t, "pool")
		cells := rapid.SliceOfN(rapid.SampledFrom(pool), 1, 40).Draw(t, "cells")
		c := mustCodec(t, name, Options{})
		want, _, wantErr := readColumn(c, cells, 0)
		for sample := range cells {
			got, settled, err := readColumn(c, cells, sample+1)
			if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
				t.Fatalf("with a sample of %d: %q, %v; with none: %q, %v", sample+1, got, err, want, wantErr)
			}
			if err == nil {
				_, evidence := readAll(settled, cells)
				if again, _ := settled.Settle(evidence); again != settled {
					t.Fatalf("a settled codec did not stay settled")
				}
			}
		}
	})
}

func TestCanonicalIgnoresSpelling(t *testing.T) {
	options := Options{DecimalSeparator: ",", DateFormat: "YYYY-DD-MM"}
	for _, tc := range [][3]string{
		{"numeric(10,3)", "1.234", "1.234"},
		{"numeric(10,3)", "1,234", "!is not a number"},
		{"numeric(10,2)", "1.005", "!has more than 2 decimals"},
		{"integer", "25.000", "25"},
		{"bigint", "1e+15", "1000000000000000"},
		{"date", "2025-03-04 00:00:00", "2025-03-04"},
		{"date", "01/02/2025", "!" + string(notISODate)},
	} {
		c := mustCodec(t, tc[0], options)
		out, null, problem := c.AppendCanonical(nil, []byte(tc[1]))
		if got := show(c, out, null, problem); got != tc[2] {
			t.Errorf("%s %q: got %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestBadOptions(t *testing.T) {
	for _, format := range []string{"%d/%m/%Y", "MM/YYYY", "DD/DD/YYYY", "DD/MM/YYYY and more"} {
		if _, err := New(types["date"], Options{DateFormat: format}); err == nil || !strings.Contains(err.Error(), "dateFormat") {
			t.Errorf("%q: %v", format, err)
		}
	}
}

var commonCells = [][2]string{
	{"integer", "123456"}, {"numeric(10,2)", "1234.56"}, {"numeric(10,2)", "1.234,56"}, {"float8", "1234.56"}, {"boolean", "true"}, {"varchar(10)", "ACTIVE"},
	{"date", "2025-01-31"}, {"date", "31/01/2025"}, {"timestamptz", "2025-01-31 10:15:00"}, {"timestamptz", "2025-01-31 10:15:00+01"},
	{"status_t", "open"}, {"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
}

// appender returns a function that encodes the cell, with the codec that a column of it settles on.
func appender(t pgtest.TB, name, cell string) func() {
	_, c, err := readColumn(mustCodec(t, name, Options{TimeZone: mustZone(t, "Europe/Zagreb")}), []string{cell}, 0)
	if err != nil {
		t.Fatalf("%v", err)
	}
	var seen Evidence
	dst, text := make([]byte, 0, 64), []byte(cell)
	return func() {
		if _, _, problem := c.Append(dst, text, &seen); problem != "" {
			t.Fatalf("%s %s", cell, problem)
		}
	}
}

func TestCommonCellsDoNotAllocate(t *testing.T) {
	for _, tc := range commonCells {
		if n := testing.AllocsPerRun(100, appender(t, tc[0], tc[1])); n != 0 {
			t.Errorf("%s %q: %v allocations", tc[0], tc[1], n)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, tc := range commonCells {
		b.Run(tc[0]+" "+tc[1], func(b *testing.B) {
			for encode := appender(b, tc[0], tc[1]); b.Loop(); {
				encode()
			}
		})
	}
}
