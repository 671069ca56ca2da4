package load_test

import (
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
)

const (
	costs20   = "create table t (id int primary key, price int); insert into t values (1, 20)"
	holdsCuts = "{operation: Upsert, rules: [{name: cut, check: new.price > old.price * 0.8, action: Hold}]}"
)

func TestAReleaseIsUsedOnce(t *testing.T) {
	for _, later := range []string{"510", "20"} {
		t.Run(later, func(t *testing.T) {
			w := newWorld(t, costs20)
			w.csv("id,price", "1,10")
			w.load(holdsCuts).gives("1 held")
			w.decide(true, "null")
			w.trial = true
			w.load(holdsCuts).gives("1 updated")
			w.trial = false
			w.load(holdsCuts).gives("1 updated")
			w.csv("id,price", "1,"+later)
			w.load(holdsCuts).gives("1 updated")
			w.csv("id,price", "1,10")
			w.load(holdsCuts).gives("1 held")
			w.decide(true, "null")
			w.load(holdsCuts).gives("1 updated")
		})
	}
}

func TestAReleaseCoversOnlyTheStoredRowThatWasSeen(t *testing.T) {
	w := newWorld(t, costs20)
	w.csv("id,price", "1,10")
	w.load(holdsCuts).gives("1 held")
	w.decide(true, "null")
	w.Exec("update t set price = 510")
	w.load(holdsCuts).gives("1 held")
	w.has("select price from t", "510")
	w.decide(true, "null")
	w.load(holdsCuts).gives("1 updated")
}

func TestAReleaseLastsUntilItsRowLoads(t *testing.T) {
	w := newWorld(t, "create table t (id int);"+onRows("before insert", "if not exists (table open) then raise 'shut'; end if")+
		"; create table open ()")
	const spec = "{maxRejects: 1, rules: [{name: odd, check: new.id > 1, action: Hold}]}"
	w.csv("id", "1")
	w.load(spec).gives("1 held")
	w.decide(true, "null")
	w.load(spec).gives("1 rejected")
	w.Exec("insert into open default values")
	w.load(spec).gives("1 inserted")
}

func TestRejectsThatFailAgainLeaveTheCountsAsTheyWere(t *testing.T) {
	w := newWorld(t, plain)
	w.csv("id", "1", "2", "x")
	w.load("maxRejects: 1").gives("2 inserted, 1 rejected")
	for _, token := range []string{"second", "third", "third"} {
		w.start.Token = token
		again := w.load("maxRejects: 1").gives("2 inserted, 1 rejected")
		if again.Reason != v1alpha1.ReasonAlreadyApplied || again.Rows.Read != 3 {
			t.Errorf("got %s with %d read", again.Reason, again.Rows.Read)
		}
	}
	w.has("select count(*) from longshore.run where outcome #> '{rows,inserted}' <> '0'", "1")
}
