package load

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/spool"
)

// stream checks and writes at once, in one transaction, so that nothing commits before all is checked.
func (r *run) stream(ctx context.Context) error {
	return r.inOneTransaction(ctx, func(tx pgx.Tx) error {
		if err := r.target.facts.Hold(ctx, tx); err != nil {
			return err
		}
		rewind := r.tally.Mark()
		for {
			kept, err := r.streamPass(ctx, tx)
			if err != nil {
				return err
			}
			if kept {
				return r.finishWhole(ctx, tx, spool.NewLog(r.Scratch))
			}
			rewind()
		}
	})
}

// streamPass reads the source once. It undoes its writes if the numbers or dates turn out to be spelled in another way.
func (r *run) streamPass(ctx context.Context, tx pgx.Tx) (kept bool, err error) {
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return false, err
	}
	// A percentage is of a total that is not known yet, so the true limit is applied at the end.
	writer := r.writer(write.NewAtomic(r.DB, tx, newUncommitted(r)), r.Spec.MaxRejects.Of(math.MaxUint32))
	stream := r.source.Stream(ctx)
	failure := writer.Stream(ctx, stream.Batches)
	checked, err := stream.End()
	switch {
	case failure != nil && fault.Of(failure).Reason != fault.TooManyRejects:
		return false, failure
	case err != nil:
		return false, err
	case checked.Respelled:
		return false, savepoint.Rollback(ctx)
	}
	if err := r.begin(ctx, checked); err != nil {
		return false, err
	}
	if failure != nil || r.tally.Rows().Rejected > r.maxRejects() {
		return false, r.tooManyRejects()
	}
	return true, savepoint.Commit(ctx)
}
