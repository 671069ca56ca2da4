package write

import (
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
)

// statementsPerTrip bounds the memory of a round trip.
const statementsPerTrip = 1024

// writeChain writes levels of rows that look each other up as a forecast has them, and fails unless that comes true.
func (t *thread) writeChain(tx pgx.Tx, levels []level) error {
	levels = pendingLast(levels)
	rows, db := slices.Concat(levels...), t.DB.Within(tx)
	for _, r := range rows {
		r.Reconsider()
	}
	if t.batch == nil {
		t.batch = t.Checker.Batch()
	}
	forecast, err := t.batch.Foresee(t.ctx, db, levels)
	if err != nil {
		return err
	}
	made := slices.Concat(forecast.Levels...)
	going := row.Where(made, func(r *row.Row) bool { return !r.Stopped() })
	// Two rows that turn out to have one key must each meet what the other has left.
	if len(bulk.Groups(going, func(dst []byte, r *row.Row) []byte { return append(dst, r.Key...) })) < len(going) {
		return check.ErrUnforeseen
	}
	if err := evaluate.Lock(t.ctx, db, t.Plan, going, t.TrustsFresh); err != nil {
		return err
	}
	if slices.ContainsFunc(made, func(r *row.Row) bool { return r.Stopped() && r.Is(row.Granted|row.Denied) }) {
		return check.ErrUnforeseen // What was created for it must be undone.
	}
	if inserts := t.alike(doing(going, row.Inserts)); t.Plan.Chain.Unwatched && len(inserts) == 1 && len(doing(going, row.Updates)) == 0 {
		err = t.insert(tx, inserts[0])
	} else {
		err = t.writeInTurn(tx, forecast.Levels)
	}
	if err != nil {
		return err
	}
	if _, err := postgres.ExecAll(t.ctx, tx, t.flushing()...); err != nil {
		return err
	}
	for i, r := range made {
		rows[i].Action, rows[i].Reasons = r.Action, r.Reasons
	}
	return forecast.Confirm(t.ctx)
}

// pendingLast parts each level as try does.
func pendingLast(levels []level) (parted []level) {
	for _, rows := range levels {
		for _, pending := range []bool{false, true} {
			if part := row.Where(rows, func(r *row.Row) bool { return r.Is(row.Pending) == pending }); len(part) > 0 {
				parted = append(parted, part)
			}
		}
	}
	return parted
}

func doing(rows []*row.Row, action row.Action) []*row.Row {
	return row.Where(rows, func(r *row.Row) bool { return r.Action == action })
}

// drawn returns the slots in which a row carries a default that was worked out ahead.
func (t *thread) drawn(r *row.Row) (slots []*mapping.Slot) {
	if t.Plan.Chain == nil {
		return nil
	}
	for _, draw := range t.Plan.Chain.Draws {
		if r.Values[draw.Index] != nil {
			slots = append(slots, draw.Slot)
		}
	}
	return slots
}

// alike is byOmitted for rows that may carry such defaults.
func (t *thread) alike(rows []*row.Row) [][]*row.Row {
	return bulk.Groups(rows, func(dst []byte, r *row.Row) []byte {
		dst = row.AppendField(dst, r.Omit)
		for _, draw := range t.Plan.Chain.Draws {
			dst = strconv.AppendBool(dst, r.Values[draw.Index] == nil)
		}
		return dst
	})
}

// writeInTurn gives each level statements of its own, so that triggers and policies see the levels above it complete.
func (t *thread) writeInTurn(tx pgx.Tx, levels []level) error {
	var statements []postgres.Statement
	var written [][]*row.Row // The rows of each statement.
	add := func(groups [][]*row.Row, sql func(*rowsql.Rows) string) {
		for _, group := range groups {
			u := rowsql.New(t.Plan, group)
			statements, written = append(statements, u.Statement(sql(u))), append(written, group)
		}
	}
	return t.Triggers.Run(t.ctx, tx, false, func() error {
		for n, rows := range levels {
			for _, statement := range t.replanning(len(rows)) {
				statements, written = append(statements, statement), append(written, nil)
			}
			add(rowsql.Groups(t.Plan, doing(rows, row.Updates)), t.updateSQL)
			add(t.alike(doing(rows, row.Inserts)), t.insertSQL)
			if len(statements) < statementsPerTrip && n < len(levels)-1 {
				continue
			}
			affected, err := postgres.ExecAll(t.ctx, tx, statements...)
			for i := 0; err == nil && i < len(affected); i++ {
				err = reconcile(affected[i], written[i], nil)
			}
			if err != nil {
				return err
			}
			statements, written = statements[:0], written[:0]
		}
		return nil
	})
}
