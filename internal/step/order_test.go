package step_test

import (
	"regexp"
	"strings"
	"testing"
)

const (
	stockSchema = `CREATE TABLE stock (id int PRIMARY KEY, qty int); INSERT INTO stock VALUES (1, 10);
		CREATE TABLE stage (id int, delta int)`
	loadStage  = `{name: load, import: {source: {path: a.csv}, target: {table: stage}}}`
	addDeltas  = `UPDATE stock SET qty = qty + delta FROM stage WHERE stage.id = stock.id`
	clearStage = `{name: clear, truncate: {tables: [stage]}}`
	doubleQty  = `{name: double, import: {source: {query: "SELECT id, qty * 2 AS qty FROM stock"},
		target: {table: stock}, operation: Update}}`
)

func repeatable(script string) string {
	return `{name: apply, sql: {repeatable: true, run: "` + script + `"}}`
}

func steps(each ...string) string { return "steps: [" + strings.Join(each, ", ") + "]" }

func TestATableThatTheRunEmptiedIsNotLoadedAgain(t *testing.T) {
	for _, spec := range []string{
		steps(loadStage, repeatable(addDeltas), clearStage),
		steps(loadStage, `{name: apply, sql: {run: "`+addDeltas+`"}}`, clearStage),
		steps(clearStage, loadStage, repeatable(addDeltas+"; TRUNCATE stage")),
		steps(loadStage, repeatable(addDeltas+"; DELETE FROM stage")),
	} {
		s := newSite(t, stockSchema)
		s.file("a.csv", "id,delta\n1,5\n")
		s.run(spec, "^Succeeded")
		s.match(s.obstacles(spec), "^$")
		s.run(spec, "^Succeeded AlreadyApplied")
		s.holds("SELECT qty, (SELECT count(*) FROM stage) FROM stock", "15|0")
		s.run("revision: two, "+spec, "^Succeeded")
		s.holds("SELECT qty, (SELECT count(*) FROM stage) FROM stock", "20|0")
	}
}

func TestEachTickLoadsATableThatTheLastEmptied(t *testing.T) {
	s := newSite(t, stockSchema)
	spec := `schedule: "@daily", ` + steps(loadStage, repeatable(addDeltas), clearStage, doubleQty)
	s.file("a.csv", "id,delta\n1,5\n")
	s.run(spec, "^Succeeded")
	s.run(spec, "^Succeeded")
	s.holds("SELECT qty FROM stock", "70")
}

func TestATableThatSomeoneElseEmptiedIsLoadedAgain(t *testing.T) {
	s := newSite(t, stockSchema)
	spec := steps(loadStage, repeatable("UPDATE stage SET delta = -delta"))
	s.file("a.csv", "id,delta\n1,5\n")
	s.run(spec, "^Succeeded")
	s.db.Exec("TRUNCATE stage")
	s.run(spec, "^Succeeded")
	s.holds("TABLE stage", "1|-5")
}

func TestANewFileDoesNotJoinOneThatALaterTruncateLeft(t *testing.T) {
	s := newSite(t, stockSchema, "ALTER TABLE stage ADD PRIMARY KEY (delta)")
	spec := steps(loadStage, repeatable(addDeltas), clearStage)
	s.file("a.csv", "id,delta\n1,5\n")
	s.run(spec, "^Succeeded")
	s.file("a.csv", "id,delta\n1,6\n")
	s.run(spec, "^Succeeded")
	s.file("a.csv", "id,delta\n1,7\n")
	s.run(spec, "^Failed Refused.*step clear does not empty")
	s.holds("SELECT qty FROM stock", "21")
}

func TestSQLIsNotRepeatedOnATableThatTheRunEmptied(t *testing.T) {
	s := newSite(t, stockSchema)
	s.file("a.csv", "id,delta\n1,5\n")
	s.run(steps(loadStage, repeatable(addDeltas), clearStage), "^Succeeded")
	spec := steps(loadStage, repeatable("DELETE FROM stock WHERE id NOT IN (SELECT id FROM stage)"), clearStage)
	s.run(spec, "^Failed Refused.*has emptied public.stage")
	s.holds("TABLE stock", "1|15")
	s.rerun(spec, "^Succeeded")
	s.holds("SELECT count(*) FROM stock", "0")
}

func TestAQueryIsNotRepeatedOnItsOwnResult(t *testing.T) {
	s := newSite(t, stockSchema)
	spec := steps(doubleQty, `{name: total, check: {sql: SELECT count(*) FROM stage, equals: "1"}}`)
	s.run(spec, "^Failed CheckFailed")
	s.run(spec, "^Failed CheckFailed")
	s.db.Exec("INSERT INTO stage DEFAULT VALUES")
	s.rerun(spec, "^Succeeded")
	s.run(spec, "^Failed Refused.*step double may have changed what its query reads")
	s.holds("SELECT qty FROM stock", "20")
	s.rerun(spec, "^Succeeded")
	s.holds("SELECT qty FROM stock", "40")
	s.run("revision: two, "+spec, "^Succeeded")
	s.holds("SELECT qty FROM stock", "80")
}

func TestAnApprovalPassesAfterAQueryOfItsOwnTable(t *testing.T) {
	s := newSite(t, stockSchema)
	spec := steps(doubleQty, `{name: ok, approval: {}}`)
	token := regexp.MustCompile(`ok-[0-9a-f]{12}`).FindString(s.run(spec, "AwaitingApproval").Message)
	s.run("approvals: ["+token+"], "+spec, "^Succeeded")
	s.holds("SELECT qty FROM stock", "20")
}

func TestAQueryIsNotRepeatedOnWhatALaterStepChanged(t *testing.T) {
	const (
		keep    = `{name: keep, import: {source: {query: TABLE price}, target: {table: kept}, operation: Upsert}}`
		convert = `{name: euro, convert: {from: HRK, to: EUR, tables: [{table: price, amounts: [{column: amount}]}]}}`
	)
	for later, want := range map[string]string{
		convert: "^Succeeded",
		`{name: zero, sql: {run: UPDATE price SET amount = 0}}`: "^Failed Refused.*step zero may have changed",
	} {
		s := newSite(t, `CREATE TABLE price (id int PRIMARY KEY, amount numeric(12,2)); INSERT INTO price VALUES (1, 75.35);
			CREATE TABLE kept (LIKE price INCLUDING ALL)`)
		s.run(steps(keep, later), "^Succeeded")
		s.run(steps(keep, later), want)
		s.holds("TABLE kept", "1|75.35")
	}
}

func TestAQueryFollowsWhatAnEarlierStepLoads(t *testing.T) {
	s := newSite(t, stockSchema)
	const set = `{name: set, import: {source: {query: "SELECT id, delta AS qty FROM stage"}, target: {table: stock}, operation: Upsert}}`
	spec := steps(loadStage, set, repeatable("TRUNCATE stage"))
	s.file("a.csv", "id,delta\n1,5\n")
	s.run(spec, "^Succeeded")
	s.file("a.csv", "id,delta\n1,6\n")
	s.run(spec, "^Succeeded")
	s.holds("TABLE stock", "1|6")
}

func TestAnImportRunsAgainWhenAnEarlierOneHasUndoneIt(t *testing.T) {
	const snapshot = ", missingRows: {action: Delete, maxRemoved: 100%}"
	for _, test := range []struct{ first, second, file, ends, want string }{
		{"", "operation: Update", "id,v\n1,fix\n", "^Succeeded", "1|fix 2|b 3|c"},
		{"", "operation: Update, changesOnly: {}", "id,v\n1,fix\n", "^Succeeded", "1|fix 2|b 3|c"},
		{"", "operation: Delete", "id\n2\n", "^Succeeded", "1|a 3|c"},
		{"", "operation: Insert", "id,v\n9,z\n", "^Succeeded", "1|a 2|b 3|c 9|z"},
		{snapshot, "operation: Insert", "id,v\n9,z\n", "^Succeeded", "1|a 2|b 3|c 9|z"},
		{"", `operation: Update, columns: [{name: v, sql: "old.v || src.v"}]`, "id,v\n1,x\n", "^Failed Refused.*twice", "1|a 2|b 3|c"},
	} {
		s := newSite(t, "CREATE TABLE item (id int PRIMARY KEY, v text)")
		spec := steps(
			`{name: items, import: {source: {path: a.csv}, target: {table: item}, operation: Upsert`+test.first+`}}`,
			`{name: fixes, import: {source: {path: b.csv}, target: {table: item}, `+test.second+`}}`)
		s.file("a.csv", "id,v\n1,a\n2,b\n")
		s.file("b.csv", test.file)
		s.run(spec, "^Succeeded")
		s.run(spec, "^Succeeded AlreadyApplied")
		s.file("a.csv", "id,v\n1,a\n2,b\n3,c\n")
		s.run(spec, test.ends)
		s.holds("TABLE item ORDER BY id", test.want)
		s.rerun(spec, "^Succeeded")
		s.run(spec, "^Succeeded AlreadyApplied")
	}
}

func TestEachFileIsAppliedAgainWhenAnEarlierImportHasUndoneThem(t *testing.T) {
	s := newSite(t, "CREATE TABLE item (id int PRIMARY KEY, v text)")
	spec := steps(
		`{name: items, import: {source: {path: a.csv}, target: {table: item}, operation: Upsert}}`,
		`{name: fixes, import: {source: {path: 'fix*.csv', files: Each}, target: {table: item}, operation: Update}}`)
	s.file("a.csv", "id,v\n1,a\n2,b\n")
	s.file("fix1.csv", "id,v\n1,first\n2,first\n")
	s.file("fix2.csv", "id,v\n2,second\n")
	s.run(spec, "^Succeeded")
	s.file("a.csv", "id,v\n1,a\n2,b\n3,c\n")
	s.run(spec, "^Succeeded")
	s.holds("TABLE item ORDER BY id", "1|first 2|second 3|c")
}
