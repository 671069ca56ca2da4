// Package v1alpha1 holds the ImportBatch and ConversionRun resources, and the command line's WorkerSession.
//
// No field under spec has a schema default: the API server would fill it into
// every step, and a ConversionRun's `defaults` would never apply.
//
// +kubebuilder:object:generate=true
// +groupName=longshore.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds in this group.
const (
	KindImportBatch   = "ImportBatch"
	KindConversionRun = "ConversionRun"
	KindWorkerSession = "WorkerSession"
)

// GroupVersion is the API group and version of both kinds.
var GroupVersion = schema.GroupVersion{Group: "longshore.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ImportBatch{}, &ImportBatchList{}, &ConversionRun{}, &ConversionRunList{})
	scheme.AddKnownTypes(GroupVersion, &WorkerSession{}, &WorkerSessionList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
