package preflight

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/humanize"
)

// hurtful lists settings by the value that does a load harm, or by "" for any but 0.
var hurtful = []struct {
	name, value, harm string
}{
	{"statement_timeout", "",
		"an index build, an ANALYZE or a scan that takes longer fails its step; set it to 0 in database.settings"},
	{"transaction_timeout", "",
		"a trial or a one-transaction write that takes longer loses its connection; set it to 0 in database.settings"},
	{"idle_in_transaction_session_timeout", "",
		"a trial that reads a file for longer loses its connection; set it to 0 in database.settings"},
	{"fsync", "off", "a crash of the machine can corrupt the tables and the ledger"},
	{"full_page_writes", "off",
		"a crash of the machine can corrupt the tables and the ledger, unless the storage never tears a page"},
	{"autovacuum", "off", "nothing will free the space of the rows that are updated, deleted or rolled back"},
	{"log_statement", "all", "the server's log will hold rows' values, and grow with the load"},
	{"log_statement", "mod", "the server's log will hold rows' values, and grow with the load"},
	{"enable_indexscan", "off", "each chunk may scan the table to find its rows"},
	{"enable_nestloop", "off", "each chunk may scan the table to find its rows"},
}

func (s *survey) checkServer(ctx context.Context) error {
	if !slices.ContainsFunc(s.forecast.Steps, func(step *Step) bool { return step.Course != AlreadyApplied }) {
		return nil
	}
	return s.DB.Tx(ctx, func(tx pgx.Tx) error {
		checks := []func(context.Context, pgx.Tx) error{s.checkConnections, s.checkStandbys, s.checkSlots, s.checkSettings, s.checkWAL}
		for _, check := range checks {
			if err := check(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkSettings sees them as the run will: with the role's own, and database.settings.
func (s *survey) checkSettings(ctx context.Context, tx pgx.Tx) error {
	for _, setting := range hurtful {
		var value string
		if err := tx.QueryRow(ctx, `SELECT coalesce(current_setting($1, true), '0')`, setting.name).Scan(&value); err != nil {
			return err
		}
		if value == setting.value || setting.value == "" && value != "0" {
			s.forecast.Findings.add(Warning, "ServerSetting", "%s is %s: %s", setting.name, value, setting.harm)
		}
	}
	return nil
}

func (s *survey) checkWAL(ctx context.Context, tx pgx.Tx) error {
	var limit, loading int64
	for _, step := range s.forecast.Steps {
		loading += step.bytes
	}
	err := tx.QueryRow(ctx, `SELECT pg_size_bytes(current_setting('max_wal_size'))`).Scan(&limit)
	// A checkpoint starts at about half the limit, and a row takes at least as much WAL as source.
	if err == nil && loading > limit/2 {
		s.forecast.Findings.add(Warning, "ServerSetting",
			"max_wal_size is %s, and the sources hold %s: forced checkpoints will slow the load; raise it for the time",
			humanize.Bytes(limit), humanize.Bytes(loading))
	}
	return err
}

// checkConnections sets the most that may run at once against the tightest of the server's, the database's and the role's limits.
func (s *survey) checkConnections(ctx context.Context, tx pgx.Tx) error {
	var free int32
	var limit string
	// A session of another role shows no backend_type, but only a client's has both a database and a role.
	err := tx.QueryRow(ctx, `
		WITH others AS (SELECT datid, usesysid FROM pg_stat_activity
		    WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_backend_pid())
		SELECT free::int, name FROM pg_roles r, pg_database d, LATERAL (VALUES
			(current_setting('max_connections')::int - (SELECT count(*) FROM others)
			     - CASE WHEN rolsuper THEN 0 ELSE current_setting('superuser_reserved_connections')::int END
			     - CASE WHEN pg_has_role(r.oid, to_regrole('pg_use_reserved_connections')::oid, 'USAGE') THEN 0
			            ELSE coalesce(current_setting('reserved_connections', true)::int, 0) END, 'max_connections', true),
			(datconnlimit - (SELECT count(*) FROM others WHERE datid = d.oid),
			 'the database''s CONNECTION LIMIT', datconnlimit >= 0 AND NOT rolsuper),
			(rolconnlimit - (SELECT count(*) FROM others WHERE usesysid = r.oid),
			 'the role''s CONNECTION LIMIT', rolconnlimit >= 0 AND NOT rolsuper)
		) limits(free, name, applies)
		WHERE rolname = session_user AND datname = current_database() AND applies ORDER BY free LIMIT 1`).Scan(&free, &limit)
	var needs []int32
	for _, step := range s.forecast.Steps {
		if threads := step.spec.Tuning().Threads; step.Course != AlreadyApplied && step.Pods > 0 {
			needs = append(needs, step.Pods*(threads+1)) // One more keeps the step's locks.
		}
	}
	slices.Sort(needs)
	var need int32
	for _, n := range needs[max(0, len(needs)-s.Plan.Parallelism):] {
		need += n
	}
	if err == nil && need > free {
		s.forecast.Findings.add(Warning, "TooFewConnections",
			"the run may open %s, and %s leaves %d free: lower threads or parallelism",
			humanize.Of(need, "connection"), limit, max(0, free))
	}
	return err
}
