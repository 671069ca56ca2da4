package write

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres"
)

// deferredKeys chooses the deferred keys of the tables $1, and if $2 those of all that refers to them, to any depth.
const deferredKeys = `condeferred AND contype <> 't' AND ARRAY[conrelid, confrelid] && ARRAY(
	WITH RECURSIVE written(rel) AS (
		SELECT unnest($1::oid[])
		UNION
		SELECT further.rel FROM written, LATERAL (
			SELECT conrelid FROM pg_constraint WHERE $2 AND confrelid = written.rel
			UNION ALL
			SELECT inhrelid FROM pg_inherits WHERE inhparent = written.rel) AS further(rel))
	TABLE written)`

// flushing returns the statements that make a deferred constraint refuse its own row, rather than a whole commit.
// In Atomic and Exclusive, constraint triggers wait for the end, since they may judge many rows together.
func flushing(ctx context.Context, db *postgres.DB, plan *mapping.Plan, how *strategy.Strategy) ([]postgres.Statement, error) {
	switch {
	case !how.Defers:
		return nil, nil
	case how.WriteMode == v1alpha1.WriteModeChunked && !db.IsTrial():
		return postgres.Statements("SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED"), nil
	}
	var tables []uint32
	for _, table := range plan.WrittenTables() {
		tables = append(tables, table.OID)
	}
	reachesDependants := plan.MayUpdate() || plan.May(row.Delete, row.Merge) || plan.Missing != nil
	var timing postgres.Timing
	err := db.Tx(ctx, func(tx pgx.Tx) (err error) {
		timing, err = postgres.TimingOf(ctx, tx, deferredKeys, tables, reachesDependants)
		return err
	})
	return timing.Settle, err
}
