// Package revert takes back what one run of an import wrote, from the record that package oldrows has kept.
//
// It goes through the run's writes backward. The rows of one write, in whatever tables, go back in one statement,
// and are halved if the server refuses that. A row that cannot go back yet waits, and is tried again until nothing moves.
package revert

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/effects"
)

// mostBytes bounds the rows that are reversed together, and again those that wait.
const mostBytes = 24 << 20

// Counts is what became of a run's writes to one table.
type Counts struct {
	Table string
	// Removed rows were new, Restored ones updated, and PutBack ones deleted.
	Removed, Restored, PutBack int64
	// Gone rows were new, and someone has deleted them already. Left rows are not as they were before the run.
	Gone, Left int64
}

// Left is a row that is not as it was before the run.
type Left struct {
	Table string
	// Key names the row, and Why says what stood in the way.
	Key, Why string
	// Old has the values from before the run by column, and is nil for a row that the run added.
	Old map[string]*string
}

// Run is one run, ready to be reversed.
type Run struct {
	tx pgx.Tx
	id int64
	// firstXID is the transaction that began it.
	firstXID string
	// Obstacle says why none of it can be reversed, if that is so.
	Obstacle string
	// Elsewhere counts the rows that triggers stored in other tables, where they stay.
	Elsewhere int64

	tables map[string]*table
	// checksums is from before the run, by the name of the table.
	checksums    map[string]oldrows.Layout
	endChecksums []oldrows.Layout
	// untouched has the tables that the undo found as the run left them.
	untouched map[string]bool
	// outdated has, by table, the columns that triggers work out from tables that are not untouched.
	outdated map[string][]string
	// settle runs the checks of deferred keys, and settings are those in force.
	settle   []postgres.Statement
	settings postgres.Settings
	// settleWriters runs the deferred triggers that change rows, and writersDue says that the write under way needs that.
	settleWriters []postgres.Statement
	writersDue    bool

	counts map[string]*Counts
	left   func(Left) error
	doubts []string
	// suspects become doubts at the end, unless a checksum clears them.
	suspects suspects

	strangers *Strangers
	objects   leftObjects
	// read counts the rows that have been read.
	read int

	// write is the one under way. batch holds its rows that are yet to be tried, and waiting the rows that have been.
	write          int64
	batch, waiting []*change
	// unchecked is the write's rows that are back, and that the triggers of its other rows may yet change.
	unchecked []*change
	// partly says that some row of the write has not gone back.
	partly bool
}

// Open finds the tables of a run's old rows. It writes nothing.
func Open(ctx context.Context, tx pgx.Tx, id int64, firstXID string) (*Run, error) {
	r := &Run{tx: tx, id: id, firstXID: firstXID, tables: map[string]*table{}, checksums: map[string]oldrows.Layout{}}
	layouts, elsewhere, err := oldrows.Layouts(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	r.Elsewhere = elsewhere
	conversions, err := ledger.StandingConversions(ctx, tx)
	if err != nil {
		return nil, err
	}
	schema := dependants.Schema{}
	for _, text := range layouts {
		layout, err := oldrows.ParseLayout(text)
		if err != nil {
			return nil, err
		}
		if layout.AtEnd {
			r.endChecksums = append(r.endChecksums, layout)
			continue
		}
		if layout.Checksum != "" {
			r.doubt(layout.Doubts)
			r.checksums[layout.Table] = layout
			continue
		}
		before, err := layout.Settings.Set(ctx, tx) // A type's name depends on search_path.
		if err != nil {
			return nil, err
		}
		stored, err := schema.Describe(ctx, tx, layout.Table)
		switch {
		case err != nil && fault.Of(err).Reason == fault.TableNotFound:
			r.Obstacle = "table " + layout.Table + " has been dropped or renamed"
		case err != nil:
			return nil, err
		default:
			shape, misfit := layout.Bind(stored)
			r.tables[text] = &table{Shape: shape, firings: map[effects.Events]*firing{}}
			if stored.HasChangeRules || stored.HasRules && !layout.InsertRules {
				misfit = stored.Name + " has been given rules"
			}
			r.Obstacle = cmp.Or(r.Obstacle, misfit, otherCurrency(layout, conversions[stored.Name]))
		}
		if _, err := before.Set(ctx, tx); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// otherCurrency says why a table's old amounts cannot go back beside its present ones, or returns "".
func otherCurrency(layout oldrows.Layout, conversion int64) string {
	switch {
	case conversion > layout.Conversion:
		return layout.Table + " has been converted to another currency since: undo that conversion first"
	case conversion < layout.Conversion:
		return "its old amounts in " + layout.Table + " are in a currency whose conversion has been undone since"
	}
	return ""
}

// reverseAll is one pass of Reverse.
func (r *Run) reverseAll(ctx context.Context) (result Result, err error) {
	timing, err := postgres.TimingOf(ctx, r.tx, "condeferred AND contype <> 't'")
	if err != nil {
		return result, err
	}
	r.settle = timing.Settle
	if err := r.findDeferredWriters(ctx); err != nil {
		return result, err
	}
	var original postgres.Settings
	err = oldrows.EachPage(ctx, r.tx, r.id, func(page oldrows.Page) error {
		t := r.tables[page.Layout]
		if page.Write != r.write {
			if err := r.endWrite(ctx); err != nil {
				return err
			}
			r.write = page.Write
		}
		before, err := r.adopt(ctx, t.Settings)
		if original == nil {
			original = before
		}
		if err != nil {
			return err
		}
		return r.take(ctx, t, page.Rows)
	})
	if err == nil {
		err = r.finish(ctx)
	}
	if err == nil && original != nil {
		_, err = original.Set(ctx, r.tx)
	}
	for _, name := range slices.Sorted(maps.Keys(r.counts)) {
		result.Tables = append(result.Tables, *r.counts[name])
	}
	result.Doubts = r.doubts
	return result, err
}

// adopt makes the settings under which some rows were kept, and returns those that it replaced, if any.
func (r *Run) adopt(ctx context.Context, settings postgres.Settings) (postgres.Settings, error) {
	if maps.Equal(settings, r.settings) {
		return nil, nil
	}
	// The rows that wait can be read only under the settings that they were kept under.
	if err := r.retry(ctx, 0); err != nil {
		return nil, err
	}
	if err := r.checkTheRest(ctx); err != nil {
		return nil, err
	}
	r.settings = settings
	reading := maps.Clone(settings)
	maps.Copy(reading, postgres.Settings{"array_nulls": "on", "xmloption": "content"})
	return reading.Set(ctx, r.tx)
}

func (r *Run) take(ctx context.Context, t *table, rows []oldrows.Row) error {
	bytes := size(r.batch)
	for _, row := range rows {
		c := newChange(r.tx.Conn().TypeMap(), t, row)
		c.number = r.read
		c.write = r.write
		// Other rows may be recorded as the triggers left them at the run's end, and must be found before those run again.
		r.writersDue = r.writersDue || t.ByTrigger || c.Deleted || len(c.Objects) > 0
		r.read++
		r.batch = append(r.batch, c)
		if bytes += c.size(); bytes < mostBytes {
			continue
		}
		bytes = 0
		if err := r.reverseBatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) reverseBatch(ctx context.Context) error {
	batch := slices.DeleteFunc(slices.Clone(r.batch), func(c *change) bool { return c.table.ByTrigger })
	byTrigger := slices.DeleteFunc(r.batch, func(c *change) bool { return !c.table.ByTrigger })
	r.batch = nil
	found, err := r.locate(ctx, slices.DeleteFunc(slices.Clone(byTrigger), func(c *change) bool { return c.Deleted }))
	if err != nil {
		return err
	}
	r.suspectParents(slices.DeleteFunc(byTrigger, func(c *change) bool { return !c.Deleted && (!c.missed || c.why == deletedSince) }))
	r.unchecked = append(r.unchecked, found...)
	slices.Reverse(batch) // A row that took another's unique value gives it up first.
	done, stuck, err := r.reverse(ctx, batch)
	if err != nil {
		return err
	}
	r.waiting = append(r.waiting, stuck...)
	if err := r.wentBack(ctx, done); err != nil {
		return err
	}
	if size(r.waiting) < mostBytes {
		return nil
	}
	return r.retry(ctx, len(r.waiting)/2)
}

// wentBack checks rows that have gone back. Those that others refer to wait for that, since the others' triggers may yet change them.
func (r *Run) wentBack(ctx context.Context, done []*change) error {
	isLeaf := func(c *change) bool { return len(c.table.Stored.ReferencedBy) == 0 }
	r.unchecked = append(r.unchecked, slices.DeleteFunc(slices.Clone(done), isLeaf)...)
	return r.check(ctx, slices.DeleteFunc(done, func(c *change) bool { return !isLeaf(c) }))
}

func (r *Run) endWrite(ctx context.Context) error {
	if err := r.reverseBatch(ctx); err != nil {
		return err
	}
	first := len(r.waiting)
	for first > 0 && r.waiting[first-1].write == r.write {
		first--
	}
	stuck, err := r.again(ctx, r.waiting[first:])
	if err != nil {
		return err
	}
	r.waiting = append(r.waiting[:first], stuck...)
	r.partly = r.partly || len(stuck) > 0
	return r.checkTheRest(ctx)
}

func (r *Run) checkTheRest(ctx context.Context) error {
	if err := r.runDeferredWriters(ctx); err != nil {
		return err
	}
	byTrigger := slices.DeleteFunc(slices.Clone(r.unchecked), func(c *change) bool { return !c.table.ByTrigger })
	if r.partly { // What a trigger did for a row that stays must stay too.
		r.suspectParents(byTrigger)
		byTrigger = nil
	}
	// Those come last, since correcting the others may fire the trigger once more.
	unchecked := append(slices.DeleteFunc(r.unchecked, func(c *change) bool { return c.table.ByTrigger }), byTrigger...)
	r.unchecked = nil
	r.partly = false
	return r.check(ctx, unchecked)
}

func (r *Run) finish(ctx context.Context) error {
	if err := r.endWrite(ctx); err != nil {
		return err
	}
	if err := r.retry(ctx, 0); err != nil {
		return err
	}
	if err := r.checkTheRest(ctx); err != nil {
		return err
	}
	return r.clearSuspects(ctx)
}

// reverse tries rows together, and returns those that went back and those that did not.
func (r *Run) reverse(ctx context.Context, rows []*change) (done, stuck []*change, err error) {
	err = bulk.Bisect(rows,
		func(some []*change) error {
			var written []*change
			err := postgres.Savepoint(ctx, r.tx, func() (err error) {
				written, err = r.try(ctx, some)
				return err
			})
			if err == nil {
				for _, c := range written {
					c.why = ""
				}
			}
			return err
		},
		func(c *change, refusal error) error {
			c.why = bulk.Refused(refusal)[0].Message
			code := postgres.Code(refusal)
			c.refused = code != postgres.ForeignKeyViolation && code != postgres.RestrictViolation
			return nil
		})
	for _, c := range rows {
		if c.why == "" {
			done = append(done, c)
		} else {
			stuck = append(stuck, c)
		}
	}
	return done, stuck, err
}

// try reverses those of the rows that are as the run left them, and that no other row holds in place.
func (r *Run) try(ctx context.Context, rows []*change) ([]*change, error) {
	found, err := r.locate(ctx, rows)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, r.objects.keeps)
	if found, err = r.strangers.without(ctx, r.tx, found); err != nil {
		return nil, err
	}
	free, err := r.release(ctx, found)
	if err != nil || len(free) == 0 {
		return nil, err
	}
	fired, err := r.writeBack(ctx, free)
	if err != nil {
		return nil, err
	}
	if _, err := postgres.ExecAll(ctx, r.tx, r.settle...); err != nil {
		return nil, err
	}
	for _, f := range fired {
		r.noteFired(f)
	}
	return free, nil
}

func (r *Run) doubt(sentences []string) {
	r.doubts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.doubts, sentences))))
}

// again tries rows until nothing moves, and returns those that are still stuck.
func (r *Run) again(ctx context.Context, stuck []*change) ([]*change, error) {
	for before, pass := 0, 0; len(stuck) != before; pass++ {
		before = len(stuck)
		// Rows on a cycle of references can only go together, so those that were refused for themselves go apart from them.
		var groups [2][]*change
		for _, c := range stuck {
			c.missed = false
			if c.refused {
				groups[1] = append(groups[1], c)
			} else {
				groups[0] = append(groups[0], c)
			}
		}
		for _, rows := range groups {
			if pass%2 == 0 {
				slices.Reverse(rows) // A chain may run either way.
			}
			done, _, err := r.reverse(ctx, rows)
			if err != nil {
				return nil, err
			}
			stuck = slices.DeleteFunc(stuck, func(c *change) bool { return c.why == "" })
			if err := r.wentBack(ctx, done); err != nil {
				return nil, err
			}
		}
	}
	return stuck, nil
}

// retry tries the waiting rows again, and then gives up all but the last few.
func (r *Run) retry(ctx context.Context, spare int) (err error) {
	if r.waiting, err = r.again(ctx, r.waiting); err != nil {
		return err
	}
	hopeless := max(0, len(r.waiting)-spare)
	r.objects.note(r.waiting[:hopeless])
	if err := r.strangers.note(ctx, r.tx, r.waiting[:hopeless]); err != nil {
		return err
	}
	for _, c := range r.waiting[:hopeless] {
		r.partly = r.partly || c.write == r.write
		if err := r.count(c); err != nil {
			return err
		}
	}
	r.waiting = slices.Delete(r.waiting, 0, hopeless)
	return nil
}

// count settles a row: as gone back, or else for the reason that it has.
func (r *Run) count(c *change) error {
	if c.table.ByTrigger {
		if c.why != "" {
			r.suspectParents([]*change{c})
		}
		return nil
	}
	if r.counts[c.table.Table] == nil {
		r.counts[c.table.Table] = &Counts{Table: c.table.Table}
	}
	switch counts := r.counts[c.table.Table]; {
	case c.isGone():
		counts.Gone++
	case c.why != "":
		counts.Left++
		return r.left(c.left())
	case c.isNew():
		counts.Removed++
	case c.Deleted:
		counts.PutBack++
	default:
		counts.Restored++
	}
	return nil
}
