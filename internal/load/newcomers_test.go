package load_test

import (
	"fmt"
	"testing"
)

// While the import waits at its first row, another session inserts a key that the comparison found to be new.
func TestAKeyInsertedMeanwhileIsMatchedWhateverElseIsRefused(t *testing.T) {
	const stored = "insert into t values (0, 0);"
	for name, c := range map[string]struct{ schema, spec string }{
		"an index":                {schema: "create index on t (id);" + stored},
		"an index, empty":         {schema: "create index on t (id);"},
		"an index, empty, atomic": {schema: "create index on t (id);", spec: "writeMode: Atomic"},
		"a unique index":          {schema: "create unique index on t (id);"},
		"a unique index, and late SQL": {
			schema: "create unique index on t (id);",
			spec:   "columns: [{name: w, sql: '1 / coalesce(old.v, id - 20) + 0 * random()::int'}]",
		},
	} {
		for refused, counts := range map[int]string{0: "19 inserted, 1 updated", 19: "1 inserted, 1 updated, 18 rejected"} {
			t.Run(fmt.Sprint(name, "/", refused), func(t *testing.T) {
				w := newWorld(t, "create table t (id int, v int, w int);"+c.schema+gated+fmt.Sprintf(`;
					create function refuse() returns trigger language plpgsql as $$ begin raise 'no'; end $$;
					create trigger refuse before insert on t for each row when (new.id between 2 and %d) execute function refuse()`, refused))
				w.numbered("id,v", 20, "#,1")
				w.Exec("update gate set id = 1; select pg_advisory_lock(1)")
				wait := w.background(t.Context(), "{operation: Upsert, target: {key: [id]}, threads: 1, chunkSize: 10, maxRejects: 20, "+c.spec+"}")
				w.awaitBlocked()
				w.Exec("insert into t values (20, 7)")
				w.Exec("select pg_advisory_unlock(1)")
				wait().gives(counts)
				w.has("select v from t where id = 20", "1")
			})
		}
	}
}

func TestAKeyWithNoIndexCostsNoScanForEachChunk(t *testing.T) {
	for _, mode := range []string{"Chunked", "Atomic"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, "create table t (id int); insert into t values (0)")
			w.numbered("id", 100, "#")
			w.load("{target: {key: [id]}, chunkSize: 2, writeMode: " + mode + "}").gives("100 inserted")
			w.Exec(cutOff)
			w.has("select seq_scan < 8 from pg_stat_user_tables where relname = 't'", "t")
		})
	}
}
