package load

import (
	"cmp"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/tally"
)

// accounted counts the source's rows that have come to something.
func accounted(r v1alpha1.Rows) int64 {
	return r.Inserted + r.Updated + r.Unchanged + r.Deleted + r.Skipped + r.Held + r.Rejected
}

func summary(r v1alpha1.Rows) string {
	return cmp.Or(strings.Join(r.Fates(), ", "), "the source has no rows")
}

// addCauses sums two lists of causes, and keeps the commonest.
func addCauses(a, b []v1alpha1.RejectCause) []v1alpha1.RejectCause {
	sum := slices.Clone(a)
	for _, cause := range b {
		if i := slices.IndexFunc(sum, func(known v1alpha1.RejectCause) bool { return known.Cause == cause.Cause }); i >= 0 {
			sum[i].Rows += cause.Rows
		} else {
			sum = append(sum, cause)
		}
	}
	slices.SortStableFunc(sum, func(x, y v1alpha1.RejectCause) int { return cmp.Compare(y.Rows, x.Rows) })
	return sum[:min(len(sum), tally.TopCauses)]
}

func nothingToLoad() v1alpha1.Outcome {
	return v1alpha1.Outcome{Reason: v1alpha1.ReasonApplied, Message: summary(v1alpha1.Rows{}), Rows: &v1alpha1.Rows{}}
}
