package load

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/load/write"
)

// Several pods share an import like this. The leader checks the whole source and
// does the removals; then each pod writes the independent rows whose position
// leaves its number as remainder. Last, the leader resumes the run alone. That
// settles all that is left, so the result never depends on an assistant.

const (
	heartbeat = 2 * time.Second
	// silence is how long the leader waits for an assistant that gives no sign of life.
	silence = 5 * heartbeat
	// SharePoll is how often pods look for each other in the ledger.
	SharePoll = 100 * time.Millisecond
)

// runShared leads an import, and then resumes it alone if other pods have written beside it.
func runShared(ctx context.Context, request Request, part part) (v1alpha1.Outcome, error) {
	shared := false
	outcome, err := runPart(ctx, request, part, func(w *writing, ctx context.Context, compared *compare.Result) error {
		shared = worthSharing(w, compared)
		if !shared {
			return w.write(ctx, compared)
		}
		return lead(ctx, w, compared)
	})
	if err != nil || !shared {
		return outcome, err
	}
	if err := request.Claim.Shares().Withdraw(ctx); err != nil {
		return outcome, err
	}
	return runPart(ctx, request, part, (*writing).write)
}

// worthSharing reports whether other pods can write beside this one, and have a chunk each to write.
func worthSharing(w *writing, compared *compare.Result) bool {
	how, pods := w.strategy, int64(w.Spec.Workers)
	return pods > 1 && how.Allows(strategy.Parallel) && how.CommitsEachChunk(compared.Size()) &&
		!write.HoldsBack(w.plan, compared.Work) && compared.Main.Len() >= pods*int64(how.ChunkSize)
}

func lead(ctx context.Context, w *writing, compared *compare.Result) error {
	if err := w.startWriting(ctx, compared); err != nil {
		return err
	}
	journal := checkpoints{w.recorder}
	removals := &work.Work{Missing: compared.Missing, Deletes: compared.Deletes, Merges: compared.Merges}
	if err := w.chunkWriter(journal).Run(ctx, removals); err != nil {
		return err
	}
	if err := w.Claim.Shares().Offer(ctx, int(w.Spec.Workers)); err != nil {
		return err
	}
	if err := writeShare(ctx, w, compared, 0, journal); err != nil {
		return err
	}
	for {
		busy, err := w.Claim.Shares().Busy(ctx, silence)
		if !busy || err != nil {
			return err
		}
		time.Sleep(SharePoll)
	}
}

// writeShare writes the independent rows whose position % pods is the pod's number.
// Too many rejects only end the share: the resumed run can say exactly what is committed.
func writeShare(ctx context.Context, w *writing, compared *compare.Result, number int, journal write.Journal) error {
	pods := uint32(w.Spec.Workers)
	share := compared.Main.Where(func(encoded []byte) bool { return row.PositionOf(encoded)%pods == uint32(number) })
	writer := w.chunkWriter(journal)
	writer.RowsPerSecond /= float64(pods)
	err := writer.Run(ctx, &work.Work{Main: share, AllFresh: compared.AllFresh})
	if err != nil && fault.Of(err).Reason == fault.TooManyRejects {
		return nil
	}
	return err
}

// Assist writes one share of an import that another pod leads. request.Claim is the share's.
func Assist(ctx context.Context, request Request, share *ledger.Share) error {
	working, done := context.WithCancel(ctx)
	group, working := errgroup.WithContext(working)
	group.Go(func() error {
		for beat := time.Tick(heartbeat); ; {
			select {
			case <-working.Done():
				return nil
			case <-beat:
			}
			if err := share.Claim.Tx(ctx, func(tx pgx.Tx) error { return share.Touch(ctx, tx) }); err != nil {
				return err
			}
		}
	})
	failure := assist(working, request, share)
	done()
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(failure, share.Claim.Tx(ctx, func(tx pgx.Tx) error { return share.Finish(ctx, tx) }))
}

func assist(ctx context.Context, request Request, share *ledger.Share) error {
	whole, err := request.open(ctx)
	if err != nil {
		return err
	}
	defer whole.close()
	request.assists = true
	_, err = runPart(ctx, request, request.parts(whole)[0], func(w *writing, ctx context.Context, compared *compare.Result) error {
		w.recorder.gatherer = nil
		return writeShare(ctx, w, compared, share.Number, shareJournal{checkpoints{w.recorder}, share})
	})
	return err
}

// shareJournal commits a chunk only while the share is still the assistant's.
type shareJournal struct {
	checkpoints
	share *ledger.Share
}

func (j shareJournal) Record(ctx context.Context, tx pgx.Tx, written write.Written) error {
	if err := j.checkpoints.Record(ctx, tx, written); err != nil {
		return err
	}
	return j.share.Touch(ctx, tx)
}
