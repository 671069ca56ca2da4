package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
)

// leaseLock is the advisory lock under which one worker at a time takes leases.
const leaseLock = 0x6c736c65617365

// Lease is a claim's hold on a set of names, all or none.
type Lease struct {
	claim  *Claim
	holder string
	// names tells for each name whether it is shared with others that also share.
	names map[string]bool
	term  time.Duration
}

// Lease prepares a lease that lasts for term after each Take and Renew.
// A trial's also has a name of its own, so that it shows signs of life even if it locks nothing.
func (c *Claim) Lease(names map[string]bool, term time.Duration) *Lease {
	lease := &Lease{claim: c, holder: rand.Text(), names: map[string]bool{}, term: term}
	maps.Copy(lease.names, names)
	if c.trial {
		lease.names[lease.holder] = false
	}
	return lease
}

// Empty reports whether there is nothing to take or release.
func (l *Lease) Empty() bool { return len(l.names) == 0 }

// Obstacle is a name that another step holds.
type Obstacle struct {
	Name   string
	Holder Name
	Trial  bool
}

// Take takes all the names, or returns one that stands in the way. It takes the
// step's own earlier leases at once, since Claim has stopped their worker; and
// expired ones, whose worker it stops in the same way.
func (l *Lease) Take(ctx context.Context) (obstacle *Obstacle, err error) {
	var names []string
	var shared []bool
	for name, shares := range l.names {
		names = append(names, name)
		shared = append(shared, shares)
	}
	c := l.claim
	err = c.Tx(ctx, func(tx pgx.Tx) error {
		var batch pgx.Batch
		batch.Queue(`SELECT pg_advisory_xact_lock($1), `+limitSilence(), leaseLock)
		// A holder frozen in mid-commit must not keep everyone from taking any lease.
		batch.Queue(`SET LOCAL lock_timeout = '5s'`)
		// A trial keeps its own name while it lives, or twins would end each other in turn.
		batch.Queue(`
			DELETE FROM longshore.lease
			WHERE step_id = $1 AND trial = $2 AND epoch <= $3 AND (name <> holder OR expires < clock_timestamp())`,
			c.stepID, c.trial, c.epoch)
		batch.Queue(`
			WITH expired AS (
				UPDATE longshore.lease SET evicted = true
				WHERE holder IN (SELECT holder FROM longshore.lease
				    WHERE name = ANY ($1) AND NOT evicted AND expires < clock_timestamp())
				RETURNING step_id, epoch, trial)
			UPDATE longshore.step SET epoch = epoch + 1
			WHERE (id, epoch) IN (SELECT step_id, epoch FROM expired WHERE NOT trial)`, names)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		var found Obstacle
		err := tx.QueryRow(ctx, `
			SELECT l.name, s.namespace, s.kind, s.name, s.step, l.trial
			FROM unnest($1::text[], $2::bool[]) wanted (name, shared)
			JOIN longshore.lease l ON l.name = wanted.name AND NOT (l.shared AND wanted.shared) AND NOT l.evicted
			JOIN longshore.step s ON s.id = l.step_id
			ORDER BY l.name LIMIT 1`, names, shared,
		).Scan(&found.Name, &found.Holder.Namespace, &found.Holder.Kind, &found.Holder.Name, &found.Holder.Step, &found.Trial)
		if !errors.Is(err, pgx.ErrNoRows) {
			obstacle = &found
			return err
		}
		_, err = tx.Exec(ctx, `
			INSERT INTO longshore.lease (holder, name, shared, step_id, trial, epoch, expires)
			SELECT $3, name, shared, $4, $5, $6, clock_timestamp() + $7::interval
			FROM unnest($1::text[], $2::bool[]) wanted (name, shared)`,
			names, shared, l.holder, c.stepID, c.trial, c.epoch, l.term)
		return err
	})
	return obstacle, err
}

// Renew extends the lease. It fails if the step was taken over, and with a
// passing fault if the lease had expired and another step took it.
func (l *Lease) Renew(ctx context.Context) error {
	c := l.claim
	return c.db.Tx(ctx, func(tx pgx.Tx) error {
		var evicted, current bool
		// The epoch is read without a lock, so that a takeover never waits for a heartbeat.
		err := tx.QueryRow(ctx, `
			WITH renewed AS (UPDATE longshore.lease SET expires = clock_timestamp() + $2::interval
			    WHERE holder = $1 RETURNING evicted)
			SELECT EXISTS (SELECT FROM renewed WHERE evicted),
			       EXISTS (SELECT FROM longshore.step WHERE id = $3 AND epoch = $4), `+limitSilence(),
			l.holder, l.term, c.stepID, c.epoch).Scan(&evicted, &current, nil)
		switch {
		case err != nil:
			return err
		case evicted:
			return &fault.Error{Reason: LeaseLost, Passing: true,
				Message: "this worker was silent for too long, and another step took its locks"}
		case !current && !c.trial:
			return errSuperseded()
		}
		return nil
	})
}

// LeaseLost is the reason of Renew's passing fault.
const LeaseLost = "LeaseLost"

// Release gives the names up.
func (l *Lease) Release(ctx context.Context) error {
	return l.claim.db.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM longshore.lease WHERE holder = $1`, l.holder)
		return err
	})
}
