package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Vouchers is a step's memory of work on one table that must not be done twice: rows with no key, and SQL that reads old.
// It covers the claim's revision. A run that goes on from another takes that one's vouchers over.
type Vouchers struct {
	claim *Claim
	table string
}

// Vouchers returns the claim's vouchers for a table, given its quoted name.
func (c *Claim) Vouchers(table string) Vouchers { return Vouchers{c, table} }

// VoucherPage is the digests of some applied rows, one after another.
type VoucherPage struct {
	Digests []byte
	// FromRejects says that the rows came from a corrected reject file.
	FromRejects bool
}

// Exist reports whether there are vouchers for rows that the table holds, or may hold.
func (r Vouchers) Exist(ctx context.Context) (exist bool, err error) {
	c := r.claim
	err = c.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM longshore.voucher JOIN longshore.run r ON r.id = run_id
			               WHERE (step_id, target, revision) = ($1, $2, $3) AND lost IN ('', $4))`,
			c.stepID, r.table, c.Revision, Replaced).Scan(&exist)
	})
	_, emptied := c.emptyInTrial[r.table]
	return exist && !emptied, err
}

// Each hands over the pages for rows that the table holds, each with its run's ID.
func (r Vouchers) Each(ctx context.Context, each func(run int64, page VoucherPage) error) error {
	c := r.claim
	return c.db.Tx(ctx, func(tx pgx.Tx) error {
		var run int64
		var page VoucherPage
		rows, _ := tx.Query(ctx, `
			SELECT run_id, page, from_rejects FROM longshore.voucher JOIN longshore.run r ON r.id = run_id
			WHERE (step_id, target, revision) = ($1, $2, $3) AND lost = ''`, c.stepID, r.table, c.Revision)
		_, err := pgx.ForEachRow(rows, []any{&run, &page.Digests, &page.FromRejects}, func() error { return each(run, page) })
		return err
	})
}

// Fields identifies the fields that a run's vouchers are digests of. It is empty if some of its rows may have no voucher.
func (r Vouchers) Fields(ctx context.Context, run *Run) (fields string, err error) {
	err = r.claim.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT voucher_fields FROM longshore.run WHERE id = $1`, run.ID).Scan(&fields)
	})
	return fields, err
}

// Start readies a new run for vouchers of these fields. It takes over those of the run whose ID is earlier, unless that is 0.
func (r Vouchers) Start(ctx context.Context, tx pgx.Tx, run *Run, fields string, earlier int64) error {
	if r.claim.trial {
		return nil
	}
	_, err := tx.Exec(ctx, `
		WITH taken AS (UPDATE longshore.voucher SET run_id = $1 WHERE run_id = $3)
		UPDATE longshore.run SET voucher_fields = coalesce((SELECT '' FROM longshore.run WHERE id = $3 AND voucher_fields = ''), $2)
		WHERE id = $1`, run.ID, fields, earlier)
	return err
}

// Add adds a page, in the transaction that writes its rows.
func (r Vouchers) Add(ctx context.Context, tx pgx.Tx, run *Run, page VoucherPage) error {
	var batch pgx.Batch
	r.queueAdd(&batch, run, page)
	return send(ctx, tx, &batch)
}

func (r Vouchers) queueAdd(batch *pgx.Batch, run *Run, page VoucherPage) {
	if !r.claim.trial && len(page.Digests) > 0 {
		batch.Queue(`INSERT INTO longshore.voucher (run_id, from_rejects, page) VALUES ($1, $2, $3)`,
			run.ID, page.FromRejects, page.Digests)
	}
}

// Drop removes the vouchers of a run that has left nothing to correct.
func (r Vouchers) Drop(ctx context.Context, tx pgx.Tx, run *Run) error {
	_, err := tx.Exec(ctx, `DELETE FROM longshore.voucher WHERE run_id = $1`, run.ID)
	return err
}

// SameSource returns a run that has applied this content to the table, or nil. That is a run of this step,
// or one of any step with one of these fingerprints. The step's Replaced runs count unless they are written off.
func (r Vouchers) SameSource(ctx context.Context, content string, fingerprints []string, writtenOff bool) (run *Run, err error) {
	c := r.claim
	if _, emptied := c.emptyInTrial[r.table]; emptied {
		return nil, nil
	}
	err = c.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		run, err = scanRun(tx.QueryRow(ctx, `
			SELECT `+runColumns+` FROM longshore.run r
			WHERE target = $1 AND revision = $2 AND starts_with(content, $3) AND (step_id = $4 OR fingerprint = ANY ($5))
			  AND loaded AND NOT trial AND (lost = '' OR lost = $6 AND NOT $7)
			ORDER BY id DESC LIMIT 1`, r.table, c.Revision, content, c.stepID, fingerprints, Replaced, writtenOff))
		return err
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return run, err
}

// IsUnreported reports whether the worker that made a run succeed was stopped before it could finish its step.
func (r Vouchers) IsUnreported(ctx context.Context, run *Run) (unreported bool, err error) {
	err = r.claim.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT (done >= $2) IS NOT TRUE FROM longshore.step WHERE id = $1`,
			r.claim.stepID, run.Finished).Scan(&unreported)
	})
	return unreported, err
}
