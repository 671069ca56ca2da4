package modeltest

import (
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// An edge is a set of features under which just one condition bars a shortcut. Free draws seldom come to these.
// The conditions that no result of a few rows can show are held by the table in strategy's own tests.
var edges = []string{
	// Batch
	"Chunked; int key; primary key; lookup that creates; trigger that sees the created parents; many new parents",
	"Chunked; int key; primary key; volatile SQL column that reads the table",
	"Chunked; int key; primary key; Upsert; SQL column that draws numbers",
	// SharedStatements
	"Chunked; int key; primary key; Upsert; trigger that logs in order",
	"Chunked; int key; primary key; Upsert; trigger that numbers each change",
	// SharedInserts
	"Chunked; int key; primary key; Upsert; trigger that only logs",
	"Chunked; int key; primary key; trigger that logs in order; second trigger on that log",
	"Chunked; int key; primary key; trigger that logs in order; the table draws from its log's sequence",
	"Chunked; int key; primary key; trigger that sees the rows before its own",
	"Chunked; int key; primary key; Upsert; foreign key that passes a new code on",
	// Copy
	"Chunked; int key; primary key; a type that only the server reads",
	// KeyOrder
	"Chunked; int key; primary key; SQL column that draws numbers",
	"Chunked; int key; primary key; a clean first load; exclusion constraint; few spans",
	"Chunked; int key; primary key; trigger that changes a unique column; few addresses",
	// DrawAhead
	"Chunked; int key; primary key; a clean first load; serial id; second default on the id's sequence; chunks of two rows",
	"Chunked; int key; primary key; a clean first load; serial id; each row refers to the one before; chunks of two rows",
	"the role owns the tables; Chunked; int key; primary key; a clean first load; serial id; chunks of two rows; " +
		"audit trigger; audit trigger that the manifest disables; interrupted and resumed",
	// LockParents
	"Chunked; int key; primary key; foreign key",
	// Arrange
	"Atomic; int key; primary key; a clean first load; serial id; plain indexes",
	"Chunked; int key; plain indexes",
	// BlindDelete
	"Chunked; int key; primary key; Delete; trigger that keeps a row from being deleted",
	"Chunked; int key; primary key; Delete; rule on the row to delete",
	"Chunked; int key; named key that repeats in the table; every row has a twin; Delete",
	"Chunked; int key; primary key; Delete; dependants that would cascade",
	"Chunked; int key; primary key; Delete; policies on removals; locked rows",
	"Chunked; int key; primary key; operationField; unique column",
	// Sieve
	"Chunked; citext key; primary key; Upsert; a full table that is scanned; keys in two spellings; duplicates",
	"Chunked; int key; primary key; Upsert; a full table that is scanned; missing rows are deleted; snapshot within groups",
	"Chunked; int key; primary key; Upsert; a full table that is scanned; equal rows with keys that repeat; where that logs",
	"Chunked; int key; primary key; Upsert; a full table that is scanned; run again; required column with a check",
	// Rebuild
	"the role owns the tables; Atomic; int key; primary key; plain indexes",
	"the role owns the tables; Exclusive; int key; primary key; trigger that needs a unique index; no stored rows",
	"the role owns the tables; Exclusive; int key; primary key; SQL that needs a unique index; no stored rows",
	// Stream
	"Atomic; int key; primary key; the last duplicate wins",
	"Chunked; int key; no commit is larger than a chunk",
	"Atomic; a trial first; int key; lookup",
	"Atomic; run again; int key; required column with a check",
	"Atomic; serial key",
	"Atomic; int key; SQL column that draws numbers; where",
	"Atomic; int key; a clean first load; serial id; lookup in its own table that sets NULL; lookups that form no cycle",
	"Atomic; int key; where that locks the table",
	// HashUniques
	"Chunked; int key; primary key; a clean first load; unique column of the rows' own numbers",
	"Chunked; int key; primary key; a clean first load; unique column",
	"Chunked; int key; primary key; a clean first load; unique under a collation",
	// Parallel
	"Chunked; two workers; int key; primary key; Upsert; required column with a check; chunks of two rows",
	"the role owns the tables; Chunked; int key; primary key; audit trigger; audit trigger that the manifest disables",
	// The triggers of other tables, and of partitions
	"Chunked; int key; primary key; Delete; cascade; referring table with a numbered log",
	"Chunked; int key; primary key; Upsert; referring table with a numbered log",
	"Chunked; int key; primary key; lookup that creates; many new parents; trigger that logs in order; parents on that log",
	"Chunked; partitions by list; int key; primary key; a clean first load; trigger that logs in order",
	// Nothing bars DrawAhead here. Free draws seldom take it.
	"Chunked; int key; primary key; a clean first load; serial id; chunks of two rows",
}

// edgeFeatures are drawn only at an edge.
var edgeFeatures = []*feature{
	{name: "a clean first load", is: "first"},
	{name: "unique column of the rows' own numbers", columns: []string{"u int unique"}, cells: fields{"u": {"#", "#", ""}}},
	{name: "many new parents", cells: fields{"code": {"new#"}}},
	{
		name: "trigger that keeps a row from being deleted", is: "late",
		schema: rowTrigger("keep", "before delete on t", "if old.v = 20 then return null; end if"),
	},
	{
		name: "the table draws from its log's sequence", needs: "numberedLog", columns: []string{"drawn int"},
		data:  "alter table t alter drawn set default nextval('audit_id_seq')",
		shown: hidden("t.drawn"), inTurn: map[string]string{"t.drawn": "(select count(*) from public.audit where audit.id < t.drawn)"},
	},
	{
		name: "referring table with a numbered log", is: "trigger", columns: []string{"code text unique"}, cells: fields{"code": {"new#"}},
		schema: `create table kid (code text references t (code) on update cascade on delete cascade);
			create table kid_log (id serial, code text);` +
			rowTrigger("note", "after update or delete on kid", "insert into kid_log (code) values (old.code)"),
		data:  "update t set code = 'old' || k; insert into kid select code from t",
		shown: hidden("kid_log.id"), inTurn: rank("kid_log", "id"),
	},
	{name: "parents on that log", schema: rowTrigger("born", "after insert on parent", "insert into audit values ('parent')")},
	{name: "no stored rows", data: "delete from t"},
	{name: "every row has a twin", data: "insert into t select * from t"},
	{
		name: "trigger that needs a unique index", needs: "unique",
		schema: rowTrigger("total", "after insert on t", "insert into t (k) select 0 where new.k > 0 on conflict (k) do nothing"),
	},
	{
		name: "SQL that needs a unique index", needs: "unique", columns: []string{"noted int"},
		schema: `create function note() returns int language plpgsql as
			'begin insert into t (k) values (0) on conflict (k) do nothing; return 1; end'`,
		manifest: `columns: [{name: noted, sql: "note() + 0 * random()::int"}]`,
	},
	{name: "few addresses", cells: fields{"email": {"e1", "E1", "e2", "E2", "e3", "E3"}}, data: "update t set email = null"},
	{name: "locked rows", cells: marks("locked", "-")},
	{
		// As a trigger may, it changes rows that are written already, and verify rightly tells of that.
		name: "foreign key that passes a new code on", is: "late trigger",
		columns: []string{"code text unique", "up text references t (code) on update cascade"},
		data: `delete from t;
			insert into t (k, code, up) select n, 'old' || n, 'old' || nullif(n - 1, 0) from generate_series(1, 14) n`,
		cells: fields{"code": {"old#", "new#"}, "up": {"old<"}},
	},
	{name: "chunks of two rows", manifest: "chunkSize: 2"},
	{
		name: "no commit is larger than a chunk", manifest: "chunkSize: 2",
		columns: []string{"began timestamptz default now()"}, data: "update t set began = null", shown: hidden("t.began"),
		invariant: "select not exists (select from t group by began having count(began) > 2)",
	},
	{name: "rule on the row to delete", manifest: "rules: [{name: small, check: old.v < 20}]"},
	{name: "few spans", cells: fields{"span": {"[1,3)", "[2,4)", "[5,7)", "[6,8)"}}},
	{
		name: "second default on the id's sequence", needs: "id", columns: []string{"later int default nextval('t_id_seq') + 0"},
		shown: map[string]string{"t.later": "later - id"},
	},
	{
		// A run's first number is one more than a multiple of 1000.
		name: "each row refers to the one before", needs: "id first",
		columns: []string{"up int generated always as (case when id % 1000 > 1 then id - 1 end) stored references t (id)"},
	},
	{name: "lookups that form no cycle", needs: "seeks", cells: fields{"boss": {"v<"}}},
	{name: "a full table that is scanned", is: "full"},
	{
		name: "keys in two spellings", cells: fields{"k": {"key#", "KEY<"}, "v": {"1"}},
		data: "delete from t; insert into t (k, v, mark) select 'key' || n, 1, '-' from generate_series(1, 14) n",
	},
	{name: "equal rows with keys that repeat", cells: fields{"k": {"@"}, "v": {"1"}}},
	{
		name: "where that logs", is: "logsOnReading", manifest: "where: note(src.k)",
		schema: `create table notes (k text);
			create function note(k text) returns boolean language sql as 'insert into notes values (k) returning true'`,
	},
	{
		// It is false if a write holds its lock on the table meanwhile.
		name: "where that locks the table", manifest: "where: is_locked()",
		schema: `create function is_locked() returns boolean language plpgsql set lock_timeout = '200ms' as
			'begin lock table t; return true; exception when lock_not_available then return false; end'`,
	},
}

const drawsAtEachEdge = 3

// edgeScenarios draws rows for the edges in turn.
func edgeScenarios(number int) *rapid.Generator[scenario] {
	known := slices.Concat(allFeatures, edgeFeatures)
	var chosen features
	for name := range strings.SplitSeq(edges[number%len(edges)], "; ") {
		i := slices.IndexFunc(known, func(f *feature) bool { return f.name == name })
		if i < 0 {
			panic("an edge names the unknown feature " + name)
		}
		chosen = append(chosen, known[i])
	}
	return rapid.Custom(func(t *rapid.T) scenario {
		d := dice{t}
		s := scenario{features: chosen, tuning: eagerTuning(d)}
		if chosen.have("full") {
			s.tuning.Limits.ProbeCost = 1000
		}
		if chosen.have("interrupted") {
			s.otherTuning = s.tuning
			s.stopAt = 3 // By then a chunk may have committed before its turn.
		}
		s.drawRows(d, 14, 25)
		return s
	})
}
