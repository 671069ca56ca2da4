package load_test

import (
	"strings"
	"testing"
)

func TestARowIsJudgedByWhatEarlierRowsLeft(t *testing.T) {
	check(t, map[string]plainCase{
		"a trigger changes a row that the source has unchanged": {
			schema: "create table t (id int primary key, up int, n int); insert into t values (1, null, 0);" +
				onRows("after insert", "update t set n = n + 1 where id = new.up"),
			spec: "operation: Upsert", lines: []string{"id,up,n", "2,1,0", "1,,0"},
			counts: "1 inserted, 1 updated", rows: []string{"1|NULL|0", "2|1|0"},
		},
		"a foreign key does": {
			schema: `create table t (id int primary key, code text unique, up text references t (code) on update set null);
				insert into t values (1, 'a', null), (2, 'b', 'a'), (3, 'c', null)`,
			spec: "operation: Update", lines: []string{"id,code,up", "1,A,", "3,a,", "2,b,a"},
			counts: "3 updated", rows: []string{"1|A|NULL", "2|b|a", "3|a|NULL"},
		},
		"another table's trigger frees a value": {
			schema: `create table t (id int primary key, u int unique); insert into t values (1, 1); create table log (u int);
				create function free() returns trigger language plpgsql as $$ begin update t set u = null where u = new.u; return new; end $$;
				create trigger free after insert on log for each row execute function free();` +
				onRows("before insert", "insert into log values (new.u)"),
			lines: []string{"id,u", "2,1"}, counts: "1 inserted", rows: []string{"1|NULL", "2|1"},
		},
		"a removal that waited frees a value": {
			schema: "create table t (id int primary key, u int unique, up int references t); insert into t values (1, 1, null), (2, 2, 1)",
			spec:   "operationField: op", lines: []string{"op,id,u,up", "Update,2,2,", "Delete,1,,", "Insert,3,1,"},
			counts: "1 inserted, 1 updated, 1 deleted", rows: []string{"2|2|NULL", "3|1|NULL"},
		},
		"a parent's id comes from a sequence": {
			schema: "create table t (id serial primary key, name text unique, up int references t)",
			lines:  []string{"name,up", "a,", "b,1", "c,2"}, counts: "3 inserted", rows: []string{"1|a|NULL", "2|b|1", "3|c|2"},
		},
	})
}

func TestARowMeetsTheConstraintsOfTheTableThatHoldsIt(t *testing.T) {
	const partition = `create table whole (id int primary key, up int references whole) partition by range (id);
		create table t partition of whole for values from (0) to (100);`
	check(t, map[string]plainCase{
		"rows of a partition refer to each other": {
			schema: partition, lines: []string{"id,up", "1,", "3,2", "2,1", "4,9"},
			counts: "3 inserted, 1 rejected", rows: []string{"1|NULL", "2|1", "3|2"},
		},
		"and are deleted together": {
			schema: partition + "insert into t values (1, null), (2, 1), (3, null), (4, 3)",
			spec:   "operation: Delete", lines: []string{"id", "2", "1", "3"},
			counts: "2 deleted, 1 rejected", rows: []string{"3|NULL", "4|3"},
		},
		"an heir has no unique index": {
			schema: "create table t (id int primary key, u int unique); create table heir () inherits (t); insert into heir values (1, 1), (2, 2)",
			spec:   "operation: Update", lines: []string{"id,u", "1,5", "2,5"}, counts: "2 updated", rows: []string{"1|5", "2|5"},
		},
		"a unique domain forbids NULL": {
			schema: "create domain d as numeric not null; create table t (id int primary key, a d, b int, unique (a, b)); insert into t values (1, 1, 1)",
			spec:   "operation: Upsert", lines: []string{"id,b", "1,2"}, counts: "1 updated", rows: []string{"1|1|2"},
		},
	})
}

func TestOneAnswerAboutTheTargetServesRowsThatWaitForEachOther(t *testing.T) {
	const (
		next   = "sql: '(select coalesce(max(batch), 0) + 1 from t)'"
		parent = "{name: up, lookup: {table: t, match: {code: parent}, select: id}}"
	)
	w := newWorld(t, "create table t (id serial primary key, code text unique, up int, batch int)")
	w.csv("code,parent", "b,a", "a,")
	w.load("{columns: [" + parent + ", {name: batch, " + next + "}]}").fails("depend on their order")
	w.load("{columns: [" + parent + "], fields: [{name: batch, " + next + "}]}").gives("2 inserted")
	w.has("select code, batch from t order by 1", "a|1", "b|1")
}

func TestLogsEndInTheOrderOfTheSource(t *testing.T) {
	const logging = `create table log (n serial, what text);
		create function note() returns trigger language plpgsql as
			'begin insert into log (what) values (coalesce(new.name, old.name)); return coalesce(new, old); end';
		create function skip() returns trigger language plpgsql as 'begin if new.name = ''b'' then new := null; end if; return new; end';`
	logs := func(when string) string {
		return "; create trigger note " + when + " for each row execute function note()"
	}
	const family = `create table t (id int primary key, code text unique); insert into t values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
		create table child (name text references t (code) on update cascade); insert into child values ('a'), ('b'), ('c')`
	for name, c := range map[string]struct{ schema, spec, lines, log string }{
		"a cascade": {family + logs("after delete on child"), "{operation: Delete, cascade: true}", "id 3 1 2", "c a b"},
		"a merge": {
			family + logs("after update on child"), "{operation: Merge, merge: {survivor: {id: into}}}", "id,into 2,4 1,3", "d c",
		},
		"ON UPDATE": {family + logs("after update on child"), "operation: Update", "id,code 3,C 1,A 2,B", "C A B"},
		"partitions": {
			`create table t (id int, name text) partition by list ((id % 2));
			create table even partition of t for values in (0); create table odd partition of t for values in (1)` +
				logs("after insert or update or delete on t"), "{}", "id,name 1,a 2,b 3,c 4,d", "a b c d",
		},
		"created parents": {
			"create table up (id serial primary key, name text unique); create table t (name text primary key, up_id int references up)" +
				logs("after insert on t") + logs("after insert on up"),
			"columns: [{name: up_id, lookup: {table: up, match: {name: up}, select: id, onMissing: Create}}]", "name,up a,A b,B", "A a B b",
		},
		"a row that a later trigger drops": {
			"create table t (name text primary key); create trigger skip before insert on t for each row execute function skip()" +
				logs("before insert on t"), "{}", "name a b c", "a b c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, logging+c.schema)
			w.csv(strings.Fields(c.lines)...)
			if ended := w.load(c.spec); ended.err != nil {
				t.Fatal(ended.err)
			}
			w.has("select what from log order by n", strings.Fields(c.log)...)
		})
	}
}
