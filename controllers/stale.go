package controllers

import (
	"context"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
)

// isCurrent asks the API server whether the caches have caught up. From stale ones, a manager
// would bring back a Job that is done, or start one beside another that it has not seen yet.
func (r *reconciler) isCurrent(ctx context.Context, seen *observation) (bool, error) {
	version, err := r.liveVersion(ctx, v1alpha1.GroupVersion.WithKind(r.kind.name), seen.object.GetNamespace(), seen.object.GetName())
	if err != nil || version != seen.object.GetResourceVersion() {
		return false, err
	}
	workers := []*v1alpha1.Worker{seen.status.Worker}
	for _, step := range seen.status.Steps {
		workers = append(workers, step.Worker)
	}
	for _, w := range workers {
		if w == nil || w.Job == "" || slices.ContainsFunc(seen.jobs, func(j batchv1.Job) bool { return j.Name == w.Job }) {
			continue
		}
		version, err := r.liveVersion(ctx, batchv1.SchemeGroupVersion.WithKind("Job"), seen.object.GetNamespace(), w.Job)
		if err != nil || version != "" {
			return false, err
		}
	}
	return true, nil
}

// liveVersion is empty for an object that does not exist.
func (r *reconciler) liveVersion(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (string, error) {
	latest := &metav1.PartialObjectMetadata{}
	latest.SetGroupVersionKind(kind)
	err := r.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, latest)
	return latest.ResourceVersion, client.IgnoreNotFound(err)
}

// sawAllPods asks the API server whether a pod that the cache lacks is really gone.
// The watch on Jobs can be ahead of that on pods, and only the pod has the result.
func (r *reconciler) sawAllPods(ctx context.Context, seen *observation) (bool, error) {
	var live metav1.PartialObjectMetadataList
	live.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	owned := client.MatchingLabels{job.LabelManagedBy: job.ManagedBy, job.LabelOwner: string(seen.object.GetUID())}
	if err := r.live.List(ctx, &live, client.InNamespace(seen.object.GetNamespace()), owned); err != nil {
		return false, err
	}
	for _, pod := range live.Items {
		if !slices.ContainsFunc(seen.pods, func(cached corev1.Pod) bool { return cached.UID == pod.UID }) {
			return false, nil
		}
	}
	return true, nil
}

// overwritten holds the version of each resource that a status write has replaced, until the cache has a
// later one. A new Job calls for a pass before then, which could only end in a second write and a conflict.
type overwritten struct {
	mu       sync.Mutex
	versions map[client.ObjectKey]string
}

func (o *overwritten) note(key client.ObjectKey, version string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.versions == nil {
		o.versions = map[client.ObjectKey]string{}
	}
	o.versions[key] = version
}

// stillSeen reports whether the observation, which is nil for a resource that is gone, is of that version.
func (o *overwritten) stillSeen(key client.ObjectKey, seen *observation) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if seen != nil && seen.object.GetResourceVersion() == o.versions[key] {
		return true
	}
	delete(o.versions, key)
	return false
}
