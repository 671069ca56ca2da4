package undo_test

import "testing"

// lastOrder has a trigger on t with this statement, in which c is the row's customer.
func lastOrder(statement string) string {
	return `
	create table customer (id int primary key, last int); insert into customer values (1), (2);
	create table t (id int primary key, customer_id int references customer, day int);
	create table visit (customer_id int, day int);
	create function act() returns trigger language plpgsql as $$
		declare c int = coalesce(new.customer_id, old.customer_id); begin ` + statement + `; return null; end $$;
	create trigger act after insert or update or delete on t for each row execute function act();`
}

const latestDay = "update customer set last = (select max(day) from t where customer_id = c) where id = c"

func TestAParentKeepsWhatFollowsFromALaterRow(t *testing.T) {
	const laterOrder = "insert into t values (2, 1, 3)"
	for name, c := range map[string]struct{ statement, since, last string }{
		"worked out again": {latestDay, laterOrder, "3"},
		"only raised":      {"update customer set last = new.day where id = c and new.day > coalesce(last, 0)", laterOrder, "5"},
		"from another table": {
			"update customer set last = greatest(new.day, (select max(day) from visit where customer_id = c)) where id = c",
			"insert into visit values (1, 3)", "3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lastOrder(c.statement))
			w.csv("id,customer_id,day", "1,1,5")
			w.load("{}", "1 inserted")
			w.Exec(c.since)
			w.undoNames("rows of public.customer,")
			w.has("select last from customer where id = 1", c.last)
		})
	}
}

func TestALaterRowHoldsBackOnlyItsOwnObject(t *testing.T) {
	w := newWorld(t, lastOrder(latestDay+"; update customer set stamp = clock_timestamp() where id = c")+
		"alter table customer add note text, add stamp timestamptz")
	w.csv("id,note,order,day", "1,new,1,5", "2,new,7,5", "3,new,8,5")
	w.load(`{operation: Upsert, target: {table: customer}, groupBy: [id],
		children: [{name: orders, target: {table: t}, columns: [{name: id, from: order}]}]}`, "1 inserted, 2 updated")
	w.Exec("set session_replication_role = replica; insert into t values (2, 1, 3); reset session_replication_role")
	step := w.undo("customer id = 1: it has changed since", "t id = 1: its object is left whole, because of public.customer id = 1")
	w.same("the first doubt", step.Doubts[0], "A trigger works out values of public.customer from rows that others may have written since the run.")
	w.has("select id, last, note, stamp is null from customer order by id", "1|5|new|f", "2|NULL|NULL|t")
}

func TestALaterWriteThatATriggerWipesIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ statement, since, table string }{
		"in a parent":      {latestDay, "update customer set last = 9 where id = 1", "customer"},
		"in another table": {"delete from visit where customer_id = c", "insert into visit values (1, 3)", "visit"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lastOrder(c.statement))
			w.csv("id,customer_id,day", "1,1,5")
			w.load("{}", "1 inserted")
			w.Exec(c.since)
			w.undoNames("rows of public." + c.table + ", which others may have written since the run.")
		})
	}
}

func TestAWriteBetweenTwoAttemptsIsNamed(t *testing.T) {
	const spec = "{chunkSize: 1, threads: 1}"
	const closed = `
		create table closed (day int); insert into closed values (6);
		create function refuse() returns trigger language plpgsql as $$ begin
			if new.day in (table closed) then raise 'closed' using errcode = 'insufficient_privilege'; end if; return new; end $$;
		create trigger refuse before insert on t for each row execute function refuse()`
	fail := func(t *testing.T) *world {
		w := newWorld(t, lastOrder(latestDay)+closed)
		w.csv("id,customer_id,day", "1,1,5", "2,2,6")
		w.loadFails(spec, "committed so far: 1 inserted")
		w.Exec("delete from closed")
		return w
	}
	t.Run("no write", func(t *testing.T) {
		w := fail(t)
		w.load(spec, "2 inserted")
		w.undo()
	})
	t.Run("a write", func(t *testing.T) {
		w := fail(t)
		w.Exec("update customer set last = 9 where id = 1")
		w.load(spec, "2 inserted")
		w.undoNames("rows of public.customer, which others may have written since the run.")
	})
}
