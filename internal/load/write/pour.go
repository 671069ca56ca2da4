package write

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/profile"
)

// pouredBytes ends a COPY, so that no statement runs much longer than a second.
const pouredBytes = 32 << 20

var (
	errSpilt     = errors.New("the server refused one of many rows")
	errAbandoned = errors.New("the load has stopped")
)

// pour sends chunk after chunk down one COPY, so that the server never waits for the next.
// It has no savepoint between them: a row that the server refuses takes all the others with it.
type pour struct {
	ctx context.Context //nolint:containedctx // It lives for one pass over the rows.
	tx  pgx.Tx
	// open is the COPY under way, if any.
	open *copyUnderWay
}

type copyUnderWay struct {
	sql     string
	sent    int
	pieces  chan []byte
	unread  []byte
	verdict error // What Read gives once pieces is closed.
	ended   chan struct{}
	err     error
}

// mayPour reports whether new rows need no statement but their COPY.
func (w *Writer) mayPour() bool {
	plan, table := w.Plan, w.Plan.Table
	return w.Whole && !w.careful && w.TrustsFresh && w.limiter == nil && plan.Spec.Statistics.EveryRows == 0 && plan.Spec.ChangesOnly == nil &&
		!plan.HasLate() && len(plan.Unsure) == 0 && !plan.May(row.Update, row.Delete, row.Merge) &&
		(table.Kind == catalog.Plain || table.Kind == catalog.Partitioned) && len(table.Triggers) == 0 &&
		(w.keysAside || len(table.ForeignKeys) == 0 && len(w.flush) == 0)
}

// OrCarefully calls write and, if the server refuses a row that was poured, calls it again to write chunk by chunk.
func (w *Writer) OrCarefully(write func() error) error {
	rewind := w.Tally.Mark()
	if err := write(); !errors.Is(err, errSpilt) {
		return err
	}
	rewind()
	w.careful = true
	return write()
}

// pouring runs write, whose rows are all new, in a savepoint. They are poured if they may be.
func (w *Writer) pouring(ctx context.Context, write func() error) error {
	return postgres.Savepoint(ctx, w.Tx, func() error {
		if !w.mayPour() {
			return write()
		}
		w.pour = &pour{ctx: ctx, tx: w.Tx}
		defer func() { w.pour = nil }()
		if err := write(); err != nil {
			_ = w.pour.end(errAbandoned)
			return err
		}
		return w.pour.end(io.EOF)
	})
}

func (t *thread) pourRows(rows []*row.Row) error {
	for _, group := range byOmitted(rows) {
		u := rowsql.New(t.Plan, group)
		if !t.copies(u) {
			return errSpilt
		}
		slots, target := t.target(u)
		if err := t.pour.add(copyStatement(target), t.copier.encode(slots, group)); err != nil {
			return err
		}
	}
	t.Tally.Add(v1alpha1.Rows{Inserted: int64(len(rows))})
	return nil
}

func (p *pour) add(sql string, data []byte) error {
	if p.open != nil && (p.open.sql != sql || p.open.sent >= pouredBytes) {
		if err := p.end(io.EOF); err != nil {
			return err
		}
	}
	if p.open == nil {
		p.start(sql)
	}
	select {
	case p.open.pieces <- slices.Clone(data):
		p.open.sent += len(data)
		return nil
	case <-p.open.ended:
		return p.end(errAbandoned)
	}
}

func (p *pour) start(sql string) {
	c := &copyUnderWay{sql: sql, pieces: make(chan []byte, 1), ended: make(chan struct{})}
	p.open = c
	go func() {
		defer close(c.ended)
		defer profile.From(p.ctx).Statement(sql)()
		_, c.err = p.tx.Conn().PgConn().CopyFrom(p.ctx, framed(c), sql)
	}()
}

// end completes the open COPY if the verdict is io.EOF, and otherwise makes it fail.
func (p *pour) end(verdict error) error {
	c := p.open
	if c == nil {
		return nil
	}
	p.open, c.verdict = nil, verdict
	close(c.pieces)
	if <-c.ended; bulk.Refused(c.err) != nil {
		return errSpilt
	}
	return c.err
}

func (c *copyUnderWay) Read(into []byte) (int, error) {
	if len(c.unread) == 0 {
		var more bool
		if c.unread, more = <-c.pieces; !more {
			return 0, c.verdict
		}
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
