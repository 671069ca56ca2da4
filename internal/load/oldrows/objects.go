package oldrows

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Members is the tables of a business object, the top one first. It is empty for a plain import.
type Members []Member

// Member is one table of a business object.
type Member struct {
	Table *catalog.Table
	// Parent is the number of the member to which Link leads. The top one has neither.
	Parent int
	Link   catalog.ForeignKey
}

func (all Members) has(table *catalog.Table) bool {
	return slices.ContainsFunc(all, func(member Member) bool { return member.Table.Name == table.Name })
}

// objectsOf is SQL for the hashes of the objects that the row _t of a table is part of, with spaces between. It may be NULL.
func (all Members) objectsOf(table *catalog.Table) string {
	var hashes []string
	for number, member := range all {
		if member.Table.Name == table.Name && len(all) > 1 {
			hashes = append(hashes, all.hashes(number, "_t"))
		}
	}
	if len(hashes) == 0 {
		return "NULL::text"
	}
	return "concat_ws(' ', " + strings.Join(hashes, ", ") + ")"
}

// hashes follows a member's row up to the top row, which is known by the columns that its children refer to.
func (all Members) hashes(number int, row string) string {
	if number > 0 {
		member := all[number]
		parent := fmt.Sprint("_above", number)
		return fmt.Sprintf("(SELECT string_agg(%s, ' ') FROM %s %s WHERE %s)",
			all.hashes(member.Parent, parent), all[member.Parent].Table.Name, parent, member.Link.Refers(row, parent))
	}
	var columns []string
	for _, member := range all[1:] {
		if member.Parent == 0 {
			columns = append(columns, member.Link.ParentColumns...)
		}
	}
	values := "ROW(" + postgres.Idents(row+".", slices.Compact(columns)) + ")"
	// A row with none of these values can have no children.
	return fmt.Sprintf(`CASE WHEN NOT %s IS NULL THEN pg_catalog.hashtextextended(%[1]s::text COLLATE "C", 0)::text END`, values)
}

// gathered is SQL for a page's column objects. A plain import stores nothing there.
func (all Members) gathered() string {
	if len(all) == 0 {
		return "NULL::text[]"
	}
	return "array_agg(objects)"
}
