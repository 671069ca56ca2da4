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

const (
	maxBytes = 256 << 20
	database = "postgres"
)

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
	settings := map[string]string{"fsync": "off", "full_page_writes": "off", "autovacuum": "off", "max_locks_per_transaction": "1024"}
	server, err := localpg.Start(ctx, localpg.Options{Settings: settings})
	if err != nil {
		return nil, err
	}
	r := restorer{path: path}
	if err := r.run(ctx, server.URL(database), script); err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return &Database{URL: server.URL(database), Gaps: r.gaps, server: server}, nil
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
		return "", fmt.Errorf("%s is not a plain SQL dump: %s, or from an archive with `pg_restore --schema-only --file`", path, remedy)
	case len(script) > maxBytes:
		return "", fmt.Errorf("%s is larger than %d MiB: %s", path, maxBytes>>20, remedy)
	}
	return text.String(), nil
}

const identifier = `(?:"(?:[^"]|"")+"|[\pL\w$]+)`

var (
	// needless statements are about rights, storage, replication or the server, and decide no row's fate.
	needless = regexp.MustCompile(`(?is)^(GRANT|REVOKE|COMMENT|SECURITY\s+LABEL|BEGIN|START|COMMIT|END|ALTER\s+(DEFAULT\s+PRIVILEGES|SYSTEM)` +
		`|(CREATE|ALTER|DROP)\s+(DATABASE|ROLE|USER|GROUP|TABLESPACE|PUBLICATION|SUBSCRIPTION|POLICY|EVENT\s+TRIGGER)` +
		`|SET\s+(ROLE|SESSION\s+AUTHORIZATION|default_tablespace|default_table_access_method))\b|^ALTER\s[^,]*\sOWNER\s+TO\s+` + identifier + `$`)
	// remote statements would let the copy reach other servers.
	remote = regexp.MustCompile(`(?is)^CREATE\s+(SERVER|EXTENSION\s+(IF\s+NOT\s+EXISTS\s+)?"?(dblink|http|pg_net))\b`)
	// harmless statements may fail: a setting of another version, or the DROP of a dump made with --clean.
	harmless        = regexp.MustCompile(`(?is)^(SET|DROP|ALTER\s+TABLE\s[^,(]*\sDROP)\s`)
	databaseSetting = regexp.MustCompile(`(?is)^ALTER\s+DATABASE\s+` + identifier + `(\s+SET\s+"?(search_path|timezone|datestyle)\b.*)`)
	rowSecurity     = regexp.MustCompile(`(?is)^ALTER\s+TABLE\s+(?:ONLY\s+)?(.*)\sENABLE\s+ROW\s+LEVEL\s+SECURITY$`)

	missingRole = regexp.MustCompile(`^role "(.*)" does not exist$`)
	typeName    = regexp.MustCompile(`^` + identifier + `(\.` + identifier + `)?(\([^()]*\))?`)
	collation   = regexp.MustCompile(`(?i)^COLLATE\s+` + identifier + `(\.` + identifier + `)?`)
)

type restorer struct {
	path string
	conn *pgconn.PgConn
	gaps []string
}

func (r *restorer) run(ctx context.Context, url, script string) (err error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return err
	}
	// The shell's PGTZ and PGOPTIONS must not change how the dump's values are read.
	delete(config.RuntimeParams, "timezone")
	delete(config.RuntimeParams, "options")
	if r.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return err
	}
	defer r.conn.Close(ctx)
	for s := range statements(script) {
		if m := databaseSetting.FindStringSubmatch(s.sql); m != nil {
			s.sql = "ALTER DATABASE " + database + m[1]
		} else if needless.MatchString(s.sql) {
			continue
		}
		if m := rowSecurity.FindStringSubmatch(s.sql); m != nil {
			r.gap(s, "the row-level security of %s is not applied", m[1])
		} else if remote.MatchString(s.sql) {
			r.gap(s, "left out %s: it would reach another server", summary(s.sql))
		} else if err := r.apply(ctx, s); err != nil {
			return fmt.Errorf("%s:%d: %w", r.path, s.line, err)
		}
	}
	results, err := r.conn.Exec(ctx, finish).ReadAll()
	if err != nil {
		return err
	}
	if len(results[len(results)-1].Rows) == 0 {
		return errors.New(strings.Join(append([]string{r.path + " creates no table: make it with `pg_dump --schema-only`"}, r.gaps[:min(len(r.gaps), 3)]...), "\n"))
	}
	return nil
}

// finish also drops the target's ledger, which a dump has without its rows.
const finish = `
	RESET ALL;
	DROP SCHEMA IF EXISTS longshore CASCADE;
	DO $$ BEGIN
		IF NOT EXISTS (SELECT FROM pg_db_role_setting, unnest(setconfig) setting WHERE setting LIKE 'search\_path=%') THEN
			EXECUTE (
				SELECT 'ALTER DATABASE ` + database + ` SET search_path = ' || string_agg(quote_ident(nspname), ', ' ORDER BY nspname <> 'public', nspname)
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
		if m := missingRole.FindStringSubmatch(refusal.Message); m != nil && r.conn.Exec(ctx, "CREATE ROLE "+postgres.Ident(m[1])+" SUPERUSER").Close() == nil {
			continue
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
	characters := []rune(s.sql)
	if refusal.Position < 1 || int(refusal.Position) > len(characters) {
		return "", false
	}
	before, after := string(characters[:refusal.Position-1]), string(characters[refusal.Position-1:])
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
		r.gaps = append(r.gaps, fmt.Sprintf("%s:%d%s", r.path, s.line, text))
	}
}

// summary is enough of a statement to know it by.
func summary(sql string) string {
	head, _, _ := strings.Cut(sql, "(")
	words := strings.Fields(head)
	return fmt.Sprintf("`%.100s`", strings.Join(words[:min(len(words), 7)], " "))
}
