package read

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/spool"
	"longshore.dev/longshore/internal/value"
)

// sortBudget is each thread's memory for sorting. The Job's size allows for it.
const sortBudget = 12 << 20

// Reader reads one source.
type Reader struct {
	DB       *postgres.DB
	Files    *Files
	Shaper   *shape.Shaper
	Checker  *check.Checker
	Tally    *tally.Tally
	Progress *progress.Tracker
	Scratch  string
	// Pass, if set, runs each pass over the files, and gives it a sink that takes the rows
	// in source order, in place of the sorter. It must undo a pass that fails.
	Pass func(read func(sink func([]*row.Row) error) error) error
}

// Result is a source that has been read.
type Result struct {
	// Sorted holds the rows that nothing has stopped, by key.
	Sorted *spool.Sorter
	// Records counts the files' records, and Rows what they expand to.
	Records, Rows int64
	// Expansion identifies what expand made of the records, which may depend on the database.
	Expansion uint64
	// Flagged says that some row has a flag.
	Flagged bool
	// Keyless is the first row that was stopped with a key that could be any stored row's.
	Keyless *row.Origin
}

// pass is one reading of all the files.
type pass struct {
	*Reader
	blocks blocks
	sink   func([]*row.Row) error

	mu sync.Mutex
	Result
	// evidence is of the spellings in each input of each file.
	evidence [][]value.Evidence
}

// Read reads the source. It starts from the spellings that the first block
// suggests, and reads again only if a whole column shows them to be wrong.
func (r *Reader) Read(ctx context.Context) (*Result, error) {
	rewind := r.Tally.Mark()
	// One for a sample that misleads, one for the whole, and one for a lookup that then reads other rows.
	const mostRereads = 3
	for rereads := 0; ; rereads++ {
		r.Progress.Begin(progress.Span{Stage: v1alpha1.StageChecking, To: 20, Total: r.Files.Size})
		p := &pass{Reader: r, blocks: blocks{Files: r.Files, ctx: ctx}, evidence: make([][]value.Evidence, len(r.Files.files))}
		p.Sorted = spool.NewSorter(r.Scratch, sortBudget)
		read := func(sink func([]*row.Row) error) error {
			p.sink = sink
			if err := p.run(ctx, rereads == 0); err != nil {
				return err
			}
			return p.settle(false)
		}
		var err error
		if r.Pass != nil {
			err = r.Pass(read)
		} else {
			err = read(nil)
		}
		if err == nil {
			return &p.Result, nil
		}
		if p.Sorted.Close(); !errors.Is(err, errRespelled) || rereads == mostRereads {
			return nil, err
		}
		rewind()
	}
}

var errRespelled = fault.New("SourceAmbiguous", "the spelling of numbers or dates cannot be settled: set source.decimalSeparator and source.dateFormat")

// threads is more than there are cores only if some will be waiting for the server.
func (p *pass) threads() int {
	plan := p.Checker.Plan
	hasSQL := !p.Shaper.Idle() || slices.ContainsFunc(plan.Expressions, func(e *mapping.Expression) bool { return e.Kind != mapping.Constraint })
	uncached := slices.ContainsFunc(slices.Concat(plan.Lookups, plan.References), func(l *mapping.Lookup) bool {
		return l.Searches[0].Table.EstimatedRows >= int64(*plan.Spec.LookupCacheRows)
	})
	if p.DB.Near && !hasSQL && !uncached {
		return min(int(plan.Spec.Threads), max(2, runtime.GOMAXPROCS(0)))
	}
	return int(plan.Spec.Threads)
}

func (p *pass) run(ctx context.Context, sampling bool) error {
	defer p.blocks.close()
	threads := make([]*thread, p.threads())
	for i := range threads {
		threads[i] = newThread(ctx, p)
		defer threads[i].shaped.Close()
	}
	if sampling {
		if err := p.sample(threads[0]); err != nil {
			return err
		}
	}
	if err := bulk.Spread(ctx, threads); err != nil {
		return err
	}
	closers := make([]error, len(threads))
	var closing sync.WaitGroup
	for i, t := range threads {
		closing.Go(func() { closers[i] = t.sorted.Close() })
	}
	closing.Wait()
	return errors.Join(closers...)
}

// sample reads the first block alone, so that most wrong assumptions cost only that.
func (p *pass) sample(t *thread) error {
	if more, err := t.Take(); !more || err != nil {
		return err
	}
	if err := t.Work(nil); err != nil {
		return err
	}
	return p.settle(true)
}

// settle judges each column of each file on its evidence. A sample may be ambiguous.
func (p *pass) settle(sample bool) (again error) {
	for file, evidence := range p.evidence {
		codecs := slices.Clone(p.Checker.Codecs[file])
		for i := range evidence {
			settled, err := codecs[i].Settle(evidence[i])
			if err != nil && !sample {
				return p.ambiguous(file, i, err)
			}
			if err == nil && settled != codecs[i] {
				codecs[i], again = settled, errRespelled
			}
		}
		if i, err := value.Doubt(codecs, evidence, p.Files.doubtful[file]); err != nil && !sample {
			return p.ambiguous(file, i, err)
		}
		p.Checker.Codecs[file] = codecs
	}
	return again
}

func (p *pass) ambiguous(file, input int, why error) error {
	field := p.Checker.Plan.Fields[p.Checker.Plan.Inputs[input].Field]
	return fault.New("SourceAmbiguous", "%s: field %q: %v", p.Files.files[file].Name, field, why)
}

// Inferred says how the fields with a spelling of their own were read.
func (r *Reader) Inferred() map[string]string {
	inferred := map[string]string{}
	for file, codecs := range r.Checker.Codecs {
		for i, codec := range codecs {
			if spelling := codec.Spelling(); spelling != "" {
				inferred[fmt.Sprintf("%s: %s", r.Files.files[file].Name, r.Checker.Plan.Fields[r.Checker.Plan.Inputs[i].Field])] = spelling
			}
		}
	}
	return inferred
}

// Recall takes what an earlier run Inferred. A reject file has too few rows to show how its source spelled them.
func (r *Reader) Recall(inferred map[string]string) {
	plan := r.Checker.Plan
	codecs := make([]*value.Codec, len(plan.Inputs))
	for i, input := range plan.Inputs {
		var spellings []string
		for place, spelling := range inferred {
			if strings.HasSuffix(place, ": "+plan.Fields[input.Field]) && !slices.Contains(spellings, spelling) {
				spellings = append(spellings, spelling)
			}
		}
		if codecs[i] = input.Codec; len(spellings) == 1 {
			codecs[i] = input.Codec.Presuming(spellings[0])
		}
	}
	r.Checker.Codecs = slices.Repeat([][]*value.Codec{codecs}, len(r.Files.files))
}
