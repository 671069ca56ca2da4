package dependants

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// The SQL of a merge. pairs is as merge.pairs gives it, and moving lists the rows to repoint.

// child is a table that refers to the target.
type child struct {
	table *catalog.Table
	// keys are those that have been followed, and used those by which some row refers to a victim.
	keys, used        []catalog.ForeignKey
	moving, colliding set
}

func (c *child) columns() (columns []string) {
	for _, key := range c.used {
		columns = append(columns, key.Columns...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// These stand beside a table's own columns, so they take the names of system columns, which no table can have.
const (
	// turn numbers the last merge that moves a row.
	turn = "cmin"
	// was is the text of the columns that change, as they were.
	was = "cmax"
)

const pairAlias = "pair(victim_table, victim_tid, survivor_table, survivor_tid)"

func victimsOf(pairs string) string {
	return "SELECT victim_table, victim_tid FROM (" + pairs + ") " + pairAlias
}

func survivorsOf(pairs string) string {
	return "SELECT survivor_table, survivor_tid FROM (" + pairs + ") " + pairAlias
}

// mapping is a query for the values that the key refers to in each victim (old0, old1 ...) and in its survivor (new0 ...),
// with the pair's turn. The condition holds where the row called child refers to the victim in the row called alias.
func mapping(key catalog.ForeignKey, pairs, alias string) (query, condition string) {
	var values, equal []string
	for n, column := range key.ParentColumns {
		values = append(values, fmt.Sprintf("victim.%[1]s AS old%[2]d, survivor.%[1]s AS new%[2]d", postgres.Ident(column), n))
		equal = append(equal, key.Equality.Of(n, fmt.Sprintf("%s.old%d", alias, n), "child."+postgres.Ident(key.Columns[n])))
	}
	return fmt.Sprintf(`(
		SELECT pair.victim_table, pair.victim_tid, pair.turn, %s, num_nulls(%s) > 0 AS lacking
		FROM (SELECT *, row_number() OVER () AS turn FROM (%s) %s) pair
		JOIN %[5]s victim ON victim.tableoid = pair.victim_table AND victim.ctid = pair.victim_tid
		LEFT JOIN %[5]s survivor ON survivor.tableoid = pair.survivor_table AND survivor.ctid = pair.survivor_tid) %s`,
		strings.Join(values, ", "), postgres.Idents("survivor.", key.ParentColumns), pairs, pairAlias, key.ParentFrom(), alias,
	), strings.Join(equal, " AND ")
}

// referringTo joins each row that refers to a victim by the key, called child, to its mapping.
func referringTo(key catalog.ForeignKey, pairs string) string {
	query, matches := mapping(key, pairs, "mapping")
	return key.From() + " child JOIN " + query + " ON " + matches
}

// holdsUp reports whether a row of the target table may refer to one that the merge deletes here, or whose key it changes.
func (c *child) holdsUp(target *catalog.Table) bool {
	changing := c.columns()
	changes := func(column string) bool { return slices.Contains(changing, column) }
	return slices.ContainsFunc(target.ForeignKeys, func(key catalog.ForeignKey) bool {
		return key.Parent == c.table.Name && (len(c.colliding) > 0 || slices.ContainsFunc(key.ParentColumns, changes))
	})
}

// update repoints the moving rows, and returns for each whether it has changed.
func (c *child) update(pairs, moving string) string {
	columns := c.columns()
	return fmt.Sprintf(`
		UPDATE %s child SET (%s) = ROW(%s) FROM (%s) moved WHERE child.tableoid = moved.tableoid AND child.ctid = moved.ctid
		RETURNING ROW(%s)::text <> moved.`+was+` AS changed`,
		c.table.Only(), postgres.Idents("", columns), postgres.Idents("moved.", columns),
		c.moved(columns, pairs, moving), postgres.Idents("child.", columns))
}

// unmoved is the check of the update that is write number n. A row that it had left would be lost with the victim.
func (c *child) unmoved(n int, moving string) string {
	return fmt.Sprintf("SELECT %s WHERE (SELECT count(*) FROM write%d WHERE changed) < (SELECT count(*) FROM (%s) listed)",
		postgres.Literal("a trigger or policy kept a row of "+c.table.Name+" from being repointed"), n, moving)
}

// moved is a query for the moving rows: their addresses, turn and was, and then the columns as they will be.
func (c *child) moved(columns []string, pairs, moving string) string {
	var joins strings.Builder
	replacements := map[string]string{}
	turns := []string{"0"}
	for k, key := range c.used {
		turns = append(turns, fmt.Sprintf("mapping%d.turn", k))
		query, matches := mapping(key, pairs, fmt.Sprint("mapping", k))
		fmt.Fprintf(&joins, " LEFT JOIN %s ON %s", query, matches)
		for n, column := range key.Columns {
			replacements[column] += fmt.Sprintf("mapping%d.new%d, ", k, n)
		}
	}
	values := []string{
		"child.tableoid", "child.ctid",
		"greatest(" + strings.Join(turns, ", ") + ") AS " + turn,
		"ROW(" + postgres.Idents("child.", columns) + ")::text AS " + was,
	}
	for _, column := range columns {
		values = append(values, fmt.Sprintf("coalesce(%schild.%[2]s) AS %[2]s", replacements[column], postgres.Ident(column)))
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + c.table.Only() + " child" + joins.String() + " WHERE " +
		among("child", moving)
}

// contested returns the unique keys in which collisions must be sought.
func (c *child) contested(deleteCollisions bool) []catalog.Unique {
	changing := c.columns()
	changes := func(column string) bool { return slices.Contains(changing, column) }
	return slices.DeleteFunc(slices.Clone(c.table.Uniques), func(unique catalog.Unique) bool {
		return !deleteCollisions || !slices.ContainsFunc(unique.Reads, changes)
	})
}

// collisions lists the moving rows that would repeat a unique key: that of a row which stays as it is, or of a
// row that an earlier merge moves. A row whose key stays the same keeps its place, and a survivor is never given up.
func (c *child) collisions(unique catalog.Unique, pairs, moving string) string {
	var parts, names, equal []string
	for n, expression := range unique.Expressions {
		name := fmt.Sprint("part", n)
		parts = append(parts, expression+" AS "+name)
		names = append(names, name)
		same := unique.Equality.Of(n, "stored."+name, "coming."+name)
		if unique.NullsNotDistinct {
			same = fmt.Sprintf("(%s OR num_nulls(stored.%[2]s, coming.%[2]s) = 2)", same, name)
		}
		equal = append(equal, same)
	}
	keysOf := func(place, rows string) string {
		query := "SELECT " + place + ", " + strings.Join(parts, ", ") + " FROM " + rows
		if unique.Predicate != "" {
			query += " WHERE " + unique.Predicate
		}
		return query
	}
	return fmt.Sprintf(`
		SELECT coming.tableoid, coming.ctid FROM (
			SELECT *, row_number() OVER (PARTITION BY %[1]s ORDER BY `+turn+`, tableoid, ctid) > 1 AS repeats FROM (%[2]s) keyed
			WHERE %[3]t OR num_nulls(%[1]s) = 0) coming
		LEFT JOIN (%[4]s) stored ON %[5]s
		WHERE CASE WHEN stored.ctid IS NULL THEN coming.repeats
		      ELSE (stored.tableoid, stored.ctid) <> (coming.tableoid, coming.ctid)
		           AND (stored.tableoid, stored.ctid) NOT IN (%[6]s) END
		EXCEPT %[7]s`,
		strings.Join(names, ", "), keysOf("tableoid, ctid, "+turn, "("+c.moved(unique.Reads, pairs, moving)+") moved"),
		unique.NullsNotDistinct, keysOf("tableoid, ctid", c.table.Only()), strings.Join(equal, " AND "),
		victimsOf(pairs), survivorsOf(pairs))
}
