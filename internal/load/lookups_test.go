package load_test

import (
	"fmt"
	"testing"
)

const stores = `
	create table store (id serial primary key, region text, code int, legacy text, open bool default true);
	insert into store (region, code, legacy, open) values ('N', 1, 'x', true), ('S', 1, 'y', true), (null, 2, 'z', false);
	create table t (id int primary key, store_id int references store)`

func TestCompositeAndChainedLookups(t *testing.T) {
	w := newWorld(t, stores)
	w.csv("id,region,code,old", "1,N,001,", "2,X,9,y", "3,,,", "4,,2,", "5,X,x,z", "6,S,1,x")
	for _, cacheRows := range []int{0, 2, 1000} {
		w.Exec("truncate t")
		w.load(fmt.Sprintf(`{maxRejects: 1, lookupCacheRows: %d, columns: [{name: store_id, lookup: {
			table: store, match: {region: region, code: code}, select: id,
			orElse: [{table: store, match: {legacy: old}, select: id, where: open}]}}]}`, cacheRows)).gives("5 inserted, 1 rejected")
		w.has("select store_id from t order by id", "1", "2", "NULL", "3", "2")
		w.rejected(`6: (code, region) ("x", "X") is not in public.store`)
		w.has("select (report #> '{lookups,0,misses}')::int > 0 from longshore.run order by id desc limit 1", map[bool]string{true: "t", false: "f"}[cacheRows < 3])
	}
}

func byLegacy(options string) string {
	return "{maxRejects: 1, columns: [{name: store_id, lookup: {table: store, match: {legacy: old}, select: id, " + options + "}}]}"
}

func TestOnMissingSetNull(t *testing.T) {
	w := newWorld(t, stores)
	w.csv("id,old", "1,nope")
	w.load(byLegacy("onMissing: SetNull")).gives("1 inserted")
	w.has("table t", "1|NULL")
}

func TestOnMissingCreateMakesEachParentOnce(t *testing.T) {
	w := newWorld(t, stores+"; alter table t add check (id < 20000 or store_id < 0)")
	w.numbered("id,old", 19_999, "#,new")
	w.load(byLegacy("onMissing: Create")).gives("19999 inserted")
	w.csv("id,old", "20000,unwanted")
	w.load(byLegacy("onMissing: Create")).gives("1 rejected")
	w.has("select legacy from store where id > 3", "new")
}

func TestAnAmbiguousMatchIsRejectedOrHeldForAChoice(t *testing.T) {
	w := newWorld(t, stores+"; update store set legacy = 'x'")
	w.csv("id,old", "1,x")
	w.load(byLegacy("")).gives("1 rejected")
	w.rejected(`2: old "x" matches more than one row of public.store`)
	w.load(byLegacy("onAmbiguous: Hold")).gives("1 held")
	w.has("select candidates from longshore.reject where verdict = 'Held'", "{1,2,3}")
	w.load(byLegacy("onAmbiguous: Hold")).isAlreadyApplied()
	w.decide(true, "'2'")
	w.load(byLegacy("onAmbiguous: Hold")).gives("1 inserted")
	w.has("table t", "1|2")
}

func TestARowMayReferToALaterOneByKey(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, boss int references t)")
	w.csv("id,boss", "1,2", "2,3", "3,", "4,4", "5,6", "6,5", "7,99", "8,7", "9,5")
	w.load("chunkSize: 1").fails("2 of 9 rows rejected", "nothing was committed")
	w.load("{chunkSize: 1, maxRejects: 2}").gives("7 inserted, 2 rejected")
	w.rejected(`8: boss "99" is not in public.t`, `9: boss "7" is not in public.t`)
}

func TestARowMayLookUpALaterOne(t *testing.T) {
	w := newWorld(t, "create table t (id serial primary key, code text unique, parent_id int references t)")
	w.csv("code,parent", "leaf,branch", "branch,root", "root,", "ceo,ceo", "a,b", "b,a", "lost,nobody", "found,lost")
	const spec = "{operation: Upsert, chunkSize: 2, maxRejects: 2, columns: [{name: parent_id, lookup: {table: t, match: {code: parent}, select: id}}]}"
	w.load(spec).gives("6 inserted, 2 rejected")
	w.has("select c.code, p.code from t c left join t p on p.id = c.parent_id order by 1", "a|b", "b|a", "branch|root", "ceo|ceo", "leaf|branch", "root|NULL")
	w.start.Revision = "again"
	w.load(spec).gives("6 unchanged, 2 rejected")
}

func TestARowMayReferToAnotherByAGeneratedColumn(t *testing.T) {
	w := newWorld(t, `
		create table t (name text, path text, full_path text generated always as (coalesce(path || '/', '') || name) stored unique,
			id serial primary key, parent_id int references t, unique nulls not distinct (path, name), foreign key (path) references t (full_path))`)
	w.csv("name,path", "Tees,Men/Tops", "Tops,Men", "Men,", "Hats,Kids")
	w.load("{chunkSize: 1, maxRejects: 1}").gives("3 inserted, 1 rejected")
	w.rejected(`5: path "Kids" is not in public.t`)
	w.csv("name,path", "Tops,Women", "Women,", "Tops,Men")
	w.load("{operation: Upsert, columns: [{name: path}, {name: parent_id, lookup: {table: t, match: {full_path: path}, select: id}}]}").gives("2 inserted, 1 updated")
	w.has("select c.full_path, p.full_path from t c join t p on p.id = c.parent_id order by 1", "Men/Tops|Men", "Women/Tops|Women")
}

func TestLookingUpTheOwnIdentityMatchesAgainstProduction(t *testing.T) {
	w := newWorld(t, `
		create table t (id int generated always as identity primary key, email text, name text);
		create table xref (legacy text, id int);
		insert into t (email, name) values ('a@x', 'Ann'), ('b@x', 'Bob'); insert into xref values ('L1', 1)`)
	w.csv("legacy,email,name", "L1,ann@x,Ann", "L2,b@x,Bobby", "L3,c@x,Cy", "L3,c@x,Cy", ",,Di", ",,Di")
	w.load(`{operation: Upsert, columns: [{name: id, lookup: {table: xref, match: {legacy: legacy}, select: id,
		orElse: [{table: t, match: {email: email}, select: id}]}}]}`).gives("3 inserted, 2 updated, 1 skipped")
	w.has("select least(id, 3), email, name from t order by name", "1|ann@x|Ann", "2|b@x|Bobby", "3|c@x|Cy", "3|NULL|Di", "3|NULL|Di")
}

func TestInheritFillsEmptyColumnsInOrder(t *testing.T) {
	w := newWorld(t, `
		create table template (name text, uom text, tax numeric(6,3)); insert into template values ('food', 'kg', 5), ('base', 'each', 25), ('fine', null, 0.125);
		create table t (sku text primary key, uom text default 'none', tax numeric(4,2))`)
	w.csv("sku,tax,first,second", "A,,food,base", "B,1,food,", "C,,,", "D,,fine,base", "E,,gone,")
	w.load(`{maxRejects: 2, inherit: [{table: template, match: {name: first}, columns: [uom, tax]},
		{table: template, match: {name: second}, columns: [uom, tax]}]}`).gives("3 inserted, 2 rejected")
	w.has("table t order by sku", "A|kg|5.00", "B|kg|1.00", "C|none|NULL")
}

func TestChildrenInheritTheValuesThatTheirMasterIsAboutToGet(t *testing.T) {
	w := newWorld(t, "create table t (item text, org text, uom text not null, bin text, primary key (item, org)); insert into t values ('A', 'M', 'old', null)")
	w.csv("item,org,uom,bin", "A,C1,mine,1", "B,C1,,2", "A,M,kg,", "B,M,each,", "Z,C1,x,")
	w.load(`{operation: Upsert, maxRejects: 1, inherit: [{table: t, match: {item: item}, where: "org = 'M'", columns: [uom], override: true}]}`).
		gives("3 inserted, 1 updated, 1 rejected")
	w.has("table t order by 1, 2", "A|C1|kg|1", "A|M|kg|NULL", "B|C1|each|2", "B|M|each|NULL")
}

func TestAChoiceSettlesOnlyTheLookupThatItWasMadeFor(t *testing.T) {
	w := newWorld(t, `create table p (id int, code text); insert into p values (1, 'a'), (2, 'a'), (1, 'b'), (3, 'b');
		create table t (id int primary key, buyer int, payer int)`)
	const spec = `{maxRejects: 1, columns: [{name: buyer, lookup: {table: p, match: {code: buyer}, select: id, onAmbiguous: Hold}},
		{name: payer, lookup: {table: p, match: {code: payer}, select: id, onAmbiguous: Hold}}]}`
	w.csv("id,buyer,payer", "1,a,b")
	w.load(spec).gives("1 held")
	w.decide(true, "'1'")
	w.load(spec).gives("1 rejected")
	w.rejected(`2: payer "b" matches more than one row of public.p, and only one lookup of a row can be settled by a choice`)
}

func TestRepeatsThatWaitForALookupMayDifferInIgnoredFields(t *testing.T) {
	w := newWorld(t, "create table brand (id serial primary key, name text); create table t (id int primary key, brand int references brand)")
	w.csv("id,name,row", "1,x,1", "1,x,2", "2,x,3", "2,y,4")
	w.load(`{maxRejects: 2, ignoreFields: [row], columns: [{name: brand, lookup: {table: brand, match: {name: name}, select: id, onMissing: Create}}]}`).
		gives("1 inserted, 1 skipped, 2 rejected")
}

func TestALookupForNewRowsCreatesNothingForAStoredOne(t *testing.T) {
	const brands = "create table brand (id serial primary key, code text); insert into brand (code) values ('old');"
	const brand = "{name: brand, writeOn: Insert, lookup: {table: brand, match: {code: code}, select: id, onMissing: Create}}"
	const table = "create table t (id int primary key, brand int not null references brand, n int); insert into t values (1, 1, 0)"
	for _, operation := range []string{"Insert", "Upsert"} {
		t.Run(operation, func(t *testing.T) {
			w := newWorld(t, brands+table)
			w.csv("id,code,n", "1,unused,0", "2,new,0")
			w.load("{operation: " + operation + ", columns: [" + brand + "]}").gives("1 inserted, 1 unchanged")
			w.has("select t.id, code from brand left join t on brand = brand.id order by 1", "1|old", "2|new")
		})
	}
	t.Run("SQL sees the stored value", func(t *testing.T) {
		w := newWorld(t, brands+table)
		w.csv("id,code", "1,unused")
		w.load("{operation: Upsert, columns: [" + brand + ", {name: 'n', sql: new.brand * 100}]}").gives("1 updated")
		w.has("select n, (select count(*) from brand) from t", "100|1")
	})
	t.Run("a child", func(t *testing.T) {
		w := newWorld(t, brands+`create table t (id int primary key); insert into t values (1);
			create table line (t_id int references t, no int, brand int references brand, n int, primary key (t_id, no));
			insert into line values (1, 1, 1, 0)`)
		w.csv("id,no,code,n", "1,1,unused,5", "1,2,new,0")
		w.load("{operation: Upsert, groupBy: [id], children: [{name: lines, target: {table: line}, columns: [" + brand + "]}]}").gives("1 updated")
		w.has("select no, code, n from brand left join line on brand = brand.id order by 1", "1|old|5", "2|new|0")
	})
}

func TestASearchByAColumnForNewRowsUpdatesNoStoredRow(t *testing.T) {
	w := newWorld(t, `create table brand (id serial primary key, code text, tax int default 19); insert into brand (code, tax) values ('old', 7);
		create table t (id int primary key, brand int, tax int); insert into t values (1, 1, 7)`)
	w.csv("id,code", "1,unused", "2,new")
	const start = "{operation: Upsert, columns: [{name: brand, writeOn: Insert, lookup: {table: brand, match: {code: code}, select: id, onMissing: Create}}"
	w.load(start + "], inherit: [{table: brand, match: {id: new.brand}, columns: [tax]}]}").fails("matches new.brand, which has writeOn: Insert")
	w.load(start + ", {name: tax, lookup: {table: brand, match: {code: code}, select: tax, onMissing: SetNull}}]}").fails("depending on their order")
	w.load(start + ", {name: tax, writeOn: Insert, lookup: {table: brand, match: {id: new.brand}, select: tax}}]}").gives("1 inserted, 1 unchanged")
	w.has("select t.id, code, t.tax from brand left join t on brand = brand.id order by 1", "1|old|7", "2|new|19")
}
