package review

import (
	"errors"
	"testing"

	"longshore.dev/longshore/internal/ledger"
)

func heldFor(causes ...string) ledger.Objection {
	return ledger.Objection{Reject: ledger.Reject{Digest: []byte("abcdefgh"), Causes: causes}}
}

func TestWhichRowsARulingCovers(t *testing.T) {
	decided := heldFor("rule large")
	decided.Decided = &ledger.Decided{}
	for name, c := range map[string]struct {
		ruling Ruling
		row    ledger.Objection
		want   bool
	}{
		"all":                 {Ruling{}, heldFor("rule large"), true},
		"all, but decided":    {Ruling{}, decided, false},
		"by id, decided":      {Ruling{IDs: []string{"616263646566"}}, decided, true},
		"by another id":       {Ruling{IDs: []string{"616263646500"}}, heldFor("rule large"), false},
		"by its cause":        {Ruling{Cause: "large"}, heldFor("rule large"), true},
		"by one cause of two": {Ruling{Cause: "large"}, heldFor("rule large", "rule late"), false},
	} {
		if got := c.ruling.covers(c.row); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAReleaseChoosesJustWhereThereAreCandidates(t *testing.T) {
	ambiguous := heldFor("several")
	ambiguous.Candidates = []string{"2", "3"}
	for i, c := range []struct {
		decision ledger.Decision
		row      ledger.Objection
		fits     bool
	}{
		{ledger.Decision{Release: true, Choice: new("3")}, ambiguous, true},
		{ledger.Decision{Release: true, Choice: new("4")}, ambiguous, false},
		{ledger.Decision{Release: true}, ambiguous, false},
		{ledger.Decision{}, ambiguous, true},
		{ledger.Decision{Release: true, Choice: new("3")}, heldFor("rule large"), false},
	} {
		if err := (Ruling{Decision: c.decision}).checkChoice(c.row); (err == nil) != c.fits {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestOnlyFilesWithTheSameFieldsShareARejectFile(t *testing.T) {
	files := []ledger.File{
		{Name: "a.csv", Fields: []string{"Item No", "price"}},
		{Name: "b.csv", Fields: []string{"Price", "item_no"}},
		{Name: "c.csv", Fields: []string{"item_no"}},
	}
	if origins, err := originsOf(files[:2], ""); err != nil || len(origins) != 2 {
		t.Errorf("got %v, %v", origins, err)
	}
	if origins, err := originsOf(files, "c.csv"); err != nil || len(origins) != 1 {
		t.Errorf("got %v, %v", origins, err)
	}
	for _, only := range []string{"", "d.csv"} {
		_, err := originsOf(files, only)
		if _, ok := errors.AsType[MistakeError](err); !ok {
			t.Errorf("with %q, got %v", only, err)
		}
	}
}
