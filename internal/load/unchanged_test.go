package load_test

import (
	"fmt"
	"testing"
)

// nightly writes the stored rows from one id to another as they are, and then more lines.
func (w *world) nightly(from, to int, more ...string) {
	lines := []string{"id,v"}
	for id := from; id <= to; id++ {
		lines = append(lines, fmt.Sprintf("%d,0", id))
	}
	w.csv(append(lines, more...)...)
}

const storedZeros = "create table t (id int primary key, v int); insert into t select n, 0 from generate_series(1, 20000) n; analyze t"

func TestAnUnchangedRowStillMeetsItsDuplicate(t *testing.T) {
	for name, more := range map[string]string{"the table": "", "changesOnly": ", changesOnly: {}"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, storedZeros)
			spec := "{operation: Upsert, maxRejects: 2" + more + "}"
			w.nightly(1, 20000)
			w.load(spec).gives("20000 unchanged")
			w.nightly(1, 19999, "20000,1", "7,1", "8,0")
			w.load(spec).gives("1 updated, 19998 unchanged, 1 skipped, 2 rejected")
			w.has("select line from longshore.reject order by 1", "8", "20002")
			w.has("select id from t where v <> 0", "20000")
			w.has(tookSieve, "t")
		})
	}
}

const tookSieve = `select jsonb_path_exists(report, '$.strategy.shortcuts[*] ? (@.name == "sieve" && @.taken == true)')
	from longshore.run order by id desc limit 1`

func TestAnUnchangedRowIsNotMissing(t *testing.T) {
	w := newWorld(t, storedZeros)
	w.nightly(3, 19999, "20000,1", "20001,1")
	w.load("{operation: Upsert, missingRows: {action: Delete}}").gives("1 inserted, 1 updated, 19997 unchanged, 2 removed")
	w.has("select min(id), count(*), sum(v) from t", "3|19999|2")
	w.has(tookSieve, "t")
}

func TestNoConstraintRejectsARowThatChangesNothing(t *testing.T) {
	for name, others := range map[string]int{"with a scan": 0, "with a search for each row": 5000} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf(`create table parent (id int primary key); insert into parent values (1);
				create function fits(int) returns boolean language sql return true;
				create table t (id int primary key, p int references parent, n int check (fits(n)));
				insert into t select g, 1, 0 from generate_series(10, 9 + %d) g;
				set session_replication_role = replica; insert into t values (1, 7, 0), (2, 1, 9), (3, 1, 0); reset session_replication_role;
				create or replace function fits(int) returns boolean language sql return $1 < 5; analyze t`, others))
			w.csv("id,p,n", "1,7,0", "2,1,9", "3,1,9", "4,7,0")
			w.load("{operation: Upsert, maxRejects: 2}").gives("2 unchanged, 2 rejected")
		})
	}
}
