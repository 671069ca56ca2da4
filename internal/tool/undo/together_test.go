package undo_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"longshore.dev/longshore/internal/tool/undo"
)

func TestChunksThatMeetAtARowGoBackInTheOrderInWhichTheyWroteIt(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key); insert into t select generate_series(1, 40);
		create table c (id int primary key, a int references t, b int references t on delete set null);
		insert into c select i, 2 * i, 2 * i - 1 from generate_series(1, 20) i`)
	lines := []string{"id"}
	for id := range 40 {
		lines = append(lines, fmt.Sprint(id+1))
	}
	w.csv(lines...)
	w.roundTrip("{operation: Delete, chunkSize: 1, threads: 4, dependants: [{table: c, action: SetNull}]}", "40 deleted")
	w.roundTrip("{operation: Delete, chunkSize: 1, threads: 4, cascade: true}", "40 deleted")
}

// undoLeaves asserts which rows an undo leaves, whatever its reasons.
func (w *world) undoLeaves(want string) {
	w.t.Helper()
	_, left, err := w.tryUndo(undo.Request{})
	w.must(err)
	for i := range left {
		left[i], _, _ = strings.Cut(left[i], ":")
	}
	w.same("the rows left", strings.Join(left, ", "), want)
}

const invoices = `
	create table t (id int primary key, code text unique);
	create table invoice (id int primary key, t_id int references t);
	create table line (id int primary key, invoice_id int references invoice);
	create table tag (id int primary key, code text references t (code) on update cascade on delete set null);
	insert into t values (1, 'a'), (2, 'b'), (3, 'c'); insert into invoice values (10, 1), (20, 2);
	insert into line values (100, 10), (200, 20); insert into tag values (7, 'a'), (8, 'b');`

func TestChildrenAreNotGivenToARowThatHasTakenTheirParentsKey(t *testing.T) {
	for name, c := range map[string]struct{ manifest, file, since, left string }{
		"cascade": {
			"{operation: Delete, cascade: true}", "id\n1\n2", "insert into t values (1, 'z')",
			"invoice id = 10, line id = 100, t id = 1, tag id = 7",
		},
		"two strangers": {
			"{operation: Delete, cascade: true}", "id\n1\n2", "insert into t values (1, 'a'); insert into invoice values (10, 3)",
			"invoice id = 10, line id = 100, t id = 1, tag id = 7",
		},
		"set null": {
			"{operation: Delete, cascade: true, dependants: [{table: invoice, action: SetNull}]}", "id\n1\n2", "insert into t values (1, 'a')",
			"invoice id = 10, t id = 1, tag id = 7",
		},
		"merge": {
			"{operation: Merge, merge: {survivor: {id: into}}}", "id,into\n1,3\n2,3", "insert into t values (1, 'a')",
			"invoice id = 10, t id = 1, tag id = 7",
		},
		"new key": {"operation: Update", "id,code\n1,x\n2,y", "insert into t values (9, 'a')", "t id = 1, tag id = 7"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, invoices)
			w.csv(c.file)
			w.load(c.manifest, "2 ")
			w.Exec(c.since)
			w.undoLeaves(c.left)
			w.has("select id from tag where code in ('a', 'b')", "8")
			w.has("select count(*) from line join invoice i on i.id = invoice_id where t_id = 2", "1")
		})
	}
}

func TestAnObjectGoesBackWholeOrNotAtAll(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, note text);
		create table line (id int primary key, t_id int not null references t, amount int);
		create table part (id int primary key, line_id int not null references line, size int);
		insert into t values (1), (2); insert into line values (10, 1, 1), (11, 1, 1), (12, 1, 1), (20, 2, 1);
		insert into part values (100, 10, 1)`)
	w.csv("id,line,amount,part,size", "1,10,1,100,2", "1,11,2,110,2", "2,20,2,200,2", "3,30,2,300,2", "4,40,2,400,2", "5,50,2,500,2")
	w.load(`
operation: Upsert
groupBy: [id]
children:
- {name: lines, target: {table: line}, groupBy: [line], columns: [{name: id, from: line}], missingRows: {action: Delete}}
- {name: parts, parent: lines, target: {table: part}, columns: [{name: id, from: part}]}`, "3 inserted")
	w.Exec("update part set size = 9 where id = 100; update t set note = 'mine' where id = 3; delete from part where id = 400")
	w.undo(
		"line id = 11: its object is left whole, because of public.part id = 100",
		"line id = 12: its object is left whole, because of public.part id = 100",
		"line id = 30: its object is left whole, because of public.t id = 3",
		"part id = 100: it has changed since",
		"part id = 110: its object is left whole, because of public.part id = 100",
		"part id = 300: its object is left whole, because of public.t id = 3",
		"t id = 3: it has changed since")
	w.has("select id from t order by id", "1", "2", "3")
	w.has("select id, amount from line order by id", "10|1", "11|2", "20|1", "30|2")
	w.has("select id from part order by id", "100", "110", "300")
}

const stocked = `
	create table t (id int primary key, v int); create table folder (id serial primary key, t_id int references t on delete cascade);
	create table sums (received int); insert into sums values (0);
	create function welcome() returns trigger language plpgsql as 'begin insert into folder (t_id) values (new.id); return null; end';
	create function receive() returns trigger language plpgsql as
		'begin update sums set received = received + new.v - coalesce(old.v, 0); return null; end';
	create trigger welcome after insert on t for each row execute function welcome();
	create trigger receive after insert or update on t for each row execute function receive();
	create table stock (held int); insert into stock values (0);
	create function more() returns trigger language plpgsql as 'begin update stock set held = held + 1; return null; end';
	create function less() returns trigger language plpgsql as 'begin update stock set held = held - 1; return null; end';
	create trigger more after insert on t for each row execute function more();
	create trigger less after delete on t for each row execute function less();
	insert into t values (1, 5), (2, 6);`

func TestOnlyTriggersThatMirrorTheRunsFire(t *testing.T) {
	w := newWorld(t, stocked)
	w.csv("id,v,op", "1,,Delete", "2,60,")
	before := w.tables()
	w.load("{operation: Upsert, operationField: op, cascade: true}", "1 deleted")
	w.undo()
	w.same("the tables", w.tables(), before)
	w.has("select count(*) from pg_trigger where tgenabled <> 'O'", "0")
}

func TestATriggerThatTheRoleCannotKeepOffIsNamed(t *testing.T) {
	w := newWorld(t, stocked+"drop trigger receive on t")
	w.as("grant all on t, folder, folder_id_seq, stock to $role")
	w.csv("id", "1")
	w.load("{operation: Delete, cascade: true}", "1 deleted")
	w.undoNames("Trigger welcome of public.t may have written what was not there before the run: only the table's owner can keep it off.")
}

const priced = `
	create table customer (id int primary key, owed int, stamp timestamptz);
	create table t (id int primary key);
	create table rental (id int primary key, t_id int references t, customer_id int references customer, fee int);
	create table payment (rental_id int references rental);
	insert into customer values (1, 6); insert into t values (1), (2); insert into rental values (1, 1, 1, 3), (2, 2, 1, 3);
	create function price() returns trigger language plpgsql as $$ begin new.fee = 5; return new; end $$;
	create trigger price before insert on rental for each row execute function price();
	create function owe() returns trigger language plpgsql as $$ begin
		update customer set owed = owed + coalesce(new.fee, 0) - coalesce(old.fee, 0), stamp = clock_timestamp()
		where id = coalesce(new.customer_id, old.customer_id);
		return null;
	end $$;`

func TestTheParentOfADependantComesBack(t *testing.T) {
	w := newWorld(t, priced+"create trigger owe after insert or update or delete on rental for each row execute function owe()")
	w.csv("id", "1")
	w.roundTrip("{operation: Delete, cascade: true}", "1 deleted")
}

func TestATotalFollowsAValueThatIsCorrected(t *testing.T) {
	w := newWorld(t, priced+`
		alter table rental drop constraint rental_customer_id_fkey;
		create trigger owe after insert or update or delete on rental for each row execute function owe()`)
	w.csv("id", "1")
	w.load("{operation: Delete, cascade: true}", "1 deleted")
	w.undoNames("Trigger owe of public.rental may have changed rows of public.customer, which is not as it was")
	w.has("select owed, (select sum(fee) from rental) from customer", "6|6")
}

func TestATotalThatCannotFollowIsNamed(t *testing.T) {
	w := newWorld(t, priced+`
		alter table rental drop constraint rental_customer_id_fkey; alter table customer drop stamp;
		create or replace function owe() returns trigger language plpgsql as
			'begin update customer set owed = owed + coalesce(new.fee, 0) - coalesce(old.fee, 0); return null; end';
		create trigger owe after insert or delete on rental for each row execute function owe()`)
	w.csv("id", "1")
	w.load("{operation: Delete, cascade: true}", "1 deleted")
	w.undoNames("Trigger owe of public.rental may have changed rows of public.customer, which is not as it was")
}

func TestARowThatIsLeftDoublesNoOtherTotal(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, total int default 0); create table line (id int primary key, t_id int references t, amount int);
		create function keep() returns trigger language plpgsql as $$ begin
			update t set total = total + coalesce(new.amount, 0) - coalesce(old.amount, 0) where id = coalesce(new.t_id, old.t_id);
			return null;
		end $$;
		create trigger keep after insert or update or delete on line for each row execute function keep();
		insert into t (id) values (1), (2), (3); insert into line values (1, 1, 10), (2, 1, 20), (3, 2, 5), (4, 3, 1)`)
	w.csv("id", "1", "2", "3")
	w.load("{operation: Delete, cascade: true}", "3 deleted")
	w.Exec("insert into t (id) values (3)")
	_, left, err := w.tryUndo(undo.Request{})
	w.must(err)
	w.same("the number of rows left", strconv.Itoa(len(left)), "2")
	w.has("select id, total from t order by id", "1|30", "2|5", "3|0")
}

func TestWhatAChildsLookupCreatedIsRemoved(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key); create table unit (id serial primary key, code varchar(3) unique);
		create table line (t_id int references t, sku text, unit_id int references unit, primary key (t_id, sku))`)
	w.csv("id,sku,unit", "1,TEA,BOX", "1,JAM,JAR", "2,OAT,BOX", "3,RYE,BAG", "3,NUT,BARREL")
	w.roundTrip(`
groupBy: [id]
maxRejects: 1
children:
- {name: lines, target: {table: line}, columns: [{name: unit_id, lookup: {table: unit, match: {code: unit}, select: id, onMissing: Create}}]}`,
		"2 inserted")
	w.has("select messages[1] like '%is too long or of another type for it, so it cannot be created' from longshore.reject", "t")
}

func TestAnEditedChildKeepsOnlyItsOwnParentsNewKey(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, title text unique);
		create table part (actor int, film int references t on update cascade, note text, primary key (actor, film));
		create table copy (id int primary key, film int references t on update cascade);
		insert into t values (1, 'a'), (2, 'b'), (3, 'c');
		insert into part values (1, 1), (2, 1), (2, 2), (3, 3); insert into copy values (1, 1), (2, 2), (3, 3)`)
	w.csv("title,id", "a,101", "b,102", "c,103")
	w.load("{operation: Update, target: {table: t, key: [title]}}", "3 updated")
	w.Exec("update part set note = 'edited' where actor = 1")
	w.undo(
		"copy id = 1: its row of public.t is left",
		"part (actor, film) = (1,101): it has changed since",
		"part (actor, film) = (2,101): its row of public.t is left",
		"t title = a: a row of public.part refers to it")
	w.has("select id from t order by title", "101", "2", "3")
}
