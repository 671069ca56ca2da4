package write

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// rehearse writes the rows one by one, hundreds to a round trip, only to learn which the server refuses. A refusal is
// final, so a row whose fate is in doubt is passed over, as are rows that need each other: the real write judges those.
func (t *thread) rehearse(tx pgx.Tx, rows []*row.Row, refuse func(*row.Row, error) error) error {
	if len(rows) == 0 || slices.ContainsFunc(rows, func(r *row.Row) bool { return r.Is(row.Cyclic) }) {
		return nil
	}
	for _, r := range rows {
		r.Reconsider()
	}
	return t.DB.Within(tx).Rehearse(t.ctx, func(tx pgx.Tx) error {
		// Lookups create for all the rows at once, so a row could be refused for what was created for another.
		pending := row.Where(rows, func(r *row.Row) bool { return r.Is(row.Pending) && !t.Plan.WatchesCreated })
		if err := t.applyEach(tx, row.Where(rows, func(r *row.Row) bool { return !r.Is(row.Pending) }), refuse); err != nil || len(pending) == 0 {
			return err
		}
		remade, err := t.remake(tx, pending, check.Final)
		if err != nil {
			return err
		}
		// What the lookups have created is checked now, or every row would take the blame.
		if _, err := postgres.ExecAll(t.ctx, tx, t.flushing()...); err != nil {
			return err
		}
		original := map[*row.Row]*row.Row{}
		for i, r := range remade {
			original[r] = pending[i]
		}
		return t.applyEach(tx, remade, func(r *row.Row, err error) error { return refuse(original[r], err) })
	})
}

// applyEach is apply, with statements of its own for each row.
func (t *thread) applyEach(tx pgx.Tx, rows []*row.Row, refuse func(*row.Row, error) error) error {
	if rows = row.Where(rows, func(r *row.Row) bool { return !r.Stopped() }); len(rows) == 0 {
		return nil
	}
	if err := evaluate.Lock(t.ctx, t.DB.Within(tx), t.Plan, rows, t.TrustsFresh); err != nil {
		return err
	}
	return t.Triggers.Run(t.ctx, tx, false, func() error {
		s := &solos{thread: t, rows: slices.Clone(rows)}
		if err := s.prepareDeletes(tx); err != nil {
			return err
		}
		if err := s.prepareMerges(tx, refuse); err != nil {
			return err
		}
		rows := row.Where(s.rows, func(r *row.Row) bool { return r.Action != row.Stops && r.Action != row.Leaves })
		task := func(n int) []postgres.Statement { return append(s.statements(rows[n]), t.flushing()...) }
		return postgres.TryEach(t.ctx, tx, len(rows), task, func(n int, outcome postgres.Outcome) error {
			if err := judge(rows[n], outcome); bulk.Refused(err) != nil {
				return refuse(rows[n], err)
			}
			return outcome.Err
		})
	})
}

// judge says why a row's statements did not write it. They return a row to object: with a reason, or if the stored row is as it was.
func judge(r *row.Row, outcome postgres.Outcome) error {
	// Otherwise an earlier row's trigger may have deleted this one, or moved it from where it is sought.
	mustAffect := r.Action != row.Removes && r.At == nil
	switch objections := outcome.Rows; {
	case outcome.Err != nil && bulk.Refused(outcome.Err) == nil:
	case len(objections) > 0 && len(objections[0]) > 0:
		return &bulk.RefusalError{Reasons: []row.Reason{row.Because("%s", objections[0][0])}}
	case outcome.Err == nil && (len(objections) > 0 || mustAffect && outcome.Affected == 0):
		return &bulk.RefusalError{Reasons: []row.Reason{evaluate.KeptBack()}}
	}
	return outcome.Err
}

// solos makes the statements that write one row without waiting for an answer.
type solos struct {
	*thread
	rows             []*row.Row
	cascade, repoint dependants.Script
	// free is SQL for whether _t may be deleted yet.
	free string
}

func (s *solos) removing(op row.Op) []*row.Row {
	return row.Where(s.rows, func(r *row.Row) bool { return r.Op == op && r.Action == row.Removes })
}

func (s *solos) prepareDeletes(tx pgx.Tx) (err error) {
	deletes := s.removing(row.Delete)
	if s.free = "true"; len(deletes) == 0 {
		return nil
	}
	if s.Plan.Cascades() {
		if s.cascade, err = dependants.CascadeEach(s.ctx, tx, s.Plan.Table, evaluate.Victims(deletes)); err != nil || !s.holdsBack {
			return err
		}
	}
	// A row follows those that refer to it, and is not tried if one of them stays.
	s.free = dependants.Unreferred(s.Plan.Table, "_t")
	heights, err := dependants.Heights(s.ctx, tx, s.Plan.Table, evaluate.Victims(deletes))
	height := map[*row.Row]int{}
	for i, r := range deletes {
		height[r] = heights[int64(i)]
	}
	slices.SortStableFunc(s.rows, func(a, b *row.Row) int { return cmp.Compare(height[a], height[b]) })
	return err
}

func (s *solos) prepareMerges(tx pgx.Tx, refuse func(*row.Row, error) error) (err error) {
	merges := s.removing(row.Merge)
	if len(merges) == 0 {
		return nil
	}
	var refused map[int64]error
	if s.repoint, refused, err = dependants.RepointEach(s.ctx, tx, s.Plan.Table, evaluate.Victims(merges), s.deletesCollisions()); err != nil {
		return err
	}
	for i, refusal := range refused {
		merges[i].Action = row.Stops
		if err := refuse(merges[i], refusal); err != nil {
			return err
		}
	}
	return nil
}

func (s *solos) statements(r *row.Row) []postgres.Statement {
	u := rowsql.New(s.Plan, []*row.Row{r})
	switch {
	case r.Action == row.Inserts:
		return []postgres.Statement{u.Statement(s.insertSQL(u))}
	case r.Action == row.Removes:
		return s.removal(u)
	case r.At == nil:
		return []postgres.Statement{u.Statement(s.updateSQL(u))}
	}
	update := s.updateSQL(u)
	return []postgres.Statement{u.Statement(update), u.Statement(s.storedSQL(u))}
}

func (s *solos) removal(u *rowsql.Rows) []postgres.Statement {
	r, table := u.List[0], s.Plan.Table.Name
	script, condition, columns, survivor := s.cascade, s.free, "", ""
	if r.Op == row.Merge {
		// An earlier merge may have taken the survivor away.
		heir := table + " AS _s WHERE " + u.Holds("_s", s.Plan.Survivor)
		script, condition = s.repoint, "EXISTS (SELECT FROM "+heir+")"
		columns, survivor = ", _s.*", ", LATERAL (SELECT _s.tableoid, _s.ctid FROM "+heir+") AS _s"
	}
	if r.Op == row.Merge || s.Plan.Cascades() {
		r.At = nil // Dealing with what refers to it may move it.
	}
	match := u.Match() + " AND " + condition
	victim := fmt.Sprintf("SELECT _u._i, _t.tableoid, _t.ctid%s FROM %s AS _t, %s%s WHERE %s", columns, table, u.From(), survivor, match)
	return script.Around(dependants.Rows{SQL: victim, Args: u.Args, OIDs: u.OIDs},
		u.Statement(s.deleteSQL(u)+" AND "+condition), u.Statement(s.storedSQL(u)+" AND "+condition))
}
