package currency

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// An undo deletes rounding lines, so it must know which of them the application has edited or attached rows to.
// The conversion notes them as it posted them, and the undo leaves those that differ.

// inUTC makes work spell times alike, whatever the session's time zone.
func inUTC(ctx context.Context, tx pgx.Tx, work func() error) error {
	return postgres.WithSetting(ctx, tx, "TimeZone", "UTC", work)
}

// notePosted copies the rounding lines to the record, and notes the rows that triggers have attached to them.
func (r *record) notePosted(ctx context.Context, tx pgx.Tx) error {
	if !r.CopiesLines {
		return nil
	}
	return inUTC(ctx, tx, func() error {
		_, err := tx.Exec(ctx, fmt.Sprintf("UPDATE %s r SET posted = to_jsonb(t.*) FROM %s t WHERE r.added AND %s",
			r.Values(), r.table.Name, r.match(newSide)))
		if err != nil {
			return err
		}
		if r.Attached, err = r.attachedByTriggers(ctx, tx); err != nil {
			return err
		}
		return r.SaveLayout(ctx, tx)
	})
}

// attachedByTriggers looks only in the tables that the triggers add rows to.
// The application can write to others between the commits of a Chunked conversion.
func (r *record) attachedByTriggers(ctx context.Context, tx pgx.Tx) (sums []string, _ error) {
	all, err := r.effects(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, key := range r.table.ReferencedBy {
		if !key.TableReadable {
			continue
		}
		children, err := catalog.Describe(ctx, tx, key.Table)
		if err != nil {
			return nil, err
		}
		if !all.MayInsertInto(children.BareName) {
			continue
		}
		sum, err := r.attachedChecksum(ctx, tx, key)
		if err != nil {
			return nil, err
		}
		sums = append(sums, sum)
	}
	return sums, nil
}

// attachedRows is a FROM list of the rounding lines, each with the rows `child` that refer to it by the key.
func (r *record) attachedRows(key catalog.ForeignKey) string {
	return fmt.Sprintf("%s r JOIN %s t ON r.added AND %s JOIN %s child ON %s",
		r.Values(), key.ParentFrom(), r.match(newSide), key.From(), key.Refers("child", "t"))
}

// attachedChecksum is empty if no row refers to a rounding line by the key.
func (r *record) attachedChecksum(ctx context.Context, tx pgx.Tx, key catalog.ForeignKey) (sum string, _ error) {
	query := "SELECT concat(sum(hashtextextended(to_jsonb(child.*)::text, 0))) FROM " + r.attachedRows(key)
	err := tx.QueryRow(ctx, query).Scan(&sum)
	return sum, err
}

// leaveLinesInUse sets aside the rounding lines that have been edited, or that have the application's rows attached.
func (r *record) leaveLinesInUse(ctx context.Context, tx pgx.Tx) (left int64, _ error) {
	if !r.AddsLines {
		return 0, nil
	}
	if lines, err := countRows(ctx, tx, r.Values()+" WHERE added"); err != nil || lines == 0 {
		return 0, err
	}
	leave := func(from string) error {
		var places []pgtype.TID
		if err := tx.QueryRow(ctx, "SELECT array_agg(r.ctid) FROM "+from).Scan(&places); err != nil {
			return err
		}
		moved, err := r.setAside(ctx, tx, places)
		left += moved
		return err
	}
	err := inUTC(ctx, tx, func() error {
		keys, err := r.keysInUse(ctx, tx)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if err := leave(r.attachedRows(key)); err != nil {
				return err
			}
		}
		if !r.CopiesLines {
			return nil
		}
		return leave(fmt.Sprintf("%s r JOIN %s t ON %s WHERE r.posted IS NOT NULL AND %s",
			r.Values(), r.table.Name, r.match(newSide), r.isEdited()))
	})
	return left, err
}

// keysInUse lists the foreign keys by which the application's rows may refer to rounding lines.
func (r *record) keysInUse(ctx context.Context, tx pgx.Tx) (keys []catalog.ForeignKey, _ error) {
	for _, key := range r.table.ReferencedBy {
		if !key.TableReadable {
			if key.OnDelete == catalog.NoAction || key.OnDelete == catalog.Restrict {
				continue // The server refuses the delete if it has to.
			}
			return nil, fault.New(fault.PermissionDenied, "this role cannot read all of %s, whose rows may be lost with "+
				"the rounding lines of %s; use a role that can", key.Table, r.table.Name)
		}
		sum, err := r.attachedChecksum(ctx, tx, key)
		if err != nil {
			return nil, err
		}
		if sum == "" {
			continue
		}
		children, err := catalog.Describe(ctx, tx, key.Table)
		if err != nil {
			return nil, err
		}
		// The rows that triggers attached may go, unless others can be attached to them in turn.
		if !slices.Contains(r.Attached, sum) || len(children.ReferencedBy) > 0 {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// isEdited is whether rounding line t differs from its copy. A column that is newer than the copy must be empty, or hold its default.
func (r *record) isEdited() string {
	var differences []string
	for _, column := range r.table.Columns {
		if column.Generated != "" || isTimeStamp(column) || slices.Contains(r.columns, column) {
			continue
		}
		initial := "NULL"
		if column.ConstantDefault {
			initial = "to_jsonb(" + asColumn(column, "("+column.Default+")") + ")"
		}
		differences = append(differences, fmt.Sprintf("coalesce(to_jsonb(t.%s), 'null') <> coalesce(r.posted -> %s, %s, 'null')",
			quoted(column), postgres.Literal(column.Name), initial))
	}
	return anyOf(differences)
}

// isTimeStamp reports whether a trigger keeps a time in the column. A later conversion and its undo change that too.
func isTimeStamp(column *catalog.Column) bool {
	return column.SetByTrigger && (column.Type.OID == pgtype.TimestampOID || column.Type.OID == pgtype.TimestamptzOID)
}
