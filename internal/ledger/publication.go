package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
)

// Published is the reason given where a new table or column of the ledger would halt a publication's subscribers.
const Published = "LedgerPublished"

// publisher names a publication that takes in any new table of the ledger, or returns "".
// With listed, one that lists some of the ledger's tables counts too, since they may gain columns.
func publisher(ctx context.Context, tx pgx.Tx, listed bool) (name string, err error) {
	err = tx.QueryRow(ctx, `
		SELECT coalesce(min(pubname::text), '') FROM pg_catalog.pg_publication p
		WHERE puballtables
		   OR EXISTS (SELECT FROM pg_catalog.pg_publication_namespace
		              WHERE pnpubid = p.oid AND pnnspid = to_regnamespace('longshore'))
		   OR $1 AND EXISTS (SELECT FROM pg_catalog.pg_publication_rel JOIN pg_catalog.pg_class c ON c.oid = prrelid
		                     WHERE prpubid = p.oid AND relnamespace = to_regnamespace('longshore'))`, listed).Scan(&name)
	return name, err
}

// refusePublished fails if a migration from this format would send subscribers rows that they have no place for.
func refusePublished(ctx context.Context, tx pgx.Tx, format int) error {
	publication, err := publisher(ctx, tx, true)
	if err != nil || publication == "" {
		return err
	}
	change := "creating"
	if format > 0 {
		change = "upgrading"
	}
	return fault.New(Published,
		"publication %s covers schema longshore, so %s the ledger would halt every subscriber that lacks its tables. "+
			"Run the SQL that `longshore ledger sql` prints on each subscriber, and then `longshore ledger upgrade` here; "+
			"or publish only your own schemas, with FOR TABLES IN SCHEMA", publication, change)
}

// RefusePublishedAmounts fails if a conversion's new table of old and new amounts would be sent to subscribers, which lack it.
func RefusePublishedAmounts(ctx context.Context, tx pgx.Tx) error {
	publication, err := publisher(ctx, tx, false)
	if err != nil || publication == "" {
		return err
	}
	return fault.New(Published,
		"publication %s covers schema longshore, so the table in which a conversion keeps the old amounts "+
			"would halt every subscriber. Publish only your own schemas: in one transaction, "+
			"DROP PUBLICATION %[1]s and CREATE PUBLICATION %[1]s FOR TABLES IN SCHEMA ...",
		publication)
}
