package load_test

import "testing"

const (
	stock      = "create table t (id int primary key, qty int); insert into t select generate_series(1, 3), 100"
	addDelta   = "operation: Update, columns: [{name: qty, sql: old.qty + src.delta::int}]"
	isItAFix   = "If this source corrects that one"
	sameSource = "this very content"
)

func TestACorrectedFileAddsOnlyWhatWasNotAdded(t *testing.T) {
	for _, mode := range []string{"Chunked", "Atomic"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, stock)
			spec := "{" + addDelta + ", maxRejects: 2, writeMode: " + mode + "}"
			w.csv("id,delta", "1,5", "2,x", "3,x")
			w.load(spec).gives("1 updated, 2 rejected")
			w.csv("delta,id", "5,2", "5,1", "x,3")
			w.load(spec).fails(isItAFix, "rerun", "revision")
			w.rerun(spec).gives("1 updated, 1 unchanged, 1 rejected")
			w.csv("id,delta", "1,5", "2,5", "3,5")
			w.load(spec).fails(isItAFix)
			w.rerun(spec).gives("1 updated, 2 unchanged")
			w.load(spec).isAlreadyApplied()
			w.has("select qty from t", "105", "105", "105")
			w.has("select count(*) from longshore.voucher", "0")
		})
	}
}

func TestTheNextDaysFileLoadsWhole(t *testing.T) {
	w := newWorld(t, stock)
	const spec = "{" + addDelta + ", maxRejects: 1}"
	w.csv("id,delta", "1,5", "2,x")
	w.load(spec).gives("1 updated, 1 rejected")
	w.csv("id,delta", "1,6", "2,6")
	w.load(spec).gives("2 updated")
	w.csv("id,delta", "1,5", "3,1")
	w.load(spec).fails(isItAFix)
	w.start.Revision = "day 3"
	w.load(spec).gives("2 updated")
	w.has("select qty from t order by id", "116", "106", "101")
}

func TestAStoppedLoadWithNoKeyGoesOnWithTheCorrectedFile(t *testing.T) {
	w := newWorld(t, log+onRows("before insert", "if new.v < 0 then raise 'no'; end if"))
	const spec = "{append: true, writeMode: Chunked, chunkSize: 10, threads: 1}"
	lines := w.Text("select 'id,v' union all select n || ',1' from generate_series(1, 49) n")
	w.csv(lines, "50,-1")
	w.load(spec).fails("40 inserted")
	w.csv(lines, "50,1")
	w.load(spec).fails(isItAFix)
	w.rerun(spec).gives("10 inserted, 40 unchanged")
	w.has("select count(*), count(distinct id) from t", "50|50")
}

func TestEqualRowsAreCountedInACorrection(t *testing.T) {
	for name, schema := range map[string]string{
		"no key":          "create table t (v int, email text)",
		"a generated key": "create table t (id serial primary key, v int, email text)",
		"a NULL key":      "create table t (v int, email text unique)",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, schema)
			w.csv("v,email", "1,", "x,", "1,")
			w.load("maxRejects: 1").gives("2 inserted, 1 rejected")
			w.csv("v,email", "1,", "1,", "1,")
			w.load("").fails(isItAFix)
			w.rerun("").gives("1 inserted, 2 unchanged")
			w.has("select count(*) from t", "3")
		})
	}
}

func TestOneRowOfAnExpandedRecordCanBeCorrected(t *testing.T) {
	w := newWorld(t, log)
	const spec = "{maxRejects: 1, expand: {sql: 'select unnest(array[src.a, src.b]) as v'}}"
	w.csv("id,a,b", "1,10,x")
	w.load(spec).gives("1 inserted, 1 rejected")
	w.csv("id,a,b", "1,10,20")
	w.load(spec).fails(isItAFix)
	w.rerun(spec).gives("1 inserted, 1 unchanged")
	w.has("table t order by v", "1|10", "1|20")
}

func TestARejectFileLoadsAndCanBeCorrectedInTurn(t *testing.T) {
	w := newWorld(t, "create table t (v int)")
	const spec = "{append: true, maxRejects: 2}"
	const header = "longshore_file,longshore_line,longshore_reasons,v"
	w.csv("v", "1", "x", "y")
	w.load(spec).gives("1 inserted, 2 rejected")
	w.csv(header, "in.csv,3,bad,1", "in.csv,4,bad,y")
	w.load(spec).gives("1 inserted, 1 rejected")
	w.csv(header, "in.csv,3,bad,1", "in.csv,4,bad,2")
	w.load(spec).fails(isItAFix)
	w.rerun(spec).gives("1 inserted, 1 unchanged")
	w.csv("v", "1", "1", "2")
	w.load(spec).fails(isItAFix)
	w.rerun(spec).gives("3 unchanged")
}

func TestAFileIsAppliedOnceUnderAnyName(t *testing.T) {
	w := newWorld(t, log)
	w.csv("id,v", "1,1")
	w.load("append: true").gives("1 inserted")
	w.load("{append: true, target: {table: public.t}}").isAlreadyApplied()
	w.load("{append: true, source: {files: Each}}").fails(sameSource)
	w.load("{append: true, where: 'true'}").fails(sameSource)
	w.name = "other"
	w.load("target: {table: public.t}").fails(sameSource)
	w.has("select count(*) from t", "1")
	w.rerun("target: {table: public.t}").gives("1 inserted")
}

func TestAnEditedMappingAppliesOnlyWhatWasRejected(t *testing.T) {
	w := newWorld(t, stock)
	w.csv("id,delta", "1,5", "2,5 kg")
	w.load("{" + addDelta + ", maxRejects: 1}").gives("1 updated, 1 rejected")
	const edited = `{operation: Update, columns: [{name: qty, sql: "old.qty + rtrim(src.delta, ' kg')::int"}]}`
	w.load(edited).fails(isItAFix)
	w.rerun(edited).gives("1 updated, 1 unchanged")
	w.has("select qty from t order by id", "105", "105", "100")
}

func TestRowsWithNoVouchersAreNotTakenForNew(t *testing.T) {
	w := newWorld(t, stock)
	const spec = "{" + addDelta + ", maxRejects: 1, ignoreFields: ['note*']}"
	w.csv("id,delta", "1,5", "2,x")
	w.load(spec).gives("1 updated, 1 rejected")
	w.csv("id,delta,note", "1,5,", "2,5,corrected")
	w.load(spec).fails("it has other fields")
	w.Exec("delete from longshore.voucher; update longshore.run set voucher_fields = ''") // As format 1 left it.
	w.csv("id,delta", "1,5", "2,5")
	w.load(spec).fails("an older Longshore")
}

func TestAQueryThatWasStoppedAfterItsCommitLoadsOnce(t *testing.T) {
	w := newWorld(t, "create table t (at timestamptz)")
	const spec = "{append: true, source: {query: 'select now() as at'}}"
	w.start.Token = "job"
	w.load(spec).gives("1 inserted")
	w.load(spec).gives("1 inserted")
	w.start.Token = ""
	w.load(spec).gives("1 inserted")
	w.has("select count(*) from t", "1")
	w.Exec("update longshore.step set done = now()") // As the worker does at the end of a step.
	w.load(spec).gives("1 inserted")
	w.has("select count(*) from t", "2")
}

func TestOnlyASnapshotMayGoBackToEarlierContent(t *testing.T) {
	goBack := func(w *world, spec string) result {
		w.csv("code,v", "a,1", ",2")
		w.load(spec).gives("2 inserted")
		w.csv("code,v", "a,3")
		if got := w.load(spec); got.err != nil {
			w.t.Fatal(got.err)
		}
		w.csv("code,v", "a,1", ",2")
		return w.load(spec)
	}
	const schema = "create table t (code text unique, v int)"
	t.Run("a snapshot", func(t *testing.T) {
		w := newWorld(t, schema)
		goBack(w, "{operation: Upsert, missingRows: {action: Delete, maxRemoved: 1}}").gives("1 inserted, 1 updated")
		w.has("table t order by v", "a|1", "NULL|2")
	})
	t.Run("changes", func(t *testing.T) {
		goBack(newWorld(t, schema), "{operation: Upsert, changesOnly: {}}").fails(sameSource)
	})
}
