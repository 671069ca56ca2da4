//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres/localpg"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

const (
	checkout          = "../.."
	chart             = checkout + "/charts/longshore"
	operatorNamespace = "longshore-system"
	databasePassword  = "tide-table-4471"
)

var (
	// kube is the cluster's administrator.
	kube client.Client
	// server holds every site's database. Pods reach it at nodeIP.
	server *localpg.Server
	nodeIP = os.Getenv("NODE_IP")
	// release is held by a test while it stops or kills the manager.
	release sync.Mutex
)

// TestMain runs twice: outside the cluster to start one, then inside its network to run the tests.
func TestMain(m *testing.M) {
	run := startCluster
	if os.Getenv("CLUSTER_DIR") != "" {
		run = func() error { return runInCluster(m) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func startCluster() error {
	if _, err := command("", "make", "-C", checkout, "build", "cluster-images"); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "longshore-e2e-")
	if err != nil {
		return err
	}
	// The tests mostly wait for pods, so more of them than there are cores can run at once.
	args := append([]string{"run", dir, os.Args[0], "-test.parallel=8"}, os.Args[1:]...)
	cluster := exec.Command(checkout+"/hack/cluster.sh", args...)
	cluster.Stdout, cluster.Stderr = os.Stdout, os.Stderr
	cluster.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	runtime.LockOSThread() // Pdeathsig follows the thread, not the process.
	return cluster.Run()
}

func runInCluster(m *testing.M) (err error) {
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	server, err = localpg.Start(context.Background(), localpg.Options{Listen: nodeIP, Password: databasePassword, Settings: pgtest.Settings()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if err := installChart(); err != nil {
		return err
	}
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if kube, err = client.New(ctrl.GetConfigOrDie(), client.Options{}); err != nil {
		return err
	}
	if m.Run() != 0 {
		logs, _ := command("", "kubectl", "logs", "--namespace", operatorNamespace, "deployment/longshore", "--tail", "30")
		return fmt.Errorf("the end of the manager's log:\n%s", logs)
	}
	return nil
}

// installChart installs or upgrades the operator with hack/cluster/values.yaml and any further Helm arguments.
// A test that calls it must not be parallel: a new image replaces other tests' unstarted Jobs.
func installChart(args ...string) error {
	_, err := command("", "helm", append([]string{
		"upgrade", "--install", "longshore", chart, "--namespace", operatorNamespace, "--create-namespace",
		"--values", checkout + "/hack/cluster/values.yaml", "--wait", "--timeout", "3m",
	}, args...)...)
	return err
}
