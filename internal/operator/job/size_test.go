package job

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"longshore.dev/longshore/api/v1alpha1"
)

// amounts reads "cpu=1 memory=2Gi".
func amounts(text string) corev1.ResourceList {
	return entries(strings.ReplaceAll(text, " ", ","))
}

// describe writes request/limit for CPU, memory and scratch space.
func describe(size v1alpha1.Resources) string {
	var parts []string
	for _, name := range sized {
		request, limit := size.Requests[name], size.Limits[name]
		parts = append(parts, fmt.Sprintf("%s/%s", &request, &limit))
	}
	return strings.Join(parts, " ")
}

// roundSizing has coefficients that are easy to follow, and that calibration does not move.
func roundSizing() Sizing {
	q := resource.MustParse
	return Sizing{
		BaseMemory: q("100Mi"), ThreadMemory: q("40Mi"), ChunkRowMemory: q("1Ki"), MaxChunkMemory: q("60Mi"),
		CacheRowMemory: q("128"), MemoryLimitPercent: 200,
		BaseCPU: q("100m"), ThreadCPU: q("100m"), ThreadCPULimit: q("1"),
		ScratchRequest: q("1Gi"), ScratchLimit: q("32Gi"),
	}
}

func TestSize(t *testing.T) {
	overridden := func(requests, limits string) Demand {
		return Demand{Threads: 1, Override: v1alpha1.Resources{Requests: amounts(requests), Limits: amounts(limits)}}
	}
	for name, c := range map[string]struct {
		demand Demand
		want   string
	}{
		"one thread":             {Demand{Threads: 1}, "200m/1 140Mi/280Mi 1Gi/32Gi"},
		"threads and chunks":     {Demand{Threads: 4, ChunkSize: 10240}, "500m/4 300Mi/600Mi 1Gi/32Gi"},
		"the chunk part is held": {Demand{Threads: 2, ChunkSize: 1_000_000}, "300m/2 300Mi/600Mi 1Gi/32Gi"},
		"the lookup cache":       {Demand{Threads: 1, CacheRows: 81920}, "200m/1 150Mi/300Mi 1Gi/32Gi"},
		"both overridden":        {overridden("cpu=2", "cpu=3"), "2/3 140Mi/280Mi 1Gi/32Gi"},
		"a low limit":            {overridden("", "memory=64Mi"), "200m/1 64Mi/64Mi 1Gi/32Gi"},
		"a high request":         {overridden("memory=2Gi", ""), "200m/1 2Gi/2Gi 1Gi/32Gi"},
	} {
		if got := describe(roundSizing().Size(c.demand)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
