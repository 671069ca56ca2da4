package load_test

import "testing"

const changesOnly = "{operation: Upsert, changesOnly: {}}"

func TestChangesOnlyAppliesACellThatIsNowReadOtherwise(t *testing.T) {
	for _, c := range []struct{ column, cell, first, second, want string }{
		{"date", "01/02/2025", "31/01/2025", "01/31/2025", "2025-01-02"},
		{"numeric", "1.234", "3.5", `"3,5"`, "1234"},
		{"numeric", `"1,234"`, `"3,5"`, "3.5", "1234"},
	} {
		t.Run(c.cell, func(t *testing.T) {
			w := newWorld(t, "create table t (id int primary key, v "+c.column+")")
			w.csv("id,v", "1,"+c.cell, "2,"+c.first)
			w.load(changesOnly).gives("2 inserted")
			w.csv("id,v", "2,"+c.second) // The spelling changes on a day when the row is not sent.
			w.load(changesOnly).gives("1 unchanged")
			w.csv("id,v", "1,"+c.cell, "2,"+c.second)
			w.load(changesOnly).gives("1 updated, 1 unchanged")
			w.has("select v::text from t where id = 1", c.want)

			w.Exec("update t set v = null")
			w.csv("v,id", c.cell+",1", c.second+",2")
			w.load(changesOnly).gives("2 unchanged")
		})
	}
}

// A text column leaves entries with no reading, as ledger format 1 has them for any column.
func TestChangesOnlyJudgesEntriesWithNoReadingByTheLastRun(t *testing.T) {
	loaded := func(t *testing.T) *world {
		w := newWorld(t, "create table t (id int primary key, d text)")
		w.csv("id,d", "1,01/02/2025", "2,31/01/2025")
		w.load(changesOnly).gives("2 inserted")
		w.Exec(`alter table t drop d, add d date;
			update longshore.run set report = report || '{"inferred": {"old.csv: d": "day before month"}}'`)
		return w
	}
	t.Run("the same spelling", func(t *testing.T) {
		w := loaded(t)
		w.csv("id,d", "2,31/01/2025", "1,01/02/2025")
		w.load(changesOnly).gives("2 unchanged")
	})
	t.Run("another spelling", func(t *testing.T) {
		w := loaded(t)
		w.csv("id,d", "1,01/02/2025", "2,01/31/2025")
		w.load(changesOnly).gives("2 updated")
		w.has("select d::text from t order by id", "2025-01-02", "2025-01-31")
	})
}
