package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// A scan reads the rows that an entry selects. The manifest's SQL stands inside
// it, where only the table's own columns are in scope.
type scan struct {
	entry  *entry
	fields []string
	joins  []string
	// where, if set, takes the place of the entry's selection.
	where string
	// direct leaves expressions as they are, for a statement that itself has the row as `old`.
	direct bool
}

// field returns the name under which the scan gives an expression over row `old`.
func (s *scan) field(expression string) string {
	if s.direct {
		return expression
	}
	i := slices.Index(s.fields, expression)
	if i < 0 {
		i = len(s.fields)
		s.fields = append(s.fields, expression)
	}
	return fmt.Sprintf("s.field_%d", i)
}

func (s *scan) column(column *catalog.Column) string { return s.field("old." + quoted(column)) }

// from is the FROM list. Call it after the last field is asked for.
func (s *scan) from() string {
	fields := make([]string, len(s.fields))
	for i, expression := range s.fields {
		fields[i] = fmt.Sprintf("%s AS field_%d", expression, i)
	}
	return fmt.Sprintf("(SELECT %s FROM %s AS old WHERE %s) s %s",
		strings.Join(fields, ", "), s.entry.table.Name, cmp.Or(s.where, s.entry.selection()), strings.Join(s.joins, " "))
}

// readingOnce keeps query from reading a joined record or the rates, which have no
// index, once for every row: the planner would, if it took `where` to select few.
func readingOnce(ctx context.Context, tx pgx.Tx, query func() error) error {
	return postgres.WithSetting(ctx, tx, "enable_nestloop", "off", query)
}

// run runs a query over the scan.
func (s *scan) run(ctx context.Context, tx pgx.Tx, query func() error) (err error) {
	if len(s.joins) == 0 {
		err = query()
	} else {
		err = readingOnce(ctx, tx, query)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", s.entry.Table, err)
	}
	return nil
}

// A selectList builds the columns of a query.
type selectList struct{ names, values []string }

func (l *selectList) add(name, value string) {
	l.names = append(l.names, name)
	l.values = append(l.values, value)
}

func (l *selectList) String() string {
	items := make([]string, len(l.names))
	for i, name := range l.names {
		items[i] = l.values[i] + " AS " + name
	}
	return strings.Join(items, ", ")
}

// captureQuery gives the key, and the old and new values, of each row to convert. Call it once for a history.
func captureQuery(e *entry, past *history, chunked bool) string {
	s := past.scan
	var list selectList
	for i, column := range e.key {
		list.add(fmt.Sprintf("key_%d", i+1), asKey(column, s.column(column)))
	}
	if e.placed {
		list.add("place", s.field("old.ctid"))
	}
	for i, a := range e.amounts {
		fresh := func(value string) string {
			if !e.Partial {
				return value
			}
			return "CASE WHEN NOT " + past.done[i] + " THEN " + value + " END"
		}
		if a.sum != nil {
			before, unconverted := a.sum.join(s)
			list.add(linesBefore(i), fresh(before))
			list.add(linesUnconverted(i), fresh(unconverted))
		}
		list.add(oldSide.of(i), fresh(asValue(a.column, s.column(a.column))))
		list.add(newSide.of(i), fresh(e.newValue(s, a)))
		if source := e.source(i); source != oldSide.of(i) {
			list.add(source, fresh(asValue(a.source, s.column(a.source))))
		}
	}
	if label := e.label(); label != nil {
		list.add(oldSide.of(len(e.amounts)), asValue(label, s.column(label)))
		list.add(newSide.of(len(e.amounts)), asValue(label, postgres.Literal(e.to)))
	}
	if e.Partial {
		list.add("kept", "ARRAY["+strings.Join(past.done, ", ")+"]")
	}
	if e.date != nil {
		day := s.column(e.date) + "::date"
		s.joins = append(s.joins, "LEFT JOIN ("+e.rate.byDay+") rates ON rates.day = "+day)
		list.add("day", day)
		list.add("rate", "rate")
	}
	together := numbered("key", len(e.key))
	if e.balance != nil {
		together = numbered("group", len(e.balance.groupBy))
		for i, column := range e.balance.groupBy {
			list.add(together[i], asKey(column, s.column(column)))
		}
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s", &list, s.from(), past.pending())
	if e.balance != nil {
		query = e.balanced(query, list.names)
	}
	if chunked {
		// The lines of a group share a position, so no range divides them.
		query = fmt.Sprintf("SELECT *, rank() OVER (ORDER BY %s) - 1 AS position FROM (%s) r", strings.Join(together, ", "), query)
	}
	return query
}

// capture stores the old and the new values of the rows to convert, and writes nothing else.
func (e *entry) capture(ctx context.Context, tx pgx.Tx, past *history, chunked bool) error {
	e.placed = !chunked && e.table.Kind == catalog.Plain && !e.hasSideEffects()
	query := captureQuery(e, past, chunked)
	if err := past.scan.run(ctx, tx, func() error {
		// The planner takes arithmetic on numerics for cheaper than handing a row to another process.
		return postgres.WithSetting(ctx, tx, "parallel_tuple_cost", "0", func() error {
			// The extended protocol takes one statement, whatever the manifest's SQL holds.
			tag, err := tx.Conn().PgConn().ExecParams(ctx, "CREATE TABLE "+e.Values()+" AS "+query, nil, nil, nil, nil).Close()
			e.Rows = tag.RowsAffected()
			return err
		})
	}); err != nil {
		return err
	}
	// Without it, a publication FOR ALL TABLES would refuse the deletes of an undo or a truncate step.
	if _, err := tx.Exec(ctx, "ALTER TABLE "+e.Values()+" REPLICA IDENTITY FULL"); err != nil {
		return err
	}
	if len(past.earlier) == 0 {
		e.formula = e.asFormula()
	}
	if chunked {
		if _, err := tx.Exec(ctx, "CREATE INDEX ON "+e.Values()+" (position)"); err != nil {
			return err
		}
	}
	return e.SaveLayout(ctx, tx)
}

// asFormula returns an UPDATE that comes to the recorded values with no join to the record.
// It is empty unless they follow from each row alone, by Longshore's own arithmetic.
func (e *entry) asFormula() string {
	hasSQL := slices.ContainsFunc(e.amounts, func(a amount) bool { return a.SQL != "" || a.sum != nil })
	if !e.placed || e.unique || e.Where != "" || e.date != nil || e.balance != nil || hasSQL {
		return ""
	}
	var set []string
	for _, a := range e.amounts {
		set = append(set, quoted(a.column)+" = "+asColumn(a.column, "("+e.newValue(&scan{direct: true}, a)+")"))
	}
	if label := e.label(); label != nil {
		set = append(set, quoted(label)+" = "+asColumn(label, postgres.Literal(e.to)))
	}
	return fmt.Sprintf("UPDATE %s AS old SET %s WHERE %s", e.table.Name, strings.Join(set, ", "), e.selection())
}

// source names the record's column that holds what the rate is applied to for amounts[i].
func (e *entry) source(i int) string {
	if e.amounts[i].Basis != "" {
		return fmt.Sprintf("basis_%d", i+1)
	}
	return oldSide.of(i)
}

func (e *entry) newValue(s *scan, a amount) string {
	var value string
	switch {
	case a.TakesRate():
		return e.rate.apply(asValue(a.source, s.column(a.source)), *a.Scale, a.Rounding)
	case a.SQL != "":
		value = s.field(postgres.Expression(a.SQL))
	case a.sum != nil:
		value = a.sum.after(s.column(a.column))
	case a.CopyFrom != "":
		value = s.column(a.source)
	case a.column.NotNull && isExact(a.column):
		value = "0"
	default:
		value = "NULL"
	}
	value = asValue(a.column, value)
	if a.Scale != nil {
		return quotient(value, "", *a.Scale, a.Rounding)
	}
	return value
}

// numbered lists name_1 to name_count.
func numbered(name string, count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf("%s_%d", name, i+1)
	}
	return all
}
