// Package dump builds a private PostgreSQL from the text that pg_dump writes,
// and says what of it could not be built.
package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/localpg"
)

const maxBytes = 256 << 20

// Database is a throwaway copy of a schema.
type Database struct {
	// URL connects as its superuser.
	URL string
	// Gaps say, a line each, where the copy differs from the dump in a way that may matter.
	Gaps []string

	server *localpg.Server
}

// Close stops the server and deletes its files.
func (d *Database) Close() error { return d.server.Stop() }

// Restore starts a server and runs the dump in it. Tables named with no schema
// are looked for in public, then in the other schemas, unless the dump sets a search_path for its database.
func Restore(ctx context.Context, path string) (*Database, error) {
	script, err := read(path)
	if err != nil {
		return nil, err
	}
	// A trial holds a lock on every table, partition and index that it touches.
	settings := map[string]string{
		"fsync": "off", "full_page_writes": "off", "autovacuum": "off", "max_locks_per_transaction": "1024",
	}
	server, err := localpg.Start(ctx, localpg.Options{Settings: settings})
	if err != nil {
		return nil, err
	}
	r := restorer{path: path, server: server}
	if err := r.run(ctx, script); err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return &Database{URL: server.URL(r.database), Gaps: r.gaps, server: server}, nil
}

func read(path string) (string, error) {
	const remedy = "make one with `pg_dump --schema-only`"
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, remedy)
	}
	defer file.Close()
	var text strings.Builder
	_, err = io.Copy(&text, io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch script := text.String(); {
	case err != nil:
		return "", err
	case strings.Contains(script, "\x00"):
		return "", fmt.Errorf("%s is not a plain SQL dump: %s, or from an archive with `pg_restore --schema-only --file`",
			path, remedy)
	case len(script) > maxBytes:
		return "", fmt.Errorf("%s is larger than %d MiB: %s", path, maxBytes>>20, remedy)
	}
	return text.String(), nil
}

const identifier = `(?:"(?:[^"]|"")+"|[\pL\w$]+)`

var (
	// needless statements are about rights, storage, replication or the server, and decide no row's fate.
	needless = regexp.MustCompile(`(?is)^(GRANT|REVOKE|COMMENT|SECURITY\s+LABEL|BEGIN|START|COMMIT|END` +
		`|ALTER\s+(DEFAULT\s+PRIVILEGES|SYSTEM)` +
		`|(CREATE|ALTER|DROP)\s+(DATABASE|ROLE|USER|GROUP|TABLESPACE|PUBLICATION|SUBSCRIPTION|POLICY|EVENT\s+TRIGGER)` +
		`|SET\s+(ROLE|SESSION\s+AUTHORIZATION|default_tablespace|default_table_access_method))\b` +
		`|^ALTER\s[^,]*\sOWNER\s+TO\s+` + identifier + `$`)
	// remote statements would let the copy reach other servers.
	remote = regexp.MustCompile(`(?is)^CREATE\s+(SERVER|EXTENSION\s+(IF\s+NOT\s+EXISTS\s+)?"?(dblink|http|pg_net))\b`)
	// harmless statements may fail: a setting of another version, or the DROP of a dump made with --clean.
	harmless        = regexp.MustCompile(`(?is)^(SET|DROP|ALTER\s+TABLE\s[^,(]*\sDROP)\s`)
	databaseSetting = regexp.MustCompile(`(?is)^ALTER\s+DATABASE\s+` + identifier +
		`(\s+SET\s+"?(search_path|timezone|datestyle)\b.*)`)
	rowSecurity = regexp.MustCompile(`(?is)^ALTER\s+TABLE\s+(?:ONLY\s+)?(.*)\sENABLE\s+ROW\s+LEVEL\s+SECURITY$`)

	missingRole = regexp.MustCompile(`^role "(.*)" does not exist$`)
	typeName    = regexp.MustCompile(`^` + identifier + `(\.` + identifier + `)?(\([^()]*\))?`)
	collation   = regexp.MustCompile(`(?i)^COLLATE\s+` + identifier + `(\.` + identifier + `)?`)
)

type restorer struct {
	path   string
	server *localpg.Server
	// conn is connected to database.
	conn     *pgconn.PgConn
	database string
	gaps     []string
}

func (r *restorer) connect(ctx context.Context, database string) error {
	config, err := pgconn.ParseConfig(r.server.URL(database))
	if err != nil {
		return err
	}
	// The shell's PGTZ and PGOPTIONS must not change how the dump's values are read.
	delete(config.RuntimeParams, "timezone")
	delete(config.RuntimeParams, "options")
	config.RuntimeParams["client_encoding"] = "UTF8"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	r.close(ctx)
	r.conn = conn
	r.database = database
	return nil
}

func (r *restorer) close(ctx context.Context) {
	if r.conn != nil {
		_ = r.conn.Close(ctx)
	}
}

func (r *restorer) run(ctx context.Context, script string) error {
	if err := r.connect(ctx, firstDatabase); err != nil {
		return err
	}
	defer r.close(ctx)
	for s := range statements(script) {
		if err := r.restore(ctx, s); err != nil {
			return fmt.Errorf("%s:%d: %w", r.path, s.line, err)
		}
	}
	r.noteUnknownEncoding()
	results, err := r.conn.Exec(ctx, finish).ReadAll()
	if err != nil {
		return err
	}
	if len(results[len(results)-1].Rows) == 0 {
		lines := []string{r.path + " creates no table: make it with `pg_dump --schema-only`"}
		lines = append(lines, r.gaps[:min(len(r.gaps), 3)]...)
		return errors.New(strings.Join(lines, "\n"))
	}
	return r.fillViews(ctx)
}

// restore applies a statement, adapts it or leaves it out.
func (r *restorer) restore(ctx context.Context, s statement) error {
	if createDatabase.MatchString(s.sql) && r.database == firstDatabase {
		return r.createDatabase(ctx, s)
	}
	if m := databaseSetting.FindStringSubmatch(s.sql); m != nil {
		s.sql = "ALTER DATABASE " + r.database + m[1]
		return r.apply(ctx, s)
	}
	if m := rowSecurity.FindStringSubmatch(s.sql); m != nil {
		r.gap(s, "the row-level security of %s is not applied", m[1])
		return nil
	}
	if remote.MatchString(s.sql) {
		r.gap(s, "left out %s: it would reach another server", summary(s.sql))
		return nil
	}
	if needless.MatchString(s.sql) {
		return nil
	}
	return r.apply(ctx, s)
}

// fillViews refreshes the materialized views that the dump has left unreadable, each after those that it may read.
func (r *restorer) fillViews(ctx context.Context) error {
	views := r.conn.ExecParams(ctx, `
		SELECT oid::regclass::text FROM pg_class WHERE relkind = 'm' AND NOT relispopulated ORDER BY oid`, nil, nil, nil, nil).Read()
	for _, view := range views.Rows {
		if err := r.apply(ctx, statement{sql: "REFRESH MATERIALIZED VIEW " + string(view[0])}); err != nil {
			return err
		}
	}
	return views.Err
}

// finish also drops the target's ledger, which a dump has without its rows.
const finish = `
	RESET ALL;
	DROP SCHEMA IF EXISTS longshore CASCADE;
	DO $$ BEGIN
		IF NOT EXISTS (SELECT FROM pg_db_role_setting, unnest(setconfig) setting WHERE setting LIKE 'search\_path=%') THEN
			EXECUTE (
				SELECT format('ALTER DATABASE %I SET search_path = %s',
				              current_database(), string_agg(quote_ident(nspname), ', ' ORDER BY nspname <> 'public', nspname))
				FROM pg_namespace WHERE nspname = 'public' OR nspname !~ '^(pg_|information_schema$)');
		END IF;
	END $$;
	SELECT 1 FROM pg_stat_user_tables LIMIT 1`

// apply runs a statement, doing without what only the original server has.
func (r *restorer) apply(ctx context.Context, s statement) error {
	for {
		var err error
		if copyIn.MatchString(s.sql) {
			_, err = r.conn.CopyFrom(ctx, strings.NewReader(s.rows), s.sql)
		} else {
			err = r.conn.Exec(ctx, s.sql).Close()
		}
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		if !refused || r.conn.IsClosed() {
			return err
		}
		if m := missingRole.FindStringSubmatch(refusal.Message); m != nil {
			if r.conn.Exec(ctx, "CREATE ROLE "+postgres.Ident(m[1])+" SUPERUSER").Close() == nil {
				continue
			}
		}
		if without, ok := r.doWithout(s, refusal); ok {
			s.sql = without
			continue
		}
		if !harmless.MatchString(s.sql) && refusal.Code != duplicateSchema {
			r.gap(s, "left out %s: %s", summary(s.sql), refusal.Message)
		}
		return nil
	}
}

const (
	undefinedObject = "42704"
	duplicateSchema = "42P06"
)

// doWithout rewrites a statement so that it needs no type or collation that is missing here.
func (r *restorer) doWithout(s statement, refusal *pgconn.PgError) (string, bool) {
	if refusal.Code != undefinedObject {
		return "", false
	}
	// A byte that is not UTF-8 counts as a character, as it does in a dump of a LATIN1 database.
	characters := strings.Split(s.sql, "")
	if refusal.Position < 1 || int(refusal.Position) > len(characters) {
		return "", false
	}
	before := strings.Join(characters[:refusal.Position-1], "")
	after := s.sql[len(before):]
	if clause := collation.FindString(after); clause != "" {
		r.gap(s, "%s is missing here, so the default collation is used", clause)
		return before + after[len(clause):], true
	}
	if name := typeName.FindString(after); name != "" && name != "pg_catalog.text" && strings.HasPrefix(refusal.Message, "type ") {
		r.gap(s, "type %s is missing here, so its values are taken as any text", name)
		return before + "pg_catalog.text" + after[len(name):], true
	}
	return "", false
}

// gap notes each difference once, at the first line that has it.
func (r *restorer) gap(s statement, format string, args ...any) {
	text := ": " + fmt.Sprintf(format, args...)
	if !slices.ContainsFunc(r.gaps, func(gap string) bool { return strings.HasSuffix(gap, text) }) {
		place := r.path
		if s.line > 0 {
			place += fmt.Sprint(":", s.line)
		}
		r.gaps = append(r.gaps, place+text)
	}
}

// summary is enough of a statement to know it by.
func summary(sql string) string {
	head, _, _ := strings.Cut(sql, "(")
	words := strings.Fields(head)
	return fmt.Sprintf("`%.100s`", strings.Join(words[:min(len(words), 7)], " "))
}
