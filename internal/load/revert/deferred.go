package revert

import (
	"context"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A deferred trigger that keeps a total must run before its row is given the old values, or it would change them again.
// One that only checks waits for the undo's end.

// findDeferredWriters readies runDeferredWriters.
func (r *Run) findDeferredWriters(ctx context.Context) error {
	var names []string
	for _, t := range r.tables {
		all, err := effects.Read(ctx, r.tx, t.Stored, nil)
		if err != nil {
			return err
		}
		for _, trigger := range all.DeferredWriters() {
			names = append(names, trigger.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	timing, err := postgres.TimingOf(ctx, r.tx, "condeferred AND contype = 't' AND conname = ANY ($1::text[]::name[])", names)
	r.settleWriters = timing.Settle
	return err
}

// runDeferredWriters runs those that wait, if they are due. If one refuses the tables as they are so far, they all go on waiting.
func (r *Run) runDeferredWriters(ctx context.Context) error {
	if !r.writersDue || len(r.settleWriters) == 0 {
		return nil
	}
	r.writersDue = false
	err := postgres.Savepoint(ctx, r.tx, func() error {
		_, err := postgres.ExecAll(ctx, r.tx, r.settleWriters...)
		return err
	})
	if bulk.Refused(err) == nil {
		return err
	}
	r.partly = true
	return nil
}
