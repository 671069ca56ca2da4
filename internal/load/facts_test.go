package load_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
)

// meddle starts an import whose chunks wait for the ledger, and changes the table while the first one does.
// The change gets its lock as soon as that chunk commits.
func (w *world) meddle(spec, change string) result {
	w.t.Helper()
	w.name = "first"
	w.load("{source: {query: 'select 1 as id where false'}, operation: Delete}").gives("") // It creates the ledger.
	w.name = "batch"
	w.Exec("begin; lock longshore.checkpoint")
	wait := w.background(w.t.Context(), spec)
	w.awaitBlocked()
	changed := make(chan error)
	go func() {
		conn, err := pgx.Connect(w.t.Context(), w.URL)
		if err == nil {
			defer conn.Close(w.t.Context())
			_, err = conn.Exec(w.t.Context(), change)
		}
		changed <- err
	}()
	w.await("select exists (select from pg_locks where not granted and relation = 't'::regclass and database = (select oid from pg_database where datname = current_database()))")
	w.Exec("commit")
	if err := <-changed; err != nil {
		w.t.Fatal(err)
	}
	return wait()
}

func TestAnImportPlansAgainWhenItsTableChangesBetweenChunks(t *testing.T) {
	const schema = `
		create table p (id int primary key); insert into p select generate_series(1, 4);
		create table t (id int primary key, qty int8); create table log (id int);
		insert into t select -n, 1 from generate_series(1, 6) n;`
	const spec = "{operation: Upsert, threads: 1, chunkSize: 2, maxRejects: 9, missingRows: {action: Delete, maxRemoved: 100%}}"
	for name, c := range map[string]struct{ change, query, holds string }{
		"a rewrite": {"vacuum full t", "select count(*), min(id) from t", "6|1"},
		"a type":    {"alter table t alter qty type float8", "select sum(qty), min(id) from t", "21|1"},
		"a key":     {"alter table t add foreign key (qty) references p", "select count(*), min(id) from t", "4|1"},
		"a trigger": {onRows("after insert", "insert into log values (new.id)"), "select count(*) from log", "6"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, schema)
			w.numbered("id,qty", 6, "#,#")
			if stopped := w.meddle(spec, c.change).fails("was altered"); !fault.Of(stopped.err).Passing {
				t.Fatalf("%v is final", stopped.err)
			}
			if again := w.load(spec); again.err != nil {
				t.Fatal(again.err)
			}
			w.has(c.query, c.holds)
		})
	}
}
