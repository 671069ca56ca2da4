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
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/spool"
)

const (
	sortBudget = 12 << 20
	// Looking up one stored row costs about as much as scanning this many.
	probeCost = 8
)

// Comparison is the comparing of one source.
type Comparison struct {
	DB       *postgres.DB
	Plan     *mapping.Plan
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
	// Removes says that missingRows applies. It does not to a run that only retries rejects.
	Removes bool
	// Since is the first transaction of a run that is being resumed, or empty.
	Since string
	// Unjudged is load.Request's.
	Unjudged func(table, what string) bool

	work    *Work
	counted v1alpha1.Rows
	// unscreened holds the rows that the server must judge; linked those that may depend on others.
	unscreened, linked *spool.Log
	// decoded and encoded are scratch space for one row.
	decoded row.Row
	encoded []byte
}

// Run compares rows that are sorted by key. The caller closes the work.
func (c *Comparison) Run(ctx context.Context, sorted *spool.Sorter, rows int64) (*Work, error) {
	c.Progress.Begin(progress.Span{Stage: v1alpha1.StageComparing, From: 20, To: 30, Total: rows})
	c.work, c.unscreened, c.linked = newWork(c.Plan, c.Scratch), spool.NewLog(c.Scratch), spool.NewLog(c.Scratch)
	if err := c.run(ctx, sorted, rows); err != nil {
		c.work.Close()
		return nil, err
	}
	return c.work, nil
}

func (c *Comparison) run(ctx context.Context, sorted *spool.Sorter, rows int64) error {
	defer c.unscreened.Close()
	defer c.linked.Close()
	if c.nothingToCompare() {
		// A first load is spared a pass over its rows, and a second copy of them.
		if distinct, err := sorted.SurelyDistinct(); distinct || err != nil {
			c.work.Main = sorted
			return err
		}
	}
	var stored *spool.Sorter
	if c.worthScanning(rows) {
		stored = spool.NewSorter(c.Scratch, sortBudget)
		defer stored.Close()
		if err := c.scan(ctx, stored); err != nil {
			return err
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
	err := cmp.Or(c.order(ctx), c.work.seal())
	c.flushCounts()
	return err
}

// nothingToCompare reports whether every row is a plain insert, unless two share a key.
func (c *Comparison) nothingToCompare() bool {
	plan := c.Plan
	return (c.TableIsEmpty || len(plan.Key) == 0) && c.Tally.Done.Len() == 0 && !c.Flagged && !c.mayReject() &&
		!plan.May(row.Update, row.Delete, row.Merge) && plan.Ways == 0 && len(c.work.sequenced) == 0
}

// mayReject reports whether a verdict can depend on more than whether the row is stored.
func (c *Comparison) mayReject() bool {
	return c.mayRejectUpdates() || len(c.Plan.Unsure) > 0
}

// mayRejectUpdates is mayReject for stored rows, which keep their values in the required columns that the source lacks.
func (c *Comparison) mayRejectUpdates() bool {
	written := func(column *catalog.Column) bool { return c.Plan.Slot(column) != nil || c.Plan.May(row.Replace) }
	return c.Plan.HasLate() || len(c.Plan.Claims) > 0 || slices.ContainsFunc(c.Plan.Unsure, written)
}

func (c *Comparison) worthScanning(rows int64) bool {
	plan := c.Plan
	if c.TableIsEmpty || len(plan.Key) == 0 {
		return false
	}
	fewLeft := c.Applied != nil && c.Applied.entries > 0 || (rows-c.Tally.Done.Len())*probeCost < plan.Table.EstimatedRows
	return c.Removes || !plan.KeyIsIndexed || !fewLeft && plan.May(row.Insert, row.Update, row.Upsert, row.Replace)
}

func (c *Comparison) flushCounts() {
	c.Tally.Add(c.counted)
	c.counted = v1alpha1.Rows{}
}

// skip counts a row as skipped, unless an earlier attempt has settled it.
func (c *Comparison) skip(position uint32) {
	if !c.Tally.Done.Has(position) {
		c.counted.Skipped++
	}
}

// leave counts a row that the table already agrees with.
func (c *Comparison) leave(key []byte, r *row.Row) error {
	c.counted.Unchanged++
	if c.Applied == nil {
		return nil
	}
	return c.work.Confirmed.Add(key, r.Content)
}

// route sends on a row that will be written.
func (c *Comparison) route(key, encoded []byte, op row.Op) error {
	if c.Plan.Ways > 0 || op == row.Merge {
		return c.linked.Add(key, encoded)
	}
	return c.work.add(key, encoded, 0)
}
