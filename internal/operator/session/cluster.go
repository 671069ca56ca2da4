package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/protocol"
)

const (
	pollEvery     = 250 * time.Millisecond
	removeTimeout = 10 * time.Second
)

// Cluster opens sessions in a namespace, with its user's own rights.
type Cluster struct {
	Config    *rest.Config
	Namespace string
	// Timeout is how long the pod may take to start.
	Timeout time.Duration
	// Waiting is told each new thing that the pod waits for.
	Waiting func(message string)
}

// Run opens a session, makes the call in it, and removes it.
func (c Cluster) Run(ctx context.Context, purpose string, spec v1alpha1.WorkerSessionSpec, call Call) (int, error) {
	kinds := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(kinds); err != nil {
		return 0, err
	}
	api, err := client.New(c.Config, client.Options{Scheme: kinds})
	if err != nil {
		return 0, err
	}
	session := &v1alpha1.WorkerSession{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, GenerateName: purpose + "-"}, Spec: spec}
	if err := api.Create(ctx, session); meta.IsNoMatchError(err) {
		return 0, errors.New("the cluster has no WorkerSessions: install the operator and CRDs of this version")
	} else if err != nil {
		return 0, err
	}
	defer func() {
		// If this fails, the manager removes the session once its pod has ended.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
		defer cancel()
		_ = api.Delete(ctx, session)
	}()
	pod, err := c.awaitPod(ctx, api, client.ObjectKeyFromObject(session))
	if err != nil {
		return 0, err
	}
	stream, err := c.exec(pod)
	if err != nil {
		return 0, err
	}
	return call.Over(ctx, stream)
}

func (c Cluster) awaitPod(ctx context.Context, api client.Client, key client.ObjectKey) (string, error) {
	var last v1alpha1.WorkerSessionStatus
	err := wait.PollUntilContextTimeout(ctx, pollEvery, c.Timeout, true, func(context.Context) (bool, error) {
		var session v1alpha1.WorkerSession
		if err := api.Get(ctx, key, &session); apierrors.IsNotFound(err) {
			return false, errors.New("the session was removed before its pod ran")
		} else if err != nil {
			return false, err
		}
		if session.Status.Stalled {
			return false, fmt.Errorf("the session's pod cannot start: %s", session.Status.Message)
		}
		if message := session.Status.Message; message != "" && message != last.Message {
			c.Waiting(message)
		}
		last = session.Status
		return last.Pod != "", nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return "", fmt.Errorf("the session's pod has not started in %s: %s", c.Timeout,
			cmp.Or(last.Message, "check that the manager runs, and watches this namespace"))
	}
	return last.Pod, err
}

// exec reaches the pod as kubectl does: by WebSocket, or else by SPDY.
func (c Cluster) exec(pod string) (Stream, error) {
	core, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	address := core.RESTClient().Post().Namespace(c.Namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{
			Container: protocol.Container, Command: []string{protocol.Program, "session", "serve"},
			Stdin: true, Stdout: true, Stderr: true,
		}, scheme.ParameterCodec).URL()
	webSocket, noWebSocket := remotecommand.NewWebSocketExecutor(c.Config, http.MethodGet, address.String())
	spdy, noSPDY := remotecommand.NewSPDYExecutor(c.Config, http.MethodPost, address)
	if err := errors.Join(noWebSocket, noSPDY); err != nil {
		return nil, err
	}
	executor, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		var complaint strings.Builder
		err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: in, Stdout: out, Stderr: &complaint})
		if err != nil && ctx.Err() == nil && complaint.Len() > 0 {
			return fmt.Errorf("%w: %s", err, strings.TrimSpace(complaint.String()))
		}
		return err
	}, err
}
