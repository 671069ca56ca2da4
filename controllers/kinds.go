package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/plan"
)

// kind is all that differs between the two kinds. An ImportBatch is a run of
// one step, whose state is the resource's own.
type kind struct {
	name      string
	object    func() client.Object
	list      func() client.ObjectList
	plan      func(client.Object) (*plan.Plan, error)
	settings  func(client.Object) v1alpha1.Settings
	status    func(client.Object) v1alpha1.ConversionRunStatus
	setStatus func(client.Object, v1alpha1.ConversionRunStatus)
}

type (
	batch      = v1alpha1.ImportBatch
	conversion = v1alpha1.ConversionRun
)

var kinds = []kind{{
	name:     v1alpha1.KindImportBatch,
	object:   func() client.Object { return &batch{} },
	list:     func() client.ObjectList { return &v1alpha1.ImportBatchList{} },
	plan:     func(o client.Object) (*plan.Plan, error) { return plan.ForBatch(o.(*batch)) },
	settings: func(o client.Object) v1alpha1.Settings { return o.(*batch).Spec.Settings },
	status: func(o client.Object) v1alpha1.ConversionRunStatus {
		return v1alpha1.ConversionRunStatus{Status: o.(*batch).Status}
	},
	setStatus: func(o client.Object, status v1alpha1.ConversionRunStatus) { o.(*batch).Status = status.Status },
}, {
	name:      v1alpha1.KindConversionRun,
	object:    func() client.Object { return &conversion{} },
	list:      func() client.ObjectList { return &v1alpha1.ConversionRunList{} },
	plan:      func(o client.Object) (*plan.Plan, error) { return plan.ForRun(o.(*conversion)) },
	settings:  func(o client.Object) v1alpha1.Settings { return o.(*conversion).Spec.Settings },
	status:    func(o client.Object) v1alpha1.ConversionRunStatus { return o.(*conversion).Status },
	setStatus: func(o client.Object, status v1alpha1.ConversionRunStatus) { o.(*conversion).Status = status },
}}

// each visits the cached resources of a namespace, or with none of all. They are the cache's own: visit must not change them.
func (k kind) each(ctx context.Context, cache client.Reader, namespace string, visit func(client.Object)) error {
	list := k.list()
	if err := cache.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		visit(item.(client.Object))
		return nil
	})
}
