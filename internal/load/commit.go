package load

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/changes"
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

// writing is the write stage of a run. It decides what commits when, and has the recorder end the run with the last commit.
type writing struct {
	*prepared
	strategy *strategy.Strategy
	tally    *tally.Tally
	recorder *recorder
	// allowed is maxChanged, once the work is admitted.
	allowed *changes.Allowance
}

// write admits the work, writes it in chunks or in one transaction, and finishes the run.
func (w *writing) write(ctx context.Context, compared *compare.Result) error {
	if err := w.startWriting(ctx, compared); err != nil {
		return err
	}
	if w.strategy.CommitsEachChunk(compared.Size()) {
		return w.writeChunks(ctx, compared)
	}
	return w.inPasses(ctx, compared.Confirmed, func(tx pgx.Tx) (bool, error) { return w.writeWhole(ctx, tx, compared) })
}

// startWriting admits the work, and moves sequences past the values that it loads.
func (w *writing) startWriting(ctx context.Context, compared *compare.Result) (err error) {
	if err := w.recorder.admission().admit(ctx, compared); err != nil {
		return err
	}
	load := changes.Load{DB: w.DB, Assembler: w.assembler, Work: compared.Work, Children: w.recorder.children, Before: w.recorder.history.before}
	if w.allowed, err = load.Admit(ctx); err != nil {
		return err
	}
	if whole := w.recorder.whole; whole != nil {
		if err := whole.check.Admit(); err != nil {
			return err
		}
		if err := whole.check.AdvanceSequences(ctx, w.DB); err != nil {
			return err
		}
	}
	for slot, highest := range compared.Highest {
		if err := sequence.Advance(ctx, w.DB, slot.Column, highest); err != nil {
			return err
		}
	}
	return w.recorder.keepChecksums(ctx, compared.Len())
}

func (w *writing) writer(committer write.Committer, maxRejects int64) *write.Writer {
	committer = w.allowed.Guard(committer, w.tally)
	writer := &write.Writer{
		Plan: w.plan, Strategy: w.strategy, Assembler: w.assembler, Triggers: w.triggers, Committer: committer,
		Tally: w.tally, Progress: w.Progress, Scratch: w.Scratch, Gatherer: w.recorder.gatherer, Keeper: w.recorder.keeperForRun(),
		MaxRejects: maxRejects, RowsPerSecond: float64(w.plan.Spec.MaxRowsPerSecond),
	}
	if w.objects != nil {
		writer.Objects = w.objects.Objects()
	}
	return writer
}

func (w *writing) chunkWriter(journal write.Journal) *write.Writer {
	return w.writer(write.NewPerChunk(w.target.facts.Guard(w.DB), journal), w.recorder.admission().maxRejects())
}

func (w *writing) writeChunks(ctx context.Context, compared *compare.Result) error {
	if err := w.chunkWriter(checkpoints{w.recorder}).Run(ctx, compared.Work); err != nil {
		return err
	}
	if err := w.gather(ctx, w.DB); err != nil {
		return err
	}
	return w.Claim.Tx(ctx, func(tx pgx.Tx) error {
		// The last chunk's rows, and those found unchanged, may have gone with a TRUNCATE since.
		if err := w.target.facts.Hold(ctx, tx); err != nil {
			return err
		}
		if err := w.recorder.proveCheckpoints(ctx, tx); err != nil {
			return err
		}
		if err := w.recorder.finishOutcomes(ctx, tx, false); err != nil {
			return err
		}
		return w.recorder.succeed(ctx, tx, compared.Confirmed)
	})
}

// inOneTransaction runs work, again if it loses to another transaction, and keeps the tally true to what is committed.
func (w *writing) inOneTransaction(ctx context.Context, work func(pgx.Tx) error) error {
	defer w.DB.KeepFlushing(ctx)()
	rewind, before, children := w.tally.Mark(), w.tally.Rows(), w.tally.Children()
	err := postgres.Retry(ctx, func() error {
		rewind()
		return w.DB.Tx(ctx, work)
	})
	if err != nil {
		// What was written is rolled back; what was found against rows still holds.
		now := w.tally.Rows()
		w.tally.Add(v1alpha1.Rows{
			Inserted: before.Inserted - now.Inserted, Updated: before.Updated - now.Updated,
			Deleted: before.Deleted - now.Deleted, Removed: before.Removed - now.Removed,
		})
		w.tally.UnwriteChildren(children)
		if w.recorder.gatherer != nil {
			w.recorder.gatherer.Gathered = nil
		}
	}
	return err
}

// inPasses writes in one transaction, and finishes the run. A pass that is not kept is undone, and another follows.
func (w *writing) inPasses(ctx context.Context, confirmed *spool.Log, pass func(pgx.Tx) (kept bool, err error)) error {
	return w.inOneTransaction(ctx, func(tx pgx.Tx) error {
		rewind := w.tally.Mark()
		for {
			savepoint, err := tx.Begin(ctx)
			if err != nil {
				return err
			}
			kept, err := pass(tx)
			if err != nil {
				return err
			}
			if kept {
				if err := savepoint.Commit(ctx); err != nil {
					return err
				}
				return w.finishWhole(ctx, tx, confirmed)
			}
			if err := savepoint.Rollback(ctx); err != nil {
				return err
			}
			rewind()
		}
	})
}

// writeWhole is a pass over all the work. It is not kept if a lookup has guessed wrong about a row that may be deleted.
func (w *writing) writeWhole(ctx context.Context, tx pgx.Tx, compared *compare.Result) (kept bool, err error) {
	atomic := write.NewAtomic(w.DB, tx, newUncommitted(w.recorder))
	var committer write.Committer = atomic
	rebuild := new(write.Rebuild)
	if w.strategy.Takes(strategy.Rebuild, compared.Main.Len()) {
		if rebuild, err = write.NewRebuild(ctx, atomic, tx, w.plan, compared.Work); err != nil {
			return false, err
		}
		committer = rebuild
	}
	if err := w.target.facts.Hold(ctx, tx); err != nil {
		return false, err
	}
	if err := w.watching(ctx, tx, w.writer(committer, w.recorder.admission().maxRejects()), compared.Work); err != nil {
		return false, err
	}
	w.recorder.setAside = rebuild.SetAside
	again, err := w.assembler.Review(ctx, w.DB.Within(tx))
	return !again, err
}

func (w *writing) finishWhole(ctx context.Context, tx pgx.Tx, confirmed *spool.Log) error {
	if w.DB.IsTrial() {
		if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
			return err
		}
	} else if keeper := w.recorder.keeperForRun(); keeper != nil {
		if err := keeper.RunDeferred(ctx, tx); err != nil {
			return err
		}
	}
	if err := w.gather(ctx, w.DB.Within(tx)); err != nil {
		return err
	}
	if err := w.recorder.finishOutcomes(ctx, tx, false); err != nil {
		return err
	}
	err := w.Claim.With(ctx, tx, func(tx pgx.Tx) error { return w.recorder.succeed(ctx, tx, confirmed) })
	if err != nil || w.recorder.setAside == nil {
		return err
	}
	return bypass.SpareDumps(ctx, tx)
}

func (w *writing) gather(ctx context.Context, db *postgres.DB) error {
	if whole := w.recorder.whole; whole != nil && w.recorder.gatherer != nil {
		if err := whole.gather(ctx, db, w.tally.Children()); err != nil {
			return err
		}
	}
	rows := w.tally.Rows()
	if !w.recorder.gatherer.IsDue(rows.Written()) {
		return nil
	}
	w.Progress.Begin(progress.Span{Stage: v1alpha1.StageGatheringStats, From: 98, To: 100})
	return w.recorder.gatherer.Gather(ctx, db)
}
