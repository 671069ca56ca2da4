package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/step"
)

const (
	// leaseTerm is how long a killed worker holds up other steps.
	leaseTerm = 20 * time.Second
	heartbeat = 2 * time.Second
	// longestPoll bounds the pause between two asks for a held lock.
	longestPoll = time.Second
	// releaseTime bounds the last word to a database that may be gone.
	releaseTime = 3 * time.Second
)

// holding runs work with the locks of these steps. It cancels work as soon as
// the step is taken over: a doomed transaction would hold its successor up.
func (a *attempt) holding(ctx context.Context, claim *ledger.Claim, steps plan.Graph, work func(context.Context) error) error {
	names, err := a.lockNames(ctx, steps)
	if err != nil {
		return err
	}
	lease := claim.Lease(names, leaseTerm)
	if !lease.Empty() {
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
			defer cancel()
			if err := lease.Release(ctx); err != nil {
				a.log().Warn("the locks were not released, and will expire", "cause", err.Error())
			}
		}()
		if err := a.await(ctx, lease); err != nil {
			return err
		}
	}

	a.db = lease.Mark(a.db)
	held, lose := context.WithCancelCause(ctx)
	// Beats go on through a cancelled ctx: the step writes until it has stopped.
	stopBeating := postgres.Repeat(context.WithoutCancel(ctx), heartbeat, heartbeat, func(ctx context.Context) bool {
		if err := lease.Renew(ctx); isLoss(err) {
			lose(err)
			return false
		}
		a.endStale(ctx, claim)
		return true
	})
	err = work(held)
	stopBeating()
	lose(nil)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if loss := context.Cause(held); isLoss(loss) {
		return loss
	}
	if isLoss(err) {
		// A commit can find the epoch raised before a heartbeat has learned why.
		if loss := lease.Renew(ctx); isLoss(loss) {
			return loss
		}
	}
	return err
}

func (a *attempt) endStale(ctx context.Context, claim *ledger.Claim) {
	ended, err := claim.EndStale(ctx)
	if ended > 0 {
		a.log().Info("ended the transactions of a worker that was taken over or fell silent", "connections", ended)
	}
	if postgres.Code(err) == postgres.InsufficientPrivilege {
		a.get(a.step.Name).tracker.SetNote(
			"waiting for an earlier worker's transaction, which this role may not end: use pg_terminate_backend")
	}
}

func isLoss(err error) bool {
	return err != nil && (fault.Of(err).Reason == fault.Superseded || fault.Of(err).Reason == ledger.LeaseLost)
}

func (a *attempt) await(ctx context.Context, lease *ledger.Lease) error {
	tracker := a.get(a.step.Name).tracker
	for pause, waiting := 50*time.Millisecond, false; ; pause = min(2*pause, longestPoll) {
		obstacle, err := lease.Take(ctx)
		if err != nil || obstacle == nil {
			if waiting {
				tracker.Begin(progress.Span{Stage: v1alpha1.StageStarting})
			}
			return err
		}
		holder := obstacle.Holder.String()
		if obstacle.Trial {
			obstacle.Holder.Step = ""
			holder = "a trial of " + obstacle.Holder.String()
		}
		note := fmt.Sprintf("waiting for %s, which %s holds", obstacle.Name, holder)
		if !waiting {
			waiting = true
			tracker.Begin(progress.Span{Stage: v1alpha1.StageWaitingForLock})
			a.log().Info(note)
		}
		tracker.SetNote(note)
		if !sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// lockNames tells for each name whether every one of the steps would share it.
func (a *attempt) lockNames(ctx context.Context, steps plan.Graph) (map[string]bool, error) {
	names := map[string]bool{}
	for _, step := range steps {
		for _, lock := range step.NamedLocks() {
			names["lock "+lock] = false
		}
		tables, err := a.withPartitions(ctx, step.Writes())
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			shared, seen := names["table "+table]
			names["table "+table] = step.Concurrent() && (shared || !seen)
		}
	}
	return names, nil
}

// withPartitions finds tables by their names in the manifest. A name that is no table's is for the step itself to report.
func (a *attempt) withPartitions(ctx context.Context, names []string) (tables []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	err = a.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		tables, err = step.WithPartitions(ctx, tx, names)
		return err
	})
	if step.IsManifestError(err) {
		return nil, nil
	}
	return tables, err
}
