package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/spool"
	"longshore.dev/longshore/internal/value"
)

// Sample is the first rows of an import's source, to be loaded again and again and never committed.
// It knows nothing of the ledger.
type Sample struct {
	*attempt
	rehearsing *postgres.DB
	standIns   []standIn
}

// standIn gives a column values that a sequence would otherwise give, since no rollback returns those.
type standIn struct {
	*mapping.Slot
	// own is the import's slot for the column, if it has one.
	own   *mapping.Slot
	first int64
}

// Rehearsal says how to load a sample once.
type Rehearsal struct {
	Threads, ChunkSize int32
	// Writes, if set, is the most rows to write.
	Writes int64
	// Inspect, if set, is called last in each chunk's transaction.
	Inspect func(pgx.Tx) error
}

// Rehearsed is how a Rehearsal went.
type Rehearsed struct {
	// Rows is the sample's size. Of those, Written were written, and Dependent left out because they wait for other rows.
	Rows, Written, Dependent int64
	// Rejected is the share of the rows that were, and Cause the commonest reason.
	Rejected float64
	Cause    string
	// Reading is the time to read, check and compare the rows.
	Reading, Writing time.Duration
}

// OpenSample binds the import to its table. The request needs no Claim. Close the sample afterwards.
func OpenSample(ctx context.Context, request Request, rows int64) (s *Sample, err error) {
	s = &Sample{rehearsing: request.DB.Rehearsing()}
	request.DB = request.DB.ReadOnly()
	files, err := request.open(ctx)
	if err != nil {
		return nil, err
	}
	s.attempt = request.attempt(files)
	if err := s.describe(ctx, rows); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sample) describe(ctx context.Context, rows int64) error {
	if err := s.describeTable(ctx); err != nil {
		return err
	}
	if err := s.describeWork(ctx); err != nil {
		return err
	}
	if s.course.finished != nil {
		return errors.New(s.course.finished.Message)
	}
	s.reader.Files.Limit = rows
	return s.DB.Tx(ctx, func(tx pgx.Tx) error { return s.findStandIns(ctx, tx) })
}

func (s *Sample) findStandIns(ctx context.Context, tx pgx.Tx) error {
	// The application goes on drawing from the sequence meanwhile.
	margins := map[uint32]int64{pgtype.Int2OID: 1, pgtype.Int4OID: 100_000, pgtype.Int8OID: 100_000, pgtype.NumericOID: 100_000}
	for _, column := range s.table.Columns {
		margin, own := margins[column.Type.OID], s.plan.Slot(column)
		if column.Sequence == "" || !mapping.HasDefault(column) || margin == 0 || own != nil && !own.Omits {
			continue
		}
		codec, err := value.New(column.Type, value.Options{})
		if err != nil {
			return err
		}
		in := standIn{own: own, Slot: &mapping.Slot{Index: len(s.plan.Slots) + len(s.standIns), Column: column, Codec: codec, Input: -1, InsertOnly: true}}
		if err := tx.QueryRow(ctx, fmt.Sprintf("SELECT coalesce(max(%s), 0)::int8 + %d FROM %s", postgres.Ident(column.Name), margin, s.table.Name)).Scan(&in.first); err != nil {
			return err
		}
		s.standIns = append(s.standIns, in)
	}
	return nil
}

// Close releases the source.
func (s *Sample) Close() { s.files.Close() }

// Table names the target.
func (s *Sample) Table() string { return s.table.Name }

// Strategy is the import's, at so many threads.
func (s *Sample) Strategy(threads int32) *ledger.Strategy {
	s.plan.Spec.Threads = threads
	return s.strategy()
}

// Rehearse loads the sample, and rolls each transaction back. Lookups stay cached from one rehearsal to the next, as they do in a long load.
func (s *Sample) Rehearse(ctx context.Context, how Rehearsal) (went Rehearsed, err error) {
	s.plan.Spec.Threads, s.plan.Spec.ChunkSize = how.Threads, how.ChunkSize
	s.tally = tally.New(s.Scratch, new(tally.Positions), v1alpha1.Rows{}, s.Progress)
	defer s.tally.Close()
	s.reader.Tally = s.tally

	began := time.Now()
	result, err := s.reader.Read(ctx)
	if err != nil {
		return went, err
	}
	defer result.Sorted.Close()
	work, err := s.comparison(result).Run(ctx, result.Sorted, result.Rows)
	if err != nil {
		return went, err
	}
	defer work.Close()
	if result.Rows == 0 {
		return went, nil
	}
	// Reading ends with a whole block, so it may have gone beyond the sample.
	went.Rows = min(result.Rows, s.reader.Files.Limit)
	went.Reading = time.Duration(float64(time.Since(began)) * float64(went.Rows) / float64(result.Rows))
	went.Dependent = work.Late.Len() + work.Merges.Len()
	if err := s.narrow(work, cmp.Or(how.Writes, went.Rows)); err != nil {
		return went, err
	}

	began = time.Now()
	if s.writeMode() == v1alpha1.WriteModeChunked {
		err = s.sampleWriter(ctx, s.rehearsing, how).Run(ctx, work, plainly)
	} else {
		err = s.rehearsing.Tx(ctx, func(tx pgx.Tx) error {
			writer := s.sampleWriter(ctx, s.rehearsing.Within(tx), how)
			writer.Whole, writer.Tx = true, tx
			return writer.Run(ctx, work, plainly)
		})
	}
	rows := s.tally.Rows()
	went.Writing, went.Written = time.Since(began), rows.Written()
	if causes := s.tally.Causes(); len(causes) > 0 {
		went.Rejected, went.Cause = float64(rows.Rejected)/float64(result.Rows), causes[0].Cause
	}
	return went, err
}

func (s *Sample) sampleWriter(ctx context.Context, db *postgres.DB, how Rehearsal) *write.Writer {
	plan := *s.plan
	plan.Slots, plan.Columns = slices.Clip(plan.Slots), slices.Clip(plan.Columns)
	for _, in := range s.standIns {
		plan.Slots, plan.Columns = append(plan.Slots, in.Slot), append(plan.Columns, in.Slot)
	}
	writer := s.writer(ctx, db)
	writer.Plan, writer.Gather, writer.Admit = &plan, nil, func(int64) error { return nil }
	writer.Record = func(tx pgx.Tx, _ write.Written) error {
		if how.Inspect == nil {
			return nil
		}
		return how.Inspect(tx)
	}
	return writer
}

// narrow leaves the work with at most so many of the sample's rows, and none that needs another to be committed first.
func (s *Sample) narrow(work *compare.Work, most int64) error {
	for _, queue := range []**compare.Queue{&work.Late, &work.Merges} {
		(*queue).Close()
		*queue = compare.NewQueue(s.Scratch)
		if err := (*queue).Seal(); err != nil {
			return err
		}
	}
	deletes, main := work.Deletes, work.Main
	defer deletes.Close()
	defer main.Close()
	narrowed := spool.NewLog(s.Scratch)
	work.Deletes, work.Main = spool.NewLog(s.Scratch), narrowed
	if err := s.copyRows(work.Deletes, deletes, most); err != nil {
		return err
	}
	return s.copyRows(narrowed, main, most-work.Deletes.Len())
}

func (s *Sample) copyRows(to *spool.Log, from compare.Rows, most int64) error {
	var r row.Row
	var encoded []byte
	rows := from.Read()
	for to.Len() < most && rows.Next() {
		if r.Decode(rows.Key, rows.Value); int64(r.Position) >= s.reader.Files.Limit {
			continue
		}
		for _, in := range s.standIns {
			// A number too large for the column leaves it to the sequence.
			number, _, _ := in.Parse(nil, strconv.AppendInt(nil, in.first+to.Len(), 10))
			if r.Values = append(r.Values, number); number == nil || in.own != nil && !r.Omit.Has(in.own.Index) {
				r.Omit = r.Omit.With(in.Index)
			}
		}
		encoded = r.Append(encoded[:0])
		if err := to.Add(rows.Key, encoded); err != nil {
			return err
		}
	}
	return rows.Err()
}
