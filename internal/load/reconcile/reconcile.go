// Package reconcile sets the count and totals of a source against those of its rows in one table.
//
// The source is read again. The ledger says which of its rows were rejected, held or skipped, and the table must hold all the others.
package reconcile

import (
	"context"
	"slices"
	"sync"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// Totals adds up the sources that one import has loaded.
type Totals struct {
	spec   v1alpha1.Reconcile
	result ledger.Reconciliation
	book   *book
	// children has the totals of each child of a business object.
	children []*Totals
}

// New returns totals of no rows.
func New(spec v1alpha1.Reconcile, table string) *Totals {
	return &Totals{
		spec:   spec,
		result: ledger.Reconciliation{Import: spec.Import, Table: table, Sum: spec.Sum, By: spec.By},
		book:   newBook(),
	}
}

// Result returns the balances. Call it once, last.
func (t *Totals) Result() *ledger.Reconciliation {
	t.book.close(&t.result)
	for _, child := range t.children {
		t.result.Children = append(t.result.Children, child.Result())
	}
	return &t.result
}

// Add reads a source, and its rows in the table.
func (t *Totals) Add(ctx context.Context, in Input) error {
	source, fates := in.Source, in.Fates
	plan := source.Assembler.Plan
	c, err := bind(ctx, source.DB, plan, t.spec)
	if err != nil {
		return err
	}
	t.result.Table = plan.Table.Name
	mapping.Narrow(plan, c.all)
	source.Assembler.Compares = false

	kept := fates.Rows - fates.Rejected.Len() - fates.Held.Len() - fates.Skipped.Len()
	isScanned := scans(plan, kept)
	var read *reading
	defer func() { read.close() }()
	checked, err := source.Visit(ctx, func() check.Visitor {
		read.close()
		read = newReading(c, fates, newByKey(source.Scratch, sortBudget))
		if isScanned {
			read.expected = newExpected(min(kept, in.Strategy.SieveKeys))
		}
		if in.IsSnapshot {
			read.present = newByKey(source.Scratch, sortBudget)
		}
		return read.visit
	})
	if err != nil {
		return err
	}
	if err := in.IsAsLoaded(checked); err != nil {
		return err
	}
	if err := t.take(read); err != nil {
		return err
	}
	if err := t.countExtra(ctx, in, read); err != nil {
		return err
	}
	found := &search{Totals: t, columns: c, db: source.DB, matchable: mapping.Matchable(plan)}
	if isScanned {
		return found.scan(ctx, read, source.Scratch)
	}
	return found.run(ctx, read.sought.sorted.Read(), source.Threads)
}

// take ends a reading, and adds the source's side of the totals.
func (t *Totals) take(read *reading) error {
	if err := read.sought.Close(); err != nil {
		return err
	}
	t.result.Unreadable += read.unreadable
	t.result.NotFound += read.lost
	t.result.Extra += read.extra
	return t.book.merge(read.book)
}

// reading is one pass over a source.
type reading struct {
	*columns
	fates *Fates

	mu   sync.Mutex
	book *book
	// expected and sought hold the rows to look for in the table. The first is nil unless the table will be scanned.
	expected *expected
	sought   *byKey
	encoded  []byte
	// present has all the keys of a snapshot, and is otherwise nil.
	present *byKey
	// lost counts the loaded rows that cannot be made again, as when a lookup no longer finds what it did.
	lost, unreadable int64
	// kept counts the rows of objects that were loaded or deleted.
	kept int64
	// extra counts the stored rows that a child's missingRows would remove.
	extra int64
}

func newReading(c *columns, fates *Fates, sought *byKey) *reading {
	return &reading{columns: c, fates: fates, book: newBook(), sought: sought}
}

// close frees the scratch space of a reading, which may be nil.
func (p *reading) close() {
	if p == nil {
		return
	}
	p.expected = nil
	p.sought.sorted.Close()
	if p.present != nil {
		p.present.sorted.Close()
	}
}

func (p *reading) visit(records []row.Record, rows []*row.Row) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expected != nil {
		p.expected.warm(len(rows), func(i int) []byte { return rows[i].Key })
	}
	for i, r := range rows {
		if err := p.count(r, p.accountOf(r), records[i].Fault != nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *reading) count(r *row.Row, in account, faulty bool) error {
	if err := p.notePresent(r); err != nil {
		return err
	}
	if in == loaded || in == deleted {
		sought, err := p.seek(r, in)
		if err != nil {
			return err
		}
		if sought && in == loaded && p.leavesOpen(r) {
			return nil // It is counted beside its stored row.
		}
	}
	numbers, err := p.book.enter(p.columns, in, r.Values)
	isUnknown := func(slot *mapping.Slot) bool { return faulty || r.Unknown.Has(slot.Index) }
	switch {
	case err != nil:
		return err
	case in == loaded && !numbers:
		return errNoTotal(p.plan.Table.Name)
	case in != loaded && !r.Op.Removes() && (!numbers || slices.ContainsFunc(p.sum, isUnknown)):
		p.unreadable++
	}
	return nil
}

func (p *reading) accountOf(r *row.Row) account {
	switch {
	case p.fates.Rejected.Has(r.Position):
		return rejected
	case p.fates.Held.Has(r.Position):
		return held
	case p.fates.Skipped.Has(r.Position):
		return skipped
	case r.Op.Removes():
		return deleted
	}
	return loaded
}

// seek notes a row to look for in the table, and reports whether it can be looked for.
func (p *reading) seek(r *row.Row, in account) (bool, error) {
	key := &p.plan.Key
	findable := r.Key != nil && key.Known(r) && !key.IsNew(r)
	switch {
	case in == deleted && !findable:
		return false, nil // Its key came from a lookup of the row that is now gone.
	case in == loaded && (!findable || !p.knows(r)):
		p.lost++
		return false, nil
	}
	if p.expected != nil {
		keyIsEnough := in == loaded && !p.leavesOpen(r)
		if p.expected.add(r.Key, keyIsEnough) {
			return true, nil
		}
		if keyIsEnough {
			return true, p.sought.Add(r.Key, nil)
		}
	}
	p.encoded = r.Append(p.encoded[:0])
	return true, p.sought.Add(r.Key, p.encoded)
}
