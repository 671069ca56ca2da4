package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/spelling"
)

// Fields are the names of a record's cells. A later one hides an earlier one of the same name.
type Fields []string

// Index finds a field whatever its case, spaces and underscores; -1 if there is none.
func (f Fields) Index(name string) int {
	name = spelling.Fold(name)
	for i, field := range slices.Backward(f) {
		if spelling.Fold(field) == name {
			return i
		}
	}
	return -1
}

// Need is Index for a field that must be there.
func (f Fields) Need(name string) (int, error) {
	if i := f.Index(name); i >= 0 {
		return i, nil
	}
	if nearest := spelling.Nearest(name, f); nearest != "" {
		return -1, fmt.Errorf("the source has no field %q (the nearest is %q)", name, nearest)
	}
	return -1, fmt.Errorf("the source has no field %q (it has %.300s)", name, strings.Join(f, ", "))
}

// Binding is a column of src, and the field behind it.
type Binding struct {
	Name  string
	Field int
}

// Bind finds the fields that sql reads, and spells each src.NAME as its field
// is spelled. A bare name is a field unless it is taken, by a column say.
func (f Fields) Bind(sql string, taken func(name string) bool) (string, []Binding, error) {
	mentions := Scan(sql)
	if usesWindow(mentions) {
		return "", nil, errors.New("an expression sees one row, so a window function cannot see the others: load an interface table, and use source.query")
	}
	whole := slices.ContainsFunc(mentions, func(m Mention) bool { return m.Whole("src") })
	aliased := slices.ContainsFunc(mentions, func(m Mention) bool { return m.Name == "src" && m.inFrom() })
	var bindings []Binding
	bind := func(name string, field int) {
		if binding := (Binding{name, field}); !slices.Contains(bindings, binding) {
			bindings = append(bindings, binding)
		}
	}
	for i, name := range f {
		if whole && f.Index(name) == i {
			bind(name, i)
		}
	}
	var respelled strings.Builder
	copied := 0
	for _, m := range mentions {
		switch {
		case m.Qualifier == "src" && m.Name != "*":
			field, err := f.Need(m.Name)
			if err != nil {
				return "", nil, err
			}
			bind(f[field], field)
			respelled.WriteString(sql[copied:m.start] + postgres.Ident(f[field]))
			copied = m.end
		case !whole && (m.Bare() || aliased) && !taken(m.Name) && f.Index(m.Name) >= 0:
			bind(m.Name, f.Index(m.Name))
		}
	}
	return respelled.String() + sql[copied:], bindings, nil
}

// Select is a query for one row of src, given the SQL for each field's text.
func Select(bindings []Binding, field func(int) string) string {
	columns := make([]string, len(bindings))
	for i, binding := range bindings {
		columns[i] = field(binding.Field) + " AS " + postgres.Ident(binding.Name)
	}
	return "(SELECT " + strings.Join(columns, ", ") + ")"
}
