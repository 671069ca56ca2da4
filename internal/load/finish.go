package load

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/spool"
)

// succeed proves that every row is accounted for, and records the run as done.
func (r *recorder) succeed(ctx context.Context, tx pgx.Tx, confirmed *spool.Log) error {
	rows := r.source.Tally.Rows()
	passedOver := r.history.done.Len() - accounted(r.history.before)
	if accounted(rows) != rows.Read || rows.Read+passedOver != r.checked.Rows {
		return fault.New("RowsUnaccounted", "%d of the source's %d rows are accounted for; this is a fault in Longshore",
			accounted(rows)+passedOver, r.checked.Rows)
	}
	foundStored := rows.Unchanged > 0 && !r.target.isEmpty && !r.plan.May(row.Delete)
	r.record.Loaded = r.record.Loaded || rows.Inserted+rows.Updated > 0 || foundStored
	if err := r.keeper.KeepEndChecksums(ctx, tx); err != nil {
		return err
	}
	if err := compare.SaveApplied(ctx, tx, r.Claim, confirmed); err != nil {
		return err
	}
	if err := r.record.DropCheckpoints(ctx, tx); err != nil {
		return err
	}
	if err := r.keepReport(ctx, tx); err != nil {
		return err
	}
	if err := r.record.Skips().Add(ctx, tx, r.source.Tally.Skipped().Packed()); err != nil {
		return err
	}
	if err := r.record.UseDecisions(ctx, tx, r.assembler.Decided(), r.part.laterNames()); err != nil {
		return err
	}
	if err := r.keepVouchers(ctx, tx, rows); err != nil {
		return err
	}
	for _, table := range r.target.tables() {
		if err := r.Claim.Storage(table).Note(ctx, tx); err != nil {
			return err
		}
	}
	message := summary(rows)
	if passedOver > 0 {
		message = "the rows left over from the last run were tried again: " + message
	}
	if r.gatherer != nil {
		message += r.gatherer.Note
	}
	if warnings := r.record.Report.Warnings; warnings > 0 {
		message += fmt.Sprintf("; %d with warnings", warnings)
	}
	if err := r.keepOutcome(rows); err != nil {
		return err
	}
	r.record.Outcome.Reason = v1alpha1.ReasonApplied
	r.record.Outcome.Message = message
	return r.record.Succeed(ctx, tx)
}

// keepVouchers leaves vouchers for all that the run has applied, if its source may yet be corrected, and otherwise none.
// After a reject file, the source that it came from may be.
func (r *recorder) keepVouchers(ctx context.Context, tx pgx.Tx, rows v1alpha1.Rows) error {
	vouchers := r.history.vouchers()
	if !leavesRows(&rows) && !r.files.Corrected {
		return vouchers.Drop(ctx, tx, r.record)
	}
	if r.written.Len() == 0 {
		return nil
	}
	// A row may have been written, rolled back to a savepoint, and then refused.
	noted, err := r.source.Tally.Noted()
	if err != nil {
		return err
	}
	defer noted.Close()
	for {
		objected, err := noted.Next()
		if err != nil {
			return err
		}
		if objected == nil {
			break
		}
		if objected.Stopped() {
			r.written.Remove(objected.Position)
		}
	}
	return r.source.Digests.Pages(r.written.All, func(page []byte) error {
		return vouchers.Add(ctx, tx, r.record, ledger.VoucherPage{Digests: page, FromRejects: r.files.Corrected})
	})
}

// outcomeOf returns how the run ended, given how its stages did. After a final failure it says what is
// committed, and keeps the rejects. A run that may simply go on is left as it is.
func (r *recorder) outcomeOf(ctx context.Context, err error) (v1alpha1.Outcome, error) {
	switch {
	case r.record == nil || r.assists:
		return v1alpha1.Outcome{}, err
	case err == nil:
		if r.changes != nil && r.Changed != nil {
			r.Changed(r.changes)
		}
		return r.history.asItEnded(ctx, r.record)
	case fault.Of(err).Reason == fault.TooManyRejects:
		// Now that all threads have stopped, the count is whole.
		err = r.admission().tooManyRejectsByKey(ctx)
		if untold := r.tellRejects(ctx); untold != nil {
			err = fmt.Errorf("%w; the outcomes could not be written: %s", err, untold.Error())
		}
	}
	rows := r.source.Tally.Rows()
	if ledger.IsFinal(ctx, err) {
		failure := fault.Of(err)
		failure.Message += r.committedSoFar(rows)
		err = failure
		r.source.Tally.Skip(row.SkipNotReached, rows.Read-accounted(rows))
		rows = r.source.Tally.Rows()
	}
	err = cmp.Or(err, r.keepOutcome(rows))
	err = r.Claim.Runs().Fail(ctx, r.record, err, func(tx pgx.Tx) error {
		if err := r.keeper.KeepEndChecksums(ctx, tx); err != nil {
			return err
		}
		return r.keepReport(ctx, tx)
	})
	return r.record.Outcome, err
}

func (r *recorder) committedSoFar(rows v1alpha1.Rows) string {
	rows.Add(r.earlierFiles)
	if rows.Written() == 0 || r.DB.IsTrial() {
		return "; nothing was committed"
	}
	committed := v1alpha1.Rows{Inserted: rows.Inserted, Updated: rows.Updated, Deleted: rows.Deleted, Removed: rows.Removed}
	return "; committed so far: " + summary(committed) + ", and running it again goes on from there"
}

// keepOutcome gives the record its counts.
func (r *recorder) keepOutcome(rows v1alpha1.Rows) error {
	outcome := &r.record.Outcome
	*outcome = v1alpha1.Outcome{Rows: &rows, RejectCauses: r.source.Tally.Causes(), Notes: r.source.Notes()}
	hasKeys := len(r.target.IndexLeads)+len(r.target.ForeignKeys) > 0
	if r.target.isEmpty && hasKeys && r.strategy.CouldRebuild && rows.Inserted >= strategy.LargeFirstLoad {
		const faster = "a first load of this size is much faster with writeMode: Exclusive, which locks the table and its parents"
		outcome.Notes = v1alpha1.FirstNotes(append(outcome.Notes, faster), check.MostNotes)
	}
	if r.gatherer != nil {
		outcome.Statistics = r.gatherer.Gathered
	}
	if r.whole == nil {
		return nil
	}
	return r.whole.complete(outcome)
}

// keepRejects stores the rows that something objected to, and counts those that were only warned.
func (r *recorder) keepRejects(ctx context.Context, tx pgx.Tx) (warnings int64, err error) {
	if r.whole != nil {
		return r.whole.saveRejects(ctx, tx, r.record, r.source.Tally)
	}
	originals := r.files.Originals(ctx)
	defer originals.Close()
	return saveRejects(ctx, tx, r.record, r.source.Tally, originals.Cells)
}

// keepReport stores the run's rejects, and gives the record its report.
func (r *recorder) keepReport(ctx context.Context, tx pgx.Tx) error {
	warnings, err := r.keepRejects(ctx, tx)
	if err == nil && r.record.Report.Retry {
		warnings, err = r.record.InheritWarnings(ctx, tx)
	}
	r.record.Report = ledger.Report{
		Files:       r.fileList(),
		WouldChange: r.changes,
		SourceRows:  r.checked.Rows,
		Skips:       r.source.Tally.Skips(),
		Inferred:    r.source.Inferred(),
		Lookups:     r.assembler.Counts(),
		Bypassed:    ledger.Union(r.record.Report.Bypassed, r.setAside),
		Retry:       r.record.Report.Retry,
		Strategy:    r.report(r.strategy),
		Resumed:     r.history.resumes != nil && r.history.done.Len() > 0,
		Warnings:    warnings,
		Stages:      r.Progress.Timings(),
	}
	if r.whole != nil {
		r.whole.report(&r.record.Report)
	}
	return err
}

// proveCheckpoints makes sure that the ledger holds every commit that this attempt
// saw succeed. After a failover to a standby that lagged, it may not.
func (r *recorder) proveCheckpoints(ctx context.Context, tx pgx.Tx) error {
	recorded, err := r.record.Checkpoints(ctx, tx, new(tally.Positions).Unpack)
	if counted := r.source.Tally.Rows(); err == nil && recorded.Written() != counted.Written() {
		lost := fault.New(ledger.CommitsLost, "the database has %d of the %d rows that it said it had committed",
			recorded.Written(), counted.Written())
		lost.Passing = true
		return lost
	}
	return err
}
