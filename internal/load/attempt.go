package load

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/read"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/source"
)

// attempt is one go at loading some files as one source.
type attempt struct {
	Request
	files source.Files
	// part names the file where each is applied on its own; latest says that none follows.
	part   string
	latest bool
	hashes func() (hashes, error)
	// pods, if above 1, is how many may write; share is set in all but the leader.
	pods  int
	share *ledger.Share

	table        *catalog.Table
	tableIsEmpty bool
	past         ledger.Past
	course       course
	// remembers says that what changesOnly applied before still counts.
	remembers bool

	plan     *mapping.Plan
	triggers *bypass.Triggers
	reader   *read.Reader
	tally    *tally.Tally
	// rows counts the whole source's.
	rows int64

	record     *ledger.Run
	setAside   []string
	statistics []v1alpha1.TableStatistics
	gathering  sync.Mutex
	// note is added to the closing message.
	note string
}

type hashes struct {
	each []string
	all  string
}

func (a *attempt) hashOnDemand(ctx context.Context) {
	a.hashes = sync.OnceValues(func() (h hashes, err error) {
		h.each, h.all, err = read.Hash(ctx, a.files)
		return h, err
	})
}

func (a *attempt) run(ctx context.Context) (v1alpha1.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	a.hashOnDemand(ctx)
	// New work needs the hash only once it has been read, so the two overlap.
	var hashing sync.WaitGroup
	hashing.Go(func() { _, _ = a.hashes() })
	defer hashing.Wait()
	defer cancel()

	err := a.prepare(ctx)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	if a.course.finished != nil {
		return *a.course.finished, a.spendRerun(ctx)
	}
	a.startTally()
	defer func() { a.tally.Close() }()
	load := a.load
	if a.streams() {
		load = a.stream
	}
	switch err := load(ctx); {
	case err == nil:
		return a.record.Outcome, nil
	case a.record == nil || a.share != nil || errors.Is(err, errShared):
		return v1alpha1.Outcome{}, err
	default:
		return a.fail(ctx, err)
	}
}

func (a *attempt) prepare(ctx context.Context) (err error) {
	if err := a.describeTable(ctx); err != nil {
		return err
	}
	if err := a.recall(ctx); err != nil {
		return err
	}
	if a.course, err = a.decide(ctx); err != nil || a.course.finished != nil {
		return err
	}
	if a.remembers, err = a.mayRemember(ctx); err != nil {
		return err
	}
	return a.describeWork(ctx)
}

// mayRemember goes by the step's last run of any part: with files: Each, one file follows on from another.
func (a *attempt) mayRemember(ctx context.Context) (bool, error) {
	if a.Spec.ChangesOnly == nil || a.tableIsEmpty {
		return false, nil
	}
	return a.Claim.LastWas(ctx, a.Spec.Mapping())
}

func (a *attempt) startTally() {
	before := a.course.before
	before.Read = accounted(before)
	a.tally = tally.New(a.Scratch, &a.course.done, before, a.Progress)
	a.reader.Tally = a.tally
}

// read reads and checks the source, and opens the run in the ledger.
func (a *attempt) read(ctx context.Context) (*read.Result, error) {
	if err := a.refuseRepeat(); err != nil {
		return nil, err
	}
	result, err := a.reader.Read(ctx)
	if err != nil {
		return nil, err
	}
	hashes, err := a.hashes()
	content := hashes.all
	if a.Spec.Expand != nil {
		content += fmt.Sprintf("/%016x", result.Expansion)
	}
	if earlier := a.course.earlier(); err == nil && earlier != nil && earlier.Content != content {
		// The same files now expand to other rows, so the recorded positions mean nothing.
		result.Sorted.Close()
		a.tally.Close()
		a.course = course{}
		a.startTally()
		return a.read(ctx)
	}
	if err == nil {
		for i, sum := range hashes.each {
			a.reader.Files.Described[i].SHA256 = sum
		}
		a.rows, err = result.Rows, a.begin(ctx, content)
	}
	if err != nil {
		result.Sorted.Close()
		return nil, err
	}
	return result, nil
}

func (a *attempt) comparison(result *read.Result) *compare.Comparison {
	return &compare.Comparison{
		DB: a.DB, Plan: a.plan, Tally: a.tally, Progress: a.Progress, Scratch: a.Scratch, Files: a.reader.Files.Described,
		TableIsEmpty: a.tableIsEmpty, Flagged: result.Flagged, Unjudged: a.Unjudged,
	}
}

func (a *attempt) expect(result *read.Result) error {
	if expect := a.Spec.Source.Expect; !a.reader.Files.Corrected && expect != nil && expect.Rows != nil && *expect.Rows != result.Records {
		return fault.New(source.Unexpected, "the source has %d rows, and source.expect.rows is %d", result.Records, *expect.Rows)
	}
	return nil
}

// load reads, compares, refuses what is unsafe, and writes.
func (a *attempt) load(ctx context.Context) error {
	result, err := a.read(ctx)
	if err != nil {
		return err
	}
	defer result.Sorted.Close()
	if err := a.expect(result); err != nil {
		return err
	}
	comparison := a.comparison(result)
	comparison.Removes = a.plan.Missing != nil && !a.reader.Files.Corrected && !a.course.retrying()
	if a.course.resumes != nil && !a.DB.IsTrial() {
		comparison.Since = a.record.FirstXID
	}
	if a.Spec.ChangesOnly != nil {
		if comparison.Applied = compare.NothingApplied(a.Scratch); a.remembers {
			comparison.Applied, err = compare.LoadApplied(ctx, a.Claim, a.Scratch, a.share == nil)
		}
		defer comparison.Applied.Close()
		if err != nil {
			return err
		}
	}
	work, err := comparison.Run(ctx, result.Sorted, result.Rows)
	if err != nil {
		return err
	}
	defer work.Close()
	if a.share != nil {
		return a.assist(ctx, work)
	}
	if err := a.admit(a.tally.Rows().Rejected); err != nil {
		return err
	}
	if comparison.Removes {
		if err := a.refuseUnsafeRemoval(ctx, result, work); err != nil {
			return err
		}
	}
	return a.write(ctx, work)
}

func (a *attempt) refuseUnsafeRemoval(ctx context.Context, result *read.Result, work *compare.Work) error {
	if result.Keyless != nil && work.Missing.Len() > 0 {
		return fault.New(fault.Refused, "%s: this row's key cannot be read, so missingRows cannot tell which stored rows the source lacks: correct the row",
			a.place(*result.Keyless))
	}
	// The scan leaves out the stored rows that an earlier attempt wrote.
	before := a.course.before
	removing, covered, limit := before.Removed+work.Missing.Len(), before.Removed+before.Updated+before.Deleted+work.Covered, a.plan.Missing.MaxRemoved
	if removing > limit.Of(covered) {
		return fault.New("TooManyRemoved", "the source lacks %d of the %d stored rows, more than missingRows.maxRemoved (%s) allows: check that it is complete",
			removing, covered, limit.String())
	}
	return write.ScreenMissing(ctx, a.DB, a.plan, work)
}
