package undo_test

import (
	"strings"
	"testing"

	"longshore.dev/longshore/internal/tool/undo"
)

// undoNames asserts that an undo leaves no row, and has one doubt with each of these parts.
func (w *world) undoNames(parts ...string) {
	w.t.Helper()
	result, left, err := w.tryUndo(undo.Request{})
	w.must(err)
	doubts := result[0].Doubts
	if len(left) > 0 || result.IsWhole() || len(doubts) != len(parts) {
		w.t.Fatalf("the undo left %q, and doubts %q; want %q", left, doubts, parts)
	}
	for i, part := range parts {
		if !strings.Contains(doubts[i], part) {
			w.t.Fatalf("got %q, want %q", doubts[i], part)
		}
	}
}

const lineage = `
	create table customer (id int primary key, stamp timestamptz);
	create table head (id int primary key, customer_id int references customer, total int, stamp timestamptz);
	create table t (id int primary key, head_id int references head, v int);
	create table other (id int primary key, stamp timestamptz);
	insert into customer values (1), (2); insert into head values (1, 1, 3), (2, 2, 0); insert into other values (1);
	insert into t values (1, 1, 1), (2, 1, 2);
	create function touch(int) returns void language sql security definer as
		'update head set total = (select coalesce(sum(v), 0) from t where head_id = $1), stamp = clock_timestamp() where id = $1';`

// lineageWorld has a trigger on t with this body, in which h is the row's head.
func lineageWorld(t *testing.T, body, more string) *world {
	w := newWorld(t, lineage+more+`
		create function act() returns trigger language plpgsql as $$
			declare h int = coalesce(new.head_id, old.head_id); begin `+body+`; return null; end $$;
		create trigger act after insert or update or delete on t for each row execute function act()`)
	w.csv("id,head_id,v,op", "3,2,5,", "1,1,7,", "2,,,Delete")
	return w
}

const mixed = "{operation: Upsert, operationField: op}"

func TestAParentComesBackThatATriggerWritesThroughAFunction(t *testing.T) {
	lineageWorld(t, "perform touch(h)", "").roundTrip(mixed, "1 deleted")
}

func TestAParentComesBackThatATriggerUpserts(t *testing.T) {
	lineageWorld(t, "insert into head (id) values (h) on conflict (id) do update set stamp = clock_timestamp()", "").roundTrip(mixed, "1 deleted")
}

func TestWhatATriggerChangesOutOfSightIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ body, more, doubt string }{
		"a table that is no parent": {
			"perform far()", "create function far() returns void language sql as 'update other set stamp = now()';",
			"Trigger act of public.t may have changed rows of public.other, which is not as it was before the run.",
		},
		"by an upsert": {"insert into other values (1) on conflict (id) do update set stamp = now()", "", "rows of public.other,"},
		"past the parent": {
			"update customer set stamp = now() where id = (select customer_id from head where id = h for update)", "", "rows of public.customer,",
		},
		"by a foreign key's ON DELETE": {
			"delete from other; insert into other values (1)",
			"create table note (id int references other on delete cascade); insert into note values (1);", "rows of public.note,",
		},
		"by a foreign key's ON UPDATE": {
			"update other set (id, stamp) = (2, null); update other set id = 1",
			"create table note (id int references other on update set null); insert into note values (1);", "rows of public.note,",
		},
		"by MERGE":                          {"merge into other using head on head.id = other.id when matched then update set stamp = now()", "", "rows of public.other,"},
		"another row of the parent's table": {"update head set stamp = now() where id <> h", "insert into head values (3);", "rows of public.head,"},
		"another row of its own table":      {"delete from t where v < 0", "insert into t values (9, null, -1);", "rows of public.t,"},
		"dynamic SQL":                       {"execute 'update other set stamp = now()'", "", "Trigger act of public.t runs code that cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			w := lineageWorld(t, c.body, c.more)
			w.load(mixed, "1 deleted")
			w.undoNames(c.doubt)
		})
	}
}

func TestAParentThatADefaultChoseIsNamed(t *testing.T) {
	w := lineageWorld(t, "perform touch(h)", "alter table t alter head_id set default 2;")
	w.csv("id,v", "3,5")
	w.load("{}", "1 inserted")
	w.undoNames("rows of public.head, which is not as it was")
}

func TestATableThatCannotBeCheckedIsNamed(t *testing.T) {
	w := lineageWorld(t, "perform far()",
		"create function far() returns void language sql security definer as 'update other set stamp = stamp';")
	w.as("grant all on t to $role")
	w.load(mixed, "1 deleted")
	w.undoNames("rows of public.other, of which the run took no checksum.")
}

func TestAParentThatCannotGoBackIsNamed(t *testing.T) {
	w := lineageWorld(t, "perform touch(h)", `
		create function stamp() returns trigger language plpgsql as 'begin new.stamp = clock_timestamp(); return new; end';
		create trigger stamp before update on head for each row execute function stamp();`)
	w.as("grant all on t, head to $role")
	w.load(mixed, "1 deleted")
	w.undoNames("rows of public.head, which is not as it was before the run.")
	w.has("select id, total from head order by id", "1|3", "2|0")
}

func TestAParentThatHasChangedSinceIsNamed(t *testing.T) {
	w := lineageWorld(t, "if tg_op = 'INSERT' then perform touch(h); end if", "")
	w.load(mixed, "1 deleted")
	w.Exec("update head set customer_id = 1 where id = 2")
	w.undoNames("rows of public.head, which is not as it was before the run.")
	w.undoNames("That undo did not give everything back")
}

func TestWhatADeferredTriggerOverwritesIsNamed(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, net int, gross int); insert into t values (1, 100, 119);
		create function gross() returns trigger language plpgsql as 'begin update t set gross = new.net * 2 where id = new.id; return null; end';
		create constraint trigger gross after update of net on t initially deferred for each row execute function gross()`)
	w.csv("id,net", "1,200")
	w.load("operation: Update", "1 updated")
	w.undoNames("Trigger gross of public.t may have changed rows of public.t, which is not as it was before the run.")
}

const counter = `
	create table brand (id serial primary key, name text unique); insert into brand values (0, 'old');
	create table t (id int primary key, brand_id int references brand on update cascade); insert into t values (1, 0);
	create table seen (n int); insert into seen values (1);
	create function recount() returns trigger language plpgsql as
		'begin update seen set n = (select count(*) from brand) + (select sum(brand_id) from t where id = 1); return null; end';`

func TestATriggerOfACreatedParentIsClearedByItsChecksum(t *testing.T) {
	w := newWorld(t, counter+"create trigger recount after insert or delete on brand for each row execute function recount()")
	w.csv("id,brand", "2,new")
	w.roundTrip("columns: [{name: brand_id, lookup: {table: brand, match: {name: brand}, select: id, onMissing: Create}}]", "1 inserted")
}

func TestATriggerThatANewKeyReachesIsClearedByItsChecksum(t *testing.T) {
	w := newWorld(t, counter+"create trigger recount after update on t for each row execute function recount()")
	w.csv("name,id", "old,7")
	w.roundTrip("{operation: Update, target: {table: brand, key: [name]}}", "1 updated")
}

func TestASurvivorComesBackThatATriggerWrote(t *testing.T) {
	w := lineageWorld(t, "perform touch(old.head_id), touch(new.head_id)", "")
	w.csv("id,into", "1,2")
	w.roundTrip("{operation: Merge, target: {table: head}, merge: {survivor: {id: into}}}", "1 deleted")
}

func TestARowThatADeferredTriggerUpdatesGoesBack(t *testing.T) {
	for _, mode := range []string{"Chunked", "Atomic", "Exclusive"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, `
				create table t (id int primary key, net int, gross int); insert into t values (1, 100, 200), (2, 1, 2);
				create function gross() returns trigger language plpgsql as
					'begin update t set gross = net * 2 where id = new.id; return null; end';
				create constraint trigger gross after insert or update of net on t initially deferred for each row execute function gross()`)
			w.csv("id,net,op", "1,200,", "2,,Delete", "3,5,", "4,6,")
			w.roundTrip("{operation: Upsert, operationField: op, chunkSize: 2, writeMode: "+mode+"}", "2 inserted, 1 updated, 1 deleted")
		})
	}
}

func TestARowThatIsWrittenTwiceBeforeADeferredTriggerGoesBack(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, other int references t, seen bool);
		create function see() returns trigger language plpgsql as 'begin update t set seen = true where id = new.id; return null; end';
		create constraint trigger see after insert on t initially deferred for each row execute function see();
		alter table t add code text unique, alter id add generated by default as identity`)
	w.csv("code,other", "a,b", "b,a")
	w.roundTrip(`{writeMode: Atomic, target: {table: t, key: [code]},
		columns: [{name: other, lookup: {table: t, match: {code: other}, select: id}}]}`, "2 inserted")
}

func TestAParentsParentGetsItsOldValues(t *testing.T) {
	const schema = `
		create table customer (id serial primary key, code text unique not null, balance int not null default 0, changed timestamptz);
		create table t (id int primary key, customer_id int not null references customer, total int not null default 0);
		create table line (t_id int references t, amount int, primary key (t_id, amount));
		create function total() returns trigger language plpgsql as $$begin
			update t set total = (select coalesce(sum(amount), 0) from line where t_id = t.id) where id in (new.t_id, old.t_id);
			return null; end$$;
		create trigger total after insert or update or delete on line for each row execute function total();
		create function balance() returns trigger language plpgsql as $$begin
			update customer set balance = balance + coalesce(new.total, 0) - coalesce(old.total, 0)
			where id in (new.customer_id, old.customer_id);
			return null; end$$;
		create trigger balance after insert or update or delete on t for each row execute function balance();
		create function stamp() returns trigger language plpgsql as $$begin new.changed = clock_timestamp(); return new; end$$;
		create trigger stamp before update on customer for each row execute function stamp();
		insert into customer (code) values ('old')`
	const spec = `
groupBy: [id]
columns: [{name: customer_id, lookup: {table: customer, match: {code: customer}, select: id, onMissing: Create}}]
children: [{name: lines, target: {table: line}}]`
	for _, customer := range []string{"old", "new"} {
		t.Run(customer, func(t *testing.T) {
			w := newWorld(t, schema)
			w.csv("id,customer,amount", "9,"+customer+",3", "9,"+customer+",4")
			w.roundTrip(spec, "1 inserted")
		})
	}
}

func TestParentsOnACycleGetTheirOldValues(t *testing.T) {
	lineageWorld(t, "perform touch(h)", `
		alter table customer add head_id int references head; update customer set head_id = id;
		create function up() returns trigger language plpgsql as
			'begin update customer set stamp = clock_timestamp() where id = new.customer_id; return null; end';
		create trigger up after update of total on head for each row execute function up();
		create function back() returns trigger language plpgsql as
			'begin update head set stamp = clock_timestamp() where id = new.head_id; return null; end';
		create trigger back after update on customer for each row execute function back();`).roundTrip(mixed, "1 deleted")
}

func TestAParentComesBackThatAParentsTriggerWrites(t *testing.T) {
	lineageWorld(t, "perform touch(h)", `
		create function up() returns trigger language plpgsql as
			'begin update customer set stamp = now() where id = new.customer_id; return null; end';
		create trigger up after update on head for each row execute function up();`).roundTrip(mixed, "1 deleted")
}
