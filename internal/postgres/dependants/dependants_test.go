package dependants_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func expect(t rapid.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// victims selects rows of table t by a list of ids, such as "1,2".
func victims(ids string) dependants.Rows {
	return dependants.Rows{
		SQL:  "select id::int8, tableoid, ctid from t where id = any (string_to_array($1, ',')::int[]) for update",
		Args: [][]byte{[]byte(ids)}, OIDs: []uint32{pgtype.TextOID},
	}
}

func find(t *testing.T, db *catalogtest.Database, ids string) (found map[int64][]string, err error) {
	table := db.Describe("t")
	err = db.DB.Tx(t.Context(), func(tx pgx.Tx) error {
		found, err = dependants.Find(t.Context(), tx, table, victims(ids))
		return err
	})
	return found, err
}

func cascade(t *testing.T, db *catalogtest.Database, ids string) {
	t.Helper()
	table := db.Describe("t")
	db.Commit(func(tx pgx.Tx) error {
		return dependants.Cascade(t.Context(), tx, table, victims(ids), dependants.Rules{Cascade: true}, func() error {
			_, err := tx.Exec(t.Context(), "delete from t where id in ("+ids+")")
			return err
		})
	})
}

// merge takes pairs of a victim's and a survivor's id, such as "(1, 2), (3, 2)".
func merge(t *testing.T, db *catalogtest.Database, pairs string, deleteCollisions bool) error {
	table := db.Describe("t")
	values := "(values " + pairs + ") pair(victim, survivor)"
	rows := dependants.Rows{SQL: "select v.id::int8, v.tableoid, v.ctid, s.tableoid, s.ctid from " + values +
		" join t v on v.id = victim join t s on s.id = survivor for update of v, s"}
	return db.DB.Tx(t.Context(), func(tx pgx.Tx) error {
		if err := dependants.Repoint(t.Context(), tx, table, rows, deleteCollisions); err != nil {
			return err
		}
		_, err := tx.Exec(t.Context(), "delete from t using "+values+" where id = victim")
		return err
	})
}

func mustMerge(t *testing.T, db *catalogtest.Database, pairs string, deleteCollisions bool) {
	t.Helper()
	if err := merge(t, db, pairs, deleteCollisions); err != nil {
		t.Fatal(err)
	}
}

func TestFind(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (id int primary key, up int references t) partition by hash (id);
		create table t0 partition of t for values with (modulus 2, remainder 0);
		create table t1 partition of t for values with (modulus 2, remainder 1);
		create table "Line" (t int references t on delete cascade);
		create table heir () inherits ("Line");
		insert into t values (1, null), (2, 1), (3, 2), (4, null), (5, 4), (6, 6), (7, null), (8, 7);
		insert into "Line" values (3), (3), (7); insert into heir values (4)`)
	found, err := find(t, db, "1,2,3,4,5,6,7")
	expect(t, fmt.Sprint(found, err), `map[1:[public.t] 2:[public.t] 3:[public."Line"] 7:[public."Line" public.t]] <nil>`)
}

func TestHiddenDependantsAreNeverLostSilently(t *testing.T) {
	db := catalogtest.New(t, "create table t (id int primary key); insert into t values (1), (2)")
	db.Admin("create table guarded (t int references t)")
	if _, err := find(t, db, "1"); err != nil {
		t.Error(err)
	}
	db.Exec(`create table policed (t int references t on delete cascade); insert into policed values (1);
		alter table policed enable row level security, force row level security`)
	db.Admin("drop table guarded")
	_, err := find(t, db, "1")
	for _, err := range []error{err, merge(t, db, "(1, 2)", false)} {
		if err == nil || fault.Of(err).Reason != fault.PermissionDenied {
			t.Errorf("got %v", err)
		}
	}
	cascade(t, db, "1")
}

func TestCascade(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (id int primary key, manager int);
		create table person (id int primary key, t int not null references t on delete cascade, lines int);
		alter table t add foreign key (manager) references person;
		create table line (person int references person on delete restrict);
		create table memo (person int references person on delete set null);
		create function count_down() returns trigger language plpgsql as $$
			begin update person set lines = lines - 1 where id = old.person; return null; end $$;
		create trigger counted after delete on line for each row execute function count_down();
		insert into t values (1), (2), (3); insert into person values (10, 1, 2), (20, 2, 1), (30, 3, 1);
		update t set manager = case id when 3 then 30 else 10 end;
		insert into line values (10), (10), (20), (30); insert into memo values (10), (30)`)
	cascade(t, db, "1")
	expect(t, db.Text("select (select array_agg(id) from t), (select array_agg(id) from person), (table line), array(table memo order by 1)"),
		"{3}|{30}|30|{30,NULL}")
}

func TestATriggerOfACascadeFindsItsParentThereAndItsChildrenGone(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (id int primary key, total int);
		create table head (id int primary key, t int references t, total int);
		create table line (id int primary key, head int references head, qty int);
		create table tax (line int references line);
		create table seen (n serial, what text, parents int, children int);
		create function see() returns trigger language plpgsql as $$ begin
			if tg_table_name = 'line' then
				update head set total = total - old.qty where id = old.head;
				update t set total = total - old.qty where id = (select t from head where id = old.head);
				insert into seen values (default, 'line', found::int, (select count(*) from tax where line = old.id));
			else
				insert into seen values (default, 'head ' || old.total, (select count(*) from t where id = old.t and total = 0),
					(select count(*) from line where head = old.id));
			end if;
			return old;
		end $$;
		create trigger see before delete on line for each row execute function see();
		create trigger see before delete on head for each row execute function see();
		insert into t values (1, 5), (2, 1); insert into head values (10, 1, 5), (20, 2, 1);
		insert into line values (100, 10, 2), (101, 10, 3), (200, 20, 1); insert into tax values (100), (200)`)
	cascade(t, db, "1")
	expect(t, db.Text("select what, parents, children from seen order by n"), "line|1|0\nline|1|0\nhead 0|1|0")
	expect(t, db.Text("select (select id from t), (select id from head), (select id from line), (table tax)"), "2|20|200|200")
}

func TestACycleElsewhereLeavesATriggerItsParent(t *testing.T) {
	for name, more := range map[string]string{
		"one victim refers to another": "alter table t add boss int references t; update t set boss = 1 where id = 2",
		"a victim refers to its child": "alter table t add main int references head; update t set main = 10 where id = 1",
		"two tables below refer to each other": `create table tax (id int primary key, line int references line);
			insert into tax values (7, 100); alter table line add tax int references tax; update line set tax = 7`,
	} {
		t.Run(name, func(t *testing.T) {
			db := catalogtest.New(t, `
				create table t (id int primary key); insert into t values (1), (2);
				create table head (id int primary key, t int references t); insert into head values (10, 1);
				create table line (id int primary key, head int references head); insert into line values (100, 10);
				create table note (line int references line); create table seen (head int);
				create function see() returns trigger language plpgsql as
					'begin insert into seen select id from head where id = old.head; return null; end';
				create trigger see after delete on line for each row execute function see();`+more)
			cascade(t, db, "1,2")
			expect(t, db.Text("select (table seen), (select count(*) from head)"), "10|0")
		})
	}
}

func TestCascadeThroughARequiredDeferrableCycle(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (id int primary key, main int not null);
		create table site (id int primary key, t int not null references t);
		insert into t values (1, 10); insert into site values (10, 1);
		alter table t add foreign key (main) references site deferrable`)
	cascade(t, db, "1")
	expect(t, db.Text("table site"), "")
}

func TestCascadeDeletesWhatTheServersOwnWould(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (id int primary key, a int references t, b int not null references t);
		create table model (id int primary key, a int references model on delete cascade, b int references model on delete cascade)`)
	rapid.Check(t, func(r *rapid.T) {
		size := rapid.IntRange(1, 12).Draw(r, "size")
		id := rapid.IntRange(1, size)
		var rows []string
		for n := 1; n <= size; n++ {
			rows = append(rows, fmt.Sprintf("(%d, nullif(%d, 1), %d)", n, id.Draw(r, "a"), id.Draw(r, "b")))
		}
		ids := strings.ReplaceAll(strings.Trim(fmt.Sprint(rapid.SliceOfNDistinct(id, 1, 3, rapid.ID).Draw(r, "victims")), "[]"), " ", ",")
		db.Exec("delete from t; delete from model; insert into t values " + strings.Join(rows, ",") +
			"; insert into model table t; delete from model where id in (" + ids + ")")
		cascade(t, db, ids)
		expect(r, db.Text("table t order by 1"), db.Text("table model order by 1"))
	})
}

const accounts = `
	create table t (id int primary key, code text unique, up int references t);
	insert into t values (1, 'a', null), (2, 'b', 1), (3, 'c', null), (4, null, null), (5, 'e', 2);`

func TestRepoint(t *testing.T) {
	db := catalogtest.New(t, accounts+`
		create table sale (id int, buyer int8 references t on delete cascade, payer int references t, code varchar(3) references t (code))
			partition by list (buyer);
		create table sale1 partition of sale for values in (1); create table sale2 partition of sale default;
		insert into sale values (1, 1, 2, 'a'), (2, 4, 1, null), (3, 5, 5, 'b')`)
	if err := merge(t, db, "(1, 4)", false); !postgres.IsRowError(err) || !strings.Contains(err.Error(), "the survivor has no code") {
		t.Errorf("a survivor with no code: %v", err)
	}
	if err := merge(t, db, "(1, 2), (2, 1)", false); !postgres.IsRowError(err) {
		t.Errorf("a cycle: %v", err)
	}
	mustMerge(t, db, "(1, 2), (2, 3)", false)
	expect(t, db.Text("table sale order by 1"), "1|3|3|c\n2|4|3|NULL\n3|5|5|c")
	expect(t, db.Text("table t order by 1"), "3|c|NULL\n4|NULL|NULL\n5|e|3")
}

func TestCollisions(t *testing.T) {
	db := catalogtest.New(t, accounts+`
		create table site (t int references t, no int, name text, primary key (t, no));
		create table visit (id int, t int, no int, foreign key (t, no) references site on delete cascade);
		create table mail (t int references t, address text, live bool, seller int references t);
		create unique index on mail (t, lower(address)) where live;
		insert into site values (1, 1, 'first'), (2, 1, 'second'), (1, 2, 'lost'), (3, 2, 'own');
		insert into visit values (1, 1, 1), (2, 2, 1), (3, 1, 2);
		insert into mail values (1, 'X', true, null), (3, 'x', true, 1), (1, 'x', false, null), (1, null, true, null), (2, null, true, null)`)
	if err := merge(t, db, "(1, 3), (2, 3)", false); postgres.Code(err) != postgres.UniqueViolation {
		t.Errorf("got %v", err)
	}
	mustMerge(t, db, "(1, 3), (2, 3)", true)
	expect(t, db.Text("table site order by no"), "3|1|first\n3|2|own")
	expect(t, db.Text("table visit order by id"), "1|3|1\n2|3|1\n3|3|2")
	expect(t, db.Text("table mail order by 2, 3"), "3|x|f|NULL\n3|x|t|3\n3|NULL|t|NULL\n3|NULL|t|NULL")
}

func TestAVictimThatHasMovedIsRefused(t *testing.T) {
	db := catalogtest.New(t, accounts)
	rows := dependants.Rows{SQL: "select 0::int8, tableoid, '" + db.Text("select ctid from t where id = 1") + "'::tid, tableoid, ctid from t where id = 3"}
	db.Exec("update t set code = 'z' where id = 1")
	table := db.Describe("t")
	err := db.DB.Tx(t.Context(), func(tx pgx.Tx) error { return dependants.Repoint(t.Context(), tx, table, rows, false) })
	if !postgres.IsRowError(err) {
		t.Errorf("got %v", err)
	}
}
