package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/tool/validate"
	"longshore.dev/longshore/internal/tool/validate/dump"
)

func init() { register(newValidate) }

type validation struct {
	manifestFlags
	sources     sourceURLs
	schema      string
	emptyTarget bool
	show        int

	out io.Writer
	db  *postgres.DB
	// failed says that a real run would fail, and rejected that it would reject or hold rows.
	failed, rejected bool
}

func newValidate() *cobra.Command {
	var v validation
	command := &cobra.Command{
		Use:   "validate -f FILE --schema DUMP.sql",
		Short: "Check files against a schema dump, with no access to the target",
		Long: `Run the manifests on a private PostgreSQL built from a schema dump, and list the rows that would be rejected.
What depends on the target's data is listed as not judged, and rejects no row.
It needs PostgreSQL's server programs on this machine, and connects to no other database but a source.`,
		Example: `  pg_dump --schema-only erp > erp.sql
  longshore validate -f go-live.yaml --schema erp.sql`,
		Args: noFiles,
		RunE: func(command *cobra.Command, _ []string) error { return v.run(command) },
	}
	v.bind(command)
	v.sources.bind(command)
	flags := command.Flags()
	flags.StringVar(&v.schema, "schema", "", "the `file` that pg_dump --schema-only wrote")
	flags.BoolVar(&v.emptyTarget, "empty-target", false,
		"the target has no rows but those in the dump, so a reference to any other is a fault")
	flags.IntVar(&v.show, "show", 50, "how many of each step's rejected rows to list; 0 lists all")
	_ = command.MarkFlagRequired("schema") // It fails only for an unknown flag.
	return command
}

func (v *validation) run(command *cobra.Command) error {
	ctx := command.Context()
	v.out = command.OutOrStdout()
	resources, err := v.read(command.InOrStdin())
	if err != nil {
		return err
	}
	plans := make([]*plan.Plan, len(resources))
	asWritten := make([]plan.Graph, len(resources))
	for i, resource := range resources {
		if plans[i], err = resource.Plan(); err != nil {
			return usageError{err}
		}
		asWritten[i] = plans[i].Steps
	}
	if err := v.sources.supply(plans); err != nil {
		return err
	}
	restored, err := dump.Restore(ctx, v.schema)
	if err != nil {
		return err
	}
	defer restored.Close()
	options := runOptions{databaseFlags: databaseFlags{url: restored.URL}}
	if v.db, err = options.open(ctx); err != nil {
		return err
	}
	defer v.db.Close()
	private, err := validate.Prepare(ctx, v.db, plans, v.emptyTarget)
	if err != nil {
		return err
	}
	options.unjudged = private.Lacks
	for i, p := range plans {
		if len(p.Steps) == 0 {
			continue
		}
		status := options.runOne(ctx, p, resources[i], io.Discard, command.ErrOrStderr())
		if p.Kind == v1alpha1.KindImportBatch {
			status.Steps = []v1alpha1.StepStatus{{Phase: status.Phase, Outcome: status.Outcome}}
		}
		for _, step := range status.Steps {
			if err := v.report(ctx, p, asWritten[i], step); err != nil {
				return err
			}
		}
	}
	unjudged, err := private.Unjudged(ctx)
	if err != nil {
		return err
	}
	return v.conclude(append(unjudged, restored.Gaps...))
}

// report says how a step fared, and lists its faults.
func (v *validation) report(ctx context.Context, p *plan.Plan, asWritten plan.Graph, step v1alpha1.StepStatus) error {
	label := validate.Label(p, step.Name)
	switch {
	case step.Phase == v1alpha1.PhasePending:
		fmt.Fprintf(v.out, "%s: not checked, because a step before it failed\n", label)
		return nil
	case step.Phase != v1alpha1.PhaseSucceeded:
		v.failed = true
		fmt.Fprintf(v.out, "%s: failed (%s)\n", label, step.Reason)
		return nil
	}
	spec := asWritten[slices.IndexFunc(asWritten, func(s plan.Step) bool { return s.Name == step.Name })].Import
	if spec == nil || step.Rows == nil {
		fmt.Fprintf(v.out, "%s: passed\n", label)
		return nil
	}
	rows := step.Rows
	said := fmt.Sprintf("%d read, %d rejected", rows.Read, rows.Rejected)
	if allowed := spec.MaxRejects.Of(rows.Read); rows.Rejected > allowed {
		v.failed = true
		said += fmt.Sprintf(" (maxRejects allows %d)", allowed)
	}
	if rows.Held > 0 {
		said += fmt.Sprintf(", %d held", rows.Held)
	}
	v.rejected = v.rejected || rows.Rejected+rows.Held > 0
	fmt.Fprintf(v.out, "%s: %s\n", label, said)
	return v.listFaults(ctx, ledger.Name{Namespace: p.Namespace, Kind: p.Kind, Name: p.Name}, step.Name)
}

// listFaults writes a line for each reason of a step's first rejected, held or warned rows.
func (v *validation) listFaults(ctx context.Context, name ledger.Name, step string) error {
	book, err := ledger.Open(ctx, v.db)
	if err != nil {
		return err
	}
	if name, err = book.Find(ctx, name); err != nil {
		return err
	}
	name.Step = step
	rows := 0
	list := func(row ledger.Objection) error {
		rows++
		if v.show > 0 && rows > v.show {
			return nil
		}
		suffix := ""
		if row.Verdict != ledger.Rejected {
			suffix = " (" + strings.ToLower(string(row.Verdict)) + ")"
		}
		for _, message := range row.Messages {
			fmt.Fprintf(v.out, "  %s: %s%s\n", printable(row.Place()), printable(string(message)), suffix)
		}
		return nil
	}
	for _, verdict := range []ledger.Verdict{ledger.Rejected, ledger.Held, ledger.Warned} {
		reviews, err := book.Reviews(ctx, name, verdict)
		if err != nil {
			return err
		}
		for _, review := range reviews {
			if err := review.Each(ctx, verdict, list); err != nil {
				return err
			}
		}
	}
	if v.show > 0 && rows > v.show {
		fmt.Fprintf(v.out, "  and %d more; --show 0 lists all\n", rows-v.show)
	}
	return nil
}

func (v *validation) conclude(unjudged []string) error {
	if len(unjudged) > 0 {
		fmt.Fprintln(v.out, "\nNot judged, and no row is rejected for it:")
	}
	for _, line := range unjudged {
		fmt.Fprintln(v.out, " ", line)
	}
	switch {
	case v.failed:
		fmt.Fprintln(v.out, "\nA real run would fail.")
		return exitStatus(exitFailed)
	case v.rejected:
		fmt.Fprintln(v.out, "\nA real run would reject or hold rows, within maxRejects.")
		return exitStatus(exitRejects)
	}
	fmt.Fprintln(v.out, "\nNo fault found.")
	return nil
}
