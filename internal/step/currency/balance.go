package currency

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// A balance makes each group's converted lines add up to its converted total.
type balance struct {
	v1alpha1.Balance
	// debit and credit index the entry's amounts. credit is -1 where the debit is a signed amount.
	debit, credit int
	groupBy       []*catalog.Column
	// newLine gives the columns of a rounding line, as SQL over the group's largest line.
	newLine selectList
}

func (e resolver) resolveBalance(spec v1alpha1.Balance) (err error) {
	b := &balance{Balance: spec, credit: -1}
	e.balance = b
	if b.debit, err = e.balancedAmount(spec.Column); err != nil {
		return err
	}
	if spec.CreditColumn != "" {
		if b.credit, err = e.balancedAmount(spec.CreditColumn); err != nil {
			return err
		}
		if b.credit == b.debit || *e.amounts[b.credit].Scale != *e.amounts[b.debit].Scale {
			return e.invalid("balance.column and balance.creditColumn must be two columns with the same scale")
		}
	}
	if b.groupBy, err = columnsNamed(e.table, spec.GroupBy); err != nil {
		return err
	}
	e.AddsLines = spec.Adjust == v1alpha1.AdjustNewLine
	e.CopiesLines = e.AddsLines
	if e.AddsLines {
		return e.resolveNewLine()
	}
	return nil
}

func (e resolver) balancedAmount(name string) (int, error) {
	column, err := e.table.Column(name)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(e.amounts, func(a amount) bool { return a.column == column && a.TakesRate() })
	if i < 0 {
		return 0, e.invalid("balance names column %s, which must be in amounts and converted at the rate", column.Name)
	}
	return i, nil
}

// net is SQL for a line's debit less its credit, given the name of each.
func (b *balance) net(column func(int) string) string {
	if b.credit < 0 {
		return "coalesce(" + column(b.debit) + ", 0)"
	}
	return "(coalesce(" + column(b.debit) + ", 0) - coalesce(" + column(b.credit) + ", 0))"
}

// balanced adds to a capture's query. Each group's largest line gets the
// group's total_before, total_after and difference; the others get NULL.
func (e *entry) balanced(lines string, columns []string) string {
	b := e.balance
	debit := e.amounts[b.debit]
	var list selectList
	for _, column := range columns {
		list.add(column, column)
	}
	if e.AddsLines {
		list.add("added", "false")
		list.add("posted", "NULL::jsonb")
	} else {
		onDebit := "true"
		if b.credit >= 0 {
			onDebit = fmt.Sprintf("abs(coalesce(%s, 0)) >= abs(coalesce(%s, 0))", e.source(b.debit), e.source(b.credit))
		}
		post := func(i int, when, sign string) {
			list.values[slices.Index(columns, newSide.of(i))] = fmt.Sprintf(
				"CASE WHEN difference <> 0 AND %s THEN coalesce(%s, 0) %s difference ELSE %[2]s END", when, newSide.of(i), sign)
		}
		post(b.debit, onDebit, "+")
		if b.credit >= 0 {
			post(b.credit, "NOT "+onDebit, "-")
		}
	}
	severalRates := "false"
	if e.date != nil {
		severalRates = "min(rate) OVER whole <> max(rate) OVER whole"
	}
	return fmt.Sprintf(`
		SELECT %[1]s, total_before, total_after, difference, several_rates FROM (
			SELECT *, total_after - lines_after AS difference FROM (
				SELECT *, %[2]s AS total_after FROM (
					SELECT *, CASE WHEN row_number() OVER whole = 1 THEN sum(%[3]s) OVER whole END AS total_before,
					       sum(%[4]s) OVER whole AS lines_after, row_number() OVER whole = 1 AND %[5]s AS several_rates
					FROM (%[6]s) lines
					WINDOW whole AS (PARTITION BY %[7]s ORDER BY abs(%[3]s) DESC, %[8]s
					                 ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
				) summed
			) converted
		) compared`,
		&list, e.rate.apply("total_before", *debit.Scale, debit.Rounding), b.net(e.source), b.net(newSide.of), severalRates, lines,
		strings.Join(numbered("group", len(b.groupBy)), ", "), strings.Join(numbered("key", len(e.key)), ", "))
}

// journal is a query for the entry's part of the rounding journal.
func (e *entry) journal() string {
	return fmt.Sprintf(`
		SELECT %s, %s, %s, total_before, total_after, difference FROM %s WHERE difference <> 0 OR total_before <> 0`,
		postgres.Literal(e.Table), asObject("group", e.balance.groupBy), asObject("key", e.key), e.Values())
}

// asObject is SQL for a record's numbered columns as JSON, under the names that they have in the table.
func asObject(prefix string, columns []*catalog.Column) string {
	var pairs []string
	for i, value := range numbered(prefix, len(columns)) {
		pairs = append(pairs, postgres.Literal(columns[i].Name), value)
	}
	return "jsonb_build_object(" + strings.Join(pairs, ", ") + ")"
}
