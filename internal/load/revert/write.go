package revert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// part is one table's delete, update or insert. Each returns a row's number, or -1 for the next in order, and its place.
type part struct {
	sql  string
	rows []*change
}

// writeBack reverses located rows in one statement. The server checks foreign keys only at its end.
// Unique values are given up before they are taken: deletes come first, and inserts last.
func (r *Run) writeBack(ctx context.Context, rows []*change) ([]*firing, error) {
	var s statement
	var parts []part
	for _, alike := range byTable(rows, (*change).isNew) {
		parts = append(parts, s.deletion(alike))
	}
	for _, alike := range byTable(rows, func(c *change) bool { return !c.Deleted && len(c.settable()) > 0 }) {
		parts = append(parts, s.update(alike))
	}
	// The rows came last first. Put back in their own order, a parent is there for its children's triggers.
	inOrder := slices.Clone(rows)
	slices.Reverse(inOrder)
	for _, alike := range byTable(inOrder, func(c *change) bool { return c.Deleted }) {
		parts = append(parts, s.insertion(alike))
	}
	return withTriggers(ctx, r.tx, rows, func() error { return r.run(ctx, s, parts) })
}

// run runs the parts, in order, and notes where each row is stored afterwards.
func (r *Run) run(ctx context.Context, s statement, parts []part) error {
	if len(parts) == 0 {
		return nil
	}
	var queries, results []string
	due := 0
	for i, p := range parts {
		queries = append(queries, fmt.Sprintf("part%d AS (%s)", i, p.sql))
		results = append(results, fmt.Sprintf("SELECT %d, * FROM part%[1]d", i))
		due += len(p.rows)
	}
	places := map[*change]oldrows.Place{}
	returned := make([]int, len(parts))
	var number, n int
	var at oldrows.Place
	rows, _ := r.tx.Query(ctx, "WITH "+strings.Join(queries, ",\n")+" "+strings.Join(results, " UNION ALL "), s.args...)
	_, err := pgx.ForEachRow(rows, []any{&number, &n, &at.Table, &at.TID}, func() error {
		if n < 0 {
			n = returned[number]
			returned[number]++
		}
		places[parts[number].rows[n]] = at
		return nil
	})
	if err != nil {
		return err
	}
	if len(places) != due {
		return &bulk.RefusalError{Reasons: []row.Reason{row.Because("a trigger or policy kept it from going back")}}
	}
	for c, at := range places {
		c.now = at
	}
	return nil
}

func (s *statement) deletion(rows []*change) part {
	return part{rows: rows, sql: fmt.Sprintf(`
		DELETE FROM %s _t USING unnest(%s) WITH ORDINALITY _u(rel, tid, n) WHERE _t.tableoid = _u.rel AND _t.ctid = _u.tid
		RETURNING _u.n - 1, _t.tableoid, _t.ctid`, rows[0].table.Stored.Only(), s.places(rows, storedAt))}
}

// settable returns the numbers of the differing columns that an update may set.
func (c *change) settable() []int {
	return slices.DeleteFunc(slices.Clone(c.differing), func(i int) bool { return c.table.Values[i].Always })
}

// oldValues passes the rows' old values of some columns. It returns the arrays, their names, and the SQL for each value.
func (s *statement) oldValues(rows []*change, columns []int) (arrays, names string, values []string) {
	var passed, called []string
	for _, i := range columns {
		passed = append(passed, array(s, rows, "text", func(c *change) *string { return c.old[i] }))
		called = append(called, fmt.Sprint("value", i))
		values = append(values, fmt.Sprintf("_u.value%d::%s", i, rows[0].table.Values[i].Type.Name))
	}
	return strings.Join(passed, ", "), strings.Join(called, ", "), values
}

// update sets only the columns that differ in some row.
func (s *statement) update(rows []*change) part {
	t := rows[0].table
	differs := make([]bool, len(t.Columns))
	for _, c := range rows {
		for _, i := range c.settable() {
			differs[i] = true
		}
	}
	var columns []int
	for i := range differs {
		if differs[i] {
			columns = append(columns, i)
		}
	}
	arrays, names, values := s.oldValues(rows, columns)
	for n, i := range columns {
		values[n] = postgres.Ident(t.Columns[i]) + " = " + values[n]
	}
	return part{rows: rows, sql: fmt.Sprintf(`
		UPDATE %s _t SET %s FROM unnest(%s, %s) WITH ORDINALITY _u(rel, tid, %s, n) WHERE _t.tableoid = _u.rel AND _t.ctid = _u.tid
		RETURNING _u.n - 1, _t.tableoid, _t.ctid`, t.Stored.Only(), strings.Join(values, ", "), s.places(rows, storedAt), arrays, names)}
}

func (s *statement) insertion(rows []*change) part {
	t := rows[0].table
	columns := make([]int, len(t.Columns))
	for i := range columns {
		columns[i] = i
	}
	arrays, names, values := s.oldValues(rows, columns)
	return part{rows: rows, sql: fmt.Sprintf(`
		INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM unnest(%s) _u(%s) RETURNING -1::int8, tableoid, ctid`,
		t.Table, postgres.Idents("", t.Columns), strings.Join(values, ", "), arrays, names)}
}
