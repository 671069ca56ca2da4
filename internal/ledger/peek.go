package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
)

// Outdated is the reason of Inspect's fault where the ledger has yet to be migrated.
const Outdated = "LedgerOutdated"

// Inspect opens the ledger only to read it, and returns nil where there is none yet. It fails where Open would.
// Like a trial's, it remembers for itself which tables are found empty.
func Inspect(ctx context.Context, db *postgres.DB) (*Ledger, error) {
	var format int
	err := db.Tx(ctx, func(tx pgx.Tx) (err error) {
		format, err = storedFormat(ctx, tx)
		if err != nil || format == Format {
			return err
		}
		return refusePublished(ctx, tx, format)
	})
	if err != nil || format == 0 {
		return nil, err
	}
	if format < Format {
		return nil, fault.New(Outdated,
			"the ledger is in format %d, so what has been applied is not known here: "+
				"the first run takes it to format %d, and so does `longshore ledger upgrade`", format, Format)
	}
	return &Ledger{db: db.ReadOnly(), trial: true, emptyInTrial: map[string]string{}}, nil
}

// Peek is Enter for a ledger from Inspect: it takes nothing over. The claim is nil for a step that has no past.
func (l *Ledger) Peek(ctx context.Context, name Name, start Start) (claim *Claim, err error) {
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		if name.Namespace == "" {
			if name.Namespace, err = l.settleNamespace(ctx, tx, name); err != nil {
				return err
			}
		}
		// A namespace that is new would be handed the work that was done under none.
		err := tx.QueryRow(ctx, `SELECT coalesce(max(namespace), '') FROM longshore.step WHERE (namespace, kind, name) = ($1, $2, $3)`,
			name.Namespace, name.Kind, name.Name).Scan(&name.Namespace)
		if err != nil {
			return err
		}
		if start.Rerun, _, err = l.admitRevision(ctx, tx, name, start); err != nil {
			return err
		}
		found := &Claim{Ledger: l, Start: start, Name: name}
		var spent bool
		err = tx.QueryRow(ctx, `SELECT id, $5 = ANY (reruns) FROM longshore.step WHERE (namespace, kind, name, step) = ($1, $2, $3, $4)`,
			name.Namespace, name.Kind, name.Name, name.Step, start.Rerun).Scan(&found.stepID, &spent)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if claim = found; spent {
			claim.Rerun = ""
		}
		return err
	})
	return claim, err
}
