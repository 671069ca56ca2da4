package write

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
)

// Rebuild is Atomic under an exclusive lock. It drops indexes and foreign keys for the bulk of the rows.
type Rebuild struct {
	Atomic
	// SetAside names what it has dropped and built again.
	SetAside []string

	tx   pgx.Tx
	plan *mapping.Plan
	todo *work.Work
}

// NewRebuild locks the table and its parents in tx, and returns a committer for the work.
func NewRebuild(ctx context.Context, atomic Atomic, tx pgx.Tx, plan *mapping.Plan, todo *work.Work) (*Rebuild, error) {
	return &Rebuild{Atomic: atomic, tx: tx, plan: plan, todo: todo}, bypass.Lock(ctx, tx, plan.Table)
}

// WithoutKeys undoes the write if an index or key then refuses a row that the checks could not find,
// since only a write with them in place can name that row. It does the same for a pg_dump that has started meanwhile.
func (r *Rebuild) WithoutKeys(ctx context.Context, write func(alone bool) error) (done bool, err error) {
	var alone bool
	if err := r.tx.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM "+r.plan.Table.Name+")").Scan(&alone); err != nil {
		return false, err
	}
	key := &r.plan.Key
	keyMayRepeat := !key.Unique || key.SuppliesWhere ||
		slices.ContainsFunc(key.Slots, func(slot *mapping.Slot) bool { return !slot.Column.NotNull })
	// Stored rows are found through the key's index, which may be any of them.
	seeks := len(key.Slots) > 0 && !alone && keyMayRepeat || !r.todo.AllFresh
	keep := func(columns []string, unique bool) bool {
		return seeks && (unique || key.Has(columns[0])) || unique && r.plan.UnjudgedUnique != ""
	}
	var setAside []string
	err = postgres.Savepoint(ctx, r.tx, func() (err error) {
		setAside, err = bypass.Rebuild(ctx, r.tx, r.plan.Table, keep, func() error { return write(alone) })
		if err == nil && len(setAside) == 0 { // Then no rebuild has run the deferred checks of these rows.
			_, err = r.tx.Exec(ctx, bypass.SettleDeferred)
		}
		return err
	})
	if postgres.IsRowError(err) || postgres.IsContention(err) {
		return false, nil
	}
	r.SetAside = setAside
	return err == nil, err
}
