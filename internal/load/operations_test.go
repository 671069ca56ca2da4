package load_test

import (
	"fmt"
	"testing"
)

const items = `
	create table t (id serial primary key, sku text not null unique, name text not null, price numeric(10,2), note text default 'none');
	insert into t (sku, name, price, note) values ('A', 'Apple', 1, 'ripe'), ('B', 'Bean', 2, 'dry')`

func TestInsertLeavesAnEqualRowAndRejectsAnother(t *testing.T) {
	w := newWorld(t, items)
	w.csv("sku,name,price", "A,Apple,1.0", "B,Bean,3", "C,Corn,")
	w.load("maxRejects: 1").gives("1 inserted, 1 unchanged, 1 rejected")
	w.rejected(`3: key sku "B" is already in public.t with other values`)
}

func TestUpsertWritesOnlyWhatTheSourceSupplies(t *testing.T) {
	w := newWorld(t, items)
	versions := w.Text("select xmin, xmax from t where sku = 'B'")
	w.csv("sku,price", "A,5", "B,2", "C,7")
	w.load("{operation: Upsert, maxRejects: 1}").gives("1 updated, 1 unchanged, 1 rejected")
	w.has("select sku, name, price, note from t order by 1", "A|Apple|5.00|ripe", "B|Bean|2.00|dry")
	w.has("select xmin, xmax from t where sku = 'B'", versions)
	w.rejected("4: name is required")
}

func TestUpdateRejectsAMissingRow(t *testing.T) {
	w := newWorld(t, items)
	w.csv("sku,price", "A,", "C,7")
	w.load("operation: Update").fails("key sku is not in public.t", "nothing was committed")
	w.load("{operation: Update, maxRejects: 1}").gives("1 updated, 1 rejected")
	w.has("select price from t where sku = 'A'", "NULL")
}

func TestReplaceResetsWhatTheSourceDoesNotSupply(t *testing.T) {
	w := newWorld(t, items+"; insert into t (sku, name) values ('C', 'Corn')")
	w.csv("sku,name", "A,Apple", "C,Corn")
	w.load("operation: Replace").gives("1 updated, 1 unchanged")
	w.has("select * from t where sku = 'A'", "1|A|Apple|NULL|none")
	w.csv("sku,name", "B,Bean")
	w.load("{operation: Replace, columns: [{name: note, writeOn: Insert}]}").gives("1 updated")
	w.has("select * from t where sku = 'B'", "2|B|Bean|NULL|dry")
}

func TestEmptyCellsKeepBeatsDefault(t *testing.T) {
	w := newWorld(t, items)
	w.csv("sku,name,price", "A,,", "B,Broad bean,", "C,Corn,", "D,,1")
	w.load("{operation: Upsert, emptyCells: Keep, maxRejects: 1, columns: [{name: price, default: '9'}]}").
		gives("1 inserted, 1 updated, 1 unchanged, 1 rejected")
	w.has("select sku, name, price from t order by 1", "A|Apple|1.00", "B|Broad bean|2.00", "C|Corn|9.00")
}

func TestADefaultWithNoFieldIsForNewRowsOnly(t *testing.T) {
	w := newWorld(t, items)
	w.csv("sku,name", "A,Apricot", "C,Corn")
	w.load("{operation: Upsert, columns: [{name: note, default: new}]}").gives("1 inserted, 1 updated")
	w.has("select note from t order by sku", "ripe", "dry", "new")
}

func TestEachRowNamesItsOperation(t *testing.T) {
	w := newWorld(t, items)
	w.csv("op,sku,name,price", "delete,A,,junk", "UPDATE,B,Bean,4", ",C,Corn,1", "Delete,Z,,", "zap,D,Dill,1")
	w.load("{operationField: op, maxRejects: 1}").gives("1 inserted, 1 updated, 1 unchanged, 1 deleted, 1 rejected")
	w.has("select sku, price from t order by 1", "B|4.00", "C|1.00")
}

func TestDuplicatesGoByPositionAtAnyThreadCount(t *testing.T) {
	w := newWorld(t, "create table t (k text primary key, v int)")
	w.numbered("k,v", 30_000, "A,#")
	for _, threads := range []int{1, 8} {
		for policy, want := range map[string]string{"First": "1", "Last": "30000"} {
			w.Exec("truncate t")
			w.load(fmt.Sprintf("{operation: Upsert, duplicates: %s, threads: %d}", policy, threads)).gives("1 inserted, 29999 skipped")
			w.has("select v from t", want)
		}
	}
}

func TestDuplicatesAreAllRejectedUnlessIdentical(t *testing.T) {
	w := newWorld(t, "create table t (k numeric primary key, v int)")
	w.csv("k,v", "1.0,1", "2,5", "1.00,2", "2,05")
	w.load("{operation: Upsert, maxRejects: 2}").gives("1 inserted, 1 skipped, 2 rejected")
	w.rejected(`2: key k "1.0" is in the source more than once, with different values (also at in.csv:4)`,
		`4: key k "1.0" is in the source more than once, with different values (also at in.csv:2)`)
}

func TestDuplicatesOrderBy(t *testing.T) {
	w := newWorld(t, "create table t (k text primary key, v int)")
	w.csv("k,v,Seen At", "A,1,10", "A,2,9", "B,3,1", "B,4,1", "C,5,1")
	w.load("{duplicates: Last, duplicatesOrderBy: 'src.seen_at::int'}").gives("3 inserted, 2 skipped")
	w.has("table t order by k", "A|1", "B|4", "C|5")
}

func TestANamedKeyNeedsNoIndexAndNullMatchesNull(t *testing.T) {
	w := newWorld(t, "create table t (a int, b text, v int); insert into t values (1, null, 1), (2, 'x', 1), (2, 'x', 2)")
	w.csv("a,b,v", "1,,5", "1,y,6", "2,x,7")
	w.load("{operation: Upsert, target: {key: [a, b]}, maxRejects: 1}").gives("1 inserted, 1 updated, 1 rejected")
	w.has("select b, v from t where a = 1 order by v", "NULL|5", "y|6")
	w.load("operation: Upsert").fails("needs a key", "target.key")
}

func TestUniqueValuesMoveBetweenRowsInAnyOrder(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, seat int unique); insert into t select i, i from generate_series(1, 300) i")
	w.Exec("create table moved as select id, id + 1 as seat from t union all select 301, 1 union all select 302, 1 order by id")
	w.load("{source: {query: table moved}, operation: Upsert, chunkSize: 7, maxRejects: 1}").gives("1 inserted, 300 updated, 1 rejected")
	w.rejected(`302: (seat) "1" is taken by a stored or earlier row (unique index t_seat_key)`)
}

func TestAUniqueValueThatAStoredRowKeepsIsFoundFirst(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, email text); create unique index by_email on t (lower(email)); insert into t values (1, 'a@x')")
	w.csv("id,email", "2,b@x", "3,A@X")
	w.load("{operation: Upsert, chunkSize: 1}").fails("is taken by a stored or earlier row (unique index by_email)", "nothing was committed")
}

func TestADeferrableKeyLetsRowsSwap(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key deferrable, seat int unique deferrable initially deferred); insert into t values (1, 1), (2, 2)")
	w.csv("id,seat", "1,2", "2,1", "3,3")
	w.load("{operation: Upsert, chunkSize: 1}").gives("1 inserted, 2 updated")
}

const accounts = `
	create table t (id int primary key, code text unique);
	create table orders (id int primary key, account int references t);
	create table lines (order_id int references orders);
	create table tags (account int references t on delete cascade, tag text, primary key (account, tag));
	insert into t select i, chr(64 + i) from generate_series(1, 6) i;
	insert into orders values (1, 1), (2, 2); insert into lines values (1);
	insert into tags values (1, 'vip'), (3, 'vip'), (4, 'new')`

func TestDeleteRejectsARowWithDependantsUnlessItCascades(t *testing.T) {
	w := newWorld(t, accounts)
	w.csv("id", "1", "4", "5")
	w.load("operation: Delete").fails("still referred to by public.orders, public.tags", "nothing was committed")
	w.load("{operation: Delete, maxRejects: 2}").gives("1 deleted, 2 rejected")
	w.load("{operation: Delete, cascade: true}").gives("1 unchanged, 2 deleted")
	w.has("select (select count(*) from t), (select count(*) from orders), (select count(*) from lines), (select count(*) from tags)", "3|1|0|1")
}

func TestATreeIsDeletedInAnyOrder(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, parent int references t); insert into t values (1, null), (2, 1), (3, 2), (4, null), (5, 4)")
	w.csv("id", "1", "2", "3", "4")
	w.load("{operation: Delete, chunkSize: 1, maxRejects: 1}").gives("3 deleted, 1 rejected")
	w.has("select id from t order by 1", "4", "5")
}

func TestMergeRepointsAlongChains(t *testing.T) {
	w := newWorld(t, accounts)
	w.csv("id,into", "2,C", "1,B")
	const merge = "{operation: Merge, maxRejects: 1, merge: {survivor: {code: into}"
	w.load(merge + ", onConflict: Delete}}").gives("2 deleted")
	w.has("select account from orders union all select account from tags where tag = 'vip'", "3", "3", "3")
	w.Exec("insert into tags values (5, 'vip')")
	w.csv("id,into", "5,C", "2,A")
	w.load(merge + "}}").gives("1 unchanged, 1 rejected")
}

func TestMergesIntoThemselvesOrInACycleAreRejected(t *testing.T) {
	w := newWorld(t, accounts)
	w.csv("id,into", "1,A", "2,C", "3,B", "4,Z", "5,F")
	w.load("{operation: Merge, maxRejects: 4, merge: {survivor: {code: into}}}").gives("1 deleted, 4 rejected")
	w.rejected(`2: key id "1" is its own survivor`, `3: key id "2" is in or leads into a cycle of merges`,
		`4: key id "3" is in or leads into a cycle of merges`, `5: key id "4" has no survivor in public.t`)
}

func TestAKeyWithNoIndexScansTheTableOnce(t *testing.T) {
	w := newWorld(t, "create table t (id int, v int); insert into t select i, 0 from generate_series(1, 50000) i; analyze t;"+gated)
	w.numbered("id,v", 40, "#00,1")
	w.Exec("update gate set id = 100; select pg_advisory_lock(1)")
	wait := w.background(t.Context(), "{operation: Upsert, target: {key: [id]}, chunkSize: 2, threads: 1}")
	w.awaitBlocked()
	w.Exec("update t set v = 1 where id = 4000") // This row moves, so it alone is sought by key.
	w.Exec("select pg_advisory_unlock(1)")
	wait().gives("39 updated, 1 unchanged")
	w.Exec(cutOff)
	w.has("select seq_scan < 8 from pg_stat_user_tables where relname = 't'", "t")
}
