// Package value turns a cell into a PostgreSQL binary value, or into the
// reason it is not one. It owns the spellings of numbers, dates and booleans,
// and the judgement of which spelling a whole column uses.
package value

import "strings"

// Type is a column's type, with domains resolved to their base type.
type Type struct {
	OID uint32
	// Modifier is atttypmod: -1 if there is none.
	Modifier int32
	// Name is format_type without the modifier, safe in a cast: bpchar rather
	// than character, "bit" quoted.
	Name string
	// Labels is non-nil for an enum.
	Labels []string
	// Folded says that equal values may differ in bytes: citext, or a
	// nondeterministic collation.
	Folded bool
	// Thousand is how the server writes 1000 as money, for that type.
	Thousand string
	// Parts are a composite's fields, an array's element, a range's bound or a multirange's range.
	Form  Form
	Parts []Type
}

// Form is how a type holds other types.
type Form uint8

// The forms.
const (
	Scalar Form = iota
	Array
	Composite
	Range
	Multirange
)

// IsText says whether the type holds any text, so that an empty cell is a value.
func (t Type) IsText() bool {
	return native[t.OID].kind == kindText || t.IsCitext()
}

// IsCitext says whether the type is citext, in whatever schema.
func (t Type) IsCitext() bool { return t.Name == "citext" || strings.HasSuffix(t.Name, ".citext") }
