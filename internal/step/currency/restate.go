package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
)

// restate works out the totals of the entry's earlier records anew, so that an audit counts no amount twice.
// All the entries must be captured.
func (h *history) restate(ctx context.Context, tx pgx.Tx, entries entryList) error {
	e := h.scan.entry
	var records []*record
	for _, r := range h.earlier {
		records = append(records, &r.record)
	}
	for _, other := range entries {
		if other.Table == e.Table && other.From == e.From {
			records = append(records, &other.record)
		}
	}
	for at, r := range h.earlier {
		for i, column := range r.columns {
			if !r.Of(e.Table) || !isExact(column) {
				continue
			}
			total, err := r.remainingTotal(ctx, tx, i, records[at+1:])
			if err != nil {
				return err
			}
			e.Restated = append(e.Restated, total)
		}
	}
	return e.SaveLayout(ctx, tx)
}

// remainingTotal adds up columns[i] over the rows that are still in the table, and whose amount no later record has.
func (r *record) remainingTotal(ctx context.Context, tx pgx.Tx, i int, later []*record) (ledger.Total, error) {
	remains := []string{r.sameKey()}
	for _, other := range later {
		if at := slices.Index(other.Columns, r.Columns[i]); at >= 0 {
			remains = append(remains, fmt.Sprintf("NOT EXISTS (SELECT FROM %s r WHERE %s AND %s)",
				other.Values(), other.sameKey(), other.unlessKept(at, "true", "false")))
		}
	}
	total := ledger.Total{Record: r.ID, Table: r.Table, Column: r.Columns[i]}
	err := tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE %s), coalesce(sum(%s), 0)::text, coalesce(sum(%s), 0)::text FROM %s r
		WHERE %s AND EXISTS (SELECT FROM %s t WHERE %s)`,
		r.original(), oldSide.of(i), newSide.of(i), r.Values(),
		r.unlessKept(i, "true", "false"), r.table.Name, strings.Join(remains, " AND ")),
	).Scan(&total.Rows, &total.Before, &total.After)
	return total, err
}
