package cli

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/tool/tune"
)

func init() { register(newTuneCommand) }

type tuneOptions struct {
	runOptions
	tune.Options
	step string
}

// tuned is the result for one import.
type tuned struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Step string `json:"step,omitempty"`
	*tune.Result
}

func newTuneCommand() *cobra.Command {
	var (
		o     tuneOptions
		files manifestFlags
	)
	command := &cobra.Command{
		Use:   "tune -f FILE",
		Short: "Measure a sample at several threads and chunk sizes, and recommend one",
		Long: `Load the first rows of each import's source at several settings of threads and chunkSize, roll
every transaction back, and print the lines to paste. The writes are real work for the server.`,
		Example: `  longshore tune -f nightly.yaml
  longshore tune -f go-live.yaml --step items --threads 4,8,16 --chunk-sizes 5000,20000`,
		Args: noFiles,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := o.check(); err != nil {
				return err
			}
			resources, err := files.read(command.InOrStdin())
			if err != nil {
				return err
			}
			return o.run(command, resources)
		},
	}
	files.bind(command)
	o.databaseFlags.bind(command)
	o.sources.bind(command)
	flags := command.Flags()
	flags.StringVar(&o.step, "step", "", "only this step of a ConversionRun")
	flags.Int32SliceVar(&o.Threads, "threads", nil, "the threads to try (default: 1, 2, 4 and 8)")
	flags.Int32SliceVar(&o.ChunkSizes, "chunk-sizes", nil,
		"the chunk sizes to try (default: the manifest's, a quarter of it and four times it)")
	flags.Int64Var(&o.Rows, "rows", 0,
		"the sample's size (default: a chunk for each thread, and at least "+humanize.Count(tune.FewestRows)+")")
	flags.IntVar(&o.Rounds, "rounds", tune.FewestRounds, "how often each setting is timed")
	flags.BoolVar(&o.AllowGaps, "allow-gaps", false, "go on where a trigger, default or sql column draws from a sequence")
	flags.StringVarP(&o.output, "output", "o", "", "json: print the timings as a list")
	flags.StringVar(&o.scratch, "scratch-dir", "",
		"where rows wait that do not fit in memory (default: the system's temporary folder)")
	return command
}

func (o *tuneOptions) check() error {
	outside := func(values []int32, most int32) bool {
		return slices.ContainsFunc(values, func(n int32) bool { return n < 1 || n > most })
	}
	switch {
	case outside(o.Threads, tune.MostThreads):
		return usagef("--threads must each be from 1 to %d", tune.MostThreads)
	case outside(o.ChunkSizes, tune.LargestChunk):
		return usagef("--chunk-sizes must each be from 1 to %d", tune.LargestChunk)
	case o.Rows < 0:
		return usagef("--rows must be at least 1")
	case o.Rounds < tune.FewestRounds:
		return usagef("--rounds must be at least %d, to tell a gain from noise", tune.FewestRounds)
	}
	return nil
}

// run goes on past an import that cannot be measured: it may only be waiting for an earlier step.
func (o *tuneOptions) run(command *cobra.Command, resources []located) error {
	plans, err := o.plans(resources)
	if err != nil {
		return err
	}
	results := []tuned{}
	failed := false
	for i, p := range plans {
		for _, step := range p.Steps.InOrder() {
			if step.Import == nil || o.step != "" && step.Name != o.step {
				continue
			}
			result, err := o.measure(command, p, step, resources[i].dir)
			if err != nil && command.Context().Err() != nil {
				return err
			}
			if err != nil {
				failed = true
				conclude(command.ErrOrStderr(), fmt.Errorf("%s%w", step.Label(), err))
				continue
			}
			results = append(results, result)
			if o.output == "" {
				printTuned(command.OutOrStdout(), result)
			}
		}
	}
	switch {
	case len(results) == 0 && !failed && o.step != "":
		return usagef("no import step is named %q", o.step)
	case len(results) == 0 && !failed:
		return usagef("the manifests have no import to measure")
	case o.output == "json":
		err = printJSON(command.OutOrStdout(), results)
	}
	if err == nil && failed {
		return exitStatus(exitFailed)
	}
	return err
}

func (o *tuneOptions) measure(command *cobra.Command, p *plan.Plan, step plan.Step, dir string) (result tuned, err error) {
	result = tuned{Kind: p.Kind, Name: p.Name, Step: step.Name}
	o.Progress = func(round, settings int) {
		fmt.Fprintf(command.ErrOrStderr(), "%sround %d of %d, %s\n", step.Label(), round, o.Rounds, humanize.Of(settings, "setting"))
	}
	err = o.withDatabaseOf(command.Context(), p, func(db *postgres.DB, scratch string) (err error) {
		request := load.Request{DB: db, Spec: *step.Import, Dir: dir, Scratch: scratch, Progress: new(progress.Tracker)}
		result.Result, err = tune.Measure(command.Context(), request, o.Options)
		return err
	})
	return result, err
}

func printTuned(out io.Writer, t tuned) {
	fmt.Fprintf(out, "%s: a sample of %s, %s of them written to %s and rolled back\n\n",
		ledger.Name{Kind: t.Kind, Name: t.Name, Step: t.Step}, humanize.Of(t.Rows, "row"), humanize.Count(t.Written),
		printable(t.Table))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "THREADS\tCHUNK SIZE\tMEDIAN\tROWS/S\tSPREAD\t")
	for _, timing := range t.Timings {
		mark := map[tune.Setting]string{t.Recommended: "  recommended"}
		mark[t.Current] = "  current"
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n", timing.Threads, humanize.Count(timing.ChunkSize),
			humanize.Seconds(timing.Median()), humanize.Rate(t.Rows, timing.Median()), humanize.Percent(timing.Spread(), 1),
			mark[timing.Setting])
	}
	_ = table.Flush()
	if noise := humanize.Percent(t.Noise, 1); t.Recommended == t.Current {
		fmt.Fprintf(out, "\nNo setting is faster than the current one by more than the noise (%s). Keep:\n\n", noise)
	} else {
		fmt.Fprintf(out, "\n%.2f times as fast as the current setting, beyond the noise (%s). Paste into the import:\n\n",
			t.Gain, noise)
	}
	fmt.Fprintf(out, "  threads: %d\n  chunkSize: %d\n\n", t.Recommended.Threads, t.Recommended.ChunkSize)
	for _, note := range t.Notes {
		fmt.Fprintln(out, printable(note))
	}
}
