package load_test

import (
	"strings"
	"testing"
)

const hiddenCitext = `
	create schema ext; create extension citext schema ext;
	create table t (code ext.citext primary key, mail ext.citext unique, v int);
	create table child (code ext.citext references t on delete cascade);
	insert into t values ('Ab', 'A@x', 1), ('Cd', null, 1); insert into child values ('AB')`

func TestCitextOutsideTheSearchPath(t *testing.T) {
	w := newWorld(t, hiddenCitext)
	w.csv("code,mail,v", "aB,A@x,2", "ef,a@X,1")
	w.load("{operation: Upsert, maxRejects: 1}").gives("1 updated, 1 rejected")
	w.has("select causes[1] like '%is taken%' from longshore.reject", "t")
	w.csv("code", "ab")
	w.load("{operation: Delete, maxRejects: 1}").gives("1 rejected")
	w.csv("code,into", "ab,Cd")
	w.load("{operation: Merge, merge: {survivor: {code: into}}}").gives("1 deleted")
	w.has("table child", "Cd")
}

func TestTheDatabasesSettingsDoNotChangeTheResult(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, day date, at timestamptz, wait interval, f float8, raw bytea, tags text[], word text, shown text)`)
	for _, setting := range []string{
		"DateStyle = 'German, DMY'", "IntervalStyle = sql_standard", "TimeZone = 'UTC+2'", "extra_float_digits = -3", "bytea_output = escape",
		"standard_conforming_strings = off", "client_encoding = LATIN1", "default_transaction_isolation = serializable", "array_nulls = off",
	} {
		w.Exec("alter database " + w.Name + " set " + setting)
	}
	w.csv("id,day,at,wait,f,raw,tags,word", `1,2025-02-01,2025-02-01 10:00Z,-1 2:00:00,0.30000000000000004,\x00ff,{NULL},č`, "2,,2025-02-01 10:00,,,,,")
	const spec = `
columns: [{name: shown, sql: "concat_ws('\\', new.day, new.wait, new.f, new.raw)"}]
operation: Upsert`
	w.load(spec).gives("2 inserted")
	w.has("select at = '2025-02-01 12:00Z' from t where id = 2", "t")
	w.has("select at = '2025-02-01 10:00Z', tags[1], word, shown from t where id = 1", `t|NULL|č|2025-02-01\-1 days +02:00:00\0.30000000000000004\\x00ff`)
	w.start.Revision = "again"
	w.load(spec).gives("2 unchanged")
}

func TestMoneyRangesAndArraysAreReadLikeTheirElements(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, cash money, days daterange, during tstzrange, dates date[], label name)")
	w.csv("id;cash;days;during;dates;label",
		"1;12,50;[01/02/2025,31/03/2025);[2025-01-01 10:00,);{2025-01-01,NULL};a",
		"2;$1,234.50;empty;;;",
		"3;;;;{2025-01-01 10:00};",
		"4;;;;;"+strings.Repeat("x", 64))
	const spec = "{source: {delimiter: ';', timeZone: Asia/Tokyo}, operation: Upsert, maxRejects: 2}"
	w.load(spec).gives("2 inserted, 2 rejected")
	w.has("select cash::numeric, days, lower(during) at time zone 'UTC', dates from t order by id",
		"12.50|[2025-02-01,2025-03-31)|2025-01-01 01:00:00|{2025-01-01,NULL}", "1234.50|empty|NULL|NULL")
	w.start.Revision = "again"
	w.load(spec).gives("2 unchanged, 2 rejected")
}

func TestALookupByCitextOutsideTheSearchPath(t *testing.T) {
	w := newWorld(t, hiddenCitext+"; create table u (code ext.citext references t, v int)")
	w.csv("code", "aB")
	w.load("{target: {table: u}, columns: [{name: v, lookup: {table: t, match: {code: code}, select: v}}]}").gives("1 inserted")
	w.has("table u", "aB|1")
}
