package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/load/row"
	rows "longshore.dev/longshore/internal/load/verify"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/tool/verify"
)

func init() { register(newVerifyCommand) }

// verifyOptions are the flags of verify.
type verifyOptions struct {
	runOptions
	step   string
	limit  int
	remote *remote
}

func newVerifyCommand() *cobra.Command {
	var (
		options verifyOptions
		files   manifestFlags
	)
	command := &cobra.Command{
		Use:   "verify {-f FILE | NAME}",
		Short: "Compare each source row with its table, and write nothing",
		Long: `Read the source of each import as a load would, and compare each row with the table.
It exits with 0 if they agree, or with 1 and the keys and columns that differ.
Stored rows that the source lacks count only under missingRows.

With a NAME, or with nothing that names a database, it runs in the cluster, on the resource's own volumes and Secrets.`,
		Example: `  longshore verify -f items.yaml
  longshore verify -f go-live.yaml --step prices --limit 1000 -o json
  longshore verify go-live`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return options.route(command, args, files) },
	}
	files.bindOptional(command)
	options.remote = bindRemote(command)
	options.databaseFlags.bind(command)
	options.sources.bind(command)
	flags := command.Flags()
	flags.StringVarP(&options.namespace, "namespace", "n", "", "the resource's namespace (default: the manifest's)")
	flags.StringVarP(&options.output, "output", "o", "", "json: print the results as a list")
	flags.StringVar(&options.scratch, "scratch-dir", "",
		"where rows wait that do not fit in memory (default: the system's temporary folder)")
	flags.String("kind", "", "ImportBatch or ConversionRun, if both have that NAME")
	flags.StringVar(&options.step, "step", "", "only this import of a ConversionRun")
	flags.IntVar(&options.limit, "limit", 100, "how many differing rows to list for each import; all are counted")
	return command
}

func (o *verifyOptions) verify(command *cobra.Command, resources []located) error {
	plans, err := o.plans(resources)
	if err != nil {
		return err
	}
	var results []verify.Result
	for i, p := range plans {
		request := verify.Request{Plan: p, Locate: func(plan.Files) (string, string) { return resources[i].dir, "" }}
		more, err := o.verifyOne(command.Context(), request)
		if err != nil {
			return err
		}
		results = append(results, more...)
	}
	return o.conclude(command.OutOrStdout(), results)
}

// verifyOne completes a request that has its plan and says where its files are, and runs it.
func (o *verifyOptions) verifyOne(ctx context.Context, request verify.Request) ([]verify.Result, error) {
	database := request.Plan.Database
	db, err := postgres.Open(ctx, postgres.Config{URL: o.url, ExpectName: database.ExpectName, Settings: database.Settings, OnlyReads: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if request.Scratch, err = os.MkdirTemp(o.scratch, "longshore-"); err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w", err)
	}
	defer os.RemoveAll(request.Scratch)
	request.DB = db
	request.Step = o.step
	request.Listed = o.limit
	return verify.Run(ctx, request)
}

// conclude prints the results. Its error carries the exit status.
func (o *verifyOptions) conclude(out io.Writer, results []verify.Result) error {
	switch {
	case len(results) == 0 && o.step != "":
		return usagef("no import is named %q", o.step)
	case len(results) == 0:
		return usagef("there is no import to verify")
	case o.output == "json":
		if err := printJSON(out, results); err != nil {
			return err
		}
	default:
		for _, result := range results {
			printVerified(out, result)
		}
	}
	if slices.ContainsFunc(results, func(result verify.Result) bool { return !result.Agrees }) {
		return exitStatus(exitFailed)
	}
	return nil
}

func printVerified(out io.Writer, result verify.Result) {
	line := func(format string, args ...any) { fmt.Fprintln(out, printable(fmt.Sprintf(format, args...))) }
	name := result.Kind + " " + result.Name
	if result.Step != "" {
		name += " step " + result.Step
	}
	report := result.Report
	if report == nil {
		line("%s was not verified: %s", name, result.Failure)
		return
	}
	printComparison(line, name, report)
	for _, child := range report.Children {
		printComparison(line, name+" child "+child.Child, child)
	}
}

// printComparison prints how one table compares.
func printComparison(line func(format string, args ...any), name string, report *rows.Report) {
	verdict := "differs from"
	if report.Differing+report.Extra == 0 {
		verdict = "agrees with"
	}
	counts := fmt.Sprintf("%s read, %s equal", humanize.Of(report.Rows, "row"), humanize.Count(report.Agreeing))
	for _, count := range []struct {
		rows int64
		what string
	}{{report.Skipped, "skipped"}, {report.Differing, "different"}, {report.Extra, "only in the table"}} {
		if count.rows > 0 {
			counts = fmt.Sprintf("%s, %s %s", counts, humanize.Count(count.rows), count.what)
		}
	}
	line("%s %s %s: %s", name, verdict, report.Table, counts)
	for _, difference := range report.Differences {
		line("  %s", describeDifference(difference))
	}
	if more := report.Differing + report.Extra - int64(len(report.Differences)); more > 0 {
		line("  and %s more; --limit lists them", humanize.Count(more))
	}
	for _, column := range slices.Sorted(maps.Keys(report.Columns)) {
		line("  column %s differs in %s", column, humanize.Of(report.Columns[column], "row"))
	}
	for _, column := range report.NotCompared {
		line("  column %s is not compared: it %s", column.Column, column.Why)
	}
	for _, column := range report.DoubtfulKey {
		line("  column %s of the key %s, so a row that was loaded may not be found again", column.Column, column.Why)
	}
	for _, rule := range report.NotApplied {
		line("  %s read a table as it was before, so the rows that it skipped are compared too", rule)
	}
}

func describeDifference(d rows.Difference) string {
	var parts []string
	for _, part := range d.Key {
		parts = append(parts, part.Column+" "+quoteValue(part.Value))
	}
	key := strings.Join(parts, ", ")
	switch d.Kind {
	case rows.Absent:
		return fmt.Sprintf("%s: %s is not in the table", d.Place, key)
	case rows.NotRemoved:
		return fmt.Sprintf("%s: %s is still in the table", d.Place, key)
	case rows.Extra:
		return key + " is in the table, but not in the source"
	case rows.Faulty:
		return d.Place + ": " + d.Reason
	default:
		parts = nil
		for _, c := range d.Columns {
			parts = append(parts, fmt.Sprintf("%s is %s in the source and %s in the table", c.Column, quoteValue(c.Source), quoteValue(c.Stored)))
		}
		return fmt.Sprintf("%s: %s: %s", d.Place, key, strings.Join(parts, "; "))
	}
}

func quoteValue(value *string) string {
	if value == nil {
		return "NULL"
	}
	return row.Quote(*value)
}
