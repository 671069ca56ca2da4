package step

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
)

// total is one side of a check.
type total struct {
	text *string
	// sqlType has no modifier, so a cast to it neither rounds nor cuts.
	sqlType string
	number  bool
}

// checkStep compares a control total with what it should be.
type checkStep struct{ spec *v1alpha1.Check }

func (s checkStep) Describe() Traits {
	traits := Traits{Name: "check", Work: v1alpha1.Step{Check: s.spec}, Repeat: UnlessOvertaken}
	traits.Uses = []Use{{Query: s.spec.SQL, Access: Reads}}
	if s.spec.EqualsSQL != "" {
		traits.Uses = append(traits.Uses, Use{Query: s.spec.EqualsSQL, Access: Reads})
	}
	return traits
}

// Foresee has the server plan the queries, and compares the expected value with itself.
func (s checkStep) Foresee(ctx context.Context, r Request) (Forecast, error) {
	return Forecast{Message: "would check"}, r.readOnly(ctx, "a check", func(tx pgx.Tx) error {
		found, expected, err := s.measure(ctx, tx, false)
		if err != nil {
			return err
		}
		found.text = expected.text
		_, err = compare(ctx, tx, found, expected, s.spec.Tolerance)
		return err
	})
}

// Run shows a total in status only if it is a number.
// Any other value may be a row's own, and goes to the ledger and the command line alone.
func (s checkStep) Run(ctx context.Context, r Request) (Result, error) {
	check := s.spec
	return r.observe(ctx, progress.Span{Stage: v1alpha1.StageChecking}, func(report *ledger.Report) (v1alpha1.Outcome, error) {
		var found, expected total
		var equal bool
		err := r.readOnly(ctx, "a check", func(tx pgx.Tx) (err error) {
			found, expected, err = s.measure(ctx, tx, true)
			if err != nil {
				return err
			}
			if err := refuseNull(found, expected); err != nil {
				return err
			}
			equal, err = compare(ctx, tx, found, expected, check.Tolerance)
			return err
		})
		if err != nil {
			return v1alpha1.Outcome{}, err
		}
		report.Check = &ledger.ControlTotal{Found: *found.text, Expected: *expected.text}
		sentence := fmt.Sprintf("found %s, expected %s", *found.text, *expected.text)
		if check.Tolerance != "" {
			sentence += " within " + check.Tolerance
		}
		shown := found.number && expected.number
		switch {
		case equal && shown:
			return v1alpha1.Outcome{Reason: "Checked", Message: sentence}, nil
		case equal:
			return v1alpha1.Outcome{Reason: "Checked", Message: "found the expected value"}, nil
		case shown:
			return v1alpha1.Outcome{}, fault.New(fault.CheckFailed, "%s", sentence)
		}
		return v1alpha1.Outcome{}, fault.New(fault.CheckFailed,
			"found another value than the expected one; both are in longshore.run.report").
			WithDetail("found %q, expected %q", *found.text, *expected.text)
	})
}

// measure asks for both totals in one statement, so that they are of one moment. Unless it is to execute, it finds only their types.
func (s checkStep) measure(ctx context.Context, tx pgx.Tx, execute bool) (found, expected total, err error) {
	query := fmt.Sprintf(`
		WITH longshore_totals AS MATERIALIZED (SELECT %s AS found, %s AS expected WHERE %t)
		SELECT found::text, format_type(f.oid, -1), f.typcategory = 'N', expected::text, format_type(e.oid, -1), e.typcategory = 'N'
		FROM (SELECT) one LEFT JOIN longshore_totals ON true, pg_catalog.pg_type f, pg_catalog.pg_type e
		WHERE f.oid = pg_typeof(found) AND e.oid = pg_typeof(expected)`,
		postgres.Expression(s.spec.SQL), postgres.Expression(cmp.Or(s.spec.EqualsSQL, "NULL::text")), execute)
	err = tx.QueryRow(ctx, query, pgx.QueryExecModeExec).
		Scan(&found.text, &found.sqlType, &found.number, &expected.text, &expected.sqlType, &expected.number)
	const tooManyRows = "21000"
	if postgres.Code(err) == tooManyRows {
		return found, expected, fault.New(fault.CheckFailed, "a query of the check gave more than one row; it must give one value")
	}
	if err != nil {
		return found, expected, fmt.Errorf("the check's query: %w", err)
	}
	if s.spec.Equals != nil {
		expected = total{text: s.spec.Equals, sqlType: found.sqlType, number: found.number}
	}
	return found, expected, nil
}

func refuseNull(found, expected total) error {
	const noValue = "%s gave NULL or no row, which equals nothing; if that is right, say so with coalesce"
	if found.text == nil {
		return fault.New(fault.CheckFailed, noValue, "check.sql")
	}
	if expected.text == nil {
		return fault.New(fault.CheckFailed, noValue, "check.equalsSql")
	}
	return nil
}

func compare(ctx context.Context, tx pgx.Tx, found, expected total, tolerance string) (equal bool, err error) {
	condition := fmt.Sprintf("$1::text::%[1]s = $2::text::%[1]s", found.sqlType)
	switch {
	case found.number:
		a := found.asNumeric("$1")
		b := expected.asNumeric("$2")
		amount, percent := strings.CutSuffix(cmp.Or(tolerance, "0"), "%")
		allowed := postgres.Literal(amount) + "::numeric"
		if percent {
			allowed += " * 0.01 * abs(" + b + ")"
		}
		condition = fmt.Sprintf("%[1]s = %[2]s OR abs(%[1]s - %[2]s) <= %[3]s AND abs(%[2]s) < 'Infinity'", a, b, allowed)
	case tolerance != "":
		return false, fault.New(fault.InvalidSpec, "check.tolerance is for numbers, but check.sql gives %s", found.sqlType)
	}
	err = tx.QueryRow(ctx, "SELECT ("+condition+") IS TRUE", found.text, expected.text).Scan(&equal)
	if postgres.IsRowError(err) && found.text != nil {
		return false, fault.New(fault.CheckFailed, "the expected value cannot be read as %s, which check.sql gives", found.sqlType).
			WithDetail("found %q, expected %q", *found.text, *expected.text)
	}
	return equal, err
}

// asNumeric goes by a number's text: an integer total may be compared with a fraction.
func (t total) asNumeric(parameter string) string {
	if t.sqlType == "money" {
		return parameter + "::text::money::numeric"
	}
	return parameter + "::text::numeric"
}
