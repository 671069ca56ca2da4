package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// tickIsOpen is the condition that tick t has not ended.
const tickIsOpen = `(t.run = '' OR EXISTS (
	SELECT FROM unnest(t.steps) wanted WHERE NOT EXISTS (
		SELECT FROM longshore.step s WHERE (s.namespace, s.kind, s.name, s.step) = (t.namespace, t.kind, t.name, wanted)
		    AND t.run = ANY (s.done_in))))`

// OpenTick returns the tick for the command line to run: the given one, unless an earlier
// one, its own or the operator's, has not ended. It stays open until CloseTick.
func (l *Ledger) OpenTick(ctx context.Context, name Name, tick string) (string, error) {
	return l.askTick(ctx, name, tick, `
		INSERT INTO longshore.tick AS t (namespace, kind, name, tick) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name, namespace, kind) DO UPDATE SET tick = CASE WHEN `+tickIsOpen+` THEN t.tick ELSE $4 END, run = ''
		RETURNING tick`)
}

// PeekTick returns what OpenTick would, and writes nothing.
func (l *Ledger) PeekTick(ctx context.Context, name Name, tick string) (string, error) {
	return l.askTick(ctx, name, tick, `
		SELECT coalesce(min(tick), $4) FROM longshore.tick t WHERE (namespace, kind, name) = ($1, $2, $3) AND `+tickIsOpen)
}

func (l *Ledger) askTick(ctx context.Context, name Name, tick, sql string) (open string, err error) {
	if name.Namespace, err = l.namespaceOf(ctx, name); err != nil {
		return "", err
	}
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, sql, name.Namespace, name.Kind, name.Name, tick).Scan(&open)
	})
	return open, err
}

// CloseTick ends a tick of the command line whose run has succeeded or failed.
func (l *Ledger) CloseTick(ctx context.Context, name Name, tick string) (err error) {
	if name.Namespace, err = l.namespaceOf(ctx, name); err != nil {
		return err
	}
	return l.db.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM longshore.tick WHERE (namespace, kind, name, tick) = ($1, $2, $3, $4)`,
			name.Namespace, name.Kind, name.Name, tick)
		return err
	})
}

// NoteTick records that a tick is under way until these steps are done in the run, unless the command line has it open.
func (r Round) NoteTick(ctx context.Context, tick, run string, steps []string) error {
	c := r.claim
	return c.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO longshore.tick AS t (namespace, kind, name, tick, run, steps) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (name, namespace, kind) DO UPDATE SET tick = $4, run = $5, steps = $6
			WHERE t.tick <> $4 OR t.run NOT IN ('', $5)`,
			c.Name.Namespace, c.Name.Kind, c.Name.Name, tick, run, steps)
		return err
	})
}

// NoteTickFailed ends the tick that NoteTick recorded for the run.
func (r Round) NoteTickFailed(ctx context.Context, run string) error {
	c := r.claim
	return c.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE longshore.tick SET steps = '{}' WHERE (namespace, kind, name, run) = ($1, $2, $3, $4)`,
			c.Name.Namespace, c.Name.Kind, c.Name.Name, run)
		return err
	})
}
