package orderby

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		query   string
		// want is the query with the key 1 added, or empty if it has no order.
		want    string
		limited bool
	}{
		{PostgreSQL, "select * from t", "", false},
		{PostgreSQL, "select * from (select * from t order by a) s", "", false},
		{PostgreSQL, "select sum(a) over (order by b), 'order by', $$order by$$ from t -- order by a", "", false},
		{PostgreSQL, "(select a from t order by a) union (select b from u)", "", false},
		{PostgreSQL, "select * from t ORDER /* ) */ BY a desc;", "select * from t ORDER /* ) */ BY a desc , 1", false},
		{PostgreSQL, `select * from t order by "limit", t.offset limit 3`, `select * from t order by "limit", t.offset , 1 limit 3`, true},
		{PostgreSQL, "select * from t order by f(a)limit 3", "select * from t order by f(a) , 1 limit 3", true},
		{PostgreSQL, " ((select * from t order by a)) ", "select * from t order by a , 1", false},
		{PostgreSQL, "select * from t order by a for share", "select * from t order by a , 1 for share", false},
		{PostgreSQL, "table t order by a fetch first row with ties", "table t order by a fetch first row with ties", true},
		{MySQL, "select `order by`, 'it\\'s order by' from t # order by a", "", false},
		{MySQL, "select \"(\" from t order by `limit`", "select \"(\" from t order by `limit` , 1", false},
		{MySQL, "select 1--1 from t order by a limit 2, 3", "select 1--1 from t order by a , 1 limit 2, 3", true},
	} {
		var got string
		var limited bool
		if clause := Find(c.query, c.dialect); clause != nil {
			got = strings.Join(strings.Fields(clause.Then(1)), " ")
			limited = clause.Limited
		}
		if got != c.want || limited != c.limited {
			t.Errorf("%s: got %q, limited %t", c.query, got, limited)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("(select ')' from t order by a -- x\n limit 1)")
	f.Add("select `a` /* ( */ from t order by \"b\" # c")
	f.Fuzz(func(t *testing.T, query string) {
		for _, dialect := range []Dialect{PostgreSQL, MySQL} {
			if clause := Find(query, dialect); clause != nil && !strings.Contains(query, clause.before+clause.after) {
				t.Errorf("the clause %+v is not from the query", clause)
			}
		}
	})
}
