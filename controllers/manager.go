package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
	"longshore.dev/longshore/internal/operator/webhook"
)

const (
	leaseName        = "longshore-manager"
	reconcilesAtOnce = 8
)

// Options are the admin's choices.
type Options struct {
	Policy job.Policy
	// Namespace is the only one to watch, or empty for all.
	Namespace        string
	KeepFinishedJobs time.Duration
	ProgressInterval time.Duration
	// WebhookURL is where to post what needs a person, or empty for nowhere.
	WebhookURL string

	LeaderElection          bool
	LeaderElectionNamespace string
	// An address of "0" serves nothing.
	MetricsAddress, ProbeAddress string
	// Metrics is where the leader registers the resources' metrics.
	Metrics prometheus.Registerer
}

// NewManager returns a manager that runs both kinds once it is started.
func NewManager(ctx context.Context, config *rest.Config, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme:                        scheme,
		Cache:                         cacheOptions(options.Namespace),
		Client:                        client.Options{FieldOwner: job.ManagedBy},
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.ProbeAddress,
		LeaderElection:                options.LeaderElection,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       options.LeaderElectionNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	if err := indexByOwner(ctx, mgr.GetFieldIndexer()); err != nil {
		return nil, err
	}
	stuck, err := watchWarnings(ctx, mgr, options.Namespace)
	if err != nil {
		return nil, err
	}
	progress := newPoller(mgr.GetCache(), options.ProgressInterval)
	waiting := newLine()
	sender := webhook.NewSender(options.WebhookURL)
	for _, k := range kinds {
		// Asking now has a standby manager fill its caches too, and a missing CRD show at once.
		if _, err := mgr.GetCache().GetInformer(ctx, k.object()); err != nil {
			return nil, fmt.Errorf("watching %s (are the CRDs installed?): %w", k.name, err)
		}
		r := &reconciler{
			kind: k, options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(),
			warnings: stuck, progress: progress, line: waiting, webhook: sender, recorder: mgr.GetEventRecorder(job.ManagedBy),
		}
		if err := r.watch(mgr); err != nil {
			return nil, err
		}
	}
	return mgr, errors.Join(
		(&sessions{policy: options.Policy, client: mgr.GetClient(), warnings: stuck}).watch(ctx, mgr),
		mgr.Add(progress),
		mgr.Add(sender),
		mgr.Add(&collector{cache: mgr.GetCache(), registry: options.Metrics}),
		mgr.AddHealthzCheck("alive", healthz.Ping),
		mgr.AddReadyzCheck("caches", func(request *http.Request) error {
			ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
			defer cancel()
			if !mgr.GetCache().WaitForCacheSync(ctx) {
				return errors.New("the caches have not been filled")
			}
			return nil
		}))
}

// watch names everything that can change a decision, the clock apart.
func (r *reconciler) watch(mgr manager.Manager) error {
	owner := handler.EnqueueRequestsFromMapFunc(ownerAmong(r.kind.name))
	neighbours := handler.EnqueueRequestsFromMapFunc(r.neighbours)
	watches := builder.ControllerManagedBy(mgr).
		For(r.kind.object()).
		Watches(&batchv1.Job{}, owner).
		Watches(&corev1.Pod{}, owner).
		Watches(&corev1.ResourceQuota{}, neighbours).
		Watches(&corev1.LimitRange{}, neighbours).
		WatchesRawSource(r.line.source(r.kind.name)).
		WatchesRawSource(source.Channel(r.progress.changed[r.kind.name], owner))
	for _, events := range r.warnings.ofJobs {
		watches.WatchesRawSource(source.Kind(events, &corev1.Event{}, r.ownerOfSubject(&batchv1.Job{})))
	}
	for _, events := range r.warnings.ofPods {
		watches.WatchesRawSource(source.Kind(events, &corev1.Event{}, r.ownerOfSubject(&corev1.Pod{})))
	}
	// A controller's name is only a label on metrics, which a second manager in one process may share.
	options := controller.Options{MaxConcurrentReconciles: reconcilesAtOnce, SkipNameValidation: new(true)}
	return watches.WithOptions(options).Complete(r)
}

// ownerOf returns the kind and name of the resource that a Job or pod works for.
func ownerOf(child client.Object) (kind, name string) {
	kind, name, _ = strings.Cut(child.GetAnnotations()[job.AnnotationOwner], "/")
	return kind, name
}

// ownerAmong maps a Job or pod to its owner, if that is of the kind.
func ownerAmong(wanted string) handler.MapFunc {
	return func(_ context.Context, child client.Object) []reconcile.Request {
		if kind, name := ownerOf(child); kind == wanted {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: child.GetNamespace(), Name: name}}}
		}
		return nil
	}
}

// ownerOfSubject passes over events about anything that is not in the cache, and so not a worker.
func (r *reconciler) ownerOfSubject(empty client.Object) handler.TypedEventHandler[*corev1.Event, reconcile.Request] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, e *corev1.Event) []reconcile.Request {
		subject := empty.DeepCopyObject().(client.Object)
		if r.client.Get(ctx, types.NamespacedName{Namespace: e.Namespace, Name: e.InvolvedObject.Name}, subject) != nil {
			return nil
		}
		return ownerAmong(r.kind.name)(ctx, subject)
	})
}

// neighbours lists the resources that share a namespace with a quota or a LimitRange.
func (r *reconciler) neighbours(ctx context.Context, bound client.Object) (requests []reconcile.Request) {
	err := r.kind.each(ctx, r.client, bound.GetNamespace(), func(object client.Object) {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Listing the resources under a quota")
	}
	return requests
}
