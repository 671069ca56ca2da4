package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// EachApplied hands over the pages that say what the step last applied. A higher number is later.
func (c *Claim) EachApplied(ctx context.Context, each func(number int64, page []byte) error) error {
	return c.db.Tx(ctx, func(tx pgx.Tx) error {
		var number int64
		var page []byte
		rows, _ := tx.Query(ctx, `SELECT id, page FROM longshore.applied WHERE step_id = $1`, c.stepID)
		_, err := pgx.ForEachRow(rows, []any{&number, &page}, func() error { return each(number, page) })
		return err
	})
}

// AddApplied adds a page. A trial has applied nothing.
func (c *Claim) AddApplied(ctx context.Context, tx pgx.Tx, page []byte) error {
	var batch pgx.Batch
	c.queueApplied(&batch, page)
	return send(ctx, tx, &batch)
}

func (c *Claim) queueApplied(batch *pgx.Batch, page []byte) {
	if !c.trial && len(page) > 0 {
		batch.Queue(`INSERT INTO longshore.applied (step_id, page) VALUES ($1, $2)`, c.stepID, page)
	}
}

// ForgetApplied removes the step's pages, unless this is a trial.
func (c *Claim) ForgetApplied(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `DELETE FROM longshore.applied WHERE step_id = $1 AND NOT $2`, c.stepID, c.trial)
	return err
}

// LastWas reports whether the step's last run, of whatever part, had one of these fingerprints and the claim's revision,
// and its rows are still there.
func (c *Claim) LastWas(ctx context.Context, fingerprints []string) (was bool, err error) {
	err = c.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT (SELECT fingerprint = ANY ($2) AND revision = $3 AND lost = '' FROM longshore.run
			        WHERE step_id = $1 AND NOT trial ORDER BY id DESC LIMIT 1) IS TRUE`,
			c.stepID, fingerprints, c.Revision).Scan(&was)
	})
	return was, err
}
