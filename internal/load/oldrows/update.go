package oldrows

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// Update has UPDATE statements write their own pages, since nothing else changes their rows. No row is looked at twice.
type Update struct {
	// results is SQL for a written row's place, key and digest.
	results []string
	shape   Shape
	// insert writes the pages of the rows in _written.
	insert string
	// returnsOld is the Keeper's.
	returnsOld bool
}

// BeginUpdate takes the place of Watch for an update that ends with its statements. For any other change it returns nil.
func (w *Write) BeginUpdate(ctx context.Context, change dependants.Change) (*Update, error) {
	target := w.target
	if change.Sets == nil || change.LeadsOn(target.Table) || target.Observed || target.Unreported != nil ||
		target.Table.HasChildren || len(w.Members) > 0 {
		return nil, nil
	}
	shape, err := w.shape(target.Table)
	if err != nil {
		return nil, err
	}
	layout, err := json.Marshal(shape.Layout)
	if err != nil {
		return nil, err
	}
	// Each page is a write of its own, so that an undo unwinds a chain of unique values from its end.
	// Under a deferrable key the rows may have traded values, and must go back together.
	write := "NULL"
	if slices.ContainsFunc(target.Table.Uniques, func(unique catalog.Unique) bool { return unique.Deferrable }) {
		if _, err := w.addEmpty(ctx, shape); err != nil {
			return nil, err
		}
		write = fmt.Sprint(w.pages[0])
	}
	key := "NULL::text"
	if slices.ContainsFunc(shape.Key, func(column string) bool { return slices.Contains(change.Sets, column) }) {
		key = shape.KeyText()
	}
	insert := fmt.Sprintf(`
		INSERT INTO longshore.old_rows (run_id, write, layout, old, tables, tids, keys, digests)
		SELECT %d, %s, %s, array_agg(image), array_agg(rel), array_agg(tid), array_agg(key), array_agg(digest) FROM %s`,
		w.Run, write, postgres.Literal(string(layout)), byPage("_written"))
	results := []string{"_t.tableoid", "_t.ctid", key, shape.Digest()}
	return &Update{results: results, shape: shape, insert: insert, returnsOld: w.returnsOld}, nil
}

// Image is SQL for a row's values before the statement. Add it before the statement is made of the rows.
func (u *Update) Image(rows *bulk.Arrays, places func() []Place) string {
	if u.returnsOld {
		return u.shape.imageOf("old")
	}
	var spots []spot
	for _, place := range places() {
		spots = append(spots, place.spot())
	}
	table := rows.Column("rel", oids, func(i int) []byte { return spots[i][:4] })
	tid := rows.Column("tid", tids, func(i int) []byte { return spots[i][4:] })
	return "(SELECT " + u.shape.Image() + " FROM " + u.shape.At(table, tid) + ")"
}

// Around makes a query of an update of _t. It keeps the old rows, and gives what the update would with these results.
func (u *Update) Around(update, image string, results []string) string {
	names := make([]string, len(results))
	for i := range names {
		names[i] = fmt.Sprint("result", i)
	}
	columns := append([]string{"image, rel, tid, key, digest"}, names...)
	returned := slices.Concat([]string{image}, u.results, results)
	return fmt.Sprintf("WITH _written(%s) AS (%s RETURNING %s), _kept AS (%s) SELECT %s FROM _written",
		strings.Join(columns, ", "), update, strings.Join(returned, ", "), u.insert, strings.Join(names, ", "))
}
