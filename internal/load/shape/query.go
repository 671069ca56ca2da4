package shape

import (
	"fmt"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres"
)

// statement puts SQL in the place of this kind of part, given a query for src. It has the part's result columns.
func (kind partKind) statement(sql, src string) string {
	switch kind {
	case expansion:
		return fmt.Sprintf("WITH src AS %s SELECT _q.* FROM src, LATERAL %s AS _q", src, postgres.Expression(sql))
	case filter:
		return fmt.Sprintf("SELECT FROM %s AS src WHERE %s", src, postgres.Expression(sql))
	default:
		return fmt.Sprintf("SELECT CASE WHEN random() < 2 THEN %s END FROM %s AS src", postgres.Expression(sql), src)
	}
}

// query gives, for each shaped record: _i, whether where holds, whether expand
// gave a row, and the fields that the parts make.
func (s *Shaper) query(parts []part, records []row.Record) (*bulk.Arrays, string) {
	arrays := bulk.New(len(records))
	// Every part reads this, so that the server runs it once for each sound record.
	sound := arrays.Column("sound", bulk.Text, func(i int) []byte {
		if records[i].Fault != nil {
			return nil
		}
		return []byte{}
	}) + " IS NOT NULL"
	var made []string
	field := func(field int) string {
		if field >= s.read {
			return made[field-s.read]
		}
		return arrays.Column(fmt.Sprint("f", field), bulk.Text, func(i int) []byte {
			if records[i].Fault != nil {
				return nil
			}
			return records[i].Cells[field].SQL()
		})
	}
	var joins strings.Builder
	wanted := sound
	expanded := "true"
	for n, p := range parts {
		src := sqltext.Select(p.src, field)
		sql := postgres.Expression(p.sql)
		alias := fmt.Sprint("_p", n)
		if p.kind != expansion {
			fmt.Fprintf(&joins, "\nCROSS JOIN LATERAL (SELECT CASE WHEN %s THEN %s END AS _v FROM %s AS src) AS %s",
				sound, sql, src, alias)
			if p.kind == filter {
				wanted = alias + "._v"
			} else {
				made = append(made, alias+"._v::text")
			}
			continue
		}
		var columns []string
		for c := range p.end - p.first {
			columns = append(columns, fmt.Sprint("_c", c))
			made = append(made, fmt.Sprintf("%s._c%d::text", alias, c))
		}
		gate := wanted
		if s.keepFiltered {
			gate = sound
		}
		// src is a row in scope and a table too, so a query may or may not name it in FROM.
		fmt.Fprintf(&joins, `
			LEFT JOIN LATERAL (
				WITH src AS NOT MATERIALIZED %s
				SELECT true AS _found, _q.* FROM src, LATERAL %s AS _q (%s) WHERE %s OFFSET 0
			) AS %s ON true`, src, sql, strings.Join(columns, ", "), gate, alias)
		expanded = alias + "._found"
	}
	results := append([]string{"_u._i", wanted, expanded}, made...)
	return arrays, "SELECT " + strings.Join(results, ", ") + " FROM " + arrays.From() + joins.String()
}
