package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A row is stranded if currencyFrom gives the new currency only because its header was converted, and it was not.
// The application writes such lines in the new currency. But one that an import adds may be in the old.

// countStranded counts them. It gives 0 where only the application can have written them.
func (j *judge) countStranded(ctx context.Context, tx pgx.Tx, e *entry, fed bool) (rows int64, _ error) {
	if e.spec.CurrencyFrom == "" {
		return 0, nil
	}
	reading, err := effects.ReadingOf(ctx, tx, e.spec.CurrencyFrom)
	if err != nil {
		return 0, err
	}
	var converted, relabelled []string
	for _, stored := range j.recordsTo(e.to) {
		isOwn := stored.Of(e.Table) && slices.ContainsFunc(e.Columns, func(name string) bool { return slices.Contains(stored.Columns, name) })
		if !isOwn && !stored.Labelled {
			continue
		}
		table, err := convertedTable(ctx, tx, stored)
		if err != nil {
			return 0, err
		}
		if table == nil || !isOwn && !slices.Contains(reading.Tables, table.BareName) {
			continue
		}
		r, err := openRecord(stored, table)
		if err != nil {
			return 0, err
		}
		if isOwn {
			converted = append(converted, fmt.Sprintf("EXISTS (SELECT FROM %s r WHERE %s)", r.Values(), r.sameKey()))
		} else if r.Rows > 0 {
			relabelled = append(relabelled, hasHeaderIn(e, r))
		}
	}
	if len(relabelled) == 0 || len(converted) > 0 && !fed {
		return 0, nil
	}
	named := fmt.Sprintf("(SELECT * FROM %s AS old WHERE %s AND %s = $1 AND %s)",
		e.Table, postgres.Expression(cmp.Or(e.spec.Where, "true")), e.currency(), e.holdsMoney())
	unconverted := named
	for _, condition := range converted {
		unconverted = "(SELECT * FROM " + unconverted + " t WHERE NOT " + condition + ")"
	}
	err = tx.QueryRow(ctx, "SELECT count(*) FROM "+unconverted+" line WHERE "+anyOf(relabelled), e.to).Scan(&rows)
	return rows, err
}

// recordsTo returns the records of the standing conversions to a currency.
func (j *judge) recordsTo(currency string) (records []*ledger.Record) {
	for _, conversion := range j.earlier {
		if conversion.To == currency && conversion.State != ledger.Undone {
			records = append(records, conversion.Records...)
		}
	}
	return slices.DeleteFunc(records, func(r *ledger.Record) bool { return r.Newcomers })
}

// hasHeaderIn is SQL for whether the row called line refers to a row of the record. With no foreign key to tell, any row may.
func hasHeaderIn(e *entry, header record) string {
	var refers []string
	for _, key := range e.table.ForeignKeys {
		if key.Parent == header.table.Name && !key.Temporal {
			refers = append(refers, fmt.Sprintf("EXISTS (SELECT FROM %s t JOIN %s r ON %s WHERE %s)",
				header.table.Name, header.Values(), header.sameKey(), key.Refers("line", "t")))
		}
	}
	return cmp.Or(strings.Join(refers, " OR "), "true")
}
