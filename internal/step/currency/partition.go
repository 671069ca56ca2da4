package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// reachOf is SQL for whether row `old` of the entry's table may be one of a record's, or "" if none can be.
// Converted rows come under another table's name when a partition is attached or detached.
func reachOf(ctx context.Context, tx pgx.Tx, stored *ledger.Record, e *entry) (reach, doubt string, err error) {
	if stored.Of(e.Table) {
		return "true", "", nil
	}
	var attached, mayHaveLost bool
	err = tx.QueryRow(ctx, `
		SELECT $1::oid IN `+catalog.Tree("$2::oid")+`, NOT EXISTS (SELECT FROM pg_class WHERE oid = $1 AND relkind <> 'p')`,
		stored.Relation, e.table.OID).Scan(&attached, &mayHaveLost)
	switch {
	case err != nil:
		return "", "", err
	case attached:
		return "(old.tableoid IN " + catalog.Tree(fmt.Sprint(stored.Relation)) + ")", "", nil
	case mayHaveLost:
		return reachOfDetached(ctx, tx, stored, e)
	}
	return "", "", nil
}

// reachOfDetached is for the record of a table that is partitioned, or is gone. The catalog does not remember
// what was a partition, so the rows must show it: they have left that table, and hold the amounts that it was given.
func reachOfDetached(ctx context.Context, tx pgx.Tx, stored *ledger.Record, e *entry) (reach, doubt string, err error) {
	converted, err := holdsConverted(ctx, tx, stored, e.table)
	if err != nil || converted == "" {
		return "", "", err
	}
	var sameKey []string
	for i, name := range stored.Key {
		sameKey = append(sameKey, fmt.Sprintf("t.%s::text = r.key_%d::text", postgres.Ident(name), i+1))
	}
	pairing := strings.Join(sameKey, " AND ")
	left := "true"
	if stored.Renamed != "" {
		left = "NOT EXISTS (SELECT FROM " + stored.Renamed + " t WHERE " + pairing + ")"
	}
	var shared, moved, convertedRows int64
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT (SELECT count(*) FROM %[1]s r JOIN %[2]s t ON %[3]s), count(*), count(*) FILTER (WHERE %[5]s)
		FROM %[1]s r JOIN %[2]s t ON %[3]s WHERE %[4]s`,
		stored.Values(), e.Table, pairing, left, converted)).Scan(&shared, &moved, &convertedRows)
	switch {
	case err != nil || convertedRows == 0:
		return "", "", err
	case moved == shared && 2*convertedRows >= moved:
		return "true", "", nil
	}
	return "", fmt.Sprintf("%s: the amounts of %s are those that a conversion gave to %s, and may have come from there; "+
		"narrow where or, if all are in %s, convert them with `longshore rerun`",
		e.Table, humanize.Of(convertedRows, "row"), stored.Table, e.from), nil
}

// holdsConverted is SQL for whether row t of a table holds an amount that the record's row r changed.
// It is "" if the table does not have the record's columns.
func holdsConverted(ctx context.Context, tx pgx.Tx, stored *ledger.Record, table *catalog.Table) (string, error) {
	have := names(table.Columns)
	if slices.ContainsFunc(slices.Concat(stored.Key, stored.Columns), func(name string) bool { return !slices.Contains(have, name) }) {
		return "", nil
	}
	values, err := catalog.Describe(ctx, tx, stored.Values())
	if err != nil {
		return "", err
	}
	var holds []string
	for i, name := range stored.Columns {
		column := table.Columns[slices.Index(have, name)]
		recorded, err := values.Column(newSide.of(i))
		if err != nil {
			return "", err
		}
		if isExact(column) && isExact(recorded) {
			holds = append(holds, fmt.Sprintf("t.%s::numeric = r.%s AND r.%[2]s IS DISTINCT FROM r.%s",
				quoted(column), newSide.of(i), oldSide.of(i)))
		}
	}
	return strings.Join(holds, " OR "), nil
}
