package effects_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/effects"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const schema = `
	drop schema if exists public cascade; create schema public;
	create table log (n int); create sequence s; create table other (n int); create view seen as table other;
	create table t (id int primary key, n int);
	create function plus(int) returns int language plpgsql as $$ begin return $1 + 1; end $$;
	create function logged(int) returns int language sql as $$ insert into public.log values ($1) returning n $$;`

func trigger(when, body string) string {
	return fmt.Sprintf(`
		create function act() returns trigger language plpgsql as $$ begin %s; end $$;
		create trigger act %s on t for each row execute function act()`, body, when)
}

func read(t *testing.T, db *catalogtest.Database, disabled ...string) (all effects.Effects) {
	table := db.Describe("t")
	db.Commit(func(tx pgx.Tx) (err error) {
		all, err = effects.Read(t.Context(), tx, table, disabled)
		return err
	})
	return all
}

func TestHowFarAnInsertReaches(t *testing.T) {
	db := catalogtest.New(t, schema)
	for _, c := range []struct {
		change             string
		reach              effects.Reach
		writesLog, diverts bool
	}{
		{change: "alter table t add at timestamptz default now(), add u uuid default gen_random_uuid(), add check (plus(n) > 0)"},
		{change: trigger("before insert", "if new.n is distinct from 1 then new.n := plus(1); end if; return new")},
		{change: trigger("after update", "insert into log values (1); return null")},
		{change: "alter table t add no text default 'A' || nextval('s')", reach: effects.Draws},
		{change: "alter table t add no int generated always as identity", reach: effects.Draws},
		{change: trigger("before insert", "new.n := nextval('s'); return new"), reach: effects.Draws},
		{change: trigger("before insert", "select max(n) into new.n from t; return new"), reach: effects.Anything},
		{change: "alter table t enable row level security, force row level security", reach: effects.Anything},
		{change: "alter table t alter n set default logged(1)", reach: effects.Anything, writesLog: true},
		{change: "create domain d as int check (logged(value) > 0); alter table t add d d[]", reach: effects.Anything, writesLog: true},
		{change: trigger("after insert", "perform logged(1); return null"), reach: effects.Anything, writesLog: true},
		{change: trigger("after insert", "execute 'select'; return null"), reach: effects.Anything, writesLog: true},
		{change: trigger("before insert", "perform logged(1); return null"), reach: effects.Anything, writesLog: true, diverts: true},
		{
			change: "create rule r as on insert to t do instead insert into log values (1)",
			reach:  effects.Anything, writesLog: true, diverts: true,
		},
	} {
		db.Exec(schema + c.change)
		all := read(t, db).On(effects.Insert)
		reach := effects.RowOnly
		for _, effect := range all {
			reach = max(reach, effect.Reach)
		}
		if reach != c.reach || all.MayInsertInto("log") != c.writesLog || (len(all.Diverting()) > 0) != c.diverts {
			t.Errorf("%s: got %#v", c.change, all)
		}
	}
}

func TestWhichTriggersOnlyLog(t *testing.T) {
	db := catalogtest.New(t, schema)
	logs := ";" + trigger("after insert", "insert into log select new.n; return null")
	const numbered = "alter table log add id serial;"
	for change, want := range map[string]effects.Log{
		logs: effects.UnorderedLog,
		"alter table log add at timestamptz default now()" + logs:                                                                effects.UnorderedLog,
		numbered + "alter table t add no serial" + logs:                                                                          effects.OrderedLog,
		"alter table log add unique (n)" + logs:                                                                                  effects.OrderedLog,
		"alter table log add foreign key (n) references t" + logs:                                                                effects.OrderedLog,
		trigger("after insert", "insert into log values (nextval('s')); return null"):                                            effects.OrderedLog,
		numbered + "alter table t alter n set default nextval('s')" + logs:                                                       effects.NoLog,
		"alter table t add no serial; alter table log add id int default nextval('t_no_seq')" + logs:                             effects.NoLog,
		"create function seen() returns bigint return (select count(*) from t); alter table log add c int default seen()" + logs: effects.NoLog,
		trigger("after insert", "insert into log values (currval('s')); return null"):                                            effects.NoLog,
		trigger("after insert", "insert into log select count(*) from other; return new"):                                        effects.NoLog,
		trigger("after insert", "insert into t values (-new.id); return null"):                                                   effects.NoLog,
		trigger("before insert", "insert into log values (1); return null"):                                                      effects.NoLog,
		trigger("after insert", "insert into seen values (1); return null"):                                                      effects.NoLog,
	} {
		db.Exec(schema + change)
		if got := read(t, db).OfKind(effects.Trigger)[0]; got.Log != want || got.Reach != effects.Anything {
			t.Errorf("%s: got %#v", change, got)
		}
	}
}

func TestATriggerIsNotListedForEachPartition(t *testing.T) {
	const partitioned = `drop table t; create table t (id int) partition by list (id);
		do $$ begin for n in 1..20 loop execute format('create table t%s partition of t for values in (%1$s)', n); end loop; end $$;`
	db := catalogtest.New(t, schema+partitioned+trigger("after update", "perform logged(1); return null"))
	if all := read(t, db); len(all) != 1 || !all.MayInsertInto("log") {
		t.Errorf("got %v", all)
	}
}

func TestADisabledTriggerHasNoEffect(t *testing.T) {
	db := catalogtest.New(t, schema+trigger("after insert", "perform logged(1); return null"))
	if all := read(t, db, "act"); len(all) != 0 {
		t.Errorf("got %v", all)
	}
}

func TestHowFarAManifestsSQLReaches(t *testing.T) {
	db := catalogtest.New(t, schema)
	table := db.Describe("t")
	for sql, want := range map[string]effects.Reach{
		"plus(n) + extract(year from now())": effects.RowOnly,
		"(select max(n) from other)":         effects.RowOnly,
		"nextval('s')":                       effects.Draws,
		"(select max(n) from public.T)":      effects.Anything,
		"(select max(n) from seen)":          effects.Anything,
		"logged(n)":                          effects.Anything,
	} {
		db.Commit(func(tx pgx.Tx) error {
			got, err := effects.OfSQL(t.Context(), tx, table, nil, sql)
			if got != want {
				t.Errorf("%s: got %d, want %d", sql, got, want)
			}
			return err
		})
	}
}
