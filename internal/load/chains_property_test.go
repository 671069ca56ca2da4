package load_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// As in a faultyImport, a row names its own faults in column f.
const chainSchema = `
	create function judge() returns trigger language plpgsql as $$
	begin
		if new.f ~ 'raise' then raise 'no %', new.k; end if;
		if new.f ~ 'drop' then return null; end if;
		if new.f ~ 'renumber' and tg_op = 'INSERT' then new.id := -new.id; end if;
		if new.f ~ 'retag' then new.tag := new.tag || '!'; end if;
		new.depth := coalesce((select depth from t where id = new.prev), 0) + 1;
		return new;
	end $$`

var chainFeatures = []faultyFeature{
	{name: "trigger", faults: "raise drop renumber retag", schema: "create trigger judge before insert or update on t for each row execute function judge()"},
	{name: "foreign key", schema: "alter table t add foreign key (prev) references t"},
	{name: "unique", schema: "alter table t add unique (u)"},
	{name: "check on a default", faults: "check", schema: "alter table t add who text default current_user, add check (f !~ 'check' or who = '') not valid"},
	{name: "second lookup", column: "{name: root, lookup: {table: t, match: {tag: up}, select: root, onMissing: SetNull}, default: '5'}"},
	{name: "created parent", column: "{name: p, lookup: {table: p, match: {code: kind}, select: id, onMissing: Create}}"},
	{name: "sql", column: `{name: linked, sql: "prev is not null"}`},
	{name: "rule", faults: "rule", rule: `{name: early, check: "src.f !~ 'rule' or prev is null"}`},
	{name: "late rule", faults: "hold", rule: `{name: late, action: Hold, check: "src.f !~ 'hold' or prev is null or old.n > 1 is true"}`},
	{name: "warning", faults: "warn", rule: `{name: warn, action: Warn, check: "src.f !~ 'warn' or prev is null"}`},
}

func drawChain(random *rand.Rand) faultyImport {
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	schema := []string{`drop table if exists t, p;
		create table p (id serial primary key, code text unique);
		create table t (id serial primary key, k int unique, tag text, prev int, f text, n int, u int, depth int, root int, p int, linked bool)`}
	columns := []string{"{name: f, from: f}", "{name: prev, lookup: {table: t, match: {tag: up}, select: id, onMissing: " + pick("Reject", "SetNull", "SetNull", "Hold") + "}}"}
	manifest := []string{
		"maxRejects: 100%, ignoreFields: [kind], target: {key: [k]}", "writeMode: " + pick("Chunked", "Atomic"), "emptyCells: " + pick("SetNull", "Keep"),
		"operation: " + pick("Insert", "Upsert", "Upsert", "Replace"), "inherit: [" + pick("", "", "{table: t, match: {tag: up}, columns: ['n'], onMissing: Skip}") + "]",
	}
	var faults, rules, alterations []string
	for _, feature := range chainFeatures {
		if random.IntN(2) == 0 {
			faults = append(faults, strings.Fields(feature.faults)...)
			alterations, columns, rules = append(alterations, feature.schema), append(columns, feature.column), append(rules, feature.rule)
		}
	}
	given := func(items []string) []string {
		return slices.DeleteFunc(items, func(item string) bool { return item == "" })
	}
	manifest = append(manifest, "columns: ["+strings.Join(given(columns), ", ")+"]", "rules: ["+strings.Join(given(rules), ", ")+"]")

	const size = 50
	density, filled := []float64{0.02, 0.05, 0.15}[random.IntN(3)], []float64{0, 0.04, 0.1}[random.IntN(3)]
	rarely := func(usual, rare string) string {
		if random.Float64() < density {
			return rare
		}
		return usual
	}
	var lines []string
	for k := 1; k <= size; k++ {
		tag, up := fmt.Sprint("v", k), ""
		if random.Float64() < filled {
			schema = append(schema, fmt.Sprintf("insert into t (k, tag, n, u) values (%d, '%s', %s, %[1]d)", k, pick(tag, tag, "old"+tag), pick("1", "2", "null")))
		}
		if k > 1 {
			up = fmt.Sprint("v", max(1, k-1-random.IntN(5)/4))
		}
		lines = append(lines, strings.Join([]string{
			fmt.Sprint(k), rarely(tag, pick(tag, tag, fmt.Sprint("v", k+1))), up, rarely("-", pick(append(faults, "-")...)),
			pick("", "", "", fmt.Sprint(k)), rarely("", fmt.Sprint(1+random.IntN(size))), rarely("", pick("a", "b", tag)),
		}, ","))
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return faultyImport{strings.Join(append(schema, given(alterations)...), ";\n"), strings.Join(manifest, ", "), append([]string{"k,tag,up,f,n,u,kind"}, lines...)}
}

// A chunk of one row is one level, and so has nothing foreseen.
func TestAChainEndsAsItDoesLevelByLevel(t *testing.T) {
	agreesWithChunksOfOne(newWorld(t, chainSchema), 15, []int{100, 100, 17}, drawChain, func(f faultyImport, w *world, tuning string) []string {
		// Ids differ from run to run, so a row's parent is named by its key.
		rest := slices.DeleteFunc(f.outcome(w, tuning), func(line string) bool { return strings.HasPrefix(line, "row ") })
		return append(rest, strings.Split(w.Text(`
			select concat_ws(' ', jsonb_strip_nulls(to_jsonb(t) - '{id,prev,p}'::text[]), t.prev is null, above.k, p.code)
			from t left join t above on above.id = t.prev left join p on p.id = t.p order by 1`), "\n")...)
	})
}
