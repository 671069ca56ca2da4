package check

import (
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"

	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/spool"
)

// A batch is checked at once. It is bounded in cells and bytes, so that wide rows shorten it.
const (
	batchCells = 96 << 10
	batchBytes = 2 << 20
)

// batchRows keeps a batch within the processor's cache, unless each batch is a statement.
func (p *pass) batchRows() int {
	if p.stream == nil {
		return 2048
	}
	return 8192
}

// threads is more than there are cores only if some may be waiting for the server.
func (p *pass) threads() int {
	cores := max(2, runtime.GOMAXPROCS(0))
	switch {
	case !p.Shaper.Idle() || len(p.Assembler.Plan.SQL(false)) > 0:
		return p.Threads
	case p.stream != nil:
		return min(p.Threads, cores+1) // One waits while its rows are written.
	}
	return min(p.Threads, cores)
}

// thread takes blocks from the files through to the sorter.
type thread struct {
	*pass
	ctx context.Context //nolint:containedctx // It lives for one pass over the files.

	block source.Block
	file  uint16
	// first is the number of the block's first record, and position that of its next row.
	first, position uint32

	records []row.Record
	cells   []row.Cell
	shaped  *spool.Log
	batch   *assemble.Batch
	sorted  *spool.Writer
	encoded []byte
}

func newThread(ctx context.Context, p *pass) *thread {
	t := &thread{pass: p, ctx: ctx, shaped: spool.NewLog(p.Scratch), batch: p.Assembler.Batch()}
	if p.Sorted != nil {
		t.batch.Sieve = p.Sieve
		t.sorted = p.Sorted.Writer()
	}
	return t
}

// Take reads the next block.
func (t *thread) Take() (more bool, err error) {
	t.first, err = t.blocks.fill(&t.block)
	if errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	t.file, t.Records = uint16(t.blocks.file), t.Records+int64(t.block.Len())
	if t.Shaper.Idle() {
		err = t.number(int64(t.block.Len()))
	}
	return true, err
}

// Work shapes and checks the block's records, and sends their rows on.
func (t *thread) Work(turn *bulk.Turn) error {
	count, each := int64(t.block.Len()), t.eachBatch
	if !t.Shaper.Idle() {
		t.shaped.Rewind(spool.Mark{})
		if err := t.eachBatch(func(records []row.Record) error { return t.Shaper.Shape(t.ctx, t.DB, records, t.shaped) }); err != nil {
			return err
		}
		count, each = t.shaped.Len(), t.eachShapedBatch
		turn.Wait() // Positions follow the source's order, whichever thread is first.
		if err := t.number(count); err != nil {
			return err
		}
		turn.Pass()
	}
	defer t.Progress.Advance(t.block.Bytes, count)
	return each(func(records []row.Record) error {
		for i := range records {
			records[i].Position, t.position = t.position, t.position+1
		}
		if t.visitor != nil {
			return t.visit(records)
		}
		rows, err := t.check(records)
		if err != nil {
			return err
		}
		if t.stream == nil {
			return t.sort(rows)
		}
		turn.Wait()
		t.stream.give(rows)
		return nil
	})
}

// number takes the next positions for the block's rows.
func (t *thread) number(rows int64) error {
	t.position, t.Rows = uint32(t.Rows), t.Rows+rows
	if t.Rows > math.MaxUint32 {
		return errTooManyRows
	}
	return nil
}

func (t *thread) sort(rows []*row.Row) error {
	for _, r := range rows {
		t.encoded = r.Append(t.encoded[:0])
		if err := t.sorted.Add(r.Key, t.encoded); err != nil {
			return err
		}
	}
	return nil
}

// eachBatch hands over the block's records, with their cells in the order of Files.Fields.
func (t *thread) eachBatch(do func([]row.Record) error) error {
	columns := t.Files.columns[t.file]
	size := max(1, min(t.batchRows(), batchCells/max(1, len(columns)), t.block.Len()))
	t.cells = slices.Grow(t.cells[:0], size*len(columns))[:size*len(columns)]
	for start := 0; start < t.block.Len(); start += size {
		t.records = t.records[:0]
		for n := start; n < min(start+size, t.block.Len()); n++ {
			record := row.Record{Origin: row.Origin{Record: t.first + uint32(n), Line: uint32(t.block.Line(n)), File: t.file}}
			if fault := t.block.Fault(n); fault != "" {
				record.Fault = new(row.Because("the record %s", fault))
			} else {
				record.Cells = t.cells[(n-start)*len(columns):][:len(columns)]
				fillCells(record.Cells, &t.block, n, columns)
			}
			t.records = append(t.records, record)
		}
		if err := do(t.records); err != nil {
			return err
		}
	}
	return nil
}

// fillCells takes a record's cells from the columns in which its file has them.
func fillCells(cells []row.Cell, block *source.Block, record int, columns []int) {
	for field, column := range columns {
		if cell := &cells[field]; column < 0 {
			*cell = row.Cell{Kind: row.Absent}
		} else {
			cell.Text, cell.Kind = block.Cell(record, column)
		}
	}
}

// eachShapedBatch hands over what the block's records were shaped into.
func (t *thread) eachShapedBatch(do func([]row.Record) error) error {
	fields := len(t.Shaper.Fields)
	size := max(1, min(t.batchRows(), batchCells/fields, int(t.shaped.Len())))
	t.cells = slices.Grow(t.cells[:0], size*fields)[:size*fields]
	var data []byte
	var expansion uint64
	for cursor, more := t.shaped.Read(), true; more; {
		t.records, data = t.records[:0], data[:0]
		for len(t.records) < size && len(data) < batchBytes {
			more = cursor.Next()
			if !more {
				break
			}
			data = append(data, cursor.Value...)
			record := row.Record{Cells: t.cells[len(t.records)*fields:][:0:fields]}
			record.Decode(data[len(data)-len(cursor.Value):])
			t.records = append(t.records, record)
			expansion += xxh3.HashSeed(cursor.Value, uint64(t.position)+uint64(len(t.records)))
		}
		if err := cursor.Err(); err != nil {
			return err
		}
		if err := do(t.records); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Expansion += expansion
	return nil
}

// check returns the rows that go on.
func (t *thread) check(records []row.Record) ([]*row.Row, error) {
	rows, err := t.batch.Assemble(t.ctx, t.DB, records, assemble.First)
	if err != nil {
		return nil, err
	}
	t.noteEvidence()
	return t.admit(records, rows)
}

func (t *thread) noteEvidence() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mergeEvidence()
}

// admit counts the rows that records have become, and returns those that go on.
func (t *thread) admit(records []row.Record, rows []*row.Row) ([]*row.Row, error) {
	plan := t.Assembler.Plan
	if err := t.Digests.Note(records, func(i int) bool { return plan.Key.IsNew(rows[i]) }, plan.ReadsOld()); err != nil {
		return nil, err
	}
	for i := 0; t.Screen != nil && i < len(rows); i++ {
		if !rows[i].Stopped() && !t.Tally.Done.Has(rows[i].Position) {
			t.Screen(rows[i])
		}
	}
	if t.Witness != nil {
		if err := t.Witness(records, rows); err != nil {
			return nil, err
		}
	}
	var counted v1alpha1.Rows
	var flags row.Flags
	passed := rows[:0]
	var filtered int64
	for i, r := range rows {
		if records[i].Filtered {
			filtered++
		}
		if !t.Tally.Done.Has(r.Position) {
			counted.Read++
		}
		if r.Reasons != nil {
			if err := t.Tally.Note(r); err != nil {
				return nil, err
			}
			if r.Stopped() && !t.keyStillCounts(r) {
				continue
			}
		}
		if r.Action == row.Leaves && !r.Stopped() {
			counted.Unchanged++
			continue
		}
		passed, flags = append(passed, r), flags|r.Flags
	}
	t.Tally.Add(counted)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Filtered += filtered
	t.Flagged = t.Flagged || flags != 0
	return passed, nil
}

// keyStillCounts reports whether a stopped row goes on for its key alone. That keeps missingRows or a cascade
// from removing its stored row, and a row that it supersedes from being loaded in its place.
func (t *thread) keyStillCounts(r *row.Row) bool {
	plan := t.Assembler.Plan
	competes := plan.TakesOne() && r.Verdict() != row.Skip
	if plan.Missing == nil && !competes && !plan.SparesListed() {
		return false
	}
	if r.Key != nil && plan.Key.Known(r) {
		r.Flags |= row.KeyOnly
		if competes {
			r.Flags |= row.Rival
		}
		return true
	}
	ambiguous := slices.ContainsFunc(r.Reasons, func(reason row.Reason) bool { return len(reason.Candidates) > 0 })
	if r.Is(row.AwaitsParent) || r.Verdict() != row.Reject && !ambiguous {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Keyless == nil || r.Position < t.Keyless.Position {
		t.Keyless = new(r.Origin)
	}
	return false
}
