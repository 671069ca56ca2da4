package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/value"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestColumns(t *testing.T) {
	db := catalogtest.New(t, `
		create schema "Sales";
		create type state as enum ('open', 'shut');
		create domain amount as numeric(10,2) not null default 0 check (value >= 0);
		create domain price as amount check (value::text <> 'VALUE');
		create sequence tickets;
		create table "Sales"."Orders" (
			id int generated always as identity, gone int, line serial, "Unit Price" price, state state default 'open',
			code char(3) collate "C", at timestamptz default now(), day date default current_date,
			ticket int8 default nextval('tickets'), label text default 'T' || nextval('tickets'),
			twice int generated always as (line * 2) stored);
		alter table "Sales"."Orders" drop gone`)
	table := db.Describe(`"Sales"."Orders"`)
	integer := value.Type{OID: 23, Modifier: -1, Name: "integer"}
	same(t, table.Name, `"Sales"."Orders"`)
	same(t, table.Columns, []*catalog.Column{
		{Name: "id", Type: integer, Declared: "integer", NotNull: true, Identity: true, Always: true, Sequence: `"Sales"."Orders_id_seq"`},
		{
			Name: "line", Type: integer, Declared: "integer", NotNull: true,
			Default: `nextval('"Sales"."Orders_line_seq"'::regclass)`, Sequence: `"Sales"."Orders_line_seq"`,
		},
		{
			Name: "Unit Price", Type: value.Type{OID: 1700, Modifier: 10<<16 + 2 + 4, Name: "numeric"},
			Declared: "numeric(10,2)", NotNull: true, Default: "0", ConstantDefault: true,
		},
		{
			Name:     "state",
			Type:     value.Type{OID: table.Columns[3].Type.OID, Modifier: -1, Name: "state", Labels: []string{"open", "shut"}},
			Declared: "state", Default: "'open'::state", ConstantDefault: true,
		},
		{Name: "code", Type: value.Type{OID: 1042, Modifier: 7, Name: "bpchar"}, Declared: "character(3)", Collation: `pg_catalog."C"`},
		{
			Name: "at", Type: value.Type{OID: 1184, Modifier: -1, Name: "timestamp with time zone"},
			Declared: "timestamp with time zone", Default: "now()",
		},
		{Name: "day", Type: value.Type{OID: 1082, Modifier: -1, Name: "date"}, Declared: "date", Default: "CURRENT_DATE"},
		{
			Name: "ticket", Type: value.Type{OID: 20, Modifier: -1, Name: "bigint"}, Declared: "bigint",
			Default: "nextval('tickets'::regclass)", Sequence: "public.tickets",
		},
		{
			Name: "label", Type: value.Type{OID: 25, Modifier: -1, Name: "text"}, Declared: "text",
			Default: "('T'::text || nextval('tickets'::regclass))",
		},
		{Name: "twice", Type: integer, Declared: "integer", Generated: "(line * 2)", GeneratedFrom: []string{"line"}},
	})
	same(t, table.Checks, []catalog.Check{
		{Name: "amount_check", Expression: `("Unit Price" >= (0)::numeric)`, Reads: []string{"Unit Price"}},
		{Name: "price_check", Expression: `(("Unit Price")::text <> 'VALUE'::text)`, Reads: []string{"Unit Price"}},
	})
}

func TestUniquesAndChecks(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (a int, b int, mail text, live bool, note text, primary key (b, a) include (note),
			constraint one_a unique nulls not distinct (a) deferrable);
		alter table t add constraint ordered check (a < b) not valid;
		create unique index by_mail on t (a, lower(mail)) include (note) where live;
		create index on t (note)`)
	table := db.Describe("t")
	integer := catalog.Typed{Type: "integer"}
	same(t, table.Uniques, []catalog.Unique{
		{
			Name: "t_pkey", Primary: true, Columns: []string{"b", "a"}, Expressions: []string{"b", "a"}, Reads: []string{"a", "b"},
			Parts: []catalog.Typed{integer, integer}, ByText: true,
		},
		{
			Name: "by_mail", Expressions: []string{"a", "lower(mail)"}, Predicate: "live", Reads: []string{"a", "mail", "live"},
			PredicateReads: []string{"live"}, Parts: []catalog.Typed{integer, {Type: "text"}}, ByText: true,
		},
		{
			Name: "one_a", Deferrable: true, NullsNotDistinct: true, Columns: []string{"a"}, Expressions: []string{"a"}, Reads: []string{"a"},
			Parts: []catalog.Typed{integer}, ByText: true,
		},
	})
	same(t, table.Checks, []catalog.Check{{Name: "ordered", Expression: "(a < b)", Reads: []string{"a", "b"}, NotValid: true}})
}

func TestPartitionCheckAgreesWithTheServer(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (year int, region text, id int) partition by range (year);
		create table t24 partition of t for values from (2024) to (2025) partition by hash (id);
		create table t24a partition of t24 for values with (modulus 2, remainder 0);
		create table t24b partition of t24 for values with (modulus 2, remainder 1);
		create table t25 partition of t for values from (2025) to (2026) partition by list (lower(region));
		create table t25n partition of t25 for values in ('north', null);
		create table bare (year int, region text, id int) partition by list (year);
		create table roomy (year int) partition by list (year);
		create table rest partition of roomy default`)
	for _, name := range []string{"t", "t24", "t24a", "t25", "t25n", "bare"} {
		check := db.Describe(name).Checks[0]
		for _, row := range []string{"2024, 'x', 1", "2024, 'x', 3", "2025, 'North', 1",
			"2025, 'south', 1", "2025, null, 1", "2031, 'north', 1", "null::int, 'x', 1"} {
			_, refusal := db.Try(fmt.Sprintf("insert into %s values (%s)", name, row))
			got := db.Text(fmt.Sprintf("select %s from (select %s from (values (%s)) v(year, region, id)) r",
				check.Expression, strings.Join(check.Reads, ","), row))
			same(t, name+row+got, name+row+fmt.Sprint(refusal == nil)[:1])
		}
	}
	same(t, len(db.Describe("roomy").Checks), 0)
}

func TestForeignKeysAppearOnceAcrossPartitions(t *testing.T) {
	db := catalogtest.New(t, `
		create table parent (a int, b int, primary key (a, b)) partition by list (a);
		create table parent1 partition of parent for values in (1);
		create table child (y int, x int, constraint up foreign key (x, y) references parent match full on delete cascade) partition by list (x);
		create table child1 partition of child for values in (1)`)
	up := []catalog.ForeignKey{{
		Name: "up", Table: "public.child", Columns: []string{"x", "y"}, Parent: "public.parent", ParentColumns: []string{"a", "b"},
		MatchFull: true, OnDelete: catalog.Cascade, ParentReadable: true, ParentLockable: true, TableReadable: true,
	}}
	same(t, db.Describe("child").ForeignKeys, up)
	same(t, db.Describe("parent").ReferencedBy, up)
	same(t, len(db.Describe("child1").ForeignKeys), 1)
	same(t, len(db.Describe("parent1").ReferencedBy), 1)
}

func TestRightsOnParents(t *testing.T) {
	db := catalogtest.New(t, "create table child (a int, b int, c int, d int)")
	db.Admin(`
		create table hidden (id int primary key); create table readable (id int primary key);
		create table lockable (id int primary key, note text); create table policed (id int primary key);
		grant select on readable, lockable, policed to public; grant update (note) on lockable to public; grant update on policed to public;
		alter table policed enable row level security;
		alter table child add foreign key (a) references hidden, add foreign key (b) references readable,
			add foreign key (c) references lockable, add foreign key (d) references policed`)
	var got [][2]bool
	for _, key := range db.Describe("child").ForeignKeys {
		got = append(got, [2]bool{key.ParentReadable, key.ParentLockable})
	}
	same(t, got, [][2]bool{{false, false}, {true, false}, {true, true}, {false, false}})
	same(t, db.Describe("policed").RowSecurity, true)
}

func TestSetByTrigger(t *testing.T) {
	db := catalogtest.New(t, `create table t (a int, b int, "C c" int[], words tsvector, note text)`)
	assigned := func() string {
		var names []string
		for _, column := range db.Describe("t").Columns {
			if column.SetByTrigger {
				names = append(names, column.Name)
			}
		}
		return strings.Join(names, ",")
	}
	const all = "a,b,C c,words,note"
	for body, want := range map[string]string{
		"NEW.A := 1; return new;":                                                        "a",
		"if new.a = 1 then new.b = 2; end if; return new;":                               "b",
		`select 1, 2 into strict new.a, new.b; new."C c"[1] = 3; return new;`:            "a,b,C c",
		"-- new.a := 1\n raise notice 'new.b := 2; return x'; return new;":               "",
		"insert into log values (new.a); update log set x = new.b; return new;":          "",
		"if tg_op = 'DELETE' then return old; end if; new.note = 'it''s'; return (new);": all,
		"new := jsonb_populate_record(new, '{}'); return new;":                           all,
		"perform $q$it's$q$; new.a := 1; perform $q$it's$q$; return new;":                "a",
		"/* /* */ it's */ new.a := 1; /* it's */ return new;":                            "a",
		"-- it's\r new.b := length($q$; new.a := 1; return 2 $q$); return new;":          "b",
		"/* $q$ */ new.a := length('$q$ /* /*'); return new;":                            "a",
		"old.a := 1; f.new.b := 2; return old;":                                          "a,b",
		"select * into new from t; return new;":                                          all,
	} {
		db.Exec(`create or replace function f() returns trigger language plpgsql as $$ begin ` + body + ` end $$;
			create or replace trigger g before insert on t for each row execute function f()`)
		same(t, body+assigned(), body+want)
	}
	db.Exec(`alter table t disable trigger g;
		create trigger h after insert on t for each row execute function f();
		create trigger i before update on t for each row execute function tsvector_update_trigger(words, 'pg_catalog.simple', note)`)
	same(t, assigned(), "words")
	db.Exec(`alter table t enable replica trigger i`)
	same(t, assigned(), "")
	db.DB = db.DB.Beginning("SET LOCAL session_replication_role = replica")
	db.Admin("grant set on parameter session_replication_role to " + db.Role)
	same(t, assigned(), "words")
}

func TestStorageAndSize(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (a int, b text) partition by list (b);
		create table t1 partition of t for values in ('some text');
		insert into t select i, 'some text' from generate_series(1, 10000) i`)
	before := db.Describe("t")
	if before.Analyzed || before.EstimatedRows < 7000 || before.EstimatedRows > 14000 {
		t.Errorf("analyzed %t, about %d rows", before.Analyzed, before.EstimatedRows)
	}
	db.Exec("create table t2 partition of t default; analyze t")
	after := db.Describe("t")
	same(t, fmt.Sprint(after.Storage, after.EstimatedRows, after.Analyzed), fmt.Sprint(before.Storage, 10000, true))
	db.Exec("truncate t")
	if emptied := db.Describe("t"); emptied.Storage == before.Storage || emptied.EstimatedRows != 0 {
		t.Errorf("after TRUNCATE: storage %s, about %d rows", emptied.Storage, emptied.EstimatedRows)
	}
}

func TestKindsAndOddities(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (r int4range, exclude using gist (r with &&));
		create table heir () inherits (t);
		create rule quiet as on delete to t do instead nothing;
		create view v as select * from t`)
	table, view := db.Describe("t"), db.Describe("v")
	same(t, []bool{table.HasExclusion, table.HasRules, table.HasChildren, view.HasRules}, []bool{true, true, true, false})
	same(t, []catalog.Kind{table.Kind, view.Kind}, []catalog.Kind{catalog.Plain, catalog.View})
	same(t, table.Only(), "ONLY public.t")
}

func TestMissingNamesSuggestTheNearest(t *testing.T) {
	db := catalogtest.New(t, `create schema "Sales"; create table "Sales"."Orders" (item_no int, a_b int, ab int)`)
	for name, want := range map[string]string{
		"Sales.Orders": `did you mean "Sales"."Orders"?`, "ordres": `did you mean "Sales"."Orders"?`,
		"public.orders": `did you mean "Sales"."Orders"?`, "invoice": "create it first", "a.b.c.d": "write it as in SQL",
	} {
		err := db.DB.Tx(t.Context(), func(tx pgx.Tx) error {
			_, err := catalog.Describe(t.Context(), tx, name)
			return err
		})
		if err == nil || fault.Of(err).Reason != fault.TableNotFound || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	table := db.Describe(`"Sales"."Orders"`)
	for name, want := range map[string]string{
		"Item No": "item_no", "ab": "ab",
		"AB":      `"AB" could be column "a_b" or "ab" of "Sales"."Orders"; write its exact name`,
		"itme_no": `"Sales"."Orders" has no column "itme_no"; did you mean "item_no"?`,
		"price":   `"Sales"."Orders" has no column "price"`,
	} {
		if column, err := table.Column(name); err != nil {
			same(t, err.Error(), want)
		} else {
			same(t, column.Name, want)
		}
	}
}

func TestAPartitionThatIsBeingDetachedTakesNoRows(t *testing.T) {
	db := catalogtest.New(t, `
		create table t (a int) partition by list (a);
		create table t1 partition of t for values in (1);
		create table t2 partition of t for values in (2);
		set lock_timeout = '100ms'`)
	db.Commit(func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), "table t")
		_, _ = db.Try("alter table t detach partition t2 concurrently") // It gives up waiting for tx.
		return err
	})
	same(t, db.Text("select count(*) from pg_inherits where inhdetachpending"), "1")
	same(t, db.Text("select a from generate_series(1, 2) a where "+db.Describe("t").Checks[0].Expression), "1")
}

func TestAnIndexWithACollationOfItsOwn(t *testing.T) {
	db := catalogtest.New(t, `
		create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		create table t (a text collate loose, b text);
		create unique index exact on t (a collate "C");
		create unique index folded on t (b collate loose);
		create unique index plain on t (a, b collate "C")`)
	loose, exact := catalog.Typed{Type: "text", Collation: "public.loose"}, catalog.Typed{Type: "text", Collation: `pg_catalog."C"`}
	same(t, db.Describe("t").Uniques, []catalog.Unique{
		{
			Name: "exact", Expressions: []string{`a COLLATE pg_catalog."C"`}, Reads: []string{"a"},
			Parts: []catalog.Typed{exact}, ByText: true,
		},
		{
			Name: "folded", Columns: []string{"b"}, Expressions: []string{"b COLLATE public.loose"}, Reads: []string{"b"},
			Parts: []catalog.Typed{loose},
		},
		{
			Name: "plain", Columns: []string{"a", "b"}, Expressions: []string{"a", "b"}, Reads: []string{"a", "b"},
			Parts: []catalog.Typed{loose, exact},
		},
	})
}

func TestStoredRowsMayBreakADomainsCheckThatIsNotValid(t *testing.T) {
	db := catalogtest.New(t, `create domain d as int; create table t (a d); alter domain d add constraint positive check (value > 0) not valid`)
	same(t, db.Describe("t").Checks, []catalog.Check{{Name: "positive", Expression: `("a" > 0)`, Reads: []string{"a"}, NotValid: true}})
}

func TestSequencesInEverySpellingOfADefault(t *testing.T) {
	db := catalogtest.New(t, `
		create schema "Far"; create sequence s; create sequence "Far"."It's"; create sequence "Far".s;
		create table t (
			a int default nextval('s'::text), b int default nextval('"Far"."It''s"'::text), c int default nextval('Public.S'::varchar),
			d numeric(10) default nextval('s')::int::numeric(10), e int default nextval(('s'::text)::regclass)::int,
			f serial, g int default nextval('s'::text) * 2, h int default nextval('nowhere'::text));
		alter table t alter f set default nextval(pg_get_serial_sequence('t', 'f'))`)
	var got []string
	for _, column := range db.Describe("t").Columns {
		got = append(got, column.Sequence)
	}
	same(t, got, []string{"public.s", `"Far"."It's"`, "public.s", "public.s", "public.s", "public.t_f_seq", "", ""})
}
