package load_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// In each case the server refuses the rows with an even number, and alone can tell.
func TestEachRefusalRejectsItsOwnRow(t *testing.T) {
	const rows = 40
	trigger := func(event, refusal string) string {
		return `create function odd() returns trigger language plpgsql as $$
			begin if coalesce(new.id, old.id) % 2 = 0 then ` + refusal + `; end if; return coalesce(new, old); end $$;
			create ` + event + ` for each row execute function odd();`
	}
	const (
		plain  = "create table t (id int primary key, v int);"
		filled = plain + "insert into t select generate_series(1, 40), 0;"
		raise  = "raise 'no %', coalesce(new.id, old.id)"
		seek   = "{name: v, lookup: {table: p, match: {k: v}, select: id, onMissing: "
		// Each row of t has one in c, and each of those one in leaf.
		family = filled + `create table c (id int primary key, t int references t, tag int, unique (t, tag)); insert into c select id, id, 1 from t;
			create table leaf (id int primary key references c); insert into leaf select id from c;`
		survivors = "insert into t select -id, 1 from t;"
		merge     = "operation: Merge, fields: [{name: heir, sql: \"'-' || src.id\"}], merge: {survivor: {id: heir}"
		// Every fourth row refers to the even one after it.
		pairs = filled + "alter table t add up int references t; create index on t (up); update t set up = id + 1 where id % 4 = 1;"
	)
	for name, c := range map[string]struct{ schema, spec, done, left, reason string }{
		"a column's SQL": {
			schema: "create table t (id int primary key, u int, v int check (v > 0))",
			spec:   "columns: [{name: u, sql: '1 + id'}, {name: v, sql: 'src.v::int / (id % 2)'}]", reason: "column v: division by zero",
		},
		"a rule on the stored row": {
			schema: filled, spec: "operation: Update, rules: [{name: first, check: 'v > 0'}, {name: ratio, check: 'old.v / (id % 2) = 0'}]",
			done: "updated", left: "v > 0", reason: "ratio: division by zero",
		},
		"a field": {
			schema: plain, spec: "fields: [{name: a, sql: 'src.v::int / (src.id::int % 2)'}], where: 'src.a::int > 0'", reason: "field a: division by zero",
		},
		"a type": {
			schema: "create domain odd as int check (value % 2 = 1); create type pair as (n odd); create table t (id int primary key, v pair)",
			spec:   "columns: [{name: v, sql: \"'(' || src.v || ')'\"}]", reason: "is not a valid",
		},
		"creating a parent": {
			schema: plain + "create table p (id serial, k int unique check (k % 2 = 1))", spec: "columns: [" + seek + "Create}}]", reason: "creating a row in public.p",
		},
		"a trigger on insert":  {schema: plain + trigger("trigger odd before insert on t", raise), reason: "no ' || line - 1 || '"},
		"a dropping trigger":   {schema: plain + trigger("trigger odd before insert on t", "return null"), reason: "kept the row from being written"},
		"a deferred trigger":   {schema: plain + trigger("constraint trigger odd after insert on t initially deferred", raise), reason: "no ' || line - 1 || '"},
		"a trigger on update":  {schema: filled + trigger("trigger odd after update on t", raise), spec: "operation: Update, writeMode: Atomic", done: "updated", left: "v > 0", reason: "no "},
		"a trigger on removal": {schema: filled + trigger("trigger odd before delete on t", raise), spec: "operation: Delete", done: "deleted", reason: "no "},
		"a column's volatile SQL": {
			schema: "create table t (id int primary key, u int, v int); create sequence s",
			spec:   "columns: [{name: u, sql: \"nextval('s')\"}, {name: v, sql: \"(nextval('s') + src.v::int) / (id % 2)\"}]", reason: "column v: division by zero",
		},
		"a dropping trigger on removal": {
			schema: filled + trigger("trigger odd before delete on t", "return null"), spec: "operation: Delete", done: "deleted", reason: "kept the row",
		},
		"a trigger on a row that waits for its parent": {
			schema: plain + "create table p (id serial, k int unique);" + trigger("trigger odd before insert on t", raise),
			spec:   "columns: [" + seek + "Create}}]", reason: "no ' || line - 1 || '",
		},
		"a trigger on removal from a hierarchy": {
			schema: pairs + trigger("trigger odd before delete on t", raise), spec: "operation: Delete", done: "deleted", reason: "no ' || line - 1 || '",
		},
		"a trigger on a cascade's start": {
			schema: family + trigger("trigger odd before delete on t", raise), spec: "operation: Delete, cascade: true", done: "deleted", reason: "no ' || line - 1 || '",
		},
		"a trigger on a cascade's end": {
			schema: family + trigger("trigger odd after delete on leaf", raise), spec: "operation: Delete, cascade: true", done: "deleted", reason: "no ' || line - 1 || '",
		},
		"a trigger on a merged row": {
			schema: family + survivors + trigger("trigger odd before delete on t", raise), spec: merge + "}", done: "deleted", left: "id > 0", reason: "no ' || line - 1 || '",
		},
		"a trigger on a repointed row": {
			schema: family + survivors + trigger("trigger odd after update on c", raise), spec: merge + ", onConflict: Delete}",
			done: "deleted", left: "id > 0", reason: "no ' || line - 1 || '",
		},
		"a repointed row's unique key": {
			schema: family + survivors + "insert into c select id, id, 1 from t where id < 0 and id % 2 = 0", spec: merge + "}", done: "deleted", left: "id > 0", reason: "duplicate key",
		},
		"a survivor with nothing to refer to": {
			schema: filled + "alter table t add code int unique; update t set code = id; insert into t select -id, 1, -id * nullif(id % 2, 0) from t;" +
				"create table c (code int primary key references t (code)); insert into c select generate_series(1, 40)",
			spec: merge + "}", done: "deleted", left: "id > 0", reason: "the survivor has no code",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.schema)
			w.numbered("id,v", rows, "#,#")
			w.load("{maxRejects: 20, " + c.spec + "}").gives("20 " + cmp.Or(c.done, "inserted") + ", 20 rejected")

			parity := "1"
			if c.done == "deleted" {
				parity = "0"
			}
			w.has("select id % 2, count(*) from t where "+cmp.Or(c.left, "true")+" group by 1", parity+"|20")
			w.has("select count(*) from longshore.reject where line % 2 = 1 and strpos(convert_from(messages[1], 'UTF8'), '"+c.reason+"') > 0", "20")
		})
	}
}

func TestHalvingKeepsTheOrderOfRows(t *testing.T) {
	// Only the first 10 rows that come to a shelf fit on it, and each is logged.
	w := newWorld(t, `
		create table t (id int primary key, shelf int); create index on t (shelf); create table log (id int);
		create function room() returns trigger language plpgsql as $$
		begin
			insert into log values (new.id);
			if (select count(*) from t where shelf = new.shelf) >= 10 then raise 'full'; end if;
			return new;
		end $$;
		create trigger room before insert on t for each row execute function room()`)
	w.numbered("id", 100, "#")
	w.load("{maxRejects: 50, columns: [{name: shelf, sql: '(id - 1) / 20'}]}").gives("50 inserted, 50 rejected")
	w.has("select count(*) from t where (id - 1) % 20 < 10", "50")
	w.has("select count(*), count(t.id) from log left join t using (id)", "50|50")
}

func TestAParentMadeForARejectedRowStandsInNoOnesWay(t *testing.T) {
	w := newWorld(t, `
		create table p (id serial, k text); create unique index on p (lower(k));
		create table t (id int primary key, v int, check (id <> 1 or v < 0))`)
	w.csv("id,v", "1,a", "2,A")
	w.load("{maxRejects: 1, columns: [{name: v, lookup: {table: p, match: {k: v}, select: id, onMissing: Create}}]}").gives("1 inserted, 1 rejected")
	w.has("select t.id, k from p left join t on v = p.id", "2|A")
}

func TestARowWhoseSQLFailsStaysRejectedWhenItsChunkIsTriedAgain(t *testing.T) {
	for name, column := range map[string]struct{ declared, sql string }{
		"an error":    {"int", "1 / (id - 1) + 0 * random()::int"},
		"a bad value": {"point", "case when id > 1 and random() < 2 then '(1,1)' else 'x' end"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `
				create table t (id int primary key, v `+column.declared+`);
				create function refuse() returns trigger language plpgsql as $$ begin raise 'no'; end $$;
				create trigger refuse before insert on t for each row when (new.id = 3) execute function refuse()`)
			w.numbered("id", 3, "#")
			w.load(`{maxRejects: 3, columns: [{name: v, sql: "` + column.sql + `"}]}`).gives("1 inserted, 2 rejected")
			w.has("select id from t", "2")
		})
	}
}

// The first rows of these tests are refused by a trigger, so that the chunk is halved.
const refuseFirst = `
	create function refuse() returns trigger language plpgsql as $$ begin raise 'no'; end $$;
	create trigger refuse before update or delete on t for each row when (old.id <= 10) execute function refuse();`

func TestHalvingDoesNotPartRowsThatAreDeletedTogether(t *testing.T) {
	for _, action := range []string{"no action", "restrict", "set null"} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, `
				create table t (id int primary key, boss int references t on delete `+action+`, check (id <= 20 or boss is not null));
				insert into t select i, case when i > 20 then i - 10 end from generate_series(1, 30) i;`+refuseFirst)
			w.numbered("id", 30, "#")
			w.load("{operation: Delete, maxRejects: 30}").gives("20 deleted, 10 rejected")
		})
	}
}

func TestAnUpdateFindsARowThatATriggerHasMoved(t *testing.T) {
	w := newWorld(t, `
		create table t (id int, v int, touched int default 0);
		insert into t select generate_series(1, 30), 0;
		create function touch() returns trigger language plpgsql as $$
		begin update t set touched = touched + 1 where id = new.id + 1; return null; end $$;
		create trigger touch after update of v on t for each row execute function touch();`+refuseFirst)
	w.numbered("id,v", 30, "#,1")
	w.load("{operation: Update, target: {key: [id]}, maxRejects: 30}").gives("20 updated, 10 rejected")
}

func TestParentsAreCreatedInOrderWhateverIsRefused(t *testing.T) {
	const creating = "lookup: {table: p, match: {k: %s}, select: id, onMissing: Create}"
	one := "{name: v, " + fmt.Sprintf(creating, "v") + "}"
	guard := func(condition string) string {
		return `create function guard() returns trigger language plpgsql as $$ begin if ` + condition + ` then raise 'no'; end if; return new; end $$;
			create trigger guard before insert on p for each row execute function guard();`
	}
	folders := []string{"id,v", "2,a"}
	for id := 3; id <= 41; id++ {
		folders = append(folders, fmt.Sprintf("%d,a/%[1]d", id))
	}
	for name, c := range map[string]struct {
		schema, columns string
		lines           []string
		counts, parents string
	}{
		"one needs an earlier one": {
			guard("new.k <> 'a' and not exists (select from p where k = split_part(new.k, '/', 1))"), one,
			append(folders, "42,b/1"), "40 inserted, 1 rejected", "40",
		},
		"a rejected row's takes the last place": {
			guard("exists (select from p)"), one, []string{"id,v", "1,a", "2,b"}, "1 inserted, 1 rejected", "1",
		},
		"a row gets one of its two": {
			"create unique index on p (lower(k)); insert into p (k) values ('x');", one + ", {name: u, " + fmt.Sprintf(creating, "u") + "}",
			[]string{"id,v,u", "2,a,X", "3,A,x"}, "1 inserted, 1 rejected", "2",
		},
	} {
		for _, size := range []string{"1", "100"} {
			t.Run(name+"/"+size, func(t *testing.T) {
				w := newWorld(t, "create table p (id serial, k text); create table t (id int primary key, v int, u int, check (id <> 1 or v < 0));"+c.schema)
				w.csv(c.lines...)
				w.load("{maxRejects: 42, chunkSize: " + size + ", columns: [" + c.columns + "]}").gives(c.counts)
				w.has("select count(*) from p", c.parents)
			})
		}
	}
}

func TestAKeyThatMatchesTwoRowsStaysRejectedWhenItsChunkIsTriedAgain(t *testing.T) {
	// The first chunk puts two rows in place of the one that the comparison saw.
	w := newWorld(t, `
		create table t (id int, v int); insert into t values (3, 0);
		create function twins() returns trigger language plpgsql as $$
		begin
			if new.id = 4 then raise 'no'; end if;
			if new.id = 1 then delete from t where id = 3; insert into t values (3, 0), (3, 0); end if;
			return new;
		end $$;
		create trigger twins before insert on t for each row execute function twins()`)
	w.numbered("id,v", 4, "#,#")
	w.load("{operation: Upsert, target: {key: [id]}, threads: 1, chunkSize: 2, maxRejects: 2}").gives("2 inserted, 2 rejected")
	w.has("select v from t where id = 3", "0", "0")
}

func TestARowIsNotRefusedForAnotherRowsNewParent(t *testing.T) {
	const childless = "exists (select from p where id <> new.v and id not in (select v from t))"
	for name, c := range map[string]struct{ schema, condition string }{
		"the trigger reads it": {condition: childless},
		"through a view":       {"create view v as table p;", strings.Replace(childless, "from p", "from v", 1)},
		"through a function":   {"create function parents() returns int8 language sql return (select count(*) from p);", "parents() > (select count(*) + 1 from t)"},
		"through what it fires": {
			`create table log (id int); create function note() returns trigger language plpgsql as $$ begin insert into log values (new.id); return new; end $$;
			create trigger note after insert on p for each row execute function note();`, strings.Replace(childless, "from p", "from log", 1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "create table p (id serial, k int unique); create table t (id int primary key, v int);"+c.schema+
				onRows("before insert", "if new.id % 2 = 0 or "+c.condition+" then raise 'no'; end if"))
			w.numbered("id,v", 30, "#,#")
			w.load("{maxRejects: 100%, columns: [{name: v, lookup: {table: p, match: {k: v}, select: id, onMissing: Create}}]}").gives("15 inserted, 15 rejected")
			w.has("select count(*) from p", "15")
		})
	}
}

func TestALookupDoesNotFindByChanceWhatAnotherCreates(t *testing.T) {
	const creates = "{name: ship, lookup: {table: p, match: {k: ship}, select: id, onMissing: Create}}"
	finds := func(field string) string {
		return "{name: bill, lookup: {table: p, match: {k: " + field + "}, select: k, onMissing: SetNull}}"
	}
	w := newWorld(t, "create table p (id serial, k int); create table t (id int primary key, ship int, bill int)")
	w.csv("id,ship,other", "1,1,0", "2,2,1")
	load := func(columns ...string) result {
		return w.load("{ignoreFields: [other], columns: [" + strings.Join(columns, ", ") + "]}")
	}
	const refusal = "bill may or may not find the rows that the lookup for ship creates in public.p"
	load(creates, finds("other")).fails(refusal)
	load(finds("ship"), creates).fails(refusal)
	load(creates, finds("ship")).gives("2 inserted")
	w.has("select bill from t order by id", "1", "2")
}
