package undo_test

import "testing"

// Function counts is declared immutable, so that an index may call it.
const writingFunctions = `
	create table t (id int primary key, v int); insert into t values (1, 1);
	create table calls (n int); insert into calls values (0);
	create function add_one() returns int language sql as 'update public.calls set n = n + 1 returning 1';
	create function add_row() returns int language sql as 'insert into calls values (1) returning 1';
	create function hide() returns int language plpgsql as $$ begin execute 'update calls set n = n + 1'; return 1; end $$;
	create function counts(int) returns int immutable language plpgsql as 'begin return public.add_one(); end';`

const countingPolicy = "alter table t enable row level security; create policy p on t using (true) with check (counts(v) = 1)"

func TestWhatAFunctionOfATableWritesIsNamed(t *testing.T) {
	const differs = " of public.t may have changed rows of public.calls, which is not as it was before the run."
	for name, c := range map[string]struct{ schema, doubt string }{
		"check":     {"alter table t add constraint c check (counts(v) = 1)", "Check constraint c" + differs},
		"default":   {"alter table t add w int default add_one()", "The default of w" + differs},
		"generated": {"alter table t add w int generated always as (counts(v)) stored", "Generated column w" + differs},
		"index":     {"create index i on t (counts(v))", "Index i" + differs},
		"domain":    {"create domain d int constraint c check (counts(value) = 1); alter table t alter v type d", "Check constraint c" + differs},
		"policy":    {countingPolicy, "A policy" + differs},
		"insert":    {"alter table t add constraint c check (add_row() = 1)", "Check constraint c" + differs},
		"dynamic":   {"alter table t add constraint c check (hide() = 1)", "Check constraint c of public.t runs code that cannot be read"},
		"of a trigger's log": {`
			create table log (n int default add_one());
			create function log() returns trigger language plpgsql as 'begin insert into log default values; return null; end';
			create trigger log after insert on t for each row execute function log()`, "Trigger log" + differs},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, writingFunctions+c.schema)
			w.as("grant all on all tables in schema public to $role")
			w.csv("id,v", "2,2")
			w.load("{}", "1 inserted")
			w.undoNames(c.doubt)
		})
	}
}

func TestWhatAPolicyWroteIsNamedToARoleThatIsExempt(t *testing.T) {
	w := newWorld(t, writingFunctions+countingPolicy)
	w.as("grant all on t, calls to $role")
	w.csv("id,v", "2,2")
	w.load("{}", "1 inserted")
	w.config.URL = w.URL
	w.undoNames("A policy of public.t may have changed rows of public.calls")
}

func TestAFunctionThatWroteNothingIsClearedByItsChecksum(t *testing.T) {
	w := newWorld(t, writingFunctions+"alter table t add check (case when v > 5 then add_one() = 1 end)")
	w.csv("id,v", "1,3", "2,2")
	w.roundTrip("operation: Upsert", "1 inserted, 1 updated")
}

func TestWhatTheManifestsSQLWritesIsNamed(t *testing.T) {
	const differs = "The import's SQL may have written rows of public.calls, which an undo does not take back."
	const child = "children: [{name: lines, target: {table: line}, columns: [{name: v, sql: add_one()}]}]"
	for name, c := range map[string]struct{ spec, doubt string }{
		"column":  {"columns: [{name: v, sql: add_one()}]", differs},
		"insert":  {"columns: [{name: v, sql: add_row()}]", differs},
		"field":   {"fields: [{name: v, sql: add_one()}]", differs},
		"rule":    {"rules: [{name: r, check: add_one() = 1}]", differs},
		"child":   {"groupBy: [id]\n" + child, differs},
		"dynamic": {"columns: [{name: v, sql: hide()}]", "The import's SQL runs code that cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, writingFunctions+"create table line (id int references t, v int)")
			w.csv("id", "2")
			w.load(c.spec, "1 inserted")
			w.undoNames(c.doubt)
		})
	}
}
