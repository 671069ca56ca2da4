// Package evaluate has the server work out what only it can about a batch of
// rows: the manifest's SQL, the table's constraints, casts, and what is stored.
package evaluate

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// query builds one SELECT over a group of rows. Each expression is a lateral
// subquery with its own src, new and old, which the planner flattens.
type query struct {
	*rowsql.Rows
	// stored joins each row to the stored row with its key, and drops those that have none.
	stored     bool
	oldColumns []*catalog.Column
	// computed is the SQL for the slots worked out so far in this query.
	computed map[*mapping.Slot]string
	joins    []string
}

func newQuery(plan *mapping.Plan, group []*row.Row, stored bool) *query {
	return &query{Rows: rowsql.New(plan, group), stored: stored, computed: map[*mapping.Slot]string{}}
}

// join adds a lateral subquery, and returns its alias.
func (q *query) join(subquery string) string {
	alias := fmt.Sprint("_e", len(q.joins))
	q.joins = append(q.joins, fmt.Sprintf("\nCROSS JOIN LATERAL (%s) AS %s", subquery, alias))
	return alias
}

func (q *query) old(column *catalog.Column) string {
	if !q.stored {
		return "NULL::" + column.Type.Name
	}
	if q.wide() {
		return fmt.Sprintf("(_u._old).%s::%s", postgres.Ident(column.Name), column.Type.Name)
	}
	if !slices.Contains(q.oldColumns, column) {
		q.oldColumns = append(q.oldColumns, column)
	}
	return fmt.Sprint("_u._o", slices.Index(q.oldColumns, column))
}

// storedDigest is SQL for a digest of these columns of the stored row.
func (q *query) storedDigest(columns []*catalog.Column) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = q.old(column)
	}
	return "encode(sha256(convert_to(ROW(" + strings.Join(values, ", ") + ")::text, 'UTF8')), 'hex')"
}

// written is SQL for the column's value once the row is written. A default that
// is not constant shows as NULL: working it out here could have effects.
func (q *query) written(column *catalog.Column) string {
	slot := q.Plan.Slot(column)
	switch {
	case column.Generated != "":
		inputs := q.relation(mapping.NamedIn(q.Plan.Table, column.GeneratedFrom), q.written)
		return fmt.Sprintf("(SELECT %s::%s FROM %s AS new)", postgres.Expression(column.Generated), column.Declared, inputs)
	case q.Supplies(slot) && q.stored && q.Spares(slot):
		return q.old(column)
	case q.Supplies(slot):
		given, computed := q.computed[slot]
		if !computed {
			given = q.Value(slot)
		}
		if q.stored {
			return q.Updated(slot, q.old(column), given)
		}
		return given
	case q.stored && !q.resets(column):
		return q.old(column)
	case column.ConstantDefault:
		return postgres.Expression(column.Default) + "::" + column.Declared
	}
	return "NULL::" + column.Type.Name
}

func (q *query) resets(column *catalog.Column) bool {
	return q.List[0].Op == row.Replace && q.Plan.Resets(column)
}

func (q *query) relation(columns []mapping.Named, value func(*catalog.Column) string) string {
	list := make([]string, len(columns))
	for i, named := range columns {
		list[i] = "(" + value(named.Column) + ")"
		if named.Column.Collation != "" {
			list[i] += " COLLATE " + named.Column.Collation
		}
		list[i] += " AS " + postgres.Ident(named.Name)
	}
	return "(SELECT " + strings.Join(list, ", ") + ")"
}

// scope is the FROM list in which an expression's names mean what they should.
func (q *query) scope(e *mapping.Expression) string {
	scope := "LATERAL " + q.relation(e.New, q.written) + " AS new"
	if len(e.Src) > 0 {
		scope += ", LATERAL " + sqltext.Select(e.Src, func(field int) string { return q.Value(q.Plan.Carrier(field)) }) + " AS src"
	}
	return scope
}

// value is SQL for an expression's value in the rows where guard holds, else NULL.
func (q *query) value(e *mapping.Expression, guard string) string {
	subquery := fmt.Sprintf("SELECT CASE WHEN %s THEN %s END AS _v FROM %s", guard, postgres.Expression(e.SQL), q.scope(e))
	if len(e.Old) > 0 {
		// old is one level out, so that a bare name is new's.
		subquery = fmt.Sprintf("SELECT _x._v FROM %s AS old, LATERAL (%s) AS _x", q.relation(e.Old, q.old), subquery)
	}
	return q.join(subquery) + "._v"
}

// compute returns SQL for a computed slot's text, and lets what follows read its value.
func (q *query) compute(e *mapping.Expression, guard string) string {
	column, v := e.Slot.Column, q.value(e, guard)
	text, cast := v+"::text", column.Type.Name
	if strings.HasPrefix(cast, "timestamp without") {
		// now() means the server's wall clock here, as it does in an INSERT.
		text = fmt.Sprintf("CASE WHEN pg_typeof(%s) = 'timestamptz'::regtype THEN %s::timestamptz::timestamp::text ELSE %[2]s END", v, text)
	}
	if e.Slot.Round {
		cast = column.Declared
	}
	typed := v + "::" + cast
	if e.Slot.Default != nil {
		typed = fmt.Sprintf("coalesce(%s, %s::%s)", typed, postgres.Literal(e.Slot.Codec.Text(e.Slot.Default)), cast)
	}
	q.computed[e.Slot] = typed
	return text
}

// same is SQL for whether writing a row would leave the stored one as it is.
func (q *query) same() string {
	conditions := []string{"true"}
	for _, column := range q.Plan.Table.Columns {
		slot := q.Plan.Slot(column)
		switch {
		case q.Sets(slot):
			conditions = append(conditions, mapping.Same(column, slot.Codec.Native(), q.old(column), q.written(column)))
		case !q.Supplies(slot) && q.resets(column) && (column.Default == "" || column.ConstantDefault):
			conditions = append(conditions, mapping.Same(column, false, q.old(column), q.written(column)))
		}
	}
	return strings.Join(conditions, " AND ")
}

// claim returns SQL for a row's value in a unique index, as claimedTexts reads it,
// and for the place of the stored row that has it.
func (q *query) claim(claim *mapping.Claim, guard string) (value, holder string) {
	applies, sought := []string{guard}, []string{"true"}
	if claim.Predicate != "" {
		applies = append(applies, "("+claim.Predicate+")")
		sought = append(sought, "("+claim.Predicate+")")
	}
	var parts []string
	for i, part := range claim.Expressions {
		parts = append(parts, fmt.Sprintf("CASE WHEN %s THEN (%s) END AS _p%d", strings.Join(applies, " AND "), part, i))
	}
	alias := q.join(fmt.Sprintf("SELECT %s AS _applies, %s FROM %s", strings.Join(applies, " AND "),
		strings.Join(parts, ", "), q.scope(claim.Scope)))
	applies = []string{alias + "._applies"}
	for i, part := range claim.Expressions {
		parts[i] = fmt.Sprintf("%s._p%d", alias, i)
		equal := claim.Equality.Of(i, "("+part+")", parts[i])
		if claim.NullsNotDistinct {
			equal = fmt.Sprintf("(%s OR (%s) IS NULL AND %s IS NULL)", equal, part, parts[i])
		} else {
			applies = append(applies, parts[i]+" IS NOT NULL")
		}
		sought = append(sought, equal)
		parts[i] = fmt.Sprintf("concat(octet_length(convert_to(%s::text, 'UTF8')), ':', %[1]s::text COLLATE \"C\")", parts[i])
	}
	when := "CASE WHEN " + strings.Join(applies, " AND ") + " THEN "
	return when + strings.Join(parts, " || ") + " END",
		fmt.Sprintf("%s(SELECT %s FROM %s AS _h WHERE %s LIMIT 1) END", when, rowsql.Place("_h"),
			q.Plan.Table.Only(), strings.Join(sought, " AND "))
}

// wide reports whether the given and the stored values together are more than the 1664 that a select list holds.
func (q *query) wide() bool { return len(q.Plan.Slots)+len(q.Plan.Table.Columns) > 1650 }

// from is the FROM clause. Build all results first. lock is a locking clause, or empty.
func (q *query) from(lock string) string {
	if !q.stored {
		return q.From() + strings.Join(q.joins, "")
	}
	columns := []string{"_u.*", rowsql.Place("_t") + " AS _place"}
	if q.wide() {
		columns = append(columns, "_t AS _old")
	}
	for i, column := range q.oldColumns {
		columns = append(columns, fmt.Sprintf("_t.%s::%s AS _o%d", postgres.Ident(column.Name), column.Type.Name, i))
	}
	match := q.AsSeen()
	// The lock is taken in the subquery, so every expression sees the row as it is once locked.
	return fmt.Sprintf("(SELECT %s FROM %s JOIN %s AS _t ON %s %s) AS _u%s",
		strings.Join(columns, ", "), q.From(), q.Plan.Table.Name, match, lock, strings.Join(q.joins, ""))
}
