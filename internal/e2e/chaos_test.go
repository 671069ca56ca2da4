//go:build e2e

package e2e

import (
	"os/exec"
	"testing"
)

// Each trial has a manager of its own, which the cluster's would stand in for. So this does not run beside other tests.
func TestTrialsOfTheCampaignThroughTheOperator(t *testing.T) {
	s := newSite(t)
	s.withoutManager(func() {
		campaign := exec.Command("go", "run", "./hack/chaos", "-through", "operator", "-seed", "3", "-trials", "48")
		campaign.Dir = checkout
		report, err := campaign.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, report)
		}
		s.wantMention(string(report), "operator fault", "3 trials: 0 failed")
	})
}
