package ledger

import (
	"fmt"
	"testing"
	"time"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/localpg"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func connect(t *testing.T, db *pgtest.DB) *postgres.DB {
	t.Helper()
	connected, err := postgres.Open(t.Context(), postgres.Config{URL: db.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(connected.Close)
	return connected
}

// formatOne is the SQL of an empty ledger in the first format.
func formatOne(t *testing.T) string {
	t.Helper()
	all, err := migration(0)
	if err != nil {
		t.Fatal(err)
	}
	later, err := migration(1)
	if err != nil {
		t.Fatal(err)
	}
	return all[:len(all)-len(later)] + "INSERT INTO longshore.format VALUES (1);"
}

func TestAPublishedLedgerIsNeitherCreatedNorMigratedUnasked(t *testing.T) {
	for _, setup := range []string{
		"CREATE PUBLICATION p FOR ALL TABLES",
		"CREATE SCHEMA longshore; CREATE PUBLICATION p FOR TABLES IN SCHEMA longshore",
		formatOne(t) + "CREATE PUBLICATION p FOR ALL TABLES",
		formatOne(t) + "CREATE PUBLICATION p FOR TABLE longshore.step",
	} {
		db := pgtest.New(t, setup)
		_, opening := Open(t.Context(), connect(t, db))
		_, inspecting := Inspect(t.Context(), connect(t, db))
		for _, err := range []error{opening, inspecting} {
			if err == nil || fault.Of(err).Reason != Published {
				t.Errorf("got %v", err)
			}
		}
		if db.Text("SELECT to_regclass('longshore.refusal')") != "NULL" {
			t.Error("the tables were made all the same")
		}
	}
}

func TestAPreparedSubscriberGoesOn(t *testing.T) {
	server := pgtest.Start(t, localpg.Options{Listen: "127.0.0.1", Settings: map[string]string{"wal_level": "logical", "fsync": "off"}})
	for i, ledger := range []string{"", formatOne(t)} {
		const table = "CREATE TABLE item (id int PRIMARY KEY);"
		primary := pgtest.NewOn(t, server, table+ledger, "CREATE PUBLICATION p FOR ALL TABLES")
		primary.Exec(fmt.Sprintf("SELECT pg_create_logical_replication_slot('s%d', 'pgoutput')", i))
		subscriber := pgtest.NewOn(t, server, table+ledger)
		subscriber.Exec(fmt.Sprintf("CREATE SUBSCRIPTION s%d CONNECTION %s PUBLICATION p WITH (create_slot = false, copy_data = false)",
			i, postgres.Literal(server.URL(primary.Name))))

		script, err := SubscriberSQL(t.Context(), connect(t, primary))
		if err != nil {
			t.Fatal(err)
		}
		subscriber.Exec(script)
		if _, err := Upgrade(t.Context(), connect(t, primary)); err != nil {
			t.Fatal(err)
		}
		meet(t, primary, "", "a")
		primary.Exec("INSERT INTO item VALUES (1)")
		for deadline := time.Now().Add(time.Minute); subscriber.Text("SELECT count(*) FROM item") != "1"; {
			if time.Now().After(deadline) {
				t.Fatal("the subscriber has halted")
			}
			time.Sleep(20 * time.Millisecond)
		}
		subscriber.Exec(fmt.Sprintf("DROP SUBSCRIPTION s%d", i))
	}
}

func TestEveryTableCanBePublished(t *testing.T) {
	db := pgtest.New(t)
	enter(t, db, Start{})
	unidentified := db.Text(`
		SELECT string_agg(relname, ', ') FROM pg_class c
		WHERE relnamespace = 'longshore'::regnamespace AND relkind = 'r' AND relreplident <> 'f'
		  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`)
	if unidentified != "NULL" {
		t.Errorf("a publication would refuse the deletes of %s: add a primary key, or REPLICA IDENTITY FULL", unidentified)
	}
}
