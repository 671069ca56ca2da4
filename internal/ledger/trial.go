package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// NoteTrialPassed records that the plan with this fingerprint has passed a trial.
func (l *Ledger) NoteTrialPassed(ctx context.Context, fingerprint string) error {
	return l.db.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx,
			`INSERT INTO longshore.trial VALUES ($1) ON CONFLICT (fingerprint) DO UPDATE SET passed = DEFAULT`,
			fingerprint)
		return err
	})
}

// TrialPassed reports whether the plan with this fingerprint has passed a trial, under any name.
func (l *Ledger) TrialPassed(ctx context.Context, fingerprint string) (passed bool, err error) {
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM longshore.trial WHERE fingerprint = $1)`, fingerprint).Scan(&passed)
	})
	return passed, err
}
