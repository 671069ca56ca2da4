// Package compare sets a source's sorted rows against each other and against
// the table, and leaves the rows to write in an order that works. It commits nothing.
package compare

import (
	"cmp"
	"context"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sieve"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/spool"
)

const sortBudget = 12 << 20

// Input is what one comparison is given.
type Input struct {
	DB       *postgres.DB
	Plan     *mapping.Plan
	Strategy *strategy.Strategy
	Tally    *tally.Tally
	Progress *progress.Tracker
	Scratch  string
	Files    []ledger.File
	// TableIsEmpty spares all looking.
	TableIsEmpty bool
	// Flagged says that some row has a flag.
	Flagged bool
	// Applied is what changesOnly last applied, or nil.
	Applied *Applied
	// Stored, if set, keeps a scan that Sieve has made.
	Stored *Stored
	// ReadsAsBefore says that numbers and dates are spelled as in the last run. It settles entries of Applied that hold no reading.
	ReadsAsBefore bool
	// Removes says that missingRows applies. It does not to a run that only retries rejects.
	Removes bool
	// Since is the first transaction of a run that is being resumed, or empty.
	Since string
	// Unjudged is load.Request's.
	Unjudged func(table, what string) bool
}

// Result is what a comparison leaves to do. Close it afterwards.
type Result struct {
	*work.Work
	// Covered counts the stored rows that the snapshot could have lacked.
	Covered int64
	// NullKeys says that a row of the source and a missing row both have a NULL in their key that matches nothing.
	NullKeys bool
	// Confirmed holds the key and content of unchanged rows, for changesOnly.
	Confirmed *spool.Log
	// Losers holds the reasons against rows that lose a unique value to an earlier row, and against those that need them.
	// They are in the work all the same, since that earlier row may yet be refused.
	Losers *spool.Log
}

// Close frees the scratch space.
func (r *Result) Close() {
	r.Work.Close()
	r.Confirmed.Close()
	r.Losers.Close()
}

// comparison is one comparison under way.
type comparison struct {
	Input
	result  *Result
	filer   *work.Filer
	counted v1alpha1.Rows
	// unscreened holds the rows that the server must judge; linked those that may depend on others.
	unscreened, linked *spool.Log
	// decoded and encoded are scratch space for one row.
	decoded row.Row
	encoded []byte
}

// Run compares rows that are sorted by key, and closes them. rows counts the whole source's.
func Run(ctx context.Context, in Input, sorted *spool.Sorter, rows int64) (*Result, error) {
	in.Progress.Begin(progress.Span{Stage: v1alpha1.StageComparing, From: 20, To: 30, Total: rows})
	inOrder := !in.Strategy.Takes(strategy.KeyOrder, rows)
	in.Stored = cmp.Or(in.Stored, new(Stored))
	defer in.Stored.Close()
	c := &comparison{
		Input:      in,
		result:     &Result{Confirmed: spool.NewLog(in.Scratch), Losers: spool.NewLog(in.Scratch)},
		filer:      work.NewFiler(in.Plan, in.Scratch, inOrder),
		unscreened: spool.NewLog(in.Scratch),
		linked:     spool.NewLog(in.Scratch),
	}
	defer c.unscreened.Close()
	defer c.linked.Close()
	ready, failure := c.readyAsSorted(sorted)
	if !ready && failure == nil {
		failure = c.run(ctx, sorted, rows)
	}
	var err error
	c.result.Work, err = c.filer.Finish()
	if ready {
		c.result.Main = work.Of(sorted)
	} else {
		sorted.Close()
	}
	c.flushCounts()
	if err = cmp.Or(failure, err); err != nil {
		c.result.Close()
		return nil, err
	}
	return c.result, nil
}

func (c *comparison) run(ctx context.Context, sorted *spool.Sorter, rows int64) error {
	if c.Applied != nil {
		if err := c.Applied.sort(ctx, c.Scratch, rows); err != nil {
			return err
		}
	}
	stored, err := c.sortStored(ctx, rows)
	if err != nil {
		return err
	}
	if stored != nil {
		defer stored.Close()
	}
	if err := c.findMissingWithin(ctx, sorted); err != nil {
		return err
	}
	if c.Plan.SparesListed() {
		if err := each(sorted, c.filer.List); err != nil {
			return err
		}
	}
	if !c.Plan.Key.Judged() {
		if sorted, stored, err = (respeller{c}).respell(ctx, sorted, stored); err != nil {
			return err
		}
		defer sorted.Close()
		if stored != nil {
			defer stored.Close()
		}
	}
	if err := c.merge(ctx, sorted, stored); err != nil {
		return err
	}
	sorted.Close()
	if err := c.screen(ctx); err != nil {
		return err
	}
	c.unscreened.Close()
	return orderer{c}.order(ctx)
}

// sortStored returns the table's rows that no row of the source is known to equal, or nil if the table is not scanned.
func (c *comparison) sortStored(ctx context.Context, rows int64) (*spool.Sorter, error) {
	if c.Stored.rows == nil {
		if !c.scans(rows) {
			return nil, nil
		}
		if err := (scanner{c.Input}).scan(ctx, sieve.New(c.Scratch)); err != nil {
			return nil, err
		}
	}
	c.result.Covered = c.Stored.covered.Load()
	return c.Stored.rows.Sort(sortBudget, false)
}

// mayReject reports whether a verdict can depend on more than whether the row is stored.
func (c *comparison) mayReject() bool {
	return c.mayRejectUpdates() || len(c.Plan.MaybeNull) > 0
}

// mayRejectUpdates is mayReject for stored rows, which keep their values in the required columns that the source lacks.
func (c *comparison) mayRejectUpdates() bool {
	written := func(column *catalog.Column) bool { return c.Plan.Slot(column) != nil || c.Plan.May(row.Replace) }
	return c.Plan.HasLate() || len(c.Plan.Claims) > 0 || slices.ContainsFunc(c.Plan.MaybeNull, written)
}

// mustScan reports whether some answers can be had only by reading the whole table.
func (c Input) mustScan() bool {
	key := &c.Plan.Key
	needsSpellings := c.Applied != nil && !key.Judged() // changesOnly goes by the stored spelling of each key.
	return c.scansForMissing() || !key.Indexed || key.SuppliesWhere || needsSpellings
}

// scans reports whether to read the whole table.
func (c Input) scans(rows int64) bool {
	switch {
	case c.TableIsEmpty || len(c.Plan.Key.Slots) == 0:
		return false
	case c.mustScan():
		return true
	case c.Applied != nil && c.Applied.count > 0:
		return false
	}
	return c.Strategy.Takes(strategy.Scan, rows-c.Tally.Done.Len())
}

func (c *comparison) flushCounts() {
	c.Tally.Add(c.counted)
	c.counted = v1alpha1.Rows{}
}

// skip counts a row as skipped, unless it is accounted for already.
func (c *comparison) skip(r *row.Row) {
	if !r.Is(row.KeyOnly) && !c.Tally.Done.Has(r.Position) {
		c.Tally.SkipRow(row.SkipDuplicate, r.Position)
	}
}

// leave counts a row that the table already agrees with.
func (c *comparison) leave(key []byte, r *row.Row) error {
	c.counted.Unchanged++
	c.Tally.LeaveParts(r.Parts)
	if c.Applied == nil {
		return nil
	}
	return c.result.Confirmed.Add(key, r.Remembered())
}

// route sends on a row that will be written.
func (c *comparison) route(key, encoded []byte, op row.Op) error {
	if len(c.Plan.Ways) > 0 || op == row.Merge {
		return c.linked.Add(key, encoded)
	}
	return c.filer.Add(key, encoded, 0, false)
}
