package load_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"longshore.dev/longshore/internal/profile"
)

// within is load, and asserts that no statement takes more than so many round trips.
func (w *world) within(trips int64, spec string) result {
	w.t.Helper()
	recorder := new(profile.Recorder)
	recorder.Restart()
	got := w.loadUntil(profile.With(w.t.Context(), recorder), spec)
	for _, statement := range recorder.Profile().Statements {
		if statement.Calls > trips {
			w.t.Errorf("%d round trips of %s", statement.Calls, statement.SQL)
		}
	}
	return got
}

// chain writes in.csv with so many versions, each of which names the one before, the last first.
func (w *world) chain(rows int) {
	lines := []string{"code,up"}
	for i := rows; i > 1; i-- {
		lines = append(lines, fmt.Sprintf("%d,%d", i, i-1))
	}
	w.csv(append(lines, "1,")...)
}

const (
	versions   = "create table t (id serial primary key, code int unique, prev int references t, depth int);"
	seeksPrev  = "{name: prev, lookup: {table: t, match: {code: up}, select: id}}"
	linkedRows = "select count(*) from t join t p on p.id = t.prev and p.code = t.code - 1"
)

func onRows(event, body string) string {
	return `create function act() returns trigger language plpgsql as $$ begin ` + body + `; return coalesce(new, old); end $$;
		create trigger act ` + event + ` on t for each row execute function act();`
}

func TestAChainOfLookupsIsWrittenLevelByLevel(t *testing.T) {
	const rows = 40
	for name, c := range map[string]struct{ schema, columns, more, counts, linked, holds string }{
		"serial":   {holds: "id = code"},
		"identity": {schema: "create table t (id int8 generated always as identity primary key, code int unique, prev int8 references t)", holds: "id = code"},
		"uuid":     {schema: "create table t (id uuid primary key default gen_random_uuid(), code int unique, prev uuid references t)"},
		"no key":   {schema: "create table t (id serial, code int, prev int)"},
		"atomic":   {more: "writeMode: Atomic"},
		"supplied": {columns: "{name: id, sql: '-code'}, " + seeksPrev},
		"sql and a rule on the parent's id": {
			columns: seeksPrev + ", {name: depth, sql: 'prev + 1'}", more: "rules: [{name: known, check: 'prev > 0'}]", holds: "depth = prev + 1",
		},
		"inherited": {
			columns: seeksPrev + ", {name: depth, from: seed}", holds: "depth = 7",
			more: `fields: [{name: seed, sql: "case when src.code = '1' then 7 end"}], inherit: [{table: t, match: {code: up}, where: code > 0, columns: [depth]}]`,
		},
		"beside a created parent": {
			schema: versions + "create table p (id serial, k int)", holds: "depth is not null",
			columns: seeksPrev + ", {name: depth, lookup: {table: p, match: {k: code}, select: id, onMissing: Create}}",
		},
		"within a created parent": {
			schema: versions + "create table p (id serial, k int)", more: "fields: [{name: owner, sql: '1'}]",
			columns: "{name: depth, lookup: {table: p, match: {k: owner}, select: id, onMissing: Create}}, " +
				"{name: prev, lookup: {table: t, match: {code: up, depth: new.depth}, select: id}}",
		},
		"a trigger that reads the parent": {
			schema: versions + onRows("before insert", "new.depth := coalesce((select depth from t where id = new.prev), 0) + 1"), holds: "depth = code",
		},
		"under stored rows": {schema: versions + "insert into t (code) values (1), (10), (30)", more: "operation: Upsert", counts: "37 inserted, 2 updated, 1 unchanged"},
		"a refused row, beside a created parent": {
			schema:  versions + "create table p (id serial, k int);" + onRows("before insert", "if new.code = 14 then raise 'no'; end if"),
			columns: seeksPrev + ", {name: depth, lookup: {table: p, match: {k: code}, select: id, onMissing: Create}}",
			counts:  "13 inserted, 27 rejected", linked: "12", holds: "(select count(*) from p) = 13",
		},
		"a refused row": {
			schema: versions + onRows("before insert", "if new.code = 14 then raise 'no'; end if"), counts: "13 inserted, 27 rejected", linked: "12",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cmp.Or(c.schema, versions))
			w.chain(rows)
			w.load("{chunkSize: 15, maxRejects: 100%, columns: [" + cmp.Or(c.columns, seeksPrev) + "], " + c.more + "}").gives(cmp.Or(c.counts, "40 inserted"))
			w.has(linkedRows, cmp.Or(c.linked, "39"))
			w.has("select count(*) from t where code > 1 and ("+cmp.Or(c.holds, "true")+") is not true", "0")
		})
	}
}

func TestEachLevelOfAChainSeesWhatWasWrittenAboveIt(t *testing.T) {
	const depthOf = "create function depth_of(int) returns int stable language sql return (select depth from t where id = $1);"
	for name, c := range map[string]struct{ schema, grants, column string }{
		"a trigger changes the id": {schema: versions + onRows("before insert", "new.id := -new.id; new.depth := new.code")},
		"a trigger asks for the last id": {
			schema: versions + onRows("before insert", "new.depth := currval('t_id_seq')"),
		},
		"a trigger's function asks for the last id": {
			schema: versions + "create function own() returns int language sql return currval('t_id_seq');" + onRows("before insert", "new.depth := own()"),
		},
		"sql reads the table": {schema: versions, column: ", {name: depth, sql: 'coalesce((select p.depth from t p where p.id = new.prev), 0) + 1'}"},
		"sql reads a view": {
			schema: versions + "create view v as table t", column: ", {name: depth, sql: 'coalesce((select p.depth from v p where p.id = new.prev), 0) + 1'}",
		},
		"a function reads the table": {schema: versions + depthOf, column: ", {name: depth, sql: 'coalesce(depth_of(prev), 0) + 1'}"},
		"sql builds on what it looks up": {
			schema: versions + "alter table t add above int",
			column: ", {name: above, lookup: {table: t, match: {code: up}, select: depth}}, {name: depth, sql: 'coalesce(above, 0) + 1'}",
		},
		"no right to the sequence": {
			schema: "create table t (id int generated always as identity, code int unique, prev int, depth int)",
			grants: "grant all on t to $role", column: ", {name: depth, sql: code}",
		},
		"no right to the column": {
			schema: versions, grants: "grant select, insert (code, prev, depth) on t to $role; grant usage on t_id_seq to $role", column: ", {name: depth, sql: code}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.schema)
			if c.grants != "" {
				w.as(c.grants)
			}
			w.chain(40)
			w.load("{columns: [" + seeksPrev + c.column + "]}").gives("40 inserted")
			w.has(linkedRows+" and t.depth = t.code", "39")
		})
	}
}

func TestARowOfAChainMeetsWhatTheTriggersAboveItHaveLeft(t *testing.T) {
	const inherits = `operation: Update, fields: [{name: seed, sql: "case when src.code = '1' then 7 end"}], inherit: [{table: t, match: {code: up}, columns: [depth]}]`
	for name, c := range map[string]struct{ column, stored, holds string }{
		"sql reads old":         {", {name: v, sql: old.v + 1}", "0", "v = 101"},
		"it seemed to be equal": {", {name: v, value: '0'}", "case when i % 2 = 0 then 7 end", "v = 0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "create table t (code int primary key, up int, depth int, v int);"+
				"insert into t select i, nullif(i - 1, 0), "+c.stored+", 0 from generate_series(1, 30) i;"+
				onRows("after update of depth", "update t set v = v + 100 where up = new.code"))
			w.chain(30)
			w.load("{" + inherits + ", columns: [{name: depth, from: seed}" + c.column + "]}").gives("30 updated")
			w.has("select count(*) from t where code > 1 and "+c.holds, "29")
		})
	}
}

func TestARuleJudgesEachMergeOfAChainInItsTurn(t *testing.T) {
	for _, conflict := range []string{"Reject", "Delete"} {
		t.Run(conflict, func(t *testing.T) {
			w := newWorld(t, "create table t (id int primary key); insert into t select generate_series(1, 30); create table c (owner int references t); insert into c table t")
			w.numbered("id", 29, "#")
			w.load("{operation: Merge, maxRejects: 100%, fields: [{name: next, sql: 'src.id::int + 1'}], merge: {survivor: {id: next}, onConflict: " + conflict + "}, " +
				"rules: [{name: small, check: '(select count(*) from c where owner = old.id) between 1 and 9'}]}").gives("27 deleted, 2 rejected")
			w.has("select owner, count(*) from c group by 1 order by 1", "10|10", "20|10", "30|10")
		})
	}
}

func TestAChainResumesFromItsLastChunk(t *testing.T) {
	w := newWorld(t, versions+onRows("before insert", "if new.code = 70 then raise disk_full; end if"))
	w.chain(100)
	w.load("{chunkSize: 20, columns: [" + seeksPrev + "]}").fails("committed so far: 61 inserted")
	w.has("select count(*), count(distinct xmin::text) from t", "61|4")
	w.Exec("drop trigger act on t")
	w.load("{chunkSize: 30, columns: [" + seeksPrev + "]}").gives("100 inserted")
	w.has(linkedRows, "99")
}

func TestAChainOfMergesEndsAtItsLastSurvivor(t *testing.T) {
	for name, c := range map[string]struct{ conflict, collide, counts, left string }{
		"no collision":          {"Reject", "", "19 deleted", "20|20|20|t"},
		"a refused collision":   {"Reject", "update c set kind = 10 where id = 11", "18 deleted, 1 rejected", "20|10|20|t"},
		"a collision that goes": {"Delete", "update c set kind = 10 where id = 11", "19 deleted", "19|20|20|t"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `
				create table t (id int primary key); insert into t select generate_series(1, 20);
				create table c (id int, owner int references t, kind int, unique (owner, kind));
				insert into c select id, id, id from t;`+c.collide)
			w.numbered("id", 19, "#")
			w.load("{operation: Merge, chunkSize: 5, maxRejects: 1, fields: [{name: next, sql: 'src.id::int + 1'}], " +
				"merge: {survivor: {id: next}, onConflict: " + c.conflict + "}}").gives(c.counts)
			w.has("select count(*), min(owner), max(owner), bool_or(id = 11) from c", c.left)
		})
	}
}

// In each case every row needs the one with the next id, and only the server can tell.
func TestAChainOfRefusalsTakesFewPasses(t *testing.T) {
	const (
		rows   = 200
		filled = "insert into t select i, i from generate_series(1, 200) i;"
	)
	opaque := onRows("before insert or update", "new := new")
	for name, c := range map[string]struct {
		schema, counts string
		inOrder        bool
	}{
		"unique values":         {schema: "create table t (id int primary key, v int unique);" + filled, counts: "200 updated"},
		"unique with a trigger": {schema: "create table t (id int primary key, v int unique);" + filled + opaque, counts: "200 updated"},
		"an exclusion":          {schema: "create table t (id int primary key, v int, exclude (v with =));" + filled, counts: "200 updated", inOrder: true},
		"a foreign key with a trigger": {
			schema: "create table t (id int primary key, v int references t); insert into t values (201);" + opaque, counts: "200 inserted",
		},
		"a foreign key and an orphan": {
			schema: "create table t (id int primary key, v int references t); insert into t values (201);" +
				onRows("before insert", "if new.id = 1 then new.v := 0; end if"), counts: "199 inserted, 1 rejected",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.schema)
			lines := []string{"id,v"}
			for i, shuffled := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
				if !c.inOrder {
					i = shuffled
				}
				lines = append(lines, fmt.Sprintf("%d,%d", i+1, i+2))
			}
			w.csv(lines...)
			w.within(20*rows, "{operation: Upsert, chunkSize: 70, maxRejects: 1}").gives(c.counts)
			w.has("select count(*) from t where v <> id + 1", "0")
		})
	}
}
