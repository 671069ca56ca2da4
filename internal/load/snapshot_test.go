package load_test

import "testing"

const hundred = "create table t (id int primary key, v int, live bool default true); insert into t select i, i from generate_series(1, 100) i"

func TestAnEmptyOrCutSnapshotIsRefused(t *testing.T) {
	w := newWorld(t, hundred)
	for _, rows := range []int{0, 50} {
		w.numbered("id,v", rows, "#,0")
		w.load("{operation: Upsert, missingRows: {action: Delete}}").fails("maxRemoved (10%)", "nothing was committed")
	}
	w.has("select count(*), sum(v) from t", "100|5050")
	w.numbered("id,v", 90, "#,#")
	w.load("{operation: Upsert, missingRows: {action: Delete}}").gives("90 unchanged, 10 removed")
}

func TestStoppedRowsArePresentInASnapshot(t *testing.T) {
	w := newWorld(t, hundred)
	const spec = `{operation: Upsert, maxRejects: 1, where: "src.id <> '2'", rules: [{name: r, check: new.id <> 3, action: Hold}],
		missingRows: {action: Update, set: {live: "false"}, where: id <= 5, maxRemoved: 1}}`
	w.csv("id,v", "1,x", "2,0", "3,0", "4,4", "x,5")
	w.load(spec).fails("2 of 4 rows rejected")
	w.csv("id,v", "1,1", "2,0", "3,0", "4,4", "x,5")
	w.load(spec).fails("in.csv:6", "key cannot be read")
	w.csv("id,v", "1,x", "2,0", "3,0", "4,4")
	w.load(spec).gives("1 unchanged, 1 skipped, 1 held, 1 rejected, 1 removed")
	w.has("select id from t where not live", "5")

	w.Exec("update t set live = true")
	w.load(spec).gives("1 unchanged, 1 skipped, 1 held, 1 rejected, 1 removed")
	w.has("select count(*) from t where not live", "0") // A retry of the rejects removes nothing.
}

func TestMissingRowsWithDependantsNeedCascade(t *testing.T) {
	w := newWorld(t, hundred+`; create table child (id int references t on delete cascade); insert into child values (100);
		create function recount() returns trigger language plpgsql as 'begin update t set v = 0 where id = old.id; return null; end';
		create trigger recount after delete on child for each row execute function recount()`)
	w.numbered("id,v", 99, "#,#")
	w.load("{operation: Upsert, missingRows: {action: Delete}}").fails("public.child", "cascade: true")
	w.load("{operation: Upsert, missingRows: {action: Delete}, cascade: true}").gives("99 unchanged, 1 removed")
	w.has("select count(*) from child", "0")
}

func TestARowChangedDuringTheRunIsNotRemoved(t *testing.T) {
	w := newWorld(t, hundred)
	w.numbered("id,v", 98, "#,#")
	w.Exec("begin; update t set v = 0 where id = 100")
	wait := w.background(t.Context(), "{operation: Upsert, missingRows: {action: Delete}}")
	w.awaitBlocked()
	w.Exec("commit")
	wait().gives("98 unchanged, 1 removed")
	w.has("select max(id) from t", "100")
}

func TestChangesOnlyAppliesWhatChangedInTheSource(t *testing.T) {
	w := newWorld(t, "create table p (id int primary key); insert into p values (1); create table t (id int primary key, p int references p, v text, seen int)")
	const spec = "{operation: Upsert, maxRejects: 1, changesOnly: {exceptFields: [seen]}}"
	w.csv("id,p,v,seen", "1,1,a,1", "2,1,b,1", "3,2,c,1")
	w.load(spec).gives("2 inserted, 1 rejected")

	w.Exec("update t set v = 'edited'; insert into p values (2)")
	w.csv("seen,id,p,v", "2,1,1,a", "2,2,1,B", "2,3,2,c")
	w.load(spec).gives("1 inserted, 1 updated, 1 unchanged")
	w.has("select v from t order by id", "edited", "B", "c")

	for _, v := range []string{"p", "q", "r", "s", "t", "u", "v", "w"} {
		w.csv("id,p,v,seen", "2,1,"+v+",3")
		w.load(spec).gives("1 updated")
	}
	w.has("select count(*) < 6 from longshore.applied", "t")
	w.csv("id,p,v,seen", "1,1,a,4", "2,1,b,4")
	w.load(spec).gives("1 updated, 1 unchanged")
}

func TestACorrectedRejectFileIsNoSnapshot(t *testing.T) {
	w := newWorld(t, hundred)
	w.csv("longshore_file,longshore_line,longshore_reasons,id,v", "in.csv,2,was wrong,1,0")
	w.load("{operation: Upsert, source: {expect: {rows: 100}}, missingRows: {action: Delete, maxRemoved: 100%}}").gives("1 updated")
}

func TestChangesOnlyBringsBackARemovedRowThatTheServerNumbers(t *testing.T) {
	w := newWorld(t, "create table t (id int generated always as identity primary key, code text unique)")
	const spec = `{operation: Upsert, changesOnly: {}, missingRows: {action: Delete, maxRemoved: 1},
		columns: [{name: id, lookup: {table: t, match: {code: code}, select: id}}]}`
	w.csv("code", "a", "b")
	w.load(spec).gives("2 inserted")
	w.csv("code", "a")
	w.load(spec).gives("1 unchanged, 1 removed")
	w.csv("code", "a", "b")
	w.load(spec).gives("1 inserted, 1 unchanged")
}

const rejectFields = "longshore_file,longshore_line,longshore_reasons,"

func TestACorrectedRejectFileIsReadAsItsSourceWas(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, n numeric, day date)")
	w.csv("id,n,day", `1,"1.234,5",25/01/2020`, "x,1.234,02/03/2020")
	w.load("{maxRejects: 1}").gives("1 inserted, 1 rejected")
	w.file("fixed.csv", rejectFields+"id,n,day\nin.csv,3,was wrong,2,1.234,02/03/2020\n")
	w.load("{source: {path: fixed.csv}}").gives("1 inserted")
	w.has("table t order by 1", "1|1234.5|2020-01-25", "2|1234|2020-03-02")
}

func TestACorrectedRecordIsNotExpandedTwiceWithoutAKey(t *testing.T) {
	w := newWorld(t, "create table t (v int)")
	const spec = `{maxRejects: 1, append: true, expand: {sql: "select unnest(string_to_array(src.list, '|')) as v"}}`
	w.csv("list", "1|x")
	w.load(spec).gives("1 inserted, 1 rejected")
	w.csv(rejectFields+"list", "in.csv,2,was wrong,1|2")
	w.load(spec).fails("loaded already", "target.key")
}
