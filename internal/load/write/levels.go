package write

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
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
		if !t.Plan.HasLate() { // Such SQL judges a row by what the merges before it have left.
			return t.mergeTogether(tx, slices.Concat(levels...))
		}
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

// siftLevels is sift for one level after another.
func (t *thread) siftLevels(tx pgx.Tx, levels []level) error {
	if len(levels) == 1 {
		return t.sift(tx, levels[0])
	}
	return bulk.Sift(levels, func(stretch []level) error {
		if err := postgres.Savepoint(t.ctx, tx, func() error { return t.tryStretch(tx, stretch) }); !errors.Is(err, errAllStopped) {
			return err
		}
		return nil
	}, func(_ level, err error) error { return err })
}

// tryStretch judges the rows of a few levels, and so succeeds whatever is refused. That lets stretches grow again.
func (t *thread) tryStretch(tx pgx.Tx, levels []level) error {
	if len(levels) > fewLevels {
		return t.tryLevels(tx, levels)
	}
	for _, rows := range levels {
		if err := t.sift(tx, rows); err != nil {
			return err
		}
	}
	return nil
}

// mergeTogether moves dependants straight to the last survivor of each chain of merges.
func (t *thread) mergeTogether(tx pgx.Tx, rows []*row.Row) error {
	t.together = true
	defer func() { t.together = false }()
	return t.try(tx, rows)
}
