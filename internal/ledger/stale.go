package ledger

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

// A worker that is frozen, or cut off without the server's knowing, leaves its transactions open with their locks.
// Those that could hold up a takeover end by themselves, after a short silence. The rest may be silent for long
// with good reason, so they carry their claim's epoch, and whoever sees that it has passed ends them.
// A trial and an assistant raise no epoch, so theirs carry the holder of a lease or a share, which must show signs of life.

// longestSilence is how long the server waits for the next statement of a transaction that could hold up a takeover.
var longestSilence = 10 * time.Second

// limitSilence is an SQL expression that holds until its transaction ends.
func limitSilence() string {
	return "set_config('idle_in_transaction_session_timeout', '" + strconv.FormatInt(longestSilence.Milliseconds(), 10) + "', true)"
}

// markClass, with a step's id, makes the class of the advisory lock that marks a transaction.
const markClass = 0x6c736570

// Mark returns a view of db whose transactions EndStale ends once the step has been taken over.
func (c *Claim) Mark(db *postgres.DB) *postgres.DB {
	if c.trial {
		return db
	}
	return db.Beginning(fmt.Sprintf("SELECT pg_advisory_xact_lock_shared(%d, %d)", int32(markClass^c.stepID), int32(c.epoch)))
}

// holderClass is the class of the advisory lock that marks a transaction with a holder.
const holderClass = 0x4c53484f

func markWith(db *postgres.DB, holder string) *postgres.DB {
	return db.Beginning(fmt.Sprintf("SELECT pg_advisory_xact_lock_shared(%d, hashtext(%s))", holderClass, postgres.Literal(holder)))
}

// Mark returns a view of db whose transactions EndStale ends once a trial's lease has lapsed.
func (l *Lease) Mark(db *postgres.DB) *postgres.DB {
	if !l.claim.trial {
		return db
	}
	return markWith(db, l.holder)
}

// Mark is Claim.Mark, and also holds once the share is taken back or its assistant has fallen silent.
func (s *Share) Mark(db *postgres.DB) *postgres.DB { return markWith(s.Claim.Mark(db), s.holder) }

// EndStale ends the connections whose transaction has lost its claim, lease or share, and keeps another waiting.
func (c *Claim) EndStale(ctx context.Context) (ended int64, err error) {
	err = c.db.Tx(ctx, func(tx pgx.Tx) error {
		// pg_locks is costly for a busy server, and is not read unless something waits.
		return tx.QueryRow(ctx, `
			WITH blocking AS MATERIALIZED (
				SELECT unnest(pg_blocking_pids(pid)) AS pid FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event_type = 'Lock'
				    AND application_name = current_setting('application_name')),
			alive AS (
				SELECT holder FROM longshore.lease WHERE NOT evicted AND expires > clock_timestamp()
				UNION ALL
				SELECT holder FROM longshore.share WHERE touched > clock_timestamp() - $3::interval),
			stale AS MATERIALIZED (
				SELECT DISTINCT pid
				FROM pg_locks l
				JOIN pg_stat_activity a USING (pid)
				WHERE EXISTS (SELECT FROM blocking) AND pid IN (TABLE blocking) AND l.locktype = 'advisory' AND l.objsubid = 2
				  AND a.datname = current_database()
				  AND CASE WHEN l.classid::bigint = $2 THEN NOT EXISTS (SELECT FROM alive WHERE hashtext(holder) = l.objid::int)
				      ELSE EXISTS (SELECT FROM longshore.step s
				          WHERE s.id = l.classid::bigint # $1 AND l.objid::bigint < s.epoch) END)
			SELECT count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM stale`, markClass, holderClass, longestSilence).Scan(&ended)
	})
	return ended, err
}
