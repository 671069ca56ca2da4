package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
)

// Restoring a line may make a trigger change a header that the undo leaves, and give it the old currency under the new label.
// So the rows that are left get records too, with their present values on both sides, and are put right with the others.

// recordLeft makes those records. Call it before writing, and dropLeft afterwards.
func recordLeft(ctx context.Context, tx pgx.Tx, records []*record, reversals []Reversal) (left []*record, _ error) {
	if undisturbed(records) {
		return nil, nil
	}
	for i, r := range records {
		if reversals[i].Changed == 0 && reversals[i].Gone == 0 {
			continue
		}
		layout := ledger.RecordLayout{Key: r.Key, Columns: r.Columns, Labelled: r.Labelled, LabelInKey: r.LabelInKey, Partial: true}
		copied := *r
		copied.Record = &ledger.Record{ID: r.ID, RecordLayout: layout}
		copied.isLeft = true
		query := r.leftQuery(records, stillValid(ctx, tx, r.table, r.Where), reversals[i].To)
		err := readingOnce(ctx, tx, func() error {
			_, err := tx.Exec(ctx, "CREATE TABLE "+copied.Values()+" AS "+query)
			return err
		})
		if err != nil {
			return nil, err
		}
		left = append(left, &copied)
	}
	return left, nil
}

// leftQuery gives the rows that were set aside, and the others that are taken to be in the new currency.
// Array `kept` marks the values that one of the records is to restore.
func (r *record) leftQuery(records []*record, where, to string) string {
	var list selectList
	for i, column := range r.key {
		list.add(fmt.Sprintf("key_%d", i+1), asKey(column, "t."+quoted(column)))
	}
	var restored []string
	for i, column := range r.columns {
		list.add(oldSide.of(i), asValue(column, "t."+quoted(column)))
		list.add(newSide.of(i), asValue(column, "t."+quoted(column)))
		restored = append(restored, r.isRestored(column.Name, records))
	}
	list.add("kept", "ARRAY["+strings.Join(restored, ", ")+"]")
	if r.Labelled {
		where = "old." + quoted(r.label()) + "::text = " + postgres.Literal(to)
	}
	return fmt.Sprintf(`
		SELECT * FROM (
			SELECT %[1]s FROM (SELECT * FROM %[2]s AS old WHERE %[3]s) t
			UNION
			SELECT %[1]s FROM %[2]s t JOIN %[4]s r ON %[5]s
		) candidates WHERE false = ANY (kept)`,
		&list, r.table.Name, where, r.changed(), r.match(newSide))
}

// isRestored is whether one of the records has that column of row t, or is to remove t as a rounding line.
func (r *record) isRestored(column string, records []*record) string {
	var tests []string
	for _, other := range records {
		if other.table.OID != r.table.OID {
			continue
		}
		has := "NOT " + other.original()
		if at := slices.Index(other.Columns, column); at >= 0 {
			has = other.unlessKept(at, "true", "false")
		}
		tests = append(tests, fmt.Sprintf("EXISTS (SELECT FROM %s r WHERE %s AND %s)", other.Values(), other.match(newSide), has))
	}
	return anyOf(tests)
}

func dropLeft(ctx context.Context, tx pgx.Tx, left []*record) error {
	for _, r := range left {
		if _, err := tx.Exec(ctx, "DROP TABLE "+r.Values()); err != nil {
			return err
		}
	}
	return nil
}
