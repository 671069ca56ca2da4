package step_test

import (
	"fmt"
	"testing"
)

func TestAPlanFailsWhereTheRunDoes(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE item (id int PRIMARY KEY, name text, price numeric);
		CREATE VIEW listed AS TABLE item;
		INSERT INTO item VALUES (1, 'nut', 2)`)
	for step, want := range map[string]string{
		`sql: {run: "UPDATE item SET price = 1;\nUPDATE item SET cost = 1"}`:                `line 2: column "cost"`,
		`sql: {run: "CREATE TABLE made ();\n\nSELEC 1"}`:                                    "line 3: syntax error",
		`sql: {run: "UPDATE item SET"}`:                                                     "syntax error",
		`sql: {run: "DELETE FROM itme"}`:                                                    `"itme" does not exist`,
		`sql: {run: "INSERT INTO item VALUES (2, 'a', now())"}`:                             "is of type numeric",
		`sql: {run: "BEGIN; DELETE FROM item; COMMIT"}`:                                     "one transaction already",
		`sql: {run: VACUUM}`:                                                                "VACUUM cannot",
		`truncate: {tables: [listed]}`:                                                      "is a view",
		`truncate: {tables: [itme]}`:                                                        "does not exist",
		`analyze: {tables: [itme]}`:                                                         "does not exist",
		`check: {sql: "SELECT id, price FROM item", equals: "1"}`:                           "only one column",
		`check: {sql: SELECT sum(price) FROM item, equals: two}`:                            "cannot be read as numeric",
		`check: {sql: SELECT name FROM item, equals: nut, tolerance: "1"}`:                  "tolerance is for numbers",
		`check: {sql: SELECT 1, equalsSql: SELECT cost FROM item}`:                          `column "cost"`,
		`export: {query: "SELECT id, id FROM item", path: out.csv}`:                         `two columns named "id"`,
		`convert: {from: HRK, to: EUR, tables: [{table: item, amounts: [{column: cost}]}]}`: `no column "cost"`,
		`export: {query: TABLE itme, path: out.csv}`:                                        `"itme" does not exist`,
	} {
		spec := "steps: [{name: a, " + step + "}]"
		s.match(s.obstacles(spec), want)
		s.run(spec, "^Failed.*"+want)
	}
}

func TestAPlanPassesWhatTheRunDoes(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE item (id int PRIMARY KEY);
		CREATE SEQUENCE drawn;
		CREATE FUNCTION make() RETURNS void LANGUAGE sql AS 'CREATE TABLE by_function ()'`)
	for i, step := range []string{
		`sql: {run: "CREATE TABLE made (id int); INSERT INTO made VALUES (1)"}`,
		`sql: {run: "SELECT make(); TABLE by_function"}`,
		`sql: {run: "INSERT INTO item VALUES (nextval('drawn'));; (SELECT 1) -- commit; it"}`,
		`sql: {run: "CREATE FUNCTION one() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; END; SELECT one()"}`,
		`sql: {run: "DO $$ BEGIN PERFORM 1; END $$"}`,
		`sql: {run: "-- nothing"}`,
		`check: {sql: SELECT 1 / count(*) FROM item, equalsSql: SELECT 1.0}`,
		`export: {query: TABLE item, path: out.parquet}`,
	} {
		spec := fmt.Sprintf("steps: [{name: s%d, %s}]", i, step)
		s.match(s.obstacles(spec), "^$")
		s.run(spec, "^Succeeded")
	}
	s.holds("TABLE item", "1")
}

func TestAConversionSendsSubscribersNoTableThatTheyLack(t *testing.T) {
	s := newSite(t, "CREATE TABLE item (id int PRIMARY KEY, price numeric(8, 2)); INSERT INTO item VALUES (1, 753.45)")
	s.run("steps: [{name: first, sql: {run: CREATE PUBLICATION everything FOR ALL TABLES}}]", "^Succeeded")
	const spec = "steps: [{name: a, convert: {from: HRK, to: EUR, tables: [{table: item, amounts: [{column: price}]}]}}]"
	s.match(s.obstacles(spec), "publication everything covers schema longshore")
	s.run(spec, "^Failed LedgerPublished")
	s.db.Exec("DROP PUBLICATION everything; CREATE PUBLICATION everything FOR TABLES IN SCHEMA public")
	s.run(spec, "^Succeeded")
}
