package write

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/spool"
)

// absentees is a chunk of stored rows that the snapshot lacks.
type absentees struct {
	plan   *mapping.Plan
	keys   [][]byte
	stored []compare.Stored
}

// eachAbsentees cuts the rows into chunks. Rows that may refer to each other go together.
func eachAbsentees(plan *mapping.Plan, missing *spool.Log, size int, do func(absentees) error) error {
	if plan.RefersToItself() {
		size = math.MaxInt
	}
	for rows, more := missing.Read(), missing.Len() > 0; more; {
		chunk := absentees{plan: plan}
		for len(chunk.keys) < size && more {
			if more = rows.Next(); more {
				chunk.keys, chunk.stored = append(chunk.keys, slices.Clone(rows.Key)), append(chunk.stored, slices.Clone(rows.Value))
			}
		}
		if rows.Err() != nil || len(chunk.keys) == 0 {
			return rows.Err()
		}
		if err := do(chunk); err != nil {
			return err
		}
	}
	return nil
}

// unchanged is SQL for whether _t is the very version of the row that the scan saw.
func (a absentees) unchanged() (*bulk.Arrays, string) {
	arrays := bulk.New(len(a.stored))
	return arrays, fmt.Sprintf("_t.ctid = %s AND _t.tableoid = %s AND _t.xmin = %s",
		arrays.Column("tid", bulk.Fixed{Element: pgtype.TIDOID, Array: pgtype.TIDArrayOID}, func(i int) []byte { return a.stored[i].TID() }),
		arrays.Column("table", bulk.Fixed{Element: pgtype.OIDOID, Array: pgtype.OIDArrayOID}, func(i int) []byte { return a.stored[i].Table() }),
		arrays.Column("xid", bulk.Fixed{Element: pgtype.XIDOID, Array: pgtype.XIDArrayOID}, func(i int) []byte { return a.stored[i].XID() }))
}

func (a absentees) victims(lock string) dependants.Rows {
	arrays, unchanged := a.unchanged()
	sql := fmt.Sprintf("SELECT _u._i::int8 AS i, _t.tableoid AS victim_table, _t.ctid AS victim FROM %s JOIN %s AS _t ON %s %s",
		arrays.From(), a.plan.Table.Name, unchanged, lock)
	return dependants.Rows{SQL: sql, Args: arrays.Args, OIDs: arrays.OIDs}
}

// refuseDependants fails if deleting the rows would break or delete others, which the manifest has not asked for.
func (a absentees) refuseDependants(ctx context.Context, tx pgx.Tx, table *catalog.Table, lock string) error {
	if a.plan.Missing.Set != "" || a.plan.Cascades() {
		return nil
	}
	found, err := dependants.Find(ctx, tx, table, a.victims(lock))
	if err != nil || len(found) == 0 {
		return err
	}
	tables := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(found))...))))
	return fault.New(fault.Refused, "missingRows would delete rows of %s that are still referred to by %s: set cascade: true, or use action Update",
		a.plan.Table.Name, strings.Join(tables, ", "))
}

// ScreenMissing fails, before anything is written, if missingRows cannot be carried out.
func ScreenMissing(ctx context.Context, db *postgres.DB, plan *mapping.Plan, work *compare.Work) error {
	const atOnce = 10_000
	if plan.Missing.Set != "" {
		return nil
	}
	return eachAbsentees(plan, work.Missing, atOnce, func(chunk absentees) error {
		err := db.Tx(ctx, func(tx pgx.Tx) error { return chunk.refuseDependants(ctx, tx, referencedBy(plan.Table, false), "") })
		if err != nil {
			return err
		}
		return chunk.refuseOrphans(ctx, db, work)
	})
}

// removeMissing returns the rows that it has held back.
func (w *Writer) removeMissing(ctx context.Context, missing *spool.Log) (held absentees, err error) {
	err = eachAbsentees(w.Plan, missing, w.chunkSize(), func(chunk absentees) (err error) {
		if w.holdsBack && w.Plan.Missing.Set == "" { // Then this is the only chunk.
			if chunk, held, err = chunk.split(ctx, w.DB); err != nil {
				return err
			}
		}
		return w.removeAbsentees(ctx, chunk)
	})
	return held, err
}

func (w *Writer) removeAbsentees(ctx context.Context, chunk absentees) error {
	if err := w.throttle(ctx, len(chunk.keys)); err != nil || len(chunk.keys) == 0 {
		return err
	}
	var written Written
	err := w.transact(ctx, func(tx pgx.Tx) error {
		err := w.Triggers.Run(ctx, tx, false, func() (err error) {
			written, err = chunk.remove(ctx, w.DB, tx)
			return err
		})
		if err == nil {
			_, err = postgres.ExecAll(ctx, tx, w.flushing()...) // Or the next chunk's rows would take the blame.
		}
		if err != nil {
			return fmt.Errorf("missingRows: %w", err)
		}
		return w.Record(tx, written)
	})
	if err != nil {
		return err
	}
	w.Progress.Advance(int64(len(chunk.keys)), int64(len(chunk.keys)))
	return w.committed(written.Counts)
}

func (a absentees) remove(ctx context.Context, db *postgres.DB, tx pgx.Tx) (written Written, err error) {
	const lock = "FOR UPDATE OF _t"
	table := a.plan.Table
	if err := a.refuseDependants(ctx, tx, table, lock); err != nil {
		return written, err
	}
	arrays, unchanged := a.unchanged()
	switch removed := &written.Counts.Removed; {
	case a.plan.Missing.Set != "":
		*removed, err = arrays.Exec(ctx, tx, fmt.Sprintf("UPDATE %s AS _t SET %s FROM %s WHERE %s", table.Name, a.plan.Missing.Set, arrays.From(), unchanged))
	case a.plan.Cascades():
		*removed, err = a.cascade(ctx, db, tx, arrays, lock)
	default:
		*removed, err = arrays.Exec(ctx, tx, fmt.Sprintf("DELETE FROM %s AS _t USING %s WHERE %s", table.Name, arrays.From(), unchanged))
	}
	if err == nil && written.Counts.Removed < int64(len(a.stored)) {
		err = a.refuseKept(ctx, tx)
	}
	for _, key := range a.keys {
		if a.plan.Spec.ChangesOnly != nil {
			written.Applied = compare.AppendApplied(written.Applied, key, nil)
		}
	}
	return written, err
}

// refuseKept tells rows that the server passed over in silence from those that another session has changed.
func (a absentees) refuseKept(ctx context.Context, tx pgx.Tx) error {
	arrays, unchanged := a.unchanged()
	kept, err := arrays.Exec(ctx, tx, fmt.Sprintf("SELECT FROM %s JOIN %s AS _t ON %s", arrays.From(), a.plan.Table.Name, unchanged))
	if err != nil || kept == 0 {
		return err
	}
	return fault.New(fault.Refused, "a trigger, rule or policy on %s kept rows that the snapshot lacks: leave them out with missingRows.where", a.plan.Table.Name)
}

// cascade deletes what refers to the rows, and then the rows.
func (a absentees) cascade(ctx context.Context, db *postgres.DB, tx pgx.Tx, arrays *bulk.Arrays, lock string) (removed int64, err error) {
	locked := make([][]byte, len(a.stored))
	err = arrays.Query(ctx, db.Within(tx), a.victims(lock).SQL, func(i int, _ [][]byte) error {
		locked[i] = []byte{}
		removed++
		return nil
	})
	if err != nil {
		return 0, err
	}
	// A trigger on what refers to a row may update the row. currtid2 follows it to its new place.
	match := arrays.Column("locked", bulk.Text, func(i int) []byte { return locked[i] }) +
		" IS NOT NULL AND _t.tableoid = _u._table AND _t.ctid = currtid2(_u._table::regclass::text, _u._tid)"
	table := a.plan.Table.Name
	err = dependants.Cascade(ctx, tx, a.plan.Table, a.victims(""), func() error {
		deleted, err := arrays.Exec(ctx, tx, fmt.Sprintf("DELETE FROM %s AS _t USING %s WHERE %s", table, arrays.From(), match))
		if err != nil || deleted == removed {
			return err
		}
		left, err := arrays.Exec(ctx, tx, fmt.Sprintf("SELECT FROM %s AS _t, %s WHERE %s", table, arrays.From(), match))
		if err != nil || left == 0 {
			return err
		}
		return fault.New(fault.Refused,
			"a trigger, rule or policy on %s kept %d of the rows to delete, which cascade would leave without their dependants: use action Update", table, left)
	})
	return removed, err
}
