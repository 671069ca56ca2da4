package load

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/sequence"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/spool"
)

// write admits the work, writes it in chunks or in one transaction, and finishes the run.
func (r *run) write(ctx context.Context, compared *compare.Result) error {
	if err := r.startWriting(ctx, compared); err != nil {
		return err
	}
	if r.strategy.CommitsEachChunk(compared.Len(), compared.Missing.Len()) {
		return r.writeChunks(ctx, compared)
	}
	return r.inOneTransaction(ctx, func(tx pgx.Tx) error { return r.writeWhole(ctx, tx, compared) })
}

// startWriting admits the work, and moves sequences past the values that it loads.
func (r *run) startWriting(ctx context.Context, compared *compare.Result) error {
	if err := r.admit(ctx, compared); err != nil {
		return err
	}
	for slot, highest := range compared.Highest {
		if err := sequence.Advance(ctx, r.DB, slot.Column, highest); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) writer(committer write.Committer, maxRejects int64) *write.Writer {
	return &write.Writer{
		Plan: r.plan, Strategy: r.strategy, Assembler: r.assembler, Triggers: r.triggers, Committer: committer,
		Tally: r.tally, Progress: r.Progress, Scratch: r.Scratch, Gatherer: r.gatherer,
		MaxRejects: maxRejects, RowsPerSecond: float64(r.plan.Spec.MaxRowsPerSecond),
	}
}

func (r *run) chunkWriter(journal write.Journal) *write.Writer {
	return r.writer(write.NewPerChunk(r.target.facts.Guard(r.DB), journal), r.maxRejects())
}

func (r *run) writeChunks(ctx context.Context, compared *compare.Result) error {
	if err := r.chunkWriter(checkpoints{r}).Run(ctx, compared.Work); err != nil {
		return err
	}
	if err := r.gather(ctx, r.DB); err != nil {
		return err
	}
	return r.Claim.Tx(ctx, func(tx pgx.Tx) error {
		// The last chunk's rows, and those found unchanged, may have gone with a TRUNCATE since.
		if err := r.target.facts.Hold(ctx, tx); err != nil {
			return err
		}
		if err := r.proveCheckpoints(ctx, tx); err != nil {
			return err
		}
		return r.succeed(ctx, tx, compared.Confirmed)
	})
}

// proveCheckpoints makes sure that the ledger holds every commit that this attempt
// saw succeed. After a failover to a standby that lagged, it may not.
func (r *run) proveCheckpoints(ctx context.Context, tx pgx.Tx) error {
	recorded, err := r.record.Checkpoints(ctx, tx, new(tally.Positions).Unpack)
	if counted := r.tally.Rows(); err == nil && recorded.Written() != counted.Written() {
		lost := fault.New(ledger.CommitsLost, "the database has %d of the %d rows that it said it had committed",
			recorded.Written(), counted.Written())
		lost.Passing = true
		return lost
	}
	return err
}

// inOneTransaction runs work, again if it loses to another transaction, and keeps the tally true to what is committed.
func (r *run) inOneTransaction(ctx context.Context, work func(pgx.Tx) error) error {
	defer r.DB.KeepFlushing(ctx)()
	rewind, before := r.tally.Mark(), r.tally.Rows()
	err := postgres.Retry(ctx, func() error {
		rewind()
		return r.DB.Tx(ctx, work)
	})
	if err != nil {
		// What was written is rolled back; what was found against rows still holds.
		now := r.tally.Rows()
		r.tally.Add(v1alpha1.Rows{
			Inserted: before.Inserted - now.Inserted, Updated: before.Updated - now.Updated,
			Deleted: before.Deleted - now.Deleted, Removed: before.Removed - now.Removed,
		})
		if r.gatherer != nil {
			r.gatherer.Gathered = nil
		}
	}
	return err
}

func (r *run) writeWhole(ctx context.Context, tx pgx.Tx, compared *compare.Result) (err error) {
	atomic := write.NewAtomic(r.DB, tx, newUncommitted(r))
	var committer write.Committer = atomic
	rebuild := new(write.Rebuild)
	if r.strategy.Takes(strategy.Rebuild, compared.Main.Len()) {
		if rebuild, err = write.NewRebuild(ctx, atomic, tx, r.plan, compared.Work); err != nil {
			return err
		}
		committer = rebuild
	}
	if err := r.target.facts.Hold(ctx, tx); err != nil {
		return err
	}
	if err := r.writer(committer, r.maxRejects()).Run(ctx, compared.Work); err != nil {
		return err
	}
	r.setAside = rebuild.SetAside
	return r.finishWhole(ctx, tx, compared.Confirmed)
}

func (r *run) finishWhole(ctx context.Context, tx pgx.Tx, confirmed *spool.Log) error {
	if r.DB.IsTrial() {
		if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
			return err
		}
	}
	if err := r.gather(ctx, r.DB.Within(tx)); err != nil {
		return err
	}
	err := r.Claim.With(ctx, tx, func(tx pgx.Tx) error { return r.succeed(ctx, tx, confirmed) })
	if err != nil || r.setAside == nil {
		return err
	}
	return bypass.SpareDumps(ctx, tx)
}

func (r *run) gather(ctx context.Context, db *postgres.DB) error {
	rows := r.tally.Rows()
	if !r.gatherer.IsDue(rows.Written()) {
		return nil
	}
	r.Progress.Begin(progress.Span{Stage: v1alpha1.StageGatheringStats, From: 98, To: 100})
	return r.gatherer.Gather(ctx, db)
}
