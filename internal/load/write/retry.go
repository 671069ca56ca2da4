package write

import (
	"context"
	"sync"

	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// retries holds rows that were refused for the sake of another row, which may yet be written.
type retries struct {
	mu   sync.Mutex
	rows *compare.Queue
	// reasons are what stands against them if no more succeed.
	reasons *spool.Log
}

func newRetries(scratch string) *retries {
	return &retries{rows: compare.NewQueue(scratch), reasons: spool.NewLog(scratch)}
}

func (q *retries) add(r *row.Row) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.rows.Add(0, r.Position, r.Key, r.Append(nil)); err != nil {
		return err
	}
	return q.reasons.Add(nil, r.AppendReasons(nil))
}

func (q *retries) close() {
	if q != nil {
		q.rows.Close()
		q.reasons.Close()
	}
}

// Passes over refused rows go in source order. A chain may yield one row to each of those, so in every round of
// passes one goes by what the rows seem to need, and one, for chains that nothing shows, goes backward.
const passesInRound, passByNeeds, passBackward = 5, 2, 4

// retry tries the rows again, on one thread, until no more succeed in source order.
func (w *Writer) retry(ctx context.Context, waiting *retries) error {
	defer func() { waiting.close() }()
	for pass := 0; waiting.rows.Len() > 0; pass = (pass + 1) % passesInRound {
		if err := waiting.rows.Seal(); err != nil {
			return err
		}
		next := newRetries(w.Scratch)
		err := w.pass(ctx, pass, waiting.rows, next)
		stuck := next.rows.Len() == waiting.rows.Len() && pass != passByNeeds && pass != passBackward
		waiting.close()
		if waiting = next; err != nil {
			return err
		}
		if stuck {
			return w.giveUp(waiting)
		}
	}
	return nil
}

func (w *Writer) pass(ctx context.Context, pass int, rows *compare.Queue, later *retries) (err error) {
	how := cutting{queued: true, large: true}
	switch pass {
	case passByNeeds:
		how.byDepth = w.Plan.SeeksItself()
		rows, err = rows.ByNeeds(ctx, w.DB, w.Checker, w.Scratch)
	case passBackward:
		rows, err = rows.Backward(w.Scratch)
	default:
		return w.phase(ctx, rows.Read(), how, later)
	}
	if err != nil {
		return err
	}
	defer rows.Close()
	return w.phase(ctx, rows.Read(), how, later)
}

func (w *Writer) giveUp(waiting *retries) error {
	reasons := waiting.reasons.Read()
	for reasons.Next() {
		var r row.Row
		r.DecodeReasons(reasons.Value)
		if err := w.Tally.Note(&r); err != nil {
			return err
		}
	}
	if err := reasons.Err(); err != nil {
		return err
	}
	return w.Admit(w.Tally.Rows().Rejected)
}
