package undo_test

import (
	"testing"

	"longshore.dev/longshore/internal/tool/undo"
)

const totalled = `
	create table t (id int primary key, note text, total int not null default 0, stamp timestamptz);
	create table line (id int references t on delete cascade, pos int, amt int, primary key (id, pos));
	insert into t values (1, 'a', 30), (2, 'b', 70);
	insert into line values (1, 1, 10), (1, 2, 20), (2, 1, 30), (2, 2, 40);
	create function add() returns trigger language plpgsql as $$ begin
		update t set total = total + coalesce(new.amt, 0) - coalesce(old.amt, 0) where id = coalesce(new.id, old.id);
		return null; end $$;
	create function sum_up() returns trigger language plpgsql as $$ begin
		update t set total = (select coalesce(sum(amt), 0) from line where id = t.id) where id = coalesce(new.id, old.id);
		return null; end $$;
	create function adds_up() returns trigger language plpgsql as $$ begin
		if exists (select from t where id = coalesce(new.id, old.id) and total <> (select coalesce(sum(amt), 0) from line where id = t.id))
		then raise 'the order does not add up'; end if;
		return null; end $$;
	create function stamp() returns trigger language plpgsql as 'begin new.stamp = clock_timestamp(); return new; end';`

const (
	onLines     = " after insert or update or delete on line "
	addsAtOnce  = "create trigger add" + onLines + "for each row execute function add();"
	addsLater   = "create constraint trigger add" + onLines + "initially deferred for each row execute function add();"
	sumsLater   = "create constraint trigger sum_up" + onLines + "initially deferred for each row execute function sum_up();"
	stamps      = "create trigger stamp before update on t for each row execute function stamp();"
	checksLater = "create constraint trigger adds_up" + onLines + `initially deferred for each row execute function adds_up();
		create constraint trigger adds_up after insert or update on t initially deferred for each row execute function adds_up();`
)

func TestATotalComesBackBesideDeferredTriggers(t *testing.T) {
	const objects = "operation: Upsert\ngroupBy: [id]\nchildren: [{name: lines, target: {table: line}, missingRows: {action: Delete, maxRemoved: 100%}}]"
	imports := map[string]struct {
		spec, says string
		lines      []string
	}{
		"lines":   {"operation: Upsert\ntarget: {table: line}", "1 inserted, 1 updated", []string{"id,pos,amt", "1,1,100", "1,3,5"}},
		"cascade": {"operation: Delete\ncascade: true", "2 deleted", []string{"id", "1", "2"}},
		"objects": {objects, "1 inserted, 2 updated", []string{"id,note,pos,amt", "1,new,1,100", "1,new,3,5", "2,b,1,7", "3,c,1,1", "3,c,2,2"}},
	}
	for name, triggers := range map[string]string{
		"differences":          addsLater,
		"sums":                 sumsLater,
		"a check":              addsAtOnce + checksLater,
		"a check and a stamp":  addsAtOnce + checksLater + stamps,
		"differences, stamped": addsLater + stamps,
	} {
		for kind, c := range imports {
			for _, mode := range []string{"Chunked", "Atomic"} {
				if kind == "lines" && mode == "Atomic" && triggers == addsLater+stamps {
					continue // The header changes only as the run ends, so its stamp is named.
				}
				t.Run(name+"/"+kind+"/"+mode, func(t *testing.T) {
					w := newWorld(t, totalled+triggers)
					w.csv(c.lines...)
					w.roundTrip(c.spec+"\nwriteMode: "+mode, c.says)
				})
			}
		}
	}
}

func TestADeferredTotalKeepsAnObjectThatIsLeft(t *testing.T) {
	w := newWorld(t, totalled+addsLater)
	w.csv("id,pos,amt", "1,1,100", "3,1,1", "3,2,2")
	w.load("{operation: Upsert, groupBy: [id], children: [{name: lines, target: {table: line}}]}", "1 inserted, 1 updated")
	w.Exec("update line set amt = 9 where (id, pos) = (3, 2)")
	_, left, err := w.tryUndo(undo.Request{})
	w.must(err)
	if len(left) != 3 {
		t.Fatalf("the undo left %q, want order 3 and its lines", left)
	}
	w.has("select id, total, sum(amt) from t join line using (id) group by id order by id", "1|30|30", "2|70|70", "3|10|10")
}
