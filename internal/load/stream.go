package load

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/spool"
)

// stream checks and writes at once, in one transaction, so that nothing commits before all is checked.
func (w *writing) stream(ctx context.Context, source *check.Source) error {
	return w.inPasses(ctx, spool.NewLog(w.Scratch), func(tx pgx.Tx) (bool, error) { return w.streamPass(ctx, tx, source) })
}

// streamPass reads the source once. It is not kept if the numbers or dates turn out to be spelled in another way.
func (w *writing) streamPass(ctx context.Context, tx pgx.Tx, source *check.Source) (kept bool, err error) {
	if err := w.target.facts.Hold(ctx, tx); err != nil {
		return false, err
	}
	// A percentage is of a total that is not known yet, so the true limit is applied at the end.
	writer := w.writer(write.NewAtomic(w.DB, tx, newUncommitted(w.recorder)), w.Spec.MaxRejects.Of(math.MaxUint32))
	stream := source.Stream(ctx)
	failure := writer.Stream(ctx, stream.Batches)
	checked, err := stream.End()
	switch {
	case failure != nil && fault.Of(failure).Reason != fault.TooManyRejects:
		return false, failure
	case err != nil:
		return false, err
	case checked.Respelled:
		return false, nil
	}
	if err := w.recorder.begin(ctx, checked); err != nil {
		return false, err
	}
	if failure != nil || w.tally.Rows().Rejected > w.recorder.admission().maxRejects() {
		return false, w.recorder.admission().tooManyRejects()
	}
	if w.recorder.keeper != nil {
		if err := ledger.WayBackOf(w.Claim).Adopt(ctx, tx, w.recorder.record); err != nil {
			return false, err
		}
	}
	return true, nil
}
