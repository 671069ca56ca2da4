package controllers

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/internal/operator/job"
)

// act removes and creates Jobs. It returns those that the API server refuses, which status must explain.
func (r *reconciler) act(ctx context.Context, next *decision) (map[string]*job.Obstacle, error) {
	for _, old := range next.remove {
		// Without the policy a Job's pods are orphaned, and go on working.
		withPods := client.PropagationPolicy(metav1.DeletePropagationBackground)
		err := r.client.Delete(ctx, old, withPods, client.Preconditions{UID: &old.UID})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return nil, fmt.Errorf("removing Job %s: %w", old.Name, err)
		}
	}
	refused := map[string]*job.Obstacle{}
	for _, due := range next.create {
		switch err := r.client.Create(ctx, due); {
		case err == nil, apierrors.IsAlreadyExists(err):
		case isRefusal(err):
			refused[due.Name] = job.Refused(err)
		default:
			return nil, fmt.Errorf("creating Job %s: %w", due.Name, err)
		}
	}
	return refused, nil
}

// isRefusal tells what admission says of a Job from a failure to reach the API server.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err)
}
