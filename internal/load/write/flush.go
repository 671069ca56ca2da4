package write

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/row"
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

// prepareFlush decides how a deferred constraint is made to refuse its own row,
// rather than a whole commit. In one transaction, constraint triggers wait for
// its end, since they may judge many rows together.
func (w *Writer) prepareFlush(ctx context.Context) error {
	if !w.Whole {
		if w.Plan.MayDefer() {
			w.flush = postgres.Statements("SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED")
		}
		return nil
	}
	tables := []uint32{w.Plan.Table.OID}
	for _, lookup := range w.Plan.Lookups {
		if lookup.OnMissing == v1alpha1.ActionCreate {
			tables = append(tables, lookup.Searches[0].Table.OID)
		}
	}
	return w.DB.Tx(ctx, func(tx pgx.Tx) error {
		timing, err := postgres.TimingOf(ctx, tx, deferredKeys, tables, w.Plan.MayUpdate() || w.Plan.May(row.Delete, row.Merge))
		w.flush = timing.Settle
		return err
	})
}

func (w *Writer) flushing() []postgres.Statement {
	if w.keysAside {
		return nil
	}
	return w.flush
}
