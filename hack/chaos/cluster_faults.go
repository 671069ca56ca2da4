//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
)

// A worker finishes sooner than the cluster reacts, so each of these faults holds it at its point until it is felt.

func killManager(ctx context.Context, a *attempt) {
	a.atManager(ctx, func(manager *corev1.Pod) error { return a.site.kill(ctx, manager) })
}

// deleteManager ends it with SIGTERM, as an upgrade or a drain does.
func deleteManager(ctx context.Context, a *attempt) {
	a.atManager(ctx, func(manager *corev1.Pod) error {
		if err := a.site.kube.Delete(ctx, manager); err != nil {
			return client.IgnoreNotFound(err)
		}
		return a.site.awaitSIGTERM(ctx, manager)
	})
}

func (a *attempt) atManager(ctx context.Context, strike func(*corev1.Pod) error) {
	a.at(a.point(), func(*link) {
		manager, err := a.site.manager(ctx)
		if err == nil {
			err = strike(manager)
		}
		a.must(err)
	})
}

// atPod strikes at the pod that comes to a point. The pods after it meet the next faults.
func (a *attempt) atPod(ctx context.Context, strike func(*corev1.Pod) error) {
	at := a.point()
	if a.random.IntN(5) == 0 {
		at = point{number: 1} // It has yet to claim its step, and may do so after its successor.
	}
	a.at(at, func(l *link) {
		a.operation.handOver(a.successor)
		pod, err := a.site.podOf(ctx, l)
		if err == nil && pod != nil {
			err = strike(pod)
		}
		a.must(err)
	})
}

func killPod(ctx context.Context, a *attempt) {
	a.atPod(ctx, func(pod *corev1.Pod) error { return a.site.kill(ctx, pod) })
}

// deletePod may use force, which removes the pod from the API server while its worker still runs.
func deletePod(ctx context.Context, a *attempt) {
	grace := pick(a.random, nil, nil, new(int64(0)))
	a.atPod(ctx, func(pod *corev1.Pod) error {
		a.operation.podDeleted.Store(true)
		if grace != nil {
			a.tell("by force")
		}
		if err := a.site.kube.Delete(ctx, pod, &client.DeleteOptions{GracePeriodSeconds: grace}); err != nil {
			return client.IgnoreNotFound(err)
		}
		return a.site.awaitSIGTERM(ctx, pod)
	})
}

func jobOf(pod *corev1.Pod) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: pod.Labels[batchv1.JobNameLabel]}}
}

func deleteJob(ctx context.Context, a *attempt) {
	policy := pick(a.random, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan)
	a.atPod(ctx, func(pod *corev1.Pod) error {
		a.tell("with the policy %s", policy)
		err := a.site.kube.Delete(ctx, jobOf(pod), client.PropagationPolicy(policy))
		if err != nil || policy == metav1.DeletePropagationOrphan {
			return client.IgnoreNotFound(err)
		}
		return a.site.awaitSIGTERM(ctx, pod)
	})
}

// recreate deletes the resource and applies it again, half the time with other tuning.
// Half the time, too, the old worker stays at its point until the new one has come some way.
func recreate(policy metav1.DeletionPropagation) func(context.Context, *attempt) {
	const longestHold = 15 * time.Second // The new one may be waiting for it.
	return func(ctx context.Context, a *attempt) {
		o := a.operation
		overlap := int64(pick(a.random, 0, 1+a.random.IntN(a.clean.sent.commits/2)))
		if a.random.IntN(2) == 0 {
			a.successor.tuning = a.worker.tuning
		}
		a.atPod(ctx, func(pod *corev1.Pod) error {
			o.recreated.Store(true)
			if err := o.kube.Delete(ctx, o.named.DeepCopy(), client.PropagationPolicy(policy)); err != nil {
				return err
			}
			err := o.until(ctx, "the resource to go", func() (bool, error) {
				resource, err := o.resource(ctx)
				return resource.UID == "", err
			})
			if err != nil {
				return err
			}
			a.tell("applied again with %v", a.successor.tuning)
			if err := o.apply(ctx, a.successor.tuning); err != nil {
				return err
			}
			if policy != metav1.DeletePropagationOrphan {
				if err := o.awaitSIGTERM(ctx, pod); err != nil {
					return err
				}
			}
			began := time.Now()
			return o.untilPod(ctx, pod, "to be overtaken", func(corev1.Pod) (bool, error) {
				return a.successor.proxy.commits.Load() >= overlap || time.Since(began) > longestHold, nil
			})
		})
	}
}

func editSpec(ctx context.Context, a *attempt) {
	a.atPod(ctx, func(pod *corev1.Pod) error {
		a.tell("to %v", a.successor.tuning)
		if err := a.operation.apply(ctx, a.successor.tuning); err != nil {
			return err
		}
		return a.operation.awaitReaction(ctx, pod)
	})
}

// suspend resumes as soon as the worker is told to stop or, two times in three, once the resource is Suspended.
func suspend(ctx context.Context, a *attempt) {
	o := a.operation
	hasty := a.random.IntN(3) == 0
	set := func(suspended bool) error {
		patch := fmt.Appendf(nil, `{"spec": {"suspend": %t}}`, suspended)
		return o.kube.Patch(ctx, o.named.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	}
	a.atPod(ctx, func(pod *corev1.Pod) error {
		if err := set(true); err != nil {
			return err
		}
		if err := o.awaitReaction(ctx, pod); err != nil || hasty {
			return cmp.Or(err, set(false))
		}
		a.striking.RLock() // The fault goes on after the worker is let go.
		go func() {
			defer a.striking.RUnlock()
			a.must(cmp.Or(a.awaitSuspended(ctx), set(false)))
		}()
		return nil
	})
}

func (a *attempt) awaitSuspended(ctx context.Context) error {
	return a.site.until(ctx, "the resource to be Suspended", func() (bool, error) {
		resource, err := a.operation.resource(ctx)
		if err != nil || !in(resource, v1alpha1.PhaseSuspended) {
			return in(resource, verdicts...), err
		}
		pods, err := a.site.pods(ctx, client.MatchingLabels{job.LabelOwner: string(resource.UID)})
		if slices.ContainsFunc(pods, atWork) {
			a.fail("the resource was Suspended while a pod of it was at work")
		}
		return true, err
	})
}

// awaitReaction waits until the manager has seen an edit and, if it has deleted the pod's Job for that, until the pod is told.
func (o *operation) awaitReaction(ctx context.Context, pod *corev1.Pod) error {
	err := o.until(ctx, "the manager to see the edit", func() (bool, error) {
		resource, err := o.resource(ctx)
		return resource.Status.ObservedGeneration == resource.Generation, err
	})
	if err != nil {
		return err
	}
	now := jobOf(pod)
	err = o.kube.Get(ctx, client.ObjectKeyFromObject(now), now)
	if client.IgnoreNotFound(err) != nil || metav1.IsControlledBy(pod, now) {
		return err
	}
	return o.awaitSIGTERM(ctx, pod)
}
