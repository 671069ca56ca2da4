package dependants

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// nulling is the rows of one table that lose their reference by a rule.
type nulling struct {
	table *catalog.Table
	// rows holds, for each column, those in which it becomes NULL.
	rows map[string]set
}

// nullable returns the columns that a row gives up to lose its reference. Of (tenant, id) a required tenant stays.
func nullable(table *catalog.Table, key catalog.ForeignKey) (columns []string) {
	if key.DeleteSets != nil {
		return key.DeleteSets
	}
	for _, column := range table.Columns {
		if slices.Contains(key.Columns, column.Name) && !column.NotNull && column.Generated == "" {
			columns = append(columns, column.Name)
		}
	}
	if key.MatchFull && len(columns) < len(key.Columns) {
		return nil
	}
	return columns
}

// meetSurvivors locks the rows that are to lose their reference, and fails if a row stands in the way.
func (c *cascade) meetSurvivors(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(c.branches)) {
		for _, key := range c.branches[name].standing {
			if err := c.refuseReferred(ctx, name, key); err != nil {
				return err
			}
		}
		for _, key := range c.branches[name].nulled {
			if err := c.markNulled(ctx, name, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// leaving returns the rows of a table that are deleted, and perhaps some of other tables.
func (c *cascade) leaving(table string) set {
	rows := maps.Clone(c.victims)
	maps.Copy(rows, c.doomed[table])
	return rows
}

// eachStaying visits the rows that refer to deleted rows of a table, and are neither victims nor their parts. tail ends the query.
func (c *cascade) eachStaying(ctx context.Context, table string, key catalog.ForeignKey, tail string, visit func(address)) error {
	var s statement
	sql := "SELECT child.tableoid, child.ctid FROM " + key.From() + " child WHERE " + refersToOneOf(key, s.list(c.leaving(table))) + tail
	return s.each(ctx, c.tx, sql, func(at address) {
		if c.victims.has(at) {
			c.awaited[table] = true
		} else if !c.kin.has(at) {
			visit(at)
		}
	})
}

func (c *cascade) refuseReferred(ctx context.Context, table string, key catalog.ForeignKey) error {
	referred := false
	err := c.eachStaying(ctx, table, key, fmt.Sprint(" LIMIT ", len(c.kin)+1), func(address) { referred = true })
	if err == nil && referred {
		return refusal("a row of %s that would be deleted is still referred to by %s, whose rows dependants does not delete", table, key.Table)
	}
	return err
}

func (c *cascade) markNulled(ctx context.Context, table string, key catalog.ForeignKey) error {
	child, err := c.schema.Describe(ctx, c.tx, key.Table)
	if err != nil {
		return err
	}
	columns := nullable(child, key)
	return c.eachStaying(ctx, table, key, " FOR UPDATE", func(at address) {
		if c.nullings[key.Table] == nil {
			c.nullings[key.Table] = &nulling{table: child, rows: map[string]set{}}
		}
		rows := c.nullings[key.Table].rows
		for _, column := range columns {
			if rows[column] == nil {
				rows[column] = set{}
			}
			rows[column][at] = struct{}{}
		}
	})
}

// update returns the statement, which is write number n, and its check. A row that it had left could go with its parent.
func (n *nulling) update(s *statement, number int) (update, check string) {
	all := set{}
	var lists, assignments, emptied []string
	for i, column := range slices.Sorted(maps.Keys(n.rows)) {
		maps.Copy(all, n.rows[column])
		lists = append(lists, fmt.Sprintf("SELECT *, %d FROM (%s) listed", i, s.list(n.rows[column])))
		name, chosen := postgres.Ident(column), fmt.Sprintf("%d = ANY (hit.columns)", i)
		assignments = append(assignments, fmt.Sprintf("%s = CASE WHEN NOT %s THEN child.%[1]s END", name, chosen))
		emptied = append(emptied, fmt.Sprintf("(child.%s IS NULL OR NOT %s)", name, chosen))
	}
	update = fmt.Sprintf(`
		UPDATE %s child SET %s
		FROM (SELECT rel, tid, array_agg(number) AS columns FROM (%s) hits(rel, tid, number) GROUP BY rel, tid) hit
		WHERE child.tableoid = hit.rel AND child.ctid = hit.tid RETURNING %s AS emptied`,
		n.table.Only(), strings.Join(assignments, ", "), strings.Join(lists, " UNION ALL "), strings.Join(emptied, " AND "))
	check = fmt.Sprintf("SELECT %s WHERE (SELECT count(*) FROM write%d WHERE emptied) < %d",
		postgres.Literal("a trigger or policy kept a row of "+n.table.Name+" from losing its reference"), number, len(all))
	return update, check
}
