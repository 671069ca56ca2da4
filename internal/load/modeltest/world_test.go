package modeltest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/progress"
)

// world is one database, in which case after case is set up. Longshore connects as the role loader.
type world struct {
	*pgtest.DB
	t      *testing.T
	dir    string
	loader *postgres.DB
	// version is the server's. In some cases the loader takes it for an older one.
	version int
	// name is that of the case's resource in the ledger.
	name          string
	sequenceStart int
	// inTurn says that the oracle has written each row of the current file in its turn.
	inTurn bool
	// taken counts the runs that took each shortcut.
	taken map[strategy.Shortcut]int
	// before holds the tables as each of the case's runs found them, by its ID. undos counts the undos that left no row.
	before map[string][]string
	undos  int
	// shares counts those that a second worker has written.
	shares int
}

const fixtures = `
	create role loader login;
	create schema longshore authorization loader;
	create schema shared;
	grant usage on schema shared to public;
	create extension citext schema shared;
	create collation shared.loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
	alter role loader set search_path = public, shared;
	set search_path = public, shared;
	set client_min_messages = warning`

func newWorld(t *testing.T) *world {
	w := &world{DB: pgtest.New(t, fixtures), t: t, dir: t.TempDir(), taken: map[strategy.Shortcut]int{}}
	w.installOracle()
	var err error
	w.loader, err = postgres.Open(t.Context(), postgres.Config{URL: w.URLAs("loader")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.loader.Close)
	w.version = w.loader.Version
	if _, err := ledger.Open(t.Context(), w.loader); err != nil {
		t.Fatal(err)
	}
	w.Exec(`create trigger interrupt after insert on longshore.checkpoint execute function oracle.interrupt();
		create trigger interrupt after insert on longshore.reject execute function oracle.interrupt();
		create trigger interrupt after insert on longshore.act execute function oracle.interrupt()`)
	return w
}

func (w *world) setUp(s scenario) {
	w.name = rand.Text()
	w.sequenceStart = 1000
	w.before = map[string][]string{}
	w.loader.Version = w.version
	if len(s.first)%2 == 1 {
		w.loader.Version = min(w.version, 170000)
	}
	w.Exec(`drop schema public cascade; create schema public; grant all on schema public to loader;
		truncate oracle.job, oracle.line; delete from longshore.step`)
	if s.features.have("owner") {
		w.Exec("set role loader;" + s.schema() + "reset role")
	} else {
		w.Exec(s.schema() + "grant all on all tables in schema public to loader; grant all on all sequences in schema public to loader")
	}
	if s.features.have("replica") {
		w.Exec("grant set on parameter session_replication_role to loader")
	} else {
		w.Exec("revoke set on parameter session_replication_role from loader")
	}
	w.store(s)
	w.Exec("set session_replication_role = replica;" + s.data() + "reset session_replication_role")
}

// A run is one start of Longshore.
type run struct {
	records  []record
	tuning   tuning
	revision string
	trial    bool
	// stopAt, if set, is the write to the ledger at which the run is interrupted.
	stopAt int
}

// result is what a run says that it did.
type result struct {
	v1alpha1.Outcome
	err error
	// objections are such as "Rejected 4", for line 4.
	objections []string
}

func (w *world) load(s scenario, r run) result {
	ctx := w.t.Context()
	spec := s.manifest()
	spec.Threads = r.tuning.Threads
	spec.ChunkSize = cmp.Or(spec.ChunkSize, r.tuning.ChunkSize)
	spec.LookupCacheRows = &r.tuning.LookupCacheRows
	if s.hasOutcomes() {
		spec.Outcomes = &v1alpha1.Outcomes{Path: "out.csv"}
	}
	if r.revision != "" {
		spec.Append = new(true)
	}
	if err := os.WriteFile(filepath.Join(w.dir, spec.Source.Path), []byte(s.csv(r.records)), 0o600); err != nil {
		w.t.Fatal(err)
	}
	w.Exec(fmt.Sprintf("select setval('oracle.countdown', %d)", -r.stopAt))

	defer w.noteBefore(s)()
	var got result
	work := func(db *postgres.DB) error {
		book, err := ledger.Open(ctx, db)
		if err != nil {
			return err
		}
		name := ledger.Name{Kind: v1alpha1.KindImportBatch, Name: w.name}
		claim, err := book.Claim(ctx, name, ledger.Start{Token: rand.Text(), Revision: r.revision})
		if err != nil {
			return err
		}
		request := load.Request{
			DB: db, Claim: claim, Spec: spec, Dir: w.dir, Scratch: w.dir, Progress: new(progress.Tracker), Limits: &r.tuning.Limits,
			Assisted: s.features.have("shared") && !r.trial,
		}
		if request.Assisted {
			defer w.assist(request)()
		}
		got.Outcome, err = load.Run(ctx, request)
		return err
	}
	if r.trial {
		got.err = w.loader.Trial(ctx, work)
	} else {
		got.err = work(w.loader)
	}
	line := "line"
	if spec.Expand != nil {
		line = "position + 2" // As the oracle numbers the rows.
	}
	got.objections = strings.Split(w.Text(
		"select verdict || ' ' || "+line+" from longshore.reject where run_id = (select max(id) from longshore.run)"), "\n")
	w.countShortcuts()
	return got
}

func (w *world) countShortcuts() {
	taken := w.Text(`select jsonb_path_query(report, '$.strategy.shortcuts[*] ? (@.taken == true).name') #>> '{}'
		from longshore.run where id = (select max(id) from longshore.run)`)
	for name := range strings.SplitSeq(taken, "\n") {
		w.taken[strategy.Shortcut(name)]++
	}
}

// reasons is what the last run says about the rows that it objected to.
func (w *world) reasons() string {
	return w.Text(`select line || ': ' || convert_from(message, 'UTF8') from longshore.reject, unnest(messages) message
		where run_id = (select max(id) from longshore.run) order by line`)
}
