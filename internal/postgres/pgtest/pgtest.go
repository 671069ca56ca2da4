// Package pgtest gives each test a fresh database on a real PostgreSQL server, one server per test binary.
package pgtest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"longshore.dev/longshore/internal/postgres/localpg"
)

// TB is the part of [testing.TB] that this package uses. A property test's *rapid.T has it too.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

var (
	started   atomic.Pointer[localpg.Server]
	databases atomic.Int64
	shared    = sync.OnceValues(func() (*localpg.Server, error) {
		server, err := localpg.Start(context.Background(), localpg.Options{Listen: "127.0.0.1", Settings: Settings()})
		started.Store(server)
		return server, err
	})
)

// Settings returns server parameters that trade durability for speed.
func Settings() map[string]string {
	return map[string]string{
		"fsync":            "off",
		"full_page_writes": "off",
		"max_connections":  "200",
		"autovacuum":       "off",
		"jit":              "off",
	}
}

// Main runs a package's tests, then stops the server if one of them started it. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	if server := started.Load(); server != nil {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Start starts a server for one test alone, with [Settings] under the test's own, and stops it when the test ends.
func Start(t TB, options localpg.Options) *localpg.Server {
	t.Helper()
	settings := Settings()
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	server, err := localpg.Start(context.Background(), options)
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Fatalf("stop PostgreSQL: %v", err)
		}
	})
	return server
}

// DB is one test's database. Its methods share one session, so a SET or BEGIN carries over to the next call.
type DB struct {
	// Name is the database's name, unique on its server. Roles are shared by all databases: name them after it.
	Name string
	// URL connects as the superuser over TCP. It already has a query string.
	URL string
	// Server is the server that holds the database.
	Server *localpg.Server

	t       TB
	mutex   sync.Mutex
	session *pgconn.PgConn
}

// New creates a database on the shared server, runs setupSQL in it, and drops it when the test ends.
func New(t TB, setupSQL ...string) *DB {
	t.Helper()
	server, err := shared()
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	return NewOn(t, server, setupSQL...)
}

// NewOn is [New] on a server of the caller's.
func NewOn(t TB, server *localpg.Server, setupSQL ...string) *DB {
	t.Helper()
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := administer(server, "create database "+name); err != nil {
		t.Fatalf("create a database: %v", err)
	}
	db := &DB{Name: name, URL: server.URL(name), Server: server, t: t}
	t.Cleanup(func() {
		if db.session != nil {
			_ = db.session.Close(context.Background()) // The drop ends the session anyway.
		}
		_ = administer(server, "drop database "+name+" with (force)") // It only saves space: the server is thrown away.
	})
	for _, sql := range setupSQL {
		db.Exec(sql)
	}
	return db
}

func administer(server *localpg.Server, sql string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, sql).Close()
}

// Exec runs one or more statements, and fails the test on an error.
func (db *DB) Exec(sql string) {
	db.t.Helper()
	db.Text(sql)
}

// Text returns the last statement's rows in PostgreSQL's text forms: rows joined by "\n", columns by "|", and
// NULL as "NULL". It fails the test on an error.
func (db *DB) Text(query string) string {
	db.t.Helper()
	text, err := db.Try(query)
	if err != nil {
		db.t.Fatalf("%v\nin: %s", err, query)
	}
	return text
}

// Try is [DB.Text] for a statement that may fail.
func (db *DB) Try(query string) (string, error) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	ctx := context.Background()
	if db.session == nil || db.session.IsClosed() {
		session, err := pgconn.Connect(ctx, db.URL)
		if err != nil {
			return "", err
		}
		db.session = session
	}
	results, err := db.session.Exec(ctx, query).ReadAll()
	if err != nil || len(results) == 0 {
		return "", err
	}
	var rows []string
	for _, cells := range results[len(results)-1].Rows {
		for i, cell := range cells {
			if cell == nil {
				cells[i] = []byte("NULL")
			}
		}
		rows = append(rows, string(bytes.Join(cells, []byte("|"))))
	}
	return strings.Join(rows, "\n"), nil
}

// URLAs returns a URL that connects as role, with no password. The role needs LOGIN.
func (db *DB) URLAs(role string) string {
	db.t.Helper()
	u, err := url.Parse(db.URL)
	if err != nil {
		db.t.Fatalf("%v", err)
	}
	u.User = url.User(role)
	return u.String()
}

// SchemaDump returns `pg_dump --schema-only` without the ledger. Equal schemas give equal text.
func (db *DB) SchemaDump() string {
	db.t.Helper()
	cmd := exec.CommandContext(context.Background(), db.Server.Program("pg_dump"),
		"--schema-only", "--exclude-schema", "longshore", "--dbname", db.URL)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		db.t.Fatalf("pg_dump: %v\n%s", err, &stderr)
	}
	var dump strings.Builder
	for line := range strings.Lines(string(output)) {
		// These two lines hold a key that is new in each dump.
		if !strings.HasPrefix(line, `\restrict `) && !strings.HasPrefix(line, `\unrestrict `) {
			dump.WriteString(line)
		}
	}
	return dump.String()
}
