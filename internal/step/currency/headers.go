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

// With currencyFrom, a line's currency changes when its header's does, whether or not its own amounts have.
// This file keeps the two together.

// kin is the standing records, to one currency, that bear on an entry with currencyFrom.
type kin struct {
	// own are those of its amounts, and headers those that changed a label which currencyFrom reads.
	own, headers []record
}

func (j *judge) kinOf(ctx context.Context, tx pgx.Tx, e *entry) (k kin, _ error) {
	reading, err := effects.ReadingOf(ctx, tx, e.spec.CurrencyFrom)
	if err != nil {
		return k, err
	}
	for _, stored := range j.recordsTo(e.to) {
		isOwn := stored.Of(e.Table) && e.sharesAmount(stored)
		if !isOwn && (!stored.Labelled || stored.Rows == 0) {
			continue
		}
		table, err := convertedTable(ctx, tx, stored)
		if err != nil {
			return k, err
		}
		if table == nil || !isOwn && !slices.Contains(reading.Tables, table.BareName) {
			continue
		}
		r, err := openRecord(stored, table)
		if err != nil {
			return k, err
		}
		if isOwn {
			k.own = append(k.own, r)
		} else {
			k.headers = append(k.headers, r)
		}
	}
	return k, nil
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

// countStranded counts the rows that name the new currency, though no conversion has covered them, and that may be in the old.
// The application writes the new one. So such a row was either there when its header was converted alone, or was fed.
func (j *judge) countStranded(ctx context.Context, tx pgx.Tx, e *entry, fed bool) (int64, error) {
	if e.spec.CurrencyFrom == "" {
		return 0, nil
	}
	k, err := j.kinOf(ctx, tx, e)
	if err != nil {
		return 0, err
	}
	var suspects []string
	for _, header := range k.headers {
		cameAlong := func(own record) bool { return own.Where == e.whereIn(header.From) }
		if fed || !slices.ContainsFunc(k.own, cameAlong) {
			suspects = append(suspects, cmp.Or(hasHeaderIn(&e.record, &header, header.Values()), "true"))
		}
	}
	uncovered := fmt.Sprintf("(SELECT * FROM %s AS old WHERE %s AND %s)", e.Table, e.whereIn(e.to), e.holdsMoney())
	var known int64
	for _, own := range k.own {
		uncovered = fmt.Sprintf("(SELECT * FROM %s t WHERE NOT EXISTS (SELECT FROM %s r WHERE %s))", uncovered, own.Values(), own.sameKey())
		known = max(known, own.Uncovered)
	}
	if err := tx.QueryRow(ctx, "SELECT count(*) FROM "+uncovered+" line").Scan(&e.Uncovered); err != nil {
		return 0, err
	}
	if len(k.headers) == 0 && fed { // Something else changed the label, so only their number tells.
		return max(0, e.Uncovered-known), nil
	}
	var rows int64
	err = tx.QueryRow(ctx, "SELECT count(*) FROM "+uncovered+" line WHERE "+anyOf(suspects)).Scan(&rows)
	return rows, err
}

// hasHeaderIn is SQL for whether the row called line refers to a header in values, a table like the header's record.
// It is empty if there is no foreign key to tell.
func hasHeaderIn(lines, header *record, values string) string {
	var refers []string
	for _, key := range lines.table.ForeignKeys {
		if key.Parent == header.table.Name && !key.Temporal {
			refers = append(refers, fmt.Sprintf("EXISTS (SELECT FROM %s t JOIN %s r ON %s WHERE %s)",
				header.table.Name, values, header.sameKey(), key.Refers("line", "t")))
		}
	}
	return strings.Join(refers, " OR ")
}

// headersOf returns those of a conversion's records from which the lines may take their currency.
func headersOf(lines *record, all []*record) []*record {
	return slices.DeleteFunc(slices.Clone(all), func(header *record) bool {
		return lines.CurrencyFrom == "" || !header.Labelled || header.From != lines.From || header == lines
	})
}

// relabelledByUndo is SQL for whether row `old` names the new currency only until an undo has restored its header.
func relabelledByUndo(lines *record, all []*record, to string) string {
	var headers []string
	for _, header := range headersOf(lines, all) {
		headers = append(headers, cmp.Or(hasHeaderIn(lines, header, header.Values()), "true"))
	}
	if headers == nil {
		return "false"
	}
	return fmt.Sprintf("%s::text = %s AND EXISTS (SELECT FROM (SELECT old.*) line WHERE %s)",
		postgres.Expression(lines.CurrencyFrom), postgres.Literal(to), anyOf(headers))
}

// leaveWithHeaders has an undo leave the lines of the headers that it leaves. They would pass for the new currency.
func leaveWithHeaders(ctx context.Context, tx pgx.Tx, lines *record, all []*record) (left int64, _ error) {
	for _, header := range headersOf(lines, all) {
		isLeft := hasHeaderIn(lines, header, header.changed())
		if isLeft == "" {
			continue
		}
		moved, err := execute(ctx, tx, fmt.Sprintf(`
			WITH moved AS (DELETE FROM %s r USING (SELECT * FROM %s line WHERE %s) t WHERE %s RETURNING r.*)
			INSERT INTO %s TABLE moved`, lines.Values(), lines.table.Name, isLeft, lines.sameKey(), lines.changed()))
		if err != nil {
			return 0, err
		}
		left += moved
	}
	return left, nil
}
