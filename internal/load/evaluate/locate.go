package evaluate

import (
	"context"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// Present returns the rows whose key is in the table, and leaves them as they are. It may lock the stored rows for an update.
func Present(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row, locks bool) (found []*row.Row, err error) {
	keys, lock := keysIn(plan, rows, plan.Key.Slots), ""
	if locks {
		lock = lockForUpdate
	}
	if err := locate(ctx, db, plan, keys, lock); err != nil {
		return nil, err
	}
	for i, r := range rows {
		if keys[i].Stored.Rows > 0 {
			found = append(found, r)
		}
	}
	return found, nil
}

// keysIn returns, for each row, one that holds nothing but a key: the row's values in these slots.
func keysIn(plan *mapping.Plan, rows []*row.Row, slots []*mapping.Slot) []*row.Row {
	keys := make([]*row.Row, len(rows))
	for i, r := range rows {
		keys[i] = &row.Row{Op: row.Delete, Values: make([][]byte, len(r.Values))}
		for k, slot := range plan.Key.Slots {
			keys[i].Values[slot.Index] = r.Values[slots[k].Index]
		}
	}
	return keys
}

// locate notes what is stored under each key. lock is a locking clause, or empty.
func locate(ctx context.Context, db *postgres.DB, plan *mapping.Plan, keys []*row.Row, lock string) error {
	p := pass{db: db, plan: plan, stored: true, lock: lock}
	return p.run(ctx, keys, p.note)
}

// Absent returns the rows whose key is not in the table.
func Absent(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row) ([]*row.Row, error) {
	keys := keysIn(plan, rows, plan.Key.Slots)
	anywhere := *plan
	anywhere.Key.Where = ""
	if err := locate(ctx, db, &anywhere, keys, ""); err != nil {
		return nil, err
	}
	var absent []*row.Row
	for i, r := range rows {
		if keys[i].Stored.Rows == 0 {
			absent = append(absent, r)
		}
	}
	return absent, nil
}

// StillMissing locks and returns the Missing rows that are stored just as the comparison saw them.
// One that has changed since is left alone.
func StillMissing(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row) ([]*row.Row, error) {
	for _, r := range rows {
		r.Reconsider()
	}
	if err := locate(ctx, db, plan, rows, "FOR UPDATE OF _t"); err != nil {
		return nil, err
	}
	// A query that locks passes over the rows that a policy keeps the role from changing.
	unlocked := row.Where(rows, func(r *row.Row) bool { return r.Stored.Rows == 0 })
	if err := locate(ctx, db, plan, unlocked, ""); err != nil {
		return nil, err
	}
	return row.Where(rows, func(r *row.Row) bool { return r.Stored.Rows > 0 }), nil
}
