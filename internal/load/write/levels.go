package write

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/dependants"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// fewLevels is too few for writing them together to beat writing them in turn.
const fewLevels = 8

// A level is rows that need those of the levels before it written first. Most chunks are one level.
type level = []*row.Row

func cutAt(rows []*row.Row, ends []int) (levels []level) {
	start := 0
	for _, end := range ends {
		levels, start = append(levels, rows[start:end:end]), end
	}
	return append(levels, rows[start:])
}

// tryLevels is try for one level after another, or a shortcut to the same end.
func (t *thread) tryLevels(tx pgx.Tx, levels []level) error {
	switch {
	case len(levels) <= fewLevels:
	case t.cutter.merges:
		return t.mergeTogether(tx, slices.Concat(levels...))
	case t.Plan.Chain != nil:
		return t.writeChain(tx, levels)
	}
	for _, rows := range levels {
		if err := t.try(tx, rows); err != nil {
			return err
		}
	}
	return nil
}

// siftLevels is sift for one level after another. Only a level that fails on its own has its rows judged.
func (t *thread) siftLevels(tx pgx.Tx, levels []level) error {
	if len(levels) == 1 {
		return t.sift(tx, levels[0])
	}
	return bulk.Sift(levels, func(levels []level) error {
		return postgres.Savepoint(t.ctx, tx, func() error { return t.tryLevels(tx, levels) })
	}, func(rows level, _ error) error { return t.sift(tx, rows) })
}

// mergeTogether moves dependants straight to the last survivor of each chain of merges.
func (t *thread) mergeTogether(tx pgx.Tx, rows []*row.Row) error {
	if t.Plan.Spec.Merge.OnConflict != v1alpha1.MergeConflictDelete {
		return t.try(tx, rows)
	}
	// Which of two colliding rows stays depends on the merge at which they meet, so here a collision is a refusal.
	for _, r := range rows {
		r.Reconsider()
	}
	if err := evaluate.Lock(t.ctx, t.DB.Within(tx), t.Plan, rows, t.TrustsFresh); err != nil {
		return err
	}
	if victims := row.Where(rows, func(r *row.Row) bool { return r.Action == row.Removes }); len(victims) > 0 {
		repoint := func() error { return dependants.Repoint(t.ctx, tx, t.Plan.Table, evaluate.Victims(victims), false) }
		if err := t.Triggers.Run(t.ctx, tx, false, repoint); err != nil {
			return err
		}
	}
	return t.try(tx, rows)
}
