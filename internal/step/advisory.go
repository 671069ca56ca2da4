package step

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Each lock is first taken again for the transaction, so that it guards the work until that commits.
const releaseAdvisoryLocks = `
	SELECT CASE
	           WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_advisory_xact_lock_shared(key)
	           WHEN objsubid = 1 THEN pg_advisory_xact_lock(key)
	           WHEN mode = 'ShareLock' THEN pg_advisory_xact_lock_shared(classid::int, objid::int)
	           ELSE pg_advisory_xact_lock(classid::int, objid::int) END
	FROM pg_catalog.pg_locks, LATERAL (SELECT classid::bigint << 32 | objid::bigint) whole (key)
	WHERE locktype = 'advisory' AND pid = pg_backend_pid();
	SELECT pg_advisory_unlock_all()`

// endLocksWith makes the session's advisory locks end with tx: neither a commit nor a rollback would
// release them. Behind a pooler only tx is sure to reach that session, so failed work must leave it usable.
func endLocksWith(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(context.WithoutCancel(ctx), releaseAdvisoryLocks)
	return err
}
