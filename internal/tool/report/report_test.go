package report

import (
	"io"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/profile"
	"longshore.dev/longshore/internal/progress"
)

func TestAdviceFollowsFromTheFigures(t *testing.T) {
	for want, change := range map[string]func(*Run){
		"71% of the time went to trigger mfq_item.": func(r *Run) {
			r.Profile.Triggers = []profile.Trigger{{Name: "mfq_item", On: "UPDATE", Wall: 60}, {Name: "mfq_item", On: "INSERT", Wall: 11}, {Name: "cheap", Wall: 2}}
		},
		"30% of the time went to checking a and b row by row.": func(r *Run) {
			r.Profile.Triggers = []profile.Trigger{{Name: "a", ForeignKey: true, On: "INSERT", Wall: 15}, {Name: "b", ForeignKey: true, On: "INSERT", Wall: 15}}
		},
		"40% of the time went to beginning, recording and committing chunks. Raise chunkSize from 10.": func(r *Run) {
			r.Profile.Statements = []profile.Statement{{SQL: "commit", Wall: 30}, {SQL: "INSERT INTO longshore.checkpoint", Wall: 10}}
		},
		"80% of the time went to writing at the pace of maxRowsPerSecond (10).": func(r *Run) { r.Strategy.MaxRowsPerSecond = 10 },
		"80% of the time went to writing on 4 connections.":                     func(*Run) {},
	} {
		run := &Run{Seconds: 100, Report: ledger.Report{
			Stages:   []progress.Timing{{Stage: v1alpha1.StageChecking, Seconds: 20}, {Stage: v1alpha1.StageWriting, Seconds: 80, Rows: 800}},
			Strategy: &ledger.Strategy{WriteMode: v1alpha1.WriteModeChunked, Threads: 4, Writers: 4, ChunkSize: 10}, Profile: new(profile.Profile),
		}}
		change(run)
		if got := run.advise(); len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}

func TestTheTimelineKeepsOverlapsAndDropsPauses(t *testing.T) {
	at := func(second int64, seconds float64) *Run { return &Run{Started: time.Unix(second, 0), Seconds: seconds} }
	r := Report{Runs: []*Run{at(86400, 5), at(0, 10), at(4, 10), at(86402, 1)}}
	r.layOut()
	for i, want := range []float64{0, 4, 14, 16} {
		if r.Runs[i].offset != want || r.Seconds != 19 {
			t.Errorf("run %d is at %v of %v, want %v of 19", i, r.Runs[i].offset, r.Seconds, want)
		}
	}
}

func TestAChartStaysInItsFrameAtAnyLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.Float64Range(shortestAdvised, 1e7).Draw(t, "seconds")
		series := rapid.SliceOfN(rapid.IntRange(0, 100), 20, 20)
		run := &Run{Seconds: seconds, Finished: new(time.Time), Report: ledger.Report{
			Stages:  []progress.Timing{{Stage: v1alpha1.StageWriting, Seconds: seconds}},
			Profile: &profile.Profile{Slot: seconds / 19.5, Threads: rapid.SliceOfN(series, 0, 3).Draw(t, "threads"), Rows: series.Draw(t, "rows")},
		}}
		r := &Report{Runs: []*Run{run}, Seconds: seconds}
		for _, c := range []*chart{timeline(r), activity(run)} {
			for _, b := range c.Boxes {
				if inside := b.X >= chartMargin && b.Width >= 0 && b.X+b.Width <= chartWidth && b.Y >= 0 && b.Y+b.Height <= c.Height; !inside || len(c.Ticks) > 9 {
					t.Fatalf("box %+v, with %d ticks", b, len(c.Ticks))
				}
			}
		}
		if err := r.WriteHTML(io.Discard); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAMovesShareIsShortWhateverItsSize(t *testing.T) {
	for _, c := range []struct{ old, by, want string }{
		{"4.00", "+396.00", "+9900.0%"}, {"-8", "-2", "-25.0%"}, {"0", "+1", "-"}, {"1e-300", "+1", "+1.0e+302%"}, {"1", "-1e400", "-"},
	} {
		if got := share(ledger.Change{Old: &c.old, By: c.by}); got != c.want {
			t.Errorf("%s by %s is %s, want %s", c.old, c.by, got, c.want)
		}
	}
}
