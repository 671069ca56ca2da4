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

// check reads back rows that have gone back, and counts them. Where a trigger has set other values, as one that
// stamps the time does, the old ones are written once more with the table's triggers off.
func (r *Run) check(ctx context.Context, rows []*change) error {
	for _, alike := range byTable(rows, func(c *change) bool { return !c.isNew() }) {
		altered, err := r.readBack(ctx, alike)
		if err == nil && len(altered) > 0 {
			altered, err = r.insist(ctx, altered)
		}
		if err != nil {
			return err
		}
		for _, c := range altered {
			var names []string
			for _, i := range c.differing {
				names = append(names, c.table.Columns[i])
			}
			c.why = "it went back, but a trigger has set " + strings.Join(names, ", ")
		}
	}
	for _, c := range rows {
		if err := r.count(c); err != nil {
			return err
		}
	}
	return nil
}

// readBack returns the rows that do not have their old values. It gives those that it cannot find their reason.
func (r *Run) readBack(ctx context.Context, rows []*change) (altered []*change, err error) {
	t := rows[0].table
	for _, c := range rows {
		c.why = "it went back, but a trigger has deleted or moved it"
	}
	var s statement
	values := "SELECT _t.tableoid, _t.ctid, " + t.Image() + " FROM "
	sql := fmt.Sprintf("SELECT put.n - 1, stored.* FROM unnest(%s) WITH ORDINALITY put(rel, tid, n), LATERAL (%s UNION ALL %s LIMIT 1) stored",
		s.places(rows, storedAt), values+t.At("put.rel", "put.tid"),
		values+t.Successor("put.rel", "put.tid", "has_table_privilege(put.rel, 'SELECT')"))
	var n int
	var at oldrows.Place
	var image string
	stored, _ := r.tx.Query(ctx, sql, s.args...)
	_, err = pgx.ForEachRow(stored, []any{&n, &at.Table, &at.TID, &image}, func() error {
		c := rows[n]
		c.why = ""
		c.found(at, image)
		if len(c.differing) > 0 {
			altered = append(altered, c)
		}
		return nil
	})
	return altered, err
}

// insist writes the old values with the triggers off, if the role may do that. It returns the rows that still differ.
func (r *Run) insist(ctx context.Context, altered []*change) ([]*change, error) {
	t := altered[0].table
	// A key that rows refer to is not changed behind their backs.
	rows := slices.DeleteFunc(slices.Clone(altered), func(c *change) bool {
		return len(c.settable()) == 0 ||
			slices.ContainsFunc(t.Stored.ReferencedBy, c.leaves)
	})
	if len(rows) == 0 {
		return altered, nil
	}
	silence, err := t.silenceFor(ctx, r.tx, rows)
	if err != nil || silence.off == nil {
		return altered, err
	}
	var s statement
	update := s.update(rows)
	err = postgres.Savepoint(ctx, r.tx, func() error {
		return silence.off.Run(ctx, r.tx, false, func() error { return r.run(ctx, s, []part{update}) })
	})
	if bulk.Refused(err) != nil {
		return altered, nil
	}
	if err != nil {
		return nil, err
	}
	r.noteFired(silence)
	return r.readBack(ctx, altered)
}
