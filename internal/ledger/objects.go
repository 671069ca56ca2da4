package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
)

// ObjectRecord is one record of a business object that has a Reject. That has the cells of the record at fault.
type ObjectRecord struct {
	// Position is the object's, and Record numbers the records of the file.
	Position, Record, Line int64
	File                   int32
	Cells                  [][]byte
	Kinds                  []byte
}

// Objects is what a run keeps of business objects.
type Objects struct{ run *Run }

// Objects returns the run's.
func (r *Run) Objects() Objects { return Objects{r} }

// SaveRecords follows SaveRejects. It stores the records that next returns, until it returns nil.
func (o Objects) SaveRecords(ctx context.Context, tx pgx.Tx, next func() (*ObjectRecord, error)) error {
	if _, err := tx.Exec(ctx, `DELETE FROM longshore.reject_record WHERE run_id = $1`, o.run.ID); err != nil {
		return err
	}
	var failure error // COPY would only say that it was cancelled.
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"longshore", "reject_record"},
		[]string{"run_id", "position", "file", "record", "line", "cells", "kinds"},
		pgx.CopyFromFunc(func() ([]any, error) {
			var record *ObjectRecord
			record, failure = next()
			if record == nil || failure != nil {
				return nil, failure
			}
			return []any{o.run.ID, record.Position, record.File, record.Record, record.Line, record.Cells, record.Kinds}, nil
		}))
	if err != nil {
		return cmp.Or(failure, err)
	}
	_, err = tx.Exec(ctx, `
		UPDATE longshore.reject AS object SET (cells, kinds) = (
			SELECT cells, kinds FROM longshore.reject_record
			WHERE (run_id, position) = (object.run_id, object.position)
			ORDER BY (file, line) = (object.file, object.line) DESC, file, record LIMIT 1)
		WHERE run_id = $1`, o.run.ID)
	return err
}

// Children returns the sum of what the run's checkpoints have done to each child's rows.
func (o Objects) Children(ctx context.Context, tx pgx.Tx) (sum []v1alpha1.Rows, err error) {
	var counts []v1alpha1.Rows
	rows, _ := tx.Query(ctx, `SELECT children FROM longshore.checkpoint WHERE run_id = $1 AND children IS NOT NULL`, o.run.ID)
	_, err = pgx.ForEachRow(rows, []any{&counts}, func() error {
		sum = v1alpha1.AddEach(sum, counts)
		return nil
	})
	return sum, err
}

// EachRecord is Each, but gives every record of a business object. Only the one at fault has the messages.
func (r *Review) EachRecord(ctx context.Context, verdict Verdict, visit func(o Objection, record int64) error) error {
	return r.ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT DISTINCT ON (1, 2, 3, 4)
			       run_id, coalesce(part.file, o.file), coalesce(part.record, -1), CASE WHEN part.record IS NULL THEN position END,
			       coalesce(part.line, o.line), coalesce(part.cells, o.cells), coalesce(part.kinds, o.kinds), messages, o.file, o.line
			FROM longshore.reject o LEFT JOIN longshore.reject_record part USING (run_id, position)
			WHERE `+underReview+` ORDER BY 1, 2, 3, 4`, r.runs, verdict, r.earlier)
		var o Objection
		var run, record, faultLine int64
		var faultFile int32
		_, err := pgx.ForEachRow(rows, []any{&run, &o.File, &record, nil, &o.Line, &o.Cells, &o.Kinds, &o.Messages, &faultFile, &faultLine}, func() error {
			o.From = r.file(run, o.File)
			if o.File != faultFile || o.Line != faultLine {
				o.Messages = [][]byte{fmt.Appendf(nil, "it belongs with %s:%d", r.file(run, faultFile).Name, faultLine)}
			}
			err := visit(o, record)
			o = Objection{}
			return err
		})
		return err
	})
}

// EachRejectedRecord visits the records of the objects that a step left over when it last read a whole source, as opposed to a reject file.
func EachRejectedRecord(ctx context.Context, c *Claim, visit func(File, [][]byte)) error {
	return c.db.Tx(ctx, func(tx pgx.Tx) error {
		var run, previous int64
		var number int
		var described []byte
		var files []File
		var cells [][]byte
		rows, _ := tx.Query(ctx, `
			WITH latest AS (
				SELECT DISTINCT ON (part, trial) id, report -> 'files' AS files FROM longshore.run
				WHERE step_id = $1 AND NOT report -> 'files' @> '[{"corrected": true}]' ORDER BY part, trial, id DESC)
			SELECT id, CASE WHEN row_number() OVER (PARTITION BY id) = 1 THEN files END, file, cells
			FROM latest JOIN longshore.reject_record ON run_id = id`, c.stepID)
		_, err := pgx.ForEachRow(rows, []any{&run, &described, &number, &cells}, func() error {
			if run != previous {
				previous, files = run, nil
				if err := json.Unmarshal(described, &files); err != nil {
					return err
				}
			}
			if number < len(files) {
				visit(files[number], cells)
			}
			return nil
		})
		return err
	})
}

// FilesOfObjects returns each set of files that together hold the records of some object with that verdict.
func (r *Review) FilesOfObjects(ctx context.Context, verdict Verdict) (sets [][]File, err error) {
	err = r.ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		var run int64
		var numbers []int32
		rows, _ := tx.Query(ctx, `
			SELECT DISTINCT run_id, array_agg(DISTINCT part.file)
			FROM longshore.reject o JOIN longshore.reject_record part USING (run_id, position)
			WHERE `+underReview+` GROUP BY run_id, position`, r.runs, verdict, r.earlier)
		_, err := pgx.ForEachRow(rows, []any{&run, &numbers}, func() error {
			var set []File
			for _, number := range numbers {
				set = append(set, r.file(run, number))
			}
			sets = append(sets, set)
			return nil
		})
		return err
	})
	return sets, err
}

// ChildStrategy is how one child's rows are written.
type ChildStrategy struct {
	Name string `json:"name"`
	// Parent is empty for a child of the import's own table. Via is the columns that refer to it.
	Parent    string             `json:"parent,omitempty"`
	Table     string             `json:"table"`
	Via       []string           `json:"via"`
	Operation v1alpha1.Operation `json:"operation"`
	Key       []string           `json:"key,omitempty"`
	Columns   []string           `json:"columns"`
	// Removes says that it has missingRows.
	Removes bool `json:"removes,omitempty"`
	// RowByRow says why each row has a statement of its own, if it has.
	RowByRow string `json:"rowByRow,omitempty"`
}

// TableOf returns the table of the child with that name.
func (s *Strategy) TableOf(child string) string {
	for _, known := range s.Children {
		if known.Name == child {
			return known.Table
		}
	}
	return ""
}

// String says it in words.
func (c ChildStrategy) String() string {
	text := fmt.Sprintf("%s into %s with no key", c.Operation, c.Table)
	if len(c.Key) > 0 {
		text = fmt.Sprintf("%s into %s by (%s)", c.Operation, c.Table, strings.Join(c.Key, ", "))
	}
	text += fmt.Sprintf("; (%s) refers to %s", strings.Join(c.Via, ", "), cmp.Or(c.Parent, "the parent"))
	text += "; writes " + strings.Join(c.Columns, ", ")
	if c.Removes {
		text += "; removes missing rows"
	}
	if c.RowByRow != "" {
		text += "; a statement for each row, because of " + c.RowByRow
	}
	return text
}
