package currency

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/progress"
)

var errUndone = fault.New(fault.Refused, "the conversion was undone while this step ran; run the step again to convert")

func (s *step) convert(ctx context.Context) error {
	var finished bool
	err := transact(ctx, s.DB, func(tx pgx.Tx) error {
		finished = false
		defer s.DB.KeepFlushing(ctx)()
		resumed, err := s.prepare(ctx, tx)
		if err != nil {
			return err
		}
		if resumed {
			return rangeWriter{s}.foreseeAdded(ctx, tx)
		}
		if err := noteKept(ctx, tx, s.entries.records()); err != nil {
			return err
		}
		if err := (rehearsal{records: s.entries.records(), from: oldSide, isStrict: true}).run(ctx, tx); err != nil {
			return err
		}
		if s.chunked() && s.entries.rows() > 0 {
			return s.beginRanges(ctx, tx)
		}
		finished = true
		return s.writeWhole(ctx, tx)
	})
	if err != nil || finished {
		return err
	}
	s.fenced = !s.DB.IsTrial()
	return rangeWriter{s}.write(ctx)
}

func (s *step) chunked() bool { return s.Spec.WriteMode == v1alpha1.WriteModeChunked }

// beginRanges stores the ranges that are to be written, and closes the tables to other writers.
func (s *step) beginRanges(ctx context.Context, tx pgx.Tx) error {
	if err := ledger.SaveTasks(ctx, tx, s.entries.tasks(s.Spec.Threads, s.Spec.ChunkSize)); err != nil {
		return err
	}
	if err := raiseFence(ctx, s.DB, tx, s.conversion); err != nil {
		return err
	}
	if err := (rangeWriter{s}).foreseeAdded(ctx, tx); err != nil {
		return err
	}
	return s.Claim.Verify(ctx, tx)
}

// transact runs work again while it loses to other transactions. With
// row_security off, a policy raises an error where it would have hidden rows.
func transact(ctx context.Context, db *postgres.DB, work func(pgx.Tx) error) error {
	return postgres.Retry(ctx, func() error {
		return db.Tx(ctx, func(tx pgx.Tx) error {
			return postgres.WithSetting(ctx, tx, "row_security", "off", func() error { return work(tx) })
		})
	})
}

// prepare locks the tables, and captures and inspects a new conversion, or takes up one that is half done.
func (s *step) prepare(ctx context.Context, tx pgx.Tx) (resumed bool, err error) {
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageWaitingForLock})
	s.run.Report = ledger.Report{}
	s.settled = v1alpha1.Rows{}
	s.metBefore, s.otherWork = false, false
	rate, err := findRate(ctx, tx, s.Spec.ConvertWork, false)
	if err != nil {
		return false, err
	}
	if err := s.describeAndLock(ctx, tx, rate); err != nil {
		return false, err
	}
	if err := refuseUnlisted(ctx, tx, s.Spec); err != nil {
		return false, err
	}
	conversions, err := ledger.Conversions(ctx, tx)
	if err != nil {
		return false, err
	}
	if s.Spec.From == v1alpha1.AnyCurrency {
		if s.entries, err = s.entries.byCurrency(ctx, tx, s.Spec.ConvertWork, conversions); err != nil {
			return false, err
		}
	}
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageChecking, To: 25, Total: int64(len(s.entries))})
	own := slices.IndexFunc(conversions, func(c *ledger.Conversion) bool {
		return c.State == ledger.HalfDone && c.Fingerprint == s.run.Fingerprint
	})
	resumed = own >= 0
	s.judge = &judge{Request: s.Request, work: s.run.Work, earlier: conversions}
	if resumed {
		s.judge.earlier = slices.Delete(slices.Clone(conversions), own, own+1)
		s.conversion = conversions[own]
		s.entries, err = resume(ctx, tx, s.conversion, s.entries)
	} else {
		err = s.capture(ctx, tx)
	}
	if err != nil {
		return false, err
	}
	rates := cmp.Or(s.entries.rates(), rate.words)
	s.run.Report.Conversion = &ledger.ConversionReport{From: s.Spec.From, To: s.Spec.To, Rate: rates}
	s.run.Report.Resumed = resumed
	return resumed, inspect(ctx, tx, s.entries, s.run.Report.Conversion)
}

// describeAndLock makes the entries. It fails with a passing fault if a table changes before its lock is granted.
func (s *step) describeAndLock(ctx context.Context, tx pgx.Tx, rate rate) (err error) {
	var tables []string
	for _, table := range s.Spec.Tables {
		tables = append(tables, table.Table)
	}
	if s.facts, err = catalog.ReadFacts(ctx, tx, tables...); err != nil {
		return err
	}
	if s.entries, err = describeEntries(ctx, tx, s.Spec.ConvertWork, rate); err != nil {
		return err
	}
	return lockOutWriters(ctx, tx, s.entries.records(), s.facts)
}

// capture records every entry before any is written, so each reads the tables as they were.
func (s *step) capture(ctx context.Context, tx pgx.Tx) error {
	if err := refuseOverlaps(ctx, tx, s.entries); err != nil {
		return err
	}
	for _, e := range s.entries {
		if err := e.refuseUnclearLabels(ctx, tx); err != nil {
			return err
		}
	}
	histories, err := s.judge.examine(ctx, tx, s.entries)
	if err != nil {
		return err
	}
	s.conversion = &ledger.Conversion{From: s.Spec.From, To: s.Spec.To, Fingerprint: s.run.Fingerprint}
	if err := s.conversion.Begin(ctx, tx, s.Claim); err != nil {
		return err
	}
	for _, e := range s.entries {
		if err := s.conversion.Add(ctx, tx, e.Record); err != nil {
			return err
		}
	}
	for _, e := range s.entries.linesFirst() {
		e.findLines(s.entries)
		if err := e.capture(ctx, tx, histories[slices.Index(s.entries, e)], s.chunked()); err != nil {
			return err
		}
		s.Progress.Advance(1, e.Rows)
	}
	var entries, superfluous []*entry
	for i, e := range s.entries {
		past := histories[i]
		if past.repeats {
			if err := past.restate(ctx, tx, s.entries); err != nil {
				return err
			}
		}
		if len(past.earlier) > 0 {
			s.metBefore = true
			s.otherWork = s.otherWork || !past.sameSettings
		}
		if e.Rows == 0 && past.superfluous {
			superfluous = append(superfluous, e)
		} else {
			entries = append(entries, e)
		}
	}
	for _, e := range superfluous {
		s.settled.Add(v1alpha1.Rows{Unchanged: e.Earlier, Skipped: e.Late})
		s.conversion.Records = slices.DeleteFunc(s.conversion.Records, func(r *ledger.Record) bool { return r == e.Record })
		if err := e.Forget(ctx, tx); err != nil {
			return err
		}
	}
	s.entries = entries
	// A step with nothing to write passes a fence, or the run could never come to the later step that raised it.
	if s.entries.rows() == 0 {
		return nil
	}
	return s.judge.refuseFenced(s.entries)
}

// writeWhole is the mass update: one statement for each entry, in the transaction that captured it.
func (s *step) writeWhole(ctx context.Context, tx pgx.Tx) error {
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageWriting, From: 25, To: 95, Total: s.entries.rows()})
	return s.finish(ctx, tx, func() (err error) {
		s.run.Report.Bypassed, err = massUpdate(ctx, tx, s.entries.records(), func(r *record) error {
			defer s.Progress.Advance(r.Rows, r.Rows)
			return writeAll(ctx, tx, r, s.entries.records())
		})
		for _, e := range s.entries {
			if err == nil {
				err = e.addLines(ctx, tx, "true")
			}
		}
		return err
	})
}

// finish does the last writes, reads the tables back, and ends the conversion and the run in tx.
func (s *step) finish(ctx context.Context, tx pgx.Tx, write func() error) error {
	var readings []reading
	err := s.judge.watching(ctx, tx, s.conversion, s.entries, func() error {
		return refuseAdded(ctx, tx, s.entries.records(), func() (err error) {
			if err := write(); err != nil {
				return err
			}
			readings, err = putRight(ctx, tx, s.entries.records(), newSide)
			return err
		})
	})
	if err != nil {
		return err
	}
	if err := dropUnchanged(ctx, tx, s.entries.records()); err != nil {
		return err
	}
	for _, e := range s.entries {
		if err := e.notePosted(ctx, tx); err != nil {
			return err
		}
	}
	report := s.run.Report.Conversion
	totals := report.Totals
	report.Restated = nil
	for i, e := range s.entries {
		for _, sum := range readings[i].sums {
			if sum != "" {
				totals[0].After = sum
				totals = totals[1:]
			}
		}
		report.Restated = append(report.Restated, e.Restated...)
		if e.Further {
			report.Further = ledger.Union(report.Further, []string{e.Table})
		}
		if count := readings[i].corrected; count > 0 {
			report.Findings = append(report.Findings, ledger.Finding{
				Table: e.Table, Kind: changedByTrigger, Count: count,
				Message: "a trigger changed " + humanize.Of(count, "row") + " again; the converted values were put back",
			})
		}
	}
	if s.metBefore { // A column that an earlier conversion has covered has no figures here.
		report.Totals = slices.DeleteFunc(report.Totals, func(total ledger.Total) bool { return total.Rows == 0 })
	}
	s.run.Outcome = s.outcome(readings)
	if err := s.gatherStatistics(ctx, tx); err != nil {
		return err
	}
	if err := s.conversion.SetState(ctx, tx, ledger.Converted); err != nil {
		return err
	}
	if err := dropFence(ctx, tx, s.conversion); err != nil {
		return err
	}
	if len(s.run.Report.Bypassed) > 0 {
		if err := bypass.SpareDumps(ctx, tx); err != nil {
			return err
		}
	}
	return s.Claim.With(ctx, tx, func(ledgerTx pgx.Tx) error {
		for _, e := range s.entries {
			if e.balance != nil {
				if err := s.run.SaveJournal(ctx, ledgerTx, tx, e.journal()); err != nil {
					return err
				}
			}
		}
		return s.succeed(ctx, ledgerTx)
	})
}
