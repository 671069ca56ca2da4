package shape_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/spool"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shaped takes a record for each cell of field a, and describes what becomes of them, or the failure.
func shaped(t *testing.T, db *catalogtest.Database, manifest string, kind source.Kind, cells ...string) string {
	t.Helper()
	var work v1alpha1.ImportWork
	if err := yaml.UnmarshalStrict([]byte(manifest), &work); err != nil {
		t.Fatal(err)
	}
	shaper, err := shape.New(t.Context(), db.DB, work, []string{"a"})
	if err != nil {
		return err.Error()
	}
	var records []row.Record
	for _, text := range cells {
		records = append(records, row.Record{Cells: []row.Cell{{Text: []byte(text), Kind: kind}}})
	}
	out := spool.NewLog(t.TempDir())
	defer out.Close()
	if err := shaper.Shape(t.Context(), db.DB, records, out); err != nil {
		return err.Error()
	}
	var results []string
	for cursor := out.Read(); cursor.Next(); {
		var record row.Record
		record.Decode(cursor.Value)
		results = append(results, describe(record))
	}
	return strings.Join(results, " ")
}

func describe(record row.Record) string {
	if record.Fault != nil {
		part, _, _ := strings.Cut(record.Fault.Message, ":")
		return "(" + part + " fails)"
	}
	if record.Filtered {
		return "(filtered)"
	}
	var texts []string
	for _, cell := range record.Cells {
		texts = append(texts, string(cell.Text))
	}
	return strings.Join(texts, "|")
}

func TestEveryRecordIsAccountedForInOrder(t *testing.T) {
	db := catalogtest.New(t, "")
	got := shaped(t, db, `{fields: [{name: half, sql: "src.a::int / 2"}], where: "10 / (a::int - 3) <> 10",
		expand: {sql: "select generate_series(1, half::int) as n"}}`, source.Text, "5", "x", "4", "3", "1", "2")
	if want := "5|2|1 5|2|2 (field half fails) (filtered) (where fails) (filtered) 2|1|1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACellThatACastWouldMisreadFailsTheImport(t *testing.T) {
	db := catalogtest.New(t, "")
	const dates, numbers = `where: "src.a::date is not null"`, `rules: [{name: r, check: "src.a::numeric > 2"}]`
	for _, c := range []struct{ source, sql, cell, refusal string }{
		{"dateFormat: DD/MM/YYYY", dates, "03/04/2025", `where: field "a" has dates that a cast does not read`},
		{"dateFormat: DD/MM/YYYY", dates, "2025-04-03", ""},
		{"dateFormat: DD/MM/YYYY", `where: "to_date(a, 'DD/MM/YYYY')::date is not null"`, "03/04/2025", ""},
		{"dateFormat: DD/MM/YYYY", `fields: [{name: b, sql: "trim(a)"}], where: "b::date < 'epoch'"`, " 3.4.2025", `field "b"`},
		{"dateFormat: MM/DD/YYYY", dates, "03/04/2025", ""},
		{"dateFormat: MMDDYY", dates, "030405", "to_date"},
		{"dateFormat: YYYYMMDD", dates, "20250403", ""},
		{"dateFormat: YYYY-DD-MM", dates, "2025-03-04", "to_date"},
		{"", dates, "03/04/2025", "the day or the month first"},
		{"", dates, "03/24/2025", ""},
		{"timeZone: Asia/Tokyo", `where: "a::timestamptz > 'epoch'"`, "2025-04-03 10:00", "AT TIME ZONE 'Asia/Tokyo'"},
		{"timeZone: Asia/Tokyo", `where: "cast(a as timestamp with time zone) > 'epoch'"`, "2025-04-03", "AT TIME ZONE"},
		{"timeZone: Asia/Tokyo", `where: "a::timestamptz > 'epoch'"`, "2025-04-03 10:00-05", ""},
		{"timeZone: Asia/Tokyo", `where: "a::timestamp at time zone 'Asia/Tokyo' > 'epoch'"`, "2025-04-03 10:00", ""},
		{`decimalSeparator: ","`, numbers, "1.200", `rule r: field "a" has numbers`},
		{`decimalSeparator: ","`, numbers, "1200", ""},
		{`decimalSeparator: ","`, `where: "translate(a, ',.', '.')::numeric > 2"`, "1.200", ""},
		{`decimalSeparator: "."`, numbers, "1.200", ""},
	} {
		got := shaped(t, db, "{source: {"+c.source+"}, "+c.sql+"}", source.Text, c.cell)
		if c.refusal == "" && got != c.cell || !strings.Contains(got, c.refusal) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	if got := shaped(t, db, `{source: {decimalSeparator: ","}, `+numbers+"}", source.Canonical, "1.200"); got != "1.200" {
		t.Errorf("a typed cell: got %s", got)
	}
}
