package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/plan"
)

const (
	statusPoll = 500 * time.Millisecond
	// statusPatience is how long a watch outlasts an API server that does not answer.
	statusPatience = time.Minute
)

func init() { register(newStatusCommand) }

func newStatusCommand() *cobra.Command {
	var cluster clusterFlags
	var kind string
	var watch bool
	command := &cobra.Command{
		Use:   "status NAME",
		Short: "Show a run's steps and their progress in the cluster",
		Long: `Show the current or last run of a resource in the cluster. With --watch, follow it until it ends
or needs a person. The exit status is that of "run"; without --watch, it is 0 for a run under way.`,
		Example: "  kubectl apply -f go-live.yaml && longshore status go-live --watch",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			kinds, err := kindsNamed(kind)
			if err != nil {
				return err
			}
			resource, err := cluster.find(command.Context(), args[0], "`longshore report`", kinds...)
			if err != nil {
				return err
			}
			view := &statusView{out: command.OutOrStdout()}
			for {
				status, err := resource.status()
				if err != nil {
					return err
				}
				exit, settled := outcomeOf(resource, status)
				if settled || !watch {
					view.finish(resource, status)
					return exit
				}
				view.update(resource, status)
				if err := nextStatus(command.Context(), resource); err != nil {
					return err
				}
			}
		},
	}
	cluster.bind(command)
	command.Flags().StringVar(&kind, "kind", "", "ImportBatch or ConversionRun, if both have that name")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "follow the run to its end")
	return command
}

func nextStatus(ctx context.Context, resource *clusterResource) error {
	for deadline := time.Now().Add(statusPatience); ; {
		select {
		case <-ctx.Done():
			return errors.New("stopped watching; the run goes on")
		case <-time.After(statusPoll):
		}
		err := resource.refresh(ctx)
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%s %s was deleted", resource.GetKind(), resource.GetName())
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// outcomeOf returns the exit status for how the run stands, and whether it goes no further by itself.
func outcomeOf(resource *clusterResource, status v1alpha1.ConversionRunStatus) (exit exitStatus, settled bool) {
	switch {
	case isBehind(resource, status):
		return 0, false
	case status.Phase == v1alpha1.PhaseAwaitingApproval:
		return exitAwaitingApproval, true
	case status.Phase == v1alpha1.PhaseSucceeded && status.Rows != nil && status.Rows.Rejected+status.Rows.Held > 0:
		return exitRejects, true
	case status.Phase == v1alpha1.PhaseSuspended, meta.IsStatusConditionTrue(status.Conditions, plan.ConditionStalled):
		return exitFailed, true
	}
	return 0, status.Phase == v1alpha1.PhaseSucceeded
}

// isBehind reports whether status is yet to show an edit, a rerun request or an approval. Only the first raises the generation.
func isBehind(resource *clusterResource, status v1alpha1.ConversionRunStatus) bool {
	if status.ObservedGeneration != resource.GetGeneration() {
		return true
	}
	p, err := resource.plan()
	if err != nil || wasRefused(status) {
		return false
	}
	if p.Rerun != "" && p.Rerun != status.ObservedRerun {
		return true
	}
	return slices.ContainsFunc(status.Steps, func(step v1alpha1.StepStatus) bool {
		return step.Phase == v1alpha1.PhaseAwaitingApproval && slices.Contains(p.Approvals, step.Token)
	})
}

// wasRefused reports whether the failure is the spec's, and no run's. The operator then acts on no request.
func wasRefused(status v1alpha1.ConversionRunStatus) bool {
	return status.Phase == v1alpha1.PhaseFailed && (len(status.History) == 0 || status.History[0].Message != status.Message)
}
