package undo_test

import (
	"fmt"
	"strings"
	"testing"

	"longshore.dev/longshore/internal/tool/undo"
)

func TestEveryTypeComesBackUnderAnySettings(t *testing.T) {
	w := newWorld(t, `
		create type pair as (a text, b timestamptz); create type mood as enum ('sad', 'o,k');
		create domain short as varchar(3) check (value <> 'x'); create extension citext;
		create table t (id int generated always as identity primary key, "o""dd, name" text, n numeric, f float8, r float4, z timestamptz,
			i interval, j json, b bytea, c char(4), p bpchar, v bit(3), m money, x xml, a int[], ts text[], pr pair, e mood, d short,
			g point, s tstzrange, ci citext, ip inet, rc regclass, twice numeric generated always as (n * 2) stored);
		insert into t values
			(default, E' "a\\\\b",(c)\n', 1.500, 0.1 + 0.2::float8, '-0', '1890-01-01 00:00 Asia/Kolkata', '-1 day +2:03:04.5', '{"a" : 1, "a":2}',
			 '\x00ff', 'a', 'b  ', '101', 12.34, 'a<b/>', '[0:1]={1,NULL}', '{"NULL",NULL,""}', (null, null), 'o,k', 'abc',
			 '(0.1,1e-300)', '[2020-01-01,infinity)', 'AbC', '10.0.0.1', 't'),
			(default, '', 'NaN', 'NaN', 'Infinity', '-infinity', '1 mon', 'null', '', '', '', '000', 0, '', '{}', '{{a},{b}}', ('', now()), 'sad', '',
			 null, 'empty', '', '::1/64', null);
		insert into t default values`)
	w.config.Settings = map[string]string{
		"TimeZone": "Asia/Kolkata", "DateStyle": "German", "IntervalStyle": "sql_standard", "bytea_output": "escape", "array_nulls": "off",
		"xmloption": "document",
	}
	w.csv("id", "1", "2", "3")
	w.roundTrip("operation: Delete", "3 deleted")
	w.roundTrip("operation: Replace", "2 updated")
	w.csv("id,z,s,i", `9,2020-05-05 10:00,"[2020-01-01,2021-01-01)",1 day`)
	w.roundTrip("operation: Insert", "1 inserted")
	w.config.Settings = map[string]string{"extra_float_digits": "0"}
	w.loadFails("operation: Upsert", "extra_float_digits")
}

const family = `
	create table t (id int primary key, code text unique, boss int references t);
	create table a (id int primary key, t_id int not null references t on delete cascade, kind int, unique (t_id, kind));
	create table b (a_id int references a on delete cascade, note text);
	create table c (t_id int default 3 references t on delete set default, a_id int references a on delete set null);
	create table d (code text primary key references t (code) on update cascade on delete cascade);
	create table e (code text references d on update set null on delete set null);
	insert into t values (1, 'one', null), (2, 'two', 1), (3, 'three', null), (4, 'four', 3);
	insert into a values (10, 1, 1), (11, 1, 2), (20, 2, 1), (30, 3, 1);
	insert into b values (10, 'x'), (10, 'x'), (20, 'y'), (30, 'z');
	insert into c values (1, 10), (1, 10), (2, 30), (3, 20);
	insert into d values ('one'), ('two'); insert into e values ('one'), ('two'), (null);`

func TestWhatForeignKeysDoComesBack(t *testing.T) {
	w := newWorld(t, family)
	w.csv("id", "1")
	step := w.roundTrip("{operation: Delete, cascade: true}", "1 deleted")
	w.same("counts", fmt.Sprint(step.Tables),
		"[{public.a 0 0 3 0 0} {public.b 0 0 3 0 0} {public.c 0 4 0 0 0} {public.d 0 0 2 0 0} {public.e 0 2 0 0 0} {public.t 0 0 2 0 0}]")
	w.roundTrip("{operation: Delete, cascade: true, dependants: [{table: t, action: SetNull}, {table: c, action: Delete}]}", "1 deleted")
	w.csv("id,code", "1,uno", "2,one")
	w.roundTrip("operation: Update", "2 updated")
	w.csv("id,into", "1,3")
	w.roundTrip("{operation: Merge, merge: {survivor: {id: into}, onConflict: Delete}}", "1 deleted")
}

func TestARowThatHasChangedSinceIsLeftWithAllThatItNeeds(t *testing.T) {
	w := newWorld(t, `
		create table p (id serial primary key, name text unique);
		create table t (id int primary key, p_id int references p on delete cascade, v numeric, u text unique);
		create table later (t_id int references t on delete cascade);
		insert into t values (1, null, 1, null), (2, null, 2, null), (3, null, 3, null), (4, null, 4, 'taken'), (5, null, 5, null)`)
	w.csv("id,p,v,op", "1,,10,", "2,,20,", "3,,30,", "4,,,Delete", "5,,,Delete", "6,a,6,", "7,b,7,", "8,c,8,", "9,d,9,")
	w.load(`{operation: Upsert, operationField: op, columns: [{name: p_id, lookup: {table: p, match: {name: p}, select: id, onMissing: Create}}]}`,
		"4 inserted")
	w.Exec(`update t set v = -v where id in (1, 6); delete from t where id in (2, 8); update t set v = v where id in (3, 9);
		insert into later values (7); insert into t values (40, null, 0, 'taken')`)
	step := w.undo(
		"p id = 1: a row of public.t refers to it",
		"p id = 2: a row of public.t refers to it",
		"t id = 1: it has changed since",
		"t id = 2: it has been deleted since",
		`t id = 4: duplicate key value violates unique constraint "t_u_key": Key (u)=(taken) already exists.`,
		"t id = 6: it has changed since",
		"t id = 7: a row of public.later refers to it")
	w.same("counts", fmt.Sprint(step.Tables), "[{public.p 2 0 0 0 2} {public.t 1 1 1 1 5}]")
	w.has("select id, v from t order by id", "1|-10", "3|3", "5|5", "6|-6", "7|7", "40|0")
	w.has("table later", "7")
}

func TestAnUndoDeletesNothingThatHiddenRowsMayReferTo(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key); create table secret (t_id int references t on delete cascade)")
	w.as("grant all on t to $role")
	w.csv("id", "1")
	w.load("{}", "1 inserted")
	w.Exec("insert into secret values (1)")
	w.undo("t id = 1: rows of public.secret may refer to it, which this role cannot see in full")
	w.has("table secret", "1")
}

func TestRowsWithNoKeyAreToldFromTheirTwins(t *testing.T) {
	w := newWorld(t, "create table t (a int, b text); insert into t values (1, 'x'), (2, 'y')")
	w.csv("a,b", "1,x", "1,x", "2,y", "3,z")
	w.load("{}", "4 inserted")
	w.Exec("update t set b = 'edited' where ctid = '(0,5)'")
	w.Exec("delete from t where a = 3")
	w.Exec("create index by_a on t (a desc)")
	w.Exec("cluster t using by_a")
	w.undo("t the row that was added at ctid (0,5): it has been changed or deleted since",
		"t the row that was added at ctid (0,6): it has been changed or deleted since")
	w.has("select * from t order by 1, 2", "1|x", "2|edited", "2|y")
}

func TestADeletedRowDoesNotDoubleOneThatHasItsKeyNow(t *testing.T) {
	w := newWorld(t, "create table t (id serial primary key, code text); insert into t (code) values ('a'), ('b')")
	w.csv("code", "a", "b")
	w.load("{operation: Delete, target: {key: [code]}}", "2 deleted")
	w.Exec("insert into t (code) values ('a')")
	w.undo("t code = a: a row with its key has been added since")
	w.has("select * from t order by id", "2|b", "3|a")
}

func TestRowsComeBackFromOtherPartitionsForARoleThatMayNotReadThem(t *testing.T) {
	w := newWorld(t, `
		create table t (id int, year int, v int, primary key (id, year)) partition by list (year);
		create table t1 partition of t for values in (1); create table t2 (v int, year int not null, id int not null);
		alter table t attach partition t2 default;
		create table c (id int, half int, t_id int, year int, primary key (id, half), foreign key (t_id, year) references t on delete set null)
			partition by list (half);
		create table c1 partition of c default;
		insert into t values (1, 1, 1), (2, 1, 2), (3, 2, 3); insert into c values (1, 1, 3, 2)`)
	w.as("grant all on t, c to $role")
	w.csv("id,year,v", "1,2,10", "2,1,20", "4,1,4", "5,2,5")
	w.roundTrip("{operation: Upsert, target: {key: [id]}, cascade: true, missingRows: {action: Delete, maxRemoved: 1}}", "1 removed")
}

func TestAMergeThatWouldMoveRowsBetweenPartitionsIsRefused(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key); create table c (t_id int references t) partition by list (t_id);
		create table c1 partition of c for values in (1); create table c2 partition of c default;
		insert into t values (1), (2); insert into c values (1)`)
	w.csv("id,into", "1,2")
	w.loadFails("{operation: Merge, merge: {survivor: {id: into}}}", "cannot follow the rows of public.c")
	w.has("table c", "1")
}

func TestRowsOfInheritingTablesComeBackWithTheirOwnColumns(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, v int); create table heir (extra text) inherits (t);
		create function route() returns trigger language plpgsql as 'begin insert into heir values (new.id, new.v); return null; end';
		create trigger route before insert on t for each row when (new.id > 10) execute function route();
		insert into t values (1, 1); insert into heir values (2, 2, 'two'), (3, 3, 'three')`)
	w.csv("id,v,op", "1,10,", "2,20,", "3,,Delete", "4,4,", "11,11,")
	w.roundTrip("{operation: Upsert, operationField: op}", "2 inserted")
}

const stamped = `
	create table t (id int primary key, v int, stamp timestamptz);
	create function stamp() returns trigger language plpgsql as 'begin new.stamp := clock_timestamp(); return new; end';
	insert into t values (1, 1, '2020-01-01'), (2, 2, '2020-01-01');
	create trigger stamp before insert or update on t for each row execute function stamp();`

func TestWhatATriggerStampsComesBackToo(t *testing.T) {
	w := newWorld(t, stamped)
	w.csv("id,v,op", "1,10,", "2,,Delete")
	w.roundTrip("{operation: Upsert, operationField: op}", "1 updated")
	w.has("select tgenabled from pg_trigger where tgname = 'stamp'", "O")
}

func TestARoleThatCannotKeepATriggerOffIsToldWhatDiffers(t *testing.T) {
	w := newWorld(t, stamped)
	w.as("grant all on t to $role")
	w.csv("id,v", "1,10")
	w.load("operation: Update", "1 updated")
	w.undo("t id = 1: it went back, but a trigger has set stamp")
	w.has("select v from t where id = 1", "1")
}

const orders = `
	create table t (id serial primary key, no text unique not null, total int not null default 0, stamp timestamptz);
	create table line (id serial primary key, t_id int not null references t, n int not null, amount int check (amount > 0), unique (t_id, n));
	create function add_up() returns trigger language plpgsql as $$ begin
		update t set total = total + coalesce(new.amount, 0) - coalesce(old.amount, 0), stamp = clock_timestamp()
		where id = coalesce(new.t_id, old.t_id);
		return null;
	end $$;
	create trigger add_up after insert or update or delete on line for each row execute function add_up();
	insert into t (no) values ('A'), ('B'); insert into line (t_id, n, amount) values (1, 1, 5), (1, 2, 6), (2, 1, 7);`

const orderObjects = `
operation: Upsert
maxRejects: 1
groupBy: ["no"]
children: [{name: lines, target: {table: line}, missingRows: {action: Delete}}]
`

func TestObjectsComeBackWithTheTotalsThatTriggersKeep(t *testing.T) {
	w := newWorld(t, orders)
	w.csv("no,n,amount", "A,1,50", "A,3,8", "C,1,9", "C,2,10", "D,1,1", "D,2,-1")
	w.roundTrip(orderObjects, "1 rejected")
	w.roundTrip(orderObjects+"writeMode: Atomic\nignoreFields: [none]", "1 inserted")
	w.csv("no", "A")
	w.roundTrip("{operation: Delete, cascade: true}", "1 deleted")
}

func TestObjectsOnACycleOfReferencesComeBack(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, main int not null);
		create table address (id int primary key, t_id int not null references t);
		alter table t add foreign key (main) references address initially deferred`)
	w.csv("id,main,address", "1,10,10", "1,10,11", "2,20,20")
	w.roundTrip(`{groupBy: [id], children: [{name: addresses, target: {table: address}, columns: [{name: id, from: address}]}]}`, "2 inserted")
}

func TestALargeCascadeComesBackInSeveralBatches(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key); create table c (id int primary key, t_id int references t on delete cascade, body text);
		insert into t values (1), (2); insert into c select i, 1, repeat(i::text, 2000) from generate_series(1000, 4000) i`)
	w.csv("id", "1")
	w.load("{operation: Delete, cascade: true}", "1 deleted")
	w.has("select count(*) > 5, max(pg_column_size(old)) < 5e6 from longshore.old_rows", "t|t")
	w.undo()
	w.has("select count(*) from c where body = repeat(id::text, 2000) and t_id = 1", "3001")
}

func TestCopiedRowsAreFoundWhereverThereWasRoomForThem(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, v char(900) default 'x');
		insert into t select generate_series(1, 2000); delete from t where id < 100`)
	w.Exec("vacuum t")
	lines := []string{"id"}
	for id := range 200 {
		lines = append(lines, fmt.Sprint(5000+id))
	}
	w.csv(lines...)
	w.roundTrip("chunkSize: 70", "200 inserted")
}

func TestATableThatHasBeenAlteredSince(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, v int); insert into t values (1, 1)")
	w.csv("id,v", "1,10", "2,2", "3,3")
	w.load("operation: Upsert", "2 inserted")
	w.Exec("alter table t rename v to w")
	w.undoFails(`column "v" of public.t has been dropped, renamed or given another type`)
	w.Exec("alter table t rename w to v; alter table t add note text default 'none'; update t set note = 'mine' where id < 3")
	w.undo("t id = 2: it has changed since")
	w.has("select * from t order by id", "1|1|mine", "2|2|mine")
}

func TestATrialCountsAndChangesNothing(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key)")
	w.csv("id", "1", "2")
	w.load("{}", "2 inserted")
	result, _, err := w.tryUndo(undo.Request{Trial: true})
	w.must(err)
	w.same("counts", fmt.Sprint(result[0].Tables), "[{public.t 2 0 0 0 0}]")
	w.has("select count(*) from t", "2")
	w.load("{}", "already applied")
}

func TestAnInterfaceTableLosesItsOutcomes(t *testing.T) {
	w := newWorld(t, `
		create table t (id serial primary key, v int unique check (v > 0));
		create table inbox (row_id int primary key, v int, status text, why text);
		insert into inbox values (1, 1), (2, 2), (3, -3)`)
	w.roundTrip(`
source: {path: "", query: "select row_id, v from inbox where status is null"}
ignoreFields: [row_id]
maxRejects: 1
chunkSize: 1
outcomes: {table: inbox, match: {row_id: row_id}, result: status, reason: why}`, "2 inserted")
}

func TestANewRowThatAPolicyGuardsIsNotTakenForGone(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key); alter table t enable row level security;
		create policy reads on t for select using (true); create policy adds on t for insert with check (true)`)
	w.as("grant all on t to $role")
	w.csv("id", "1")
	w.load("{}", "1 inserted")
	w.undo("t id = 1: a policy keeps this role from changing it, or it has been deleted since")
}

func TestANewRowThatHasMovedToAnHeirIsNotGone(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key); create table heir () inherits (t)")
	w.csv("id", "1")
	w.load("{}", "1 inserted")
	w.Exec("with moved as (delete from only t returning *) insert into heir table moved")
	w.undo(`t id = 1: it has changed since`)
}

func TestAChainOfUniqueValuesGoesBackAcrossPages(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, pos int unique, wide text);
		insert into t select n, n, repeat('x', 40000) from generate_series(1, 400) n order by md5(n::text)`)
	lines := []string{"id,pos"}
	for n := 1; n <= 400; n++ {
		lines = append(lines, fmt.Sprintf("%d,%d", n, n-1))
	}
	w.csv(lines...)
	w.load("operation: Update", "400 updated")
	w.has("select count(*) > 1 from longshore.old_rows where old is not null", "t")
	w.Exec("create sequence tries; alter table t add check (nextval('tries') > 0) not valid")
	w.undo()
	w.has("select count(*), (select last_value < 4000 from tries) from t where pos = id", "400|t")
}

func TestAChainOfUniqueValuesMayBeLongerThanMemory(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, pos int unique, wide text);
		insert into t select n, n, repeat('x', 1000000) from generate_series(1, 30) n`)
	lines := []string{"id,pos"}
	for n := 1; n <= 30; n++ {
		lines = append(lines, fmt.Sprintf("%d,%d", n, n-1))
	}
	w.csv(lines...)
	w.roundTrip("operation: Update", "30 updated")
}

func TestAnEditOfTheHighHalfOfANumberIsSeen(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, n bigint, at timestamp)")
	w.csv("id,n,at", "1,1,", "2,,2000-01-01 00:00:00.000001")
	w.load("{}", "2 inserted")
	w.Exec("update t set n = n + 4294967295, at = at + interval '4294.967295 seconds'")
	w.undo("t id = 1: it has changed since", "t id = 2: it has changed since")
}

func TestARowThatLeavesAPartitionLeavesThoseThatReferToIt(t *testing.T) {
	w := newWorld(t, `
		create table t (id int, state text, seen bool) partition by list (state);
		create table open partition of t (primary key (id)) for values in ('open');
		create table done partition of t (primary key (id)) for values in ('done');
		create table task (id int references open on delete cascade); create table bill (id int references done on delete cascade);
		insert into t values (1, 'open'), (2, 'open'); insert into task values (1), (2)`)
	w.csv("id,state", "1,done")
	w.roundTrip(`{operation: Update, target: {key: [id]}, missingRows: {action: Update, set: {seen: "false"}, maxRemoved: 1}}`, "1 updated")
	w.load("{operation: Update, target: {key: [id]}}", "1 updated")
	w.Exec("insert into bill values (1)")
	_, left, err := w.tryUndo(undo.Request{})
	w.must(err)
	w.has("table bill", "1")
	if !strings.Contains(strings.Join(left, "\n"), "a row of public.bill refers to it") {
		t.Errorf("the undo left %q", left)
	}
}
