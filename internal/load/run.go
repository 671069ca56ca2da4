package load

import (
	"context"
	"slices"
	"sync"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/changes"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/progress"
)

// run is one attempt at loading a part. It takes the rows from stage to stage.
type run struct {
	*prepared
	history  *history
	strategy *strategy.Strategy
	tally    *tally.Tally
	source   *check.Source
	recorder *recorder
	// sort is the source's, or that of its objects.
	sort func(context.Context) (*check.Result, error)
	// stored and applied are what the rows are compared with. applied is nil without changesOnly.
	stored  compare.Stored
	applied *compare.Applied
}

// writeStage writes what the comparison has left to do. Pods that share an import have their own.
type writeStage func(*writing, context.Context, *compare.Result) error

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
	outcomes, err := prepared.bindOutcomes(ctx)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	r := newRun(prepared, history, strategy.Facts{Resuming: history.done.Len() > 0})
	defer r.close()
	if outcomes != nil {
		defer outcomes.Close()
		if err := outcomes.Try(ctx); err != nil {
			return v1alpha1.Outcome{}, err
		}
		r.recorder.outcomes = outcomes
		r.source.Witness = outcomes.See
	}
	if history.triesLeftOvers() {
		r.source.Screen = func(left *row.Row) { r.laterRows.screen(part, &r.plan.Key, left) }
	}
	if whole := r.recorder.whole; whole != nil && (r.DB.IsTrial() || r.Spec.MaxChanged != nil) {
		r.recorder.children = changes.WatchChildren(ctx, r.DB, whole.check, r.Scratch)
		defer r.recorder.children.Close()
	}
	if len(r.plan.Key.Slots) == 0 || r.plan.ReadsOld() {
		if last, err := r.repeats().unreported(ctx); err != nil {
			return v1alpha1.Outcome{}, err
		} else if last != nil {
			return last.Outcome, nil
		}
	}
	return r.recorder.outcomeOf(ctx, r.stages(ctx, last))
}

func newRun(p *prepared, h *history, facts strategy.Facts) *run {
	r := &run{prepared: p, history: h, strategy: p.choose(facts)}
	r.source = &check.Source{
		DB: p.DB, Files: p.files, Shaper: p.shaper, Assembler: p.assembler,
		Progress: p.Progress, Scratch: p.Scratch, Threads: r.strategy.Readers, Digests: p.newDigests(),
	}
	r.recorder = &recorder{prepared: p, history: h, strategy: r.strategy, source: r.source}
	r.sort = r.source.Sort
	spellings := []*check.Source{r.source}
	if p.objects != nil {
		r.recorder.whole = newObjects(p, r.source)
		r.sort = r.recorder.whole.check.Sort
		spellings = append(spellings, r.recorder.whole.check.Spellings()...)
	}
	for _, spelling := range spellings {
		if spelling.Files.Corrected && h.past.Last != nil {
			spelling.Recall(h.past.Last.Report.Inferred)
		}
	}
	if !p.DB.IsTrial() && !facts.Tuning {
		r.recorder.gatherer = &write.Gatherer{Table: p.target.Table, Policy: p.Spec.Statistics}
	}
	r.startTally()
	return r
}

func (r *run) close() {
	r.tally.Close()
	r.source.Digests.Close()
	if r.recorder.whole != nil {
		r.recorder.whole.check.Close()
	}
	r.forgetBaseline()
}

// forgetBaseline has the table, and what changesOnly applied, read again when they are next needed.
func (r *run) forgetBaseline() {
	r.source.Sieve = nil
	r.stored.Close()
	if r.applied != nil {
		r.applied.Close()
		r.applied = nil
	}
}

// writing returns the write stage. The tally is not started again after this.
func (r *run) writing() *writing {
	return &writing{prepared: r.prepared, strategy: r.strategy, tally: r.tally, recorder: r.recorder}
}

// startTally counts from what the history says is settled.
func (r *run) startTally() {
	if r.tally != nil {
		r.tally.Close()
	}
	before := r.history.before
	before.Read = accounted(before)
	r.tally = tally.New(r.Scratch, &r.history.done, before, r.Progress)
	r.tally.Propose = func(held *row.Row) ([]byte, error) { return propose(r.plan, held) }
	r.source.Tally = r.tally
	children := slices.Clone(r.history.childrenBefore)
	for i := range children {
		children[i].Read = accounted(children[i])
	}
	r.tally.AddChildren(children)
}

// stages checks, compares and writes. The write ends by finishing the run.
func (r *run) stages(ctx context.Context, last writeStage) (err error) {
	mayMatch := r.repeats().mayMatch()
	if !mayMatch {
		if err := r.repeats().refuseKeyless(ctx); err != nil {
			return err
		}
	}
	if r.recorder.remembers, err = r.history.remembers(ctx); err != nil {
		return err
	}
	if err := r.recorder.startKeeping(ctx); err != nil {
		return err
	}
	if !mayMatch && r.strategy.Takes(strategy.Stream, 0) {
		return r.writing().stream(ctx, r.source)
	}
	if whole := r.recorder.whole; whole != nil {
		if err := whole.check.RecallRejected(ctx, r.Claim); err != nil {
			return err
		}
	}
	checked, err := r.check(ctx)
	if err != nil {
		return err
	}
	defer checked.Sorted.Close()
	if err := r.recorder.begin(ctx, checked); err != nil {
		return err
	}
	compared, err := r.compare(ctx, checked)
	if err != nil {
		return err
	}
	defer compared.Close()
	if whole := r.recorder.whole; whole != nil {
		if err := whole.check.AddLosers(compared.Losers); err != nil {
			return err
		}
	}
	return last(r.writing(), ctx, compared)
}

// check finds the faults of each row by itself, and sorts the others by key.
// It starts again if the rows show that others are settled than the history said, if they must be set against later files,
// or if they change what a lookup finds among the stored rows.
func (r *run) check(ctx context.Context) (*check.Result, error) {
	if err := r.startSieve(ctx); err != nil {
		return nil, err
	}
	checked, err := r.sort(ctx)
	if err != nil {
		return nil, err
	}
	revised, err := r.reviseHistory(ctx, checked)
	var readLater bool
	if err == nil {
		readLater, err = r.laterRows.readIfWanted(ctx, r.history)
	}
	unsettled := r.assembler.TakeInUnsettled()
	if err == nil && !revised && !readLater && !unsettled {
		return checked, nil
	}
	checked.Sorted.Close()
	if err != nil {
		return nil, err
	}
	r.startTally()
	r.forgetBaseline()
	return r.sort(ctx)
}

// startSieve reads what the rows will be compared with, so that the check can take the unchanged ones out.
// An object is more than its top row, so none is taken out.
func (r *run) startSieve(ctx context.Context) error {
	if r.target.isEmpty || r.recorder.whole != nil || !r.strategy.Allows(strategy.Sieve) {
		return nil
	}
	records, err := r.part.files.EstimateRecords(ctx, r.target.expected)
	if err != nil {
		return err
	}
	r.Progress.Begin(progress.Span{Stage: v1alpha1.StageComparing})
	r.source.Sieve, err = compare.Sieve(ctx, r.comparing(), records)
	return err
}

// reviseHistory reports whether the checked rows have changed which of them are to be passed over.
func (r *run) reviseHistory(ctx context.Context, checked *check.Result) (revised bool, err error) {
	h := r.history
	if earlier := h.earlier(); earlier != nil {
		content, err := h.content(checked)
		if err != nil || content == earlier.Content {
			return false, err
		}
		// The same files now expand to other rows, so the recorded positions mean nothing.
		h.resumePlan = resumePlan{}
		revised = true
	} else if !r.repeats().mayMatch() {
		return false, nil
	}
	if r.repeats().mayMatch() && !r.assists {
		match, err := r.repeats().findCorrection(ctx, r.source.Digests, checked.Rows)
		if err != nil {
			return false, err
		}
		if match.Run != 0 {
			h.resumePlan = resumePlan{corrects: match.Run, done: match.Shared, before: v1alpha1.Rows{Unchanged: match.Shared.Len()}}
			return true, nil
		}
	}
	return revised, r.repeats().refuseKeyless(ctx)
}

// removes reports whether missingRows applies. Rows that are tried again are no snapshot.
func (r *run) removes() bool {
	return r.plan.Missing != nil && !r.files.Corrected && !r.history.retrying()
}

// comparing is what the comparison is given, as far as that is known before the check.
func (r *run) comparing() compare.Input {
	if r.Spec.ChangesOnly != nil && r.applied == nil {
		r.applied = &compare.Applied{Alone: !r.assists}
		if r.recorder.remembers {
			r.applied.Claim = r.Claim
		}
	}
	in := compare.Input{
		DB: r.target.facts.Guard(r.DB), Plan: r.plan, Strategy: r.strategy, Tally: r.tally,
		Progress: r.Progress, Scratch: r.Scratch, Files: r.files.Described, Unjudged: r.unjudged,
		TableIsEmpty: r.target.isEmpty, Removes: r.removes(), Stored: &r.stored, Applied: r.applied,
	}
	// A rewrite of the table gives every row a new transaction ID.
	if resumed := r.history.resumes; resumed != nil && !r.DB.IsTrial() && resumed.Storage == r.target.Storage {
		in.Since = resumed.FirstXID
	}
	return in
}

// compare sets the rows against each other and against the table.
func (r *run) compare(ctx context.Context, checked *check.Result) (*compare.Result, error) {
	defer r.forgetBaseline()
	in := r.comparing()
	in.Flagged = checked.Flagged
	in.Removes = in.Removes && r.recorder.record != nil
	if r.recorder.remembers {
		inferred, err := r.Claim.Applied().LastInferred(ctx)
		if err != nil {
			return nil, err
		}
		in.ReadsAsBefore = r.source.ReadsAs(inferred)
	}
	return compare.Run(ctx, in, checked.Sorted, checked.Rows)
}
