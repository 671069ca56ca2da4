package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/tool/diff"
)

func init() { register(newDiffCommand) }

func newDiffCommand() *cobra.Command {
	var options diff.Options
	var reading v1alpha1.Reading
	var output string
	command := &cobra.Command{
		Use:   "diff OLD NEW --key KEY",
		Short: "Write the new and changed records of two files",
		Long: `Write the records of NEW that OLD lacks or has otherwise, in NEW's order. The files may
be of any size and format, and their rows and fields in any order. Cells are compared
as text, and no database is needed.

With --removed, the records that NEW lacks follow, and a first field, ` + diff.OperationField + `, says
Upsert or Delete: load the result with "operationField: ` + diff.OperationField + `".`,
		Example: `  longshore diff monday.csv tuesday.csv --key item_no > changes.csv
  longshore diff monday.csv.gz tuesday.csv.gz --key item_no,store --removed --output changes.xlsx`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			var sides [2]source.Files
			for i, file := range args {
				from := source.Options{Spec: v1alpha1.Source{Reading: reading}}
				from.Dir = locateSource(&from.Spec, file)
				files, err := source.Open(command.Context(), from)
				if err != nil {
					return err
				}
				defer files.Close()
				sides[i] = files
			}
			switch {
			case output == "":
				options.Output = sink.Options{Stream: forData(command.OutOrStdout())}
			case isURL(output):
				options.Output = sink.Options{URL: output}
			default:
				options.Output = sink.Options{Path: output}
			}
			counts, err := diff.Write(command.Context(), sides[0], sides[1], options)
			if err == nil {
				fmt.Fprintf(command.ErrOrStderr(), "%d new, %d changed, %d removed, %d unchanged\n",
					counts.New, counts.Changed, counts.Removed, counts.Unchanged)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.Key, "key", nil, "the fields that identify a record")
	flags.StringSliceVar(&options.IgnoreFields, "ignore-fields", nil, "globs for fields whose changes do not count")
	flags.BoolVar(&options.Removed, "removed", false, "also write the records that NEW lacks")
	flags.StringVar(&output, "output", "", "the file to write, in the format of its extension (default: CSV on standard output)")
	bindReading(flags, &reading)
	_ = command.MarkFlagRequired("key") // It fails only for an unknown flag.
	return command
}
