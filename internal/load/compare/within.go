package compare

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/spool"
)

// within finds the missing rows where missingRows.within limits them to the source's own groups.
// It asks the server for the groups' stored rows, and then for those that the source's keys lead to. Both are known by
// their places, so a row that changes in between seems missing at a place that it has left, and is not removed.
type within struct {
	*comparison
	// places has a stored row's key under its place, and nothing if the source has it.
	places *spool.Writer
	// sourceHasNull says that a row of the source has a NULL in its key that matches nothing.
	sourceHasNull bool
}

// scansForMissing reports whether missingRows applies, and covers more than the source's groups.
func (c Input) scansForMissing() bool { return c.Removes && c.Plan.Missing.Within == nil }

func (c *comparison) findMissingWithin(ctx context.Context, sorted *spool.Sorter) error {
	if !c.Removes || c.scansForMissing() || c.TableIsEmpty {
		return nil
	}
	groups, places := spool.NewSorter(c.Scratch, sortBudget), spool.NewSorter(c.Scratch, sortBudget)
	defer groups.Close()
	defer places.Close()
	w := &within{comparison: c, places: places.Writer()}
	if err := w.listGroups(sorted, groups.Writer()); err != nil {
		return err
	}
	if err := w.inBatches(groups, func(rows []*row.Row) error { return w.listStored(ctx, rows) }); err != nil {
		return err
	}
	if err := w.inBatches(sorted, func(rows []*row.Row) error { return w.listPresent(ctx, rows) }); err != nil {
		return err
	}
	if err := w.places.Close(); err != nil {
		return err
	}
	return w.fileMissing(places)
}

// listGroups files each row under its group. One that has no value there names none.
func (w *within) listGroups(sorted *spool.Sorter, out *spool.Writer) error {
	var r row.Row
	var group []byte
	rows := sorted.Read()
	for rows.Next() {
		r.Decode(rows.Key, rows.Value)
		isEmpty := func(slot *mapping.Slot) bool { return r.Values[slot.Index] == nil }
		if slices.ContainsFunc(w.Plan.Missing.Within, isEmpty) {
			continue
		}
		group = group[:0]
		for _, slot := range w.Plan.Missing.Within {
			group = slot.Codec.AppendKey(group, r.Values[slot.Index])
		}
		if err := out.Add(group, rows.Value); err != nil {
			return err
		}
	}
	return cmp.Or(rows.Err(), out.Close())
}

// inBatches hands over one row for each key.
func (w *within) inBatches(sorted *spool.Sorter, do func([]*row.Row) error) error {
	var chunk row.Chunk
	var previous []byte
	for rows := walk(sorted); rows.more; {
		for chunk.Reset(); rows.more && !chunk.Full(work.ReadAtOnce, len(w.Plan.Slots)); rows.advance() {
			if !bytes.Equal(previous, rows.Key) {
				chunk.Add(0, rows.Key, rows.Value)
				previous = append(previous[:0], rows.Key...)
			}
		}
		if err := rows.err(); err != nil || chunk.Len() == 0 {
			return err
		}
		if err := do(chunk.Rows(len(w.Plan.Slots))); err != nil {
			return err
		}
	}
	return nil
}

func (w *within) listStored(ctx context.Context, groups []*row.Row) error {
	u := rowsql.New(w.Plan, groups)
	var equal []string
	for _, slot := range w.Plan.Missing.Within {
		equal = append(equal, slot.Column.Equal("old."+postgres.Ident(slot.Name()), u.Value(slot)))
	}
	columns := []string{rowsql.Place("old")}
	for _, slot := range w.Plan.Key.Slots {
		columns = append(columns, slot.Stored())
	}
	statement := u.Statement(fmt.Sprintf("SELECT %s FROM %s AS old WHERE %s AND EXISTS (SELECT FROM %s WHERE %s)",
		strings.Join(columns, ", "), w.Plan.Table.Name, w.removable(), u.From(), strings.Join(equal, " AND ")))
	statement.Format = pgx.BinaryFormatCode
	var key []byte
	return w.DB.Query(ctx, statement, func(values [][]byte) error {
		key = key[:0]
		for _, value := range values[1:] {
			key = row.AppendField(key, value)
		}
		return w.places.Add(values[0], key)
	})
}

func (w *within) listPresent(ctx context.Context, rows []*row.Row) error {
	key := &w.Plan.Key
	w.sourceHasNull = w.sourceHasNull || slices.ContainsFunc(rows, func(r *row.Row) bool { return key.IsNew(r) && r.Omit == nil })
	places, err := evaluate.Places(ctx, w.DB, w.Plan, row.Where(rows, func(r *row.Row) bool { return key.Known(r) && !key.IsNew(r) }))
	for _, place := range places {
		for _, each := range place {
			err = cmp.Or(err, w.places.Add([]byte(each), nil))
		}
	}
	return err
}

func (w *within) fileMissing(places *spool.Sorter) error {
	rows := walk(places)
	for rows.more {
		place := slices.Clone(rows.Key)
		var stored []byte
		present := false
		for ; rows.more && bytes.Equal(rows.Key, place); rows.advance() {
			present = present || len(rows.Value) == 0
			if len(rows.Value) > 0 {
				stored = slices.Clone(rows.Value)
			}
		}
		if stored != nil {
			w.result.Covered++
		}
		if present || rows.err() != nil {
			continue
		}
		r := w.missingRow(nil, string(place), stored)
		r.Key = w.Plan.Key.Append(nil, func(_ int, slot *mapping.Slot) []byte { return r.Values[slot.Index] })
		w.result.NullKeys = w.result.NullKeys || w.sourceHasNull && mapping.HasGaps(r.Key)
		if err := w.filer.Add(r.Key, r.Append(nil), 0, false); err != nil {
			return err
		}
	}
	return rows.err()
}
