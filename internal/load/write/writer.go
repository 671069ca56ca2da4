// Package write writes the rows that have passed every check, a chunk to a
// transaction or savepoint, and finds those that the server refuses all the same.
package write

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"golang.org/x/time/rate"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/spool"
)

// Writer writes one import's work.
type Writer struct {
	DB       *postgres.DB
	Plan     *mapping.Plan
	Checker  *check.Checker
	Triggers *bypass.Triggers
	Tally    *tally.Tally
	Progress *progress.Tracker
	Scratch  string
	// Whole says that DB is within one transaction, Tx, which the caller commits.
	Whole bool
	Tx    pgx.Tx
	// TrustsFresh spares a second look for a stored row, even with no unique index to catch one.
	// With no index at all, that look would scan the table for each chunk.
	TrustsFresh bool
	// Admit fails if so many rejected rows are too many.
	Admit func(rejected int64) error
	// Record notes a chunk in the ledger, last in its transaction.
	Record func(pgx.Tx, Written) error
	// Gather, if set, gathers statistics each time statistics.everyRows more rows are written.
	Gather func(*postgres.DB) error

	limiter *rate.Limiter
	// flush is the statements that raise what a commit would of the rows just written.
	flush []postgres.Statement
	// keysAside says that the foreign keys are dropped, so there is no check to skip.
	keysAside bool
	// holdsBack says that a removal now leaves a row that others of its table refer to.
	holdsBack bool
	// pour takes the rows while it is set. careful says that one has been spilt.
	pour    *pour
	careful bool
	written atomic.Int64
}

// Written is what one chunk wrote.
type Written struct {
	Positions []uint32
	Counts    v1alpha1.Rows
	// Warned is for tally.NoteWarned.
	Warned []byte
	// Applied is a page for changesOnly.
	Applied []byte
}

func (w *Writer) start(ctx context.Context, rows int64) error {
	w.Progress.Begin(progress.Span{Stage: v1alpha1.StageWriting, From: 30, To: 98, Total: rows})
	return w.prepare(ctx)
}

func (w *Writer) prepare(ctx context.Context) error {
	if perSecond := int(w.Plan.Spec.MaxRowsPerSecond); perSecond > 0 {
		w.limiter = rate.NewLimiter(rate.Limit(perSecond), w.chunkSize())
	}
	return w.prepareFlush(ctx)
}

func (w *Writer) chunkSize() int {
	if perSecond := w.Plan.Spec.MaxRowsPerSecond; perSecond > 0 {
		return int(min(w.Plan.Spec.ChunkSize, perSecond))
	}
	return int(w.Plan.Spec.ChunkSize)
}

// Threads is how many threads write the rows that depend on no other.
func (w *Writer) Threads() int32 {
	if w.Whole || w.Plan.Serial || w.Triggers.Serial() {
		return 1
	}
	return w.Plan.Spec.Threads
}

func (w *Writer) phase(ctx context.Context, rows *spool.Cursor, how cutting, later *retries) error {
	threads := make([]*thread, 1)
	if w.Whole {
		threads = make([]*thread, 2) // One makes a chunk ready while the other writes.
	} else if how.parallel {
		threads = make([]*thread, w.Threads())
	}
	cutter := &cutter{cutting: how, rows: rows, more: rows.Next(), size: w.chunkSize(), slots: len(w.Plan.Slots)}
	for i := range threads {
		threads[i] = &thread{Writer: w, ctx: ctx, cutter: cutter, later: later, ordered: how.queued, batch: w.Checker.Batch()}
	}
	return bulk.Spread(ctx, threads)
}

// committed counts a chunk.
func (w *Writer) committed(counts v1alpha1.Rows) error {
	w.Tally.Add(counts)
	every := w.Plan.Spec.Statistics.EveryRows
	total := w.written.Add(counts.Written())
	if every == 0 || w.Gather == nil || total/every == (total-counts.Written())/every {
		return nil
	}
	return w.Gather(w.DB)
}

func (w *Writer) throttle(ctx context.Context, rows int) error {
	for ; w.limiter != nil && rows > 0; rows -= w.limiter.Burst() {
		if err := w.limiter.WaitN(ctx, min(rows, w.limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}
