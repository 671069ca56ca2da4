// Package undo is `longshore undo`. It reverses the last write of each step of a resource, the latest first, in one transaction.
package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/revert"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/step"
	"longshore.dev/longshore/internal/step/currency"
)

// Request says what to undo.
type Request struct {
	// Name has a Step only to undo that one alone.
	Name ledger.Name
	// Run, if set, is the ID of the one run to undo. Every later write of its step must be undone already.
	Run   int64
	Trial bool
	By    ledger.Person
	// Left is given each row of an import that is not as it was. It may be nil.
	Left func(step string, row revert.Left) error
}

// Step is what became of one step.
type Step struct {
	Name string
	// Tables is set for an import, Conversions for a conversion, and RanSQL for a sql step, if it was reversed.
	Tables      []revert.Counts
	Conversions []currency.Reversal
	RanSQL      bool
	// Elsewhere counts rows that stay where a trigger stored them.
	Elsewhere int64
	// Doubts is as in revert.Result.
	Doubts []string
	// UndoneAt is set if an earlier undo has reversed it, and Obstacle says why it cannot be reversed.
	UndoneAt *time.Time
	Obstacle string
	// Before is the ID of an earlier run that could be undone next, or 0.
	Before int64
	// asked says that the manifest had keepOldValues or an undo for it.
	asked bool
}

// Result is what became of each step that has written.
type Result []Step

// IsWhole reports whether everything is as it was. Where no step has asked for a way back, only conversions count.
func (r Result) IsWhole() bool {
	asked := slices.ContainsFunc(r, func(s Step) bool { return s.asked })
	return !slices.ContainsFunc(r, func(s Step) bool { return s.isPartial() || asked && s.Obstacle != "" })
}

func (s Step) isPartial() bool { return s.left() > 0 || len(s.Doubts) > 0 }

func (s Step) left() int64 {
	rows := s.Elsewhere
	for _, table := range s.Tables {
		rows += table.Left
	}
	for _, table := range s.Conversions {
		rows += table.Changed
	}
	return rows
}

// Undo does all that it can, or on an error nothing.
func Undo(ctx context.Context, db *postgres.DB, request Request) (result Result, err error) {
	work := func(db *postgres.DB) error {
		return db.Tx(ctx, func(tx pgx.Tx) (err error) {
			db := db.Within(tx)
			result, err = undoing{request, db, tx, new(revert.Strangers), &currency.Undoing{DB: db}}.all(ctx)
			return err
		})
	}
	if request.Trial {
		err = db.Trial(ctx, work)
	} else {
		err = work(db)
	}
	return result, err
}

// undoing is the transaction of one undo.
type undoing struct {
	Request
	db *postgres.DB
	tx pgx.Tx

	strangers   *revert.Strangers
	conversions *currency.Undoing
}

// candidate is something to reverse: a step's last write, or one of its conversions.
type candidate struct {
	name ledger.Name
	// last may be nil beside a conversion, which has a record of its own.
	last       *ledger.LastWrite
	conversion *ledger.Conversion
}

func (c candidate) converts() bool { return c.conversion != nil }

// revision is the one whose audit report tells of it. last must be set.
func (c candidate) revision() string {
	if c.converts() && c.conversion.By == c.name {
		return c.conversion.Revision
	}
	return c.last.Runs[0].Revision
}

// written is when it wrote.
func (c candidate) written() time.Time {
	if c.converts() {
		return c.conversion.Started
	}
	run := c.last.Runs[0]
	return *cmp.Or(run.Finished, &run.Started)
}

func (u undoing) all(ctx context.Context) (result Result, err error) {
	candidates, err := u.candidates(ctx)
	if err != nil {
		return nil, err
	}
	var obstacles []string
	for _, c := range candidates {
		done, err := u.one(ctx, c)
		if err != nil && c.name.Step != "" {
			return nil, fmt.Errorf("step %s: %w", c.name.Step, err)
		}
		if err != nil {
			return nil, err
		}
		if done.Obstacle != "" {
			obstacles = append(obstacles, strings.TrimPrefix("step "+done.Name+": ", "step : ")+done.Obstacle)
		}
		result = result.with(done)
	}
	if err := u.conversions.Finish(ctx, u.tx); err != nil {
		return nil, err
	}
	if err := u.recordConversions(ctx, candidates, result); err != nil {
		return nil, err
	}
	switch {
	case len(result) > len(obstacles):
		return result, nil
	case len(obstacles) > 0:
		return nil, fault.New(fault.Refused, "nothing of %s can be undone: %s", u.Name, strings.Join(obstacles, "; "))
	case u.Run != 0:
		return nil, fault.New(ledger.NotFound, "run %d is not the last write of %s that stands: undo the later ones first", u.Run, u.Name)
	}
	return nil, fault.New(ledger.NotFound, "the ledger holds nothing to undo of %s: "+
		"it has written nothing, its conversions were undone, or a truncate step has emptied their tables", u.Name)
}

// candidates halts the resource, and returns what to reverse, the latest first.
func (u undoing) candidates(ctx context.Context) (all []candidate, err error) {
	steps, err := ledger.Halt(ctx, u.tx, u.Name)
	if err != nil {
		return nil, err
	}
	if u.Name.Step != "" {
		if !slices.Contains(steps, u.Name.Step) {
			return nil, fault.New(ledger.NotFound, "the ledger has no %s", u.Name)
		}
		steps = []string{u.Name.Step}
	}
	for _, name := range steps {
		c := candidate{name: u.Name}
		c.name.Step = name
		if c.last, err = ledger.LastWriteOf(ctx, u.tx, c.name, u.Run); err != nil {
			return nil, err
		}
		var conversions []*ledger.Conversion
		if name != "" && u.Run == 0 {
			if conversions, err = currency.Reversible(ctx, u.tx, c.name); err != nil {
				return nil, err
			}
		}
		if len(conversions) == 0 && c.last != nil && c.last.Runs[0].Report.Conversion == nil {
			all = append(all, c)
		}
		for _, conversion := range conversions {
			// Two steps may have asked for the same one.
			isListed := slices.ContainsFunc(all, func(other candidate) bool { return other.converts() && other.conversion.ID == conversion.ID })
			if !isListed {
				all = append(all, candidate{c.name, c.last, conversion})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return b.written().Compare(a.written()) })
	return ofLastTick(all), nil
}

// ofLastTick leaves out what a scheduled resource wrote before the last tick in which it wrote.
func ofLastTick(all []candidate) []candidate {
	at := slices.IndexFunc(all, func(c candidate) bool { return !c.converts() })
	if at < 0 || all[at].last.Runs[0].Tick == "" {
		return all
	}
	tick := all[at].last.Runs[0].Tick
	return slices.DeleteFunc(all, func(c candidate) bool { return !c.converts() && c.last.Runs[0].Tick != tick })
}

func (u undoing) one(ctx context.Context, c candidate) (done Step, err error) {
	done.Name = c.name.Step
	if c.converts() {
		done.Conversions, err = u.conversions.Reverse(ctx, c.conversion)
		return done, err
	}
	latest := c.last.Runs[0]
	done.Before = c.last.Before
	done.asked = latest.Keeps || latest.SQL != "" || latest.Undone != nil
	switch {
	case latest.Undone != nil:
		done.UndoneAt = latest.Undone
		if latest.UndonePartly {
			done.Doubts = []string{"That undo did not give everything back: see longshore report --audit."}
		}
		return done, nil
	case latest.Target != "":
		err = u.reverseImport(ctx, c.last, &done)
	case latest.SQL != "":
		done.RanSQL = true
		err = u.runSQL(ctx, latest)
	case latest.Report.Script != "":
		done.Obstacle = "its SQL has no undo"
	default:
		done.Obstacle = "it keeps no old values"
	}
	if err != nil || done.Obstacle != "" {
		done.Before = 0
		return done, err
	}
	if err := c.last.MarkUndone(ctx, u.tx, done.isPartial()); err != nil {
		return done, err
	}
	return done, u.record(ctx, c, done)
}

func (u undoing) runSQL(ctx context.Context, run ledger.WrittenRun) error {
	before, err := run.Settings.Set(ctx, u.tx)
	if err != nil {
		return err
	}
	db := *u.db
	db.Pinned = slices.Concat(db.Pinned, slices.Collect(maps.Keys(run.Settings)))
	if err := step.RunUndo(ctx, &db, u.tx, run.SQL); err != nil {
		return err
	}
	_, err = before.Set(ctx, u.tx)
	return err
}

// reverseImport reverses all the runs of a write, or none.
func (u undoing) reverseImport(ctx context.Context, last *ledger.LastWrite, done *Step) error {
	var runs []*revert.Run
	for _, written := range last.Runs {
		switch {
		case !written.Keeps:
			done.Obstacle = "it ran without keepOldValues: true, or longshore purge has removed its old values"
			return nil
		case written.Lost == ledger.Truncated:
			done.Obstacle = written.Target + " has been truncated since"
			return nil
		}
		run, err := revert.Open(ctx, u.tx, written.ID, written.FirstXID)
		if err != nil {
			return err
		}
		if done.Obstacle = run.Obstacle; done.Obstacle != "" {
			return nil
		}
		runs = append(runs, run)
	}
	for _, run := range runs {
		reversed, err := revert.Reverse(ctx, run, u.strangers, func(row revert.Left) error {
			if u.Left == nil {
				return nil
			}
			return u.Left(done.Name, row)
		})
		if err != nil {
			return err
		}
		done.Tables = addCounts(done.Tables, reversed.Tables)
		done.Doubts = ledger.Union(done.Doubts, reversed.Doubts)
		done.Elsewhere += run.Elsewhere
	}
	return nil
}

func addCounts(sums, more []revert.Counts) []revert.Counts {
	for _, counts := range more {
		at := slices.IndexFunc(sums, func(sum revert.Counts) bool { return sum.Table == counts.Table })
		if at < 0 {
			sums = append(sums, counts)
			continue
		}
		sums[at].Removed += counts.Removed
		sums[at].Restored += counts.Restored
		sums[at].PutBack += counts.PutBack
		sums[at].Gone += counts.Gone
		sums[at].Left += counts.Left
	}
	return sums
}

// record says in the ledger who undid a step, and what came of it.
func (u undoing) record(ctx context.Context, c candidate, done Step) error {
	var parts []string
	for _, t := range done.Tables {
		parts = append(parts, fmt.Sprintf("%s: %d removed, %d restored, %d put back", t.Table, t.Removed, t.Restored, t.PutBack))
	}
	for _, t := range done.Conversions {
		parts = append(parts, fmt.Sprintf("%s: %d restored to %s", t.Table, t.Restored, t.From))
	}
	if done.RanSQL {
		parts = append(parts, "ran the step's undo")
	}
	if left := done.left(); left > 0 {
		parts = append(parts, fmt.Sprintf("%d not as they were", left))
	}
	parts = append(parts, done.Doubts...)
	act := ledger.Act{Kind: ledger.ActUndo, What: strings.Join(parts, "; "), By: u.By}
	if c.last != nil {
		act.Revision = c.revision()
		act.Run = c.last.Runs[0].ID
	}
	return ledger.RecordAct(ctx, u.tx, c.name, act)
}
