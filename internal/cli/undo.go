package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/step/currency"
)

func init() { register(newUndoCommand) }

func newUndoCommand() *cobra.Command {
	var flags resourceFlags
	var step string
	var trial bool
	command := &cobra.Command{
		Use:   "undo NAME",
		Short: "Reverse the currency conversions of a ConversionRun",
		Long: `Reverse the convert steps of a ConversionRun, finished or half done, in one transaction.
Rows that still hold their new values get their old ones back, and rounding lines are removed.
A row that has changed since is left as it is, and the exit status is then 4.`,
		Example: `  longshore undo go-live --trial
  longshore undo go-live --step kuna-to-euro`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return flags.withResource(ctx, args[0], func(db *postgres.DB, _ *ledger.Ledger, name ledger.Name) (err error) {
				name.Step = step
				var reversals []currency.Reversal
				undo := func(db *postgres.DB) (err error) {
					reversals, err = currency.Undo(ctx, db, name)
					return err
				}
				if trial {
					err = db.Trial(ctx, undo)
				} else {
					err = undo(db)
				}
				if err != nil {
					return err
				}
				return printReversals(command.OutOrStdout(), reversals, trial)
			})
		},
	}
	flags.bind(command)
	command.Flags().StringVar(&step, "step", "", "the one convert step to reverse (default: all, the newest first)")
	command.Flags().BoolVar(&trial, "trial", false, "do all the work, and roll it back")
	return command
}

func printReversals(out io.Writer, reversals []currency.Reversal, trial bool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TABLE\tBACK TO\tRESTORED\tLINES REMOVED\tCHANGED SINCE\tGONE")
	var changed int64
	for _, r := range reversals {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\n", r.Table, r.From, r.Restored, r.Removed, r.Changed, r.Gone)
		changed += r.Changed
	}
	_ = table.Flush()
	if trial {
		fmt.Fprintln(out, "This was a trial: nothing is restored.")
	}
	if changed == 0 {
		return nil
	}
	fmt.Fprintln(out, "Rows that have changed since the conversion keep their values, and still count as converted.")
	return exitStatus(exitRejects)
}
