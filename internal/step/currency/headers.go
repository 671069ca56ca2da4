package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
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
func (j *judge) countStranded(ctx context.Context, tx pgx.Tx, e *entry, fed bool) (stranded int64, _ error) {
	if e.CurrencyFrom == "" {
		return 0, nil
	}
	k, err := j.kinOf(ctx, tx, e)
	if err != nil {
		return 0, err
	}
	uncovered := fmt.Sprintf("(SELECT * FROM %s AS old WHERE %s AND %s)", e.Table, e.whereIn(e.to), e.holdsMoney())
	var known int64
	for _, own := range k.own {
		uncovered = fmt.Sprintf("(SELECT * FROM %s t WHERE NOT EXISTS (SELECT FROM %s r WHERE %s))", uncovered, own.Values(), own.sameKey())
		known = max(known, own.Uncovered)
	}
	if e.Uncovered, err = countRows(ctx, tx, uncovered+" line"); err != nil {
		return 0, err
	}
	// Where no foreign key leads to a converted header, only the number of such rows tells.
	var added int64
	if fed && len(k.headers) == 0 {
		added = e.Uncovered - known
	}
	var underConverted []string
	for _, header := range k.headers {
		cameAlong := slices.ContainsFunc(k.own, func(own record) bool { return own.Where == e.whereIn(header.From) })
		switch keys := keysTo(e.table, header.table); {
		case cameAlong && !fed:
		case len(keys) == 0 && cameAlong:
			added = max(added, e.Uncovered-known)
		case len(keys) == 0:
			added = e.Uncovered
		default:
			for _, key := range keys {
				underConverted = append(underConverted,
					fmt.Sprintf("SELECT %s FROM %s line WHERE EXISTS (SELECT FROM %s t JOIN %s r ON %s WHERE %s)",
						e.lineChecksum(key), uncovered, header.table.Name, header.Values(), header.sameKey(), key.Refers("line", "t")))
			}
		}
	}
	if stranded, err = e.countUnanswered(ctx, tx, underConverted, k.own); err != nil {
		return 0, err
	}
	return min(max(stranded, added), e.Uncovered), nil
}

// lineChecksum is SQL for a hash of what an answer about row `line` rests on: its key, its header and its amounts.
func (e *entry) lineChecksum(header catalog.ForeignKey) string {
	var values []string
	for _, name := range slices.Concat(e.Key, header.Columns, e.Columns) {
		values = append(values, "line."+postgres.Ident(name))
	}
	return "hashtextextended(ROW(" + strings.Join(values, ", ") + ")::text, 0)"
}

// countUnanswered counts the lines whose checksums the queries give, unless a rerun has answered for just those.
// It notes them in the entry's record, which is stored only if the step gets past its doubts.
func (e *entry) countUnanswered(ctx context.Context, tx pgx.Tx, queries []string, own []record) (rows int64, _ error) {
	if len(queries) == 0 {
		return 0, nil
	}
	query := "SELECT count(*), concat(sum(checksum)) FROM (" + strings.Join(queries, " UNION ALL ") + ") lines (checksum)"
	err := readingOnce(ctx, tx, func() error { return tx.QueryRow(ctx, query).Scan(&rows, &e.Answered) })
	if err != nil || slices.ContainsFunc(own, func(r record) bool { return r.Answered == e.Answered }) {
		return 0, err
	}
	return rows, nil
}

func keysTo(lines, headers *catalog.Table) []catalog.ForeignKey {
	return slices.DeleteFunc(slices.Clone(lines.ForeignKeys), func(key catalog.ForeignKey) bool { return key.Parent != headers.Name || key.Temporal })
}

func countRows(ctx context.Context, tx pgx.Tx, from string) (rows int64, _ error) {
	err := readingOnce(ctx, tx, func() error { return tx.QueryRow(ctx, "SELECT count(*) FROM "+from).Scan(&rows) })
	return rows, err
}

// leaveWithHeaders has an undo leave the lines that would still name the new currency, since it leaves their header.
// leaving lists the records of which it leaves any row.
func leaveWithHeaders(ctx context.Context, tx pgx.Tx, lines *record, all, leaving []*record, to string) (left int64, _ error) {
	if lines.CurrencyFrom == "" {
		return 0, nil
	}
	reading, err := effects.ReadingOf(ctx, tx, lines.CurrencyFrom)
	isHeader := func(r *record) bool { return r.Labelled && slices.Contains(reading.Tables, r.table.BareName) }
	if err != nil || !slices.ContainsFunc(leaving, isHeader) {
		return 0, err
	}
	// To see which they are, the other headers get their old labels for a moment.
	rehearsal, err := tx.Begin(ctx)
	if err != nil {
		return 0, err
	}
	for _, header := range slices.DeleteFunc(slices.Clone(all), func(r *record) bool { return !isHeader(r) }) {
		label := asColumn(header.label(), "r."+oldSide.of(len(header.columns)-1))
		_, err := tx.Exec(ctx, fmt.Sprintf("UPDATE %s t SET %s = %s FROM %s r WHERE %s AND %s",
			header.table.Name, quoted(header.label()), label, header.Values(), header.match(newSide), header.original()))
		if err != nil {
			return 0, err
		}
	}
	var places []pgtype.TID
	err = readingOnce(ctx, tx, func() error {
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT array_agg(r.ctid) FROM %s r JOIN (SELECT * FROM %s AS old WHERE %s::text = $1) t ON %s",
			lines.Values(), lines.table.Name, postgres.Expression(lines.CurrencyFrom), lines.sameKey()), to).Scan(&places)
	})
	if err = cmp.Or(err, rehearsal.Rollback(ctx)); err != nil {
		return 0, err
	}
	return lines.setAside(ctx, tx, places)
}
