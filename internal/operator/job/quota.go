package job

import (
	"maps"
	"regexp"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A quota's refusal is all that shows of the pod as admission leaves it: with sidecars, say, or a default priority class.
var exceededQuota = regexp.MustCompile(`exceeded quota: [^,]+, requested: (\S+), used: \S*, limited: (\S+)`)

func quotaInUse(text string) bool {
	return strings.Contains(text, "exceeded quota") || strings.Contains(text, "status unknown for quota")
}

// exceeded returns what was asked for and what the quota allows, for the entries that a refusal names.
func exceeded(text string) (requested, hard corev1.ResourceList) {
	if match := exceededQuota.FindStringSubmatch(text); match != nil {
		return entries(match[1]), entries(match[2])
	}
	return nil, nil
}

// entries reads "limits.cpu=2,pods=1".
func entries(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.SplitSeq(text, ",") {
		entry, written, _ := strings.Cut(pair, "=")
		if amount, err := resource.ParseQuantity(written); err == nil {
			list[corev1.ResourceName(entry)] = amount
		}
	}
	return list
}

// pastQuota reports whether the refused pod would not fit even if it had the quota to itself.
func pastQuota(text string) bool {
	requested, hard := exceeded(text)
	for entry, most := range hard {
		if most.Cmp(requested[entry]) < 0 {
			return true
		}
	}
	return false
}

// SidecarLimits adds to what is known of the limit on CPU that admission adds to a Job's pod.
func SidecarLimits(known corev1.ResourceList, job *batchv1.Job, warnings Warnings) corev1.ResourceList {
	refusal := warnings[job.UID]
	if refusal == nil {
		return known
	}
	requested, _ := exceeded(refusal.Message)
	all := corev1.ResourceList{}
	maps.Copy(all, known)
	added := requested[limitsOf(cpu)]
	added.Sub(workerOf(job).Resources.Limits[cpu])
	if added.Sign() > 0 {
		all[cpu] = added
	}
	return all
}
