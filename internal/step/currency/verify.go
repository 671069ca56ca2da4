package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
)

const reasonUnverified = "VerificationFailed"

// A reading is what a table holds in the rows of a record.
type reading struct {
	// rows are in the record, and wrong of them do not hold what it says.
	rows, wrong int64
	// sums[i] is the total of columns[i], or empty if that is no number.
	sums []string
	// corrected counts the rows that were written again because something else had changed them.
	corrected int64
}

// sums is SQL for an array of the totals of value(i), with an empty text for each column that is no number.
func (r *record) sums(value func(i int) string) string {
	sums := make([]string, len(r.columns))
	for i, column := range r.columns {
		sums[i] = "''"
		if isExact(column) {
			sums[i] = "coalesce(sum(" + value(i) + "), 0)::text"
		}
	}
	return "ARRAY[" + strings.Join(sums, ", ") + "]"
}

// read compares row by row. Where nothing but the conversion can have written,
// it is enough that the whole table's count and totals agree.
func (r *record) read(ctx context.Context, tx pgx.Tx, values side, byTotals bool) (found reading, err error) {
	sums := r.sums(func(i int) string { return r.unlessKept(i, asValue(r.columns[i], "t."+quoted(r.columns[i])), "NULL") })
	if byTotals && r.wholeSums != nil {
		err := tx.QueryRow(ctx, "SELECT count(*), "+sums+" FROM "+r.table.Name+" t").Scan(&found.rows, &found.sums)
		if err != nil || found.rows == r.Rows && slices.EqualFunc(found.sums, r.wholeSums, sameNumber) {
			return found, err
		}
	}
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*), count(*) FILTER (WHERE t.%s IS NULL OR NOT %s), %s
		FROM %s r LEFT JOIN %s t ON %s`,
		quoted(r.key[0]), r.holds(values), sums, r.Values(), r.table.Name, r.match(values)),
	).Scan(&found.rows, &found.wrong, &found.sums)
	return found, err
}

// sameNumber compares two totals, whatever zeros their decimals end in.
func sameNumber(a, b string) bool {
	trim := func(number string) string {
		if !strings.Contains(number, ".") {
			return number
		}
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return trim(a) == trim(b)
}

// putRight ends the writing of one side. It corrects what triggers have changed, and only then lets the deferred checks judge the tables.
func putRight(ctx context.Context, tx pgx.Tx, records []*record, values side) ([]reading, error) {
	writers, err := deferredWriters(ctx, tx, records)
	if err != nil {
		return nil, err
	}
	v := verifier{records: records, values: values, settle: writers, readings: make([]reading, len(records))}
	if err := v.verify(ctx, tx); err != nil {
		return nil, err
	}
	if err := rederive(ctx, tx, v); err != nil {
		return nil, err
	}
	defers, err := mayDefer(ctx, tx, records)
	if err != nil {
		return nil, err
	}
	v.settle = postgres.Statements(bypass.SettleDeferred)
	if !defers {
		_, err = postgres.ExecAll(ctx, tx, v.settle...)
		return v.readings, err
	}
	// The deferred triggers of tables that are not listed may change rows too.
	return v.readings, v.verify(ctx, tx)
}

// A verifier reads every table back against one side of its record.
type verifier struct {
	records []*record
	values  side
	// settle runs deferred triggers.
	settle   []postgres.Statement
	readings []reading
}

// verify writes wrong rows again, since a trigger on one table may have changed another after that was written.
// Deferred triggers run only while no row is wrong. Each link of a chain may need one pass before them, and one after.
func (v verifier) verify(ctx context.Context, tx pgx.Tx) error {
	passesLeft := 2 * len(v.records)
	isSettled := false
	for {
		wrote, err := v.correct(ctx, tx, passesLeft == 0)
		switch {
		case err != nil:
			return err
		case wrote:
			passesLeft--
			isSettled = false
		case isSettled || len(v.settle) == 0:
			return nil
		default:
			if _, err := postgres.ExecAll(ctx, tx, v.settle...); err != nil {
				return err
			}
			isSettled = true
		}
	}
}

// correct is one pass over the tables. On the last, a wrong row is a failure.
func (v verifier) correct(ctx context.Context, tx pgx.Tx, isLast bool) (wrote bool, _ error) {
	for i, r := range v.records {
		found, err := r.read(ctx, tx, v.values, undisturbed(v.records))
		if err != nil {
			return false, err
		}
		found.corrected = v.readings[i].corrected
		if found.wrong > 0 {
			wrote = true
			found.corrected, err = r.write(ctx, tx, v.values, r.match(v.values)+" AND NOT "+r.holds(v.values))
			if err != nil {
				return false, err
			}
			if found.corrected == 0 || isLast {
				return false, r.unverified(found.wrong)
			}
		}
		v.readings[i] = found
	}
	return wrote, nil
}

// unverified is the failure for rows that cannot be put right.
func (r *record) unverified(rows int64) error {
	if r.isLeft {
		return fault.New(reasonUnverified, "%s: triggers change %s that the undo must leave, which may mix two currencies; "+
			"take back the changes made since the conversion, or disable those triggers for the undo",
			r.table.Name, humanize.Of(rows, "row"))
	}
	return fault.New(reasonUnverified,
		"%s: %s did not take the values written; a trigger, rule or cascade changes them or drops the write",
		r.table.Name, humanize.Of(rows, "row"))
}
