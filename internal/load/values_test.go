package load_test

import (
	"strings"
	"testing"

	"longshore.dev/longshore/internal/fault"
)

func TestOnlyTheRealHeaderIsDroppedAtAnyChunkSize(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text)")
	w.numbered("id,name", 10, "#,\"Dock #\nGate B\"")
	w.load("chunkSize: 3").gives("10 inserted")
	w.has(`select count(*) from t where name = 'Dock ' || id || E'\nGate B'`, "10")
}

func TestFieldsMatchByNameAndTheRestTakeDefaults(t *testing.T) {
	w := newWorld(t, "create table t (id serial, city text, item_name text)")
	w.csv("Item Name,CITY", "Ana,Split")
	w.load("").gives("1 inserted")
	w.has("table t", "1|Split|Ana")
}

func TestAStrayQuoteRejectsItsRowOnly(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, v text)")
	w.csv("id,v", `1,"a"`, `2,"b"x"`, `3,"c"`)
	w.load("maxRejects: 1").gives("2 inserted, 1 rejected")
	w.has("select line from longshore.reject", "3")
}

func TestEmptyQuotedAndBlankCells(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, v text, n int)")
	w.csv("id,v,n", "1,,", `2,"",""`, `3," "," "`)
	w.load("").gives("3 inserted")
	w.has("select id, quote_nullable(v), n from t order by 1", "1|NULL|NULL", "2|''|NULL", "3|' '|NULL")
}

func TestValuesAreExact(t *testing.T) {
	w := newWorld(t, "create table t (code text, n bigint primary key)")
	w.csv("code,n", "00420,9007199254740993")
	w.load("").gives("1 inserted")
	w.file("in.jsonl", `{"code":"00420","n":9007199254740995}`)
	w.load("source: {path: in.jsonl}").gives("1 inserted")
	w.has("table t order by n", "00420|9007199254740993", "00420|9007199254740995")
}

func TestNothingIsRoundedOrCutUnlessAsked(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, n int, price numeric(10,2), code varchar(10))")
	w.csv("id,n,price,code", "1,12x,,", "2,,1.005,", "3,,,abcdefghijk", "4,1,1.5,ok")
	w.load("maxRejects: 3").gives("1 inserted, 3 rejected")
	for i, column := range []string{`2: n "12x"`, `3: price "1.005"`, `4: code "abcdefghijk"`} {
		if got := strings.Split(w.rejects(), "\n")[i]; !strings.HasPrefix(got, column) {
			t.Errorf("got %q, want it to start with %q", got, column)
		}
	}
	w.load("{maxRejects: 3, columns: [{name: price, round: true}]}").gives("1 inserted, 1 unchanged, 2 rejected")
	w.has("select price from t where id = 2", "1.01")
}

const shop = `
	create table parent (id int primary key);
	insert into parent values (1);
	create table t (id int primary key, parent_id int references parent, day date, qty int check (qty > 0))`

func TestEveryFaultIsFoundBeforeTheFirstCommit(t *testing.T) {
	w := newWorld(t, shop)
	w.csv("id,parent_id,day,qty", "1,1,2025-01-01,1", "2,1,2025-02-30,1", "3,8,,1", "4,1,,1", "5,9,,1", "6,,,1")
	failed := w.load("{chunkSize: 1, maxRejects: 2}").fails("3 of 6 rows rejected", "in.csv:3", "nothing was committed")
	if strings.Contains(failed.Message, "2025-02-30") || !strings.Contains(fault.Of(failed.err).Detail, "2025-02-30") {
		t.Errorf("the value belongs in the detail alone: %q, %q", failed.Message, fault.Of(failed.err).Detail)
	}
	w.has("select count(*) from t", "0")
	w.has("select line, convert_from(cells[2], 'UTF8') from longshore.reject order by 1", "3|1", "4|8", "6|9")

	passed := w.load("maxRejects: 50%").gives("3 inserted, 3 rejected")
	if top := passed.RejectCauses[0]; top.Cause != "parent_id is not in public.parent" || top.Rows != 2 {
		t.Errorf("top cause: %+v", top)
	}
}

func TestARowWithSeveralFaultsIsOneRejectWithEveryReason(t *testing.T) {
	w := newWorld(t, shop)
	w.csv("id,parent_id,qty", ",7,0")
	w.load("maxRejects: 1").gives("1 rejected")
	w.rejected(`2: id is required; qty breaks check constraint t_qty_check; parent_id "7" is not in public.parent`)
}

func TestMistakesInTheManifestNameTheirCause(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, price numeric, name text); create table needy (id int, price int, must int not null)")
	w.csv("id,price", "1,2")
	w.load("target: {table: tt}").fails("tt")
	w.load("source: {path: gone.csv}").fails("gone.csv")
	w.load("target: {table: needy}").fails("column must", "required")
	w.load("columns: [{name: namex, value: x}]").fails("namex", "name")
	w.load("columns: [{name: name, from: prize}]").fails(`no field "prize"`, `"price"`)
	w.load("columns: [{name: price, default: x}]").fails(`column price: default "x"`)
	w.load("rules: [{name: ok, check: 'true'}, {name: odd, check: new.price > nothing}]").fails("rule odd", "nothing")
	w.load("where: src.id > 0").fails("where", "text > integer")
	w.load("source: {expect: {rows: 2}}").fails("has 1 rows", "expect.rows")
	w.csv("id,prize", "1,2")
	w.load("").fails(`"prize" (the nearest is price)`, "ignoreFields")
	w.has("select count(*) from t", "0")
	w.load("ignoreFields: ['pri*']").gives("1 inserted")
}

func TestAColumnsSpellingIsJudgedOverTheWholeFile(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, day date)")
	w.numbered("id,day", 20_000, "#,01/02/2025")
	w.load("").fails("in.csv", `"day"`, "dateFormat")
	for last, want := range map[string]string{"31/01/2025": "2025-02-01", "01/31/2025": "2025-01-02"} {
		w.file("in.csv", "id,day\n"+strings.Repeat("1,01/02/2025\n", 20_000)+"2,"+last+"\n")
		w.Exec("truncate t")
		w.load("").gives("2 inserted, 19999 skipped")
		w.has("select day from t order by id", want, "2025-01-31")
	}
}

func TestALonePointIsNoDecimalWhereCommasMayBe(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, qty numeric, price numeric)")
	for _, content := range []string{"id;qty;price\n1;1.250;7,25\n2;750;3\n", "longshore_line;id;qty;price\n7;1;1.250;3\n"} {
		w.file("in.csv", content)
		w.load("").fails("in.csv", `"qty"`, "decimalSeparator")
	}
	w.file("in.csv", "longshore_line;id;qty;price\n7;1;1.250;7.25\n")
	w.load("").gives("1 inserted")
	w.has("select qty from t", "1.250")
}

func TestARecordTakenForTheHeaderStaysOutOfStatus(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text)")
	w.csv("1,Alice", "2,Bob")
	for _, spec := range []string{"", "columns: [{name: name, from: person}]"} {
		if err := w.load(spec).fails("in.csv", "source.fieldNames").err; strings.Contains(err.Error(), "Alice") {
			t.Error(err)
		}
	}
}

func TestEachFileHasItsOwnHeader(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, a text default 'none', b text); insert into t values (3, 'kept', 'old')")
	w.file("1.csv", "id,a,b\n1,x,y\n")
	w.file("2.csv", "B;ID\nz;2\nnew;3\n")
	w.load("{source: {path: '*.csv'}, operation: Upsert}").gives("2 inserted, 1 updated")
	w.has("table t order by id", "1|x|y", "2|none|z", "3|kept|new")
}

func TestRowsWithNoKeyAreWrittenAsTheyAreReadButCommitOnlyIfAllPass(t *testing.T) {
	w := newWorld(t, "create table t (n int, day date)")
	w.file("in.csv", "n,day\n"+strings.Repeat("1,01/02/2025\n", 30_000)+"x,01/31/2025\n")
	w.load("").fails("1 of 30001 rows rejected", "nothing was committed")
	w.load("maxRejects: 0.001%").fails("1 of 30001 rows rejected", "nothing was committed")
	w.has("select count(*) from t", "0")
	w.load("maxRejects: 0.01%").gives("30000 inserted, 1 rejected")
	w.has("select day, count(*) from t group by day", "2025-01-02|30000")
}

func TestAnEmptyFileOfRecordsLoadsNothing(t *testing.T) {
	w := newWorld(t, plain)
	w.file("in.jsonl", "")
	w.load("{source: {path: in.jsonl}, operation: Upsert}").gives("")
	w.load("{source: {path: in.jsonl}, operation: Upsert, missingRows: {action: Delete}}").fails()
}

func TestAQueryIsASource(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, v text); create table inbox as select 1 as id, '' as v union select 2, null")
	w.load("source: {query: 'select * from inbox order by id;'}").gives("2 inserted")
	w.has("select id, quote_nullable(v) from t order by 1", "1|''", "2|NULL")
}

func TestPartsOfAValueAreNotRounded(t *testing.T) {
	w := newWorld(t, `create domain price as numeric(8,2); create type offer as (name text, amount numeric(8,2));
		create table t (id int primary key, prices price[], best offer)`)
	w.csv("id,prices,best", `1,"{1.5,2.250}","(v1.2,3.10)"`, `2,"{1.005}",`, `3,,"(a,3.999)"`)
	w.load("maxRejects: 2").gives("1 inserted, 2 rejected")
	w.has("select prices::text, best::text from t", "{1.50,2.25}|(v1.2,3.10)")
}

func TestAKeyKeepsItsCaseWhereItsCollationDoes(t *testing.T) {
	w := newWorld(t, `create collation no_accents (provider = icu, locale = 'und-u-ks-level1-kc-true', deterministic = false);
		create table t (code text collate no_accents primary key, v int); insert into t values ('a', 1)`)
	w.csv("code,v", "A,1", "b,1", "B,2")
	w.load("operation: Upsert").gives("3 inserted")
	w.has("select count(*) from t", "4")
}

func TestAnArrayOfNamesIsNotCut(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, a name[], b "char"[])`)
	w.csv("id,a,b", "1,{x},{y}", "2,{"+strings.Repeat("x", 64)+"},{y}", "3,{x},{yy}")
	w.load("maxRejects: 2").gives("1 inserted, 2 rejected")
	w.has("select id from t", "1")
}

func TestDatesWithinAValueFollowTheManifest(t *testing.T) {
	w := newWorld(t, `create domain day as date; create type stay as (gone int, guest text, arrives timestamptz, nights daterange, paid day[], fee money);
		alter type stay drop attribute gone; create type days as range (subtype = day);
		create table t (id int primary key, one stay, many stay[], spans daterange[], own days, owns days_multirange, opens timetz)`)
	const stay = `("01/02/2025, ""A""",01/02/2025 10:00,"[01/02/2025,03/02/2025)","{01/02/2025,NULL}",1.5)`
	w.file("in.csv", "id|one|many|spans|own|owns|opens\n"+
		`1|`+stay+`|{"(,01/02/2025,empty,,)"}|{"[01/02/2025,)",NULL}|[01/02/2025,]|{[01/02/2025,03/02/2025), empty}|10:00`+"\n")
	w.load("source: {delimiter: '|'}").fails("dateFormat")
	const spec = "{source: {delimiter: '|', dateFormat: DD/MM/YYYY, timeZone: Asia/Tokyo}, operation: Upsert}"
	w.load(spec).gives("1 inserted")
	w.has("select (one).guest, ((one).arrives at time zone 'UTC')::text, (one).nights::text, (one).paid::text, (one).fee::numeric::text from t",
		`01/02/2025, "A"|2025-02-01 01:00:00|[2025-02-01,2025-02-03)|{2025-02-01,NULL}|1.50`)
	w.has("select ((many[1]).arrives at time zone 'UTC')::text, spans::text, own::text, owns::text, opens::text from t",
		`2025-01-31 15:00:00|{"[2025-02-01,)",NULL}|[2025-02-01,)|{[2025-02-01,2025-02-03)}|10:00:00+09`)
	w.load("{source: {query: table t}, operation: Upsert}").gives("1 unchanged")
}

func TestATimeWithNoOffsetIsRejectedWhereTheZoneHasTwo(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, opens timetz)")
	w.csv("id,opens", "1,10:00", "2,3:04 PM -3:30")
	w.load("{source: {timeZone: Europe/Zagreb}, maxRejects: 1}").gives("1 inserted, 1 rejected")
	w.has("select opens::text from t", "15:04:00-03:30")
}

func TestIntervalsWithinAValueKeepTheirUnits(t *testing.T) {
	w := newWorld(t, `create type terms as (y interval year, ym interval year to month, d interval day, h interval day to hour, m interval minute, s interval day to second);
		create table t (id int primary key, p terms)`)
	w.file("in.csv", "id;p\n1;(14 mons,,,,,)\n2;(,1 day,,,,)\n3;(,,1.5 days,,,)\n4;(,,,1:30,,)\n5;(,,,,1:30:10,)\n"+
		"6;(2,1 year 2 months,0,1 day 2:00,1:30,0:00:01.5)\n")
	w.load("maxRejects: 5").gives("1 inserted, 5 rejected")
	w.load("{source: {query: table t}, operation: Upsert}").gives("1 unchanged")
}

func TestFieldsOfACompositeAreNotCut(t *testing.T) {
	w := newWorld(t, `create type part as (a name, b varchar(2), c date, d interval(0), e numeric(4,1), f text);
		create table t (id int primary key, p part)`)
	w.file("in.csv", "id;p\n1;("+strings.Repeat("x", 64)+",,,,,)\n2;(,ab ,,,,)\n3;(,,2025-01-31 10:00,,,)\n4;(,,,1.5 s,,)\n5;(,,,,125e-2,)\n"+
		"6;(x,ab,2025-01-31,1.5 days,1.50,1.25)\n")
	w.load("maxRejects: 5").gives("1 inserted, 5 rejected")
	w.has("select p::text from t", `(x,ab,2025-01-31,"1 day 12:00:00",1.5,1.25)`)
}
