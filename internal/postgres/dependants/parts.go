package dependants

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// Part is one child of a business object. Its rows go with the object, unless a rule says otherwise.
type Part struct {
	Key catalog.ForeignKey
	// Parent is the number of the part that it refers to, counted from 1. The object's top row is 0. A parent comes first.
	Parent int
	// Where is a condition that the row called old is the part's, and not of another kind. It may be empty.
	Where string
}

func (p Part) refersBy(key catalog.ForeignKey) bool {
	return p.Key.Name == key.Name && p.Key.Table == key.Table
}

// doomParts locks the rows of the victims' objects, and adds them to a level.
func (c *cascade) doomParts(ctx context.Context, level map[string]set) error {
	rows := []set{c.victims}
	for _, part := range c.rules.Parts {
		own := set{}
		rows = append(rows, own)
		if !c.rules.Deletes(part.Key) || !followable(part.Key) || len(rows[part.Parent]) == 0 {
			continue
		}
		if _, err := c.schema.Describe(ctx, c.tx, part.Key.Table); err != nil {
			return err
		}
		var s statement
		sql := "SELECT child.tableoid, child.ctid FROM " + part.Key.From() + " child WHERE " +
			refersToOneOf(part.Key, s.list(rows[part.Parent])) +
			" AND EXISTS (SELECT FROM (SELECT child.*) AS old WHERE " + cmp.Or(part.Where, "true") + ") FOR UPDATE OF child"
		err := s.each(ctx, c.tx, sql, func(at address) {
			own[at] = struct{}{}
			c.markDoomed(level, part.Key.Table, at)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Stranger returns a table in which deleting the rows would take a row that is of no object of theirs, or "".
// It looks in the tables of the Parts, and among the target's rows that meet a condition over the row called old.
func Stranger(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, rules Rules, counts string) (string, error) {
	taken, err := strangers(ctx, tx, table, rows, rules)
	if err != nil {
		return "", err
	}
	type sought struct{ table, condition string }
	all := []sought{{table.Name, counts}}
	for _, part := range rules.Parts {
		all = append(all, sought{part.Key.Table, "true"})
	}
	for _, in := range all {
		var s statement
		found := false
		sql := "SELECT old.tableoid, old.ctid FROM " + in.table + " AS old WHERE " + in.condition + " AND " + among("old", s.list(taken))
		if err := s.each(ctx, tx, sql+" LIMIT 1", func(address) { found = true }); found || err != nil {
			return in.table, err
		}
	}
	return "", nil
}

// Taken returns a text for each other row of the target that deleting the rows would take. text is SQL over the row called old.
func Taken(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, rules Rules, text string) ([]string, error) {
	taken, err := strangers(ctx, tx, table, rows, rules)
	if err != nil {
		return nil, err
	}
	var s statement
	sql := "SELECT " + text + " FROM " + table.Name + " AS old WHERE " + among("old", s.list(taken))
	texts, _ := tx.Query(ctx, sql, s.args...)
	return pgx.CollectRows(texts, pgx.RowTo[string])
}

// strangers returns the rows that a delete would take, apart from its own objects' and those in tables that nothing refers to.
func strangers(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, rules Rules) (set, error) {
	victims, err := rows.read(ctx, tx)
	if err != nil {
		return nil, err
	}
	// Rows of another kind have the same parent, and so are no strangers.
	rules.Parts = slices.Clone(rules.Parts)
	for i := range rules.Parts {
		rules.Parts[i].Where = ""
	}
	c := newCascade(tx, Schema{table.Name: table}, table, addresses(victims), rules)
	c.onlyLooks = true
	if err := c.doomAll(ctx); err != nil {
		return nil, err
	}
	for at := range c.kin {
		delete(c.seen, at)
	}
	return c.seen, nil
}
