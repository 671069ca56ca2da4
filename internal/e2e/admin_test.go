//go:build e2e

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
)

const podIdentity = `jsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[*].restartCount}`

// leader returns the name of the manager's pod that holds the Lease, if one does.
func (s *site) leader() string {
	s.t.Helper()
	holder := s.kubectl("get", "lease", "longshore-manager", "--namespace", operatorNamespace, "--output", "jsonpath={.spec.holderIdentity}")
	pod, _, _ := strings.Cut(holder, "_")
	return pod
}

// withoutManager does something while no manager runs. Other tests see only a pause.
func (s *site) withoutManager(do func()) {
	s.t.Helper()
	release.Lock()
	defer release.Unlock()
	old := s.leader()
	s.kubectl("scale", "deployment/longshore", "--replicas", "0", "--namespace", operatorNamespace)
	defer func() {
		s.kubectl("scale", "deployment/longshore", "--replicas", "1", "--namespace", operatorNamespace)
		s.awaitLeaderAfter(old)
		s.kubectl("rollout", "status", "deployment/longshore", "--namespace", operatorNamespace)
	}()
	s.kubectl("wait", "pods", "--all", "--for", "delete", "--timeout", patience.String(), "--namespace", operatorNamespace)
	do()
}

func (s *site) awaitLeaderAfter(old string) {
	s.t.Helper()
	s.eventually("a new leader", func() bool { return !slices.Contains([]string{old, ""}, s.leader()) })
}

// It replaces the release, so it does not run beside other tests.
func TestALoadOutlastsUpgradeUninstallAndAOneNamespaceInstall(t *testing.T) {
	watched, other := newSite(t, partTable), newSite(t, partTable)
	finish := watched.startPartLoad()
	worker := watched.kubectl("get", "pods", "--output", podIdentity)
	defer func() { must(t, installChart()) }()

	// The same image under its full name is a new image to the manager.
	old := watched.leader()
	must(t, installChart("--set", "image.repository=docker.io/library/longshore,sizing.baseMemory=111Mi"))
	watched.awaitLeaderAfter(old)
	// An edit that needs no new Job shows when the new manager has looked at the batch.
	watched.kubectl("patch", "ImportBatch/parts", "--type", "merge", "--patch", `{"spec": {"suspend": false}}`)
	watched.awaitPhase("ImportBatch/parts", v1alpha1.PhaseRunning)

	_, err := command("", "helm", "uninstall", "longshore", "--namespace", operatorNamespace, "--wait")
	must(t, err)
	watched.kubectl("delete", "pods", "--all", "--namespace", operatorNamespace)
	// No manager is left to give the Lease up, or to need it.
	watched.kubectl("delete", "lease", "longshore-manager", "--namespace", operatorNamespace)
	other.apply(partBatch("ignored"))

	must(t, installChart("--set", "watchNamespace="+watched.namespace+",networkPolicy.enabled=true"))
	finish()
	if after := watched.kubectl("get", "pods", "--output", podIdentity); after != worker {
		t.Errorf("the workers were %s at first, and %s in the end", worker, after)
	}
	if seen := other.kubectl("get", "ImportBatch/ignored", "--output", "jsonpath={.status.observedGeneration}"); seen != "-1" {
		t.Errorf("a batch in another namespace was seen at generation %s", seen)
	}
	if other.may(managerAccount, "list", "importbatches") {
		t.Error("the manager has rights outside its one namespace")
	}
}

const managerAccount = "system:serviceaccount:" + operatorNamespace + ":longshore"

func (s *site) may(user string, action ...string) bool {
	s.t.Helper()
	answer, err := s.tryKubectl("", append([]string{"auth", "can-i", "--as", user}, action...)...)
	if !strings.HasPrefix(answer, "no") {
		must(s.t, err)
	}
	return err == nil
}

func TestRolesGiveNoMoreThanTheyNeed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, role := range []string{"longshore-viewer", "longshore-editor", "view", "edit"} {
		s.kubectl("create", "rolebinding", role, "--clusterrole", role, "--user", role)
	}
	for _, right := range []struct {
		user, action string
		want         bool
	}{
		{managerAccount, "create jobs", true},
		{managerAccount, "get secrets", false},
		{managerAccount, "list secrets", false},
		{managerAccount, "create pods", false},
		{managerAccount, "update importbatches", false},
		{"longshore-viewer", "watch conversionruns", true},
		{"longshore-viewer", "patch conversionruns", false},
		{"longshore-editor", "patch conversionruns", true},
		{"longshore-editor", "update conversionruns --subresource status", false},
		{"longshore-editor", "get secrets", false},
		{"view", "list importbatches", true},
		{"view", "create importbatches", false},
		{"edit", "create importbatches", true},
	} {
		if got := s.may(right.user, strings.Fields(right.action)...); got != right.want {
			t.Errorf("may %s %s: got %t", right.user, right.action, got)
		}
	}
}

func TestANamespacesAdminCanInstallAnOperatorOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kubectl("create", "rolebinding", "team", "--clusterrole", "admin", "--user", "team")
	// The rest of that folder is the CRDs, which the cluster has.
	s.kubectl("apply", "--filename", checkout+"/config/tenants/installer.yaml")
	s.eventually("the admin role to grow", func() bool { return s.may("team", "update", "importbatches", "--subresource", "status") })
	// The cluster's own manager watches this namespace already.
	_, err := command("", "helm", "install", "longshore", chart, "--namespace", s.namespace, "--kube-as-user", "team",
		"--set", "crds.install=false,manager.replicas=0,watchNamespace="+s.namespace)
	must(t, err)
	if !s.may("system:serviceaccount:"+s.namespace+":longshore", "create", "jobs") {
		t.Error("the team's manager may not create Jobs")
	}
}

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	t.Parallel()
	s := newSite(t, partTable)
	s.write("parts.csv", parts(3))
	s.apply(partBatch("parts"))
	s.awaitPhase("ImportBatch/parts", v1alpha1.PhaseSucceeded)
	s.apply(partBatch("feed", "threads: 1", "schedule: '@yearly'"))
	s.awaitPhase("ImportBatch/feed", v1alpha1.PhaseWaiting)

	var metrics string
	s.eventually("the leader's metrics", func() bool {
		metrics, _ = s.tryKubectl("", "get", "--raw", "/api/v1/namespaces/"+operatorNamespace+"/pods/"+s.leader()+":8080/proxy/metrics")
		return strings.Contains(metrics, `name="feed",namespace="`+s.namespace)
	})
	s.wantMention(metrics,
		`longshore_rows{kind="ImportBatch",name="parts",namespace="`+s.namespace+`",outcome="inserted"} 3`,
		`leader_election_master_status{name="longshore-manager"} 1`)
	queries := readFile(t, chart+"/monitoring/alerts.yaml") + readFile(t, chart+"/monitoring/dashboard.json")
	for _, name := range regexp.MustCompile(`longshore_\w+`).FindAllString(queries, -1) {
		if !strings.Contains(metrics, "\n"+name+"{") {
			t.Errorf("the manager does not report %s", name)
		}
	}
}
