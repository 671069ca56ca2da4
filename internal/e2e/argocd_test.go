//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
)

func TestUnderArgoCD(t *testing.T) {
	t.Parallel()
	startArgoCD(t)
	for name, story := range map[string]func(*testing.T){
		"Example": syncTheExample, "Approval": syncAnApproval, "Feed": syncAFeed, "Hook": syncAHook,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t)
		})
	}
}

// inTwoWaves puts a resource in the first wave, and in the second a ConfigMap that stands for the team's application.
func inTwoWaves(resource, release string) string {
	return strings.Replace(resource, "metadata: {", `metadata: {annotations: {argocd.argoproj.io/sync-wave: "1"}, `, 1) + `
---
apiVersion: v1
kind: ConfigMap
metadata: {name: application, annotations: {argocd.argoproj.io/sync-wave: "2"}}
data: {release: "` + release + `"}
`
}

func (a *application) wantRelease(want string) {
	a.t.Helper()
	if got := a.kubectl("get", "configmap", "application", "--ignore-not-found", "--output", "jsonpath={.data.release}"); got != want {
		a.t.Errorf("the last wave is at release %q, want %q", got, want)
	}
}

func (s *site) setDatabaseURI(uri string) {
	s.t.Helper()
	s.kubectl("patch", "secret", "erp", "--patch", fmt.Sprintf(`{"stringData": {"uri": %q}}`, uri))
}

func syncTheExample(t *testing.T) {
	const folder = "config/argocd/example/retail"
	s := newSite(t, readFile(t, retailSample+"/schema.sql"))
	s.setDatabaseURI(strings.Replace(s.db.URL, databasePassword, "wrong", 1))
	a := s.newApplication(folder)
	must(t, os.CopyFS(filepath.Join(a.repository, "config"), os.DirFS(checkout+"/config")))
	stores := readFile(t, checkout+"/"+folder+"/stores.csv")
	a.commit(folder+"/stores.csv", stores)

	// By default, Argo CD gives up after five.
	a.awaitRetries(6)
	if later := s.kubectl("get", "importbatches", "--output", "name"); later != "" {
		t.Errorf("the wave after a failed run has started: %s", later)
	}
	s.setDatabaseURI(s.db.URL)
	a.act("rerun", "ConversionRun/go-live")
	// A sync does not wait for its last wave.
	awaitRun := func(number int64) {
		t.Helper()
		a.awaitSynced()
		s.await("ImportBatch/new-store", "loaded", func(got status) bool {
			return got.Run.Number == number && got.Phase == v1alpha1.PhaseSucceeded
		})
	}
	const name = `select name from retail.store where code = 'S06'`
	awaitRun(1)
	s.wantText(name, "Lighthouse Road")

	a.commit(folder+"/stores.csv", strings.Replace(stores, "Road", "Lane", 1))
	awaitRun(2)
	s.wantText(name, "Lighthouse Lane")

	a.git("revert", "--no-edit", "HEAD")
	a.push()
	awaitRun(3)
	s.wantText(name, "Lighthouse Road")
}

func syncAnApproval(t *testing.T) {
	const run = "ConversionRun/cutover"
	manifest := func(table, more, release string) string {
		return inTwoWaves(`
apiVersion: longshore.dev/v1alpha1
kind: ConversionRun
metadata: {name: cutover}
spec:
  database: {secretName: erp}
  steps:
    - {name: raise, after: [], sql: {run: update `+table+` set price = price + 1}}
    - {name: sign, approval: {}}
  `+more, release)
	}
	s := newSite(t, partTable, `insert into part values (1, 10)`)
	a := s.newApplication(".")
	a.commit("all.yaml", manifest("prat", "", "1"))
	a.awaitRetries(1)

	a.commit("all.yaml", manifest("part", "", "1"))
	a.awaitHeld()
	a.wantRelease("")
	a.act("approve", run)
	a.awaitSynced()
	a.wantRelease("1")

	// An approval from Git needs the waiting sync to be ended.
	a.commit("all.yaml", manifest("part", "revision: two", "2"))
	token := s.await(run, "waiting again", func(got status) bool {
		return got.Run.Revision == "two" && got.Phase == v1alpha1.PhaseAwaitingApproval
	}).Steps[1].Token
	a.awaitHeld()
	a.commit("all.yaml", manifest("part", "revision: two\n  approvals: ["+token+"]", "2"))
	a.wantRelease("1")
	a.argocd("app", "terminate-op", s.namespace)
	a.awaitSynced()
	a.wantRelease("2")
	s.wantText(`select price from part`, "12.00")
}

func syncAFeed(t *testing.T) {
	const feed, yearly = "ImportBatch/feed", "schedule: '@yearly'"
	manifest := func(file, more, release string) string {
		return inTwoWaves(partBatch("feed", "parts.csv", file, "chunkSize: 100", more), release)
	}
	s := newSite(t, partTable)
	s.write("parts.csv", parts(3))
	a := s.newApplication(".")

	a.commit("all.yaml", manifest("parts.csv", "mode: Trial", "1"))
	a.awaitRetries(1)
	if trial := s.object(feed); healthOf(t, trial) != (health{degraded.argo, healthy.flux}) {
		t.Errorf("the trial is %v", trial.Object["status"])
	}

	a.commit("all.yaml", manifest("prats.csv", yearly, "1"))
	a.awaitHeld()
	a.wantRelease("")

	a.act("rerun", feed)
	a.eventually("the feed to fail", func() bool { return a.state().Status.Health.Status == "Degraded" })
	a.commit("all.yaml", manifest("parts.csv", yearly, "1"))
	a.awaitSynced()
	s.wantText(`select count(*) from part`, "3")

	a.commit("all.yaml", manifest("parts.csv", yearly+"\n  suspend: true", "2"))
	a.awaitSynced()
	a.wantRelease("2")
	a.commit("all.yaml", manifest("parts.csv", yearly, "3"))
	a.awaitSynced()
	a.wantRelease("3")

	a.act("suspend", feed)
	s.await(feed, "suspended", func(got status) bool { return got.NextRunTime == nil })
	a.act("resume", feed)
	s.await(feed, "resumed", func(got status) bool { return got.NextRunTime != nil })
}

func syncAHook(t *testing.T) {
	manifest := func(name, release string) string {
		hook := strings.Replace(oneStep("reset", "truncate: {tables: [part]}"), "name: reset", name, 1)
		return strings.Replace(inTwoWaves(hook, release), `sync-wave: "1"`, "hook: PreSync", 1)
	}
	s := newSite(t, partTable, `insert into part values (1, 1)`)
	a := s.newApplication(".")
	a.commit("all.yaml", manifest("generateName: reset-", "1"))
	a.awaitRetries(1)
	s.eventually("the hook to be refused", func() bool { return strings.Contains(s.kubectl("get", "conversionruns"), "metadata.generateName") })
	s.wantText(`select count(*) from part`, "1")

	a.commit("all.yaml", manifest("name: reset", "1"))
	a.awaitSynced()
	s.wantText(`select count(*) from part`, "0")

	s.db.Exec(`insert into part values (2, 2)`)
	a.commit("all.yaml", manifest("name: reset", "2"))
	a.awaitSynced()
	a.wantRelease("2")
	s.wantText(`select id from part`, "2")
}
