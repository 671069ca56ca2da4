package dependants

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// One statement can delete all of a cascade, but a trigger would then find its row's parent gone, or its children still there.
// So where there are triggers, the tables go one at a time, children first. Only tables that refer in a cycle go together.

// layer is one write of a cascade. Its name tells it from the others in every exploration.
type layer struct {
	name  string
	write func() (wrote bool, err error)
}

// peel writes all the layers that it can, and returns the cascade that is left.
func (c *cascade) peel(ctx context.Context) (*cascade, error) {
	done := map[string]bool{}
	for c.hasTriggers() {
		wrote, err := writeNext(c.layers(ctx), done)
		if err != nil || !wrote {
			return c, err
		}
		// A trigger may have moved any row, so all are found again.
		victims, err := c.movedVictims(ctx)
		if err != nil {
			return nil, err
		}
		if c, err = explore(ctx, c.tx, c.schema, c.table, victims, c.rules); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// writeNext stops at the first layer that has rows. Each is tried once, since a trigger may keep its rows.
func writeNext(layers []layer, done map[string]bool) (bool, error) {
	for _, next := range layers {
		if done[next.name] {
			continue
		}
		done[next.name] = true
		if wrote, err := next.write(); wrote || err != nil {
			return wrote, err
		}
	}
	return false, nil
}

func (c *cascade) hasTriggers() bool {
	for name, table := range c.schema {
		if len(table.Triggers) > 0 && (name != c.table.Name || len(c.doomed) > 0) {
			return true
		}
	}
	return false
}

// layers lists the writes that can go before the victims, in their order.
func (c *cascade) layers(ctx context.Context) (all []layer) {
	for _, name := range slices.Sorted(maps.Keys(c.nullings)) {
		all = append(all, layer{"references in " + name, func() (bool, error) {
			var s statement
			update, check := c.nullings[name].update(&s, 0)
			return true, s.write(ctx, c.tx, []string{update}, check)
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(c.branches)) {
		for _, key := range c.branches[name].leaves {
			all = append(all, layer{key.Name + " of " + key.Table, func() (bool, error) {
				var s statement
				sql := leafDeletion(key, s.list(c.leaving(name)))
				tag, err := c.tx.Exec(ctx, sql, s.args...)
				return tag.RowsAffected() > 0, err
			}})
		}
	}
	for _, tables := range c.clusters() {
		all = append(all, layer{strings.Join(tables, ", "), func() (bool, error) {
			var s statement
			var writes []string
			for _, name := range tables {
				writes = append(writes, deletion(c.schema[name].Only(), s.list(c.doomed[name])))
			}
			return true, s.write(ctx, c.tx, writes)
		}})
	}
	return all
}

// clusters returns each table that has doomed rows, with all such tables that refer to it, to any depth.
// The smallest comes first, and is one table or one cycle. Those that must go with the victims are left out.
func (c *cascade) clusters() (all [][]string) {
	for _, name := range slices.Sorted(maps.Keys(c.doomed)) {
		tables := []string{name}
		for i := 0; i < len(tables); i++ {
			for _, key := range c.schema[tables[i]].ReferencedBy {
				if len(c.doomed[key.Table]) > 0 && !slices.Contains(tables, key.Table) {
					tables = append(tables, key.Table)
				}
			}
		}
		if !slices.ContainsFunc(tables, func(table string) bool { return c.awaited[table] }) {
			all = append(all, slices.Sorted(slices.Values(tables)))
		}
	}
	slices.SortStableFunc(all, func(a, b []string) int { return len(a) - len(b) })
	return all
}

// movedVictims returns where the victims are stored now. currtid2 needs the right to read the very partition.
func (c *cascade) movedVictims(ctx context.Context) (set, error) {
	var s statement
	moved := set{}
	err := s.each(ctx, c.tx, `
		SELECT rel, CASE WHEN has_table_privilege(rel, 'SELECT') THEN pg_catalog.currtid2(rel::regclass::text, tid) ELSE tid END
		FROM (`+s.list(c.victims)+`) listed(rel, tid)`, func(at address) { moved[at] = struct{}{} })
	return moved, err
}
