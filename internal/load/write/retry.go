package write

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/spool"
)

// waiting holds rows that were refused, and that other rows may yet make way for.
type waiting struct {
	scratch string
	// doubtful counts the rows that are row.Doubtful.
	doubtful atomic.Int64

	mu sync.Mutex
	// rows holds them as they came. Each key begins with the row's depth.
	rows *spool.Log
	// reasons holds what stands against each, under the head of its encoding.
	reasons *spool.Log
}

func newWaiting(scratch string) *waiting {
	return &waiting{scratch: scratch, rows: spool.NewLog(scratch), reasons: spool.NewLog(scratch)}
}

func (q *waiting) add(r *row.Row) error {
	if r.Is(row.Doubtful) {
		q.doubtful.Add(1)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	r.Links = nil
	if err := q.rows.Add(append(binary.BigEndian.AppendUint32(nil, r.Depth), r.Key...), r.Append(nil)); err != nil {
		return err
	}
	head := row.Row{Op: r.Op, Flags: r.Flags}
	return q.reasons.Add(head.Append(nil), r.AppendReasons(nil))
}

func (q *waiting) reset() {
	q.rows.Rewind(spool.Mark{})
	q.reasons.Rewind(spool.Mark{})
	q.doubtful.Store(0)
}

func (q *waiting) close() {
	q.rows.Close()
	q.reasons.Close()
}

// order is how one pass goes over the rows that wait.
type order int

const (
	// forward is source order, as far as the rows' depths allow.
	forward order = iota
	// backward is for a chain that yields one row to each forward pass.
	backward
	// together is for rows that can only succeed in one statement, such as a cycle that no link shows.
	together
)

// take empties q into a queue in that order.
func (q *waiting) take(how order) (*work.Queue, error) {
	queue, rows := work.NewQueue(q.scratch, true), q.rows.Read()
	var r row.Row
	var err error
	for err == nil && rows.Next() {
		r.DecodeHead(rows.Value)
		depth, turn := binary.BigEndian.Uint32(rows.Key), r.Position
		if how == backward {
			turn = math.MaxUint32 - turn
		}
		// Doubtful rows go apart: one that a trigger refuses by itself would take the others with it.
		if how == together && r.Op != row.Merge {
			depth = row.Cyclic
			if r.Is(row.Doubtful) {
				depth += row.CycleStep
			}
		}
		err = queue.Add(depth, turn, rows.Key[4:], rows.Value)
	}
	q.reset()
	if err = cmp.Or(err, rows.Err(), queue.Seal()); err != nil {
		queue.Close()
		return nil, err
	}
	return queue, nil
}

// passesBeforeBackward is how many forward passes in a row must each leave some rows, to suggest a long chain.
const passesBeforeBackward = 4

// retry tries the rows again, on one thread, until nothing moves. Those that are left stay in q.
func (w *Writer) retry(ctx context.Context, q *waiting) error {
	for pass := 1; q.rows.Len() > 0; pass++ {
		moved, err := w.pass(ctx, q, forward)
		switch {
		case err != nil:
		case moved && pass%passesBeforeBackward == 0:
			_, err = w.pass(ctx, q, backward)
		case !moved && w.Strategy.TriesTogether:
			moved, err = w.pass(ctx, q, together)
		}
		if err != nil || !moved {
			return err
		}
	}
	return nil
}

// pass tries each row once, and reports whether fewer then wait.
func (w *Writer) pass(ctx context.Context, q *waiting, how order) (moved bool, err error) {
	queue, err := q.take(how)
	if err != nil {
		return false, err
	}
	defer queue.Close()
	// Which rows meet in a chunk must not depend on chunkSize.
	err = w.write(ctx, phase{rows: queue.Rows, byDepth: true, chunkSize: math.MaxInt32, retrying: true, waiting: q})
	return q.rows.Len() < queue.Len(), err
}

// giveUp rejects the rows that still wait. If the write has failed for too many rejects, it rejects only those
// that counted towards them. After any other failure it rejects none.
func (w *Writer) giveUp(failure error, queues ...*waiting) error {
	if failure != nil && fault.Of(failure).Reason != fault.TooManyRejects {
		return failure
	}
	for _, q := range queues {
		reasons := q.reasons.Read()
		for reasons.Next() {
			var r row.Row
			r.DecodeHead(reasons.Key)
			r.DecodeReasons(reasons.Value)
			if failure != nil && !r.Is(row.Doubtful) {
				continue
			}
			if r.Op == row.Missing {
				return evaluate.MissingRefused(&r)
			}
			if err := w.Tally.Note(&r); err != nil {
				return err
			}
		}
		if err := reasons.Err(); err != nil {
			return err
		}
	}
	return cmp.Or(failure, w.admit(0))
}
