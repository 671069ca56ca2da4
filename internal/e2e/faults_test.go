//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
)

// kill sends SIGKILL to the containers of the pods that kubectl finds. Deleting a pod would begin with SIGTERM.
func (s *site) kill(find ...string) {
	s.t.Helper()
	ids := strings.Fields(s.kubectl(append([]string{"get", "pods", "--output", "jsonpath={..containerStatuses[*].containerID}"}, find...)...))
	if len(ids) == 0 {
		s.t.Fatal("no container to kill")
	}
	for _, id := range ids {
		_, err := command("", "ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", strings.TrimPrefix(id, "containerd://"))
		must(s.t, err)
	}
}

func TestARunOutlivesItsResourceItsWorkerAndItsManager(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable, `insert into part values (0, 0)`)
	s.write("parts.csv", parts(1000))
	reached, open := s.gate("part", "new.id = 550")
	const run = `
apiVersion: longshore.dev/v1alpha1
kind: ConversionRun
metadata: {name: cycle}
spec:
  database: {secretName: erp}
  steps:
    - {name: reset, truncate: {tables: [part]}}
    - name: parts
      import: {source: {volume: {claimName: landing}, path: parts.csv}, target: {table: part}, threads: 1, chunkSize: 100}
    - {name: raise, sql: {run: update part set price = price + 1}}`
	s.apply(run)
	reached()
	const committed = `select xmin, count(*) from part where id <= 100 group by 1`
	before := s.db.Text(committed)

	old := s.kubectl("get", "pods", "--output", "name")
	s.kubectl("delete", "conversionrun", "cycle")
	s.apply(run)
	// The old worker may still be at the gate, and any pod that has ended may still show as running.
	var worker string
	s.eventually("the new worker to show as running", func() bool {
		for pod := range strings.FieldsSeq(s.kubectl("get", "pods", "--field-selector", "status.phase=Running", "--output", "name")) {
			if strings.HasPrefix(pod, "pod/cycle-parts-") && !strings.Contains(old, pod) {
				worker = strings.TrimPrefix(pod, "pod/")
			}
		}
		return worker != ""
	})
	reached()
	s.wantText(committed, before)

	release.Lock()
	defer release.Unlock()
	s.kill("--field-selector", "metadata.name="+worker)
	s.kill("--namespace", operatorNamespace, "--field-selector", "metadata.name="+s.leader())
	open()
	s.wantRows(s.awaitPhase("ConversionRun/cycle", v1alpha1.PhaseSucceeded).Rows, v1alpha1.Rows{Read: 1000, Inserted: 1000})
	s.wantText(`select count(*), sum(id), sum(price) from part`, "1000|500500|751750.00")
}

func TestTheCountsOutliveAPodThatIsDeletedAsItFinishes(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	s.write("parts.csv", parts(3)+"4,none\n")
	reached, open := s.gate("part", "new.id = 2")
	s.apply(partBatch("parts", "threads: 1", "maxRejects: 1"))
	reached()
	s.withoutManager(func() {
		open()
		s.kubectl("wait", "jobs", "--all", "--for", "condition=Complete", "--timeout", patience.String())
		s.kubectl("delete", "pods", "--all")
	})
	s.wantRows(s.awaitPhase("ImportBatch/parts", v1alpha1.PhaseSucceeded).Rows, v1alpha1.Rows{Read: 4, Inserted: 3, Rejected: 1})
}
