//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
)

const (
	retailSample = checkout + "/config/samples/retail"
	partTable    = `create table part (id int primary key, price numeric(10,2) not null)`
)

// parts is a file of n rows for partTable, whose prices add up to 1.5 times its ids.
func parts(n int) string {
	var file strings.Builder
	file.WriteString("id,price\n")
	for id := 1; id <= n; id++ {
		fmt.Fprintf(&file, "%d,%.2f\n", id, float64(id)*1.5)
	}
	return file.String()
}

// partBatch is an ImportBatch that loads parts.csv. Each edit replaces a piece of its text.
func partBatch(name string, edits ...string) string {
	return strings.NewReplacer(edits...).Replace(`
apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata: {name: ` + name + `}
spec:
  database: {secretName: erp}
  source: {volume: {claimName: landing}, path: parts.csv}
  target: {table: part}
  threads: 1
  chunkSize: 100
`)
}

// startPartLoad starts the batch "parts" and returns once it has committed some of its 1,000 rows and is stuck.
// finish lets it go on, and checks that the table ends as after a clean run.
func (s *site) startPartLoad() (finish func()) {
	s.t.Helper()
	s.write("parts.csv", parts(1000))
	reached, open := s.gate("part", "new.id = 550")
	s.apply(partBatch("parts"))
	reached()
	s.wantText(`select count(*) between 1 and 549 from part`, "t")
	return func() {
		s.t.Helper()
		open()
		s.wantRows(s.awaitPhase("ImportBatch/parts", v1alpha1.PhaseSucceeded).Rows, v1alpha1.Rows{Read: 1000, Inserted: 1000})
		s.wantText(`select count(*), sum(id), sum(price) from part`, "1000|500500|750750.00")
	}
}

func TestSampleLoadsAndRunningItAgainWritesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, readFile(t, retailSample+"/schema.sql"))
	s.kubectl("apply", "--kustomize", retailSample)
	run := s.awaitPhase("ConversionRun/go-live", v1alpha1.PhaseSucceeded)
	s.wantRows(run.Rows, v1alpha1.Rows{Read: 109, Inserted: 105, Rejected: 4})
	s.wantText(`select d.name, i.description, i.unit_cost, count(*) from retail.item_loc l
		join retail.item i on i.id = l.item_id join retail.department d on d.id = i.department_id
		where item_no = '0100111' group by 1, 2, 3`, `Home|Skillet, 10" cast iron|14.20|5`)
	if gathered := run.Steps[3].Statistics; len(gathered) != 2 {
		t.Errorf("the analyze step reports %+v, want two tables", gathered)
	}

	// A row that is written again, even to the same values, gets a new xmin.
	const versions = `select xmin, ctid from retail.department union all select xmin, ctid from retail.store
		union all select xmin, ctid from retail.item union all select xmin, ctid from retail.item_loc`
	before := s.db.Text(versions)
	s.kubectl("delete", "conversionrun", "go-live", "--cascade=foreground")
	s.kubectl("apply", "--kustomize", retailSample)
	if again := s.awaitPhase("ConversionRun/go-live", v1alpha1.PhaseSucceeded); again.Steps[0].Reason != v1alpha1.ReasonAlreadyApplied {
		t.Errorf("the first step ended as %s, want %s", again.Steps[0].Reason, v1alpha1.ReasonAlreadyApplied)
	}
	s.wantText(versions, before)

	s.kubectl("apply", "--filename", retailSample+"/price-changes.yaml")
	s.wantRows(s.awaitPhase("ImportBatch/price-changes", v1alpha1.PhaseSucceeded).Rows, v1alpha1.Rows{Read: 6, Updated: 5, Unchanged: 1})
}

func TestDeletingThePodInMidLoadLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	finish := s.startPartLoad()
	s.await("ImportBatch/parts", "half done", func(got status) bool {
		return got.Phase == v1alpha1.PhaseRunning && got.Progress != nil && got.Progress.Percent > 0
	})
	s.kubectl("delete", "pods", "--all", "--grace-period=1")
	finish()
}

func TestEachFaultIsNamedAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	const wrongPassword = "not-the-password"
	s := newSite(t, partTable)
	s.write("parts.csv", parts(3))
	s.write("colours.csv", "id,price,colour\n1,2.00,red\n")
	s.write("bad.csv", "id,price\n1,2.00\n2,private12x\n")
	s.kubectl("create", "secret", "generic", "stale", "--from-literal", "uri="+strings.Replace(s.db.URL, databasePassword, wrongPassword, 1))

	faults := []struct {
		name, from, to string
		phase          v1alpha1.Phase
		cause          string
	}{
		{"file", "parts.csv", "prats.csv", v1alpha1.PhaseFailed, "prats.csv"},
		{"table", "table: part", "table: prat", v1alpha1.PhaseFailed, "prat"},
		{"column", "parts.csv", "colours.csv", v1alpha1.PhaseFailed, "colour"},
		{"row", "parts.csv", "bad.csv", v1alpha1.PhaseFailed, "maxRejects"},
		{"password", "secretName: erp", "secretName: stale", v1alpha1.PhaseFailed, "password"},
		{"secret", "secretName: erp", "secretName: later", v1alpha1.PhaseWaiting, `"later"`},
	}
	for _, fault := range faults {
		s.apply(partBatch(fault.name, fault.from, fault.to))
	}
	for _, fault := range faults {
		got := s.awaitPhase("ImportBatch/"+fault.name, fault.phase)
		s.wantMention(got.Message, fault.cause)
		if fault.name == "row" && (len(got.RejectCauses) != 1 || !strings.Contains(got.RejectCauses[0].Cause, "price")) {
			t.Errorf("the reject causes do not name the column: %+v", got.RejectCauses)
		}
	}
	s.wantText(`select count(*) from part`, "0")

	shown := s.kubectl("get", "longshore,jobs,pods,events", "--output", "yaml")
	for _, fault := range faults[:len(faults)-1] {
		shown += s.kubectl("logs", "--selector", job.LabelName+"="+fault.name, "--tail=-1")
	}
	for _, secret := range []string{databasePassword, wrongPassword, "private12x"} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q appears in status, events or logs", secret)
		}
	}

	s.kubectl("create", "secret", "generic", "later", "--from-literal", "uri="+s.db.URL)
	s.wantRows(s.awaitPhase("ImportBatch/secret", v1alpha1.PhaseSucceeded).Rows, v1alpha1.Rows{Read: 3, Inserted: 3})
}
