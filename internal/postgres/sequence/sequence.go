// Package sequence moves a column's sequence past the values that a load supplies.
package sequence

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

const (
	// lockTimeout bounds how long the application's inserts queue behind a restart that is itself waiting.
	lockTimeout = "200ms"
	// mostDraws is how many values are drawn one by one, at some millions a second, where a restart is not possible.
	mostDraws = 100_000_000
)

// Advance makes the column's sequence, if it has one, give only values above
// highest from now on. It never moves a sequence back. In a trial it does only
// what the rollback will undo.
func Advance(ctx context.Context, db *postgres.DB, column *catalog.Column, highest int64) error {
	if column.Sequence == "" {
		return nil
	}
	err := postgres.Retry(ctx, func() error {
		return db.Tx(ctx, func(tx pgx.Tx) error {
			s := sequence{tx: tx, name: column.Sequence, highest: highest, trial: db.IsTrial()}
			return s.advance(ctx)
		})
	})
	if err != nil {
		return fmt.Errorf("moving sequence %s past the loaded values of %s: %w", column.Sequence, column.Name, err)
	}
	return nil
}

type sequence struct {
	tx      pgx.Tx
	name    string
	highest int64
	trial   bool

	oid                             uint32
	increment, max                  int64
	cached, owned, readable, usable bool
}

func (s *sequence) advance(ctx context.Context) error {
	err := s.tx.QueryRow(ctx, `
		SELECT oid, seqincrement, seqmax, seqcache > 1, pg_has_role(relowner, 'USAGE'),
		       has_sequence_privilege(oid, 'SELECT'), has_sequence_privilege(oid, 'USAGE, UPDATE')
		FROM pg_sequence JOIN pg_class ON oid = seqrelid WHERE oid = $1::text::regclass`,
		s.name).Scan(&s.oid, &s.increment, &s.max, &s.cached, &s.owned, &s.readable, &s.usable)
	switch {
	case err != nil || s.increment < 0:
		return err
	case !s.readable && !s.usable:
		return s.denied()
	case !s.readable && s.trial:
		return nil
	}
	_, behind, err := s.position(ctx)
	// Sessions may have cached values below the position, and only an ALTER makes them let go.
	if err != nil || behind == 0 && (!s.cached || !s.owned || s.trial) {
		return err
	}
	if s.owned {
		// Any open transaction that has drawn a value holds off a restart, but not more draws.
		err := postgres.Savepoint(ctx, s.tx, func() error { return s.restart(ctx) })
		if !postgres.IsContention(err) || s.trial || behind > mostDraws {
			return err
		}
	}
	switch {
	case !s.usable:
		return s.denied()
	case behind > mostDraws:
		return fault.New(fault.PermissionDenied,
			"it is too far behind for a role that does not own it: have its owner run ALTER SEQUENCE with RESTART")
	case s.trial:
		return nil
	}
	return s.draw(ctx, behind)
}

func (s *sequence) denied() error {
	return fault.New(fault.PermissionDenied, "this role may not use it: GRANT USAGE ON SEQUENCE %s", s.name)
}

// position returns how many of the values to come are not above the highest loaded and, if any are, the first that is.
func (s *sequence) position(ctx context.Context) (past int64, behind uint64, err error) {
	var last int64
	drawn := true
	if s.readable {
		err = s.tx.QueryRow(ctx, "SELECT last_value, is_called FROM "+s.name).Scan(&last, &drawn)
	} else {
		err = s.tx.QueryRow(ctx, `
			SELECT coalesce(CASE WHEN has_sequence_privilege($1::oid, 'USAGE') THEN pg_sequence_last_value($1) END, nextval($1))`,
			s.oid).Scan(&last)
	}
	if err != nil || last > s.highest {
		return 0, 0, err
	}
	// Whole steps keep sequences apart that take turns, such as one for odd ids and one for even.
	// The differences are unsigned because they may not fit an int64.
	steps := uint64(s.highest-last)/uint64(s.increment) + 1
	behind = steps
	if drawn {
		behind--
	}
	if behind > 0 && steps > uint64(s.max-last)/uint64(s.increment) {
		return 0, 0, fault.New("SequenceExhausted",
			"it would have no value left: raise its MAXVALUE of %d, or correct the highest value in the source", s.max)
	}
	return last + int64(steps)*s.increment, behind, nil
}

// restart reads the position again under the lock that an ALTER takes, since
// the application may have passed the mark meanwhile. LOCK refuses sequences.
func (s *sequence) restart(ctx context.Context) error {
	return postgres.WithSetting(ctx, s.tx, "lock_timeout", lockTimeout, func() error {
		if _, err := s.tx.Exec(ctx, fmt.Sprintf("ALTER SEQUENCE %s INCREMENT %d", s.name, s.increment)); err != nil {
			return err
		}
		past, behind, err := s.position(ctx)
		if err != nil || behind == 0 {
			return err
		}
		_, err = s.tx.Exec(ctx, fmt.Sprintf("ALTER SEQUENCE %s RESTART %d", s.name, past))
		return err
	})
}

// draw uses values up. It may take a second round, because values that this session had cached come first.
func (s *sequence) draw(ctx context.Context, behind uint64) (err error) {
	for behind > 0 && err == nil {
		_, err = s.tx.Exec(ctx, `SELECT count(nextval($1::oid)) FROM (SELECT generate_series(1, $2::int8)) draws`, s.oid, behind)
		if err == nil {
			_, behind, err = s.position(ctx)
		}
	}
	return err
}
