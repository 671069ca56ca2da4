package worker

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

// A trial runs all its steps on one connection.
func TestASQLStepLeavesNothingOnItsConnection(t *testing.T) {
	db := pgtest.New(t, `
		CREATE FUNCTION log_in() RETURNS void LANGUAGE plpgsql AS $$ BEGIN SET app.who = ana; END $$;
		CREATE FUNCTION move() RETURNS text RETURN set_config('app.tenant', 'theirs', false)`)
	const steps = `
database: {settings: {app.tenant: ours}}
steps:
  - {name: a, sql: {run: "SELECT log_in(), move(); PREPARE p AS SELECT; SET SESSION AUTHORIZATION pg_monitor"}}
  - {name: b, sql: {run: "PREPARE p AS SELECT"}}
  - {name: c, check: {sql: "SELECT concat(current_setting('app.who', true), current_setting('app.tenant'), session_user)", equals: ourspostgres}}`
	for _, mode := range []string{"Trial", "Real"} {
		mustSucceed(t, launch(t, newWorker(t, db), resolve(t, "r", "mode: "+mode+steps), protocol.Start{Token: mode})())
	}
}

func TestASQLStepDoesNotMeddleWithSettingsBeyondItsRole(t *testing.T) {
	db := pgtest.New(t, `
		CREATE FUNCTION quietly() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
			SET LOCAL session_replication_role = replica;
			SET LOCAL session_replication_role = origin;
		END $$;
		CREATE FUNCTION never_called() RETURNS void LANGUAGE plpgsql AS $$ BEGIN SET plpgsql.variable_conflict = use_column; END $$`)
	db.Exec("CREATE ROLE " + db.Name + " LOGIN; CREATE SCHEMA longshore AUTHORIZATION " + db.Name)
	for _, name := range []string{"first", "second"} {
		w := newWorker(t, db)
		w.URL = db.URLAs(db.Name)
		mustSucceed(t, launch(t, w, resolve(t, name, `steps: [{name: a, sql: {run: SELECT quietly()}}]`), protocol.Start{Token: "1"})())
	}
}

func TestSQLThatIsRolledBackLeavesNoSequenceBehindItsRows(t *testing.T) {
	for _, c := range []struct {
		mode, run string
		phase     v1alpha1.Phase
		next      string
	}{
		{"Trial", "SELECT setval('drawn', 1), setval('fresh', 1)", v1alpha1.PhaseSucceeded, "101|200"},
		{"Trial", "SELECT reset_all()", v1alpha1.PhaseSucceeded, "101|200"},
		{"Trial", "SELECT setval('down', -1)", v1alpha1.PhaseSucceeded, "101|200"},
		{"Trial", "SELECT Rewind()", v1alpha1.PhaseSucceeded, "101|200"},
		{"Trial", "SELECT rewind(); SELECT 1 / 0", v1alpha1.PhaseFailed, "101|200"},
		{"Trial", "SELECT rewind(); DROP SEQUENCE fresh; ALTER SEQUENCE drawn RENAME TO other", v1alpha1.PhaseSucceeded, "101|200"},
		{"Real", "SELECT rewind(); SELECT 1 / 0", v1alpha1.PhaseFailed, "101|200"},
		{"Real", "SELECT rewind()", v1alpha1.PhaseSucceeded, "100|200"},
	} {
		db := pgtest.New(t, `
			CREATE SEQUENCE drawn; SELECT setval('drawn', 100); CREATE SEQUENCE fresh START 200;
			CREATE FUNCTION rewind() RETURNS bigint RETURN setval('drawn', 100, false);
			CREATE FUNCTION reset_all() RETURNS bigint RETURN rewind(); CREATE SEQUENCE down INCREMENT -1 START -50`)
		p := resolve(t, "r", `{mode: `+c.mode+`, steps: [{name: a, sql: {run: "`+c.run+`"}}]}`)
		status := launch(t, newWorker(t, db), p, protocol.Start{Token: "1"})()
		if next := db.Text(`SELECT nextval('drawn'), nextval('fresh')`); status.Phase != c.phase || next != c.next || db.Text(`SELECT nextval('down')`) != "-50" {
			t.Errorf("%s %s: the next values are %s after %s: %s", c.mode, c.run, next, status.Phase, status.Message)
		}
	}
}

func TestSettingsUnderComputedNamesEndWithTheirStep(t *testing.T) {
	for _, run := range []string{
		"SELECT set_config('app.' || name, 'theirs', false) FROM unnest(ARRAY['who', 'tenant']) name",
		"DO $$ BEGIN EXECUTE format('SET app.%I = theirs', 'who'); END $$",
		"DECLARE c CURSOR WITH HOLD FOR SELECT; SELECT set_config(name, '1h', false) FROM pg_settings WHERE name = 'transaction_timeout'",
	} {
		db := pgtest.New(t)
		for _, mode := range []string{"Trial", "Real"} {
			mustSucceed(t, launch(t, newWorker(t, db), resolve(t, "r", "mode: "+mode+`
database: {settings: {app.tenant: ours, work_mem: 5MB}}
steps:
  - {name: a, sql: {run: "`+run+`"}}
  - name: b
    check:
      sql: >
        SELECT concat(current_setting('app.who', true), current_setting('app.tenant'), current_setting('work_mem'),
                      nullif(current_setting('transaction_timeout', true), '0'), (SELECT min(name) FROM pg_cursors WHERE is_holdable))
      equals: ours5MB`), protocol.Start{Token: mode})())
		}
	}
}

func TestASQLStepKeepsWhatAPoolerHasSet(t *testing.T) {
	w := newWorker(t, pgtest.New(t))
	p := resolve(t, "r", `{database: {settings: {work_mem: 5MB}}, steps: [{name: a, sql: {run: "SELECT set_config('app' || '.who', 'ana', false)"}}]}`)
	onTheConnection := func(sql string) (text string) {
		err := w.connect(t.Context(), protocol.ForStep(p, p.Steps[0], protocol.Start{}))
		if err == nil {
			err = w.db.Tx(t.Context(), func(tx pgx.Tx) error {
				if _, err := tx.Exec(t.Context(), "COMMIT; BEGIN"); err != nil { // Sheds the local settings.
					return err
				}
				return tx.QueryRow(t.Context(), sql).Scan(&text)
			})
		}
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	onTheConnection("SELECT set_config('search_path', 'pooled', false)")
	mustSucceed(t, launch(t, w, p, protocol.Start{Token: "1"})())
	if got := onTheConnection("SELECT concat(current_setting('search_path'), current_setting('work_mem'), current_setting('app.who'))"); got != "pooled4MB" {
		t.Errorf("the connection has %s", got)
	}
}

func TestAdvisoryLocksEndWithTheirStep(t *testing.T) {
	const lock = "pg_advisory_lock(-7), pg_advisory_lock(-7), pg_advisory_lock_shared(-1, -2)"
	for spec, phase := range map[string]v1alpha1.Phase{
		`steps: [{name: a, sql: {run: "SELECT ` + lock + `"}}]`:                              v1alpha1.PhaseSucceeded,
		`steps: [{name: a, sql: {run: "SELECT ` + lock + `; SELECT 1 / 0"}}]`:                v1alpha1.PhaseFailed,
		`{mode: Trial, steps: [{name: a, sql: {run: "SELECT ` + lock + `"}}]}`:               v1alpha1.PhaseSucceeded,
		`steps: [{name: a, check: {sql: "SELECT 1 FROM pg_advisory_lock(7)", equals: "1"}}]`: v1alpha1.PhaseSucceeded,
	} {
		db := pgtest.New(t)
		status := launch(t, newWorker(t, db), resolve(t, "r", spec), protocol.Start{Token: "1"})()
		held := db.Text(`SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()`)
		if status.Phase != phase || held != "0" {
			t.Errorf("%s: %s locks are held after %s: %s", spec, held, status.Phase, status.Message)
		}
	}
}

func TestASQLStepsAdvisoryLockLastsUntilItsCommit(t *testing.T) {
	db := pgtest.New(t)
	mustSucceed(t, launch(t, newWorker(t, db), resolve(t, "first", `steps: [{name: a, sql: {run: SELECT}}]`), protocol.Start{Token: "1"})())
	db.Exec(`
		CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
		CREATE TRIGGER hold_up AFTER INSERT ON longshore.run EXECUTE FUNCTION hold_up();
		SELECT pg_advisory_lock(1)`)
	wait := launch(t, newWorker(t, db),
		resolve(t, "r", `steps: [{name: a, sql: {run: "SELECT pg_advisory_lock(-7), pg_advisory_lock_shared(-1, -2)"}}]`), protocol.Start{Token: "2"})
	awaitBlocked(t, db)
	if got := db.Text(`SELECT pg_try_advisory_xact_lock_shared(-7), pg_try_advisory_xact_lock(-1, -2), pg_try_advisory_xact_lock_shared(-1, -2)`); got != "f|f|t" {
		t.Errorf("before the commit, others get the locks: %s", got)
	}
	db.Exec(`SELECT pg_advisory_unlock(1)`)
	mustSucceed(t, wait())
}
