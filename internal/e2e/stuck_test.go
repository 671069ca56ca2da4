//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
)

// oneStep is a ConversionRun of one step, with further lines for its spec.
func oneStep(name, step string, more ...string) string {
	return fmt.Sprintf(`
apiVersion: longshore.dev/v1alpha1
kind: ConversionRun
metadata: {name: %s}
spec:
  database: {secretName: erp}
  steps: [{name: only, %s}]
  %s
---`, name, step, strings.Join(more, "\n  "))
}

const analyzePart = "analyze: {tables: [part]}"

// awaitReason waits for a reason, checks whether it stalls the resource, and returns its message.
func (s *site) awaitReason(resource, reason string, stalled bool) string {
	s.t.Helper()
	got := s.await(resource, reason, func(got status) bool {
		return got.Reason == reason || got.Phase == v1alpha1.PhaseSucceeded || got.Phase == v1alpha1.PhaseFailed
	})
	if got.Reason != reason || meta.IsStatusConditionTrue(got.Conditions, "Stalled") != stalled {
		s.t.Fatalf("%s: want %s, stalled %t; got %s: %s: %v", resource, reason, stalled, got.Reason, got.Message, got.Conditions)
	}
	return got.Message
}

func (s *site) podOf(name string) string {
	s.t.Helper()
	return strings.TrimSpace(s.kubectl("get", "pods", "--selector", job.LabelName+"="+name, "--output", "jsonpath={.items[0].metadata.name}"))
}

func TestEachStuckStateExplainsItself(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	s.kubectl("create", "secret", "generic", "keyless", "--from-literal", "password=none")
	stuck := []struct {
		name, from, to, reason string
		stalled                bool
		mention                string
	}{
		{"secret", "secretName: erp", "secretName: later", job.ReasonSecretNotFound, false, `"later"`},
		{"key", "secretName: erp", "secretName: keyless", job.ReasonSecretKeyNotFound, false, `"keyless" has no key "uri"`},
		{"configmap", "claimName: landing", "configMapName: files", job.ReasonConfigMapNotFound, false, `"files"`},
		{"claim", "claimName: landing", "claimName: absent", job.ReasonClaimNotFound, false, `"absent"`},
		{"node", "threads: 1", "pod: {nodeSelector: {pool: late}}", job.ReasonUnschedulable, false, "selector"},
		{"class", "threads: 1", "pod: {priorityClassName: absent}", job.ReasonPodRefused, true, "PriorityClass"},
		{"security", "threads: 1", "pod: {annotations: {container.apparmor.security.beta.kubernetes.io/worker: unconfined}}",
			job.ReasonPodSecurity, true, "AppArmor"},
	}
	var manifests []string
	for _, c := range stuck {
		manifests = append(manifests, partBatch(c.name, c.from, c.to))
	}
	s.apply(strings.Join(manifests, "---"))
	for _, c := range stuck {
		s.wantMention(s.awaitReason("ImportBatch/"+c.name, c.reason, c.stalled), c.mention)
	}
	s.wantMention(s.kubectl("get", "importbatches"), `Secret "later" does not exist`)

	// Only the admin chooses the image, so it is swapped in a pod that has not started. The node pulls nothing.
	s.kubectl("set", "image", "pod/"+s.podOf("node"), "worker=longshore:absent")
	s.kubectl("label", "node", "node", "pool=late")
	s.wantMention(s.awaitReason("ImportBatch/node", job.ReasonImagePullFailed, true), "longshore:absent")

	s.write("parts.csv", parts(3))
	s.kubectl("create", "secret", "generic", "later", "--from-literal", "uri="+s.db.URL)
	s.awaitPhase("ImportBatch/secret", v1alpha1.PhaseSucceeded)

	s.kubectl("delete", "namespace", s.namespace, "--timeout", patience.String())
}

func TestRunsShareAQuotaWithoutSpendingTimeoutOrRetries(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	s.write("parts.csv", parts(3))
	s.kubectl("create", "quota", "room", "--hard", "pods=1,requests.cpu=35m,limits.cpu=1,limits.ephemeral-storage=2Gi")
	s.apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: pods}, spec: {limits: [
		{type: Container, max: {ephemeral-storage: 1Gi}, maxLimitRequestRatio: {memory: 1}}]}}`)
	s.eventually("the quota to count", func() bool {
		return s.kubectl("get", "quota", "room", "--output", "jsonpath={.status.used.pods}") == "0"
	})

	s.apply(partBatch("greedy", "threads: 1", "threads: 8"))
	s.wantMention(s.awaitReason("ImportBatch/greedy", job.ReasonOverQuota, true), `ResourceQuota "room"`, "threads: 2 would fit")

	reached, open := s.gate("part", "new.id = 2")
	s.apply(partBatch("elastic", "threads: 1", ""))
	reached()
	s.apply(oneStep("a", analyzePart, "retries: 0", "timeout: 5s") + oneStep("b", analyzePart, "retries: 0", "timeout: 5s"))
	for _, name := range []string{"a", "b"} {
		s.wantMention(s.awaitReason("ConversionRun/"+name, job.ReasonQuotaInUse, false), `ResourceQuota "room"`)
	}
	open()
	if got := s.awaitPhase("ImportBatch/elastic", v1alpha1.PhaseSucceeded).Worker.Threads; got != 2 {
		t.Errorf("unset threads came to %d, want 2", got)
	}
	s.awaitPhase("ConversionRun/a", v1alpha1.PhaseSucceeded)
	s.awaitPhase("ConversionRun/b", v1alpha1.PhaseSucceeded)
}

func TestAWorkerThatRunsOutOfMemoryGetsMore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// One value must be held whole, and this one is as large as the first worker's limit.
	limit := new(job.DefaultSizing().Size(job.Demand{Threads: 1})).Limits.Memory().Value()
	s.apply(oneStep("wide", fmt.Sprintf(`export: {query: "select repeat('x', %d) as wide", volume: {claimName: landing}, path: wide.csv}`, limit)))
	got := s.awaitPhase("ConversionRun/wide", v1alpha1.PhaseSucceeded)
	if raised := got.Resources.Limits.Memory().Value(); raised < 2*limit {
		t.Errorf("the limit is %d, want at least twice %d", raised, limit)
	}
	s.wantMention(s.kubectl("events", "--for", "conversionrun/wide"), "OOMKilled", "ran out of memory")
}

func TestAnEvictionIsFree(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	reached, open := s.gate("part", "true")
	s.apply(oneStep("drained", `sql: {run: "insert into part values (1, 1)"}`, "retries: 0"))
	reached()
	s.awaitPhase("ConversionRun/drained", v1alpha1.PhaseRunning)

	pod := s.podOf("drained")
	_, err := s.tryKubectl(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod),
		"create", "--raw", "/api/v1/namespaces/"+s.namespace+"/pods/"+pod+"/eviction", "--filename", "-")
	must(t, err)
	s.kubectl("wait", "--for", "delete", "pod/"+pod, "--timeout", patience.String())
	open()
	s.awaitPhase("ConversionRun/drained", v1alpha1.PhaseSucceeded)
	s.wantText(`select count(*) from part`, "1")
}

func TestAnEvictionForScratchSpaceNamesTheFieldToRaise(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	s.gate("part", "true")
	// An empty directory and a line of log are already past this limit.
	s.apply(oneStep("cramped", `sql: {run: "insert into part values (1, 1)"}`, "resources: {limits: {ephemeral-storage: 1Ki}}"))
	s.wantMention(s.awaitReason("ConversionRun/cramped", job.ReasonOutOfScratch, true), "1Ki", "resources.limits.ephemeral-storage")
	s.eventually("the Job to go", func() bool { return s.kubectl("get", "jobs", "--output", "name") == "" })
}

func TestBatchesTakeAQuotaInOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable, `create table arrival (n serial, id int)`, `
		create function arrive() returns trigger language plpgsql as 'begin insert into arrival (id) values (new.id); return new; end';
		create trigger arrive after insert on part for each row execute function arrive()`)
	s.kubectl("create", "quota", "room", "--hard", "pods=1")
	s.eventually("the quota to count", func() bool {
		return s.kubectl("get", "quota", "room", "--output", "jsonpath={.status.used.pods}") == "0"
	})
	reached, open := s.gate("part", "new.id = 0")
	batch := func(id int) string {
		name := fmt.Sprint("batch-", id)
		s.write(name+".csv", fmt.Sprintf("id,price\n%d,1\n", id))
		return partBatch(name, "parts.csv", name+".csv") + "---"
	}
	s.apply(batch(0))
	reached()
	s.apply(batch(1) + batch(2) + batch(3) + batch(4))
	for id := 1; id <= 4; id++ {
		s.awaitReason(fmt.Sprint("ImportBatch/batch-", id), job.ReasonQuotaInUse, false)
	}
	open()
	for id := 1; id <= 4; id++ {
		s.awaitPhase(fmt.Sprint("ImportBatch/batch-", id), v1alpha1.PhaseSucceeded)
	}
	s.wantText(`select string_agg(id::text, ' ' order by n) from arrival`, "0 1 2 3 4")
}

func TestARunWaitsUntilYesterdaysFileIsReplaced(t *testing.T) {
	t.Parallel()
	const batch = "ImportBatch/parts"
	s := newSite(t, partTable)
	s.write("parts.csv", parts(1))
	must(t, os.Chtimes(filepath.Join(s.dir, "parts.csv"), time.Time{}, time.Now().Add(-24*time.Hour)))
	s.apply(partBatch("parts", "parts.csv}", "parts.csv, expect: {maxAge: 12h}}", "threads: 1", "waitForSource: 6m"))
	s.wantMention(s.awaitReason(batch, "SourceLate", false), "waiting for the source until", "maxAge")
	s.write("parts.csv", parts(3))
	s.wantRows(s.awaitPhase(batch, v1alpha1.PhaseSucceeded).Rows, v1alpha1.Rows{Read: 3, Inserted: 3})
}
