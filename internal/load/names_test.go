package load_test

import (
	"strings"
	"testing"
)

func TestAKeyWordDoesNotUseAFieldOfItsName(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, changed date)")
	w.csv("id,changed,DESC", "1,2025-01-01,old", "1,2025-02-01,new")
	w.load("{duplicates: First, duplicatesOrderBy: src.changed desc}").fails(`no column for field "DESC"`)
	w.load("{duplicates: First, duplicatesOrderBy: src.changed desc, ignoreFields: [DESC]}").gives("1 inserted, 1 skipped")
	w.has("table t", "1|2025-02-01")
}

func TestARuleComparesWholeRows(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, n int); insert into t values (1, 1)")
	w.csv("id,n", "1,2", "2,2")
	w.load("{operation: Upsert, rules: [{name: differs, check: new IS DISTINCT FROM old}]}").gives("1 inserted, 1 updated")
	w.csv("id,n", "1,3")
	w.load("{operation: Upsert, maxRejects: 1, rules: [{name: same, check: new IS NOT DISTINCT FROM old}]}").gives("1 rejected")
}

func TestACastInSQLNeverReadsADateInAnotherOrder(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, d date)")
	w.csv("id,d", "1,03/04/2025")
	const dayFirst = "source: {dateFormat: DD/MM/YYYY}\n"
	w.load(dayFirst+"where: src.d::date >= '2025-04-01'").fails("where", "to_date", "DD/MM/YYYY")
	w.load(dayFirst+"columns: [{name: d, sql: src.d::date + 1}]").fails("column d", "to_date")
	w.load(dayFirst + "where: to_date(src.d, 'DD/MM/YYYY') >= '2025-04-01'").gives("1 inserted")
	w.has("table t", "1|2025-04-03")

	w.csv("id,d", "2,2025-04-03")
	w.load(dayFirst + "columns: [{name: d, sql: src.d::date + 1}]").gives("1 inserted")
	w.has("select d from t where id = 2", "2025-04-04")
}

func TestALookupThatFailsIsNoMiss(t *testing.T) {
	w := newWorld(t, `
		create table legacy (id int, no text); insert into legacy values (7, '1'), (8, 'n/a');
		create view numbered as select no::int as no, id from legacy;
		create table t (id int primary key, legacy int); insert into t values (1, 7)`)
	w.csv("id,no", "1,1")
	w.load(`{operation: Upsert, maxRejects: 1,
		columns: [{name: legacy, lookup: {table: numbered, match: {"no": "no"}, select: id, onMissing: SetNull}}]}`).
		fails("the lookup in public.numbered failed")
	w.has("table t", "1|7")
}

// These are the names that Longshore's own statements give to columns and relations.
var ownNames = strings.Fields("_i _u _t _v _x _h _p _p0 _e0 _o0 _m0 _s0 _v0 _place _old _at _tid _table _turn _was child parent moved")

func TestColumnsMayHaveTheNamesThatLongshoreUses(t *testing.T) {
	columns := strings.Join(ownNames, " int, ") + " int"
	w := newWorld(t, `
		create table t (id int primary key, code text unique, up int references t, `+columns+`);
		create table line (t int references t, `+columns+`, unique (t, _i, _turn, _was))`)
	rows := func(lines ...string) {
		for i := range lines {
			lines[i] += strings.Repeat(lines[i][len(lines[i])-2:], len(ownNames)-1)
		}
		w.csv(append([]string{"id,code,boss," + strings.Join(ownNames, ",")}, lines...)...)
	}
	const upsert = `
operation: Upsert
columns: [{name: up, lookup: {table: t, match: {code: boss}, select: id}}]
rules: [{name: grows, check: new._v >= old._v and _i >= old._i}]
`
	rows("1,a,,1", "2,b,a,1", "3,c,a,1", "4,d,,1", "5,e,,1")
	w.load(upsert).gives("5 inserted")
	rows("1,a,,2", "2,b,a,2", "3,c,a,1", "4,d,,1")
	w.load(upsert + "missingRows: {action: Delete, maxRemoved: 1}").gives("2 updated, 2 unchanged, 1 removed")
	w.has("select _i, _v, _t from t where id = 2", "2|2|2")

	w.Exec("insert into line (t, _i, _turn, _was) values (2, 1, 1, 1), (3, 1, 1, 1), (3, 2, 1, 1), (4, 1, 1, 1)")
	w.csv("id,keep", "3,2")
	w.load("{operation: Merge, merge: {survivor: {id: keep}, onConflict: Delete}}").gives("1 deleted")
	w.csv("id", "4")
	w.load("{operation: Delete, cascade: true}").gives("1 deleted")
	w.has("select t, _i from line order by 2", "2|1", "2|2")
}
