package step_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/manifest"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/tool/preflight"
	"longshore.dev/longshore/internal/worker"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// site is a database and a folder, on which a test runs the spec of a ConversionRun as the command line does.
type site struct {
	*testing.T
	db  *pgtest.DB
	dir string
}

func newSite(t *testing.T, schema ...string) site {
	return site{T: t, db: pgtest.New(t, schema...), dir: t.TempDir()}
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) file(name, text string) {
	s.Helper()
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// resolve takes the fields of a spec, in YAML's flow style.
func (s site) resolve(spec string) *plan.Plan {
	s.Helper()
	text := "{apiVersion: longshore.dev/v1alpha1, kind: ConversionRun, metadata: {name: r}, spec: {" + spec + "}}"
	resources, err := manifest.Parse("r.yaml", []byte(strings.ReplaceAll(text, "\t", " ")))
	s.must(err)
	p, err := resources[0].Plan()
	s.must(err)
	return p
}

func (s site) start(spec string, rerun bool, want string) v1alpha1.ConversionRunStatus {
	s.Helper()
	p := s.resolve(spec)
	w := &worker.Worker{URL: s.db.URL, Locate: func(plan.Files) (string, string) { return s.dir, "" }}
	defer w.Close()
	w.RunPlan(s.Context(), p, protocol.ByHand(p, rand.Text(), rerun))
	status := p.RollUp(w.States())
	s.match(string(status.Phase)+" "+status.Reason+": "+status.Message, want)
	return status
}

// run runs the spec, and wants "PHASE REASON: MESSAGE" to match a regular expression.
func (s site) run(spec, want string) v1alpha1.ConversionRunStatus {
	s.Helper()
	return s.start(spec, false, want)
}

func (s site) rerun(spec, want string) {
	s.Helper()
	s.start(spec, true, want)
}

func (s site) forecast(spec string) *preflight.Forecast {
	s.Helper()
	db, err := postgres.Open(s.Context(), postgres.Config{URL: s.db.URL})
	s.must(err)
	defer db.Close()
	forecast, err := preflight.Foresee(s.Context(), preflight.Request{DB: db, Plan: s.resolve(spec), Dir: s.dir, Scratch: s.TempDir()})
	s.must(err)
	return forecast
}

// obstacles returns those that `longshore plan` finds, one on each line.
func (s site) obstacles(spec string) string {
	s.Helper()
	forecast := s.forecast(spec)
	findings := forecast.Findings
	for _, step := range forecast.Steps {
		findings = append(findings, step.Findings...)
	}
	var lines []string
	for _, finding := range findings {
		if finding.Severity == preflight.Obstacle {
			lines = append(lines, finding.Message)
		}
	}
	return strings.Join(lines, "\n")
}

func (s site) match(got, want string) {
	s.Helper()
	if !regexp.MustCompile(want).MatchString(got) {
		s.Fatalf("got %q, want a match for %q", got, want)
	}
}

// holds wants a query's rows: a|b, joined by spaces.
func (s site) holds(query, want string) {
	s.Helper()
	if got := strings.ReplaceAll(s.db.Text(query), "\n", " "); got != want {
		s.Fatalf("%s gave %q, want %q", query, got, want)
	}
}
