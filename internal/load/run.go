package load

import (
	"context"
	"fmt"
	"sync"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/source"
)

// run is one attempt at loading a part.
type run struct {
	*prepared
	history  *history
	strategy *strategy.Strategy
	tally    *tally.Tally
	source   *check.Source
	gatherer *write.Gatherer
	// remembers says that what changesOnly applied before still counts.
	remembers bool

	// checked and record are set once the source has been checked.
	checked *check.Result
	record  *ledger.Run
	// setAside names the indexes and keys that were dropped and built again.
	setAside []string
}

// writeStage writes what the comparison has left to do. Pods that share an import have their own.
type writeStage func(*run, context.Context, *compare.Result) error

// runPart takes a part through all the stages.
func runPart(ctx context.Context, request Request, part part, last writeStage) (v1alpha1.Outcome, error) {
	target, err := findTarget(ctx, request)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	// New work needs its hashes only once it has been checked, so the two overlap.
	ctx, cancel := context.WithCancel(ctx)
	hashes := part.hashing(ctx, target.expected)
	var hashing sync.WaitGroup
	hashing.Go(func() { _, _ = hashes() })
	defer hashing.Wait()
	defer cancel()

	history, err := recall(ctx, request, part, target, hashes)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	if history.finished != nil {
		return *history.finished, nil
	}
	prepared, err := prepare(ctx, request, part, target)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	if prepared == nil {
		return nothingToLoad(), nil
	}
	r := newRun(prepared, history, strategy.Facts{Resuming: history.done.Len() > 0})
	defer func() { r.tally.Close() }()
	return r.outcomeOf(ctx, r.stages(ctx, last))
}

func newRun(p *prepared, h *history, facts strategy.Facts) *run {
	r := &run{prepared: p, history: h, strategy: p.choose(facts)}
	r.source = &check.Source{
		DB: p.DB, Files: p.files, Shaper: p.shaper, Assembler: p.assembler,
		Progress: p.Progress, Scratch: p.Scratch, Threads: r.strategy.Readers,
	}
	if p.files.Corrected && h.past.Last != nil {
		r.source.Recall(h.past.Last.Report.Inferred)
	}
	if !p.DB.IsTrial() && !facts.Tuning {
		r.gatherer = &write.Gatherer{Table: p.target.Table, Policy: p.Spec.Statistics}
	}
	r.startTally()
	return r
}

func (r *run) startTally() {
	before := r.history.before
	before.Read = accounted(before)
	r.tally = tally.New(r.Scratch, &r.history.done, before, r.Progress)
	r.source.Tally = r.tally
}

// stages checks, compares and writes. The write ends by finishing the run.
func (r *run) stages(ctx context.Context, last writeStage) (err error) {
	if err := r.history.refuseRepeat(ctx, r.prepared); err != nil {
		return err
	}
	if r.remembers, err = r.history.remembers(ctx); err != nil {
		return err
	}
	if r.strategy.Takes(strategy.Stream, 0) {
		return r.stream(ctx)
	}
	checked, err := r.check(ctx)
	if err != nil {
		return err
	}
	defer checked.Sorted.Close()
	if err := r.begin(ctx, checked); err != nil {
		return err
	}
	compared, err := r.compare(ctx, checked)
	if err != nil {
		return err
	}
	defer compared.Close()
	return last(r, ctx, compared)
}

// check finds the faults of each row by itself, and sorts the others by key.
func (r *run) check(ctx context.Context) (*check.Result, error) {
	checked, err := r.source.Sort(ctx)
	earlier := r.history.earlier()
	if err != nil || earlier == nil {
		return checked, err
	}
	content, err := r.content(checked)
	if err == nil && content == earlier.Content {
		return checked, nil
	}
	checked.Sorted.Close()
	if err != nil {
		return nil, err
	}
	// The same files now expand to other rows, so the recorded positions mean nothing.
	r.history.resumePlan = resumePlan{}
	r.tally.Close()
	r.startTally()
	if err := r.history.refuseRepeat(ctx, r.prepared); err != nil {
		return nil, err
	}
	return r.source.Sort(ctx)
}

// content identifies the rows of a source.
func (r *run) content(checked *check.Result) (string, error) {
	hashes, err := r.history.hashes()
	if r.Spec.Expand != nil {
		return fmt.Sprintf("%s/%016x", hashes.all, checked.Expansion), err
	}
	return hashes.all, err
}

// begin opens the run in the ledger, and fails if the source is not what the manifest expects.
func (r *run) begin(ctx context.Context, checked *check.Result) error {
	r.checked = checked
	content, err := r.content(checked)
	if err != nil {
		return err
	}
	hashes, _ := r.history.hashes() // content has had its error.
	for i, sum := range hashes.each {
		r.files.Described[i].SHA256 = sum
	}
	if r.assists {
		return r.joinLeader()
	}
	if r.record == nil {
		if r.record, err = r.history.begin(ctx, content, r.remembers, r.tally); err != nil {
			return err
		}
	}
	expect := r.Spec.Source.Expect
	if !r.files.Corrected && expect != nil && expect.Rows != nil && *expect.Rows != checked.Records {
		return fault.New(source.Unexpected, "the source has %d rows, and source.expect.rows is %d", checked.Records, *expect.Rows)
	}
	return nil
}

// removes reports whether missingRows applies. Rows that are tried again are no snapshot.
func (r *run) removes() bool {
	return r.plan.Missing != nil && !r.files.Corrected && !r.history.retrying()
}

// compare sets the rows against each other and against the table.
func (r *run) compare(ctx context.Context, checked *check.Result) (compared *compare.Result, err error) {
	in := compare.Input{
		DB: r.target.facts.Guard(r.DB), Plan: r.plan, Strategy: r.strategy, Tally: r.tally,
		Progress: r.Progress, Scratch: r.Scratch, Files: r.files.Described, Unjudged: r.unjudged,
		TableIsEmpty: r.target.isEmpty, Flagged: checked.Flagged, Removes: r.record != nil && r.removes(),
	}
	// A rewrite of the table gives every row a new transaction ID.
	if resumed := r.history.resumes; resumed != nil && !r.DB.IsTrial() && resumed.Storage == r.target.Storage {
		in.Since = resumed.FirstXID
	}
	if r.Spec.ChangesOnly != nil {
		in.Applied = compare.NothingApplied(r.Scratch)
		if r.remembers {
			in.Applied, err = compare.LoadApplied(ctx, r.Claim, r.Scratch, !r.assists)
		}
		defer in.Applied.Close()
		if err != nil {
			return nil, err
		}
	}
	return compare.Run(ctx, in, checked.Sorted, checked.Rows)
}
