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
	"longshore.dev/longshore/internal/progress"
)

var errUndone = fault.New(fault.Refused, "the conversion was undone while this step ran; run the step again to convert")

func (s *step) convert(ctx context.Context) error {
	chunked := s.Spec.WriteMode == v1alpha1.WriteModeChunked
	var resumed, finished bool
	err := s.tx(ctx, func(tx pgx.Tx) (err error) {
		defer s.DB.KeepFlushing(ctx)()
		if resumed, err = s.prepare(ctx, tx); err != nil || resumed {
			return err
		}
		if finished = !chunked || s.rows() == 0; finished {
			return s.writeWhole(ctx, tx)
		}
		if err := ledger.SaveTasks(ctx, tx, split(s.conversion.Records, s.Spec.Threads, s.Spec.ChunkSize)); err != nil {
			return err
		}
		if err := raiseFence(ctx, s.DB, tx, s.conversion); err != nil {
			return err
		}
		return s.Claim.Verify(ctx, tx)
	})
	if err != nil || finished {
		return err
	}
	s.fenced = !s.DB.IsTrial()
	if chunked {
		if err := s.writeInThreads(ctx); err != nil {
			return err
		}
	}
	return s.tx(ctx, func(tx pgx.Tx) error { return s.writeRest(ctx, tx) })
}

func (s *step) tx(ctx context.Context, work func(pgx.Tx) error) error {
	return transact(ctx, s.DB, work)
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
	s.run.Report, s.settled, s.metBefore, s.otherWork = ledger.Report{}, v1alpha1.Rows{}, false, false
	rate, err := findRate(ctx, tx, s.Spec.ConvertWork)
	if err != nil {
		return false, err
	}
	if s.entries, err = describeEntries(ctx, tx, s.Spec.ConvertWork, rate); err != nil {
		return false, err
	}
	if err := lockOutWriters(ctx, tx, s.records()); err != nil {
		return false, err
	}
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageChecking, To: 25, Total: int64(len(s.entries))})
	conversions, err := ledger.Conversions(ctx, tx)
	if err != nil {
		return false, err
	}
	own := slices.IndexFunc(conversions, func(c *ledger.Conversion) bool {
		return c.State == ledger.HalfDone && c.Fingerprint == s.run.Fingerprint
	})
	s.earlier = conversions
	if resumed = own >= 0; resumed {
		s.earlier = slices.Delete(slices.Clone(conversions), own, own+1)
		err = s.resume(conversions[own])
	} else if err = s.capture(ctx, tx, conversions); err == nil && s.rows() > 0 || isRefusal(err) {
		// A step with nothing to write passes a fence, or the run could never come to the later step that raised it.
		err = cmp.Or(s.refuseFenced(conversions), err)
	}
	if err != nil {
		return false, err
	}
	s.run.Report.Conversion = &ledger.ConversionReport{From: s.Spec.From, To: s.Spec.To, Rate: rate.words}
	s.run.Report.Resumed = resumed
	return resumed, inspect(ctx, tx, s.entries, s.run.Report.Conversion)
}

func isRefusal(err error) bool {
	return err != nil && (fault.Of(err).Reason == fault.Refused || fault.Of(err).Reason == reasonInDoubt)
}

// resume takes up a half-done conversion of the same work, under whatever name it began.
func (s *step) resume(conversion *ledger.Conversion) error {
	var entries []*entry
	for _, record := range conversion.Records {
		i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.Fingerprint == record.Fingerprint && record.Of(e.Table) })
		if i < 0 || !slices.Equal(s.entries[i].Key, record.Key) {
			return fault.New(fault.Refused, "%s or its key was replaced while it was half converted; reverse the conversion with `longshore undo`", record.Table)
		}
		e := *s.entries[i]
		e.Record = record
		entries = append(entries, &e)
	}
	s.conversion, s.entries = conversion, entries
	return nil
}

// refuseFenced fails if another conversion has left one of the tables half done.
func (s *step) refuseFenced(conversions []*ledger.Conversion) error {
	for _, conversion := range conversions {
		for _, record := range conversion.Records {
			if conversion.State == ledger.HalfDone && slices.ContainsFunc(s.entries, func(e *entry) bool { return record.Of(e.Table) }) {
				return fault.New(fault.Refused, "%s is half converted from %s to %s by %s; run that conversion unchanged to finish it, or reverse it with `longshore undo`",
					record.Table, conversion.From, conversion.To, conversion.By)
			}
		}
	}
	return nil
}

// capture records every entry before any is written, so each reads the tables as they were.
func (s *step) capture(ctx context.Context, tx pgx.Tx, conversions []*ledger.Conversion) error {
	if err := refuseOverlaps(ctx, tx, s.entries); err != nil {
		return err
	}
	for _, e := range s.entries {
		if err := e.refuseUnclearLabels(ctx, tx); err != nil {
			return err
		}
	}
	histories, err := s.examine(ctx, tx, conversions)
	if err != nil {
		return err
	}
	s.conversion = &ledger.Conversion{From: s.Spec.From, To: s.Spec.To, Fingerprint: s.run.Fingerprint}
	if err := s.Claim.BeginConversion(ctx, tx, s.conversion); err != nil {
		return err
	}
	var entries, superfluous []*entry
	for i, e := range s.entries {
		past := histories[i]
		if err := s.conversion.Add(ctx, tx, e.Record); err != nil {
			return err
		}
		if err := e.capture(ctx, tx, past, s.Spec.WriteMode == v1alpha1.WriteModeChunked); err != nil {
			return err
		}
		if len(past.earlier) > 0 {
			s.metBefore, s.otherWork = true, s.otherWork || !past.sameSettings
		}
		if e.Rows == 0 && past.superfluous {
			superfluous = append(superfluous, e)
		} else {
			entries = append(entries, e)
		}
		s.Progress.Advance(1, e.Rows)
	}
	for _, e := range superfluous {
		s.settled.Add(v1alpha1.Rows{Unchanged: e.Earlier, Skipped: e.Late})
		s.conversion.Records = slices.DeleteFunc(s.conversion.Records, func(record *ledger.Record) bool { return record == e.Record })
		if err := e.Forget(ctx, tx); err != nil {
			return err
		}
	}
	s.entries = entries
	return nil
}

// writeWhole is the mass update: one statement for each entry, in the transaction that captured it.
func (s *step) writeWhole(ctx context.Context, tx pgx.Tx) error {
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageWriting, From: 25, To: 95, Total: s.rows()})
	err := s.watching(ctx, tx, func() (err error) {
		s.run.Report.Bypassed, err = massUpdate(ctx, tx, s.records(), func(r *record) error {
			defer s.Progress.Advance(r.Rows, r.Rows)
			return r.writeAll(ctx, tx, s.records())
		})
		for _, e := range s.entries {
			if err == nil {
				err = e.addLines(ctx, tx, "true")
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.finish(ctx, tx)
}

// finish reads the tables back, and ends the conversion and the run in tx.
func (s *step) finish(ctx context.Context, tx pgx.Tx) error {
	readings, err := verify(ctx, tx, s.records(), newSide)
	if err != nil {
		return err
	}
	report := s.run.Report.Conversion
	totals := report.Totals
	for i, e := range s.entries {
		for _, sum := range readings[i].sums {
			if sum != "" {
				totals[0].After, totals = sum, totals[1:]
			}
		}
		if count := readings[i].corrected; count > 0 {
			report.Findings = append(report.Findings, ledger.Finding{
				Table: e.Table, Kind: changedByTrigger, Count: count,
				Message: "a trigger changed " + humanize.Of(count, "row") + " again; the converted values were put back",
			})
		}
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
		return s.end(ctx, ledgerTx, ledger.Succeeded)
	})
}

func (s *step) records() []*record {
	records := make([]*record, len(s.entries))
	for i, e := range s.entries {
		records[i] = &e.record
	}
	return records
}

func (s *step) rows() (rows int64) {
	for _, e := range s.entries {
		rows += e.Rows
	}
	return rows
}
