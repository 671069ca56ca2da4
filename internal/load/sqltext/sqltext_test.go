package sqltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestScanListsNamesOutsideTextAndComments(t *testing.T) {
	var got []string
	for _, m := range sqltext.Scan(`Lower(src . "Item No") || 'new.a' /* old.b */ || s.t.c || new.* || x::int -- y`) {
		got = append(got, fmt.Sprintf("%s.%s %t %t", m.Qualifier, m.Name, m.Call, m.Bare()))
	}
	want := ".lower true false, src.Item No false false, t.c false false, new.* false false, .x false true, .int false false"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestBindKeepsTheNamesThatTheServerTakesForFields(t *testing.T) {
	db := catalogtest.New(t, "create table t (id int, day date); create table other (name text)")
	fields := sqltext.Fields{"id", "Item No", "DESC", "year", "name"}
	const all = "id,Item No,DESC,year,name"
	rows := sqltext.RowScope(db.Describe("t"))
	query := sqltext.Scope{Statement: func(sql, src string) string { return "WITH src AS " + src + " " + sql }}
	for _, c := range []struct {
		scope     sqltext.Scope
		sql, want string
	}{
		{rows, "src.item_no desc", "Item No"},
		{rows, `"desc" desc`, "DESC"},
		{rows, "item_no || id", "Item No"},
		{rows, "extract(year from day) > 0", ""},
		{rows, "extract(year from day) > year::int;", "year"},
		{rows, "exists (select from other where name = src.id)", "id"},
		{rows, "name in (select name from other) -- a comment", "name"},
		{rows, "to_jsonb(src)", all},
		{rows, "row(src.*)", all},
		{rows, "null is distinct from src", all},
		{rows, "misspelt(name)", "name"},
		{query, "select year from src order by 1 desc", "year"},
		{query, "select year from other, src", "year"},
		{query, "select s.year from src as s", "year"},
		{query, "select 1 from src where true", ""},
		{query, "select to_jsonb(s) from src s", all},
		{query, "select s.* from src as s", all},
	} {
		db.Commit(func(tx pgx.Tx) error {
			_, bindings, err := fields.Bind(t.Context(), tx, c.sql, c.scope)
			var got []string
			for _, binding := range bindings {
				got = append(got, fields[binding.Field])
			}
			if strings.Join(got, ",") != c.want {
				t.Errorf("%s: got %q, want %s", c.sql, got, c.want)
			}
			return err
		})
	}
}

func TestReachingListsTheFieldsThatACastMayRead(t *testing.T) {
	fields := sqltext.Fields{"a", "b"}
	for sql, want := range map[string]string{
		"src.a::date":                "[0]",
		"cast(trim(a) as timestamp)": "[0]",
		"date(src.b)":                "[1]",
		"(select x::pg_catalog.date from f(src.b) x)":    "[1]",
		"to_date(src.a, 'DD/MM/YYYY') < src.b::date":     "[1]",
		"to_timestamp(src.a, 'DD/MM/YYYY')::date || b":   "[]",
		"cast(to_date(a, 'DD/MM/YYYY') as date) || b":    "[]",
		"select src.a as date, src.b::numeric, 'date(x'": "[]",
	} {
		if got := fmt.Sprint(fields.Reaching(sqltext.ToDate, sql)); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}
