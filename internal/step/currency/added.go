package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A trigger may add rows to a listed table, such as a history of prices. No record has them, and nothing tells
// which currency their amounts are in. So the conversion or its undo is refused.

// growing returns the records to whose tables rows may be added when the records are written.
func growing(ctx context.Context, tx pgx.Tx, records []*record) ([]*record, error) {
	if undisturbed(records) {
		return nil, nil
	}
	// A foreign key's action may fire the triggers of any table.
	if slices.ContainsFunc(records, (*record).isReferredTo) {
		return records, nil
	}
	var all effects.Effects
	for _, r := range records {
		own, err := r.effects(ctx, tx)
		if err != nil {
			return nil, err
		}
		all = append(all, own...)
	}
	return slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !all.MayInsertInto(r.table.BareName) }), nil
}

// refuseAdded runs write, and fails if that has added rows with amounts to the records' tables.
func refuseAdded(ctx context.Context, tx pgx.Tx, records []*record, write func() error) error {
	watched, err := growing(ctx, tx, records)
	if err != nil {
		return err
	}
	before := make([]int64, len(watched))
	for i, r := range watched {
		if before[i], err = r.countUnrecorded(ctx, tx, records); err != nil {
			return err
		}
	}
	if err := write(); err != nil {
		return err
	}
	for i, r := range watched {
		after, err := r.countUnrecorded(ctx, tx, records)
		if err != nil {
			return err
		}
		if after > before[i] {
			return fault.New(reasonUnverified, "%s: triggers add %s with amounts to it, which may leave it in two currencies; "+
				"disable those triggers while the amounts are written", r.table.Name, humanize.Of(after-before[i], "row"))
		}
	}
	return nil
}

// countUnrecorded counts the rows of the record's table that hold an amount, and that none of the records has.
func (r *record) countUnrecorded(ctx context.Context, tx pgx.Tx, records []*record) (int64, error) {
	var amounts []string
	for _, column := range r.amountColumns() {
		if isExact(column) {
			amounts = append(amounts, "t."+quoted(column)+"::numeric <> 0")
		}
	}
	conditions := []string{anyOf(amounts)}
	for _, other := range records {
		if other.table.OID == r.table.OID {
			conditions = append(conditions, fmt.Sprintf("NOT EXISTS (SELECT FROM %s r WHERE %s)", other.Values(), other.sameKey()))
		}
	}
	return countRows(ctx, tx, r.table.Name+" t WHERE "+strings.Join(conditions, " AND "))
}

// foreseeAdded writes the ranges that are left and rolls that back, so that the refusal comes before any of them commits.
func (w rangeWriter) foreseeAdded(ctx context.Context, tx pgx.Tx) error {
	records := w.entries.records()
	watched, err := growing(ctx, tx, records)
	if err != nil || len(watched) == 0 {
		return err
	}
	attempt, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	err = refuseAdded(ctx, tx, records, func() error {
		if finished, err := w.hold(ctx, tx, false); err != nil || finished {
			return err
		}
		if err := w.writeLeftRanges(ctx, tx); err != nil {
			return err
		}
		_, err := putRight(ctx, tx, records, newSide)
		return err
	})
	return cmp.Or(err, attempt.Rollback(ctx))
}
