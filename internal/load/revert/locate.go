package revert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres"
)

// locator finds the stored rows of some changes, and gives each to one change only.
type locator struct {
	*Run
	taken map[oldrows.Place]bool
	found map[*change]bool
}

// locate locks the rows that are as the run left them, and returns their changes. Each of the others gets its reason.
func (r *Run) locate(ctx context.Context, rows []*change) ([]*change, error) {
	l := locator{Run: r, taken: map[oldrows.Place]bool{}, found: map[*change]bool{}}
	sought := func(c *change) bool { return !c.Deleted && !c.missed && !l.found[c] }
	for _, alike := range byTable(rows, sought) {
		if err := l.inPlace(ctx, alike); err != nil {
			return nil, err
		}
	}
	for _, alike := range byTable(rows, func(c *change) bool { return sought(c) && c.Key != nil }) {
		if err := l.byKey(ctx, alike); err != nil {
			return nil, err
		}
	}
	// A key that is not unique may have a NULL in it.
	for _, alike := range byTable(rows, func(c *change) bool { return sought(c) && !c.table.Unique && !hasWholeKey(c) }) {
		if err := l.byDigest(ctx, alike); err != nil {
			return nil, err
		}
	}
	for _, alike := range byTable(rows, func(c *change) bool { return c.Deleted }) {
		if err := l.vacancies(ctx, alike); err != nil {
			return nil, err
		}
	}
	for _, c := range rows {
		c.missed = !l.found[c] && !c.Deleted
	}
	return slices.DeleteFunc(slices.Clone(rows), func(c *change) bool { return !l.found[c] }), nil
}

func hasWholeKey(c *change) bool {
	return c.Key != nil && (len(c.table.Key) == 1 || !strings.Contains(*c.Key, "NULL"))
}

// selected is the results of a query for the rows' stored rows, as a candidate has them. Rows that are all new need no image.
func (l locator) selected(rows []*change) string {
	t := rows[0].table
	image := "''"
	if slices.ContainsFunc(rows, func(c *change) bool { return !c.isNew() }) {
		image = t.Image()
	}
	return strings.Join([]string{"_t.tableoid, _t.ctid", image, t.Digest(), untouched(t), l.mayBeOurs(t)}, ", ")
}

// untouched is a condition: no column that was added after the run holds anything but its constant default.
func untouched(t *table) string {
	conditions := []string{"true"}
	for _, column := range t.Stored.Columns {
		if column.Generated != "" || slices.Contains(t.Columns, column.Name) {
			continue
		}
		value := "_t." + postgres.Ident(column.Name) + "::text"
		if column.ConstantDefault {
			value = fmt.Sprintf("nullif(%s, (%s)::%s::text)", value, column.Default, column.Declared)
		}
		conditions = append(conditions, value+" IS NULL")
	}
	return strings.Join(conditions, " AND ")
}

// candidate is a stored row, as selected gives it.
type candidate struct {
	at     oldrows.Place
	image  string
	digest int64
	// untouched and mayBeOurs are the conditions of those names.
	untouched, mayBeOurs bool
}

// each runs a query that gives a number, and then what selected does.
func (l locator) each(ctx context.Context, sql string, s statement, visit func(int64, candidate)) error {
	var number int64
	var stored candidate
	rows, _ := l.tx.Query(ctx, sql, s.args...)
	results := []any{&number, &stored.at.Table, &stored.at.TID, &stored.image, &stored.digest, &stored.untouched, &stored.mayBeOurs}
	_, err := pgx.ForEachRow(rows, results, func() error {
		visit(number, stored)
		return nil
	})
	return err
}

// offer gives a change a stored row, if that is as the run left it.
func (l locator) offer(c *change, stored candidate) bool {
	if l.found[c] || l.taken[stored.at] || !stored.mayBeOurs || stored.digest != c.Digest || c.isNew() && !stored.untouched {
		return false
	}
	l.found[c] = true
	l.taken[stored.at] = true
	c.At = stored.at
	c.found(stored.at, stored.image)
	return true
}

// inPlace finds the rows that are still stored where the run put them.
func (l locator) inPlace(ctx context.Context, rows []*change) error {
	var s statement
	sql := fmt.Sprintf(`
		SELECT kept.n - 1, stored.* FROM unnest(%s) WITH ORDINALITY kept(rel, tid, n), LATERAL (SELECT %s FROM %s FOR UPDATE) stored`,
		s.places(rows, func(c *change) oldrows.Place { return c.At }), l.selected(rows), rows[0].table.At("kept.rel", "kept.tid"))
	return l.each(ctx, sql, s, func(n int64, stored candidate) { l.offer(rows[n], stored) })
}

// mayBeOurs is a condition. Without a unique key, a row that is older than the run could pass for one of the run's.
func (l locator) mayBeOurs(t *table) string {
	if t.Unique {
		return "true"
	}
	return "age(_t.xmin) <= age(" + postgres.Literal(l.firstXID) + "::xid8::xid)"
}

func (l locator) byKey(ctx context.Context, rows []*change) error {
	t := rows[0].table
	for _, c := range rows {
		c.why = deletedSince
		if t.Stored.RowSecurity { // A query that locks passes over a row that the role may not update.
			c.why = hiddenSince
		}
	}
	var s statement
	sql := fmt.Sprintf("SELECT kept.n - 1, %s FROM unnest(%s) WITH ORDINALITY kept(key, n) JOIN %s _t ON %s FOR UPDATE OF _t",
		l.selected(rows), array(&s, rows, "text", func(c *change) *string { return c.Key }), t.Stored.Name, t.HasKey("kept.key"))
	return l.each(ctx, sql, s, func(n int64, stored candidate) {
		isInHeir := t.Stored.HasChildren && stored.at.Table != t.Stored.OID
		if isInHeir || !l.offer(rows[n], stored) {
			rows[n].why = changedSince
		}
	})
}

// byDigest scans the table for rows that have moved, and have no key.
func (l locator) byDigest(ctx context.Context, rows []*change) error {
	t := rows[0].table
	wanted := map[int64][]*change{}
	for _, c := range rows {
		c.why = lostSince
		wanted[c.Digest] = append(wanted[c.Digest], c)
	}
	var s statement
	sql := fmt.Sprintf("SELECT 0, %s FROM %s _t WHERE %s AND %s = ANY (%s) FOR UPDATE",
		l.selected(rows), t.Stored.Only(), l.mayBeOurs(t), t.Digest(), array(&s, rows, "int8", func(c *change) int64 { return c.Digest }))
	return l.each(ctx, sql, s, func(_ int64, stored candidate) {
		if waiting := wanted[stored.digest]; len(waiting) > 0 && l.offer(waiting[0], stored) {
			wanted[stored.digest] = waiting[1:]
		}
	})
}

// vacancies finds the deleted rows that may be put back. Where no index guards the key, it looks whether someone has added it again.
func (l locator) vacancies(ctx context.Context, rows []*change) error {
	t := rows[0].table
	for _, c := range rows {
		l.found[c] = true
	}
	if t.Unique || rows[0].oldKey() == nil {
		return nil
	}
	var s statement
	var arrays, names, conditions []string
	for i, column := range t.KeyParts {
		arrays = append(arrays, array(&s, rows, "text", func(c *change) *string { return c.oldKey()[i] }))
		names = append(names, fmt.Sprint("part", i))
		conditions = append(conditions, column.Equal("_t."+postgres.Ident(column.Name), "kept."+names[i]+"::"+column.Type.Name))
	}
	// What this very transaction has put back has no age.
	sql := fmt.Sprintf(`
		SELECT kept.n - 1, _t.tableoid, _t.ctid, '', 0::int8, true, true FROM unnest(%s) WITH ORDINALITY kept(%s, n)
		JOIN %s _t ON %s WHERE %s AND age(_t.xmin) > 0`,
		strings.Join(arrays, ", "), strings.Join(names, ", "), t.Stored.Only(), strings.Join(conditions, " AND "), l.mayBeOurs(t))
	return l.each(ctx, sql, s, func(n int64, stored candidate) {
		if !l.taken[stored.at] {
			l.found[rows[n]] = false
			rows[n].why = addedSince
		}
	})
}
