package sequence_test

import (
	"math"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/postgres/sequence"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var column = &catalog.Column{Name: "id", Sequence: "s"}

// eachRole runs a test on a sequence that the role owns, and on one that it may only use.
func eachRole(t *testing.T, test func(t *testing.T, db *catalogtest.Database, create func(options string))) {
	for name, rights := range map[string]string{"owner": "alter sequence s owner to ", "user": "grant usage on s to "} {
		t.Run(name, func(t *testing.T) {
			db := catalogtest.New(t, "")
			test(t, db, func(options string) {
				db.Admin("drop sequence if exists s; create sequence s " + options + ";" + rights + db.Role)
			})
		})
	}
}

func TestAdvance(t *testing.T) {
	eachRole(t, func(t *testing.T, db *catalogtest.Database, create func(string)) {
		for _, c := range []struct {
			options string
			highest int64
			next    string
		}{
			{"", 90, "91"},
			{"", 1, "2"},
			{"start 1 increment 10", 90, "91"},
			{"start 1 increment 10", 91, "101"},
			{"; select setval('s', 500)", 90, "501"},
			{"; select setval('s', 90)", 90, "91"},
			{"increment -1", 90, "-1"},
			{"minvalue -10", -5, "-4"},
		} {
			create(c.options)
			if err := sequence.Advance(t.Context(), db.DB, column, c.highest); err != nil {
				t.Fatal(err)
			}
			if got := db.Text("select nextval('s')"); got != c.next {
				t.Errorf("%+v: next is %s", c, got)
			}
		}
	})
}

func TestATrialLeavesNoTrace(t *testing.T) {
	eachRole(t, func(t *testing.T, db *catalogtest.Database, create func(string)) {
		create("")
		if err := db.DB.Trial(t.Context(), func(trial *postgres.DB) error { return sequence.Advance(t.Context(), trial, column, 90) }); err != nil {
			t.Fatal(err)
		}
		if got := db.Text("select nextval('s')"); got != "1" {
			t.Errorf("next is %s", got)
		}
	})
}

func TestLaterStepsOfATrialSeeTheMove(t *testing.T) {
	db := catalogtest.New(t, "create sequence s")
	var seen string
	err := db.DB.Trial(t.Context(), func(trial *postgres.DB) error {
		if err := sequence.Advance(t.Context(), trial, column, 9e15); err != nil {
			return err
		}
		return trial.Tx(t.Context(), func(tx pgx.Tx) error {
			return tx.QueryRow(t.Context(), "select nextval('s') || ' ' || current_setting('lock_timeout')").Scan(&seen)
		})
	})
	if err != nil || seen != "9000000000000001 0" {
		t.Errorf("%q, %v", seen, err)
	}
}

func TestAnOpenTransactionIsNotInTheWay(t *testing.T) {
	db := catalogtest.New(t, "create sequence s")
	db.Exec("begin; select nextval('s')")
	if err := sequence.Advance(t.Context(), db.DB, column, 90); err != nil {
		t.Fatal(err)
	}
	if got := db.Text("select nextval('s')"); got != "91" {
		t.Errorf("next is %s", got)
	}
}

func TestALiveSequenceNeverMovesBack(t *testing.T) {
	eachRole(t, func(t *testing.T, db *catalogtest.Database, create func(string)) {
		create("")
		db.Exec("create table t (id int8 primary key default nextval('s'))")
		var application errgroup.Group
		application.Go(func() (err error) {
			for i := 0; i < 300 && err == nil; i++ {
				_, err = db.Try("insert into t select from generate_series(1, 5)")
			}
			return err
		})
		for mark := range int64(100) {
			if err := sequence.Advance(t.Context(), db.DB, column, mark*20); err != nil {
				t.Error(err)
			}
		}
		if err := application.Wait(); err != nil {
			t.Error(err)
		}
	})
}

func TestRefusalsNameTheWayForward(t *testing.T) {
	db := catalogtest.New(t, "")
	for setup, want := range map[string]string{
		"":                             "GRANT USAGE ON SEQUENCE s",
		"; grant usage on s to public": "have its owner run",
		"maxvalue 100; alter sequence s owner to " + db.Role: "raise its MAXVALUE",
	} {
		db.Admin("drop sequence if exists s; create sequence s " + setup)
		if err := sequence.Advance(t.Context(), db.DB, column, math.MaxInt64-1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", setup, err)
		}
	}
}

func TestTheRightToUpdateIsEnoughToDraw(t *testing.T) {
	for _, rights := range []string{"update", "select, update"} {
		db := catalogtest.New(t, "")
		db.Admin("create sequence s; grant " + rights + " on s to " + db.Role)
		if err := sequence.Advance(t.Context(), db.DB, column, 90); err != nil {
			t.Fatal(err)
		}
		if got := db.Text("select n between 91 and 92 from nextval('s') n"); got != "t" {
			t.Errorf("with %s, the next value is not just past 90", rights)
		}
	}
}

func TestValuesThatASessionHasCachedAreNotGivenOut(t *testing.T) {
	db := catalogtest.New(t, "create sequence s cache 20; select nextval('s')")
	if err := sequence.Advance(t.Context(), db.DB, column, 10); err != nil {
		t.Fatal(err)
	}
	if got := db.Text("select nextval('s')"); got != "21" {
		t.Errorf("next is %s", got)
	}
}
