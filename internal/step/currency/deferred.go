package currency

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A deferred trigger that changes rows must run before the tables can be put right.
// Any other is taken for a check, which must not run until they are.

// mayDefer reports whether writing the records may leave triggers waiting for the commit, on whichever table.
func mayDefer(ctx context.Context, tx pgx.Tx, records []*record) (bool, error) {
	if undisturbed(records) {
		return false, nil
	}
	return postgres.HasDeferredTriggers(ctx, tx)
}

// deferredWriters returns the statements that run the records' deferred triggers which may change rows, and leave the checks waiting.
func deferredWriters(ctx context.Context, tx pgx.Tx, records []*record) ([]postgres.Statement, error) {
	if defers, err := mayDefer(ctx, tx, records); err != nil || !defers {
		return nil, err
	}
	var writers []string
	for _, r := range records {
		all, err := effects.Read(ctx, tx, r.table, nil)
		if err != nil {
			return nil, err
		}
		for _, effect := range all.DeferredWriters() {
			writers = append(writers, effect.Name)
		}
	}
	return settling(ctx, tx, writers)
}

// settling returns the statements that run the deferred triggers which have these names.
func settling(ctx context.Context, tx pgx.Tx, triggers []string) ([]postgres.Statement, error) {
	if len(triggers) == 0 {
		return nil, nil
	}
	const named = "condeferred AND oid IN (SELECT tgconstraint FROM pg_trigger WHERE tgname = ANY ($1::text[]::name[]))"
	timing, err := postgres.TimingOf(ctx, tx, named, triggers)
	return timing.Settle, err
}
