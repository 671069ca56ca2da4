package load_test

import "testing"

func TestAColumnHasItsOwnSpelling(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, born date, day date, code text, amount numeric, rate numeric)")
	w.csv("id;born;day;code;amount;rate", "1;16-JUL-68;01/02/2025;00000000;1.200;1.200", "2;;00000000;;;")
	w.load(`
source: {dateFormat: MM/DD/YYYY, decimalSeparator: ","}
columns:
  - {name: born, dateFormat: DD-MON-YY, twoDigitYearsFrom: 1930}
  - {name: day, dateFormat: DD/MM/YYYY, nullValues: ["00000000"]}
  - {name: rate, decimalSeparator: "."}`).gives("2 inserted")
	w.has("select * from t order by id", "1|1968-07-16|2025-02-01|00000000|1200|1.200", "2|NULL|NULL|NULL|NULL|NULL")
}

func TestACastMayNotIgnoreAColumnsSpelling(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, day date)")
	w.csv("id,day", "1,03/04/2025")
	w.load(`{source: {dateFormat: MM/DD/YYYY}, columns: [{name: day, dateFormat: DD/MM/YYYY}], where: "src.day::date > '2025-04-01'"}`).fails("to_date")
}

func TestAMapTranslatesCodes(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, blocked bool, status text)")
	w.csv("id,blocked,status", "1,X,01", "2,, 02 ", "3,X,03", "4,,", "5,,09")
	w.file("codes.csv", "old;new\n01;open\n02;wrong\n09;\n")
	const spec = `
operation: Upsert
maxRejects: 1
columns:
  - {name: blocked, map: {X: "true", "": "false"}}
  - {name: status, mapFile: codes.csv, map: {"02": closed}}`
	w.load(spec).gives("4 inserted, 1 rejected")
	w.has("select * from t order by id", "1|t|open", "2|f|closed", "4|f|NULL", "5|f|NULL")
	w.has("select causes[1] from longshore.reject", "status is not in its map")

	w.file("codes.csv", "old;new\n01;open\n03;held\n09;\n")
	w.load(spec).gives("1 inserted, 4 unchanged")
	w.file("codes.csv", "old;new\n01;open\n01;held\n")
	w.load(spec).fails("codes.csv:3", "another value")
	w.load(`{columns: [{name: blocked, map: {X: maybe}}]}`).fails("a value in its map is not true or false")
}

func TestAnUnmappedCodeIsNotAMissingRow(t *testing.T) {
	w := newWorld(t, `create table unit (id int primary key, code text); insert into unit values (7, 'kg');
		create table t (id int primary key, unit int)`)
	w.csv("id,uom", "1,KGM", "2,LBR", "3,-")
	w.load(`
maxRejects: 1
columns:
  - {name: unit, map: {KGM: kg}, nullValues: ["-"], lookup: {table: unit, match: {code: uom}, select: id, onMissing: SetNull}}`).
		gives("2 inserted, 1 rejected")
	w.has("select * from t order by id", "1|7", "3|NULL")
}

func TestALookupMatchesAnExpressionAndCreateFillsTheRest(t *testing.T) {
	w := newWorld(t, `create table brand (id serial primary key, code text not null, rank int, origin text not null);
		insert into brand (code, origin) values ('ACME', 'old');
		create table t (id int primary key, brand int references brand)`)
	w.csv("id,maker,rank", "1,Acme,x", "2,Zed,2", "3,ZED,3", "4,Bad,y")
	w.load(`
maxRejects: 1
fields: [{name: folded, sql: lower(src.maker)}]
columns:
  - name: brand
    lookup:
      table: brand
      match: {lower(code): folded}
      select: id
      onMissing: Create
      create: [{name: code, from: maker}, {name: rank}, {name: origin, value: feed}]`).gives("3 inserted, 1 rejected")
	w.has("select t.id, code, rank, origin from t right join brand b on b.id = brand order by 1", "1|ACME|NULL|old", "2|Zed|2|feed", "3|Zed|2|feed")
}

func TestAnExpressionFindsARowOfTheSameSource(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, code text, parent int)")
	w.csv("id,code,above", "1,Child,top", "2,TOP,")
	w.load(`columns: [{name: parent, lookup: {table: t, match: {lower(code): above}, select: id}}]`).gives("2 inserted")
	w.has("select parent from t where id = 1", "2")
}

func TestMissingRowsAreStampedOnce(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, gone timestamptz, valid_to date default 'infinity', misses int default 0);
		insert into t (id, gone) values (1, null), (2, null), (3, '2020-01-01')`)
	w.csv("id", "1")
	w.load(`{operation: Upsert, missingRows: {action: Update, set: {gone: now()}, maxRemoved: 9}}`)
	w.has("select id, gone > '2021-01-01' from t order by id", "1|NULL", "2|t", "3|f")
	const spec = `{operation: Upsert, missingRows: {action: Update, set: {valid_to: current_date, misses: (old.misses + 1)}, maxRemoved: 9}}`
	w.load(spec)
	w.start.Revision = "again"
	w.load(spec)
	w.has("select id, isfinite(valid_to), misses from t order by id", "1|f|0", "2|t|1", "3|t|1")
}
