package load_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/progress"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// world is a database and a folder. Its imports read in.csv into table t unless they say otherwise.
type world struct {
	*pgtest.DB
	t   *testing.T
	dir string
	// These are how the next import runs.
	url, name string
	start     ledger.Start
	trial     bool
	assisted  bool
}

func newWorld(t *testing.T, schema string) *world {
	t.Helper()
	t.Parallel()
	db := pgtest.New(t, schema)
	return &world{DB: db, t: t, dir: t.TempDir(), url: db.URL, name: "batch"}
}

// as makes later imports connect as a new role with these grants.
func (w *world) as(grants string) {
	role := w.Name + "_loader"
	w.Exec(fmt.Sprintf("create role %s login; create schema longshore authorization %[1]s;", role) + strings.ReplaceAll(grants, "$role", role))
	w.url = w.URLAs(role)
}

func (w *world) file(name, content string) {
	w.t.Helper()
	path := filepath.Join(w.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		w.t.Fatal(err)
	}
}

// csv writes in.csv.
func (w *world) csv(lines ...string) { w.file("in.csv", strings.Join(lines, "\n")+"\n") }

// numbered writes in.csv with a header and n rows, from a format that takes the row's number.
func (w *world) numbered(header string, n int, format string) {
	lines := []string{header}
	for i := 1; i <= n; i++ {
		lines = append(lines, strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	w.csv(lines...)
}

type result struct {
	v1alpha1.Outcome
	err error
	w   *world
}

func (w *world) load(spec string) result {
	w.t.Helper()
	return w.loadUntil(w.t.Context(), spec)
}

func parse(manifest string) (spec v1alpha1.Import, err error) {
	err = yaml.UnmarshalStrict([]byte(strings.ReplaceAll(manifest, "\t", "  ")), &spec)
	if spec.Source.Path == "" && spec.Source.Query == "" {
		spec.Source.Path = "in.csv"
	}
	if spec.Target.Table == "" {
		spec.Target.Table = "t"
	}
	return spec, err
}

func (w *world) loadUntil(ctx context.Context, manifest string) result {
	spec, err := parse(manifest)
	if err != nil {
		return result{err: err, w: w}
	}
	outcome, err := w.run(ctx, spec)
	return result{outcome, err, w}
}

func (w *world) run(ctx context.Context, spec v1alpha1.Import) (outcome v1alpha1.Outcome, err error) {
	db, err := postgres.Open(ctx, postgres.Config{URL: w.url})
	if err != nil {
		return outcome, err
	}
	defer db.Close()
	run := func(db *postgres.DB) error {
		book, err := ledger.Open(ctx, db)
		if err != nil {
			return err
		}
		start := w.start
		if start.Token == "" {
			start.Token = rand.Text()
		}
		claim, err := book.Claim(ctx, ledger.Name{Kind: v1alpha1.KindImportBatch, Name: w.name}, start)
		if err != nil {
			return err
		}
		outcome, err = load.Run(ctx, load.Request{DB: db, Claim: claim, Spec: spec, Dir: w.dir, Scratch: w.dir, Progress: new(progress.Tracker), Assisted: w.assisted})
		return err
	}
	if w.trial {
		err = db.Trial(ctx, run)
	} else {
		err = run(db)
	}
	return outcome, err
}

func counts(rows *v1alpha1.Rows) string {
	if rows == nil {
		return ""
	}
	var parts []string
	names := strings.Fields("inserted updated unchanged deleted skipped held rejected removed")
	for i, n := range []int64{rows.Inserted, rows.Updated, rows.Unchanged, rows.Deleted, rows.Skipped, rows.Held, rows.Rejected, rows.Removed} {
		if n != 0 {
			parts = append(parts, fmt.Sprint(n, " ", names[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// gives asserts success with these counts.
func (r result) gives(want string) result {
	r.w.t.Helper()
	if r.err != nil {
		r.w.t.Fatalf("the import failed: %v\n%s", r.err, fault.Of(r.err).Detail)
	}
	if got := counts(r.Rows); got != want {
		r.w.t.Fatalf("counts: got %q, want %q\n%s", got, want, r.w.rejects())
	}
	return r
}

func (r result) isAlreadyApplied() {
	r.w.t.Helper()
	if r.err != nil || r.Reason != v1alpha1.ReasonAlreadyApplied || r.Rows.Written() != 0 {
		r.w.t.Fatalf("got %s (%s), %v; want AlreadyApplied", r.Reason, r.Message, r.err)
	}
}

// fails asserts a failure whose message has all these parts.
func (r result) fails(parts ...string) result {
	r.w.t.Helper()
	if r.err == nil {
		r.w.t.Fatalf("the import succeeded (%s); want an error with %q", r.Message, parts)
	}
	for _, part := range parts {
		if !strings.Contains(r.err.Error(), part) {
			r.w.t.Fatalf("got error %q; want it to have %q", r.err, part)
		}
	}
	return r
}

// has asserts a query's rows.
func (w *world) has(query string, rows ...string) {
	w.t.Helper()
	if got, want := w.Text(query), strings.Join(rows, "\n"); got != want {
		w.t.Fatalf("%s\ngot:\n%s\nwant:\n%s", query, got, want)
	}
}

const rejectsQuery = `
	select line || ': ' || (select string_agg(convert_from(m, 'UTF8'), '; ') from unnest(messages) m)
	from longshore.reject where run_id = (select max(id) from longshore.run) order by position`

func (w *world) rejects() string { return w.Text(rejectsQuery) }

// rejected asserts the last run's rejects, as "line: messages".
func (w *world) rejected(rejects ...string) {
	w.t.Helper()
	w.has(rejectsQuery, rejects...)
}

// decide releases or discards all the last run's held rows. choice is SQL.
func (w *world) decide(release bool, choice string) {
	w.Exec(fmt.Sprintf(`
		insert into longshore.decision (step_id, digest, release, choice, decided_by)
		select step_id, digest, %t, %s, 'test' from longshore.reject j join longshore.run r on r.id = j.run_id
		where verdict = 'Held' and r.id = (select max(id) from longshore.run)
		on conflict (step_id, digest) do update set release = excluded.release, decided = default, used = null`, release, choice))
}

// await waits until a query gives true.
func (w *world) await(query string) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); w.Text(query) != "t"; w.Exec("select pg_sleep(0.005)") {
		if time.Now().After(deadline) {
			w.t.Fatalf("never true: %s", query)
		}
	}
}

// awaitBlocked waits until some session waits for a lock that the test's own holds.
func (w *world) awaitBlocked() {
	w.t.Helper()
	w.await("select exists (select from pg_locks where not granted and pg_backend_pid() = any (pg_blocking_pids(pid)))")
}

// background starts an import, and returns a function that waits for it.
func (w *world) background(ctx context.Context, spec string) func() result {
	done, copied := make(chan result), *w
	go func() { done <- copied.loadUntil(ctx, spec) }()
	return func() result { return <-done }
}
