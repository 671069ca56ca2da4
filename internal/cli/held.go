package cli

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
)

func init() { register(newHeldCommand) }

func newHeldCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "held",
		Short: "List held rows, and release or discard them",
		Long: `A rule or a lookup whose action is Hold leaves a row for a person to decide on. The next
run loads the released rows and skips the discarded ones. A decision records who took it
and when, and lapses if the row changes in the source.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("held needs one of list, release and discard") },
	}
	command.AddCommand(newHeldListCommand(), newDecideCommand(true), newDecideCommand(false))
	return command
}

// heldRow is a held row as `held list -o json` prints it.
type heldRow struct {
	ID         string             `json:"id"`
	Step       string             `json:"step"`
	File       string             `json:"file"`
	Line       int64              `json:"line"`
	Key        string             `json:"key,omitempty"`
	Reasons    []string           `json:"reasons"`
	Fields     map[string]*string `json:"fields"`
	Candidates []string           `json:"candidates,omitempty"`
	Decision   *heldDecision      `json:"decision,omitempty"`
}

type heldDecision struct {
	Action string    `json:"action"`
	Choice *string   `json:"choice,omitempty"`
	By     string    `json:"by"`
	Time   time.Time `json:"time"`
}

// heldID is long enough that two of a million held rows are unlikely to share one.
func heldID(row ledger.Objection) string {
	const length = 6
	return hex.EncodeToString(row.Digest[:min(length, len(row.Digest))])
}

func pastTense(release bool) string {
	if release {
		return "released"
	}
	return "discarded"
}

func describeHeld(step string, row ledger.Objection) heldRow {
	held := heldRow{ID: heldID(row), Step: step, File: row.From.Name, Line: row.Line, Candidates: row.Candidates, Fields: map[string]*string{}}
	held.Key = row.From.RowKey(row.Cells)
	for _, message := range row.Messages {
		held.Reasons = append(held.Reasons, string(message))
	}
	for i, field := range row.From.Fields {
		held.Fields[field] = nil
		if i < len(row.Cells) && row.Cells[i] != nil {
			held.Fields[field] = new(string(row.Cells[i]))
		}
	}
	if d := row.Decided; d != nil {
		held.Decision = &heldDecision{Action: pastTense(d.Release), Choice: d.Choice, By: d.By, Time: d.When}
	}
	return held
}

func newHeldListCommand() *cobra.Command {
	var flags reviewFlags
	var output string
	command := &cobra.Command{
		Use:   "list NAME",
		Short: "List the rows that the latest run held",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if output != "" && output != "json" {
				return usagef("--output can only be json, not %q", output)
			}
			ctx, out := command.Context(), command.OutOrStdout()
			return flags.withReviews(ctx, args[0], ledger.Held, func(name ledger.Name, reviews []*ledger.Review) error {
				if output == "" {
					return listHeld(ctx, out, name, reviews)
				}
				rows := []heldRow{}
				for _, review := range reviews {
					if err := review.Each(ctx, ledger.Held, func(row ledger.Objection) error {
						rows = append(rows, describeHeld(review.Step, row))
						return nil
					}); err != nil {
						return err
					}
				}
				return printJSON(out, rows)
			})
		},
	}
	flags.bind(command)
	command.Flags().StringVarP(&output, "output", "o", "", "json, for scripts")
	return command
}

func listHeld(ctx context.Context, out io.Writer, name ledger.Name, reviews []*ledger.Review) error {
	if len(reviews) == 0 {
		fmt.Fprintf(out, "%s has no held rows\n", name)
	}
	for _, review := range reviews {
		total, _, err := review.Causes(ctx, ledger.Held, 1)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, heading(name, review, total, ledger.Held))
		if err := review.Each(ctx, ledger.Held, func(row ledger.Objection) error {
			printHeld(out, describeHeld(review.Step, row), row.From.Fields)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func printHeld(out io.Writer, row heldRow, fields []string) {
	const longestCell = 60
	fmt.Fprintf(out, "\n%s  %s  %s\n", row.ID, printable(ledger.Place(row.File, row.Line, row.Key)), printable(strings.Join(row.Reasons, "; ")))
	var cells []string
	for _, field := range fields {
		if cell := row.Fields[field]; cell != nil {
			letters := []rune(*cell)
			if len(letters) > longestCell {
				letters = append(letters[:longestCell], '…')
			}
			cells = append(cells, field+"="+string(letters))
		}
	}
	fmt.Fprintln(out, indent(printable(strings.Join(cells, ", "))))
	if len(row.Candidates) > 0 {
		fmt.Fprintln(out, indent("candidates: "+printable(strings.Join(row.Candidates, ", "))))
	}
	if d := row.Decision; d != nil {
		said := d.Action
		if d.Choice != nil {
			said += " with " + *d.Choice
		}
		fmt.Fprintln(out, indent(printable(fmt.Sprintf("%s by %s at %s; waits for the next run", said, d.By, d.Time.Format(time.RFC3339)))))
	}
}

// decider picks held rows and records one decision on them.
type decider struct {
	ledger.Decision
	ids           []string
	all           bool
	cause, person string
}

func newDecideCommand(release bool) *cobra.Command {
	var flags reviewFlags
	var choice string
	d := decider{Decision: ledger.Decision{Release: release}}
	command := &cobra.Command{
		Use:     "discard NAME {ID... | --all | --cause TEXT}",
		Short:   "Have the next runs skip held rows",
		Example: "  longshore held discard prices 3fa85f6457b1",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if d.ids = args[1:]; (len(d.ids) > 0) == (d.all || d.cause != "") {
				return usagef("name the rows by the ids that `longshore held list %s` shows, or else give --all or --cause", args[0])
			}
			if command.Flags().Changed("choose") {
				d.Choice = &choice
			}
			if current, err := user.Current(); d.person == "" && err == nil {
				d.person = current.Username
			}
			return flags.withReviews(command.Context(), args[0], ledger.Held, func(name ledger.Name, reviews []*ledger.Review) error {
				return d.decide(command.Context(), command.OutOrStdout(), name, reviews)
			})
		},
	}
	flags.bind(command)
	command.Flags().BoolVar(&d.all, "all", false, "every held row that is not decided yet")
	command.Flags().StringVar(&d.cause, "cause", "", "every undecided row that is held only for causes with this text in them, such as a rule's name")
	command.Flags().StringVar(&d.person, "by", "", "who decides (default: your user name); the database role is recorded too")
	if release {
		command.Use = strings.Replace(command.Use, "discard", "release", 1)
		command.Short = "Let the next run load held rows"
		command.Example = `  longshore held release prices --cause big-price-change
  longshore held release contacts 3fa85f6457b1 --choose 1042`
		command.Flags().StringVar(&choice, "choose", "", "the candidate to take, where a match was ambiguous")
	}
	return command
}

func (d *decider) picks(row ledger.Objection) bool {
	if len(d.ids) > 0 {
		return slices.Contains(d.ids, heldID(row))
	}
	return row.Decided == nil && !slices.ContainsFunc(row.Causes, func(cause string) bool { return !strings.Contains(cause, d.cause) })
}

func (d *decider) checkChoice(row ledger.Objection) error {
	which := fmt.Sprintf("row %s (%s)", heldID(row), printable(row.Place()))
	switch {
	case !d.Release:
	case len(row.Candidates) == 0 && d.Choice != nil:
		return usagef("%s has no candidates to choose among; release it without --choose", which)
	case len(row.Candidates) > 0 && (d.Choice == nil || !slices.Contains(row.Candidates, *d.Choice)):
		return usagef("%s matched several rows: release it with --choose and one of %s", which, printable(strings.Join(row.Candidates, ", ")))
	}
	return nil
}

// decide records nothing unless all that was asked can be done.
func (d *decider) decide(ctx context.Context, out io.Writer, name ledger.Name, reviews []*ledger.Review) error {
	digests := make([][][]byte, len(reviews))
	found := map[string]bool{}
	var rows int64
	for i, review := range reviews {
		if err := review.Each(ctx, ledger.Held, func(row ledger.Objection) error {
			if !d.picks(row) {
				return nil
			}
			rows++
			found[heldID(row)], digests[i] = true, append(digests[i], row.Digest)
			return d.checkChoice(row)
		}); err != nil {
			return err
		}
	}
	for _, id := range d.ids {
		if !found[id] {
			return usagef("%s holds no row %q; it may have changed since it was listed", name, id)
		}
	}
	if rows == 0 {
		fmt.Fprintf(out, "%s has no such undecided rows\n", name)
		return nil
	}
	for i, review := range reviews {
		if err := review.Decide(ctx, digests[i], d.Decision, d.person); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%s %s. It takes effect at the next run: `longshore run`, a scheduled tick, or `longshore rerun %s`\n",
		pastTense(d.Release), humanize.Of(rows, "row"), name.Name)
	return nil
}
