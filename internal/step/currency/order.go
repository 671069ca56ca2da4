package currency

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// findLeading marks the records of the tables in which another's triggers keep a number that is not converted itself.
// Such a table is written first, or a total of its freight and its lines would mix two currencies.
func findLeading(ctx context.Context, tx pgx.Tx, records []*record) error {
	for _, lines := range records {
		if !lines.hasSideEffects() {
			continue
		}
		all, err := effects.Read(ctx, tx, lines.table, nil)
		if err != nil {
			return err
		}
		for _, header := range records {
			keepsTotal := func(e effects.Effect) bool { return keepsTotalOf(header, e) }
			if header.table.OID != lines.table.OID && slices.ContainsFunc(all.On(effects.Update), keepsTotal) {
				header.leads = true
			}
		}
	}
	return nil
}

// keepsTotalOf reports whether an effect may work out an ignored number from an amount of the header that it only reads.
// An amount that it sets must be written last, or one that adds differences would move it twice.
func keepsTotalOf(header *record, e effects.Effect) bool {
	isKept := func(column *catalog.Column) bool {
		return isDecimal(column) && !slices.Contains(header.columns, column) && slices.Contains(e.Sets, column.Name)
	}
	isOnlyRead := func(column *catalog.Column) bool {
		return isExact(column) && slices.Contains(e.Mentions, column.Name) && !slices.Contains(e.Sets, column.Name)
	}
	return slices.Contains(e.Changes, header.table.BareName) &&
		slices.ContainsFunc(header.table.Columns, isKept) && slices.ContainsFunc(header.columns, isOnlyRead)
}
