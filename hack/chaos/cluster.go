//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
)

// cluster is that of hack/cluster.sh. The campaign never looks for another.
type cluster struct {
	kubeconfig, nodeIP string
	admin              client.Client
	sites              atomic.Int64
}

func joinCluster(ctx context.Context, dir string) (*cluster, error) {
	c := &cluster{kubeconfig: filepath.Join(dir, "kubeconfig"), nodeIP: os.Getenv("NODE_IP")}
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	log.SetLogger(logr.Discard())
	if c.admin, err = client.New(config, client.Options{FieldOwner: "chaos"}); err != nil {
		return nil, err
	}
	return c, errors.Join(v1alpha1.AddToScheme(scheme.Scheme),
		c.command(ctx, "", "kubectl", "apply", "--server-side", "--kustomize", "config/crd"),
		c.command(ctx, "", "kubectl", "wait", "--for", "condition=Established", "--timeout", "2m", "crd", "--all"))
}

func (c *cluster) command(ctx context.Context, stdin, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// site is a lane's namespace. It has a manager of its own, so that a trial meets no other trial's faults.
type site struct {
	*cluster
	// kube reads and writes in the namespace.
	kube      client.Client
	namespace string
	patience  time.Duration
}

// newSite puts dir behind the claim "landing", and installs the chart.
func (c *cluster) newSite(ctx context.Context, dir string, patience time.Duration) (*site, error) {
	name := fmt.Sprintf("chaos-%d-%d", os.Getpid(), c.sites.Add(1))
	template, err := os.ReadFile("hack/cluster/site.yaml")
	if err != nil {
		return nil, err
	}
	values := map[string]string{"NAMESPACE": name, "DIR": dir}
	manifests := os.Expand(string(template), func(key string) string { return values[key] })
	if err := c.command(ctx, manifests, "kubectl", "create", "--namespace", name, "--filename", "-"); err != nil {
		return nil, err
	}
	err = c.command(ctx, "", "helm", "install", "longshore", "charts/longshore", "--namespace", name,
		"--values", "hack/cluster/values.yaml", "--set", "crds.install=false,watchNamespace="+name,
		"--wait", "--timeout", patience.String())
	return &site{cluster: c, kube: client.NewNamespacedClient(c.admin, name), namespace: name, patience: patience}, err
}

func (s *site) remove() {
	// It only frees a cluster that outlives the campaign.
	_ = s.admin.Delete(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})
}

var (
	workerPods  = client.MatchingLabels{job.LabelManagedBy: job.ManagedBy}
	managerPods = client.MatchingLabels{"app.kubernetes.io/component": "manager"}
)

// clear removes what the last trial left, and has the Secret name a database.
func (s *site) clear(ctx context.Context, url string) error {
	for _, kind := range []client.Object{&v1alpha1.ImportBatch{}, &v1alpha1.ConversionRun{}, &batchv1.Job{}} {
		if err := s.kube.DeleteAllOf(ctx, kind, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
			return err
		}
	}
	manager, err := s.manager(ctx)
	if err != nil {
		return err
	}
	// The kubelet would wait longer to restart it after each kill.
	if manager.Status.ContainerStatuses[0].RestartCount > 0 {
		err = s.kube.Delete(ctx, manager)
	}
	return errors.Join(err,
		s.kube.DeleteAllOf(ctx, &corev1.Pod{}, workerPods),
		s.kube.Update(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "erp"}, StringData: map[string]string{"uri": url}}),
		s.until(ctx, "the last trial's pods to go", func() (bool, error) {
			pods, err := s.pods(ctx, workerPods)
			return len(pods) == 0, err
		}))
}

// errHung fails a trial, where other errors end the campaign.
var errHung = errors.New("gave up waiting")

func (s *site) until(ctx context.Context, what string, holds func() (bool, error)) error {
	condition := func(context.Context) (bool, error) { return holds() }
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, s.patience, true, condition)
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("%w for %s", errHung, what)
	}
	return err
}

func (s *site) pods(ctx context.Context, which client.MatchingLabels) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := s.kube.List(ctx, &list, which)
	return list.Items, err
}

func atWork(pod corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func running(pod corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

// manager waits until the manager runs.
func (s *site) manager(ctx context.Context) (manager *corev1.Pod, err error) {
	err = s.until(ctx, "the manager to run", func() (bool, error) {
		pods, err := s.pods(ctx, managerPods)
		at := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && running(pod) })
		if at >= 0 {
			manager = &pods[at]
		}
		return manager != nil, err
	})
	return manager, err
}

// podOf finds the worker at the other end of a link. It returns nil if that pod is gone.
func (s *site) podOf(ctx context.Context, l *link) (found *corev1.Pod, err error) {
	err = s.until(ctx, "the worker's pod to show as started", func() (bool, error) {
		pods, err := s.pods(ctx, workerPods)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !atWork(pod) })
		at := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Status.PodIP == peer(l.worker) && running(pod) })
		if at >= 0 {
			found = &pods[at]
		}
		starting := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending })
		return found != nil || !starting, err
	})
	return found, err
}

// kill sends SIGKILL to a pod's container, and waits until the kubelet has seen its end.
func (s *site) kill(ctx context.Context, pod *corev1.Pod) error {
	id := pod.Status.ContainerStatuses[0].ContainerID
	// This fails if the container has just ended, which is as good.
	failure := s.command(ctx, "", "ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", "SIGKILL",
		strings.TrimPrefix(id, "containerd://"))
	if err := s.untilPod(ctx, pod, "to die", func(now corev1.Pod) (bool, error) {
		return !running(now) || now.Status.ContainerStatuses[0].ContainerID != id, nil
	}); err != nil {
		return errors.Join(err, failure)
	}
	return nil
}

// awaitSIGTERM waits until the kubelet says that it is stopping the pod.
func (s *site) awaitSIGTERM(ctx context.Context, pod *corev1.Pod) error {
	return s.untilPod(ctx, pod, "to be stopped", func(corev1.Pod) (bool, error) {
		var events corev1.EventList
		err := s.kube.List(ctx, &events, client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": "Killing"})
		return len(events.Items) > 0, err
	})
}

// untilPod also returns if the pod ends or goes.
func (s *site) untilPod(ctx context.Context, pod *corev1.Pod, what string, holds func(corev1.Pod) (bool, error)) error {
	return s.until(ctx, "pod "+pod.Name+" "+what, func() (bool, error) {
		var now corev1.Pod
		if err := s.kube.Get(ctx, client.ObjectKeyFromObject(pod), &now); err != nil || !atWork(now) {
			return true, client.IgnoreNotFound(err)
		}
		return holds(now)
	})
}
