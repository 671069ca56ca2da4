package revert

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres/effects"
)

// This file finds out what others have written since the run. A trigger may be right to give a row other values than its old ones then.

// findLaterWrites sets untouched and outdated. It comes before the first row goes back.
func (r *Run) findLaterWrites(ctx context.Context) (err error) {
	r.untouched = map[string]bool{}
	for _, atEnd := range r.endChecksums {
		if r.untouched[atEnd.Table], err = atEnd.HasItsChecksum(ctx, r.tx); err != nil {
			return err
		}
	}
	r.outdated = map[string][]string{}
	for _, t := range r.tables {
		if t.ByTrigger {
			continue // Its triggers count with the one that wrote it.
		}
		all, err := effects.Read(ctx, r.tx, t.Stored, nil)
		if err != nil {
			return err
		}
		for _, effect := range all {
			if err := r.noteOutdated(ctx, t, effect); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteOutdated notes what an effect of a table sets, if others may have written the rows that it works from.
func (r *Run) noteOutdated(ctx context.Context, t *table, effect effects.Effect) error {
	changed, err := oldrows.ChangedBy(ctx, r.tx, effect)
	if err != nil {
		return err
	}
	sources, err := oldrows.SourcesOf(ctx, r.tx, effect)
	if err != nil {
		return err
	}
	for _, name := range changed {
		// A later write to the changed table itself shows in the digest of its row.
		isTouched := func(source string) bool { return source != name && !r.untouched[source] }
		if !r.untouched[t.Table] || slices.ContainsFunc(sources, isTouched) {
			r.outdated[name] = append(r.outdated[name], effect.Sets...)
		}
	}
	return nil
}

// withoutOutdated returns those of a table's rows whose old values may be forced on them.
//
// An object cannot go back at all unless its rows pass through their old values, and one later row must not hold back every object.
// So only those to which a later row refers are taken out, and the table is named for the others.
func (r *Run) withoutOutdated(ctx context.Context, rows []*change) ([]*change, error) {
	rows = slices.DeleteFunc(rows, func(c *change) bool { return r.mayBeOutdated(c) && len(c.Objects) == 0 })
	ofObjects := slices.DeleteFunc(slices.Clone(rows), func(c *change) bool { return !r.mayBeOutdated(c) })
	if len(ofObjects) == 0 {
		return rows, nil
	}
	t := rows[0].table
	r.doubt([]string{"A trigger works out values of " + t.Table + " from rows that others may have written since the run."})
	referred := map[*change]bool{}
	for _, key := range t.Stored.ReferencedBy {
		if !key.TableReadable || key.Temporal || key.ToHeir {
			continue
		}
		var s statement
		// What this very transaction has written has no age.
		sql := fmt.Sprintf(`
			SELECT put.n - 1 FROM unnest(%s) WITH ORDINALITY put(rel, tid, n)
			JOIN %s parent ON parent.tableoid = put.rel AND parent.ctid = put.tid JOIN %s child ON %s
			WHERE age(child.xmin) > 0 AND age(child.xmin) < (SELECT min(age(xmin)) FROM longshore.old_rows WHERE run_id = %d)`,
			s.places(ofObjects, storedAt), key.ParentFrom(), key.From(), key.Refers("child", "parent"), r.id)
		found, _ := r.tx.Query(ctx, sql, s.args...)
		numbers, err := pgx.CollectRows(found, pgx.RowTo[int])
		if err != nil {
			return nil, err
		}
		for _, n := range numbers {
			referred[ofObjects[n]] = true
		}
	}
	return slices.DeleteFunc(rows, func(c *change) bool { return referred[c] }), nil
}

// mayBeOutdated reports whether the values that a trigger has given a row may be truer than its old ones.
func (r *Run) mayBeOutdated(c *change) bool {
	columns, isOutdated := r.outdated[c.table.Table]
	return isOutdated && (c.table.ByTrigger || c.drops(columns))
}
