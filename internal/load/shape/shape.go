// Package shape applies a manifest's fields, where and expand, which turn
// records into other records while they are still text.
package shape

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/spool"
)

// Shaper shapes the records of one import.
type Shaper struct {
	// Fields are the files' fields, then the computed ones, then expand's.
	Fields sqltext.Fields
	// Used marks the fields that the shaping reads.
	Used row.Bits

	read  int           // how many of Fields come from the files
	kinds []source.Kind // of the others
	parts []part
	// keepFiltered gives filtered records their cells: a snapshot's keys all count.
	keepFiltered bool
}

type partKind int

const (
	computed partKind = iota
	filter
	expansion
)

// part is one piece of SQL. Its results are the fields from first up to end.
type part struct {
	kind       partKind
	label, sql string
	src        []sqltext.Binding
	first, end int
}

// New checks the SQL against the server, and learns what fields it makes.
func New(ctx context.Context, db *postgres.DB, work v1alpha1.ImportWork, fields []string) (*Shaper, error) {
	s := &Shaper{Fields: slices.Clone(fields), read: len(fields), keepFiltered: work.MissingRows != nil}
	for _, field := range work.Fields {
		if err := s.add(ctx, db, part{kind: computed, label: "field " + field.Name, sql: field.SQL}, field.Name); err != nil {
			return nil, err
		}
	}
	if work.Where != "" {
		if err := s.add(ctx, db, part{kind: filter, label: "where", sql: work.Where}, ""); err != nil {
			return nil, err
		}
	}
	if work.Expand != nil {
		if err := s.add(ctx, db, part{kind: expansion, label: "expand", sql: work.Expand.SQL}, ""); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Shaper) add(ctx context.Context, db *postgres.DB, p part, name string) (err error) {
	if p.sql, p.src, err = s.Fields.Bind(p.sql, func(string) bool { return false }); err != nil {
		return fault.New(fault.InvalidSpec, "%s: %v", p.label, err)
	}
	for _, binding := range p.src {
		s.Used = s.Used.With(binding.Field)
	}
	p.first = len(s.Fields)
	err = db.Tx(ctx, func(tx pgx.Tx) error {
		described, err := tx.Conn().PgConn().Prepare(ctx, "", p.description(), nil)
		if err != nil || p.kind == filter {
			return err
		}
		for _, column := range described.Fields {
			if p.kind == expansion {
				name = column.Name
			}
			kind := source.Canonical
			if slices.Contains([]uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID}, column.DataTypeOID) {
				kind = source.Text
			}
			s.Fields, s.kinds = append(s.Fields, name), append(s.kinds, kind)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", p.label, err)
	}
	p.end = len(s.Fields)
	s.parts = append(s.parts, p)
	return nil
}

// Idle reports whether records pass through unchanged.
func (s *Shaper) Idle() bool { return len(s.parts) == 0 }

// Shape adds what becomes of the records to out, in order. One that is filtered,
// expands to nothing or is at fault still gives one record, so that it is counted.
func (s *Shaper) Shape(ctx context.Context, db *postgres.DB, records []row.Record, out *spool.Log) error {
	try := func(records []row.Record) error {
		mark := out.Mark()
		err := s.run(ctx, db, records, out)
		if err != nil {
			out.Rewind(mark)
		}
		return err
	}
	if err := try(records); bulk.Refused(err) == nil {
		return err
	}
	question := bulk.Question[row.Record]{DB: db, Last: len(s.parts) - 1, Statement: func(records []row.Record, last int) postgres.Statement {
		arrays, sql := s.query(s.parts[:last+1], records)
		return arrays.Statement(sql)
	}}
	faults, err := question.Faults(ctx, records)
	if err != nil {
		return err
	}
	// Records at fault keep their places: the query passes over them.
	for _, found := range faults {
		records[found.Item].Fault = new(bulk.Blame(s.parts[found.Part].label, found.Err))
	}
	return question.Sift(ctx, records, try, func(record row.Record, part int, err error) error {
		record.Fault = new(bulk.Blame(s.parts[part].label, err))
		return out.Add(nil, record.Append(nil))
	})
}

func (s *Shaper) run(ctx context.Context, db *postgres.DB, records []row.Record, out *spool.Log) error {
	for i := range records {
		s.refuseErrorCells(&records[i])
	}
	arrays, sql := s.query(s.parts, records)
	var shaped row.Record
	var encoded []byte
	return arrays.Query(ctx, db, sql, func(i int, values [][]byte) error {
		wanted, expanded := bulk.True(values[0]), bulk.True(values[1])
		shaped = row.Record{Origin: records[i].Origin, Fault: records[i].Fault, Filtered: !wanted || !expanded, Cells: shaped.Cells[:0]}
		if expanded && (wanted || s.keepFiltered) {
			shaped.Cells = append(shaped.Cells, records[i].Cells...)
			for made, text := range values[2:] {
				cell := row.Cell{Text: text, Kind: s.kinds[made]}
				if text == nil {
					cell.Kind = source.Null
				}
				shaped.Cells = append(shaped.Cells, cell)
			}
		}
		encoded = shaped.Append(encoded[:0])
		return out.Add(nil, encoded)
	})
}

// refuseErrorCells keeps a spreadsheet's #DIV/0! from reaching SQL as ordinary text.
func (s *Shaper) refuseErrorCells(record *row.Record) {
	for field, cell := range record.Cells {
		if record.Fault == nil && cell.Kind == source.Error && s.Used.Has(field) {
			record.Fault = new(cell.ErrorReason(s.Fields[field]))
		}
	}
}
