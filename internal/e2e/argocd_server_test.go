//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The cluster has a network of its own, so these ports are free.
const (
	argoNamespace  = "argocd"
	argoServer     = "127.0.0.1:18080"
	argoRepoServer = "127.0.0.1:18081"
	argoRedis      = "127.0.0.1:16379"
)

// argoCRD stands in for one of Argo CD's definitions, which its program does not carry.
const argoCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---`

// argoSettings is the least of an installation, for the component in config/argocd to add to.
const argoSettings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data:
  resource.exclusions: "[{apiGroups: ['', events.k8s.io, coordination.k8s.io], kinds: [Event, Lease], clusters: ['*']}]"
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: only-for-tests}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
`

// startArgoCD runs Argo CD as plain processes, with Longshore's health script and actions, until the test ends.
func startArgoCD(t *testing.T) {
	dir := t.TempDir()
	argo := &site{t: t, namespace: argoNamespace}
	argo.kubectl("create", "namespace", argoNamespace)
	var definitions strings.Builder
	for _, kind := range []string{"Application", "AppProject", "ApplicationSet"} {
		fmt.Fprintf(&definitions, argoCRD, kind, strings.ToLower(kind))
	}
	argo.apply(definitions.String())
	argo.kubectl("wait", "crd", "--all", "--for", "condition=Established", "--timeout", patience.String())
	must(t, os.CopyFS(filepath.Join(dir, "longshore"), os.DirFS(checkout+"/config/argocd")))
	must(t, os.WriteFile(filepath.Join(dir, "argocd.yaml"), []byte(argoSettings), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [argocd.yaml]\ncomponents: [longshore]"), 0o600))
	argo.kubectl("apply", "--kustomize", dir)

	config, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	must(t, err)
	config.Contexts[config.CurrentContext].Namespace = argoNamespace
	must(t, clientcmd.WriteToFile(*config, filepath.Join(dir, "kubeconfig")))
	environment := append(os.Environ(),
		"KUBECONFIG="+filepath.Join(dir, "kubeconfig"), "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
		"ARGOCD_ASK_PASS_SOCK="+filepath.Join(dir, "askpass"))
	for _, variable := range []string{"ARGOCD_GNUPGHOME", "ARGOCD_SSH_DATA_PATH", "ARGOCD_TLS_DATA_PATH", "ARGOCD_PLUGINSOCKFILEPATH"} {
		environment = append(environment, variable+"="+t.TempDir())
	}

	start := func(role, program, args string) {
		log, err := os.Create(filepath.Join(dir, role+".log"))
		must(t, err)
		daemon := exec.Command(program, strings.Fields(args)...)
		daemon.Env = append([]string{"ARGOCD_BINARY_NAME=argocd-" + role}, environment...)
		daemon.Dir, daemon.Stdout, daemon.Stderr = dir, log, log
		must(t, daemon.Start())
		t.Cleanup(func() {
			_ = daemon.Process.Kill()
			_ = daemon.Wait()
			_ = log.Close()
			if text := readFile(t, log.Name()); t.Failed() {
				t.Logf("the end of the log of %s:\n%s", role, text[max(0, len(text)-2000):])
			}
		})
	}
	const shared = " --loglevel warn --redis " + argoRedis
	start("redis", "redis-server", "--bind "+strings.Replace(argoRedis, ":", " --port ", 1))
	start("repo-server", "argocd", "--address "+strings.Replace(argoRepoServer, ":", " --port ", 1)+shared)
	start("application-controller", "argocd", "--repo-server "+argoRepoServer+shared)
	start("server", "argocd",
		"--address "+strings.Replace(argoServer, ":", " --port ", 1)+" --insecure --disable-auth --repo-server "+argoRepoServer+shared)
	argo.eventually("Argo CD's API", func() bool {
		response, err := http.Get("http://" + argoServer + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// application is a Git repository that Argo CD syncs to a site, under the policy of the example Application.
type application struct {
	*site
	repository string
	// head is the latest commit.
	head string
}

// newApplication syncs a folder of a repository that is yet to get its first commit.
func (s *site) newApplication(folder string) *application {
	a := &application{site: s, repository: s.t.TempDir()}
	a.git("init")
	manifest := strings.NewReplacer(
		"name: retail-data", "name: "+s.namespace, "namespace: erp", "namespace: "+s.namespace,
		"https://git.example.com/you/longshore.git", "file://"+a.repository, "config/argocd/example/retail", folder,
		"duration: 5s, factor: 2", "duration: 2s, factor: 1",
	).Replace(readFile(s.t, checkout+"/config/argocd/example/application.yaml"))
	a.argo().apply(manifest)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			state, _ := json.Marshal(a.state())
			s.t.Logf("the Application: %s", state)
		}
		a.argo().kubectl("delete", "application", s.namespace)
	})
	return a
}

func (a *application) argo() *site { return &site{t: a.t, namespace: argoNamespace} }

func (a *application) git(args ...string) string {
	a.t.Helper()
	settings := []string{"-C", a.repository, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	output, err := command("", "git", append(settings, args...)...)
	must(a.t, err)
	return strings.TrimSpace(output)
}

// commit writes one file, and commits it with any others that have changed.
func (a *application) commit(file, content string) {
	a.t.Helper()
	must(a.t, os.WriteFile(filepath.Join(a.repository, file), []byte(content), 0o600))
	a.git("add", "--all")
	a.git("commit", "--message", "Change "+file)
	a.push()
}

// push tells Argo CD of the latest commit, as a Git server's webhook would.
func (a *application) push() {
	a.t.Helper()
	a.head = a.git("rev-parse", "HEAD")
	a.eventually("Argo CD to see the commit", func() bool {
		state := a.state()
		if state.Status.Sync.Revision != a.head && state.Metadata.Annotations["argocd.argoproj.io/refresh"] == "" {
			a.argo().kubectl("annotate", "application", a.namespace, "--overwrite", "argocd.argoproj.io/refresh=normal")
		}
		return state.Status.Sync.Revision == a.head
	})
}

type applicationState struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Status struct {
		Conditions []struct {
			Message string `json:"message"`
		} `json:"conditions"`
		Sync struct {
			Revision string `json:"revision"`
		} `json:"sync"`
		Health struct {
			Status string `json:"status"`
		} `json:"health"`
		Operation struct {
			Phase      string `json:"phase"`
			Message    string `json:"message"`
			RetryCount int64  `json:"retryCount"`
			Result     struct {
				Revision string `json:"revision"`
			} `json:"syncResult"`
		} `json:"operationState"`
	} `json:"status"`
}

func (a *application) state() (state applicationState) {
	a.t.Helper()
	object := new(unstructured.Unstructured)
	object.SetAPIVersion("argoproj.io/v1alpha1")
	object.SetKind("Application")
	// A cleanup calls this too, once the test's context has ended.
	must(a.t, kube.Get(context.WithoutCancel(a.t.Context()), client.ObjectKey{Namespace: argoNamespace, Name: a.namespace}, object))
	must(a.t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &state))
	return state
}

// awaitSynced waits until every wave of the latest commit is applied and healthy.
func (a *application) awaitSynced() {
	a.t.Helper()
	a.eventually("the commit to be synced", func() bool {
		now := a.state().Status
		return now.Operation.Phase == "Succeeded" && now.Operation.Result.Revision == a.head && now.Health.Status == "Healthy"
	})
}

// awaitHeld waits until the sync of the latest commit waits for a resource that is Suspended.
func (a *application) awaitHeld() {
	a.t.Helper()
	a.eventually("the sync to wait", func() bool {
		now := a.state().Status
		return now.Operation.Result.Revision == a.head && now.Health.Status == "Suspended" &&
			strings.Contains(now.Operation.Message, "waiting for healthy state")
	})
}

// awaitRetries waits until the sync has failed so many times.
func (a *application) awaitRetries(count int64) {
	a.t.Helper()
	a.eventually("the sync to fail", func() bool {
		now := a.state().Status.Operation
		return now.Phase == "Running" && now.RetryCount >= count
	})
}

func (a *application) argocd(args ...string) {
	a.t.Helper()
	_, err := command("", "argocd", append(args, "--server", argoServer, "--plaintext", "--config", filepath.Join(a.dir, "argocd"))...)
	must(a.t, err)
}

// act runs an action on a resource, which is named as for [site.object].
func (a *application) act(action, resource string) {
	a.t.Helper()
	kind, name, _ := strings.Cut(resource, "/")
	a.argocd("app", "actions", "run", a.namespace, action, "--kind", kind, "--resource-name", name)
}
