package currency

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Forget drops what conversions recorded of the tables and partitions that tx is about to empty.
func Forget(ctx context.Context, tx pgx.Tx, emptied []string) error {
	conversions, err := ledger.Conversions(ctx, tx)
	if err != nil || len(conversions) == 0 {
		return err
	}
	rows, _ := tx.Query(ctx, `
		SELECT DISTINCT `+catalog.QualifiedName("pg_partition_root(part)")+`
		FROM unnest($1::text[]::regclass[]) part WHERE pg_partition_root(part) <> part`, emptied)
	roots, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	for _, conversion := range conversions {
		for _, stored := range conversion.Records {
			if slices.ContainsFunc(emptied, stored.Of) {
				err = stored.Forget(ctx, tx)
			} else if root := slices.IndexFunc(roots, stored.Of); root >= 0 {
				err = forgetPartitions(ctx, tx, stored, roots[root], emptied)
			}
			if err != nil {
				return err
			}
		}
	}
	return ledger.ForgetMoved(ctx, tx, emptied)
}

func forgetPartitions(ctx context.Context, tx pgx.Tx, stored *ledger.Record, root string, partitions []string) error {
	table, err := catalog.Describe(ctx, tx, root)
	if err != nil {
		return err
	}
	r, err := openRecord(stored, table)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, fmt.Sprintf("DELETE FROM %s r USING %s t WHERE %s AND t.tableoid = ANY ($1::text[]::regclass[])",
		r.Values(), table.Name, r.match(newSide)), partitions)
	return err
}
