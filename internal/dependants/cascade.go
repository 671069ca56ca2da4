package dependants

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/catalog"
	"longshore.dev/longshore/internal/postgres"
)

// Cascade deletes all that refers to the rows, to any depth, and then calls remove to delete the rows themselves. It
// must find them by key: they may have moved. A key declared SET NULL or SET DEFAULT is left to do that.
func Cascade(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows, remove func() error) error {
	if len(table.ReferencedBy) == 0 {
		return remove()
	}
	victims, err := rows.read(ctx, tx)
	if err != nil {
		return err
	}
	c := cascade{tx: tx, schema: schema{table.Name: table}, victims: addresses(victims), seen: addresses(victims), doomed: map[string]set{}}
	for wave := map[string]set{table.Name: c.victims}; len(wave) > 0; {
		if wave, err = c.spread(ctx, wave); err != nil {
			return err
		}
	}
	if err := c.freeVictims(ctx, table); err != nil {
		return err
	}
	for name, doomed := range c.doomed {
		c.writes = append(c.writes, "DELETE FROM "+c.schema[name].Only()+" child WHERE "+c.final.among("child", maps.Keys(doomed)))
	}
	if _, err := postgres.ExecAll(ctx, tx, c.timing.Defer...); err != nil {
		return err
	}
	if err := c.final.together(ctx, tx, c.writes); err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	_, err = postgres.ExecAll(ctx, tx, c.timing.Settle...)
	return err
}

type cascade struct {
	tx            pgx.Tx
	schema        schema
	victims, seen set
	// doomed holds, by table, the rows to delete that others may refer to. The bulk, in tables
	// that nothing refers to, is never fetched: final deletes it by join.
	doomed map[string]set
	final  statement
	writes []string
	timing postgres.Timing
}

// spread locks and returns the rows that refer to those of the wave, and have not been seen before.
func (c *cascade) spread(ctx context.Context, wave map[string]set) (map[string]set, error) {
	next := map[string]set{}
	for _, name := range slices.Sorted(maps.Keys(wave)) {
		for _, key := range c.schema[name].ReferencedBy {
			if key.Temporal || !refuses(key) && (key.OnDelete != catalog.Cascade || !key.TableReadable) {
				continue
			}
			child, err := c.schema.describe(ctx, c.tx, key.Table)
			if err != nil {
				return nil, err
			}
			referring := func(s *statement) string {
				return key.From() + " child WHERE EXISTS (SELECT FROM " + key.ParentFrom() + " parent WHERE " +
					refers(key) + " AND " + s.among("parent", maps.Keys(wave[name])) + ")"
			}
			if len(child.ReferencedBy) == 0 {
				if key.OnDelete != catalog.Cascade {
					c.writes = append(c.writes, "DELETE FROM "+referring(&c.final))
				}
				continue
			}
			var s statement
			err = s.each(ctx, c.tx, "SELECT child.tableoid, child.ctid FROM "+referring(&s)+" FOR UPDATE", func(at address) {
				if !c.seen.has(at) {
					c.seen[at] = struct{}{}
					add(next, key.Table, at)
					add(c.doomed, key.Table, at)
				}
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return next, nil
}

func add(sets map[string]set, table string, at address) {
	if sets[table] == nil {
		sets[table] = set{}
	}
	sets[table][at] = struct{}{}
}

// freeVictims lets a victim outlast a doomed row that it refers to, as a department does its manager. Within
// the final statement its reference is cleared, or turned on itself; failing that, the check is put off.
func (c *cascade) freeVictims(ctx context.Context, table *catalog.Table) (err error) {
	var assignments, conditions, deferred []string
	assigned := map[string]bool{}
	for _, key := range table.ForeignKeys {
		doomed := c.doomed[key.Parent]
		if doomed == nil || key.OnDelete == catalog.SetNull {
			continue
		}
		values := detached(table, key)
		if len(values) == 0 {
			if key.Deferrable {
				deferred = append(deferred, key.Name)
			}
			continue
		}
		conditions = append(conditions, "EXISTS (SELECT FROM "+key.ParentFrom()+" parent WHERE "+refers(key)+" AND "+c.final.among("parent", maps.Keys(doomed))+")")
		for column, value := range values {
			if !assigned[column] {
				assigned[column] = true
				assignments = append(assignments, postgres.Ident(column)+" = "+value)
			}
		}
	}
	if len(assignments) > 0 {
		c.writes = append(c.writes, "UPDATE "+table.Only()+" child SET "+strings.Join(assignments, ", ")+
			" WHERE "+c.final.among("child", maps.Keys(c.victims))+" AND ("+strings.Join(conditions, " OR ")+")")
	}
	if len(deferred) > 0 {
		c.timing, err = postgres.TimingOf(ctx, c.tx, "conrelid = $1 AND conname = ANY ($2)", table.OID, deferred)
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
