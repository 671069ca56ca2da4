package pgtest_test

import (
	"strings"
	"testing"

	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTextTellsNullFromEmpty(t *testing.T) {
	db := pgtest.New(t, `create table t (id int, name text); insert into t values (1, null), (2, ''), (3, 'é')`)
	if got, want := db.Text(`select id, upper(name) from t order by id`), "1|NULL\n2|\n3|É"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := pgtest.New(t).Try(`table t`); err == nil {
		t.Error("a second database has the first one's table")
	}
}

func TestSchemaDumpFollowsOnlyTheUsersSchema(t *testing.T) {
	db := pgtest.New(t, `create table t (id int)`)
	before := db.SchemaDump()
	db.Exec(`create schema longshore; create table longshore.run (id int); insert into t values (1)`)
	if after := db.SchemaDump(); after != before {
		t.Errorf("the dump changed:\n%s", after)
	}
	db.Exec(`create index by_id on t (id)`)
	if !strings.Contains(db.SchemaDump(), "by_id") {
		t.Error("the dump lacks a new index")
	}
}
