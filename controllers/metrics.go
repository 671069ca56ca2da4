package controllers

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/plan"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("longshore_"+name, help, append([]string{"kind", "namespace", "name"}, labels...), nil)
}

var (
	phaseMetric       = describe("phase", "1 for the phase that the resource is in.", "phase")
	stalledMetric     = describe("stalled", "1 if the resource has failed, or waits for something that only a person can change.")
	rowsMetric        = describe("rows", "The rows of the current or last run, by what became of them.", "outcome")
	failuresMetric    = describe("consecutive_failures", "How many runs have failed since the last that succeeded, up to 10.")
	progressMetric    = describe("progress_ratio", "How far the current or last run has come, from 0 to 1.")
	durationMetric    = describe("run_duration_seconds", "How long the current run has lasted, or the last one lasted.")
	lastSuccessMetric = describe("last_success_timestamp_seconds", "When a real run last succeeded; 0 if a schedule's never has.")
	nextRunMetric     = describe("next_run_timestamp_seconds", "The schedule's next tick.")
)

// collector derives metrics from status at each scrape. They therefore outlast
// a manager, and go when their resource does.
type collector struct {
	cache    client.Reader
	registry prometheus.Registerer
}

// Start reports for as long as the manager leads, so that a standby does not double every figure.
func (c *collector) Start(ctx context.Context) error {
	if err := c.registry.Register(c); err != nil {
		return err
	}
	<-ctx.Done()
	c.registry.Unregister(c)
	return nil
}

func (c *collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{
		phaseMetric, stalledMetric, failuresMetric, rowsMetric, progressMetric, durationMetric, lastSuccessMetric, nextRunMetric,
	} {
		descriptions <- d
	}
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, k := range kinds {
		err := k.each(ctx, c.cache, "", func(object client.Object) {
			measure(k.status(object).Status, func(d *prometheus.Desc, value float64, labels ...string) {
				labels = append([]string{k.name, object.GetNamespace(), object.GetName()}, labels...)
				metrics <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
			})
		})
		if err != nil {
			metrics <- prometheus.NewInvalidMetric(phaseMetric, err)
		}
	}
}

func measure(status v1alpha1.Status, gauge func(d *prometheus.Desc, value float64, labels ...string)) {
	if status.Phase == "" {
		return
	}
	gauge(phaseMetric, 1, string(status.Phase))
	stalled := 0.0
	if meta.IsStatusConditionTrue(status.Conditions, plan.ConditionStalled) {
		stalled = 1
	}
	gauge(stalledMetric, stalled)
	gauge(failuresMetric, float64(consecutiveFailures(status.History)))
	if rows := status.Rows; rows != nil {
		for outcome, count := range map[string]int64{
			"read": rows.Read, "inserted": rows.Inserted, "updated": rows.Updated,
			"unchanged": rows.Unchanged, "deleted": rows.Deleted, "skipped": rows.Skipped,
			"held": rows.Held, "rejected": rows.Rejected, "removed": rows.Removed,
		} {
			gauge(rowsMetric, float64(count), outcome)
		}
	}
	if status.Progress != nil {
		gauge(progressMetric, float64(status.Progress.Percent)/100)
	}
	if run := status.Run; run != nil {
		end := time.Now()
		if run.CompletionTime != nil {
			end = run.CompletionTime.Time
		}
		gauge(durationMetric, end.Sub(run.StartTime.Time).Seconds())
	}
	if status.LastSuccessTime != nil {
		gauge(lastSuccessMetric, float64(status.LastSuccessTime.Unix()))
	} else if status.NextRunTime != nil && len(status.History) > 0 {
		gauge(lastSuccessMetric, 0) // With no series, a rule on the time since would never fire.
	}
	if status.NextRunTime != nil {
		gauge(nextRunMetric, float64(status.NextRunTime.Unix()))
	}
}

func consecutiveFailures(history []v1alpha1.PastRun) (failures int) {
	for _, run := range history {
		switch run.Phase {
		case v1alpha1.PhaseSucceeded:
			return failures
		case v1alpha1.PhaseFailed:
			failures++
		}
	}
	return failures
}
