package controllers

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/operator/job"
)

// line serves the runs under a namespace's quotas in the order in which they began. Each reserves what its
// workers need until they have pods, and a later run may take only what is left.
// It is kept in memory: a new manager's first pass over each resource fills it again.
type line struct {
	mu sync.Mutex
	// places holds each namespace's runs that reserve something, in order.
	places map[string][]place
	// queues holds each kind's work queue.
	queues map[string]workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// place is one resource's.
type place struct {
	kind  string
	key   types.NamespacedName
	since time.Time
	needs []job.Reservation
}

func newLine() *line {
	return &line{places: map[string][]place{}, queues: map[string]workqueue.TypedRateLimitingInterface[reconcile.Request]{}}
}

// began is when the resource's run began, or now if it is yet to.
func began(seen *observation) time.Time {
	switch run := seen.status.Run; {
	case run == nil && seen.plan != nil && seen.plan.Ticks == nil:
		return seen.object.GetCreationTimestamp().Time
	case run == nil || run.CompletionTime != nil:
		return seen.now.Truncate(time.Second)
	case run.Trigger == v1alpha1.TriggerCreated:
		return seen.object.GetCreationTimestamp().Time
	default:
		return run.StartTime.Time
	}
}

// inOrder goes by name within a second, which is as precise as Kubernetes keeps a time.
func inOrder(a, b place) int {
	return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.kind, b.kind))
}

func (p place) sameResource(other place) bool { return p.kind == other.kind && p.key == other.key }

// ahead returns what the runs before a place have reserved.
func (l *line) ahead(own place) (needs []job.Reservation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, other := range l.places[own.key.Namespace] {
		if inOrder(other, own) >= 0 {
			break
		}
		if !other.sameResource(own) {
			needs = append(needs, other.needs...)
		}
	}
	return needs
}

// keep records what a resource reserves now, which may be nothing. If that has changed, those behind it look again.
func (l *line) keep(own place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	places := l.places[own.key.Namespace]
	if at := slices.IndexFunc(places, own.sameResource); at < 0 && len(own.needs) > 0 {
		// Those ahead may have left since it looked, and had nobody to wake.
		l.wake([]place{own})
	} else if at >= 0 {
		old := places[at]
		places = slices.Delete(places, at, at+1)
		if !old.since.Equal(own.since) || !equality.Semantic.DeepEqual(old.needs, own.needs) {
			l.wake(places[at:])
		}
	}
	if len(own.needs) > 0 {
		at, _ := slices.BinarySearchFunc(places, own, inOrder)
		places = slices.Insert(places, at, own)
	}
	l.places[own.key.Namespace] = places
	if len(places) == 0 {
		delete(l.places, own.key.Namespace)
	}
}

func (l *line) wake(places []place) {
	for _, behind := range places {
		l.queues[behind.kind].Add(reconcile.Request{NamespacedName: behind.key})
	}
}

// source lets the line call for passes over a kind's resources.
func (l *line) source(kind string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.queues[kind] = queue
		return nil
	})
}
