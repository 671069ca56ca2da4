package xml

import (
	"strings"

	"longshore.dev/longshore/internal/source/record"
)

// Shape is what the elements at one place in a document hold, taken together.
type Shape struct {
	// name starts with @ for an attribute.
	name     string
	children []*Shape
	byName   map[string]*Shape
	// repeats says that some parent has two of these; hasText, that one holds text of its own.
	repeats, hasText bool
	// parent numbers the last parent in which one was seen, and prefix and namespace are what it had there.
	parent            int64
	prefix, namespace string
	// parents counts the elements that have one of these; for the record itself, the records.
	parents int64
	// field is its position among the fields, from 1, or 0 if it is not one.
	field int
}

// Name is the name of the elements.
func (s *Shape) Name() string { return s.name }

// Fields names the fields of a record of this shape: <a><b c=""/></a> within it gives a_b_c.
func (s *Shape) Fields() (fields []record.Field) {
	s.walk("", func(name string, field *Shape) {
		fields = append(fields, record.Field{Name: name, Partial: field.parents < s.parents})
	})
	return fields
}

// number gives each field its position.
func (s *Shape) number() {
	n := 0
	s.walk("", func(_ string, field *Shape) { n++; field.field = n })
}

// walk visits the fields. The path of the record itself is empty.
func (s *Shape) walk(path string, visit func(name string, field *Shape)) {
	switch {
	case path == "" && s.hasText:
		visit(s.name, s)
	case path == "":
	case s.repeats:
		visit(path, s)
		return
	case s.hasText || len(s.children) == 0:
		visit(path, s)
	}
	for _, child := range s.children {
		name := strings.TrimPrefix(child.name, "@")
		if path != "" {
			name = path + "_" + name
		}
		child.walk(name, visit)
	}
}
