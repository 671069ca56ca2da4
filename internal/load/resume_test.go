package load_test

import "testing"

func TestAResumeKeepsTheWarningsAboutCommittedRows(t *testing.T) {
	w := newWorld(t, plain+"; insert into t select i, i from generate_series(1, 30) i;"+gated)
	w.numbered("id,v", 30, "#,2")
	const spec = "{operation: Update, chunkSize: 5, threads: 1, rules: [{name: r, check: new.v < old.v, action: Warn, message: no less}]}"
	w.interrupt(20, spec)
	w.load(spec).gives("29 updated, 1 unchanged")
	w.has("select line, verdict, cardinality(messages) from longshore.reject", "2|Warned|1")
}

func TestAResumedSnapshotMayRemoveAsMuchAsAtFirst(t *testing.T) {
	w := newWorld(t, plain+"; insert into t select i, i from generate_series(1, 100) i;"+gated)
	w.numbered("id,v", 90, "#,0")
	const spec = "{operation: Upsert, chunkSize: 10, threads: 1, missingRows: {action: Delete}}"
	w.interrupt(85, spec)
	w.load(spec).gives("90 updated, 10 removed")
}

func TestAResumeWordsARejectAsACleanRunDoes(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, v int unique);"+gated)
	w.csv("id,v", "1,1", "2,2", "3,1")
	const spec = "{chunkSize: 1, threads: 1, maxRejects: 1}"
	w.load(spec).gives("2 inserted, 1 rejected")
	clean := w.rejects()
	w.Exec("truncate t")
	w.interrupt(2, spec)
	w.load(spec).gives("2 inserted, 1 rejected")
	w.rejected(clean)
}

func TestASourceReplacedBeforeItsRejectsAreKeptIsNamed(t *testing.T) {
	w := newWorld(t, plain+";"+gated)
	w.csv("id,v", "1,1", "2,x", "3,3")
	w.Exec("update gate set id = 1; select pg_advisory_lock(1)")
	wait := w.background(t.Context(), "{maxRejects: 1, chunkSize: 1}")
	w.awaitBlocked()
	w.csv("id,v", "1,1", "2,22")
	w.Exec("select pg_advisory_unlock(1)")
	wait().fails("in.csv changed while it was being read", "committed so far: 2 inserted")
}
