package load_test

import (
	"fmt"
	"testing"
)

// This file has the rows that look each other up in a cycle.

const byParent = "{name: up, lookup: {table: t, match: {name: parent}, select: id%s}}"

func TestARootThatIsItsOwnParentHoldsNothingUp(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text unique, up int references t, deputy int, unit text, path text)")
	const manifest = `{operation: Upsert, inherit: [{table: t, match: {name: parent}, columns: [unit]}], columns: [` + byParent + `,
		{name: deputy, lookup: {table: t, match: {name: second}, select: id}},
		{name: path, sql: "concat((select p.path from t p where p.id = new.up and p.id <> new.id), '/', new.name)"}]}`
	w.csv("id,name,parent,second,unit", "4,D,C,,", "3,C,B,,", "2,B,A,,", "1,A,A,,kg")
	w.load(fmt.Sprintf(manifest, "")).gives("4 inserted")
	w.has("select unit, path from t where id = 4", "kg|/A/B/C/D")

	w.csv("id,name,parent,second,unit", "8,H,G,,", "7,G,F,H,", "6,F,E,G,", "5,E,,F,m")
	w.load(fmt.Sprintf(manifest, "")).gives("4 inserted")
	w.has("select unit, path from t where id = 8", "m|/E/F/G/H")
}

func TestARootWithARequiredParentCanBeRenamed(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int not null references t); insert into t values (1, 'A', 1), (2, 'B', 1)")
	w.csv("id,name,parent", "1,Z,Z", "2,B,Z")
	w.load("{operation: Upsert, columns: [" + fmt.Sprintf(byParent, "") + "]}").gives("1 updated, 1 unchanged")
}

func TestSQLThatReadsOldRunsOnceOnACycle(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int, stock int); insert into t values (1, 'A', 1, 5), (2, 'B', 1, 5)")
	w.csv("id,name,parent,more", "1,X,Y,1", "2,Y,X,1", "3,Z,Z,1")
	w.load(`{operation: Upsert, columns: [` + fmt.Sprintf(byParent, "") + `, {name: stock, sql: "coalesce(old.stock, 0) + src.more::int"}]}`).
		gives("1 inserted, 2 updated")
	w.has("select up, stock from t order by id", "2|6", "1|6", "3|1")
}

func TestARowOnACycleSeesTheOthersThoughOneIsRejected(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int); insert into t values (1, 'e'), (2, 'd'), (3, 'a')")
	w.csv("id,name,parent", "5,a,d", "1,y,b", "2,b,d", "3,d,e")
	if r := w.load("{operation: Upsert, maxRejects: 4, columns: [" + fmt.Sprintf(byParent, "") + "]}"); r.err != nil {
		t.Fatal(r.err)
	}
	w.has("select count(*) from t join t parent on parent.id = t.up where parent.name <> case t.id when 1 then 'b' else 'd' end", "0")
}

func TestTheSecondWriteOfARowOnlyClosesItsCycle(t *testing.T) {
	const table = "create table t (id int primary key, name text, up int, version int, note text);"
	up := fmt.Sprintf(byParent, "")
	for name, c := range map[string]struct{ schema, manifest, want string }{
		"a rule on old": {
			"insert into t values (1, 'old', 1, 1)",
			"columns: [" + up + "], rules: [{name: newer, check: new.version > old.version, action: Skip}]", "1|2|x",
		},
		"a rule on the reference": {"", "columns: [" + up + "], rules: [{name: led, check: new.up is not null}]", "1|2|x"},
		"a trigger on inserts": {
			`create function shout() returns trigger language plpgsql as $$ begin new.note := upper(new.note); return new; end $$;
			create trigger shout before insert on t for each row execute function shout()`, "columns: [" + up + "]", "1|2|X",
		},
		"a column for new rows": {"", "columns: [{name: up, writeOn: Insert, lookup: {table: t, match: {name: parent}, select: id}}]", "1|2|x"},
		"the old reference": {
			"insert into t values (1, 'old', 7, 1)",
			"columns: [" + up + `, {name: note, sql: "concat(src.note, old.up, new.up)"}]`, "1|2|x71",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, table+c.schema)
			w.csv("id,name,parent,version,note", "1,A,A,2,x")
			if r := w.load("{operation: Upsert, " + c.manifest + "}"); r.err != nil {
				t.Fatal(r.err)
			}
			w.has("select up, version, note from t", c.want)
		})
	}
}

func TestAPathThatReadsItselfIsRejected(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int, path text)")
	w.csv("id,name,parent", "1,A,A")
	w.load(`{columns: [` + fmt.Sprintf(byParent, "") + `, {name: path, sql: "concat((select path from t where id = new.up), '/', new.name)"}]}`).
		fails("does not settle")
}

func TestAChildSeesItsParentOnceTheCycleIsClosed(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int); create table badge (t_id int references t, kind text, signer int)")
	w.csv("id,name,parent,kind", "1,A,A,gold")
	w.load(`{groupBy: [id], columns: [` + fmt.Sprintf(byParent, "") + `],
		children: [{name: badges, target: {table: badge}, columns: [{name: signer, sql: parent.up}]}]}`).gives("1 inserted")
	w.has("select signer from badge", "1")
}

func TestRowsOnACycleMayPassOnAUniqueReference(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int unique references t); insert into t values (1, 'A', 2), (2, 'B', 1)")
	w.csv("id,name,parent", "1,A,C", "3,C,A", "2,B,D", "4,D,B")
	w.load("{operation: Upsert, columns: [" + fmt.Sprintf(byParent, "") + "]}").gives("2 inserted, 2 updated")
	w.has("select up from t order by id", "3", "4", "1", "2")
}

func TestSQLThatNeedsBothWritesOfACycleIsRejected(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, up int, note text); insert into t values (1, 'A', 1)")
	w.csv("id,name,parent", "1,Z,Z")
	w.load(`{operation: Upsert, columns: [` + fmt.Sprintf(byParent, "") + `, {name: note, sql: "concat(old.name, new.up)"}]}`).
		fails("column note cannot read both")
}

func TestARowOnACycleSeesTheOthersThoughTheServerRefusesOne(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, name text, up int); insert into t values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
		create function refuse() returns trigger language plpgsql as $$ begin raise check_violation; end $$;
		create trigger refuse before update on t for each row when (new.id = 2) execute function refuse()`)
	w.csv("id,name,parent", "1,x,c", "2,b,x", "3,d,b", "4,c,d")
	w.load("{operation: Upsert, maxRejects: 1, columns: [" + fmt.Sprintf(byParent, "") + "]}").gives("3 updated, 1 rejected")
	w.has("select up from t where id <> 2 order by id", "4", "2", "3")
}
