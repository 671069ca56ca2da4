package modeltest

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/load/verify"
	"longshore.dev/longshore/internal/progress"
)

// hasOutcomes is true of a third of the cases. With outcomes, no row goes by COPY.
func (s scenario) hasOutcomes() bool { return len(s.first)%3 == 0 }

// isProvable leaves out the cases in which a row goes elsewhere, or is only marked as deleted. That is rightly a difference.
// It also leaves out SQL that writes as the source is read, since verify may not write.
func (s scenario) isProvable() bool {
	return s.hasOutcomes() && s.features.have("key") && !s.features.have("instead") && !s.features.have("logsOnReading")
}

// checkProofs sets the outcomes, verify and reconcile of a load that has succeeded against the oracle's verdicts.
func (w *world) checkProofs(s scenario, r run, want expectation) *difference {
	verdicts := map[string]line{}
	for _, l := range want.lines {
		if l.No > 0 {
			verdicts[fmt.Sprint(l.No)] = l
		}
	}
	if s.hasOutcomes() {
		if found := w.checkOutcomes(verdicts); found != nil {
			return found
		}
	}
	if !s.isProvable() {
		return nil
	}
	ctx := w.t.Context()
	request := load.Request{DB: w.loader, Spec: s.manifest(), Dir: w.dir, Scratch: w.dir, Progress: new(progress.Tracker)}
	none := func(context.Context) (map[string]ledger.Decision, error) { return nil, nil }
	report, err := load.Verify(ctx, request, none, len(want.lines))
	if err != nil {
		return &difference{"a failure of verify", err.Error()}
	}
	for _, d := range report.Differences {
		l := verdicts[strings.TrimPrefix(d.Place, "in.csv:")]
		if strings.Contains(d.Reason, "no key to find it by") {
			return nil // Nothing can prove a row with NULL in its key.
		}
		if s.features.have("expands") || d.Kind == verify.Changed && s.features.have("trigger") {
			continue // A line is then several rows, or the trigger may be what changed it.
		}
		if l.Verdict != "rejected" && l.Verdict != "held" && !l.OrRejected {
			return &difference{"a false difference in verify", fmt.Sprintf("%+v\n", d) + w.explain(want, w.contents(s))}
		}
	}
	book, err := ledger.Open(ctx, w.loader)
	if err == nil {
		name := ledger.Name{Kind: v1alpha1.KindImportBatch, Name: w.name, Step: "proof"}
		request.Claim, err = book.Claim(ctx, name, ledger.Start{Token: "proof", Revision: r.revision})
	}
	if err != nil {
		w.t.Fatal(err)
	}
	found, err := load.Reconcile(ctx, request, v1alpha1.Reconcile{By: []string{"mark"}})
	if err != nil || !found.Agrees() {
		return &difference{"a failure of reconcile", fmt.Sprintf("%v %+v\n", err, found) + w.explain(want, w.contents(s))}
	}
	return nil
}

func (w *world) checkOutcomes(verdicts map[string]line) *difference {
	text, err := os.ReadFile(filepath.Join(w.dir, "out.csv"))
	if err != nil {
		return &difference{"no outcomes", err.Error()}
	}
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	number := 1 // The oracle numbers rows as the lines of a file with a header.
	isWrong := func(record []string) bool {
		number++
		l, result := verdicts[fmt.Sprint(number)], strings.ToLower(record[2])
		return result != l.Verdict && (result != "rejected" || !l.OrRejected)
	}
	if err != nil || len(records) != len(verdicts)+1 || slices.ContainsFunc(records[1:], isWrong) {
		return &difference{"other outcomes", fmt.Sprintf("%v\n%s\nplain SQL: %+v", err, text, verdicts)}
	}
	return nil
}
