package write

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// Removals go first, with one exception. Where a table refers to itself, the same source may
// remove a manager and move the staff to another, so a row that others still refer to goes last.

// MayHoldBack reports whether some removals may have to follow the other rows.
func MayHoldBack(plan *mapping.Plan, work *compare.Work) bool {
	return plan.RefersToItself() && plan.MayUpdate() && work.Missing.Len()+work.Deletes.Len() > 0
}

// referencedBy is the table with only its own keys that lead to it, or only those of other tables.
func referencedBy(table *catalog.Table, itself bool) *catalog.Table {
	part := *table
	part.ReferencedBy = slices.DeleteFunc(slices.Clone(table.ReferencedBy), func(key catalog.ForeignKey) bool {
		return (key.Table == table.Name && key.Parent == table.Name) != itself
	})
	return &part
}

// holdBack stops the deletes that would cascade to rows of their own table.
func (t *thread) holdBack(tx pgx.Tx, rows []*row.Row) error {
	deletes := row.Where(rows, func(r *row.Row) bool { return r.Op == row.Delete && r.Action == row.Removes })
	if len(deletes) == 0 {
		return nil
	}
	found, err := dependants.Find(t.ctx, tx, referencedBy(t.Plan.Table, true), evaluate.Victims(deletes))
	for i := range found {
		deletes[i].Object(row.Reason{Verdict: row.Reject, Passing: true})
		deletes[i].Action = row.Stops
	}
	return err
}

// split sets apart the rows that others of their table refer to.
func (a absentees) split(ctx context.Context, db *postgres.DB) (free, held absentees, err error) {
	var found map[int64][]string
	err = db.Tx(ctx, func(tx pgx.Tx) (err error) {
		found, err = dependants.Find(ctx, tx, referencedBy(a.plan.Table, true), a.victims(""))
		return err
	})
	free.plan, held.plan = a.plan, a.plan
	for i := range a.keys {
		part := &free
		if found[int64(i)] != nil {
			part = &held
		}
		part.keys, part.stored = append(part.keys, a.keys[i]), append(part.stored, a.stored[i])
	}
	return free, held, err
}

// refuseOrphans fails if a row that stays in the table would still refer to one of these once the work is written.
// A cascade may take rows that the snapshot does not cover, but none that it holds.
func (a absentees) refuseOrphans(ctx context.Context, db *postgres.DB, work *compare.Work) error {
	plan := a.plan
	for _, key := range referencedBy(plan.Table, true).ReferencedBy {
		if key.Temporal || plan.Cascades() && (key.OnDelete == catalog.SetNull || key.OnDelete == catalog.SetDefault) {
			continue
		}
		slots := slices.DeleteFunc(slices.Clone(plan.Columns), func(slot *mapping.Slot) bool {
			return !slot.Compared() || !slices.Contains(key.Columns, slot.Name())
		})
		referrers, err := a.referrers(ctx, db, key, slots)
		if err != nil {
			return err
		}
		if len(referrers) == 0 {
			continue
		}
		err = work.Each(func(r *row.Row) {
			if stored, refers := referrers[string(r.Key)]; refers && (r.Op.Removes() || repoints(r, slots, stored)) {
				delete(referrers, string(r.Key))
			}
		})
		if err != nil {
			return err
		}
		if len(referrers) > 0 {
			return fault.New(fault.Refused,
				"missingRows would delete rows of %s that %d of its other rows would still refer to by %s: correct those in the source, or use action Update",
				plan.Table.Name, len(referrers), row.List(key.Columns))
		}
	}
	return nil
}

// referrers returns, by their own key, the stored values in slots of the other rows that refer to these.
func (a absentees) referrers(ctx context.Context, db *postgres.DB, key catalog.ForeignKey, slots []*mapping.Slot) (map[string][][]byte, error) {
	plan, scope := a.plan, "true"
	if plan.Cascades() {
		scope = plan.Missing.Covers
	}
	var columns []string
	for _, slot := range slices.Concat(plan.Key, slots) {
		columns = append(columns, slot.Stored())
	}
	arrays, unchanged := a.unchanged()
	statement := arrays.Statement(fmt.Sprintf("SELECT %s FROM %s AS old WHERE EXISTS (SELECT FROM %s JOIN %s AS _t ON %s WHERE %s) AND %s",
		strings.Join(columns, ", "), key.From(), arrays.From(), key.ParentFrom(), unchanged, key.Refers("old", "_t"), scope))
	statement.Format = pgx.BinaryFormatCode
	referrers := map[string][][]byte{}
	err := db.Query(ctx, statement, func(values [][]byte) error {
		stored := make([][]byte, len(slots))
		for i := range stored {
			stored[i] = bytes.Clone(values[len(plan.Key)+i])
		}
		referrers[string(plan.AppendKey(nil, func(i int, _ *mapping.Slot) []byte { return values[i] }))] = stored
		return nil
	})
	for _, own := range a.keys {
		delete(referrers, string(own))
	}
	return referrers, err
}

// repoints reports whether writing a row may change one of the stored values.
func repoints(r *row.Row, slots []*mapping.Slot, stored [][]byte) bool {
	for i, slot := range slots {
		if n := slot.Index; !r.Omit.Has(n) && !r.Keep.Has(n) && (slot.Late() || !bytes.Equal(r.Values[n], stored[i])) {
			return true
		}
	}
	return false
}
