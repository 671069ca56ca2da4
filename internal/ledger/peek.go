package ledger

import (
	"context"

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
	return &Ledger{db: db.ReadOnly(), trial: true, readOnly: true, emptyInTrial: map[string]string{}}, nil
}

// Peek is Enter for a ledger from Inspect: it takes nothing over. A step that is new to the ledger gets a claim with no past.
func (l *Ledger) Peek(ctx context.Context, name Name, start Start) (*Claim, error) {
	namespace, err := l.namespaceOf(ctx, name)
	if err != nil {
		return nil, err
	}
	claim := &Claim{Ledger: l, Start: start, Name: name}
	var stored resource
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		// A namespace that is new would be handed the work that was done under none.
		err := tx.QueryRow(ctx,
			`SELECT coalesce(max(namespace), '') FROM longshore.step WHERE (namespace, kind, name) = ($1, $2, $3)`,
			namespace, name.Kind, name.Name).Scan(&claim.Name.Namespace)
		if err != nil {
			return err
		}
		err = tx.QueryRow(ctx,
			`SELECT coalesce(max(id), 0) FROM longshore.step WHERE (namespace, kind, name, step) = ($1, $2, $3, $4)`,
			claim.Name.Namespace, name.Kind, name.Name, name.Step).Scan(&claim.stepID)
		if err != nil {
			return err
		}
		stored, err = readResource(ctx, tx, claim.Name, start)
		if err != nil {
			return err
		}
		return claim.takeRerun(ctx, tx, stored)
	})
	if err != nil {
		return nil, err
	}
	return claim, l.refuseReplaced(ctx, stored, start)
}
