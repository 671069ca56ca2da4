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

// Cascade does what the rules say to all that refers to the rows, to any depth, and then calls remove to delete the rows themselves.
//
// remove must find the rows by key, since they may have moved. They may also be gone already:
// rows on a cycle of references can only be deleted in one statement with their dependants.
func Cascade(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, rules Rules, remove func() error) error {
	if len(table.ReferencedBy) == 0 {
		return remove()
	}
	victims, err := rows.read(ctx, tx)
	if err != nil {
		return err
	}
	c, err := explore(ctx, tx, Schema{table.Name: table}, table, addresses(victims), rules)
	if err != nil {
		return err
	}
	clearings, err := c.clearings(ctx)
	if err != nil {
		return err
	}
	if c, err = c.peel(ctx); err != nil {
		return err
	}
	var s statement
	writes, checks := c.writes(&s)
	if err := s.write(ctx, tx, writes, checks...); err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	for _, clearing := range clearings {
		if err := clearing.run(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

type cascade struct {
	tx     pgx.Tx
	table  *catalog.Table
	schema Schema
	rules  Rules
	// kin adds the rows of the victims' objects to them, and seen all other doomed rows.
	victims, kin, seen set
	// doomed holds, by table, the rows to delete that others may refer to. The bulk, in tables
	// that nothing refers to, is never fetched: it is deleted by join.
	doomed map[string]set
	// branches holds the keys that refer to each table with a victim or a doomed row.
	branches map[string]*branch
	// nullings holds, by table, the rows that lose their reference by a rule.
	nullings map[string]*nulling
	// awaited holds the tables in which a victim refers to a row that is deleted.
	awaited map[string]bool
	// onlyLooks says that nothing will be deleted. The rows that a policy lets the role see are then better than none.
	onlyLooks bool
}

// branch parts keys by whether anything refers to their own table: links, or nothing: leaves.
// Keys in clearing are declared SET NULL or SET DEFAULT, but the server does not enforce them.
// The rows of those in nulled lose their reference by a rule, and the rows of those in standing bar the delete.
type branch struct{ links, leaves, clearing, nulled, standing []catalog.ForeignKey }

func newCascade(tx pgx.Tx, schema Schema, table *catalog.Table, victims set, rules Rules) *cascade {
	return &cascade{
		tx: tx, table: table, schema: schema, rules: rules, victims: victims, seen: maps.Clone(victims),
		doomed: map[string]set{}, branches: map[string]*branch{}, nullings: map[string]*nulling{}, awaited: map[string]bool{},
	}
}

// explore finds and locks the doomed rows, and those that lose their reference.
func explore(ctx context.Context, tx pgx.Tx, schema Schema, table *catalog.Table, victims set, rules Rules) (*cascade, error) {
	c := newCascade(tx, schema, table, victims, rules)
	if err := c.doomAll(ctx); err != nil {
		return nil, err
	}
	return c, c.meetSurvivors(ctx)
}

func (c *cascade) doomAll(ctx context.Context) (err error) {
	if len(c.victims) == 0 {
		return nil
	}
	level := map[string]set{c.table.Name: maps.Clone(c.victims)}
	if err := c.doomParts(ctx, level); err != nil {
		return err
	}
	c.kin = maps.Clone(c.seen)
	// A level is found by joining whole sets. Now and then a recursive query follows long chains to their end.
	const levelsPerRecursion = 8
	for n := 1; len(level) > 0; n++ {
		if n%levelsPerRecursion == 0 {
			if err := c.followChains(ctx, level); err != nil {
				return err
			}
		}
		if level, err = c.nextLevel(ctx, level); err != nil {
			return err
		}
	}
	return nil
}

func (c *cascade) branch(ctx context.Context, table string) (*branch, error) {
	if known := c.branches[table]; known != nil {
		return known, nil
	}
	b := new(branch)
	for _, key := range c.schema[table].ReferencedBy {
		fate := c.rules.fate(key)
		if followable(key) { // doomParts finds the objects' own rows.
			fate = c.rules.fateOfOthers(key)
		}
		switch {
		case !followable(key) && (key.NotEnforced || fate == stands && !refuses(key)):
			return nil, cannotFollow(key)
		case fate == stands && followable(key):
			b.standing = append(b.standing, key)
			continue
		case fate == nulled:
			b.nulled = append(b.nulled, key)
			continue
		case fate == cleared && key.NotEnforced:
			b.clearing = append(b.clearing, key)
			continue
		case key.Temporal, fate != deleted, key.OnDelete == catalog.Cascade && !key.TableReadable && (!c.onlyLooks || !key.Within):
			continue // The server sees to it.
		}
		child, err := c.schema.Describe(ctx, c.tx, key.Table)
		switch {
		case err != nil:
			return nil, err
		case len(child.ReferencedBy) > 0 || c.rules.hasPartsIn(key.Table):
			b.links = append(b.links, key)
		case key.OnDelete != catalog.Cascade || key.NotEnforced:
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

// nextLevel locks and returns the rows that refer to those of the level, and have not been seen before.
func (c *cascade) nextLevel(ctx context.Context, level map[string]set) (map[string]set, error) {
	next := map[string]set{}
	for _, name := range slices.Sorted(maps.Keys(level)) {
		b, err := c.branch(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, key := range b.links {
			var s statement
			sql := "SELECT child.tableoid, child.ctid FROM " + key.From() + " child WHERE " +
				refersToOneOf(key, s.list(level[name])) + " FOR UPDATE"
			err := s.each(ctx, c.tx, sql, func(at address) {
				if c.victims.has(at) {
					c.awaited[name] = true
				}
				c.markDoomed(next, key.Table, at)
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return next, nil
}

// followChains adds to the level all that refers to it, to any depth, by the links met so far.
func (c *cascade) followChains(ctx context.Context, level map[string]set) error {
	var s statement
	starts := map[string]string{}
	for name, rows := range level {
		starts[name] = s.list(rows)
	}
	var table string
	sql := "WITH RECURSIVE " + c.reach(starts) + " SELECT rel, tid, name FROM reached"
	return s.each(ctx, c.tx, sql, func(at address) { c.markDoomed(level, table, at) }, &table)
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

func (c *cascade) markDoomed(level map[string]set, table string, at address) {
	if c.seen.has(at) {
		return
	}
	c.seen[at] = struct{}{}
	for _, sets := range []map[string]set{level, c.doomed} {
		if sets[table] == nil {
			sets[table] = set{}
		}
		sets[table][at] = struct{}{}
	}
}

// writes returns the parts of the statement that deals with the dependants, and its checks.
func (c *cascade) writes(s *statement) (writes, checks []string) {
	if len(c.victims) == 0 {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.nullings)) {
		update, check := c.nullings[name].update(s, len(writes))
		writes = append(writes, update)
		checks = append(checks, check)
	}
	deleteLeaves := func(table string, parents set) {
		for _, key := range c.branches[table].leaves {
			writes = append(writes, leafDeletion(key, s.list(parents)))
		}
	}
	tables := slices.Sorted(maps.Keys(c.doomed))
	deleteLeaves(c.table.Name, c.victims)
	for _, name := range tables {
		deleteLeaves(name, c.doomed[name])
	}
	for _, name := range tables {
		writes = append(writes, deletion(c.schema[name].Only(), s.list(c.doomed[name])))
	}
	if len(c.awaited) > 0 {
		writes = append(writes, deletion(c.table.Name, s.list(c.victims)))
	}
	return writes, checks
}

// leafDeletion is a statement that deletes all that refers, by the key, to the listed rows.
func leafDeletion(key catalog.ForeignKey, list string) string {
	return "DELETE FROM " + key.From() + " child WHERE " + refersToOneOf(key, list)
}
