package load_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
)

// assist waits for the leader to offer a share, and writes it.
func (w *world) assist(ctx context.Context, spec v1alpha1.Import, number int) error {
	db, err := postgres.Open(ctx, postgres.Config{URL: w.url})
	if err != nil {
		return err
	}
	defer db.Close()
	book, err := ledger.Open(ctx, db)
	for ticks := time.Tick(time.Millisecond); err == nil; <-ticks {
		var share *ledger.Share
		if share, _, err = book.TakeShare(ctx, ledger.Name{Kind: v1alpha1.KindImportBatch, Name: w.name}, w.start, number); share != nil {
			request := load.Request{DB: db, Claim: share.Claim, Spec: spec, Dir: w.dir, Scratch: w.dir, Progress: new(progress.Tracker), Assisted: true}
			return load.Assist(ctx, request, share)
		}
	}
	return err
}

// holdAt makes the rows that meet a condition wait for a lock. Unlike gated it reads no table, so it allows sharing.
func holdAt(condition string, lock int) string {
	return fmt.Sprintf(`
		create function hold%[2]d() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(%[2]d); return new; end';
		create trigger hold%[2]d before insert on t for each row when (%[1]s) execute function hold%[2]d();
		select pg_advisory_lock(%[2]d);`, condition, lock)
}

func TestPodsShareAnImportAndTheLeaderFinishesWhatTheyLeave(t *testing.T) {
	w := newWorld(t, `create table t (id int check (id <> 50), boss int);`)
	w.numbered("id", 90, "#")
	w.assisted, w.start.Token = true, "job"
	const manifest = "{writeMode: Chunked, workers: 3, threads: 1, chunkSize: 5, maxRejects: 1}"
	spec, err := parse(manifest)
	if err != nil {
		t.Fatal(err)
	}
	w.Exec(holdAt("new.id = 31", 1)) // In the leader's share.
	wait := w.background(t.Context(), manifest)
	if err := w.assist(t.Context(), spec, 1); err != nil {
		t.Fatal(err)
	}
	w.has("select count(*) from t where id % 3 = 2", "29")
	w.Exec("select pg_advisory_unlock(1)") // The third pod never comes.
	wait().gives("89 inserted, 1 rejected")
	w.has("select count(*), count(distinct id) from t", "89|89")
}

func TestAnAssistantCannotCommitOnceItsShareIsTakenBack(t *testing.T) {
	w := newWorld(t, `create table t (id int);`)
	w.numbered("id", 40, "#")
	w.assisted, w.start.Token = true, "job"
	const manifest = "{writeMode: Chunked, workers: 2, threads: 1, chunkSize: 5}"
	spec, err := parse(manifest)
	if err != nil {
		t.Fatal(err)
	}
	// The leader is held in its own share until both assistants have had their turn.
	w.Exec(holdAt("new.id = 1", 2) + holdAt("new.id = 20 and current_setting('application_name') = 'slow'", 1))
	wait := w.background(t.Context(), manifest)
	stale := make(chan error)
	slow := *w
	slow.url += "&application_name=slow"
	go func() { stale <- slow.assist(t.Context(), spec, 1) }()
	w.await("select count(*) = 2 from pg_locks where not granted and pg_backend_pid() = any (pg_blocking_pids(pid))")
	if err := w.assist(t.Context(), spec, 1); err != nil {
		t.Fatal(err)
	}
	w.Exec("select pg_advisory_unlock(1)")
	if err := <-stale; err == nil {
		t.Error("the stale assistant went on")
	}
	w.Exec("select pg_advisory_unlock(2)")
	wait().gives("40 inserted")
	w.has("select count(*) from t", "40")
}
