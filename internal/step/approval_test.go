package step_test

import (
	"testing"

	"longshore.dev/longshore/internal/tool/preflight"
)

const (
	signedSchema = "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE opened ()"
	signed       = `steps: [
		{name: load, import: {source: {path: a.csv}, target: {table: item}}},
		{name: sign, approval: {}},
		{name: open, sql: {run: INSERT INTO opened DEFAULT VALUES}}]`
)

// waits runs a spec with a token up to its approval, and returns the token that is asked for.
func (s site) waits(spec, token string) string {
	s.Helper()
	for _, step := range s.run(approving(token)+spec, "^AwaitingApproval").Steps {
		if step.Token != "" {
			return step.Token
		}
	}
	s.Fatal("no step has a token")
	return ""
}

func approving(token string) string { return "approvals: [" + token + "], " }

func TestATokenHoldsOnlyOnItsOwnDatabase(t *testing.T) {
	for _, spec := range []string{signed, "steps: [{name: sign, approval: {}}]"} {
		staging, production := newSite(t, signedSchema), newSite(t, signedSchema)
		staging.file("a.csv", "id\n1\n")
		production.file("a.csv", "id\n1\n")
		token := staging.waits(spec, "none")
		production.waits(spec, token)
		staging.run(approving(token)+spec, "^Succeeded")
	}
}

func TestATokenHoldsOnlyForTheDataLoadedBeforeIt(t *testing.T) {
	s := newSite(t, signedSchema)
	s.file("a.csv", "id\n1\n2\n")
	first := s.waits(signed, "none")
	if again := s.waits(signed, "none"); again != first {
		t.Fatalf("the token went from %s to %s with no change", first, again)
	}
	if course := s.forecast(approving(first) + signed).Steps[1].Course; course != preflight.Run {
		t.Errorf("with its token, the plan says %s", course)
	}

	s.file("a.csv", "id\n1\n") // It writes nothing.
	if course := s.forecast(approving(first) + signed).Steps[1].Course; course != preflight.AwaitApproval {
		t.Errorf("with another file, the plan says %s", course)
	}
	s.waits(signed, first)
	s.file("a.csv", "id\n1\n2\n")
	last := s.waits(signed, first)
	s.holds("SELECT count(*) FROM opened", "0")

	s.run(approving(last)+signed, "^Succeeded")
	// A resource that is re-created has lost its tokens.
	s.run(signed, "^Succeeded AlreadyApplied")
	s.waits("revision: two, "+signed, last)
}

func TestEachTickIsApprovedOnItsOwn(t *testing.T) {
	s := newSite(t)
	const spec = "schedule: '@daily', steps: [{name: sign, approval: {}}]"
	token := s.waits(spec, "none")
	s.run(approving(token)+spec, "^Succeeded")
	s.waits(spec, token)
}
