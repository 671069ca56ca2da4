package load_test

import "testing"

const mayBeGone = "may be gone"

// rerun passes the refusal that was last reported.
func (w *world) rerun(spec string) result {
	w.t.Helper()
	w.start.Rerun += "again"
	return w.load(spec)
}

const (
	log            = "create table t (id int, v int);"
	partitionedLog = `
		create table t (id int, v int) partition by range (id);
		create table low partition of t for values from (0) to (10);
		create table high partition of t for values from (10) to (100);
		create table unused partition of t for values from (100) to (200);`
)

func TestRowsThatAreGoneAreLoadedAgain(t *testing.T) {
	for name, change := range map[string]string{
		"a restore":           "drop table t cascade;" + plain + "; insert into t values (0, 0)",
		"a truncate":          "truncate t; insert into t values (0, 0)",
		"and then a rewrite":  "truncate t; insert into t values (0, 0); cluster t using t_pkey",
		"and then a new type": "truncate t; insert into t values (0, 0); alter table t alter v type int8",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, plain+";"+gated)
			w.numbered("id,v", 30, "#,#")
			const spec = "{chunkSize: 10, threads: 1}"
			w.interrupt(25, spec)
			for range 2 { // Once when it was stopped, and once when it has finished.
				w.Exec("drop function if exists wait cascade;" + change)
				w.load(spec).fails(mayBeGone, "rerun")
				w.rerun(spec).gives("30 inserted")
				w.load(spec).isAlreadyApplied()
			}
			w.has("select count(*) from t", "31")
		})
	}
}

func TestARewriteRepeatsNothing(t *testing.T) {
	for name, c := range map[string]struct{ schema, rewrite string }{
		"vacuum full":              {log, "vacuum full t"},
		"cluster":                  {log + "create index i on t (v);", "cluster t using i"},
		"a type":                   {log, "alter table t alter v type int8; alter table t alter v type int4"},
		"vacuum full of partition": {partitionedLog, "vacuum full t"},
		"a type of partitions":     {partitionedLog, "alter table t alter v type int8; alter table t alter v type int4"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.schema+gated)
			w.numbered("id,v", 30, "#,#")
			const spec = "{writeMode: Chunked, chunkSize: 10, threads: 1}"
			w.interrupt(25, spec)
			w.Exec(c.rewrite)
			w.load(spec).gives("30 inserted")
			w.Exec("update t set v = 0 where id = 5")
			w.Exec(c.rewrite)
			w.load(spec).isAlreadyApplied()
			w.has("select count(*), min(v) from t", "30|0")
		})
	}
}

func TestARewriteAfterOneTransactionRepeatsNothing(t *testing.T) {
	w := newWorld(t, log)
	w.csv("id,v", "1,1")
	w.load("").gives("1 inserted")
	w.Exec("vacuum full t")
	w.load("").isAlreadyApplied()
}

func TestAPartitionThatLostItsRowsIsNoticed(t *testing.T) {
	for _, change := range []string{"truncate low", "drop table low; create table low partition of t for values from (0) to (10)"} {
		t.Run(change, func(t *testing.T) {
			w := newWorld(t, partitionedLog+"alter table t add primary key (id)")
			w.numbered("id,v", 30, "#,#")
			w.load("").gives("30 inserted")
			w.Exec("truncate unused")
			w.load("").isAlreadyApplied()
			w.Exec(change)
			w.trial = true
			w.load("").fails(mayBeGone)
			w.trial = false
			w.load("").fails(mayBeGone)
			w.rerun("").gives("9 inserted, 21 unchanged")
		})
	}
}

func TestChangesOnlyForgetsRowsThatAreGone(t *testing.T) {
	w := newWorld(t, plain)
	const spec = "{operation: Upsert, changesOnly: {}}"
	w.csv("id,v", "1,1", "2,2")
	w.load(spec).gives("2 inserted")
	w.Exec("truncate t; insert into t values (0, 0)")
	w.csv("id,v", "1,1", "2,3")
	w.load(spec).fails(mayBeGone)
	w.rerun(spec).gives("2 inserted")
}

func TestAPersonCanSayThatTheRowsAreStillThere(t *testing.T) {
	w := newWorld(t, log)
	w.csv("id,v", "1,1")
	w.load("").gives("1 inserted")
	w.Exec("create table copy as table t; drop table t; alter table copy rename to t")
	const answer = "UPDATE longshore.run SET lost = '' WHERE lost = 'Replaced' AND target = E'public.t'"
	w.load("").fails(answer)
	w.Exec(answer)
	w.load("").isAlreadyApplied()
}

func TestARunThatHasCommittedNothingResumesAfterARewrite(t *testing.T) {
	w := newWorld(t, plain+";"+gated)
	w.numbered("id,v", 5, "#,#")
	w.interrupt(3, "threads: 1")
	w.Exec("vacuum full t")
	w.load("").gives("5 inserted")
	w.has("select count(*) from longshore.run", "1")
}

func TestARestoreOfPartOfALoadSaysThatARerunRepeatsIt(t *testing.T) {
	w := newWorld(t, log)
	w.numbered("id,v", 30, "#,#")
	const spec = "{writeMode: Chunked, chunkSize: 10}"
	w.load(spec).gives("30 inserted")
	w.Exec("create table backup as select * from t where id <= 10 union all select 0, 0; drop table t; alter table backup rename to t")
	w.load(spec).fails(mayBeGone, "a rerun applies those twice", "undo them first")
	w.Exec("delete from t where id > 0")
	w.rerun(spec).gives("30 inserted")
	w.has("select count(*), count(distinct id) from t", "31|31")
}
