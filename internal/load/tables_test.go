package load_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestSequencesMovePastLoadedValues(t *testing.T) {
	w := newWorld(t, "create table t (a serial primary key, b bigint generated always as identity)")
	w.csv("a,b", "1,1", "2,2", "90,90")
	w.load("").gives("3 inserted")
	w.has("insert into t default values returning a > 90, b > 90", "t|t")
	w.csv("a,b", "1,7")
	w.load("operation: Upsert").fails("b is an identity column")
}

func TestRowsAreRoutedToPartitions(t *testing.T) {
	w := newWorld(t, `
		create table t (day date primary key, v int) partition by range (day);
		create table t24 partition of t for values from ('2024-01-01') to ('2025-01-01');
		create table t25 partition of t for values from ('2025-01-01') to ('2026-01-01')`)
	w.csv("day,v", "2024-05-01,1", "2025-05-01,1", "2031-05-01,1")
	w.load("chunkSize: 1").fails("day fits no partition of public.t", "nothing was committed")
	w.load("maxRejects: 1").gives("2 inserted, 1 rejected")
	w.csv("day,v", "2025-05-01,2")
	w.load("{operation: Upsert, missingRows: {action: Delete, maxRemoved: 1}}").gives("1 updated, 1 removed")
	w.has("select tableoid::regclass, v from t", "t25|2")
}

func TestEnumsDomainsArraysAndJSON(t *testing.T) {
	w := newWorld(t, `
		create type state as enum ('open', 'shut'); create type colour as enum ('red', 'blue');
		create domain positive as int not null check (value > 0);
		create table t (state state primary key, colours colour[], n positive, doc jsonb, raw json, span interval,
			twice int generated always as (n * 2) stored check (twice < 100))`)
	const header = "state,colours,n,doc,raw,span"
	w.csv(header, `open,"{red,blue}",1,"{""a"": 1}",[1],1 day`, `ajar,{},1,,,`, `shut,{green},1,,,`, `shut,,0,,,`, `shut,,50,,,`, `shut,,1,{,,`)
	w.load("").fails("5 of 6 rows rejected", "nothing was committed")
	w.load("maxRejects: 5").gives("1 inserted, 5 rejected")
	w.has("table t", `open|{red,blue}|1|{"a": 1}|[1]|1 day|2`)
	w.csv(header, `open,"{ red , blue }",1,"{""a"":1}",[1],1 day`)
	w.load("operation: Upsert").gives("1 unchanged")
	w.csv(header, `open,"{red,blue}",1,"{""a"":1}",[1],24 hours`)
	w.load("operation: Upsert").gives("1 updated")
}

func TestServerCastsNeitherRoundNorCut(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, prices numeric(10,2)[], codes varchar(3)[], cash money)")
	w.csv("id,prices,codes,cash", "1,{1.005},,", "2,,{abcdef},", "3,,,1.005", "4,{1.5},{abc},1.50")
	w.load("maxRejects: 3").gives("1 inserted, 3 rejected")
	w.has("select prices, codes, cash::numeric from t", "{1.50}|{abc}|1.50")
}

func TestKeysAreEqualAsTheServerSeesThem(t *testing.T) {
	w := newWorld(t, `
		create table t (code char(4), n numeric, word text collate "C", v int, primary key (code, n, word));
		insert into t values ('a', 1.0, 'Z', 1), ('a', 1.0, 'a', 1)`)
	w.csv("code,n,word,v", "a ,1.00,a,2", "a,1,Z,1")
	w.load("{operation: Upsert, missingRows: {action: Delete, maxRemoved: 2}}").gives("1 updated, 1 unchanged")
}

const audited = `
	create table p (id int primary key); insert into p select generate_series(1, 10);
	create table t (id int primary key, p int references p, v text not null);
	create table log (id int);
	create function note() returns trigger language plpgsql as 'begin insert into log values (new.id); return null; end';
	create trigger audit after insert on t for each row execute function note();`

func TestTriggersFireFillRefuseAndDrop(t *testing.T) {
	w := newWorld(t, audited+`
		create function vet() returns trigger language plpgsql as $$ begin
			if new.id % 100 = 0 then raise 'no round numbers: %', new.id; end if;
			if new.id = 7 then return null; end if;
			new.v := coalesce(new.v, 'filled');
			return new;
		end $$;
		create trigger vet before insert on t for each row execute function vet()`)
	w.numbered("id,p,v", 300, "#,1,")
	outcome := w.load("maxRejects: 4").gives("296 inserted, 4 rejected")
	w.has("select count(*) from t join log using (id) where v = 'filled'", "296")
	w.has("select count(*) from log", "296")
	w.rejected("8: a trigger, rule or policy on the table kept the row from being written",
		"101: no round numbers: 100", "201: no round numbers: 200", "301: no round numbers: 300")
	if cause := outcome.RejectCauses[0].Cause; cause != "refused by function vet (SQLSTATE P0001)" {
		t.Errorf("a trigger's own words may hold values, but the cause is %q", cause)
	}
}

func TestPastMaxRejectsAtWriteTimeItSaysWhatIsCommitted(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key);
		create function vet() returns trigger language plpgsql as 'begin assert new.id <> 25; return new; end';
		create trigger vet before insert on t for each row execute function vet()`)
	w.numbered("id", 40, "#")
	w.load("writeMode: Atomic").fails("in.csv:26", "nothing was committed")
	w.has("select (select count(*) from t), (select line from longshore.reject)", "0|26")
	w.load("{chunkSize: 10, threads: 1}").fails("committed so far: 20 inserted")
	w.has("select count(*) from t", "20")
	w.load("maxRejects: 1").gives("39 inserted, 1 rejected")
}

func TestDisabledTriggersComeBackAndKeysStillHold(t *testing.T) {
	w := newWorld(t, audited)
	schema := w.SchemaDump()
	w.numbered("id,p,v", 200, "#,#,x")
	for _, mode := range []string{"Chunked", "Atomic", "Exclusive"} {
		w.Exec("truncate t")
		w.load("{target: {disableTriggers: ['aud*']}, maxRejects: 190, writeMode: " + mode + "}").gives("10 inserted, 190 rejected")
	}
	w.has("select count(*) from log", "0")
	if w.SchemaDump() != schema {
		t.Error("the schema has changed")
	}
}

func TestAParentDeletedAfterTheCheckLeavesNoOrphan(t *testing.T) {
	w := newWorld(t, "create table p (id int primary key); insert into p select generate_series(1, 200); create table t (id int primary key references p)")
	w.numbered("id", 200, "#")
	w.Exec("begin; delete from p where id = 150")
	wait := w.background(t.Context(), "maxRejects: 1")
	w.awaitBlocked()
	w.Exec("commit")
	wait().gives("199 inserted, 1 rejected")
}

func TestDeferredConstraintsRejectTheirOwnRow(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, during int4range, exclude using gist (during with &&) deferrable initially deferred)`)
	w.csv("id,during", `1,"[1,5)"`, `2,"[4,6)"`, `3,"[6,7)"`)
	for _, mode := range []string{"Chunked", "Atomic"} {
		w.Exec("truncate t")
		w.load("{maxRejects: 1, writeMode: " + mode + "}").gives("2 inserted, 1 rejected")
		w.has("select id from t order by 1", "1", "3")
	}
}

func TestRowSecurityAndRulesAreObeyed(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, tenant int); alter table t enable row level security;
		create policy mine on t using (tenant = 1); insert into t values (1, 2);
		create table ruled (id int primary key); create table log (id int);
		create rule logged as on insert to ruled do also insert into log values (new.id)`)
	w.as("grant select, insert, update on t, ruled to $role")
	w.csv("id,tenant", "1,1", "2,1", "3,2")
	w.load("{operation: Upsert, maxRejects: 2}").gives("1 inserted, 2 rejected")
	w.has("table t order by id", "1|2", "2|1")
	w.load("{target: {table: ruled}, ignoreFields: [tenant]}").gives("3 inserted")
	w.has("select count(*) from log", "3")
}

func TestAMissingRowThatAPolicyKeepsFailsTheImport(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key); insert into t values (1), (2); alter table t enable row level security;
		create policy reads on t for select using (true); create policy writes on t using (id = 1)`)
	w.as("grant all on t to $role")
	w.csv("id", "1")
	w.load("{operation: Upsert, missingRows: {action: Delete, maxRemoved: 1}}").fails("policy on the table kept the row", "missingRows.where")
}

func TestSQLCannotReadWhatTheServerHasYetToDraw(t *testing.T) {
	w := newWorld(t, "create table t (id serial primary key, name text unique, code text)")
	w.csv("name", "a")
	w.load("columns: [{name: code, sql: \"'C' || new.id\"}]").fails("column code reads new.id, which the server fills")
	w.load("rules: [{name: small, check: id < 9}]").fails("rule small reads new.id")
	w.load(`{target: {key: [name]}, columns: [{name: id, sql: "nextval('t_id_seq')"}, {name: code, sql: "'C' || new.id"}]}`).gives("1 inserted")
	w.has("table t", "1|a|C1")
}

// From PostgreSQL 17, neither ANALYZE nor an index's build has public in its search path.
func TestAnIndexThatNeedsTheSearchPathHoldsUpNoLoad(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key);
		create function twice(n int) returns int immutable return 2 * n;
		create function code(n int) returns int immutable language plpgsql as 'begin return twice(n); end';
		create index on t (code(id))`)
	w.numbered("id", 6000, "#")
	w.load("writeMode: Exclusive").gives("6000 inserted")
}

func TestADeniedRightFailsTheImportAndRejectsNoRow(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key)")
	w.as("grant select on t to $role")
	w.csv("id", "1")
	if outcome := w.load("maxRejects: 100%").fails("permission denied for table t"); outcome.Rows.Rejected != 0 {
		t.Errorf("counts: %s", counts(outcome.Rows))
	}
}

func TestLongTableNamesThatDifferAtTheEndLoadTogether(t *testing.T) {
	long := strings.Repeat("x", 61)
	w := newWorld(t, fmt.Sprintf("create table %sa (id int primary key); create table %[1]sb (id int primary key)", long))
	w.numbered("id", 500, "#")
	first := w.background(t.Context(), "{chunkSize: 10, target: {table: "+long+"a}}")
	w.name = "other"
	w.load("{chunkSize: 10, where: 'src.id::int > 100', target: {table: " + long + "b}}").gives("400 inserted, 100 skipped")
	first().gives("500 inserted")
}

func TestStatisticsAreGathered(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key) with (autovacuum_enabled = false)")
	const analyzed = "select analyze_count from pg_stat_user_tables where relname = 't'"
	w.numbered("id", 500, "#")
	w.load("statistics: {gather: Never}").gives("500 inserted")
	w.has(analyzed, "0")
	w.Exec("truncate t")
	if outcome := w.load("{statistics: {everyRows: 200}, chunkSize: 100}").gives("500 inserted"); outcome.Statistics[0].Table != "public.t" {
		t.Errorf("statistics: %+v", outcome.Statistics)
	}
	w.has(analyzed, "3")
	w.numbered("id", 501, "#")
	w.load("").gives("1 inserted, 500 unchanged")
	w.has(analyzed, "3")
}

func TestMaxRowsPerSecondBoundsEachCommit(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, at timestamptz default now())")
	w.numbered("id", 600, "#")
	w.load("{maxRowsPerSecond: 500, threads: 1}").gives("600 inserted")
	w.has("select count(*) from t group by at order by at", "500", "100")
}

func TestAnExhaustedSequenceIsNoRowsFault(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, n int generated always as identity (maxvalue 2))")
	w.numbered("id", 3, "#")
	w.load("{maxRejects: 3}").fails("reached maximum value of sequence")
}
