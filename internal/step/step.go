// Package step owns the kinds of step. Each is a Kind in a file of its own, and Of lists them all.
// The planner, the worker and `longshore plan` know steps only through Kind.
package step

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/progress"
)

// Of returns the step as its kind. A reconcile step needs its import too: see Reconciling.
func Of(spec v1alpha1.Step) Kind {
	switch {
	case spec.Import != nil:
		return importStep{spec.Import}
	case spec.Convert != nil:
		return convertStep{spec.Convert}
	case spec.SQL != nil:
		return sqlStep{spec.SQL}
	case spec.Truncate != nil:
		return truncateStep{spec.Truncate}
	case spec.Analyze != nil:
		return analyzeStep{spec.Analyze}
	case spec.Check != nil:
		return checkStep{spec.Check}
	case spec.Export != nil:
		return exportStep{spec.Export}
	case spec.Approval != nil:
		return approvalStep{spec.Name}
	}
	return unknownStep{}
}

// Kind is one step of a manifest, as its kind sees it.
type Kind interface {
	// Describe says what is known of the step from the manifest alone.
	Describe() Traits
	// Foresee is for `longshore plan`. It fails where Run would, as far as a read-only database can tell.
	Foresee(ctx context.Context, r Request) (Forecast, error)
	// Run does the work and records it in the ledger. By then Settled has found work to do, and the step's locks are held.
	Run(ctx context.Context, r Request) (Result, error)
}

// Resolver is a Kind that takes values from the run's `defaults`, or has rules that its schema cannot state.
type Resolver interface {
	// Resolve completes the step in place. defaults may be nil.
	Resolve(defaults *v1alpha1.Import) error
}

// Threaded is a Kind that works with several threads.
type Threaded interface {
	// Tuning returns what sizes the step's worker, with built-in values where the manifest sets none.
	Tuning() v1alpha1.ImportTuning
	// Threads points at the manifest's own field, which is 0 if it is not set.
	Threads() *int32
}

// Request is one claimed step, with all that it needs.
type Request struct {
	DB *postgres.DB
	// Claim is nil only in Foresee, on a database that has no ledger yet.
	Claim *ledger.Claim
	// Fingerprint is of the step's Traits.Work, and RunFingerprint of all the steps and their order.
	Fingerprint, RunFingerprint string
	// Tick is set in a scheduled run.
	Tick string
	Place
	// WrittenBy names an earlier step that has written in this trial, of which the ledger knows nothing.
	WrittenBy string
	// Emptied, in Foresee, names the tables that earlier steps will have emptied.
	Emptied []string
	// Occasion identifies a final run to the seals that it has set itself.
	Occasion string
	// Approvals are the tokens that people have given, and Signatures who gave each, where that is known.
	Approvals  []string
	Signatures map[string]ledger.Person

	// Dir holds the step's path, and CredentialsDir the Secret for its URL. Scratch is a folder for the step alone.
	Dir, CredentialsDir, Scratch string
	// Confined says that a source's files must lie within Dir.
	Confined bool
	// Assisted says that there is a pod for each of an import's workers.
	Assisted bool
	// Unjudged is for validating against a schema alone: see load.Request.
	Unjudged func(table, what string) bool
	Progress *progress.Tracker

	// undo is the SQL that write stores with the run, if any.
	undo string
}

// Place is where a step stands among the others of its run.
type Place struct {
	// Follows names all the steps before it, and Precedes all those after it.
	Follows  []string `json:"follows,omitempty"`
	Precedes []string `json:"precedes,omitempty"`
	// Consumers names those of the steps after it that may pass any table's rows on: see Traits.MayPassRowsOn.
	Consumers []string `json:"consumers,omitempty"`
	// Twins names the other steps that do the very same work.
	Twins []string `json:"twins,omitempty"`
	// Emptiers holds the tables that steps before or after it empty, by step.
	Emptiers map[string][]string `json:"emptiers,omitempty"`
}

// Result is how a step ended.
type Result struct {
	v1alpha1.Outcome
	// Token, if set, says that the step has not ended: it waits until someone gives this token.
	Token string
	// Conversion holds a conversion's totals and findings. They have row values, so only the command line shows them.
	Conversion *ledger.ConversionReport
	// Reconciliation holds a reconcile step's totals, which are row values too.
	Reconciliation *ledger.Reconciliation
	// Changes holds what a trial of an import changed, with one entry for each file that is applied on its own.
	Changes []*ledger.Changes
}

// Forecast is what a step would do. It holds what was learned before an error, too.
type Forecast struct {
	// Message says it in words, such as "would truncate".
	Message string
	// Waits says that the step would wait for a person.
	Waits bool
	// Rights are those that the step needs. `longshore plan` names each that the role lacks.
	Rights []Right
	// Emptied names the tables that it would empty, partitions included.
	Emptied []string
	// Import is set for an import.
	Import *load.Preview
}

// Right is a privilege on a table.
type Right struct {
	// Privilege is SELECT, INSERT, UPDATE, DELETE, TRUNCATE or MayAnalyze.
	Privilege string
	Table     *catalog.Table
}

// MayAnalyze is the right to gather statistics, which a role can have in several ways.
const MayAnalyze = "ANALYZE"

// unknownStep stands for a kind that a newer Longshore has added.
type unknownStep struct{}

func (unknownStep) Describe() Traits { return Traits{Name: "unknown"} }

func (unknownStep) Foresee(context.Context, Request) (Forecast, error) {
	return Forecast{}, errUnknownKind()
}

func (unknownStep) Run(context.Context, Request) (Result, error) { return Result{}, errUnknownKind() }

func errUnknownKind() error {
	return fault.New(fault.InvalidSpec,
		"this Longshore does not know the step's kind: use an operator and an image as new as the CRDs")
}
