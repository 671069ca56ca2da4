package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
)

// story builds one whose manifest has the steps load and check. Each event is a second after the last.
type story struct {
	ledger.Story
	now time.Time
}

func (s *story) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *story) start(step, manifest string, state ledger.State) {
	visit := ledger.Visit{Step: step, Started: s.tick(), State: state}
	visit.Manifest = ledger.Manifest{Fingerprint: manifest, Steps: []string{"load", "check"}}
	if step == "check" {
		visit.Follows = []string{"load"}
	}
	s.Visits = append(s.Visits, visit)
}

func (s *story) work(step string, inserted int64) {
	rows := v1alpha1.Rows{Read: inserted, Inserted: inserted}
	run := &ledger.Run{State: ledger.Succeeded, Finished: new(s.tick()), Outcome: v1alpha1.Outcome{Rows: &rows}}
	s.Pieces = append(s.Pieces, &ledger.Piece{Run: run, Step: step, Rows: rows})
}

func (s *story) undo(step string) {
	s.Acts = append(s.Acts, ledger.RecordedAct{Act: ledger.Act{Kind: ledger.ActUndo}, Step: step, Time: s.tick()})
}

func TestOnlyWorkThatStillStandsHasSucceeded(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*story)
		want string
	}{
		"nothing more":            {func(*story) {}, "Succeeded: Succeeded Succeeded"},
		"a load after the check":  {func(s *story) { s.work("load", 1) }, "Unfinished: Succeeded Outdated"},
		"a load that wrote none":  {func(s *story) { s.work("load", 0) }, "Succeeded: Succeeded Succeeded"},
		"an edit":                 {func(s *story) { s.start("load", "b", ledger.Succeeded) }, "Unfinished: Succeeded Outdated"},
		"a refusal":               {func(s *story) { s.start("load", "a", ledger.Failed) }, "Failed: Failed Succeeded"},
		"a kill":                  {func(s *story) { s.start("load", "a", ledger.Running) }, "Unfinished: Unfinished Succeeded"},
		"an undo":                 {func(s *story) { s.undo("load") }, "Undone: Undone Outdated"},
		"a load after an undo":    {func(s *story) { s.undo("load"); s.work("load", 5) }, "Unfinished: Succeeded Outdated"},
		"a step that was removed": {func(s *story) { s.work("old", 1) }, "Succeeded: Succeeded Succeeded Dropped"},
	} {
		s := new(story)
		s.start("load", "a", ledger.Succeeded)
		s.work("load", 5)
		s.start("check", "a", ledger.Succeeded)
		s.work("check", 0)
		c.then(s)
		steps := stepsOf(s.Story)
		got := fmt.Sprint(resultOf(steps), ":")
		for _, step := range steps {
			got += " " + string(step.State)
		}
		if got != c.want {
			t.Errorf("after %s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAProofFromBeforeAnUndoNoLongerHolds(t *testing.T) {
	s := new(story)
	prove := func() {
		s.start("check", "a", ledger.Succeeded)
		s.work("check", 0)
		report := &s.Pieces[len(s.Pieces)-1].Report
		report.Check = &ledger.ControlTotal{}
		report.Reconciliation = &ledger.Reconciliation{Import: "load"}
	}
	says := func(want string) {
		t.Helper()
		totals := totalsOf(s.Story)
		sections := totals.sections()
		reconciled, checked := sections[0].Verdict, sections[len(sections)-1].Lines[0][3]
		if reconciled != want || checked != want {
			t.Fatalf("got %q and %q, want %q", reconciled, checked, want)
		}
	}
	prove()
	s.undo("another")
	says("Passed")
	s.undo("load")
	says("No longer holds")
	prove()
	says("Passed")
}

func TestAChangeIsExact(t *testing.T) {
	for _, c := range [][3]string{
		{"1,000", "999", "-1"}, {"0.1", "0.30", "+0.20"}, {"7.5", "7.50", ""}, {"", "3", "differs"}, {"1e3", "1000", "differs"},
		{"90071992547409930.01", "90071992547409930.02", "+0.01"},
	} {
		if got := change(c[0], c[1], topicTotals); got != c[2] {
			t.Errorf("from %q to %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestARevisionStaysTextInThePagesStyle(t *testing.T) {
	var page strings.Builder
	a := &Audit{Revision: `"}</style><script>`, Result: Succeeded}
	if err := a.Document().WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if text := page.String(); strings.Contains(text, "<script") || strings.Count(text, "</style>") != 1 {
		t.Errorf("the page has the revision as markup:\n%s", text)
	}
}

func TestAStepAddsUpItsFiles(t *testing.T) {
	s := new(story)
	for i, file := range []string{"a.csv", "b.csv"} {
		s.work("load", 5)
		s.Pieces[i].Work = ledger.Work{Part: file, Target: "t"}
	}
	if got, want := stepsOf(s.Story)[0].Message, "2 files: 10 read, 10 inserted"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAComparisonHasTheGroupsOfAReconciliation(t *testing.T) {
	audit := func(north int64) *Audit {
		group := ledger.Balance{Values: []*string{new("N")}, Stored: ledger.Figures{Rows: north}}
		found := &ledger.Reconciliation{Table: "t", By: []string{"region"}, Groups: []ledger.Balance{group}}
		return &Audit{Totals: Totals{Reconciliations: []Reconciliation{{Step: "r", Reconciliation: found}}}}
	}
	want := Line{Topic: topicTotals, Subject: "r", Figure: `Rows in t where region = "N"`, Before: "1", After: "3", Change: "+2"}
	if lines := Compare(audit(1), audit(3)).Lines; !slices.Contains(lines, want) {
		t.Errorf("got %v, want among them %v", lines, want)
	}
}

func TestAFileThatFailedAndWasTakenAwayIsPointedOut(t *testing.T) {
	a := &Audit{
		Steps: []Step{{Name: "load", State: Succeeded}},
		Loads: []Load{{Number: 1, Step: "load", State: Succeeded, Latest: true}, {Number: 2, Step: "load", State: Failed, Latest: true}},
	}
	if points := aboutRows(a); len(points) != 1 || !strings.HasPrefix(points[0], "Load 2 did not succeed") {
		t.Errorf("got %q", points)
	}
}
