package worker

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestAFrozenWorkersRowLocksDoNotHoldUpItsSuccessor(t *testing.T) {
	db := pgtest.New(t, `CREATE TABLE total AS SELECT 0 AS n`)
	const add = "UPDATE total SET n = n + 1"
	p := resolve(t, "r", `steps: [{name: a, sql: {run: `+add+`}}]`)
	connected, err := postgres.Open(t.Context(), postgres.Config{URL: db.URL + "&application_name=another"})
	if err != nil {
		t.Fatal(err)
	}
	defer connected.Close()
	book, err := ledger.Open(t.Context(), connected)
	if err != nil {
		t.Fatal(err)
	}
	frozen, err := book.Enter(t.Context(), ledger.Name{Kind: p.Kind, Name: "r", Step: "a"}, ledger.Start{})
	if err != nil {
		t.Fatal(err)
	}
	err = frozen.Mark(connected).Tx(t.Context(), func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), add)
		mustSucceed(t, launch(t, newWorker(t, db), p, protocol.Start{Token: "2"})())
		return err
	})
	if got := db.Text(`TABLE total`); err == nil || got != "1" {
		t.Errorf("the total is %s, and the frozen worker's commit gave %v", got, err)
	}
}

func TestAWorkerThatWasTakenOverDoesNotJudgeItsSuccessorsRows(t *testing.T) {
	db := pgtest.New(t, `SELECT pg_advisory_lock(7)`)
	p := resolve(t, "r", `steps: [{name: a, check: {sql: "SELECT 1 FROM pg_advisory_xact_lock(7)", equals: "2"}}]`)
	wait := launch(t, newWorker(t, db), p, protocol.Start{Token: "1"})
	awaitBlocked(t, db)
	db.Exec(`UPDATE longshore.step SET epoch = epoch + 1; SELECT pg_advisory_unlock(7)`)
	if step := wait().Steps[0]; !strings.Contains(step.Message, "taken this step over") {
		t.Errorf("the step ended with: %s", step.Message)
	}
}

func TestAStepDoesNotBuildOnOneThatTheDatabaseLost(t *testing.T) {
	db := pgtest.New(t, `CREATE TABLE log ()`)
	p := resolve(t, "r", `steps: [{name: a, sql: {run: SELECT}}, {name: ok, approval: {}}, {name: b, sql: {run: INSERT INTO log DEFAULT VALUES}}]`)
	w, start := newWorker(t, db), protocol.Start{Token: "1", Run: "1"}
	w.Run(t.Context(), protocol.ForStep(p, p.Steps[0], start))
	db.Exec(`DROP SCHEMA longshore CASCADE`)
	w.Run(t.Context(), protocol.ForStep(p, p.Steps[2], start))
	if b := w.States()["b"]; b.Reason != ledger.CommitsLost || !strings.HasPrefix(b.Message, "step a ") || db.Text(`SELECT count(*) FROM log`) != "0" {
		t.Errorf("the last step ended as %s: %s", b.Reason, b.Message)
	}
}

func TestAFrozenTrialDoesNotHoldUpItsSuccessor(t *testing.T) {
	db := pgtest.New(t, `CREATE TABLE total AS SELECT 0 AS n`, `SELECT pg_advisory_lock(1)`)
	const add = "UPDATE total SET n = n + 1"
	trial := launch(t, newWorker(t, db),
		resolve(t, "r", `{mode: Trial, retries: 0, steps: [{name: a, sql: {run: "`+add+`; SELECT pg_advisory_xact_lock(1)"}}]}`), protocol.Start{Token: "1"})
	awaitBlocked(t, db)
	// From now on its heartbeats count for nothing, as if it sent none.
	db.Exec(`
		CREATE FUNCTION silence() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.expires = '2000-01-01'; RETURN NEW; END $$;
		CREATE TRIGGER silence BEFORE UPDATE ON longshore.lease FOR EACH ROW WHEN (OLD.trial) EXECUTE FUNCTION silence()`)
	mustSucceed(t, launch(t, newWorker(t, db), resolve(t, "r", `steps: [{name: a, sql: {run: `+add+`}}]`), protocol.Start{Token: "2"})())
	if status := trial(); status.Reason != "DatabaseUnreachable" || db.Text(`TABLE total`) != "1" {
		t.Errorf("the trial ended as %s: %s", status.Reason, status.Message)
	}
}
