package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// LastInferred returns Report.Inferred of the step's last run that succeeded, of any part.
func (c *Claim) LastInferred(ctx context.Context) (map[string]string, error) {
	var report Report
	err := c.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT coalesce((SELECT report FROM longshore.run WHERE step_id = $1 AND state = $2 AND NOT trial
			                 ORDER BY id DESC LIMIT 1), '{}')`, c.stepID, Succeeded).Scan(&report)
	})
	return report.Inferred, err
}
