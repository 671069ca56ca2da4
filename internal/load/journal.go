package load

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
)

// checkpoints is the journal of chunks that each commit: it lists their rows, for a resume to pass over.
type checkpoints struct {
	claim *ledger.Claim
	run   *ledger.Run
}

func (c checkpoints) Record(ctx context.Context, tx pgx.Tx, written write.Written) error {
	return c.claim.Checkpoint(ctx, tx, c.run, tally.Pack(written.Positions), written.Warned, written.Counts, written.Applied)
}

// appliedPages is the journal of chunks that commit with the run's end. Only changesOnly has anything to keep.
type appliedPages struct{ claim *ledger.Claim }

func (a appliedPages) Record(ctx context.Context, tx pgx.Tx, written write.Written) error {
	return a.claim.AddApplied(ctx, tx, written.Applied)
}
