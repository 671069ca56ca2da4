package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"longshore.dev/longshore/api/v1alpha1"
)

// The quota entries that count workers.
const (
	countPods corev1.ResourceName = "count/pods"
	countJobs corev1.ResourceName = "count/jobs.batch"
)

// Room is what a namespace allows one pod.
type Room struct {
	Quotas []corev1.ResourceQuota
	Ranges []corev1.LimitRange
	// PriorityClass is the pod's, by which quotas may be scoped.
	PriorityClass string
	// HasJob says that the pod's Job exists, so that a quota on Jobs has counted it already.
	HasJob bool
	// Sidecars are the limits that admission is known to add to the pod's.
	Sidecars corev1.ResourceList
	// Ahead are the workers of earlier runs that have no pod yet. What they need is not free.
	Ahead []Reservation
}

// Reservation is the room that a worker needs, and that no quota has counted yet.
type Reservation struct {
	Size v1alpha1.Resources
	// PriorityClass and HasJob are as in Room.
	PriorityClass string
	HasJob        bool
}

// reserve counts what the workers ahead need of a quota's bound as used.
func (r Room) reserve(b bound, quota *corev1.ResourceQuota) bound {
	b.used = b.used.DeepCopy()
	for _, earlier := range r.Ahead {
		if b.used.Cmp(b.hard) >= 0 {
			break
		}
		counted := earlier.HasJob && b.entry == countJobs
		if !counted && (Room{PriorityClass: earlier.PriorityClass}).covers(quota) {
			b.used.Add(b.need(earlier.Size))
		}
	}
	return b
}

// CountsFinished reports whether finished Jobs or their pods use up a quota.
func (r Room) CountsFinished() bool {
	return slices.ContainsFunc(r.Quotas, func(quota corev1.ResourceQuota) bool {
		_, jobs := quota.Spec.Hard[countJobs]
		_, pods := quota.Spec.Hard[countPods]
		return (jobs || pods) && r.covers(&quota)
	})
}

// bound is one upper limit on a worker, with who sets it.
type bound struct {
	// reason and owner go to status.
	reason, owner string
	// entry is in a quota's terms, such as limits.memory.
	entry corev1.ResourceName
	hard  resource.Quantity
	// used is what other pods have taken of hard.
	used resource.Quantity
}

func (b bound) free() resource.Quantity {
	free := b.hard.DeepCopy()
	free.Sub(b.used)
	return free
}

// sharedBy leaves one pod its part of what a quota has free. Other bounds are for each pod, or for the Job.
func (b bound) sharedBy(pods int32) bound {
	if b.reason != ReasonOverQuota || b.entry == countJobs {
		return b
	}
	free := b.free()
	share := *resource.NewQuantity(free.Value()/int64(pods), resource.BinarySI)
	if strings.HasSuffix(string(b.entry), string(cpu)) {
		share = millicores(free.MilliValue() / int64(pods))
	}
	b.used = b.hard.DeepCopy()
	b.used.Sub(share)
	return b
}

// need is how much of the bound a worker of this size takes.
func (b bound) need(size v1alpha1.Resources) resource.Quantity {
	if b.entry == corev1.ResourcePods || b.entry == countPods || b.entry == countJobs {
		return *resource.NewQuantity(1, resource.DecimalSI)
	}
	if name, ok := strings.CutPrefix(string(b.entry), "limits."); ok {
		return size.Limits[corev1.ResourceName(name)]
	}
	return size.Requests[corev1.ResourceName(strings.TrimPrefix(string(b.entry), "requests."))]
}

func limitsOf(name corev1.ResourceName) corev1.ResourceName { return "limits." + name }

// bounds lists the admin's caps, the LimitRanges' maxima and the quotas, in a
// fixed order so that status names the same one each time.
func (s Sizing) bounds(room Room) []bound {
	var all []bound
	for name, most := range (corev1.ResourceList{cpu: s.MaxCPU, memory: s.MaxMemory, scratch: s.MaxScratch}) {
		if !most.IsZero() {
			all = append(all, bound{reason: ReasonOverCap, owner: "the operator's cap", entry: limitsOf(name), hard: most})
		}
	}
	for owner, item := range room.rangeItems {
		for name, most := range item.Max {
			all = append(all, bound{reason: ReasonOverLimitRange, owner: owner, entry: limitsOf(name), hard: most})
		}
	}
	for _, quota := range room.Quotas {
		if !room.covers(&quota) {
			continue
		}
		owner := fmt.Sprintf("ResourceQuota %q", quota.Name)
		for entry, hard := range quota.Spec.Hard {
			if entry != countJobs || !room.HasJob {
				all = append(all, room.reserve(bound{ReasonOverQuota, owner, entry, hard, quota.Status.Used[entry]}, &quota))
			}
		}
	}
	slices.SortFunc(all, func(a, b bound) int {
		return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.entry, b.entry))
	})
	return all
}

// rangeItems yields the LimitRange items that bind a worker, each with its range's name.
// A worker has one container, so those for pods and for containers come to the same.
func (r Room) rangeItems(yield func(string, corev1.LimitRangeItem) bool) {
	for _, limits := range r.Ranges {
		for _, item := range limits.Spec.Limits {
			binds := item.Type == corev1.LimitTypeContainer || item.Type == corev1.LimitTypePod
			if binds && !yield(fmt.Sprintf("LimitRange %q", limits.Name), item) {
				return
			}
		}
	}
}

// covers reports whether a worker is in all of the quota's scopes.
func (r Room) covers(quota *corev1.ResourceQuota) bool {
	for _, scope := range quota.Spec.Scopes {
		if !r.inScope(corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists}) {
			return false
		}
	}
	selector := cmp.Or(quota.Spec.ScopeSelector, &corev1.ScopeSelector{})
	return !slices.ContainsFunc(selector.MatchExpressions, func(scope corev1.ScopedResourceSelectorRequirement) bool {
		return !r.inScope(scope)
	})
}

func (r Room) inScope(scope corev1.ScopedResourceSelectorRequirement) bool {
	if scope.ScopeName != corev1.ResourceQuotaScopePriorityClass {
		// A worker always has requests, and never a deadline of the kubelet's.
		return scope.ScopeName == corev1.ResourceQuotaScopeNotBestEffort || scope.ScopeName == corev1.ResourceQuotaScopeNotTerminating
	}
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, r.PriorityClass)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, r.PriorityClass)
	case corev1.ScopeSelectorOpExists:
		return r.PriorityClass != ""
	default:
		return r.PriorityClass == ""
	}
}
