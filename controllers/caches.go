package controllers

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/internal/operator/job"
)

const byOwner = "owner"

// cacheOptions keep only workers' Jobs and pods, and of those only what is
// read, so that the manager's memory does not grow with the cluster.
func cacheOptions(namespace string) cache.Options {
	workers := labels.SelectorFromSet(labels.Set{job.LabelManagedBy: job.ManagedBy})
	return cache.Options{
		DefaultNamespaces:           only(namespace),
		DefaultTransform:            cache.TransformStripManagedFields(),
		ReaderFailOnMissingInformer: true,
		ByObject: map[client.Object]cache.ByObject{
			&batchv1.Job{}: {Label: workers, Transform: slimmed(func(j *batchv1.Job) {
				j.ManagedFields = nil
				j.Spec = batchv1.JobSpec{Suspend: j.Spec.Suspend, Completions: j.Spec.Completions, Template: corev1.PodTemplateSpec{
					Spec: corev1.PodSpec{Containers: sizesOnly(j.Spec.Template.Spec.Containers)},
				}}
			})},
			&corev1.Pod{}: {Label: workers, Transform: slimmed(func(pod *corev1.Pod) {
				pod.ManagedFields = nil
				delete(pod.Annotations, job.AnnotationTask)
				secrets := slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Secret == nil })
				pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork, Volumes: slices.Clone(secrets)}
			})},
		},
	}
}

func sizesOnly(containers []corev1.Container) []corev1.Container {
	for i, container := range containers {
		containers[i] = corev1.Container{Name: container.Name, Resources: container.Resources}
	}
	return containers
}

func slimmed[Object client.Object](slim func(Object)) toolscache.TransformFunc {
	return func(item any) (any, error) {
		if object, ok := item.(Object); ok {
			slim(object)
		}
		return item, nil
	}
}

// only limits a cache to one namespace, if one is named.
func only(namespace string) map[string]cache.Config {
	if namespace == "" {
		return nil
	}
	return map[string]cache.Config{namespace: {}}
}

// indexByOwner goes by kind and name, as the ledger does, and not by UID. A re-created resource
// must stop the workers of the old one, or one of them could take a step from its own.
func indexByOwner(ctx context.Context, indexer client.FieldIndexer) error {
	owner := func(child client.Object) []string { return []string{child.GetAnnotations()[job.AnnotationOwner]} }
	for _, child := range []client.Object{&batchv1.Job{}, &corev1.Pod{}} {
		if err := indexer.IndexField(ctx, child, byOwner, owner); err != nil {
			return err
		}
	}
	return nil
}
