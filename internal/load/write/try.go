package write

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// try writes rows in one go. If it fails, the caller rolls its work back.
func (t *thread) try(tx pgx.Tx, rows []*row.Row) error {
	for _, r := range rows {
		r.Reconsider()
	}
	pending := row.Where(rows, func(r *row.Row) bool { return r.Is(row.Pending) })
	if len(pending) == 0 {
		return t.apply(tx, rows)
	}
	pass := check.Final
	if pending[0].Is(row.Cyclic) {
		pass = check.Provisional
	}
	// Pending rows go second: what they seek may be among the others.
	if err := t.apply(tx, row.Where(rows, func(r *row.Row) bool { return !r.Is(row.Pending) })); err != nil {
		return err
	}
	remade, err := t.remake(tx, pending, pass)
	if err != nil {
		return err
	}
	if err := t.apply(tx, remade); err != nil {
		return err
	}
	adopt(pending, remade)
	if err := refuseStranded(pending, remade); err != nil {
		return err
	}
	if pass == check.Provisional {
		return t.closeCycles(tx, row.Where(pending, func(r *row.Row) bool { return r.Action != row.Stops }))
	}
	return nil
}

// adopt gives rows the fates of those made from them.
func adopt(rows, made []*row.Row) {
	for i, r := range made {
		rows[i].Action, rows[i].Reasons = r.Action, r.Reasons
	}
}

// refuseStranded undoes a try that created something for a row that then stopped. What was created
// may have stood in another's way, so a row that was denied one of its own is not yet judged.
func refuseStranded(pending, remade []*row.Row) error {
	var refusal error
	var judged []*row.Row
	for i, r := range remade {
		if !r.Stopped() || !r.Is(row.Granted) {
			continue
		}
		if refusal = (&bulk.RefusalError{Reasons: r.Reasons}); !r.Is(row.Denied) {
			judged = append(judged, pending[i])
		}
	}
	if len(judged) == 0 {
		return refusal
	}
	return &strandedError{refusal, judged}
}

// strandedError is a refusal that names the rows to leave out of the next try.
type strandedError struct {
	error
	rows []*row.Row
}

func (s *strandedError) Unwrap() error { return s.error }

// remake checks pending rows again, now that what they waited for is written.
func (t *thread) remake(tx pgx.Tx, pending []*row.Row, pass check.Pass) ([]*row.Row, error) {
	return t.batch.Check(t.ctx, t.DB.Within(tx), row.Records(pending), pass)
}

// closeCycles gives rows that seek each other the values that they had to be written without.
func (t *thread) closeCycles(tx pgx.Tx, written []*row.Row) error {
	remade, err := t.remake(tx, written, check.Final)
	if err != nil {
		return err
	}
	for i, r := range remade {
		if r.Op = row.Update; t.Plan.IsNew(r) {
			r.Object(row.Because("the row is on a cycle of references, and has no key to close it by"))
		} else if written[i].Action != row.Inserts {
			r.Op = written[i].Op
		}
	}
	if err := t.apply(tx, remade); err != nil {
		return err
	}
	for i, r := range remade {
		if r.Stopped() {
			return &bulk.RefusalError{Reasons: r.Reasons}
		}
		if written[i].Action == row.Leaves {
			written[i].Action = r.Action
		}
	}
	return nil
}

// apply decides each row under its stored row's lock, and does what that comes to.
func (t *thread) apply(tx pgx.Tx, rows []*row.Row) error {
	if slices.ContainsFunc(rows, (*row.Row).Stopped) {
		rows = row.Where(rows, func(r *row.Row) bool { return !r.Stopped() })
	}
	if len(rows) == 0 {
		return nil
	}
	if !slices.ContainsFunc(rows, func(r *row.Row) bool { return !t.Plan.IsPlainDelete(r, r.Key) }) {
		return t.deleteIfStored(tx, rows)
	}
	if err := evaluate.Lock(t.ctx, t.DB.Within(tx), t.Plan, rows, t.TrustsFresh); err != nil {
		return err
	}
	if t.holdsBack && t.Plan.Cascades() {
		if err := t.holdBack(tx, rows); err != nil {
			return err
		}
	}
	removes, updates := doing(rows, row.Removes), doing(rows, row.Updates)
	if len(removes)+len(updates) > 0 {
		err := t.Triggers.Run(t.ctx, tx, false, func() error {
			if err := t.remove(tx, removes); err != nil {
				return err
			}
			return t.update(tx, updates)
		})
		if err != nil {
			return err
		}
	}
	if err := t.insert(tx, doing(rows, row.Inserts)); err != nil {
		return err
	}
	_, err := postgres.ExecAll(t.ctx, tx, t.flushing()...)
	return err
}

// reconcile refuses a statement that wrote fewer rows than it was given. The server says nothing of that.
func reconcile(wrote int64, rows []*row.Row, err error) error {
	if err != nil || wrote == int64(len(rows)) {
		return err
	}
	return &bulk.RefusalError{Reasons: []row.Reason{evaluate.KeptBack()}}
}
