package statistics_test

import (
	"testing"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/postgres/statistics"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestGather(t *testing.T) {
	db := catalogtest.New(t, `
		create table "Sales" (a int) partition by list (a);
		create table rest partition of "Sales" default;
		insert into "Sales" select generate_series(1, 100);
		create view v as select 1`)
	db.Admin("create table theirs (a int); alter database " + db.Name + " owner to current_user")
	gathered, err := statistics.Gather(t.Context(), db.DB, `"Sales"`)
	if err != nil || gathered.Table != `public."Sales"` || gathered.Time.IsZero() {
		t.Fatalf("%+v, %v", gathered, err)
	}
	if got := db.Text("select string_agg(tablename, ',' order by inherited) from pg_stats where schemaname = 'public'"); got != "rest,Sales" {
		t.Errorf("statistics exist for %s", got)
	}
	for table, reason := range map[string]string{"theirs": fault.PermissionDenied, "v": fault.InvalidSpec, "nothing": fault.TableNotFound} {
		if _, err := statistics.Gather(t.Context(), db.DB, table); err == nil || fault.Of(err).Reason != reason {
			t.Errorf("%s: %v", table, err)
		}
	}
}

func TestWorthwhile(t *testing.T) {
	large := catalog.Table{Analyzed: true, EstimatedRows: 1_000_000}
	for _, c := range []struct {
		table   catalog.Table
		written int64
		want    bool
	}{
		{catalog.Table{}, 1, true},
		{catalog.Table{}, 0, false},
		{catalog.Table{Analyzed: true}, 3, true},
		{catalog.Table{Kind: catalog.View}, 1000, false},
		{large, 20_000, false},
		{large, 200_000, true},
	} {
		if got := statistics.Worthwhile(&c.table, c.written); got != c.want {
			t.Errorf("%+v: %t", c, got)
		}
	}
}
