package source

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
}

func (e *Expected) ignores(field string) bool { return e.Ignores != nil && e.Ignores(field) }
