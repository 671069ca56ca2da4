package oldrows

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// Deferred triggers wait until all the rows of an object are recorded, or all those of a run that is one transaction.
// This file brings the record up to date with them.

// exposedPage is a page whose rows a trigger may update.
type exposedPage struct {
	shape Shape
	id    int64
	// current says of each row that it is stored as recorded. Only the last record of a row that was written twice is.
	current []bool
}

// RunDeferred runs the transaction's deferred triggers, and records what they make of the run's rows.
func (k *Keeper) RunDeferred(ctx context.Context, tx pgx.Tx) error {
	defers, err := postgres.HasDeferredTriggers(ctx, tx)
	if err != nil || !defers {
		return err
	}
	shapes, err := k.exposedShapes(ctx, tx)
	if err != nil || len(shapes) == 0 {
		return err
	}
	return k.runDeferred(ctx, tx, shapes, 0)
}

// RunDeferredOfObjects is RunDeferred for what the transaction has recorded of the objects' tables since the last call.
func (k *Keeper) RunDeferredOfObjects(ctx context.Context, tx pgx.Tx) error {
	var layouts []string
	var first, last int64
	err := tx.QueryRow(ctx, `
		SELECT array_agg(DISTINCT layout::text), coalesce(min(id), 0), coalesce(max(id), $2) FROM longshore.old_rows
		WHERE run_id = $1 AND id > $2 AND age(xmin) <= 0 AND NOT layout ? 'checksum'`, k.Run, k.settled.Load()).Scan(&layouts, &first, &last)
	if err != nil {
		return err
	}
	shapes := map[string]Shape{}
	for _, text := range layouts {
		layout, err := ParseLayout(text)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(k.Members, func(member Member) bool { return member.Table.Name == layout.Table })
		if at >= 0 {
			shapes[text], _ = layout.Bind(k.Members[at].Table)
		}
	}
	if err := k.runDeferred(ctx, tx, shapes, first); err != nil {
		return err
	}
	k.settled.Store(last)
	return nil
}

// runDeferred records again the pages of these layouts, from an ID on, or for 0 those of the whole run.
// Within an object, a parent may be recorded several times at one place. Only its last record is current.
func (k *Keeper) runDeferred(ctx context.Context, tx pgx.Tx, shapes map[string]Shape, from int64) (err error) {
	var pages []exposedPage
	for layout, shape := range shapes {
		rows, _ := tx.Query(ctx, `
			SELECT id, ARRAY(
				SELECT was.digest IS NOT NULL AND EXISTS (SELECT FROM `+shape.At("was.rel", "was.tid")+` OFFSET 0)
				       AND (was.rel, was.tid) NOT IN (
				           SELECT unnest(later.tables), unnest(later.tids) FROM longshore.old_rows later
				           WHERE $3::int8 > 0 AND later.run_id = $1 AND later.id > page.id AND later.layout ? 'byTrigger')
				FROM unnest(tables, tids, digests) WITH ORDINALITY was(rel, tid, digest, n) ORDER BY n)
			FROM longshore.old_rows page WHERE run_id = $1 AND layout = $2::text::jsonb AND cardinality(tids) > 0 AND id >= $3`,
			k.Run, layout, from)
		pages, err = pgx.AppendRows(pages, rows, func(row pgx.CollectableRow) (page exposedPage, err error) {
			page.shape = shape
			err = row.Scan(&page.id, &page.current)
			return page, err
		})
		if err != nil {
			return err
		}
	}
	if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
		return err
	}
	for _, page := range pages {
		if err := k.recordAgain(ctx, tx, page); err != nil {
			return err
		}
	}
	return nil
}

// exposedShapes returns, by their layouts' text, those of the run's tables that a trigger of one of them may change.
// It leaves out the rows that only a trigger wrote, since that trigger is to take its work back.
func (k *Keeper) exposedShapes(ctx context.Context, tx pgx.Tx) (map[string]Shape, error) {
	layouts, _, err := Layouts(ctx, tx, k.Run)
	if err != nil {
		return nil, err
	}
	shapes := map[string]Shape{}
	var all effects.Effects
	for _, text := range layouts {
		layout, err := ParseLayout(text)
		if err != nil {
			return nil, err
		}
		if layout.Checksum != "" || layout.ByTrigger {
			continue
		}
		table, err := catalog.Describe(ctx, tx, layout.Table)
		if err != nil {
			return nil, err
		}
		own, err := effects.Read(ctx, tx, table, layout.DisabledTriggers)
		if err != nil {
			return nil, err
		}
		all = append(all, own...)
		if shape, misfit := layout.Bind(table); misfit == "" {
			shapes[text] = shape
		}
	}
	maps.DeleteFunc(shapes, func(_ string, shape Shape) bool { return !all.MayChange(shape.Stored.BareName) })
	return shapes, nil
}

// recordAgain gives each current row of a page its present place, key and digest.
func (k *Keeper) recordAgain(ctx context.Context, tx pgx.Tx, page exposedPage) error {
	shape := page.shape
	successor := shape.Successor("was.rel", "was.tid", "was.current AND has_table_privilege(was.rel, 'SELECT')")
	_, err := tx.Exec(ctx, `
		UPDATE longshore.old_rows SET (tids, keys, digests) = (
			SELECT array_agg(coalesce(now.tid, was.tid) ORDER BY n), array_agg(coalesce(now.key, was.key) ORDER BY n),
			       array_agg(coalesce(now.digest, was.digest) ORDER BY n)
			FROM unnest(tables, tids, keys, digests, $3::bool[]) WITH ORDINALITY was(rel, tid, key, digest, current, n)
			LEFT JOIN LATERAL (SELECT _t.ctid, `+shape.KeyText()+`, `+shape.Digest()+` FROM `+successor+` OFFSET 0) now(tid, key, digest) ON true)
		WHERE (run_id, id) = ($1, $2)`, k.Run, page.id, page.current)
	return err
}
