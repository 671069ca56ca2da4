package currency

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"sigs.k8s.io/yaml"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog/catalogtest"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/progress"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// books is a database that an ordinary role owns.
type books struct {
	*catalogtest.Database
	t pgtest.TB
	// report is that of the last step that succeed or refuse ran.
	report *ledger.ConversionReport
}

func newBooks(t pgtest.TB, sql string) *books {
	t.Helper()
	return &books{Database: catalogtest.New(t, sql), t: t}
}

// A call is one start of a convert step.
type call struct {
	// spec is the step's YAML.
	spec, name, revision, token string
	rerun                       bool
}

func stepName(resource string) ledger.Name {
	if resource == "" {
		resource = "euro"
	}
	return ledger.Name{Kind: v1alpha1.KindConversionRun, Name: resource, Step: "convert"}
}

func (c call) run(ctx context.Context, db *postgres.DB, reported func(*ledger.ConversionReport)) (outcome v1alpha1.Outcome, err error) {
	request := Request{DB: db, Progress: new(progress.Tracker), Reported: reported}
	if err := yaml.UnmarshalStrict([]byte(c.spec), &request.Spec); err != nil {
		return outcome, err
	}
	book, err := ledger.Open(ctx, db)
	if err != nil {
		return outcome, err
	}
	start := ledger.Start{Token: c.token, Revision: c.revision}
	if start.Token == "" {
		start.Token = rand.Text()
	}
	if c.rerun {
		start.Rerun = start.Token
	}
	if request.Claim, err = book.Claim(ctx, stepName(c.name), start); err != nil {
		return outcome, err
	}
	return Run(ctx, request)
}

func (b *books) try(db *postgres.DB, c call) (v1alpha1.Outcome, error) {
	return c.run(context.Background(), db, func(report *ledger.ConversionReport) { b.report = report })
}

func (b *books) succeed(c call) v1alpha1.Outcome {
	b.t.Helper()
	outcome, err := b.try(b.DB, c)
	if err != nil {
		b.t.Fatalf("%v (%s)", err, postgres.ServerError(err))
	}
	return outcome
}

func (b *books) convert(spec string) v1alpha1.Outcome {
	b.t.Helper()
	return b.succeed(call{spec: spec})
}

// refuse expects a failure that names its cause and changes no table.
func (b *books) refuse(c call, reason, words string) (detail string) {
	b.t.Helper()
	before := b.contents()
	_, err := b.try(b.DB, c)
	if err == nil {
		b.t.Fatalf("the step succeeded; want %s: %s", reason, words)
	}
	failure := fault.Of(err)
	if failure.Reason != reason || !strings.Contains(failure.Message, words) {
		b.t.Fatalf("failed with %s: %s\nwant %s: %s", failure.Reason, failure.Message, reason, words)
	}
	equal(b.t, "the tables after a refusal", b.contents(), before)
	return failure.Detail
}

func (b *books) tryUndo(resource string) (all []Reversal, err error) {
	ctx := context.Background()
	err = b.DB.Tx(ctx, func(tx pgx.Tx) error {
		conversions, err := Reversible(ctx, tx, stepName(resource))
		if err != nil {
			return err
		}
		u := Undoing{DB: b.DB.Within(tx)}
		for _, conversion := range slices.Backward(conversions) {
			reversals, err := u.Reverse(ctx, conversion)
			if err != nil {
				return err
			}
			all = append(all, reversals...)
		}
		return u.Finish(ctx, tx)
	})
	return all, err
}

func (b *books) undo(resource string) []Reversal {
	b.t.Helper()
	reversals, err := b.tryUndo(resource)
	if err != nil {
		b.t.Fatalf("undo: %v", err)
	}
	return reversals
}

// contents is every row of every table outside the ledger.
func (b *books) contents() string {
	return b.Text(b.Text(`
		SELECT string_agg(format('SELECT %L || t::text FROM %s t', relname, oid::regclass), ' UNION ALL ') || ' ORDER BY 1'
		FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`))
}

// expect compares a query's rows, written with a space between them.
func (b *books) expect(query, want string) {
	b.t.Helper()
	equal(b.t, query, strings.ReplaceAll(b.Text(query), "\n", " "), want)
}

func (b *books) finding(kind string) ledger.Finding {
	for _, finding := range b.report.Findings {
		if finding.Kind == kind {
			return finding
		}
	}
	return ledger.Finding{}
}

func equal[T comparable](t pgtest.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}
