package bypass

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ErrDumpStarted says that committing rebuilt indexes would break a pg_dump: it took its snapshot, waits
// for our locks, and will then ask for indexes that are gone. It counts as contention. After a rollback
// the same work succeeds, because Rebuild sets nothing aside while a dump runs.
var ErrDumpStarted error = &pgconn.PgError{
	Severity: "ERROR", Code: "40001",
	Message: "a pg_dump started while indexes were being rebuilt, and committing them would break it",
}

// SpareDumps returns ErrDumpStarted if a pg_dump is connected. Rebuild asks at its end;
// a caller that goes on working after it has set something aside asks again just before it commits.
func SpareDumps(ctx context.Context, tx pgx.Tx) error {
	// The server would otherwise answer from its first look in this transaction.
	if _, err := tx.Exec(ctx, "SELECT pg_stat_clear_snapshot()"); err != nil {
		return err
	}
	var dumping bool
	err := tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pg_dump')`).Scan(&dumping)
	if dumping {
		return ErrDumpStarted
	}
	return err
}
