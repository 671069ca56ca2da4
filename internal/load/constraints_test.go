package load_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestACheckOnADrawnDefaultIsLeftToTheServer(t *testing.T) {
	w := newWorld(t, `create table t (id serial primary key, code text unique, parent int check (parent is distinct from id),
		opened timestamptz default now(), check (code <> 'a' or opened is not null))`)
	w.csv("code,parent", "a,")
	w.load("{}").gives("1 inserted")
	w.csv("code,parent", "a,1", "b,")
	w.load("{operation: Upsert}").fails("1 of 2 rows", "breaks check constraint", "nothing was committed")
}

func TestStoredRowsMayGoOnBreakingANotValidConstraint(t *testing.T) {
	w := newWorld(t, `create table p (id int primary key); insert into p values (1);
		create table t (id int primary key, qty int, p int, v text);
		insert into t values (1, -1, null, 'a'), (2, 1, 9, 'a'), (3, 1, 9, 'a'), (4, 1, null, 'a');
		alter table t add check (qty > 0) not valid, add foreign key (p) references p not valid`)
	w.csv("id,qty,p,v", "1,-1,,a", "2,1,9,b", "3,1,9,a", "4,1,9,a", "5,1,9,a", "6,-1,1,a", "7,1,1,a")
	w.load("{operation: Upsert, maxRejects: 2}").fails("3 of 7 rows", "nothing was committed")
	w.load("{operation: Upsert, maxRejects: 3}").gives("1 inserted, 1 updated, 2 unchanged, 3 rejected")
	w.rejected("5: p is not in public.p", "6: p is not in public.p", "7: qty breaks check constraint t_qty_check")
}

func TestEqualUniqueValuesAreFoundFirstHoweverSpelled(t *testing.T) {
	w := newWorld(t, "create extension citext; create table t (id int primary key, email citext unique, n numeric unique)")
	w.csv("id,email,n", "3,A@x,1.0", "2,a@x,2", "1,b@x,1.00")
	w.load("{chunkSize: 1}").fails("2 of 3 rows", "nothing was committed")
	w.load("{chunkSize: 1, maxRejects: 2}").gives("1 inserted, 2 rejected")
	w.has("table t", "3|A@x|1.0")
}

func TestAPartitionsOwnUniqueIndexIsWrittenOnOneThread(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, v text) partition by range (id);
		create table t1 partition of t default; create unique index on t1 (v)`)
	w.numbered("id,v", 20, "#,same")
	w.load("{chunkSize: 1, threads: 8, maxRejects: 19}").gives("1 inserted, 19 rejected")
	w.has("select id, (select report -> 'strategy' ->> 'writers' from longshore.run) from t", "1|1")
}

func TestATypeThatCallsABadValueASyntaxErrorRejectsItsRow(t *testing.T) {
	w := newWorld(t, `create extension ltree; create table p (id int, path ltree); insert into p values (1, 'a');
		create table t (id int primary key, path ltree, words tsvector, p int)`)
	w.csv("id,path,words,under", "1,a.b,x,a", "2,a..b,x,a", "3,a,'open,a", "4,a,x,a..")
	w.load("{maxRejects: 3, columns: [{name: p, lookup: {table: p, match: {path: under}, select: id}}]}").gives("1 inserted, 3 rejected")
	w.rejected(`3: path "a..b" is not a valid ltree`, `4: words "'open" is not a valid tsvector`, `5: under "a.." is not in public.p`)
}

func TestUpdatingNineHundredColumns(t *testing.T) {
	var names []string
	for i := range 900 {
		names = append(names, fmt.Sprint("c", i))
	}
	w := newWorld(t, "create table t (id int primary key, "+strings.Join(names, " int2, ")+" int2); insert into t (id) values (1)")
	w.csv("id,"+strings.Join(names, ","), "1"+strings.Repeat(",7", len(names)))
	w.load("{operation: Update}").gives("1 updated")
	w.has("select c0, c899 from t", "7|7")
}

func TestARoleThatMayOnlyInsertIsToldWhatItLacks(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key)")
	w.as("grant insert on t to $role")
	w.csv("id", "1")
	w.load("{}").fails("GRANT SELECT ON public.t")
}

func TestATriggersWordsStayOutOfStatusUnderAnyCode(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, v text, code text);
		create function guard() returns trigger language plpgsql as $$begin
			if new.code is not null then raise 'not for %', new.v using errcode = new.code; end if; return new; end$$;
		create trigger guard before insert on t for each row execute function guard()`)
	w.csv("id,v,code", "1,a,", "2,secret,42501")
	rejected := w.load("{maxRejects: 1}").gives("1 inserted, 1 rejected")
	w.csv("id,v,code", "3,secret,28000")
	failed := w.load("{}").fails("function guard")
	if status := fmt.Sprint(rejected.Message, rejected.RejectCauses, failed.Message); strings.Contains(status, "secret") {
		t.Fatalf("a row's value is in %q", status)
	}
}

func TestARestrictedUpdateWaitsForTheRowThatRefersToIt(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, code text unique, boss text references t (code) on update restrict);
		insert into t values (1, 'a', null), (2, 'b', 'a')`)
	w.csv("id,code,boss", "1,z,", "2,b,")
	w.load("{operation: Update, chunkSize: 1, threads: 1}").gives("2 updated")
}

func TestADeferredKeyMayShareItsNameWithOneThatIsNot(t *testing.T) {
	w := newWorld(t, `
		create table p (id int primary key); insert into p values (1);
		create table other (p int constraint parent references p);
		create table t (id int primary key, p int constraint parent references p initially deferred);
		create function copy() returns trigger language plpgsql as $$ begin new.p = new.id; return new; end $$;
		create trigger copy before insert on t for each row execute function copy()`)
	w.numbered("id", 2, "#")
	w.load("{writeMode: Atomic, maxRejects: 1}").gives("1 inserted, 1 rejected")
}

func TestAnUnchangedRowMayKeepANullThatIsNotValid(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, v int, n int); insert into t values (1, null, 0), (2, null, 0), (3, 3, 0)")
	if w.Text("select current_setting('server_version_num')::int < 180000") == "t" {
		t.Skip("NOT NULL cannot be NOT VALID before PostgreSQL 18")
	}
	w.Exec("alter table t add not null v not valid")
	w.csv("id,v,n", "1,,0", "2,,1", "3,,0", "4,,0", "5,5,0")
	w.load("{operation: Upsert, maxRejects: 3}").gives("1 inserted, 1 unchanged, 3 rejected")
	w.rejected("3: v is required", "4: v is required", "5: v is required")
}

func TestAKeyThatACascadePutsOffRejectsALaterRow(t *testing.T) {
	for name, c := range map[string]struct {
		spec, counts string
		lines        []string
	}{
		"a delete":      {"operationField: op", "1 inserted, 1 deleted, 1 rejected", []string{"id,main,op", "1,,Delete", "3,20,", "4,20,"}},
		"a missing row": {"missingRows: {action: Delete, maxRemoved: 1}", "1 inserted, 1 unchanged, 1 rejected, 1 removed", []string{"id,main", "2,20", "3,20", "4,20"}},
	} {
		for _, mode := range []string{"Atomic", "Exclusive", "trial"} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				w := newWorld(t, `
					create table t (id int primary key, main int not null);
					create table site (id int primary key, t int not null references t);
					insert into t values (1, 10), (2, 20); insert into site values (10, 1), (20, 2);
					alter table t add foreign key (main) references site deferrable;
					create function stray() returns trigger language plpgsql as $$ begin new.main = 99; return new; end $$;
					create trigger stray before insert on t for each row when (new.id = 4) execute function stray()`)
				w.csv(c.lines...)
				w.trial = mode == "trial"
				w.load("{operation: Upsert, cascade: true, maxRejects: 1, writeMode: " + strings.Replace(mode, "trial", "Chunked", 1) + ", " + c.spec + "}").gives(c.counts)
			})
		}
	}
}

func TestADeferredKeyOfAnotherTableRejectsItsRowInOneTransaction(t *testing.T) {
	t.Run("a merge", func(t *testing.T) {
		w := newWorld(t, `
			create table t (id int primary key); insert into t values (1), (2), (3);
			create table tags (t int references t, tag text, unique (t, tag) initially deferred);
			insert into tags values (1, 'a'), (2, 'b'), (3, 'a')`)
		w.csv("id,into", "1,3", "2,3")
		w.load("{operation: Merge, merge: {survivor: {id: into}}, writeMode: Atomic, maxRejects: 1}").gives("1 deleted, 1 rejected")
	})
	t.Run("a created parent", func(t *testing.T) {
		w := newWorld(t, `
			create table known (k text primary key); insert into known values ('a');
			create table p (id serial, k text references known initially deferred); create table t (id int primary key, v int)`)
		w.csv("id,v", "1,a", "2,b")
		w.load("{writeMode: Atomic, maxRejects: 1, columns: [{name: v, lookup: {table: p, match: {k: v}, select: id, onMissing: Create}}]}").
			gives("1 inserted, 1 rejected")
	})
}
