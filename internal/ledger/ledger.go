// Package ledger owns schema longshore in the target database: the record of
// what is done, written in the same transaction as the data.
package ledger

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

// Ledger is the record in one database. Its own transactions always commit, so
// a trial's counts and rejects outlive the trial.
type Ledger struct {
	db    *postgres.DB
	trial bool
	// readOnly is set by Inspect.
	readOnly bool
	// emptyInTrial holds the storage of each table that was empty at some point of the trial.
	emptyInTrial map[string]string
}

// Open creates or migrates the ledger as needed. It refuses to where that could halt the subscribers of a publication.
func Open(ctx context.Context, db *postgres.DB) (*Ledger, error) {
	ledger := &Ledger{db: db.Outside(), trial: db.IsTrial(), emptyInTrial: map[string]string{}}
	err := ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		format, err := storedFormat(ctx, tx)
		if err != nil || format == Format {
			return err
		}
		if err := refusePublished(ctx, tx, format); err != nil {
			return err
		}
		return migrate(ctx, tx)
	})
	if err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	return ledger, nil
}
