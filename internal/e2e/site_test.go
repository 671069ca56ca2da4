//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

// patience bounds each wait. It is reached only by a failing test.
const patience = 3 * time.Minute

var sites atomic.Int64

// site is one team's corner of the cluster: a namespace that enforces restricted Pod Security, a database
// behind the Secret "erp", and a directory behind the claim "landing".
type site struct {
	t         *testing.T
	namespace string
	db        *pgtest.DB
	dir       string
}

func newSite(t *testing.T, setupSQL ...string) *site {
	t.Helper()
	return newSiteFor(t, pgtest.NewOn(t, server, setupSQL...))
}

func newSiteFor(t *testing.T, db *pgtest.DB) *site {
	t.Helper()
	s := &site{t: t, namespace: fmt.Sprintf("site-%d", sites.Add(1)), db: db}
	s.dir = filepath.Join(os.Getenv("CLUSTER_DIR"), s.namespace)
	// Workers run as a user of their own, and export steps write here.
	must(t, errors.Join(os.Mkdir(s.dir, 0o777), os.Chmod(s.dir, 0o777)))
	s.apply(os.Expand(readFile(t, checkout+"/hack/cluster/site.yaml"), func(name string) string {
		return map[string]string{"NAMESPACE": s.namespace, "DIR": s.dir, "URI": s.db.URL}[name]
	}))
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := s.tryKubectl("", "get", "longshore,pods")
			warnings, _ := s.tryKubectl("", "events", "--types", "Warning")
			t.Logf("namespace %s:\n%s%s", s.namespace, state, warnings)
		}
		_, _ = s.tryKubectl("", "delete", "namespace", s.namespace, "--wait=false") // It only frees the node for other tests.
	})
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// command returns a program's standard output. Its error holds all that the program printed.
func command(stdin, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (s *site) tryKubectl(stdin string, args ...string) (string, error) {
	return command(stdin, "kubectl", append([]string{"--namespace", s.namespace}, args...)...)
}

func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	output, err := s.tryKubectl("", args...)
	must(s.t, err)
	return output
}

// apply applies manifests in the site's namespace.
func (s *site) apply(manifests string) {
	s.t.Helper()
	// Without the marker, kubectl takes YAML that opens with a brace for JSON, and does not always think again.
	_, err := s.tryKubectl("---\n"+manifests, "apply", "--filename", "-")
	must(s.t, err)
}

// write puts a file on the claim "landing".
func (s *site) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	must(s.t, errors.Join(os.WriteFile(path+"~", []byte(content), 0o644), os.Rename(path+"~", path)))
}

// shell runs commands in the site's directory, as a user with longshore on PATH and the site's namespace and
// database as defaults.
func (s *site) shell(script string) (output string, status int) {
	s.t.Helper()
	return s.shellAs("", s.dir, s.db.Server.Environment(s.db.Name), script)
}

// shellAs runs commands in a directory as a user of the cluster, or with none as its administrator.
func (s *site) shellAs(user, dir string, variables []string, script string) (output string, status int) {
	s.t.Helper()
	bin, err := filepath.Abs(checkout + "/bin")
	must(s.t, err)
	config, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	must(s.t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace = s.namespace
	config.AuthInfos[current.AuthInfo].Impersonate = user
	kubeconfig := s.dir + user + ".kubeconfig"
	must(s.t, clientcmd.WriteToFile(*config, kubeconfig))

	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PG") })
	cmd.Env = slices.Concat(cmd.Env, variables, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "KUBECONFIG=" + kubeconfig})
	printed, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(s.t, err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}

// eventually waits for a condition.
func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	err := wait.PollUntilContextTimeout(s.t.Context(), 100*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		s.t.Fatalf("gave up waiting for %s", what)
	}
}

// status is that of a ConversionRun, or of an ImportBatch, which has no steps.
type status = v1alpha1.ConversionRunStatus

// object returns the resource named as "ImportBatch/items" or "ConversionRun/go-live".
func (s *site) object(resource string) *unstructured.Unstructured {
	s.t.Helper()
	kind, name, _ := strings.Cut(resource, "/")
	object := new(unstructured.Unstructured)
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	must(s.t, kube.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, object))
	return object
}

// await returns the first status of the resource's present spec for which a condition holds.
// Every status that it sees on the way must give Argo CD and Flux the right health.
func (s *site) await(resource, what string, holds func(status) bool) status {
	s.t.Helper()
	var seen struct {
		Status status `json:"status"`
	}
	s.eventually(resource+" to be "+what, func() bool {
		object := s.object(resource)
		seen.Status = status{}
		must(s.t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &seen))
		checkHealth(s.t, object, seen.Status.Status)
		return seen.Status.ObservedGeneration == object.GetGeneration() && holds(seen.Status)
	})
	return seen.Status
}

// awaitPhase waits for a phase, and fails at once if the resource ends in another.
func (s *site) awaitPhase(resource string, phase v1alpha1.Phase) status {
	s.t.Helper()
	got := s.await(resource, string(phase), func(got status) bool {
		return got.Phase == phase || got.Phase == v1alpha1.PhaseSucceeded || got.Phase == v1alpha1.PhaseFailed
	})
	if got.Phase != phase {
		s.t.Fatalf("%s is %s, want %s: %s", resource, got.Phase, phase, got.Message)
	}
	return got
}

// wantText checks a query's result, in the form of [pgtest.DB.Text].
func (s *site) wantText(query, want string) {
	s.t.Helper()
	if got := s.db.Text(query); got != want {
		s.t.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

func (s *site) wantRows(got *v1alpha1.Rows, want v1alpha1.Rows) {
	s.t.Helper()
	if got == nil || *got != want {
		s.t.Errorf("rows:\n got: %+v\nwant: %+v", got, want)
	}
}

func (s *site) wantMention(text string, words ...string) {
	s.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.t.Errorf("no mention of %q in: %s", word, text)
		}
	}
}

// gate makes every insert into table whose row meets condition wait until open is called, so that a test can
// act in mid-load with no race. The condition is over `new`.
func (s *site) gate(table, condition string) (reached, open func()) {
	s.t.Helper()
	s.db.Exec(`
		create function gate() returns trigger language plpgsql as
			'begin perform pg_advisory_xact_lock_shared(4471); return new; end';
		create trigger gate before insert on ` + table + ` for each row when (` + condition + `) execute function gate();
		select pg_advisory_lock(4471)`)
	reached = func() {
		s.t.Helper()
		s.eventually("a worker to reach the gate", func() bool {
			return s.db.Text(`select count(*) > 0 from pg_locks l join pg_database d on d.oid = l.database
				where datname = current_database() and locktype = 'advisory' and objid = 4471 and not granted`) == "t"
		})
	}
	return reached, func() { s.db.Exec(`select pg_advisory_unlock(4471)`) }
}
