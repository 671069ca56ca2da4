package bypass_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// writing returns a write that runs sql.
func writing(t *testing.T, tx pgx.Tx, sql string) func() error {
	return func() error {
		_, err := tx.Exec(t.Context(), sql)
		return err
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

// awaitQueue returns once some session waits for a lock on the table.
func awaitQueue(t *testing.T, db *catalogtest.Database, table string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for db.Text("select count(*) from pg_locks where not granted and relation = '"+table+"'::regclass") == "0" {
		if time.Now().After(deadline) {
			t.Fatalf("nothing waits for %s", table)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
