package load

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/sequence"
	"longshore.dev/longshore/internal/postgres/statistics"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/spool"
)

func (a *attempt) writeMode() v1alpha1.WriteMode {
	if len(a.plan.Key) == 0 {
		return cmp.Or(a.Spec.WriteMode, v1alpha1.WriteModeAtomic)
	}
	return cmp.Or(a.Spec.WriteMode, v1alpha1.WriteModeChunked)
}

// write writes the work, in chunks or in one transaction, and finishes the run.
func (a *attempt) write(ctx context.Context, work *compare.Work) error {
	for slot, highest := range work.Highest {
		if err := sequence.Advance(ctx, a.DB, slot.Column, highest); err != nil {
			return err
		}
	}
	if a.writeMode() == v1alpha1.WriteModeChunked && !a.DB.IsTrial() {
		return a.writeChunks(ctx, work)
	}
	whole := func(alone bool) error {
		return a.inOneTransaction(ctx, func(tx pgx.Tx) error { return a.writeWhole(ctx, tx, work, alone) })
	}
	rewind := a.tally.Mark()
	if err := whole(a.tableIsEmpty); !errors.Is(err, errNotAlone) {
		return err
	}
	rewind()
	return whole(false)
}

// inOneTransaction runs work, again if it loses to another transaction, and keeps the tally true to what is committed.
func (a *attempt) inOneTransaction(ctx context.Context, work func(pgx.Tx) error) error {
	defer a.DB.KeepFlushing(ctx)()
	rewind, before := a.tally.Mark(), a.tally.Rows()
	err := postgres.Retry(ctx, func() error {
		rewind()
		return a.DB.Tx(ctx, work)
	})
	if err != nil {
		// What was written is rolled back; what was found against rows still holds.
		now := a.tally.Rows()
		a.tally.Add(v1alpha1.Rows{
			Inserted: before.Inserted - now.Inserted, Updated: before.Updated - now.Updated,
			Deleted: before.Deleted - now.Deleted, Removed: before.Removed - now.Removed,
		})
		a.statistics = nil
	}
	return err
}

func (a *attempt) writer(ctx context.Context, db *postgres.DB) *write.Writer {
	writer := &write.Writer{
		DB: db, Plan: a.plan, Checker: a.reader.Checker, Triggers: a.triggers, Tally: a.tally, Progress: a.Progress, Scratch: a.Scratch,
		TrustsFresh: !a.plan.KeyIsIndexed, Admit: a.admit,
	}
	if !a.DB.IsTrial() {
		writer.Gather = func(db *postgres.DB) error { return a.gather(ctx, db) }
	}
	return writer
}

func plainly(write func(keysAside bool) error) error { return write(false) }

func (a *attempt) chunkWriter(ctx context.Context) *write.Writer {
	writer := a.writer(ctx, a.DB)
	writer.Record = func(tx pgx.Tx, written write.Written) error {
		return a.Claim.Checkpoint(ctx, tx, a.record, tally.Pack(written.Positions), written.Warned, written.Counts, written.Applied)
	}
	return writer
}

func (a *attempt) writeChunks(ctx context.Context, work *compare.Work) error {
	writer := a.chunkWriter(ctx)
	if a.worthSharing(work) {
		return a.lead(ctx, writer, work)
	}
	if err := writer.Run(ctx, work, plainly); err != nil {
		return err
	}
	if err := a.gatherAfter(ctx, a.DB); err != nil {
		return err
	}
	return a.Claim.Tx(ctx, func(tx pgx.Tx) error {
		if err := a.proveCheckpoints(ctx, tx); err != nil {
			return err
		}
		return a.succeed(ctx, tx, work.Confirmed)
	})
}

// proveCheckpoints makes sure that the ledger holds every commit that this attempt
// saw succeed. After a failover to a standby that lagged, it may not.
func (a *attempt) proveCheckpoints(ctx context.Context, tx pgx.Tx) error {
	recorded, err := a.record.Checkpoints(ctx, tx, new(tally.Positions).Unpack)
	if counted := a.tally.Rows(); err == nil && recorded.Written() != counted.Written() {
		lost := fault.New(ledger.CommitsLost, "the database has %d of the %d rows that it said it had committed", recorded.Written(), counted.Written())
		lost.Passing = true
		return lost
	}
	return err
}

func (a *attempt) wholeWriter(ctx context.Context, tx pgx.Tx) *write.Writer {
	writer := a.writer(ctx, a.DB.Within(tx))
	writer.Whole, writer.Tx = true, tx
	writer.Record = func(tx pgx.Tx, written write.Written) error { return a.Claim.AddApplied(ctx, tx, written.Applied) }
	return writer
}

// writeWhole writes the work in tx. alone takes the table to hold no rows but those written, so that no key is sought.
func (a *attempt) writeWhole(ctx context.Context, tx pgx.Tx, work *compare.Work, alone bool) error {
	around, writer, before := plainly, a.wholeWriter(ctx, tx), a.tally.Rows().Inserted
	writer.TrustsFresh = writer.TrustsFresh || alone
	a.setAside = nil
	if a.writeMode() == v1alpha1.WriteModeExclusive && bypass.WorthRebuilding(a.table, work.Main.Len()) {
		if err := bypass.Lock(ctx, tx, a.table); err != nil {
			return err
		}
		around = func(write func(bool) error) error { return a.rebuilding(ctx, tx, work, alone, write) }
	}
	if err := writer.Run(ctx, work, around); err != nil {
		return err
	}
	if alone && a.plan.KeyIsIndexed && a.keyMayRepeat() {
		if err := a.proveAlone(ctx, tx, a.tally.Rows().Inserted-before); err != nil {
			return err
		}
	}
	return a.finishWhole(ctx, tx, work.Confirmed)
}

// keyMayRepeat reports whether the server could take a second row with a key that it has.
func (a *attempt) keyMayRepeat() bool {
	return slices.ContainsFunc(a.plan.Key, func(slot *mapping.Slot) bool { return !a.plan.KeyIsUnique || !slot.Column.NotNull })
}

var errNotAlone = errors.New("the table has rows that this import did not insert")

func (a *attempt) proveAlone(ctx context.Context, tx pgx.Tx, inserted int64) error {
	var stored int64
	if err := tx.QueryRow(ctx, "SELECT count(*) FROM "+a.table.Name).Scan(&stored); err != nil || stored == inserted {
		return err
	}
	return errNotAlone
}

func (a *attempt) finishWhole(ctx context.Context, tx pgx.Tx, confirmed *spool.Log) error {
	if a.DB.IsTrial() {
		if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
			return err
		}
	}
	if err := a.gatherAfter(ctx, a.DB.Within(tx)); err != nil {
		return err
	}
	if err := a.Claim.With(ctx, tx, func(tx pgx.Tx) error { return a.succeed(ctx, tx, confirmed) }); err != nil || a.setAside == nil {
		return err
	}
	return bypass.SpareDumps(ctx, tx)
}

// rebuilding writes with indexes and foreign keys set aside. If one then refuses a row that
// the checks could not find, it writes again with them in place, so that the row is named.
// It does the same for a pg_dump that has started meanwhile.
func (a *attempt) rebuilding(ctx context.Context, tx pgx.Tx, work *compare.Work, alone bool, write func(keysAside bool) error) error {
	// Stored rows are found through the key's index, which may be any of them.
	seeks := !work.AllFresh || !alone && a.keyMayRepeat()
	keep := func(columns []string, unique bool) bool {
		return seeks && (unique || a.plan.InKey(columns[0])) || unique && a.plan.Serial
	}
	rewind := a.tally.Mark()
	err := postgres.Savepoint(ctx, tx, func() (err error) {
		a.setAside, err = bypass.Rebuild(ctx, tx, a.table, keep, func() error { return write(true) })
		return err
	})
	if !postgres.IsRowError(err) && !errors.Is(err, bypass.ErrDumpStarted) {
		return err
	}
	rewind()
	a.setAside = nil
	return write(false)
}

func (a *attempt) gatherAfter(ctx context.Context, db *postgres.DB) error {
	rows, policy := a.tally.Rows(), a.Spec.Statistics.Gather
	if db.IsTrial() || policy == v1alpha1.GatherNever || policy != v1alpha1.GatherAlways && !statistics.Worthwhile(a.table, rows.Written()) {
		return nil
	}
	a.Progress.Begin(progress.Span{Stage: v1alpha1.StageGatheringStats, From: 98, To: 100})
	return a.gather(ctx, db)
}

func (a *attempt) gather(ctx context.Context, db *postgres.DB) error {
	a.gathering.Lock()
	defer a.gathering.Unlock()
	gathered, err := statistics.Gather(ctx, db, a.table.Name)
	switch excuse := statistics.Excuse(ctx, err); {
	case err == nil:
		a.statistics = []v1alpha1.TableStatistics{gathered}
	case excuse != "" && a.Spec.Statistics.Gather != v1alpha1.GatherAlways:
		a.note = "; statistics were not gathered" + excuse
		return nil
	}
	return err
}
