package job

import (
	"path"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// Policy is what the cluster's admin decides about every worker.
type Policy struct {
	Image       string
	PullPolicy  string
	PullSecrets []string
	// User is the worker's user and group id. Zero leaves them to the platform.
	User int64
	// These three are globs.
	AllowedServiceAccounts, AllowedAnnotations, CopiedLabels []string
	Sizing                                                   Sizing
}

// DefaultPolicy lacks only the image.
func DefaultPolicy() Policy {
	return Policy{
		PullPolicy:         string(corev1.PullIfNotPresent),
		User:               65532,
		AllowedAnnotations: []string{"cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"},
		Sizing:             DefaultSizing(),
	}
}

func reserved(label string) bool {
	return slices.Contains([]string{LabelManagedBy, labelComponent, "job-name", "controller-uid"}, label) ||
		strings.HasPrefix(label, "longshore.dev/") || strings.HasPrefix(label, "batch.kubernetes.io/")
}

// matches takes a lone * to cover keys with a slash too.
func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched || glob == "*"
	})
}

// OtherImage reports whether the admin has chosen another image since the Job was made.
func (p Policy) OtherImage(job *batchv1.Job) bool {
	return job.Annotations[annotationImage] != p.imageSettings()
}

func (p Policy) imageSettings() string {
	return strings.Join(append([]string{p.Image, p.PullPolicy}, p.PullSecrets...), " ")
}
