package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/spelling"
)

func init() { register(newRejectsCommand) }

type rejectsOptions struct {
	reviewFlags
	output, file string
	messages     uint16
	verdict      ledger.Verdict
}

func newRejectsCommand() *cobra.Command {
	o := rejectsOptions{verdict: ledger.Rejected}
	var warnings bool
	command := &cobra.Command{
		Use:   "rejects NAME",
		Short: "Show why rows were rejected, or write them to a file to correct",
		Long: `Show the rows that the latest run rejected, grouped by cause. With --output, write them
as the source had them, after their file, line and reasons. Once corrected, that file
loads with the same manifest.`,
		Example: `  longshore rejects item-locations
  longshore rejects go-live --step items --output items-rejects.xlsx`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if warnings {
				o.verdict = ledger.Warned
			}
			toFile := o.output != "" && o.output != "json"
			switch format := source.FormatOf(o.output); {
			case toFile && o.output != "-" && format != source.CSV && format != source.XLSX:
				return usagef("--output is a file name that ends in .csv or .xlsx, or - for CSV on standard output, or json")
			case o.file != "" && !toFile:
				return usagef("--file chooses the rows for --output FILE; give that too")
			case o.messages == 0:
				return usagef("--messages must be at least 1")
			}
			ctx := command.Context()
			return o.withReviews(ctx, args[0], o.verdict, func(name ledger.Name, reviews []*ledger.Review) error {
				if len(reviews) == 0 && o.output != "json" {
					out := command.OutOrStdout()
					if toFile {
						out = command.ErrOrStderr()
					}
					fmt.Fprintf(out, "%s has no %s rows\n", name, strings.ToLower(string(o.verdict)))
					return nil
				}
				if toFile {
					return o.write(command, reviews)
				}
				return o.show(ctx, command.OutOrStdout(), name, reviews)
			})
		},
	}
	o.bind(command)
	flags := command.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "a .csv or .xlsx file for the rows, - for CSV on standard output, or json for the causes")
	flags.StringVar(&o.file, "file", "", "write only the rows of this source file")
	flags.Uint16Var(&o.messages, "messages", 5, "how many different messages to show for each cause")
	flags.BoolVar(&warnings, "warnings", false, "the rows that loaded with a warning instead")
	return command
}

// stepRejects is one step in the output of `rejects -o json`.
type stepRejects struct {
	Step   string         `json:"step"`
	Trial  bool           `json:"trial"`
	Rows   int64          `json:"rows"`
	Causes []ledger.Cause `json:"causes"`
}

func (o *rejectsOptions) show(ctx context.Context, out io.Writer, name ledger.Name, reviews []*ledger.Review) error {
	steps := []stepRejects{}
	for _, review := range reviews {
		rows, causes, err := review.Causes(ctx, o.verdict, int(o.messages))
		if err != nil {
			return err
		}
		steps = append(steps, stepRejects{review.Step, review.Trial, rows, causes})
	}
	if o.output == "json" {
		return printJSON(out, steps)
	}
	for i, step := range steps {
		fmt.Fprintln(out, heading(name, reviews[i], step.Rows, o.verdict))
		for _, cause := range step.Causes {
			fmt.Fprintf(out, "%8d  %s\n", cause.Rows, printable(cause.Cause))
			for _, message := range cause.Messages {
				more := ""
				if message.Rows > 1 {
					more = fmt.Sprintf(" (and %s)", humanize.Of(message.Rows-1, "more row"))
				}
				fmt.Fprintf(out, "%12s%s: %s%s\n", "", printable(message.Place()), printable(message.Message), more)
			}
			if others := cause.Distinct - int64(len(cause.Messages)); others > 0 {
				fmt.Fprintf(out, "%12sand %s\n", "", humanize.Of(others, "other message"))
			}
		}
	}
	return nil
}

func (o *rejectsOptions) write(command *cobra.Command, reviews []*ledger.Review) error {
	if len(reviews) > 1 {
		var steps []string
		for _, review := range reviews {
			steps = append(steps, review.Step)
		}
		return usagef("a file holds the rows of one step: choose among %s with --step", strings.Join(steps, ", "))
	}
	ctx, review := command.Context(), reviews[0]
	origins, err := o.origins(ctx, review)
	if err != nil {
		return err
	}
	to := sink.Options{Path: o.output}
	if o.output == "-" {
		to = sink.Options{Stream: command.OutOrStdout()}
	}
	file, err := sink.CreateRejects(ctx, to, origins)
	if err != nil {
		return err
	}
	defer file.Close()
	records := rejectedRecords{file: file, origins: map[string]int{}}
	for i, origin := range origins {
		records.origins[origin.Name] = i
	}
	if err := review.Each(ctx, o.verdict, records.add); err != nil {
		return err
	}
	if err := records.flush(); err != nil {
		return err
	}
	if err := file.Commit(ctx); err != nil || o.output == "-" {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "wrote %s to %s\n", humanize.Of(records.written, "row"), o.output)
	return nil
}

// origins refuses files with different fields. Under one header, a field that a
// row's own file lacked would be an empty cell, and loading that clears a stored value.
func (o *rejectsOptions) origins(ctx context.Context, review *ledger.Review) (origins []sink.Origin, err error) {
	files, err := review.Files(ctx, o.verdict)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		if names = append(names, file.Name); o.file != "" && file.Name != o.file {
			continue
		}
		origin := sink.Origin{Name: file.Name, Fields: file.Fields}
		if file.Layout != nil {
			if err := json.Unmarshal(file.Layout, &origin.Layout); err != nil {
				return nil, fmt.Errorf("reading the layout of %s from the ledger: %w", file.Name, err)
			}
		}
		if len(origins) > 0 && !slices.Equal(fieldSet(origins[0].Fields), fieldSet(file.Fields)) {
			return nil, usagef("%s and %s have different fields, so their rows cannot share a file: choose one with --file", origins[0].Name, file.Name)
		}
		origins = append(origins, origin)
	}
	if len(origins) == 0 {
		return nil, usagef("--file: the rows come from %s, not from %s", strings.Join(names, ", "), o.file)
	}
	return origins, nil
}

func fieldSet(fields []string) (folded []string) {
	for _, field := range fields {
		folded = append(folded, spelling.Fold(field))
	}
	slices.Sort(folded)
	return folded
}

// rejectedRecords writes each source record once, with the reasons of all the rows that it expanded to.
type rejectedRecords struct {
	file    *sink.Rejects
	origins map[string]int
	written int64

	record  *ledger.Objection
	reasons []string
}

func (r *rejectedRecords) add(row ledger.Objection) error {
	if _, chosen := r.origins[row.From.Name]; !chosen {
		return nil
	}
	if r.record == nil || row.From.Name != r.record.From.Name || row.Line != r.record.Line || !slices.EqualFunc(row.Cells, r.record.Cells, bytes.Equal) {
		if err := r.flush(); err != nil {
			return err
		}
		r.record, r.reasons = &row, nil
	}
	// A record may expand to thousands of rows, and a spreadsheet's cell holds only so much.
	const mostReasons = 50
	for _, message := range row.Messages {
		if len(r.reasons) < mostReasons && !slices.Contains(r.reasons, string(message)) {
			r.reasons = append(r.reasons, string(message))
		}
	}
	return nil
}

func (r *rejectedRecords) flush() error {
	if r.record == nil {
		return nil
	}
	r.written++
	return r.file.Add(r.origins[r.record.From.Name], r.record.Line, r.reasons, r.record.Cells, r.record.Kinds)
}
