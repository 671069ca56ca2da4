package worker

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/postgres"
)

const tooManyConnections = "53300"

// explainConnectionLimit says what to do about a connection that the server had no room for.
// Where the limit itself is below what the task needs, no wait for other clients would help, so the failure is final.
func (w *Worker) explainConnectionLimit(ctx context.Context, task protocol.Task, failure error) error {
	if postgres.Code(failure) != tooManyConnections {
		return failure
	}
	var needed int32
	for _, step := range task.Steps {
		needed = max(needed, step.Tuning().Threads+1)
	}
	if limit := w.connectionLimit(ctx); limit > 0 && limit < needed {
		advice := fmt.Sprintf("raise the limit, or set threads: %d", limit-1)
		if limit == 1 {
			advice = "raise the limit to 2 or more, and set threads to one less"
		}
		return fault.New("TooFewConnections",
			"this step needs %d connections, one for each of its threads and one for the ledger, but the CONNECTION LIMIT is %d: %s",
			needed, limit, advice)
	}
	return fmt.Errorf("%w; this step needs %d connections, and fewer with lower threads", failure, needed)
}

// connectionLimit returns the lower of the role's and the database's limits, or 0 if none is known.
func (w *Worker) connectionLimit(ctx context.Context) int32 {
	w.connecting.Lock()
	db := w.db
	w.connecting.Unlock()
	if db == nil {
		return 0
	}
	var limit int32
	// With no answer, the failure stands as one that may pass.
	_ = db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT coalesce(least(nullif(rolconnlimit, -1), nullif(datconnlimit, -1)), 0)
			FROM pg_catalog.pg_roles, pg_catalog.pg_database
			WHERE rolname = session_user AND NOT rolsuper AND datname = current_database()`).Scan(&limit)
	})
	return limit
}
