package catalog

import (
	"strings"

	"longshore.dev/longshore/internal/postgres"
)

// Equality names the operator for each part of a key, and is nil where a plain = serves them all. That does not find
// the operator of an extension outside search_path: citext would then compare as text, by case, and use no index.
type Equality []string

// Of is SQL for whether two values of a part are equal.
func (e Equality) Of(part int, a, b string) string {
	if e == nil {
		return a + " = " + b
	}
	return a + " " + e[part] + " " + b
}

// Equal is SQL for whether two values of the column's type are equal.
func (c *Column) Equal(a, b string) string { return c.Equality.Of(0, a, b) }

// Refers is SQL for whether the row called child refers, by the key, to the row called parent.
func (k ForeignKey) Refers(child, parent string) string {
	parts := make([]string, len(k.Columns))
	for i, column := range k.Columns {
		parts[i] = k.Equality.Of(i, parent+"."+postgres.Ident(k.ParentColumns[i]), child+"."+postgres.Ident(column))
	}
	return "(" + strings.Join(parts, " AND ") + ")"
}

// equality is SQL for an Equality, given an array of operators' OIDs.
func equality(operators string) string {
	return `(SELECT CASE WHEN NOT bool_and(pg_operator_is_visible(o.oid))
		THEN array_agg(format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname) ORDER BY place) END
		FROM unnest(` + operators + `) WITH ORDINALITY listed(id, place) JOIN pg_operator o ON o.oid = listed.id)`
}
