package step_test

import (
	"strings"
	"testing"
)

func TestAnEditRepeatsNoSQL(t *testing.T) {
	s := newSite(t, "CREATE TABLE price AS SELECT 100 AS p")
	const doubles = `steps: [{name: a, sql: {run: "update price set p = p * 2"}}]`
	s.run(doubles, "^Succeeded Applied")
	s.run(strings.Replace(doubles, "* 2", `*  2 -- for the sale\n`, 1), "^Succeeded AlreadyApplied")
	s.run(doubles, "^Succeeded AlreadyApplied")

	triples := strings.Replace(doubles, "* 2", "* 3", 1)
	s.match(s.obstacles(triples), "has been edited since")
	s.rerun(triples, "^Failed Refused.*has been edited since.*needs another")
	s.run(doubles, "^Succeeded AlreadyApplied")
	s.run(strings.Replace(doubles, "name: a", "name: b", 1), "^Failed Refused.*has run before, as step a")
	s.holds("TABLE price", "200")

	s.run(triples, "^Failed Refused")
	s.rerun(strings.Replace(doubles, "* 2", "* 4", 1), "^Failed Refused")
	s.run(triples, "^Failed Refused")
	s.rerun(triples, "^Succeeded Applied")
	s.rerun(triples, "^Succeeded AlreadyApplied")
	s.run(doubles, "^Failed Refused")
	s.holds("TABLE price", "600")

	s.run(strings.Replace(doubles, `"}`, `", repeatable: true}`, 1), "^Succeeded Applied")
	s.run("revision: two, "+doubles, "^Succeeded Applied")
	s.holds("TABLE price", "2400")
}

func TestTwoStepsMayDoTheSameWork(t *testing.T) {
	s := newSite(t, "CREATE TABLE price AS SELECT 100 AS p")
	s.run(`steps: [{name: a, sql: {run: update price set p = p * 2}}, {name: b, sql: {run: update price set p = p * 2}}]`, "^Succeeded")
	s.holds("TABLE price", "400")
}

func TestAnEditRepeatsNoTruncate(t *testing.T) {
	s := newSite(t, "CREATE TABLE a (); CREATE TABLE b ()")
	s.run("steps: [{name: reset, truncate: {tables: [a]}}]", "^Succeeded")
	s.db.Exec("INSERT INTO a DEFAULT VALUES")
	s.run("steps: [{name: reset, truncate: {tables: [a, b]}}]", "^Failed Refused")
	s.run("steps: [{name: clear, truncate: {tables: [a]}}]", "^Failed Refused")
	s.run("steps: [{name: reset, truncate: {tables: [a]}}]", "^Succeeded AlreadyApplied")
	s.holds("SELECT count(*) FROM a", "1")
}

func TestARerunPassesNoRefusalOfOtherData(t *testing.T) {
	s := newSite(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE log ()")
	const spec = `steps: [
		{name: load, import: {source: {path: a.csv}, target: {table: item}}},
		{name: log, sql: {run: INSERT INTO log DEFAULT VALUES}}]`
	s.file("a.csv", "id\n1\n")
	s.run(spec, "^Succeeded")
	s.file("a.csv", "id\n2\n")
	s.rerun(spec, "^Failed Refused.*step load has written since")
	s.file("a.csv", "id\n3\n")
	s.rerun(spec, "^Failed Refused")
	s.rerun(spec, "^Succeeded")
	s.holds("SELECT count(*) FROM log", "2")
}

func TestANewFileDoesNotJoinTheLastInAStagingTable(t *testing.T) {
	for _, source := range []string{"{path: a.csv}", "{path: '*.csv', files: Each}"} {
		s := newSite(t, "CREATE TABLE stage (id int PRIMARY KEY, delta int); CREATE TABLE stock AS SELECT 0 AS qty")
		spec := `steps: [
			{name: reset, truncate: {tables: [stage]}},
			{name: load, import: {source: ` + source + `, target: {table: stage}}},
			{name: apply, sql: {run: UPDATE stock SET qty = qty + (SELECT sum(delta) FROM stage), repeatable: true}}]`
		s.file("a.csv", "id,delta\n1,x\n")
		s.run(spec, "^Failed TooManyRejects")
		s.file("a.csv", "id,delta\n1,5\n")
		s.run(spec, "^Succeeded")
		s.run(spec, "^Succeeded AlreadyApplied")

		s.file("a.csv", "id,delta\n2,7\n")
		const refusal = "step reset does not empty public.stage again"
		s.match(s.obstacles(spec), refusal)
		s.run(spec, "^Failed Refused.*"+refusal)
		s.holds("TABLE stock", "5")

		spec = "revision: tuesday, " + spec
		s.match(s.obstacles(spec), "^$")
		s.run("mode: Trial, "+spec, "^Succeeded")
		s.run(spec, "^Succeeded")
		s.holds("TABLE stock", "12")
	}
}

func TestACorrectionPassesWhileNothingHasUsedTheStagedRows(t *testing.T) {
	const (
		check = `{name: total, check: {sql: SELECT sum(delta) FROM stage, equals: "12"}}`
		apply = `{name: apply, sql: {run: INSERT INTO stock SELECT delta FROM stage, repeatable: true}}`
		query = `{name: apply, import: {source: {query: SELECT delta AS qty FROM stage}, target: {table: stock}, append: true}}`
	)
	for rest, want := range map[string]string{
		check + ", " + apply: "^Succeeded",
		apply + ", " + check: "^Failed Refused.*does not empty",
		query + ", " + check: "^Failed Refused.*does not empty",
	} {
		s := newSite(t, "CREATE TABLE stage (id int PRIMARY KEY, delta int); CREATE TABLE stock (qty int)")
		spec := `steps: [
			{name: reset, truncate: {tables: [stage]}},
			{name: load, import: {source: {path: a.csv}, target: {table: stage}, maxRejects: 1}}, ` + rest + `]`
		s.file("a.csv", "id,delta\n1,5\n2,x\n")
		s.run(spec, "^Failed CheckFailed")
		s.file("a.csv", "id,delta\n1,5\n2,7\n")
		s.run(spec, want)
		s.file("a.csv", "id,delta\n3,12\n")
		s.run(spec, "^Failed Refused.*does not empty")
	}
}

func TestARerunForAFilePassesNoUnseenRefusalOfTheImport(t *testing.T) {
	s := newSite(t, "CREATE TABLE item (id int PRIMARY KEY)")
	const spec = "steps: [{name: load, import: {source: {path: a.csv}, target: {table: item}}}]"
	s.file("a.csv", "id\n1\n")
	s.run(spec, "^Succeeded")
	for range 2 {
		s.db.Exec("DELETE FROM item")
		s.rerun(spec, "^Failed Refused")
		s.holds("SELECT count(*) FROM item", "0")
		s.rerun(spec, "^Succeeded Applied")
	}
}
