package source

import (
	"slices"

	"longshore.dev/longshore/internal/source/record"
	"longshore.dev/longshore/internal/spelling"
)

// Expected is what the table and the manifest say of a file's fields. The zero value says nothing.
type Expected struct {
	// Names are those that the fields may have. They settle the delimiter, the header, the sheet and the records.
	Names []string
	// Columns are the table's, in order, for a file with no header.
	Columns []string
	// Ignores, if set, reports whether the manifest leaves a field unloaded.
	Ignores func(field string) bool
	// JSON names the fields that are read as JSON, and Arrays those that go into an array.
	JSON, Arrays []string
	// Documents names those that go straight into a JSON column, and nowhere else.
	Documents []string
}

func (e *Expected) ignores(field string) bool { return e.Ignores != nil && e.Ignores(field) }

// hints is what a reader of nested records needs to know of the expected names.
func (o *opener) hints() record.Hints {
	asJSON := newNames(slices.Concat(o.expected.JSON, o.spec.Lists))
	arrays := newNames(o.expected.Arrays)
	return record.Hints{
		Expected: slices.DeleteFunc(slices.Clone(o.expected.Names), o.expected.ignores),
		Known:    func(field string) bool { return o.known[spelling.Fold(field)] },
		Ignored:  o.expected.ignores,
		Listed: func(field string, nested bool) bool {
			return asJSON[spelling.Fold(field)] || !nested && arrays[spelling.Fold(field)]
		},
	}
}
