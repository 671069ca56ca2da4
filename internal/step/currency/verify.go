package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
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

// verify reads every table back against its record. A trigger on one table may
// have changed another after that was written, so wrong rows are written again,
// once for each link that such a chain can have.
func verify(ctx context.Context, tx pgx.Tx, records []*record, values side) ([]reading, error) {
	readings := make([]reading, len(records))
	byTotals := undisturbed(records)
	for pass := 0; ; pass++ {
		// Triggers that wait for the commit may change rows too.
		if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
			return nil, err
		}
		settled := true
		for i, r := range records {
			found, err := r.read(ctx, tx, values, byTotals)
			if err != nil {
				return nil, err
			}
			found.corrected = readings[i].corrected
			if found.wrong > 0 {
				settled = false
				if found.corrected, err = r.write(ctx, tx, values, r.match(values)+" AND NOT "+r.holds(values)); err != nil {
					return nil, err
				}
				if found.corrected == 0 || pass == len(records) {
					return nil, fault.New(reasonUnverified,
						"%s: %s did not take the values written; a trigger, rule or cascade changes them or drops the write",
						r.table.Name, humanize.Of(found.wrong, "row"))
				}
			}
			readings[i] = found
		}
		if settled {
			return readings, nil
		}
	}
}
