package object

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// search is a query for a member's stored rows, by some of their columns.
type search struct {
	member  *member
	columns []*catalog.Column
	// types are the columns that the values come from, and equality how they compare.
	types    []*catalog.Column
	equality catalog.Equality
	// conditions narrow it. lock is a locking clause, or empty.
	conditions []string
	lock       string
	// matchable, if set, is a condition that does not narrow it. The rows that fail it are found as outside.
	matchable string
}

// childSearch finds a child's rows by their parent.
func (t *Tree) childSearch(m *member) search {
	s := search{member: m, columns: m.link.columns, types: m.link.parentColumns}
	if m.link.key != nil {
		s.equality = m.link.key.Equality
	}
	s.conditions = t.kindConditions(m)
	switch key := &m.rows.Plan.Key; {
	case key.SuppliesWhere:
		s.matchable = postgres.Expression(key.Where)
	case key.Where != "":
		s.conditions = append(s.conditions, postgres.Expression(key.Where))
	}
	return s
}

// kindConditions say that the row called old has the child's kindSlots.
func (t *Tree) kindConditions(m *member) (conditions []string) {
	for _, slot := range t.kindSlots(m) {
		constant := postgres.Literal(slot.Codec.Text(slot.Constant)) + "::" + slot.Column.Declared
		conditions = append(conditions, mapping.Same(slot.Column, slot.Codec.Native(), "old."+postgres.Ident(slot.Name()), constant))
	}
	return conditions
}

// kindSlots returns the constants that tell a child's rows apart, where rows of another kind may stand beside them.
func (t *Tree) kindSlots(m *member) []*mapping.Slot {
	if !t.hasOtherKinds(m) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.rows.Plan.Columns), func(slot *mapping.Slot) bool {
		return slot.Constant == nil || slot.InsertOnly
	})
}

// standingColumns returns the columns that say whether a row is outside target.where, or else whether missingRows has marked it.
func (m *member) standingColumns(outside bool) []mapping.Named {
	condition := m.rows.Plan.Key.Where
	if !outside {
		condition = ""
		if m.removal != nil {
			condition = m.removal.Plan.Missing.Stays
		}
	}
	named, _ := mapping.ColumnsIn(m.table, condition, "new")
	return named
}

// hasOtherKinds reports whether rows that are not the child's may have its parent's values in its link.
func (t *Tree) hasOtherKinds(m *member) bool { return m.link.key == nil || t.sharesTable(m) }

// sharesTable reports whether another child has rows in the member's table that refer to the same parent.
func (t *Tree) sharesTable(m *member) bool {
	return slices.ContainsFunc(m.parent.children, func(other *member) bool {
		return other != m && other.table.OID == m.table.OID && slices.Equal(namesOf(other.link.columns), namesOf(m.link.columns))
	})
}

// find returns the stored rows for each list of values. numbers says where in a list the search's are.
func (s search) find(ctx context.Context, db *postgres.DB, values [][]row.Cell, numbers []int) ([][]*stored, error) {
	found := make([][]*stored, len(values))
	if len(values) == 0 {
		return found, nil
	}
	m, arrays := s.member, bulk.New(len(values))
	conditions := slices.Clone(s.conditions)
	for k, column := range s.columns {
		text := arrays.Column(fmt.Sprint("k", k), bulk.Text, func(i int) []byte { return values[i][numbers[k]].SQL() })
		own, sought := "old."+postgres.Ident(column.Name), text+"::"+s.types[k].Declared
		if s.equality != nil {
			conditions = append(conditions, s.equality.Of(k, sought, own))
		} else {
			conditions = append(conditions, column.Equal(own, sought+"::"+column.Type.Name))
		}
	}
	present, covered := "true", "false"
	if m.removal != nil {
		present, covered = cmp.Or(m.removal.Plan.Missing.Stays, "true"), m.removal.Plan.Missing.Covers
	}
	results := []string{"_u._i", rowsql.Place("old"), present, covered, cmp.Or(s.matchable, "true")}
	for _, column := range m.columns.all {
		results = append(results, "old."+postgres.Ident(column.Name)+"::text")
	}
	order := "old.ctid"
	if key := rowKey(m.table); key != nil {
		order = postgres.Idents("old.", namesOf(key))
	}
	sql := fmt.Sprintf("SELECT %s FROM %s JOIN %s AS old ON %s ORDER BY _u._i, %s %s",
		strings.Join(results, ", "), arrays.From(), m.table.Name, strings.Join(conditions, " AND "), order, s.lock)
	return found, arrays.Query(ctx, db, sql, func(i int, texts [][]byte) error {
		r := &stored{place: string(texts[0]), outside: !bulk.True(texts[3])}
		r.present = bulk.True(texts[1]) && !r.outside
		r.covered = bulk.True(texts[2]) && !r.outside
		r.values = make([]row.Cell, len(m.columns.all))
		for c, text := range texts[4:] {
			r.values[c] = cellOf(bytes.Clone(text))
		}
		found[i] = append(found[i], r)
		return nil
	})
}

// linkValues says where among its parent's values a child finds what it refers to.
func (m *member) linkValues() []int {
	numbers := make([]int, len(m.link.parentColumns))
	for i, column := range m.link.parentColumns {
		numbers[i] = slices.Index(m.parent.columns.all, column)
	}
	return numbers
}

func valuesOf(nodes []*node) [][]row.Cell {
	values := make([][]row.Cell, len(nodes))
	for i, n := range nodes {
		values[i] = n.values
	}
	return values
}

// storedBelow returns the rows that a relation has for each of some parents, as the tables now hold them.
func (w *walk) storedBelow(ctx context.Context, path []*member, parents [][]row.Cell) ([][][]row.Cell, error) {
	found, err := w.tree.childSearch(path[0]).find(ctx, w.db, parents, path[0].linkValues())
	if err != nil {
		return nil, err
	}
	below := make([][][]row.Cell, len(parents))
	for i, rows := range found {
		for _, r := range rows {
			if r.present {
				below[i] = append(below[i], r.values)
			}
		}
	}
	if len(path) == 1 {
		return below, nil
	}
	further, err := w.storedBelow(ctx, path[1:], slices.Concat(below...))
	if err != nil {
		return nil, err
	}
	for i, rows := range below {
		below[i] = slices.Concat(further[:len(rows)]...)
		further = further[len(rows):]
	}
	return below, nil
}
