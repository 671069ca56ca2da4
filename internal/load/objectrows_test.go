package load_test

import (
	"strings"
	"testing"
)

const withPayments = `
	target: {key: [order_no]}
	operation: Upsert
	groupBy: [order_no]
	children:
	- name: payments
	  target: {table: payment}
	  missingRows: {action: Delete}
`

func TestASkippedRowWithNoKeyKeepsItsStoredRow(t *testing.T) {
	for _, skipping := range []string{"where: src.paid <> '2'", "rules: [{name: not-two, check: new.paid <> 2, action: Skip}]"} {
		t.Run(skipping, func(t *testing.T) {
			w := newWorld(t, orders)
			w.csv("order_no,paid", "1,1", "1,2", "1,3")
			w.load(withPayments).gives("1 inserted")
			w.csv("order_no,paid", "1,1", "1,2")
			w.load(withPayments + "\t  " + skipping).gives("1 updated").children("payments: 1 unchanged, 1 skipped, 1 removed")
			w.has("select paid from payment order by 1", "1.00", "2.00")
		})
	}
}

func TestChangesOnlyTriesARowThatWasLeftOutAgain(t *testing.T) {
	w := newWorld(t, orders)
	manifest := withLines + "\t  onReject: KeepParent\n\tchangesOnly: {}"
	w.csv(orderHeader, "1,Ann,3,1,A,1,1", "1,Ann,3,2,D,1,2", "2,Bob,1,1,A,1,1")
	w.load(manifest).gives("2 inserted").children("lines: 2 inserted, 1 rejected")
	w.Exec("insert into item values (4, 'D'); update line set qty = 9 where order_id = 2")
	w.csv(orderHeader, "1,Ann,3,1,A,1,1", "1,Ann,3,2,D,1,2", "2,Bob,1,1,A,1,1", "3,Cy,0,,,,")
	w.load(manifest).gives("1 inserted, 1 updated, 1 unchanged")
	w.has(allLines, "1|1|1|1", "1|2|4|1", "2|1|1|9", "3|NULL|NULL|NULL")
}

func TestDeletingAnObjectThatIsNotThereChangesNothing(t *testing.T) {
	w := newWorld(t, orders+`
		create function count_lines() returns trigger language plpgsql as $$ begin perform from line; return null; end $$;
		create trigger count_lines after insert on line for each row execute function count_lines()`)
	w.csv(orderHeader+",action", "1,Ann,1,1,A,1,1,", "2,Bob,1,1,A,1,1,Delete")
	w.load(withLines + "\toperationField: action").gives("1 inserted, 1 unchanged").children("lines: 1 inserted, 1 skipped")
}

func TestAChildsSQLSeesTheRowsBeforeIt(t *testing.T) {
	w := newWorld(t, orders+"alter table payment add sequel int")
	w.csv("order_no,paid", "1,5", "1,6", "2,7", "1,7")
	w.load(withPayments + "\t  columns: [{name: sequel, sql: select count(*) + 1 from payment where order_id = parent.id}]").gives("2 inserted")
	w.has("select order_id, sequel, paid from payment order by id", "1|1|5.00", "1|2|6.00", "1|3|7.00", "2|1|7.00")
}

func TestTheRowThatAParentPointsAtCanBeDeleted(t *testing.T) {
	w := newWorld(t, orders+"alter table t add main_id int references line; create table claim (line_id int references line)")
	manifest := withLines + "\t  operationField: action\n\tmaxRejects: 1\n\tcolumns: [{name: main_id, sql: select min(id) from lines}]"
	w.csv(orderHeader+",action", "1,Ann,3,1,A,1,1,", "1,Ann,3,2,B,1,2,", "2,Bob,1,1,A,1,1,")
	w.load(manifest).gives("2 inserted")
	w.Exec("insert into claim select main_id from t where order_no = '2'")
	w.csv(orderHeader+",action", "1,Ann,3,1,,,,Delete", "2,Bob,1,1,,,,Delete")
	w.load(manifest).gives("1 updated, 1 rejected").children("lines: 1 deleted, 1 rejected")
	w.has("select order_no, line_no from t join line on line.id = main_id order by 1", "1|2", "2|1")
}

func TestInsertDoesNotPointAStoredParentAtANewChild(t *testing.T) {
	w := newWorld(t, orders+"alter table t add main_id int references line; insert into t (order_no, total) values ('1', 1)")
	w.csv(orderHeader, "1,,1,1,A,1,1")
	manifest := strings.Replace(withLines, "Upsert", "Insert", 1) + "\tmaxRejects: 1\n\tcolumns: [{name: main_id, sql: select min(id) from lines}]"
	w.load(manifest).gives("1 rejected")
	w.rejected("2: the row is already in public.t, and its children would give it other values")
	w.has("select main_id, (select count(*) from line) from t", "NULL|0")
}

func TestADeferredCheckSeesTheWholeObjectThoughTriggersAreDisabled(t *testing.T) {
	w := newWorld(t, orders+`
		create function fails() returns trigger language plpgsql as $$ begin raise 'fired'; end $$;
		create trigger fails before insert on t for each row execute function fails();
		create trigger fails before insert on line for each row execute function fails();
		create function adds_up() returns trigger language plpgsql as $$ begin
			if new.total <> (select sum(amount) from line where order_id = new.id) then raise 'wrong total'; end if;
			return null;
		end $$;
		create constraint trigger adds_up after insert on t initially deferred for each row execute function adds_up()`)
	w.csv(orderHeader, "1,Ann,3,1,A,1,1", "1,Ann,3,2,B,1,2", "2,Bob,9,1,A,1,1")
	disabling := strings.NewReplacer("[order_no]}", "[order_no], disableTriggers: [fails]}", "line}", "line, disableTriggers: [fails]}")
	w.load(disabling.Replace(withLines) + "\tmaxRejects: 1").gives("1 inserted, 1 rejected")
	w.rejected("4: wrong total")
	w.has(allLines, "1|1|1|1", "1|2|2|1")

	w.load(disabling.Replace(withLines) + "\t- {name: extras, target: {table: line}}").fails("give both the same disableTriggers")
}

func TestAFileOfKeysDeletesWholeObjects(t *testing.T) {
	w := newWorld(t, orders+`
		insert into t (order_no) values ('1'), ('2');
		insert into line (order_id, line_no, qty) values (1, 1, 1), (2, 1, 1);
		insert into payment (order_id, paid) values (1, 5), (2, 6)`)
	w.csv("order_no", "1")
	w.load(`
	target: {key: [order_no]}
	operation: Delete
	children: [{name: lines, target: {table: line}}, {name: payments, target: {table: payment}}]`).gives("1 deleted")
	w.has("select order_no, line_no, paid from t join line on order_id = t.id full join payment using (order_id)", "2|1|6.00")
}

func TestDuplicateObjectsEachMeetTheStoredRows(t *testing.T) {
	w := newWorld(t, `
		create table t (order_no int primary key, total int);
		create table line (order_no int references t, line_no int, qty int, primary key (order_no, line_no));
		insert into t values (1, 2); insert into line values (1, 1, 2)`)
	w.file("in.jsonl", `{"order_no": 1, "total": 3, "lines": [{"line_no": 1, "qty": 3}]}
{"order_no": 1, "total": 4, "lines": [{"line_no": 1, "qty": 4}]}
`)
	w.load(`
	source: {path: in.jsonl}
	operation: Upsert
	duplicates: First
	rules: [{name: adds-up, check: new.total = (select sum(qty) from lines)}]
	children: [{name: lines, each: lines, target: {table: line}}]`).gives("1 updated, 1 skipped")
	w.has("select total, qty from t natural join line", "3|3")
}

func TestTheEarliestOptionalRowThatCanBeWrittenHasAUniqueValue(t *testing.T) {
	w := newWorld(t, orders+`
		alter table line add unique (order_id, item_id);
		create function no_13() returns trigger language plpgsql as $$ begin if new.qty = 13 then raise 'unlucky'; end if; return new; end $$;
		create trigger no_13 before insert on line for each row execute function no_13()`)
	w.csv(orderHeader, "1,Ann,3,1,A,13,1", "1,Ann,3,2,A,1,1", "1,Ann,3,3,A,1,1")
	manifest := strings.Replace(withLines, "line}", "line, key: [line_no]}", 1) + "\t  onReject: KeepParent"
	w.load(manifest).gives("1 inserted").children("lines: 1 inserted, 2 rejected")
	w.has(allLines, "1|2|1|1")
}

func TestAnObjectsOwnRowsDoNotStandInTheWayOfItsDelete(t *testing.T) {
	for name, refunds := range map[string]string{"leaves": "", "rows that may be referred to": "create table refund (payment int references payment);"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `
				create table t (id int primary key);
				create table rental (id int primary key, customer int references t);
				create table payment (id int primary key, rental int references rental, customer int references t on delete cascade);`+refunds+`
				insert into t values (1), (2), (3); insert into rental values (1, 1), (2, 2), (3, 3);
				insert into payment values (1, 1, 1), (2, 2, 2), (3, 3, 2)`)
			w.csv("id", "1", "2")
			w.load(`{operation: Delete, maxRejects: 1, children: [
				{name: rentals, target: {table: rental}}, {name: payments, parent: rentals, target: {table: payment}}]}`).gives("1 deleted, 1 rejected")
			w.has("select id from t order by 1", "2", "3")
			w.has("select id from payment order by 1", "2", "3")
		})
	}
}

func TestADeletedObjectTakesOnlyItsOwnRows(t *testing.T) {
	const kinds = `
		create table t (id int primary key, up int references t);
		create table address (id serial primary key, t_id int references t, payer int references t, kind text);
		insert into t values (1, null), (2, null), (3, null), (4, 3), (5, 4);
		insert into address (t_id, payer, kind) values (1, 1, 'bill'), (1, null, 'ship'), (2, null, 'bill'), (2, null, 'legal')`
	for name, children := range map[string]string{
		"by constants": `{name: bill, via: [t_id], target: {table: address}, columns: [{name: kind, value: bill}]},
			{name: ship, via: [t_id], target: {table: address}, columns: [{name: kind, value: ship}]}`,
		"by a condition": `{name: own, via: [t_id], target: {table: address, key: [id], where: kind <> 'legal'}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, kinds)
			w.csv("id", "1", "2", "3")
			w.load("{operation: Delete, maxRejects: 2, children: [{name: below, target: {table: t}}, " + children + "]}").gives("1 deleted, 2 rejected")
			w.has("select id from t order by 1", "2", "3", "4", "5")
			w.has("select kind from address order by 1", "bill", "legal")
		})
	}
}

const replacedLines = `
	create table t (id int primary key);
	create table line (id int primary key, t_id int references t, replaces int references line, note text);
	insert into t values (2), (3); insert into line values (3, 2, null, 'first'), (4, 3, 3, 'second')`

func TestAnObjectWaitsForTheDeleteOfOneThatRefersToIt(t *testing.T) {
	w := newWorld(t, replacedLines)
	w.csv("id", "2", "3")
	w.load("{operation: Delete, chunkSize: 1, threads: 1, children: [{name: lines, target: {table: line}}]}").gives("2 deleted")
}

func TestASnapshotsCascadeTakesNoPartOfAnotherObject(t *testing.T) {
	const manifest = `{operation: Upsert, cascade: true, groupBy: [id], missingRows: {action: Delete, maxRemoved: 1},
		children: [{name: lines, target: {table: line}, columns: [{name: id, from: line}]}]}`
	w := newWorld(t, replacedLines)
	w.csv("id,line", "3,4")
	w.load(manifest).fails("rows of public.line that are not missing", "nothing was committed")
	w.csv("id,line,replaces", "3,4,")
	w.load(manifest).gives("1 updated, 1 removed")
	w.has("select id, note from line", "4|second")
}

func TestASnapshotThatAPartHoldsUpRemovesNothing(t *testing.T) {
	w := newWorld(t, replacedLines+`;
		create table claim (line_id int references line);
		insert into t values (1), (7), (8), (9); insert into line values (9, 9); insert into claim values (9)`)
	w.csv("id,line", "2,3", "3,4")
	w.load(`{operation: Upsert, chunkSize: 1, groupBy: [id], missingRows: {action: Delete, maxRemoved: 4},
		children: [{name: lines, target: {table: line}, columns: [{name: id, from: line}]}]}`).fails("public.claim", "nothing was committed")
}
