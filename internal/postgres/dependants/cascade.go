package dependants

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Cascade deletes all that refers to the rows, to any depth, and then calls remove to delete the rows themselves. It
// must find them by key: they may have moved. A key declared SET NULL or SET DEFAULT is left to do that.
func Cascade(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, remove func() error) error {
	c, err := explore(ctx, tx, table, rows, false)
	if err != nil {
		return err
	}
	if _, err := postgres.ExecAll(ctx, tx, c.timing.Defer...); err != nil {
		return err
	}
	var s statement
	writes := c.writes(func() string { return s.list(c.victims) }, func(table string) string { return s.list(c.doomed[table]) })
	if err := s.write(ctx, tx, writes); err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	_, err = postgres.ExecAll(ctx, tx, c.timing.Settle...)
	return err
}

// CascadeEach returns the Script for Cascade. The caller must roll back what it does.
func CascadeEach(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows) (Script, error) {
	c, err := explore(ctx, tx, table, rows, true)
	if err != nil {
		return Script{}, err
	}
	const victims = "TABLE victims"
	writes := c.writes(func() string { return victims }, func(table string) string {
		return "SELECT rel, tid FROM reached WHERE name = " + postgres.Literal(table) + " EXCEPT " + victims
	})
	if len(writes) == 0 {
		return Script{}, nil
	}
	reached := c.reach(map[string]string{table.Name: victims})
	script := Script{timing: c.timing, sql: func(rows string) string {
		return together([]string{"victims AS (SELECT rel, tid FROM (" + rows + ") listed(i, rel, tid))", reached}, writes)
	}}
	return script, script.tryOnNone(ctx, tx, rows)
}

type cascade struct {
	tx            pgx.Tx
	table         *catalog.Table
	schema        schema
	victims, seen set
	// doomed holds, by table, the rows to delete that others may refer to. The bulk, in tables
	// that nothing refers to, is never fetched: it is deleted by join.
	doomed map[string]set
	// branches holds the keys that refer to each table with a victim or a doomed row.
	branches map[string]*branch
	timing   postgres.Timing
}

// branch parts keys by whether anything refers to their own table: links, or nothing: leaves.
type branch struct{ links, leaves []catalog.ForeignKey }

// explore finds and locks the doomed rows. If the victims go singly, one may be doomed by another.
func explore(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, singly bool) (*cascade, error) {
	c := &cascade{tx: tx, table: table, schema: schema{table.Name: table}, doomed: map[string]set{}, branches: map[string]*branch{}}
	if len(table.ReferencedBy) == 0 {
		return c, nil
	}
	victims, err := rows.read(ctx, tx)
	if err != nil || len(victims) == 0 {
		return c, err
	}
	if c.victims, c.seen = addresses(victims), (set{}); !singly {
		maps.Copy(c.seen, c.victims)
	}
	// A wave joins whole sets, but goes one level. A long chain is left to the server.
	const wavesPerDive = 8
	for n, wave := 1, (map[string]set{table.Name: c.victims}); len(wave) > 0; n++ {
		if n%wavesPerDive == 0 {
			if err := c.dive(ctx, wave); err != nil {
				return nil, err
			}
		}
		if wave, err = c.spread(ctx, wave); err != nil {
			return nil, err
		}
	}
	return c, c.putOff(ctx)
}

func (c *cascade) branch(ctx context.Context, table string) (*branch, error) {
	if known := c.branches[table]; known != nil {
		return known, nil
	}
	b := new(branch)
	for _, key := range c.schema[table].ReferencedBy {
		if key.Temporal || !refuses(key) && (key.OnDelete != catalog.Cascade || !key.TableReadable) {
			continue
		}
		child, err := c.schema.describe(ctx, c.tx, key.Table)
		switch {
		case err != nil:
			return nil, err
		case len(child.ReferencedBy) > 0:
			b.links = append(b.links, key)
		case key.OnDelete != catalog.Cascade:
			b.leaves = append(b.leaves, key)
		}
	}
	c.branches[table] = b
	return b, nil
}

// refersToOneOf is a condition: the row called child refers, by the key, to one of a list.
func refersToOneOf(key catalog.ForeignKey, list string) string {
	return "EXISTS (SELECT FROM " + key.ParentFrom() + " parent WHERE " + refers(key) + " AND " + among("parent", list) + ")"
}

// spread locks and returns the rows that refer to those of the wave, and have not been seen before.
func (c *cascade) spread(ctx context.Context, wave map[string]set) (map[string]set, error) {
	next := map[string]set{}
	for _, name := range slices.Sorted(maps.Keys(wave)) {
		b, err := c.branch(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, key := range b.links {
			var s statement
			sql := "SELECT child.tableoid, child.ctid FROM " + key.From() + " child WHERE " + refersToOneOf(key, s.list(wave[name])) + " FOR UPDATE"
			if err := s.each(ctx, c.tx, sql, func(at address) { c.doom(next, key.Table, at) }); err != nil {
				return nil, err
			}
		}
	}
	return next, nil
}

// dive adds to the wave all that refers to it, to any depth, by the links met so far.
func (c *cascade) dive(ctx context.Context, wave map[string]set) error {
	var s statement
	starts := map[string]string{}
	for name, rows := range wave {
		starts[name] = s.list(rows)
	}
	var table string
	return s.each(ctx, c.tx, "WITH RECURSIVE "+c.reach(starts)+" SELECT rel, tid, name FROM reached", func(at address) { c.doom(wave, table, at) }, &table)
}

// reach defines reached(name, rel, tid): the rows listed for each table, and all that the links lead to from there.
func (c *cascade) reach(starts map[string]string) string {
	var first, further []string
	for name, list := range starts {
		first = append(first, fmt.Sprintf("SELECT %s::text, * FROM (%s) listed", postgres.Literal(name), list))
	}
	for _, name := range slices.Sorted(maps.Keys(c.branches)) {
		for _, key := range c.branches[name].links {
			further = append(further, fmt.Sprintf(`
				SELECT * FROM (
					SELECT %s::text, child.tableoid, child.ctid FROM %s parent JOIN %s child ON %s
					WHERE reached.name = %s AND parent.tableoid = reached.rel AND parent.ctid = reached.tid
					FOR UPDATE OF child) linked`,
				postgres.Literal(key.Table), key.ParentFrom(), key.From(), refers(key), postgres.Literal(name)))
		}
	}
	sql := strings.Join(first, " UNION ALL ")
	if len(further) > 0 {
		sql += " UNION SELECT further.* FROM reached, LATERAL (" + strings.Join(further, " UNION ALL ") + ") further"
	}
	return "reached(name, rel, tid) AS (" + sql + ")"
}

func (c *cascade) doom(wave map[string]set, table string, at address) {
	if c.seen.has(at) {
		return
	}
	c.seen[at] = struct{}{}
	for _, sets := range []map[string]set{wave, c.doomed} {
		if sets[table] == nil {
			sets[table] = set{}
		}
		sets[table][at] = struct{}{}
	}
}

// writes returns what deletes the dependants, given lists of the victims and of each table's doomed rows.
func (c *cascade) writes(victims func() string, doomed func(table string) string) (writes []string) {
	deleteLeaves := func(table string, parents func() string) {
		for _, key := range c.branches[table].leaves {
			writes = append(writes, "DELETE FROM "+key.From()+" child WHERE "+refersToOneOf(key, parents()))
		}
	}
	if len(c.victims) == 0 {
		return nil
	}
	tables := slices.Sorted(maps.Keys(c.doomed))
	deleteLeaves(c.table.Name, victims)
	for _, name := range tables {
		deleteLeaves(name, func() string { return doomed(name) })
	}
	writes = append(writes, c.freeVictims(victims, doomed)...)
	for _, name := range tables {
		writes = append(writes, "DELETE FROM "+c.schema[name].Only()+" child WHERE "+among("child", doomed(name)))
	}
	return writes
}

// ties returns the keys by which a victim may refer to a doomed row, as a department does to its manager.
func (c *cascade) ties() []catalog.ForeignKey {
	return slices.DeleteFunc(slices.Clone(c.table.ForeignKeys), func(key catalog.ForeignKey) bool {
		return c.doomed[key.Parent] == nil || key.OnDelete == catalog.SetNull
	})
}

// freeVictims returns the write, if any, that lets victims outlast the doomed rows: their references are cleared, or turned on themselves.
func (c *cascade) freeVictims(victims func() string, doomed func(table string) string) []string {
	var assignments, conditions []string
	assigned := map[string]bool{}
	for _, key := range c.ties() {
		values := detached(c.table, key)
		if len(values) > 0 {
			conditions = append(conditions, refersToOneOf(key, doomed(key.Parent)))
		}
		for column, value := range values {
			if !assigned[column] {
				assigned[column] = true
				assignments = append(assignments, postgres.Ident(column)+" = "+value)
			}
		}
	}
	if len(assignments) == 0 {
		return nil
	}
	return []string{"UPDATE " + c.table.Only() + " child SET " + strings.Join(assignments, ", ") +
		" WHERE " + among("child", victims()) + " AND (" + strings.Join(conditions, " OR ") + ")"}
}

// putOff plans to check, only once the victims are gone, the ties from which they cannot be freed.
func (c *cascade) putOff(ctx context.Context) (err error) {
	var names []string
	for _, key := range c.ties() {
		if key.Deferrable && len(detached(c.table, key)) == 0 {
			names = append(names, key.Name)
		}
	}
	if len(names) > 0 {
		c.timing, err = postgres.TimingOf(ctx, c.tx, "conrelid = $1 AND conname = ANY ($2)", c.table.OID, names)
	}
	return err
}

// detached returns SQL values for the key's columns with which a row refers to no other.
func detached(table *catalog.Table, key catalog.ForeignKey) map[string]string {
	values := map[string]string{}
	for _, column := range table.Columns {
		if slices.Contains(key.Columns, column.Name) && !column.NotNull {
			values[column.Name] = "NULL"
		}
	}
	if len(values) == 0 && key.Parent == table.Name {
		for n, column := range key.Columns {
			values[column] = "child." + postgres.Ident(key.ParentColumns[n])
		}
	}
	return values
}
