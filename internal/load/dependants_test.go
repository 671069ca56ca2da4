package load_test

import "testing"

const mergeByKeep = "{operation: Merge, merge: {survivor: {id: keep}}}"

func TestASequenceNamedAsTextMovesPastTheLoadedIDs(t *testing.T) {
	w := newWorld(t, "create sequence s; create table t (id int primary key default nextval('s'::text))")
	w.csv("id", "1", "2")
	w.load("").gives("2 inserted")
	w.has("insert into t default values returning id", "3")
}

// withUnenforcedKeys has rows 1 to 3 in t. line refers to 1 and 2, and memo to 1.
func withUnenforcedKeys(t *testing.T) *world {
	w := newWorld(t, "create table t (id int primary key, site int default 7, unique (site, id)); insert into t values (1), (2), (3)")
	if w.Text("select current_setting('server_version_num')::int < 180000") == "t" {
		t.Skip("NOT ENFORCED needs PostgreSQL 18")
	}
	w.Exec(`
		create table line (id int primary key, t int references t on delete cascade not enforced);
		create table memo (site int, t int, foreign key (site, t) references t (site, id) on delete set null (t) not enforced);
		insert into line values (10, 1), (20, 2); insert into memo values (7, 1)`)
	return w
}

func TestRowsBehindAnUnenforcedKeyAreDependants(t *testing.T) {
	t.Run("Delete", func(t *testing.T) {
		w := withUnenforcedKeys(t)
		w.csv("id", "1", "3")
		w.load("{operation: Delete, maxRejects: 1}").gives("1 deleted, 1 rejected")
		w.has("select id from t order by 1", "1", "2")
	})
	t.Run("cascade", func(t *testing.T) {
		w := withUnenforcedKeys(t)
		w.csv("id", "1")
		w.load("{operation: Delete, cascade: true}").gives("1 deleted")
		w.has("table line", "20|2")
		w.has("table memo", "7|NULL")
	})
	t.Run("Merge", func(t *testing.T) {
		w := withUnenforcedKeys(t)
		w.csv("id,keep", "1,3")
		w.load(mergeByKeep).gives("1 deleted")
		w.has("table line order by 1", "10|3", "20|2")
		w.has("table memo", "7|3")
	})
	t.Run("missingRows", func(t *testing.T) {
		w := withUnenforcedKeys(t)
		w.csv("id", "1", "3")
		w.load("{operation: Upsert, missingRows: {action: Delete, maxRemoved: 1}}").fails("still referred to by public.line")
	})
	t.Run("a new row is not checked", func(t *testing.T) {
		w := withUnenforcedKeys(t)
		w.csv("id,t", "30,99")
		w.load("target: {table: line}").gives("1 inserted")
	})
}

func TestRowsThatReferToAnInheritingTableAreDependants(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key);
		create table heir (primary key (id)) inherits (t);
		create table line (heir int references heir on delete cascade);
		create table note (heir int references heir);
		insert into t values (1); insert into heir values (2), (3), (4); insert into line values (2), (3); insert into note values (2)`)
	w.csv("id", "1", "3")
	w.load("{operation: Delete, maxRejects: 1}").gives("1 deleted, 1 rejected")
	w.has("table line order by 1", "2", "3")

	w.csv("id,keep", "3,4")
	w.load(mergeByKeep).gives("1 deleted")
	w.has("table line order by 1", "2", "4")

	w.csv("id", "2")
	w.load("{operation: Delete, cascade: true}").gives("1 deleted")
	w.has("select (table t), (table line), (table note)", "4|4|NULL")
}

// In each of these, an organisation has addresses, and refers back to one of them.
var cyclesOfReferences = map[string]string{
	"optional":  "alter table t add foreign key (main) references address",
	"required":  "alter table t alter main set not null, add foreign key (main) references address",
	"checked":   "alter table t add check (main is not null), add foreign key (main) references address on delete restrict",
	"cascading": "alter table t alter main set not null, add foreign key (main) references address on delete cascade",
	"its own":   "alter table t alter main set not null, add foreign key (id, main) references address (org, id)",
}

const organisations = `
	create table t (id int primary key, main int);
	create table address (id int primary key, org int not null references t, street text, unique (org, id), unique (org, street));
	insert into t values (1, 10), (2, 20); insert into address values (10, 1, 'High'), (11, 1, 'Low'), (20, 2, 'Mill');`

func TestRemovalsGoThroughACycleOfReferences(t *testing.T) {
	for name, cycle := range cyclesOfReferences {
		t.Run(name+"/cascade", func(t *testing.T) {
			w := newWorld(t, organisations+cycle)
			w.csv("id", "1")
			w.load("{operation: Delete, cascade: true}").gives("1 deleted")
			w.has("select t.id, address.id from t, address", "2|20")
		})
		t.Run(name+"/missingRows", func(t *testing.T) {
			w := newWorld(t, organisations+cycle)
			w.csv("id,main", "2,20")
			w.load("{operation: Upsert, cascade: true, missingRows: {action: Delete, maxRemoved: 1}}").gives("1 unchanged, 1 removed")
			w.has("select t.id, address.id from t, address", "2|20")
		})
		t.Run(name+"/Merge", func(t *testing.T) {
			w := newWorld(t, organisations+cycle)
			w.csv("id,keep", "1,2")
			w.load(mergeByKeep).gives("1 deleted")
			w.has("select t.id, org, address.id from t, address order by 3", "2|2|10", "2|2|11", "2|2|20")
		})
		t.Run(name+"/Merge that deletes the main address", func(t *testing.T) {
			w := newWorld(t, organisations+cycle+"; update address set street = 'High' where id = 20")
			w.csv("id,keep", "1,2")
			w.load("{operation: Merge, merge: {survivor: {id: keep}, onConflict: Delete}}").gives("1 deleted")
			w.has("select t.id, org, address.id from t, address order by 3", "2|2|11", "2|2|20")
		})
	}
}

func TestASnapshotsCascadeTakesNoRowOfTheSnapshot(t *testing.T) {
	const manifest = "{operation: Upsert, cascade: true, chunkSize: 1, missingRows: {action: Delete, maxRemoved: 2}}"
	w := newWorld(t, `
		create table dept (id int primary key, head int);
		create table t (id int primary key, dept int references dept);
		alter table dept add foreign key (head) references t;
		insert into dept values (1), (2); insert into t values (1, 1), (2, 2), (3, 2), (4, 2); update dept set head = id`)
	w.csv("id,dept", "1,1", "3,2", "5,1", "6,1")
	w.load(manifest).fails("rows of public.t that are not missing", "nothing was committed")
	w.csv("id,dept", "1,1", "3,1")
	w.load(manifest).gives("1 updated, 1 unchanged, 2 removed")
	w.has("select * from t order by 1", "1|1", "3|1")
}

func TestADeleteThatGoesLastTakesNoRowThatWasJustWritten(t *testing.T) {
	const rows = "insert into t values (1, null), (2, 1), (3, null)"
	for name, schema := range map[string]string{
		"directly": "create table t (id int primary key, up int references t);" + rows,
		"by way of another table": `
			create table dept (id int primary key, head int);
			create table t (id int primary key, up int references dept);
			alter table dept add foreign key (head) references t;
			insert into dept values (1);` + rows + "; update dept set head = 1",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, schema)
			const manifest = "{operationField: op, cascade: true, chunkSize: 1, maxRejects: 1}"
			w.csv("op,id,up", "Delete,1,", "Upsert,3,1", "Upsert,5,1")
			w.load(manifest).gives("1 inserted, 1 updated, 1 rejected")
			w.csv("op,id,up", "Delete,1,", "Upsert,3,")
			w.load(manifest).gives("1 updated, 1 deleted")
			w.has("select id from t", "3")
		})
	}
}

func TestADeleteThatGoesLastTakesNoRowThatTheSourceLists(t *testing.T) {
	const tree = "create table t (id int primary key, up int references t, n int); insert into t values (1, null), (2, 1), (3, 2)"
	const manifest = "{operationField: op, cascade: true, chunkSize: 1, maxRejects: 2}"
	t.Run("unchanged", func(t *testing.T) {
		w := newWorld(t, tree)
		w.csv("op,id,up,n", "Delete,1,,", "Upsert,3,2,")
		w.load(manifest).gives("1 unchanged, 1 rejected")
		w.has("select count(*) from t", "3")
	})
	t.Run("rejected as it moves away", func(t *testing.T) {
		w := newWorld(t, tree)
		w.csv("op,id,up,n", "Delete,1,,", "Upsert,2,,x")
		w.load(manifest).gives("2 rejected")
		w.has("select count(*) from t", "3")
	})
	t.Run("outside a snapshot", func(t *testing.T) {
		w := newWorld(t, tree)
		w.csv("id,up,n", "3,2,")
		w.load("{operation: Upsert, cascade: true, missingRows: {action: Delete, where: old.id = 2, maxRemoved: 1}}").fails("that the source lists")
	})
}

func TestACascadeTakesNoRowWhoseOwnDeleteIsStopped(t *testing.T) {
	for _, operation := range []string{"operation: Delete, ignoreFields: [op]", "operationField: op"} {
		for _, check := range []string{"src.id <> '2'", "old.up is null"} {
			t.Run(operation+check, func(t *testing.T) {
				w := newWorld(t, "create table t (id int primary key, up int references t); insert into t values (1, null), (2, 1), (3, null), (4, 3)")
				w.csv("op,id", "Delete,1", "Delete,2", "Delete,3")
				w.load(`{cascade: true, maxRejects: 2, rules: [{name: keep, check: "` + check + `"}], ` + operation + "}").gives("1 deleted, 2 rejected")
				w.has("select id from t order by 1", "1", "2")
			})
		}
	}
}
