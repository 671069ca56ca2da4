package load_test

import (
	"cmp"
	"testing"
)

const (
	ignoresAccents = "create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);"
	softDeleted    = `
		create table t (id serial primary key, handle text, v int, deleted_at date);
		create unique index on t (handle) where deleted_at is null;
		insert into t (handle, v, deleted_at) values ('a', 0, '2020-01-01'), ('a', 0, null), ('b', 0, '2020-01-01');`
	twoUniques = "create table t (id int primary key, a text unique, b text unique);"
	routed     = "create table t (id int primary key, v int); create table heir () inherits (t); create table other (like t);"
)

// plainCase is an import, and the table that one statement for each row would leave.
type plainCase struct {
	schema, spec string
	lines        []string
	counts       string
	// query defaults to all of t.
	query string
	rows  []string
}

// check runs each case in one chunk and in chunks of one.
func check(t *testing.T, cases map[string]plainCase) {
	for name, c := range cases {
		for _, size := range []string{"100", "1"} {
			t.Run(name+"/"+size, func(t *testing.T) {
				w := newWorld(t, c.schema)
				w.csv(c.lines...)
				w.load("{maxRejects: 100%, chunkSize: " + size + ", " + c.spec + "}").gives(c.counts)
				w.has(cmp.Or(c.query, "table t order by 1"), c.rows...)
			})
		}
	}
}

func TestAUniqueValueGoesToTheEarliestRowThatCanHaveIt(t *testing.T) {
	check(t, map[string]plainCase{
		"a partial index": {
			schema: "create table t (id int primary key, sku text, deleted_at date); create unique index on t (sku) where deleted_at is null",
			lines:  []string{"id,sku,deleted_at", "3,a,", "2,a,2020-01-01", "1,a,"},
			counts: "2 inserted, 1 rejected", rows: []string{"2|a|2020-01-01", "3|a|NULL"},
		},
		"a row that loses one value": {
			schema: twoUniques, lines: []string{"id,a,b", "1,x,p", "2,x,q", "3,y,q"},
			counts: "2 inserted, 1 rejected", rows: []string{"1|x|p", "3|y|q"},
		},
		"a row that a trigger refuses": {
			schema: twoUniques + onRows("before insert", "if new.id = 4 then raise 'no'; end if"),
			lines:  []string{"id,a,b", "4,x,p", "3,x,q", "2,y,q", "1,z,p"},
			counts: "2 inserted, 2 rejected", rows: []string{"1|z|p", "3|x|q"},
		},
		"a row whose parent is rejected": {
			schema: "create table t (id int primary key, a text unique, up int references t, check (id <> 9))",
			lines:  []string{"id,a,up", "2,x,9", "1,x,", "9,y,"},
			counts: "1 inserted, 2 rejected", rows: []string{"1|x|NULL"},
		},
		"an exclusion constraint": {
			schema: "create table t (id int primary key, a text, exclude (a with =))",
			lines:  []string{"id,a", "2,a", "1,a"}, counts: "1 inserted, 1 rejected", rows: []string{"2|a"},
		},
		"a value that a trigger sets": {
			schema: "create table t (id int primary key, a text unique);" + onRows("before insert", "new.a := lower(new.a)"),
			lines:  []string{"id,a", "2,A", "1,a"}, counts: "1 inserted, 1 rejected", rows: []string{"2|a"},
		},
		"an index on no column": {
			schema: "create table t (id int primary key); create unique index on t ((true))",
			lines:  []string{"id", "2", "1"}, counts: "1 inserted, 1 rejected", rows: []string{"2"},
		},
		"a value that a trigger frees": {
			schema: "create table t (id int primary key, main bool); create unique index on t (main) where main; insert into t values (5, true);" +
				onRows("before insert", "update t set main = false where main"),
			lines: []string{"id,main", "2,true", "1,true"}, counts: "2 inserted", rows: []string{"1|t", "2|f", "5|f"},
		},
	})
}

func TestTheServerJudgesWhichValuesAreEqual(t *testing.T) {
	const snapshot = "operation: Upsert, missingRows: {action: Delete, maxRemoved: 100%}"
	check(t, map[string]plainCase{
		"duplicates under a collation": {
			schema: ignoresAccents + "create table t (name text collate loose primary key, v int)",
			lines:  []string{"name,v", "Müller,1", "Muller,2", "Maier,3"}, counts: "1 inserted, 2 rejected", rows: []string{"Maier|3"},
		},
		"a snapshot under a collation": {
			schema: ignoresAccents + "create table t (name text collate loose primary key, v int, n int); insert into t values ('Müller', 0, 7), ('x', 0, 8)",
			spec:   snapshot, lines: []string{"name,v", "MULLER,1"}, counts: "1 updated, 1 removed", rows: []string{"Müller|1|7"},
		},
		"a snapshot by a range": {
			schema: "create table t (r numrange primary key, v int, n int); insert into t values ('[1,2)', 1, 7), ('[-1,2)', 1, 8)",
			spec:   snapshot, lines: []string{"r,v", `"[1.00,2.00)",1`}, counts: "1 unchanged, 1 removed", rows: []string{"[1,2)|1|7"},
		},
		"a key with no hash": {
			schema: "create table t (k tsvector primary key, v int)",
			lines:  []string{"k,v", "a b,1", "b a,2", "c,3"}, counts: "1 inserted, 2 rejected", rows: []string{"'c'|3"},
		},
		"a parent in another case": {
			schema: "create extension citext; create table t (code citext primary key, up citext references t)",
			lines:  []string{"code,up", "a,B", "b,"}, counts: "2 inserted", rows: []string{"a|B", "b|NULL"},
		},
	})
}

func TestEqualValuesOfAnExpressionIndexAreFoundBeforeAnyCommit(t *testing.T) {
	w := newWorld(t, `create extension citext; create table t (id int primary key, email citext, tenant int);
		create unique index on t (email, coalesce(tenant, 0))`)
	w.csv("id,email,tenant", "1,b@x,", "2,A@x,", "3,a@x,0")
	w.load("{chunkSize: 1}").fails("1 of 3 rows", "in.csv:4", "nothing was committed")
}

func TestARowThatRepeatsTwoUniqueValuesGetsBothReasons(t *testing.T) {
	w := newWorld(t, twoUniques)
	w.csv("id,a,b", "1,x,p", "2,x,p")
	w.load("{maxRejects: 1}").gives("1 inserted, 1 rejected")
	w.rejected(`3: (a) "x" is taken by a stored or earlier row (unique index t_a_key); ` +
		`(b) "p" is taken by a stored or earlier row (unique index t_b_key)`)
}

func TestASnapshotIsRefusedIfATriggerChangesItsKeys(t *testing.T) {
	w := newWorld(t, "create table t (id serial, email text primary key); insert into t (email) values ('a');"+
		onRows("before insert", "new.email := lower(new.email)"))
	w.csv("email", "A", "b")
	const snapshot = "operation: Upsert, chunkSize: 1, missingRows: {action: Delete, maxRemoved: 100%}"
	w.load("{"+snapshot+"}").fails("a trigger on public.t changes the key", "nothing was committed")
	w.load("{" + snapshot + ", columns: [{name: email, sql: lower(src.email)}]}").gives("1 inserted, 1 unchanged")
	w.has("select id from t where email = 'a'", "1")
}

func TestWhatObservesAWriteSeesPlainStatementsInSourceOrder(t *testing.T) {
	backward := []string{"id,v", "3,0", "1,0", "2,0"}
	check(t, map[string]plainCase{
		"numbers in a default": {
			schema: "create sequence s; create table t (id int primary key, v int, no text default 'INV-' || nextval('s')); create index on t (v)",
			lines:  backward, counts: "3 inserted", rows: []string{"1|0|INV-2", "2|0|INV-3", "3|0|INV-1"},
		},
		"a trigger that counts": {
			schema: "create table t (id int primary key, v int); create table log (id int, seen int);" +
				onRows("after insert", "insert into log select new.id, count(*) from t"),
			lines: backward, counts: "3 inserted", query: "table log order by 1", rows: []string{"1|2", "2|3", "3|1"},
		},
		"a trigger that waits for a later row": {
			schema: "create table t (id int primary key, v int);" +
				onRows("before insert", "if new.id > 1 and not exists (select from t where id = new.id - 1) then raise 'no'; end if"),
			lines: backward, counts: "3 inserted", rows: []string{"1|0", "2|0", "3|0"},
		},
		"a trigger that makes the parent": {
			schema: "create table p (id int primary key); create table t (id int primary key, v int references p);" +
				onRows("before insert", "insert into p values (new.v) on conflict do nothing"),
			lines: backward, counts: "3 inserted", query: "table p", rows: []string{"0"},
		},
		"a trigger that moves other missing rows": {
			schema: "create table t (id int primary key, v int); insert into t select i, i from generate_series(1, 5) i;" +
				onRows("after delete", "update t set v = v - 1 where v > old.v"),
			spec:  "operation: Upsert, missingRows: {action: Delete, maxRemoved: 100%}",
			lines: []string{"id", "5"}, counts: "1 unchanged, 4 removed", rows: []string{"5|1"},
		},
	})
}

func TestADefaultThatWritesKeepsItsTriggers(t *testing.T) {
	w := newWorld(t, `
		create table p (id int primary key); insert into p values (1);
		create table counter (n int); insert into counter values (0); create table log (n int);
		create function audit() returns trigger language plpgsql as $$ begin insert into log values (new.n); return null; end $$;
		create trigger audit after update on counter for each row execute function audit();
		create function next_no() returns int language sql as 'update counter set n = n + 1 returning n';
		create table t (id int primary key, p int references p, no int default next_no())`)
	w.numbered("id,p", 51, "#,1")
	w.load("{}").gives("51 inserted")
	w.has("select count(*), (select count(*) from t where no = id) from log", "51|51")
}

func TestARowThatIsRoutedElsewhereStaysThere(t *testing.T) {
	route := func(table string) string {
		return onRows("before insert", "if new.v > 0 then insert into "+table+" values (new.*); end if; return null")
	}
	lines := []string{"id,v", "1,1", "2,0", "3,1"}
	check(t, map[string]plainCase{
		"by a trigger": {schema: routed + route("heir"), lines: lines, counts: "2 inserted, 1 rejected", rows: []string{"1|1", "3|1"}},
		"out of the table": {
			schema: routed + route("other"), lines: lines, counts: "2 inserted, 1 rejected",
			query: "select count(*), (select count(*) from longshore.reject where verdict = 'Warned') from other", rows: []string{"2|2"},
		},
		"by a rule": {
			schema: routed + "create rule r as on insert to t where new.v > 0 do instead insert into heir values (new.*)",
			lines:  lines, counts: "3 inserted", query: "select id from heir order by 1", rows: []string{"1", "3"},
		},
		"a delete that is an update": {
			schema: routed + "insert into t values (1, 0), (2, 0); create rule r as on delete to t do instead update t set v = -1 where id = old.id",
			spec:   "operation: Delete", lines: []string{"id", "1", "3"}, counts: "1 unchanged, 1 deleted", rows: []string{"1|-1", "2|0"},
		},
	})
}

func TestAFaultOfOneRowRejectsOnlyThatRow(t *testing.T) {
	check(t, map[string]plainCase{
		"an unknown text search configuration": {
			schema: "create table t (id int primary key, c regconfig)",
			lines:  []string{"id,c", "1,klingon", "2,english"}, counts: "1 inserted, 1 rejected", rows: []string{"2|english"},
		},
		"a trigger's own SQLSTATE": {
			schema: "create table t (id int primary key);" + onRows("before insert", "if new.id = 1 then raise using errcode = '55000'; end if"),
			lines:  []string{"id", "1", "2"}, counts: "1 inserted, 1 rejected", rows: []string{"2"},
		},
		"one of two cycles": {
			schema: "create table t (id int primary key, up int references t);" + onRows("before insert", "if new.id = 4 then raise 'no'; end if"),
			lines:  []string{"id,up", "1,2", "3,4", "2,1", "4,3"}, counts: "2 inserted, 2 rejected", rows: []string{"1|2", "2|1"},
		},
		"a snapshot whose key a lookup creates": {
			schema: "create table p (id serial, code text); create table t (p int primary key, v int); insert into t values (9, 0)",
			spec: "operation: Upsert, missingRows: {action: Delete, maxRemoved: 1}, " +
				"columns: [{name: p, lookup: {table: p, match: {code: code}, select: id, onMissing: Create}}]",
			lines: []string{"code,v", "a,bad", "b,2"}, counts: "1 inserted, 1 rejected, 1 removed", rows: []string{"1|2"},
		},
	})
}

func TestWhichStoredRowsAKeyMatches(t *testing.T) {
	const people = "create table t (id serial primary key, email text unique, v int); insert into t (v) values (1);"
	const states = "select handle, v, deleted_at is null from t order by id"
	check(t, map[string]plainCase{
		"NULL in a default key": {
			schema: people, spec: "operation: Upsert", lines: []string{"email,v", ",2", ",3"},
			counts: "2 inserted", rows: []string{"1|NULL|1", "2|NULL|2", "3|NULL|3"},
		},
		"NULL in a named key": {
			schema: people, spec: "operation: Upsert, target: {key: [email]}", lines: []string{"email,v", ",2"},
			counts: "1 updated", rows: []string{"1|NULL|2"},
		},
		"live rows, by a named key": {
			schema: softDeleted, spec: "operation: Upsert, target: {key: [handle]}", lines: []string{"handle,v", "a,1", "b,1"},
			counts: "1 inserted, 1 updated", query: states, rows: []string{"a|0|f", "a|1|t", "b|0|f", "b|1|t"},
		},
		"live rows, in a snapshot": {
			schema: softDeleted, spec: "operation: Upsert, missingRows: {action: Delete, maxRemoved: 1}", lines: []string{"handle,v", "c,1"},
			counts: "1 inserted, 1 removed", query: states, rows: []string{"a|0|f", "b|0|f", "c|1|t"},
		},
		"a dead row that is sent again": {
			schema: softDeleted, spec: "operation: Upsert", lines: []string{"handle,v,deleted_at", "b,0,2020-01-01", "a,0,2021-01-01"},
			counts: "1 updated, 1 unchanged", query: states, rows: []string{"a|0|f", "a|0|f", "b|0|f"},
		},
		"the manifest's own condition": {
			schema: softDeleted, spec: "operation: Update, target: {key: [handle], where: deleted_at is not null}", lines: []string{"handle,v", "a,1"},
			counts: "1 updated", query: states, rows: []string{"a|1|f", "a|0|t", "b|0|f"},
		},
		"an identity column that may be set": {
			schema: "create table t (code text primary key, n int generated by default as identity); insert into t values ('a')",
			spec:   "operation: Upsert", lines: []string{"code,n", "a,7"}, counts: "1 updated", rows: []string{"a|7"},
		},
	})
}

func TestASupersededDuplicateDoesNotLoadInPlaceOfAFaultyOne(t *testing.T) {
	const table = "create table t (id int primary key, v int, at date)"
	lines := []string{"id,v,at", "1,10,2025-01-01", "1,2O,2025-01-02", "2,1O,2025-01-01", "2,20,2025-01-02"}
	check(t, map[string]plainCase{
		"last":  {schema: table, spec: "duplicates: Last", lines: lines, counts: "1 inserted, 1 skipped, 2 rejected", rows: []string{"2|20|2025-01-02"}},
		"first": {schema: table, spec: "duplicates: First", lines: lines, counts: "1 inserted, 1 skipped, 2 rejected", rows: []string{"1|10|2025-01-01"}},
		"by an order": {
			schema: table, spec: "duplicates: First, duplicatesOrderBy: new.at desc", lines: lines,
			counts: "1 inserted, 1 skipped, 2 rejected", rows: []string{"2|20|2025-01-02"},
		},
		"by an order that fails": {
			schema: table, spec: "duplicates: Last, duplicatesOrderBy: 'src.v::int'", lines: lines, counts: "4 rejected",
		},
	})
}

func TestALookupThatInsistsRejectsAHalfEmptyReference(t *testing.T) {
	w := newWorld(t, "create table p (id int, tenant int, code text); create table t (id int primary key, tenant int, p int)")
	w.csv("id,tenant,code", "1,1,")
	w.load("{columns: [{name: p, lookup: {table: p, match: {tenant: tenant, code: code}, select: id, onMissing: Reject}}]}").
		fails("is not in public.p")
}

func TestAShareOfRejectsIsOfTheRowsWanted(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key check (id > 1))")
	w.numbered("id", 31, "#")
	w.load(`{maxRejects: 5%, where: "src.id = '1'"}`).fails("1 of 1 rows rejected")
}

func TestSQLThatReadsTheTargetCommitsAllOrNothing(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, batch int);"+onRows("before insert", "if new.id = 5 then raise disk_full; end if"))
	w.numbered("id", 6, "#")
	const spec = "{chunkSize: 2, threads: 1, columns: [{name: batch, sql: '(select coalesce(max(batch), 0) + 1 from t)'}]}"
	w.load(spec).fails("nothing was committed")
	w.Exec("drop trigger act on t")
	w.load(spec).gives("6 inserted")
	w.has("select distinct batch from t", "1")
}

func TestALookupDoesNotFindARowThatTheImportRemoves(t *testing.T) {
	const lookup = "columns: [{name: boss_id, lookup: {table: t, match: {k: boss}, select: id, onMissing: SetNull}}]"
	for name, c := range map[string]struct {
		spec, counts string
		lines        []string
	}{
		"missingRows": {"missingRows: {action: Delete, maxRemoved: 1}", "1 inserted, 1 removed", []string{"k,boss", "7,6"}},
		"Delete":      {"operationField: op", "1 inserted, 1 deleted", []string{"k,boss,op", "7,6,Insert", "6,,Delete"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "create table t (k int primary key, id serial, boss_id int); insert into t values (6)")
			w.csv(c.lines...)
			w.load("{" + c.spec + ", " + lookup + "}").gives(c.counts)
			w.has("select k, boss_id from t", "7|NULL")
		})
	}
}

func TestSQLDrawsNumbersInSourceOrderForNewAndStoredRows(t *testing.T) {
	w := newWorld(t, plain+"; insert into t values (2); create sequence s")
	w.csv("id", "3", "2", "1")
	w.load(`{operation: Upsert, columns: [{name: v, sql: "nextval('s')"}]}`).gives("2 inserted, 1 updated")
	w.has("select id from t order by v", "3", "2", "1")
}

func TestATriggerSeesDeletesOneByOneUnderAKeyWithNoIndex(t *testing.T) {
	w := newWorld(t, `
		create table t (id int, touched int default 0); insert into t values (1), (2), (3);
		create table log (id int, others int);
		create function note() returns trigger language plpgsql as $$
		begin
			insert into log select old.id, count(*) from t;
			update t set touched = touched + 1 where id = 3; -- This moves a row that is yet to be deleted.
			return null;
		end $$;
		create trigger note after delete on t for each row execute function note()`)
	w.csv("id", "2", "1", "3")
	w.load("{operation: Delete, target: {key: [id]}}").gives("3 deleted")
	w.has("table log order by others desc", "2|2", "1|1", "3|0")
}

func TestASnapshotMayHaveARowThatARuleRoutes(t *testing.T) {
	w := newWorld(t, plain+`;
		insert into t values (1);
		create table archive (id int);
		create rule route as on insert to t where new.v < 0 do instead insert into archive values (new.id)`)
	w.csv("id,v", "2,-1")
	w.load("missingRows: {action: Delete, maxRemoved: 1}").gives("1 inserted, 1 removed")
	w.has("select (select count(*) from t), (table archive)", "0|2")
}

func TestSQLDrawsNumbersInSourceOrderWhereSomeKeysAreEmpty(t *testing.T) {
	w := newWorld(t, "create table t (id int unique, name text, v int); create sequence s")
	w.csv("id,name", "1,a", ",b", "3,c")
	w.load(`columns: [{name: v, sql: "nextval('s')"}]`).gives("3 inserted")
	w.has("select name from t order by v", "a", "b", "c")
}

func TestExclusiveBlamesTheRightRowForADeferredKeyThatItKeeps(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, v int unique deferrable initially deferred);
		create function same() returns trigger language plpgsql as 'begin new.v := abs(new.v); return new; end';
		create trigger same before insert on t for each row execute function same();
		insert into t values (-1, 1)`)
	w.numbered("id,v", 5000, "#,-#")
	w.load("{writeMode: Exclusive, maxRejects: 1}").gives("4999 inserted, 1 rejected")
}

func TestTwoDeletesOfOneKeyAreRepeatsWhateverTheirOtherCells(t *testing.T) {
	w := newWorld(t, plain+"; insert into t values (1)")
	w.csv("id,n", "1,1", "1,2")
	w.load("{operation: Delete, columns: [{name: v, sql: src.n::int}]}").gives("1 deleted, 1 skipped")
}

func TestARowThatWaitsForItsParentKeepsItsUniqueValueBesideAnOpaqueTrigger(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, up int references t, code text unique);
		create function opaque() returns trigger language plpgsql as $$ begin execute 'select'; return null; end $$;
		create trigger opaque after update on t for each row execute function opaque()`)
	w.csv("id,up,code", "1,2,a", "2,,b", "3,,a", "4,1,c")
	w.load("maxRejects: 3").gives("3 inserted, 1 rejected")
	w.has("select id from t order by id", "1", "2", "4")
}
