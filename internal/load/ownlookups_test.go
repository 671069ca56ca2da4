package load_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// This file has the searches in the target, where the source changes what they find.

func TestALookupSeesWhoElseTheSourceGivesItsValue(t *testing.T) {
	const staff = `create table t (no int primary key, name text %s, boss int); insert into t values (1, 'Ann'), (2, 'Bo'), (3, 'Cy')`
	const spec = "{operation: Upsert, maxRejects: 1, columns: [{name: boss, lookup: {table: t, match: {name: chief}, select: \"no\"}}]}"
	for name, c := range map[string]struct {
		constraint string
		lines      []string
		gives      string
		boss       string
	}{
		"a new namesake":           {"", []string{"4,Ann,", "9,Di,Ann"}, "1 inserted, 1 rejected", ""},
		"a later one":              {"", []string{"9,Di,Ann", "4,Ann,"}, "1 inserted, 1 rejected", ""},
		"a renamed one":            {"", []string{"2,Ann,", "9,Di,Ann"}, "1 updated, 1 rejected", ""},
		"one that is refused":      {"unique", []string{"4,Ann,", "9,Di,Ann"}, "1 inserted, 1 rejected", "1"},
		"a name that is passed on": {"unique", []string{"1,Eve,", "2,Ann,", "9,Di,Ann"}, "1 inserted, 2 updated", "2"},
		"the stored row itself":    {"", []string{"1,Ann,Cy", "9,Di,Ann"}, "1 inserted, 1 updated", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf(staff, c.constraint))
			w.csv(append([]string{"no,name,chief"}, c.lines...)...)
			w.load(spec).gives(c.gives)
			w.has("select coalesce(max(boss)::text, '') from t where no = 9", c.boss)
		})
	}
}

func TestASearchInTheTargetGivesWhatItWouldAfterwards(t *testing.T) {
	const staff = `
		create extension citext;
		create table t (id int primary key, name citext, mail text, live bool, org text default 'x', got text);
		insert into t values (1, 'Ann', 'a@x', true), (2, 'Bo', 'b@x', true), (3, 'Cy', 'c@x', false)`
	lookup := func(search string) string {
		return "{name: got, lookup: {table: t, onMissing: SetNull, " + search + "}}"
	}
	byName := lookup("match: {name: sought}, select: id")
	byLiveName := lookup("match: {name: sought}, where: live, select: id")
	twoWays := lookup("match: {name: sought}, select: id, orElse: [{table: t, match: {mail: other}, select: id}]")
	const lateName = `{name: name, sql: "coalesce(src.called, old.name)"}, `
	for name, c := range map[string]struct {
		columns string
		lines   []string
		got     string
	}{
		"a name that is given up":       {byName, []string{"id,name,sought", "9,Di,Ann", "1,Eve,"}, "NULL"},
		"a name in another case":        {byName, []string{"id,name,sought", "9,Di,ann", "1,Eve,", "4,Ann,"}, "4"},
		"a row that leaves the where":   {byLiveName, []string{"id,name,live,sought", "9,Di,true,Ann", "1,Ann,false,"}, "NULL"},
		"one that enters it, nameless":  {byLiveName, []string{"id,live,sought", "9,true,Cy", "3,true,"}, "3"},
		"a where that the source lacks": {byLiveName, []string{"id,name,sought", "9,Di,Eve", "1,Eve,"}, "1"},
		"a selected value that changes": {lookup("match: {id: sought}, select: mail"), []string{"id,mail,sought", "9,,1", "1,new@x,"}, "new@x"},
		"a value that is handed down":   {lookup("match: {id: sought}, select: got, orElse: [{table: t, match: {id: other}, select: mail}]"), []string{"id,sought,other", "9,3,", "3,2,", "2,,1"}, "a@x"},
		"a new row before the fallback": {twoWays, []string{"id,name,mail,sought,other", "9,Di,,Eve,a@x", "4,Eve,,,"}, "4"},
		"a new row for the fallback":    {twoWays, []string{"id,name,mail,sought,other", "9,Di,,No,e@x", "4,Eve,e@x,,"}, "4"},
		"a name that sql moves":         {lateName + byName, []string{"id,called,sought", "9,Di,Ann", "1,Eve,", "2,Ann,"}, "2"},
		"a default": {
			lookup("match: {name: sought, org: other}, select: id"),
			[]string{"id,name,sought,other", "4,Eve,,", "5,Flo,Eve,x", "9,Di,Flo,x"}, "5",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, staff)
			w.csv(c.lines...)
			if r := w.load("{operation: Upsert, columns: [" + c.columns + "]}"); r.err != nil {
				t.Fatal(r.err)
			}
			w.has("select got from t where id = 9", c.got)
		})
	}
}

func TestARowInheritsFromAParentThatTheSourceDoesNotName(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, dept text); insert into t values (1, 'Ann', 'old'), (2, 'Bo', 'old')")
	w.csv("id,dept,chief", "3,,Bo", "2,,Ann", "1,new,")
	w.load("{operation: Upsert, inherit: [{table: t, match: {name: chief}, columns: [dept]}]}").gives("1 inserted, 2 updated")
	w.has("select distinct dept from t", "new")
}

func TestAMissInAllSearchesIsFoundBeforeAnyWrite(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, name text, mail text, boss int)")
	w.csv("id,name,mail,chief", "1,Ann,a@x,", "2,Bo,b@x,a@x", "3,Cy,c@x,Bo", "4,Di,d@x,nobody")
	w.load(`{chunkSize: 1, columns: [{name: boss, lookup: {table: t, match: {name: chief}, select: id,
		orElse: [{table: t, match: {mail: chief}, select: id}]}}]}`).fails("1 of 4 rows rejected", "nothing was committed")
}

func TestNamesMayChangeHandsInAnyOrder(t *testing.T) {
	const size = 30
	w := newWorld(t, "create table t (id int primary key, name text, live bool, chief text, boss int)")
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		w.Exec("delete from t; insert into t select n, 'n' || n, true, 'n' || n / 2, nullif(n / 2, 0) from generate_series(1, 20) n")
		names := random.Perm(size)
		lines := []string{"id,name,live,chief"}
		for _, i := range random.Perm(size) {
			lines = append(lines, fmt.Sprintf("%d,n%d,%t,n%d", i+1, names[i], random.IntN(5) > 0, random.IntN(size+3)))
		}
		w.csv(lines...)
		r := w.load(fmt.Sprintf(`{operation: Upsert, chunkSize: %d, columns: [{name: chief},
			{name: boss, lookup: {table: t, match: {name: chief}, where: live, select: id, onMissing: SetNull}}]}`, 1+seed*seed))
		if r.err != nil {
			t.Fatal(r.err)
		}
		w.has("select count(*) from t where boss is not distinct from (select id from t other where live and name = t.chief)", fmt.Sprint(size))
	}
}

func TestALookupDoesNotFindARowWhoseDeleteWaits(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, name text, up int references t);
		insert into t values (1, 'Ann', null), (2, 'Bo', 1), (3, 'Cy', 2), (6, 'Eve', 1), (7, 'Flo', 6)`)
	w.csv("op,id,name,parent", "Delete,2,,", "Upsert,3,Cy,Bo", "Upsert,4,Di,Bo", "Delete,6,,", "Upsert,8,Eve,Ann", "Upsert,7,Flo,Eve")
	w.load("{operationField: op, cascade: true, columns: [" + fmt.Sprintf(byParent, ", onMissing: SetNull") + "]}").
		gives("2 inserted, 2 updated, 2 deleted")
	w.has("select id, up from t order by 1", "1|NULL", "3|NULL", "4|NULL", "7|8", "8|1")
}

func TestALookupFindsARowWhoseDeleteIsRefused(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, name text, up int references t);
		insert into t values (1, 'A', null), (2, 'B', 1), (3, 'C', 1), (4, 'D', null), (5, 'E', 4)`)
	w.csv("op,id,name,parent", "Delete,1,,", "Upsert,2,B2,A", "Delete,4,,", "Upsert,5,E,D")
	w.load("{operationField: op, maxRejects: 1, chunkSize: 1, columns: [" + fmt.Sprintf(byParent, ", onMissing: SetNull") + "]}").
		gives("2 updated, 1 deleted, 1 rejected")
	w.has("select name, up from t order by id", "A|NULL", "B2|1", "C|1", "E|NULL")
}

func TestARowThatMatchesItsOwnSearchInheritsFromOthersThatDo(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, family text, unit text); insert into t values (1, 'a', 'kg'), (2, 'b', 'm')")
	w.csv("id,family,unit", "2,b,", "3,a,", "4,c,l", "5,c,", "6,d,", "7,a,")
	w.load("{operation: Upsert, inherit: [{table: t, match: {family: family}, columns: [unit]}]}").gives("5 inserted, 1 updated")
	w.has("select string_agg(concat(id, unit), ' ' order by id) from t", "1kg 2 3kg 4l 5l 6 7kg")
}

func TestALookupFindsNoRowThatACascadeTakes(t *testing.T) {
	w := newWorld(t, `create table t (id int primary key, name text, boss int references t, up int);
		insert into t values (1, 'A', null), (2, 'B', 1), (3, 'C', null)`)
	w.csv("op,id,name,parent", "Delete,1,,", "Upsert,4,D,B", "Upsert,5,E,C")
	w.load("{operationField: op, cascade: true, columns: [" + fmt.Sprintf(byParent, ", onMissing: SetNull") + "]}").gives("2 inserted, 1 deleted")
	w.has("select name, up from t order by id", "C|NULL", "D|NULL", "E|3")
}

func TestASearchByALookupsResultWaitsBesideDeletes(t *testing.T) {
	for name, second := range map[string]string{
		"inherit": "], inherit: [{table: t, match: {id: new.up}, columns: [unit]}]",
		"lookup":  ", {name: above, lookup: {table: t, match: {id: new.up}, select: unit}}]",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "create table t (id int primary key, name text, up int, unit text, above text); insert into t values (1, 'A', null, 'g')")
			w.csv("op,id,name,parent,unit", "Upsert,2,B,A,", "Upsert,1,A,,kg")
			w.load("{operationField: op, columns: [" + fmt.Sprintf(byParent, "") + second + "}").gives("1 inserted, 1 updated")
			w.has("select coalesce(unit, above) from t where id = 2", "kg")
		})
	}
}
