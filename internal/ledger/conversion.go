package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// ConversionState is how a conversion stands.
type ConversionState string

// The values of ConversionState. An Undone conversion keeps only the rows that had changed since it ran.
const (
	HalfDone  ConversionState = "HalfDone"
	Converted ConversionState = "Converted"
	Undone    ConversionState = "Undone"
)

// Conversion is a currency conversion that has written. Its queries run in the
// transaction that holds the data, so a trial sees its own and keeps none.
type Conversion struct {
	ID                    int64
	From, To              string
	Fingerprint, Revision string
	State                 ConversionState
	// By is the step that began it.
	By      Name
	Started time.Time
	// Moved names the tables that it did not list, and that its triggers updated or added rows to.
	Moved   []string
	Records []*Record
}

// Record holds the old and new values of the rows that one entry of `tables` converted.
type Record struct {
	ID int64
	// Table is the name that the table had, and Relation its OID.
	Table    string
	Relation uint32
	// Renamed is the name that Relation has now, if it is still there.
	Renamed string
	RecordLayout
}

// RecordLayout describes the table that holds a record's values.
type RecordLayout struct {
	// Fingerprint and Where are those of the entry.
	Fingerprint string `json:"fingerprint"`
	Where       string `json:"where,omitempty"`
	// From is the currency that the rows were in. Older records have only their conversion's, which Conversions fills in.
	From string `json:"from,omitempty"`
	// Key names key_1, key_2 and so on; Columns names old_1 and new_1, old_2 and new_2.
	Key     []string `json:"key"`
	Columns []string `json:"columns"`
	// Types are the declared types of Columns. Older records have none.
	Types []string `json:"types,omitempty"`
	// Newcomers says that the record holds only keys: those of the rows that an undo found added since the conversion.
	Newcomers bool `json:"newcomers,omitempty"`
	// Labelled says that the last column names the currency; LabelInKey, that Key is unique only with it.
	Labelled   bool `json:"labelled,omitempty"`
	LabelInKey bool `json:"labelInKey,omitempty"`
	// CurrencyFrom is the entry's. Uncovered counts the rows for which that gave the new currency, and that no record had.
	CurrencyFrom string `json:"currencyFrom,omitempty"`
	Uncovered    int64  `json:"uncovered,omitempty"`
	// Answered is a checksum of the uncovered lines of converted headers, which a rerun has said are in the new currency.
	Answered string `json:"answered,omitempty"`
	// Partial says that array `kept` marks the columns of each row that an earlier record holds.
	Partial bool `json:"partial,omitempty"`
	// AddsLines says that `added` marks the rounding lines.
	AddsLines bool `json:"addsLines,omitempty"`
	// CopiesLines says that `posted` holds each rounding line as the conversion left it. Older records have no copies.
	CopiesLines bool `json:"copiesLines,omitempty"`
	// Attached has a checksum for each foreign key by which triggers had attached rows to the rounding lines then.
	Attached []string `json:"attached,omitempty"`
	// Further says that the table had been converted before.
	Further bool `json:"further,omitempty"`
	// Restated is for the ConversionReport.
	Restated []Total `json:"restated,omitempty"`
	// Derives says that writing the rows was seen to make triggers change a number that no record has.
	Derives bool `json:"derives,omitempty"`
	// Kept is for an undo to check. Older records have none.
	Kept Kept `json:"kept,omitzero"`
	// Rows were converted. Earlier had been already, and Late came after an earlier conversion and were left.
	Rows    int64 `json:"rows"`
	Earlier int64 `json:"earlier,omitempty"`
	Late    int64 `json:"late,omitempty"`
}

// Kept is what is known of the numbers that the triggers of a record's table keep, and that no record has.
type Kept struct {
	// Checksums are from before the conversion. Once it has ended, only those of the columns that it changed are left.
	Checksums []Checksum `json:"checksums,omitempty"`
	// Opaque names the triggers and rules that may change any table.
	Opaque []string `json:"opaque,omitempty"`
}

// Checksum stands for all the values of a column.
type Checksum struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	Sum    string `json:"sum"`
}

// Values names the table that holds the record's values.
func (r *Record) Values() string { return fmt.Sprintf("longshore.amounts_%d", r.ID) }

// Conversions lists every conversion with its records, oldest first.
func Conversions(ctx context.Context, tx pgx.Tx) ([]*Conversion, error) {
	rows, _ := tx.Query(ctx, `
		SELECT c.id, c.from_currency, c.to_currency, c.fingerprint, c.revision, c.state, s.namespace, s.kind, s.name, s.step,
		       r.id, r.table_name, r.relation::oid, r.layout,
		       coalesce(`+catalog.QualifiedName("r.relation")+`, ''),
		       c.started, ARRAY(SELECT `+catalog.QualifiedName("m.relation")+` FROM longshore.conversion_moved m
		                        JOIN pg_class ON oid = m.relation WHERE m.conversion_id = c.id)
		FROM longshore.conversion c
		JOIN longshore.step s ON s.id = c.step_id
		JOIN longshore.conversion_record r ON r.conversion_id = c.id
		ORDER BY c.id, r.id`)
	defer rows.Close()
	var all []*Conversion
	for rows.Next() {
		var c Conversion
		var r Record
		if err := rows.Scan(&c.ID, &c.From, &c.To, &c.Fingerprint, &c.Revision, &c.State,
			&c.By.Namespace, &c.By.Kind, &c.By.Name, &c.By.Step,
			&r.ID, &r.Table, &r.Relation, &r.RecordLayout, &r.Renamed, &c.Started, &c.Moved); err != nil {
			return nil, err
		}
		r.From = cmp.Or(r.From, c.From)
		if len(all) == 0 || all[len(all)-1].ID != c.ID {
			all = append(all, &c)
		}
		last := all[len(all)-1]
		last.Records = append(last.Records, &r)
	}
	return all, rows.Err()
}

// StandingConversions gives the ID of the last conversion that stands of each table, and of its partitions and their parents.
func StandingConversions(ctx context.Context, tx pgx.Tx) (map[string]int64, error) {
	rows, _ := tx.Query(ctx, `
		SELECT `+catalog.QualifiedName("member")+`, max(c.id) FROM longshore.conversion c
		JOIN (SELECT conversion_id, relation FROM longshore.conversion_record
		      UNION SELECT conversion_id, relation FROM longshore.conversion_moved) converted ON conversion_id = c.id
		JOIN pg_class ON pg_class.oid = relation,
		LATERAL (`+catalog.Tree("relation")+` UNION SELECT relid FROM pg_partition_ancestors(relation)) family (member)
		WHERE c.state <> $1 GROUP BY member`, Undone)
	standing := map[string]int64{}
	var table string
	var id int64
	_, err := pgx.ForEachRow(rows, []any{&table, &id}, func() error {
		standing[table] = id
		return nil
	})
	return standing, err
}

// Begin stores the conversion as half done, and fills in its ID and who began it.
func (c *Conversion) Begin(ctx context.Context, tx pgx.Tx, claim *Claim) error {
	c.Revision = claim.Revision
	c.State = HalfDone
	by := &c.By
	return tx.QueryRow(ctx, `
		WITH begun AS (
			INSERT INTO longshore.conversion (step_id, from_currency, to_currency, fingerprint, revision, state)
			VALUES ($1, $2, $3, $4, $5, $6) RETURNING id)
		SELECT begun.id, namespace, kind, name, step FROM begun, longshore.step s WHERE s.id = $1`,
		claim.stepID, c.From, c.To, c.Fingerprint, c.Revision, c.State,
	).Scan(&c.ID, &by.Namespace, &by.Kind, &by.Name, &by.Step)
}

// Add stores a record and fills in its ID. The caller creates the table of its values.
func (c *Conversion) Add(ctx context.Context, tx pgx.Tx, record *Record) error {
	if err := RefusePublishedAmounts(ctx, tx); err != nil {
		return err
	}
	c.Records = append(c.Records, record)
	return tx.QueryRow(ctx, `
		INSERT INTO longshore.conversion_record (conversion_id, table_name, relation, layout)
		VALUES ($1, $2, $3::oid, $4) RETURNING id`, c.ID, record.Table, record.Relation, record.RecordLayout).Scan(&record.ID)
}

// SaveLayout stores a change to the record's layout.
func (r *Record) SaveLayout(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `UPDATE longshore.conversion_record SET layout = $2 WHERE id = $1`, r.ID, r.RecordLayout)
	return err
}

// Forget drops a record with its values, and its conversion if that has no other.
func (r *Record) Forget(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		DROP TABLE IF EXISTS %s;
		WITH forgotten AS (DELETE FROM longshore.conversion_record WHERE id = %[2]d RETURNING conversion_id)
		DELETE FROM longshore.conversion c USING forgotten WHERE c.id = forgotten.conversion_id
		AND NOT EXISTS (SELECT FROM longshore.conversion_record WHERE conversion_id = c.id AND id <> %[2]d)`, r.Values(), r.ID))
	return err
}

// Of reports whether the record is of a table, which may have been renamed or re-created since.
func (r *Record) Of(table string) bool { return r.Table == table || r.Renamed == table }

// NoteMoved adds to the conversion's Moved.
func (c *Conversion) NoteMoved(ctx context.Context, tx pgx.Tx, tables []string) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO longshore.conversion_moved SELECT $1, unnest($2::text[])::regclass ON CONFLICT DO NOTHING`, c.ID, tables)
	return err
}

// ForgetMoved takes emptied tables out of every conversion's Moved.
func ForgetMoved(ctx context.Context, tx pgx.Tx, tables []string) error {
	_, err := tx.Exec(ctx, `DELETE FROM longshore.conversion_moved WHERE relation = ANY ($1::text[]::regclass[])`, tables)
	return err
}

// Hold reads the conversion's State again and keeps it until tx ends: shared
// with others that write its ranges, or alone to end or undo it. It also takes
// tx through the conversion's fence.
func (c *Conversion) Hold(ctx context.Context, tx pgx.Tx, alone bool) (ConversionState, error) {
	lock := "SHARE"
	if alone {
		lock = "UPDATE"
	}
	var state ConversionState
	err := tx.QueryRow(ctx, `
		SELECT state, set_config('longshore.conversion', id::text, true) FROM longshore.conversion WHERE id = $1 FOR `+lock,
		c.ID).Scan(&state, nil)
	if errors.Is(err, pgx.ErrNoRows) {
		return Undone, nil
	}
	return state, err
}

// SetState ends the conversion, as Converted or Undone.
func (c *Conversion) SetState(ctx context.Context, tx pgx.Tx, state ConversionState) error {
	_, err := tx.Exec(ctx, `
		WITH dropped AS (
			DELETE FROM longshore.conversion_task
			WHERE record_id IN (SELECT id FROM longshore.conversion_record WHERE conversion_id = $1))
		UPDATE longshore.conversion SET state = $2 WHERE id = $1`, c.ID, state)
	return err
}

// Task is a range of a record's rows, by position.
type Task struct {
	RecordID, First, Size int64
}

// SaveTasks stores the ranges that a conversion has to write.
func SaveTasks(ctx context.Context, tx pgx.Tx, tasks []Task) error {
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"longshore", "conversion_task"}, []string{"record_id", "first", "size"},
		pgx.CopyFromSlice(len(tasks), func(i int) ([]any, error) {
			return []any{tasks[i].RecordID, tasks[i].First, tasks[i].Size}, nil
		}))
	return err
}

// Tasks lists the ranges that are still to be written.
func (c *Conversion) Tasks(ctx context.Context, tx pgx.Tx) ([]Task, error) {
	rows, _ := tx.Query(ctx, `
		SELECT record_id, first, size FROM longshore.conversion_task JOIN longshore.conversion_record r ON r.id = record_id
		WHERE conversion_id = $1 ORDER BY record_id, first`, c.ID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Task])
}

// Take makes tx the one that writes the range. It reports false if another has written it.
func (t Task) Take(ctx context.Context, tx pgx.Tx) (bool, error) {
	tag, err := tx.Exec(ctx, `DELETE FROM longshore.conversion_task WHERE record_id = $1 AND first = $2`, t.RecordID, t.First)
	return tag.RowsAffected() == 1, err
}

// ConversionsOf lists, oldest first, the conversions that a resource began or,
// under another name, asked for. A name with no step stands for all its steps.
func ConversionsOf(ctx context.Context, tx pgx.Tx, name Name) ([]*Conversion, error) {
	rows, _ := tx.Query(ctx, `
		SELECT DISTINCT r.fingerprint FROM longshore.run r JOIN longshore.step s ON s.id = r.step_id
		WHERE (s.namespace, s.kind, s.name) = ($1, $2, $3) AND $4 IN ('', s.step) AND NOT r.trial`,
		name.Namespace, name.Kind, name.Name, name.Step)
	askedFor, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	all, err := Conversions(ctx, tx)
	return slices.DeleteFunc(all, func(c *Conversion) bool {
		by := c.By
		if name.Step == "" {
			by.Step = ""
		}
		return by != name && !slices.Contains(askedFor, c.Fingerprint)
	}), err
}
