package ledger

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
)

// Format is the ledger format that this program reads and writes.
const Format = 2

// migrationLock is the advisory lock under which one program at a time migrates.
const migrationLock = 0x6c6f6e6773686f72

// schema/N holds the files that take a ledger from format N-1 to N, in name order, one file for each topic.
// The files of a released format never change. Every table needs a primary key or REPLICA IDENTITY FULL.
//
//go:embed schema
var migrations embed.FS

// createSchema avoids IF NOT EXISTS, which would ask for CREATE on the database even where the schema is there.
const createSchema = `DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'longshore') THEN CREATE SCHEMA longshore; END IF;
END $$;
CREATE TABLE longshore.format (version integer PRIMARY KEY);
`

// storedFormat is 0 where there is no ledger yet.
func storedFormat(ctx context.Context, tx pgx.Tx) (int, error) {
	var exists bool
	// A catalog query, unlike to_regclass, sees a ledger created while this transaction waited.
	err := tx.QueryRow(ctx,
		`SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'longshore' AND tablename = 'format')`).Scan(&exists)
	if err != nil || !exists {
		return 0, err
	}
	var format int
	err = tx.QueryRow(ctx, `SELECT version FROM longshore.format`).Scan(&format)
	if postgres.Code(err) == postgres.InsufficientPrivilege {
		return 0, fmt.Errorf("%w; this role needs USAGE on schema longshore, and rights on all its tables", err)
	}
	if err != nil {
		return 0, err
	}
	if format > Format {
		return 0, fault.New("LedgerTooNew",
			"the ledger is in format %d, and this Longshore knows only up to %d: upgrade Longshore", format, Format)
	}
	return format, nil
}

// migration returns the SQL that takes the ledger's tables from a format to the current one.
func migration(from int) (string, error) {
	var script strings.Builder
	if from == 0 {
		script.WriteString(createSchema)
	}
	for format := from + 1; format <= Format; format++ {
		files, err := fs.Glob(migrations, fmt.Sprintf("schema/%d/*.sql", format))
		if err != nil {
			return "", err
		}
		for _, file := range files {
			sql, err := migrations.ReadFile(file)
			if err != nil {
				return "", err
			}
			script.WriteString("\n")
			script.Write(sql)
		}
	}
	return script.String(), nil
}

func migrate(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1), `+limitSilence(), migrationLock); err != nil {
		return err
	}
	format, err := storedFormat(ctx, tx)
	if err != nil || format == Format {
		return err
	}
	script, err := migration(format)
	if err != nil {
		return err
	}
	script += fmt.Sprintf("DELETE FROM longshore.format; INSERT INTO longshore.format VALUES (%d)", Format)
	if format > 0 {
		script += ";" + shareNewTables
	}
	_, err = tx.Exec(ctx, script)
	denied := postgres.Code(err) == postgres.InsufficientPrivilege
	switch {
	case denied && format == 0:
		return fmt.Errorf("%w; the ledger needs a schema named longshore: CREATE SCHEMA longshore AUTHORIZATION this role", err)
	case denied:
		return fmt.Errorf("%w; it is in format %d: run `longshore ledger upgrade` as the role that owns the ledger", err, format)
	case err != nil:
		return fmt.Errorf("migrating from format %d to %d: %w", format, Format, err)
	}
	return nil
}

// shareNewTables gives the tables of a migration the owner and the grants of table run, whoever migrates.
const shareNewTables = `
DO $$
DECLARE
	added regclass;
	granted record;
BEGIN
	FOR added IN
		SELECT c.oid FROM pg_catalog.pg_class c JOIN pg_catalog.pg_type t ON t.oid = c.reltype
		WHERE c.relnamespace = 'longshore'::regnamespace AND c.relkind = 'r' AND t.xmin = pg_current_xact_id()::xid
	LOOP
		EXECUTE format('ALTER TABLE %s OWNER TO %s', added,
		               (SELECT relowner::regrole FROM pg_class WHERE oid = 'longshore.run'::regclass));
		FOR granted IN SELECT acl.* FROM pg_catalog.pg_class, aclexplode(relacl) acl WHERE oid = 'longshore.run'::regclass LOOP
			EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, added,
			               CASE WHEN granted.grantee = 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END);
		END LOOP;
	END LOOP;
END $$`

// Upgrade creates or migrates the ledger, whatever publishes it. It returns the format that it found, or 0 for none.
func Upgrade(ctx context.Context, db *postgres.DB) (found int, err error) {
	err = db.Tx(ctx, func(tx pgx.Tx) error {
		found, err = storedFormat(ctx, tx)
		if err != nil {
			return err
		}
		return migrate(ctx, tx)
	})
	if err != nil {
		return 0, fmt.Errorf("upgrading the ledger: %w", err)
	}
	return found, nil
}

// SubscriberSQL returns the SQL that gives a subscriber of this database the tables and columns that Upgrade would add.
func SubscriberSQL(ctx context.Context, db *postgres.DB) (script string, err error) {
	err = db.Tx(ctx, func(tx pgx.Tx) error {
		format, err := storedFormat(ctx, tx)
		if err != nil {
			return err
		}
		script, err = migration(format)
		return err
	})
	return script, err
}
