package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/sqltoken"
)

// checkPublications finds what logical replication would refuse. The server judges each partition by its own replica identity.
func (l *look) checkPublications(ctx context.Context, tx pgx.Tx, table *catalog.Table, updates, deletes bool) error {
	rows, _ := tx.Query(ctx, `
		SELECT pubname, coalesce(min(`+catalog.QualifiedName("leaf.oid")+`) FILTER (
		           WHERE (pubupdate AND $2 OR pubdelete AND $3) AND leaf.relreplident <> 'f' AND NOT EXISTS (
		               SELECT FROM pg_index WHERE indrelid = leaf.oid AND indisvalid AND indimmediate
		               AND CASE leaf.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)), '')
		FROM pg_publication JOIN pg_publication_tables USING (pubname)
		JOIN pg_namespace n ON nspname = schemaname
		JOIN pg_class published ON published.relnamespace = n.oid AND published.relname = tablename
		JOIN pg_class leaf ON leaf.relkind = 'r' AND leaf.oid IN `+catalog.Tree("$1::oid")+`
		WHERE published.oid = leaf.oid OR published.relkind = 'p' AND published.oid IN (SELECT pg_partition_ancestors(leaf.oid))
		GROUP BY pubname ORDER BY pubname`, table.OID, updates, deletes)
	var publication, unidentified string
	identified := true
	_, err := pgx.ForEachRow(rows, []any{&publication, &unidentified}, func() error {
		if unidentified == "" {
			l.Findings.add(Note, "Published", "publication %s sends what is written in %s to its subscribers",
				publication, table.Name)
			return nil
		}
		identified = false
		l.obstacle(l.republishing(), "NoReplicaIdentity",
			"publication %s covers %s, which has no replica identity, so the server refuses to update or delete its rows: "+
				"add a primary key, or ALTER TABLE %[2]s REPLICA IDENTITY FULL",
			publication, unidentified)
		return nil
	})
	if err != nil || publication == "" || !identified {
		return err
	}
	return l.checkPublishedColumns(ctx, tx, table, updates, deletes)
}

func (l *look) republishing() *Step {
	return cmp.Or(l.earlier.saying("ALTER "), l.earlier.saying("PUBLICATION"))
}

// checkPublishedColumns asks the server whether row filters, column lists and generated columns suit
// the replica identity. The rules differ by version, and the server applies them even to an EXPLAIN.
func (l *look) checkPublishedColumns(ctx context.Context, tx pgx.Tx, table *catalog.Table, updates, deletes bool) error {
	const invalidColumnReference = "42P10"
	var writes []string
	at := slices.IndexFunc(table.Columns, func(c *catalog.Column) bool { return !c.Identity && c.Generated == "" })
	if updates && at >= 0 {
		writes = append(writes, fmt.Sprintf("UPDATE %s SET %s = %[2]s", table.Name, postgres.Ident(table.Columns[at].Name)))
	}
	if deletes {
		writes = append(writes, "DELETE FROM "+table.Name)
	}
	for _, write := range writes {
		err := postgres.Savepoint(ctx, tx, func() error {
			_, err := tx.Exec(ctx, "EXPLAIN "+write)
			return err
		})
		// Any other refusal, such as of a right, has a check of its own.
		refusal := postgres.ServerError(err)
		if err != nil && refusal == nil {
			return err
		}
		if postgres.Code(err) == invalidColumnReference {
			l.obstacle(l.republishing(), "NoReplicaIdentity", "%s: %s Change the publication, or the table's REPLICA IDENTITY",
				refusal.Message, refusal.Detail)
		}
	}
	return nil
}

func (s *survey) checkSlots(ctx context.Context, tx pgx.Tx) error {
	rows, _ := tx.Query(ctx, `
		SELECT slot_name, active, pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn)::int8, current_setting('max_slot_wal_keep_size')
		FROM pg_replication_slots WHERE restart_lsn IS NOT NULL ORDER BY 1`)
	var slot, limit string
	var active bool
	var behind int64
	_, err := pgx.ForEachRow(rows, []any{&slot, &active, &behind, &limit}, func() error {
		risk := "the disk may fill"
		if limit != "-1" {
			risk = "past max_slot_wal_keep_size (" + limit + ") it is lost"
		}
		if active {
			s.forecast.Findings.add(Note, "ReplicationSlot",
				"replication slot %s is %s behind; if its reader cannot keep up with the load, %s",
				slot, humanize.Bytes(behind), risk)
		} else {
			s.forecast.Findings.add(Warning, "IdleReplicationSlot",
				"replication slot %s has no reader and is %s behind; it keeps all the WAL that the load writes, and %s",
				slot, humanize.Bytes(behind), risk)
		}
		return nil
	})
	return err
}

func (s *survey) checkStandbys(ctx context.Context, tx pgx.Tx) error {
	var setting string
	var waits bool
	err := tx.QueryRow(ctx,
		`SELECT current_setting('synchronous_standby_names'), current_setting('synchronous_commit') NOT IN ('off', 'local')`,
	).Scan(&setting, &waits)
	if err != nil || setting == "" || !waits {
		return err
	}
	needed, names := synchronousStandbys(setting)
	var connected int
	// A role without pg_read_all_stats sees a standby's name, but not whether it is synchronous.
	err = tx.QueryRow(ctx, `
		SELECT count(*) FROM pg_stat_replication
		WHERE coalesce(sync_state <> 'async', ARRAY[lower(application_name), '*'] && $1::text[])`, names).Scan(&connected)
	switch {
	case err != nil:
	case connected >= needed:
		s.forecast.Findings.add(Warning, "SynchronousStandby",
			"each commit waits for a synchronous standby (%s); a larger chunkSize waits less often", setting)
	default:
		s.forecast.Findings.add(Obstacle, "NoSynchronousStandby",
			"synchronous_standby_names is %q, which needs %d connected and has %d, so the first commit would wait for ever",
			setting, needed, connected)
	}
	return err
}

// synchronousStandbys reads how many standbys a commit waits for, and their names in lower case.
func synchronousStandbys(setting string) (needed int, names []string) {
	needed = 1
	for token := range sqltoken.All(setting) {
		switch {
		case token.SQL == "(" && len(names) > 0: // What came before was FIRST or ANY, and the number.
			needed, _ = strconv.Atoi(names[len(names)-1])
			names = nil
		case token.Kind == sqltoken.Name, token.Kind == sqltoken.Number, token.SQL == "*":
			names = append(names, strings.ToLower(sqltoken.Unquote(token.SQL)))
		}
	}
	return needed, names
}
