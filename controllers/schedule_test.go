package controllers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/operator/protocol"
)

const yearly = "schedule: 30 2 1 7 *\ntimeZone: Europe/Zagreb\n"

func (s *site) changeStatus(change func(*v1alpha1.ConversionRunStatus)) {
	s.Helper()
	s.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object := s.object()
		status := s.kind.status(object)
		change(&status)
		s.kind.setStatus(object, status)
		return api.Status().Update(s.Context(), object)
	}))
}

// tick makes the schedule due, as if that time had come and gone.
func (s *site) tick(year int) {
	s.changeStatus(func(status *v1alpha1.ConversionRunStatus) {
		status.NextRunTime = new(metav1.Date(year, 7, 1, 0, 30, 0, 0, time.UTC))
	})
}

func TestAScheduleRunsOnlyOnTicksAndNeverTwiceAtOnce(t *testing.T) {
	s := newSite(t)
	s.batch(yearly)
	status := s.await("Waiting/Scheduled [Ready]")
	equal(s, "the next tick", status.NextRunTime.UTC().Format("01-02 15:04"), "07-01 00:30")
	equal(s, "Jobs before a tick", len(s.jobs()), 0)

	s.tick(2001)
	first := s.next("").start()
	equal(s, "the tick", first.task.Tick, "2001-07-01T00:30:00Z")
	s.await("run 1 Running")
	s.tick(2002)
	s.batch(yearly + "timeout: 1h")
	s.await("run 1 Running/Stopping")
	first.stopped(1)
	resumed := s.next("", first)
	equal(s, "the tick, with another one due", resumed.task.Tick, first.task.Tick)

	resumed.succeed()
	second := s.next("")
	equal(s, "the tick that waited", second.task.Tick, "2002-07-01T00:30:00Z")
	second.fail()
	status = s.await("run 2 Failed/TooManyRejects [Stalled]")
	equal(s, "missed ticks are still due", status.NextRunTime.Time.Before(time.Now()), false)

	s.batch(yearly + "operation: Upsert")
	mended := s.next("")
	equal(s, "the tick that an edit tries again", mended.task.Tick, second.task.Tick)
	mended.succeed()
	s.await("run 3 Succeeded")
	s.batch(yearly + "operation: Update")
	s.await("run 3 Succeeded")
	equal(s, "Jobs after an edit between good ticks", len(s.unfinishedJobs()), 0)

	s.batch(yearly + "metadata: {annotations: {longshore.dev/rerun: now}}")
	s.next("").succeed()
	s.await("run 4 Succeeded/Applied [Ready]")

	s.batch(yearly + "suspend: true")
	equal(s, "a tick is due while suspended", s.await("run 4 Suspended/ScheduleSuspended [Ready]").NextRunTime != nil, false)
	s.batch(yearly)
	s.await("run 4 Succeeded/Applied [Ready]")
}

func TestAFeedThatNeverSucceedsShowsInMetricsAndCanBeSuspended(t *testing.T) {
	s := newSite(t)
	s.batch(yearly)
	s.await("Waiting/Scheduled")
	for run := 1; run <= 2; run++ {
		s.tick(2000 + run)
		s.next("").fail()
		s.await(fmt.Sprintf("run %d Failed", run))
	}
	s.awaitMetrics(s.registry,
		"longshore_consecutive_failures{ImportBatch,items} 2", "longshore_last_success_timestamp_seconds{ImportBatch,items} 0")
	s.batch(yearly + "suspend: true")
	s.await("run 2 Suspended/ScheduleSuspended [Ready]")
}

// missesSource ends the worker as one that looked for its file at that time.
func (p *placed) missesSource(at time.Time) {
	p.Helper()
	p.end(corev1.ContainerStateTerminated{
		ExitCode: protocol.ExitFailed, FinishedAt: metav1.NewTime(at),
		Message: p.result(failure(fault.SourceNotFound, "no file matches items.csv")),
	})
}

func TestARunWaitsForALateSourceUntilItsDeadline(t *testing.T) {
	s := newSite(t)
	s.batch(yearly + "waitForSource: 3h\nretries: 0")
	s.await("Waiting/Scheduled")
	s.tick(2001)
	s.next("").missesSource(time.Now().Add(-longestSourcePause))
	s.next("").succeed()
	s.await("run 1 Succeeded")

	s.tick(2002)
	s.next("").missesSource(time.Now())
	s.await("run 2 Waiting/SourceLate [Reconciling] waiting for the source until", "no file matches items.csv")
	s.mentions(s.onWaking(s.observed()), "run 2 Pending/Starting")

	s.batch(yearly + "waitForSource: 0s\nretries: 0")
	s.await("run 2 Failed/SourceNotFound [Stalled]")

	s.batch(yearly + "waitForSource: 3h\nretries: 0")
	s.next("").fail()
	s.await("run 3 Failed/TooManyRejects")
}

func TestTheClockAloneStartsARun(t *testing.T) {
	s := newSite(t)
	s.batch("schedule: '@every 1s'")
	first := s.next("")
	first.succeed()
	equal(s, "two runs share a tick", s.next("").task.Tick == first.task.Tick, false)
}

func TestAnEditDoesNotPutOffAnInterval(t *testing.T) {
	s := newSite(t)
	s.stop()
	s.batch("schedule: '@every 6h'")
	seen := s.observed()
	for _, minutes := range []int{10, 350} {
		seen.now = time.Date(2025, 3, 1, 6, minutes, 0, 0, time.UTC)
		seen.object.SetGeneration(int64(minutes))
		seen.status = decide(seen, s.options()).status
		equal(s, "the next tick", seen.status.NextRunTime.UTC().Format(time.TimeOnly), "12:00:00")
	}
}

func TestAChangeOfTheClocksNeitherSkipsNorRepeatsATick(t *testing.T) {
	s := newSite(t)
	s.stop()
	for _, c := range []struct{ line, zone, from, want string }{
		{"30 2 * * *", "Europe/Zagreb", "2025-03-29 12:00:00", "03-30 01:30, 03-31 00:30"},
		{"30 2 * * *", "Europe/Zagreb", "2025-03-30 01:10:00", "03-30 01:30, 03-31 00:30"},
		{"30 2 * * *", "Europe/Zagreb", "2025-10-25 12:00:00", "10-26 01:30, 10-27 01:30"},
		{"30 2 * * *", "America/New_York", "2025-03-08 12:00:00", "03-09 07:30, 03-10 06:30"},
		{"30 1 * * *", "America/New_York", "2025-11-01 12:00:00", "11-02 05:30, 11-03 06:30"},
		{"30 * * * *", "Europe/Zagreb", "2025-10-26 00:00:00", "10-26 00:30, 10-26 01:30"},
	} {
		s.batch(fmt.Sprintf("schedule: %s\ntimeZone: %s", c.line, c.zone))
		seen := s.observed()
		var err error
		seen.now, err = time.Parse(time.DateTime, c.from)
		s.must(err)
		var ticks []string
		for range 2 {
			seen.now = decide(seen, s.options()).status.NextRunTime.Time
			ticks = append(ticks, seen.now.UTC().Format("01-02 15:04"))
		}
		equal(s, fmt.Sprint("the ticks of ", c), strings.Join(ticks, ", "), c.want)
	}
}
