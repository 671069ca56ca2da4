package load_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A faulty import's rows name their own faults, as words in column f. The table and the manifest act on those words.
type faultyImport struct {
	schema, manifest string
	lines            []string
}

func (f faultyImport) String() string {
	return f.schema + "\n" + strings.Join(f.lines, "\n") + "\n" + f.manifest
}

const faultySchema = `
	create table d (id int primary key); insert into d values (1);
	create function judge() returns trigger language plpgsql as $$
	declare f text := coalesce(new.f, old.f);
	begin
		if f ~ 'raise' then raise 'no %', coalesce(new.k, old.k); end if;
		if f ~ 'drop' then return null; end if;
		if tg_op = 'DELETE' then return old; end if;
		new.d := case when f ~ 'orphan' then 2 else 1 end;
		return new;
	end $$;
	create function judge_late() returns trigger language plpgsql as $$
	begin
		if coalesce(new.f, old.f) ~ 'commit' then raise 'not now'; end if;
		return null;
	end $$`

// unless is SQL for 1, which raises an error in a row that has the fault.
func unless(fault string) string { return "1 / (coalesce(src.f, '') !~ '" + fault + "')::int" }

// faultyFeature is a part of the table or the manifest, and the faults that it answers to.
type faultyFeature struct{ name, faults, schema, column, rule string }

var faultyFeatures = []faultyFeature{
	{name: "trigger", faults: "raise drop orphan", schema: `alter table t add foreign key (d) references d initially deferred;
		create trigger judge before insert or update or delete on t for each row execute function judge()`},
	{name: "check on a default", faults: "check", schema: "alter table t add who text default current_user, add check (f !~ 'check' or who = '') not valid"},
	{name: "early", faults: "early", column: `{name: early, sql: "n + ` + unless("early") + `"}`},
	{name: "old", faults: "old", column: `{name: late, sql: "coalesce(old.late, 0) * ` + unless("old") + `"}`},
	{name: "volatile", faults: "volatile", column: `{name: drawn, sql: "0 * random()::int + ` + unless("volatile") + `"}`},
	{name: "volatile cast", faults: "point", column: `{name: spot, sql: "case when src.f ~ 'point' and random() < 2 then 'x' else '(1, 2)' end"}`},
	{name: "volatile and required", faults: "empty", schema: "alter table t alter needed set not null",
		column: `{name: needed, sql: "case when coalesce(src.f, '') !~ 'empty' and random() < 2 then 1 end"}`},
	{name: "once", faults: "once", column: `{name: once, writeOn: Insert, sql: "2 * ` + unless("once") + `"}`},
	{name: "cast", schema: "alter table t alter area type box using null"},
	{name: "created parent", schema: "alter table t add foreign key (p) references p",
		column: "{name: p, lookup: {table: p, match: {code: code}, select: id, onMissing: Create}}"},
	{name: "own table", column: "{name: boss, lookup: {table: t, match: {k: up}, select: k}}"},
	{name: "early rule", faults: "ratio", rule: `{name: ratio, check: "` + unless("ratio") + ` = 1"}`},
	{name: "late rule", faults: "stored", rule: `{name: stored, check: "coalesce(old.n, 0) + ` + unless("stored") + ` > 0"}`},
	{name: "early warning", faults: "odd", rule: `{name: odd, action: Warn, check: "src.f !~ 'odd'"}`},
	{name: "late warning", faults: "warn", rule: `{name: warn, action: Warn, check: "src.f !~ 'warn' or old.n < 0 or coalesce(new.drawn, 0) < 0"}`},
	{name: "late hold", faults: "hold", rule: `{name: hold, action: Hold, check: "src.f !~ 'hold' or coalesce(old.n, 0) + new.drawn < 0"}`},
}

func drawFaultyImport(random *rand.Rand) faultyImport {
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	key, mode := pick("primary", "primary", "indexed", "unindexed", "unindexed", "none"), pick("Chunked", "Chunked", "Atomic", "Exclusive")

	schema := []string{`drop table if exists t, p;
		create table p (id serial primary key, code text unique check (code <> 'bad')); insert into p (code) values ('a');
		create table t (k int, f text, n int, area text, u int, up int, early int, late int, drawn int, spot point, needed int default 1, once int,
			p int, d int, boss int)`}
	manifest := []string{"maxRejects: 100%", "ignoreFields: [code]", "writeMode: " + mode, "emptyCells: " + pick("SetNull", "Keep")}
	features := slices.Clone(faultyFeatures)
	features = append(features, faultyFeature{name: "unique", schema: "alter table t add unique (u) " + pick("", "", "deferrable", "initially deferred")})
	switch key {
	case "primary":
		schema = append(schema, "alter table t add primary key (k)")
		features = append(features, faultyFeature{name: "hierarchy", schema: "alter table t add foreign key (up) references t " + pick("", "initially deferred")})
	case "indexed":
		schema = append(schema, "create index on t (k)")
	}
	if key != "none" {
		manifest = append(manifest, "target: {key: [k]}", pick("operation: Upsert", "operation: Upsert", "operation: Insert", "operation: Update",
			"operation: Replace", "operation: Delete", "operationField: op", "operationField: op"))
	}
	if mode == "Chunked" { // In one transaction, a constraint trigger refuses the whole import.
		features = append(features, faultyFeature{name: "constraint trigger", faults: "commit",
			schema: "create constraint trigger late after insert or update or delete on t initially deferred for each row execute function judge_late()"})
	}
	var faults, rules, alterations []string
	columns := []string{"{name: f, from: f}"}
	// An import with few features takes the fast paths. The trigger is the likeliest, as it causes the most tries.
	share := []float64{0.15, 0.5, 0.5}[random.IntN(3)]
	for _, feature := range features {
		if random.Float64() > share && (feature.name != "trigger" || random.IntN(2) == 0) {
			continue
		}
		faults = append(faults, strings.Fields(feature.faults)...)
		alterations, columns, rules = append(alterations, feature.schema), append(columns, feature.column), append(rules, feature.rule)
	}
	given := func(items []string) []string {
		return slices.DeleteFunc(items, func(item string) bool { return item == "" })
	}
	manifest = append(manifest, "columns: ["+strings.Join(given(columns), ", ")+"]", "rules: ["+strings.Join(given(rules), ", ")+"]")

	density, filled := []float64{0.05, 0.3, 0.8}[random.IntN(3)], []float64{0, 0.5, 0.5, 1}[random.IntN(4)]
	drawFaults := func() (words string) {
		for chance := density; len(faults) > 0 && random.Float64() < chance; chance /= 3 {
			words += pick(faults...) + " "
		}
		return strings.TrimSpace(words)
	}
	size := []int{8, 20, 20, 40}[random.IntN(4)]
	another := func() string { return pick("", "", "", fmt.Sprint(1+random.IntN(size))) }
	header, stored := "k,f,n,area,u,up,code", []string{"null"}
	if slices.Contains(manifest, "operationField: op") {
		header += ",op"
	}
	var lines []string
	for k := 1; k <= size; k++ {
		if random.Float64() < filled {
			schema = append(schema, fmt.Sprintf("insert into t (k, f, n, u, up) values (%d, nullif('%s', ''), 1, %[1]d, %[3]s)", k, drawFaults(), pick("null", "null", pick(stored...))))
			stored = append(stored, fmt.Sprint(k))
		}
		line := []string{fmt.Sprint(k), drawFaults(), pick("1", "1", "2", ""), pick("", "", `"(0,0),(1,1)"`), another(), another(), pick("a", "a", "", "b", "c", fmt.Sprint("p", k))}
		if random.Float64() < density/8 {
			line[3] = "x"
		}
		if random.Float64() < density/8 {
			line[6] = "bad"
		}
		if strings.HasSuffix(header, "op") {
			line = append(line, pick("Upsert", "Upsert", "Insert", "Update", "Replace", "Delete"))
		}
		lines = append(lines, strings.Join(line, ","))
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return faultyImport{strings.Join(append(schema, given(alterations)...), ";\n"), strings.Join(manifest, ", "), append([]string{header}, lines...)}
}

// outcome runs the import on new tables, and lists all that it leaves but the numbers that the server draws.
func (f faultyImport) outcome(w *world, tuning string) []string {
	w.Exec(f.schema)
	w.csv(f.lines...)
	got := w.load("{" + f.manifest + ", " + tuning + "}")
	if got.err != nil {
		w.t.Fatalf("%s\nwith %s: %v", f, tuning, got.err)
	}
	return strings.Split(counts(got.Rows)+"\n"+w.Text(`
		select concat('row ', jsonb_strip_nulls(to_jsonb(t) - 'p'), ' ', code) from t left join p on p.id = t.p
		union all select 'parent ' || code from p
		union all select concat_ws(' ', verdict, line, regexp_replace(convert_from(message, 'UTF8'), 'Failing row.*', ''))
		from longshore.reject, unnest(messages) message where run_id = (select max(id) from longshore.run)
		order by 1`), "\n")
}

// A chunk in which the server refuses a row is tried again and again, in parts. No try may leave a mark on the next.
//
// The cases do not come from rapid: it favours small values, which leaves too few rows and faults to meet.
func TestAnImportWithRefusalsEndsAsItDoesRowByRow(t *testing.T) {
	agreesWithChunksOfOne(newWorld(t, faultySchema), 8, []int{100, 100, 16, 5}, drawFaultyImport, faultyImport.outcome)
}

// agreesWithChunksOfOne draws seeded imports, and asserts that each has one outcome under a drawn tuning and with one row to a chunk.
func agreesWithChunksOfOne(w *world, cases uint64, chunkSizes []int, draw func(*rand.Rand) faultyImport, outcome func(faultyImport, *world, string) []string) {
	w.t.Helper()
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	seed = cmp.Or(seed, rand.Uint64())
	for n := range cases {
		random := rand.New(rand.NewPCG(seed, n))
		f := draw(random)
		run := func(tuning string) []string {
			w.name = fmt.Sprint(n, tuning)
			w.start.Revision = w.name // Within a revision, a table takes the same file once.
			return outcome(f, w, tuning)
		}
		tuning := fmt.Sprintf("threads: %d, chunkSize: %d", 1+random.IntN(3), chunkSizes[random.IntN(len(chunkSizes))])
		if got, want := run(tuning), run("threads: 1, chunkSize: 1"); !slices.Equal(got, want) {
			w.t.Fatalf("RAPID_SEED=%d, case %d\n%s\nonly with %s:\n%s\nonly row by row:\n%s", seed, n, f, tuning, onlyIn(got, want), onlyIn(want, got))
		}
	}
}

func onlyIn(these, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(others, line) }), "\n")
}
