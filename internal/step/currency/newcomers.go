package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
)

// noteNewcomers records the rows that came after the conversion. With no currencyColumn they
// may be in either currency, and once the record is gone, nothing else would set them apart.
func noteNewcomers(ctx context.Context, tx pgx.Tx, conversion *ledger.Conversion, r *record) error {
	if r.Labelled {
		return nil
	}
	conversions, err := ledger.Conversions(ctx, tx)
	if err != nil {
		return err
	}
	var key selectList
	for i, column := range r.key {
		key.add(fmt.Sprintf("key_%d", i+1), asKey(column, "t."+quoted(column)))
	}
	unrecorded := []string{"true"}
	for _, other := range conversions {
		for _, stored := range other.Records {
			if stored.From == r.From && stored.Of(r.table.Name) && slices.Equal(stored.Key, r.Key) {
				unrecorded = append(unrecorded, fmt.Sprintf("NOT EXISTS (SELECT FROM %s r WHERE %s)", stored.Values(), r.sameKey()))
			}
		}
	}
	query := fmt.Sprintf("SELECT %s FROM (SELECT * FROM %s AS old WHERE %s) t WHERE %s",
		&key, r.table.Name, stillValid(ctx, tx, r.table, r.Where), strings.Join(unrecorded, " AND "))
	if found, err := countRows(ctx, tx, "("+query+") found"); err != nil || found == 0 {
		return err
	}
	newcomers := &ledger.Record{Table: r.table.Name, Relation: r.table.OID}
	newcomers.RecordLayout = ledger.RecordLayout{From: r.From, Key: r.Key, Columns: r.Columns, Newcomers: true}
	if err := conversion.Add(ctx, tx, newcomers); err != nil {
		return err
	}
	err = readingOnce(ctx, tx, func() error {
		_, err := tx.Exec(ctx, "CREATE TABLE "+newcomers.Values()+" AS "+query)
		return err
	})
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "ALTER TABLE "+newcomers.Values()+" REPLICA IDENTITY FULL")
	return err
}

// isNewcomer is whether the row is among those that an undo found added since its conversion.
func (h *history) isNewcomer(stored *ledger.Record) (string, error) {
	e := h.scan.entry
	if !stored.Of(e.Table) || e.Labelled || !e.sharesAmount(stored) {
		return "", nil
	}
	r, err := openRecord(stored, e.table)
	if err != nil {
		return "", err
	}
	alias := fmt.Sprintf("newcomers_%d", r.ID)
	h.scan.joins = append(h.scan.joins, fmt.Sprintf("LEFT JOIN %s %s ON %s", r.Values(), alias, h.sameKey(r, alias)))
	return alias + ".key_1 IS NOT NULL", nil
}
