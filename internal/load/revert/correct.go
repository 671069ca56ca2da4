package revert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/effects"
)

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

// insist writes the old values with the triggers off, if the role may do that and they still hold.
// It returns the rows that still differ.
func (r *Run) insist(ctx context.Context, altered []*change) ([]*change, error) {
	t := altered[0].table
	rows, err := r.withoutOutdated(ctx, correctable(altered))
	if err != nil || len(rows) == 0 {
		return altered, err
	}
	silence, err := t.silenceFor(ctx, r.tx, rows)
	if err != nil || silence.off == nil {
		return altered, err
	}
	err = postgres.Savepoint(ctx, r.tx, func() error { return r.correct(ctx, rows, silence) })
	if bulk.Refused(err) != nil {
		// Turning a trigger off runs the deferred checks, which may refuse the very values that are to be corrected.
		err = postgres.Savepoint(ctx, r.tx, func() error { return r.correctTwice(ctx, rows, silence) })
	}
	if bulk.Refused(err) != nil {
		return altered, nil
	}
	if err != nil {
		return nil, err
	}
	r.noteFired(silence)
	return r.readBack(ctx, altered)
}

// correct writes the old values of the rows' differing columns.
func (r *Run) correct(ctx context.Context, rows []*change, triggers *firing) error {
	var s statement
	update := s.update(rows)
	return triggers.off.Run(ctx, r.tx, false, func() error { return r.run(ctx, s, []part{update}) })
}

// correctTwice is correct with the triggers of an ordinary update, and then in silence for what those have set.
func (r *Run) correctTwice(ctx context.Context, rows []*change, silence *firing) error {
	ordinary, err := planFiring(ctx, r.tx, rows[0].table, effects.Update)
	if err != nil {
		return err
	}
	if err := r.correct(ctx, rows, ordinary); err != nil {
		return err
	}
	r.noteFired(ordinary)
	altered, err := r.readBack(ctx, rows)
	altered = correctable(altered)
	if err != nil || len(altered) == 0 {
		return err
	}
	return r.correct(ctx, altered, silence)
}

// correctable returns the rows that an update can help. A key that rows refer to is not changed behind their backs.
func correctable(altered []*change) []*change {
	return slices.DeleteFunc(slices.Clone(altered), func(c *change) bool {
		return len(c.settable()) == 0 || slices.ContainsFunc(c.table.Stored.ReferencedBy, c.leaves)
	})
}
