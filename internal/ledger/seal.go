package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Seal bars truncate steps from these tables, given by their quoted names, but
// for those of the run that occasion identifies. A table keeps its first seal,
// which covers its partitions.
func (r Round) Seal(ctx context.Context, tables []string, occasion string) error {
	c := r.claim
	if c.trial || len(tables) == 0 {
		return nil
	}
	return c.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO longshore.seal (target, relation, sealed_by, occasion)
			SELECT target, target::regclass, $2, $3 FROM unnest($1::text[]) target
			WHERE NOT EXISTS (SELECT FROM pg_partition_ancestors(target::regclass) parent
			                  WHERE parent <> target::regclass AND parent = ANY ($1::text[]::regclass[]))
			ON CONFLICT DO NOTHING`,
			tables, c.Name.String(), occasion)
		return err
	})
}

// RefuseSealed fails if one of these tables, or a table that it is a partition
// of, was sealed on another occasion, or before the step last ran.
func RefuseSealed(ctx context.Context, tx pgx.Tx, tables []string, occasion string, lastRan *time.Time) error {
	var target, by string
	var when time.Time
	err := tx.QueryRow(ctx, `
		SELECT s.target, s.sealed_by, s.sealed
		FROM unnest($1::text[]) emptied (name), longshore.seal s,
		     LATERAL (SELECT emptied.name::regclass UNION SELECT pg_partition_ancestors(emptied.name::regclass)) covered (relation)
		WHERE (s.occasion <> $2 OR s.sealed < $3)
		  AND (s.relation = covered.relation OR s.target = `+catalog.QualifiedName("covered.relation")+`)
		ORDER BY 1 LIMIT 1`, tables, occasion, lastRan).Scan(&target, &by, &when)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return fault.New("Sealed",
		"%s was sealed on %s by %s, which has final: true, so nothing was truncated. "+
			"If its rows really must go, lift the seal by hand: DELETE FROM longshore.seal WHERE target = %s",
		target, when.UTC().Format(time.DateOnly), by, postgres.Literal(target))
}
