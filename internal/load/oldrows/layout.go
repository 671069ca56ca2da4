package oldrows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Layout says how to read a page.
type Layout struct {
	// Table is named as in catalog.Table.
	Table string `json:"table"`
	// Columns are those of an old row and of a digest. Generated ones are left out.
	Columns []string `json:"columns"`
	Types   []string `json:"types"`
	// Key finds and names a row, if anything does. Unique says that no two rows can share it.
	Key    []string `json:"key,omitempty"`
	Unique bool     `json:"unique,omitempty"`
	// DisabledTriggers did not fire for the write.
	DisabledTriggers []string `json:"disabledTriggers,omitempty"`
	// ByTrigger says that only a trigger wrote the rows, so that the same trigger is to take its work back.
	ByTrigger bool `json:"byTrigger,omitempty"`
	// InsertRules says that the table had rules on insert, so the write deleted none of its rows.
	InsertRules bool `json:"insertRules,omitempty"`
	// Elsewhere counts rows that a trigger stored in some other table, in place of this one.
	Elsewhere int `json:"elsewhere,omitempty"`
	// Conversion is the ID of the table's last currency conversion at the time, or 0. The old amounts are in the currency that it gave.
	Conversion int64 `json:"conversion,omitempty"`
	// Checksum is set for a page of no rows. It is of all that the table held before the run, or with AtEnd after it.
	Checksum string `json:"checksum,omitempty"`
	AtEnd    bool   `json:"atEnd,omitempty"`
	// Culprit goes with Checksum. It names an expression, such as a check, that may write the table.
	Culprit string `json:"culprit,omitempty"`
	// Doubts goes with a Checksum of no table. It has a sentence for each thing that the import's own SQL may have written.
	Doubts []string `json:"doubts,omitempty"`
	// Settings are those under which the values were written as text.
	Settings postgres.Settings `json:"settings"`
}

// ParseLayout reads a layout as the ledger stores it.
func ParseLayout(text string) (Layout, error) {
	var layout Layout
	if err := json.Unmarshal([]byte(text), &layout); err != nil {
		return Layout{}, fmt.Errorf("reading the layout of old rows: %w", err)
	}
	return layout, nil
}

// Shape is a Layout, with its table as it is now. Its SQL is about the row called _t.
type Shape struct {
	Layout
	Stored *catalog.Table
	// Values and KeyParts are the layout's Columns and Key.
	Values, KeyParts []*catalog.Column
	// objects is SQL for Row.Objects. Only a write has it.
	objects string
}

// newShape lays out a table's rows. key may be empty.
func newShape(table *catalog.Table, key []string, settings postgres.Settings) Shape {
	s := Shape{Layout: Layout{Table: table.Name, Key: key, Settings: settings}, Stored: table}
	keys := uniqueKeys(table)
	if len(key) == 0 && len(keys) > 0 {
		s.Key = keys[0]
	}
	s.Unique = slices.ContainsFunc(keys, func(unique []string) bool { return isSubset(unique, s.Key) })
	for _, column := range table.Columns {
		if column.Generated == "" {
			s.Values = append(s.Values, column)
			s.Columns = append(s.Columns, column.Name)
			s.Types = append(s.Types, column.Type.Name)
		}
	}
	s.KeyParts = columnsNamed(table, s.Key)
	return s
}

// Bind sets a layout against its table. If that has changed too much, it says how.
func (l Layout) Bind(table *catalog.Table) (s Shape, misfit string) {
	s = Shape{Layout: l, Stored: table, Values: columnsNamed(table, l.Columns), KeyParts: columnsNamed(table, l.Key)}
	for i, column := range s.Values {
		if column == nil || column.Type.Name != l.Types[i] || column.Generated != "" {
			return s, fmt.Sprintf("column %q of %s has been dropped, renamed or given another type", l.Columns[i], l.Table)
		}
	}
	if at := slices.Index(s.KeyParts, nil); at >= 0 {
		return s, fmt.Sprintf("column %q of %s has been dropped or renamed", l.Key[at], l.Table)
	}
	return s, ""
}

// columnsNamed gives nil for a name that no column has.
func columnsNamed(table *catalog.Table, names []string) []*catalog.Column {
	columns := make([]*catalog.Column, len(names))
	for i, name := range names {
		if at := slices.IndexFunc(table.Columns, func(c *catalog.Column) bool { return c.Name == name }); at >= 0 {
			columns[i] = table.Columns[at]
		}
	}
	return columns
}

// uniqueKeys returns the sets of required columns that no two rows share, the primary key first.
func uniqueKeys(table *catalog.Table) (keys [][]string) {
	optional := func(c *catalog.Column) bool { return !c.NotNull || c.StoresNulls }
	for _, unique := range table.Uniques {
		switch {
		case unique.Columns == nil, unique.Predicate != "", slices.ContainsFunc(columnsNamed(table, unique.Columns), optional):
		case unique.Primary:
			keys = slices.Insert(keys, 0, unique.Columns)
		default:
			keys = append(keys, unique.Columns)
		}
	}
	return keys
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// Image is SQL for the row's values as one text, which Fields reads. Each is written by its type's own function.
func (s Shape) Image() string { return s.imageOf("_t") }

func (s Shape) imageOf(alias string) string {
	return "ROW(" + postgres.Idents(alias+".", s.Columns) + ")::text"
}

// hashedAsIs lists the types whose own hash tells all values apart, and is the same on every server.
// That of numeric, for one, leaves out the sign.
var hashedAsIs = []uint32{pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.DateOID, pgtype.UUIDOID, pgtype.ByteaOID}

// hashedAsBytes has the functions that give the bytes of types whose own hash folds 64 bits into 32.
var hashedAsBytes = map[uint32]string{
	pgtype.Int8OID: "int8send", pgtype.TimestampOID: "timestamp_send", pgtype.TimestamptzOID: "timestamptz_send",
}

// Digest is SQL for a bigint that changes when any of the row's values does. It is much cheaper than Image.
func (s Shape) Digest() string {
	var parts, others []string
	for _, column := range s.Values {
		name := "_t." + postgres.Ident(column.Name)
		switch oid := column.Type.OID; {
		case slices.Contains(hashedAsIs, oid):
			parts = append(parts, name)
		case hashedAsBytes[oid] != "":
			parts = append(parts, "pg_catalog."+hashedAsBytes[oid]+"("+name+")")
		case oid == pgtype.TextOID, oid == pgtype.VarcharOID, oid == pgtype.NumericOID:
			parts = append(parts, name+`::text COLLATE "C"`)
		default:
			others = append(others, name)
		}
	}
	if len(others) > 0 {
		parts = append(parts, "ROW("+strings.Join(others, ", ")+`)::text COLLATE "C"`)
	}
	return "pg_catalog.hash_record_extended(ROW(" + strings.Join(parts, ", ") + "), 0)"
}

// KeyText is SQL for the row's key as one text, which HasKey reads. It is NULL if there is no key.
func (s Shape) KeyText() string { return keyText(s.KeyParts) }

// KeyOf is KeyText for a key's values, as Fields gives them. It is nil for none.
func KeyOf(types *pgtype.Map, values []*string) *string {
	switch len(values) {
	case 0:
		return nil
	case 1:
		return values[0]
	}
	array, _ := types.Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, values, nil) // Texts cannot fail.
	return new(string(array))
}

// HasKey is a condition: the row has the key that a text gives. A NULL in it matches nothing.
func (s Shape) HasKey(text string) string { return hasKey(s.KeyParts, text) }

func keyText(key []*catalog.Column) string {
	parts := make([]string, len(key))
	for i, column := range key {
		parts[i] = "_t." + postgres.Ident(column.Name) + `::text COLLATE "default"`
	}
	switch len(parts) {
	case 0:
		return "NULL::text"
	case 1:
		return parts[0]
	}
	return "ARRAY[" + strings.Join(parts, ", ") + "]::text"
}

func hasKey(key []*catalog.Column, text string) string {
	parts := make([]string, len(key))
	for i, column := range key {
		part := text
		if len(key) > 1 {
			part = fmt.Sprintf("(%s::text[])[%d]", text, i+1)
		}
		parts[i] = column.Equal("_t."+postgres.Ident(column.Name), part+"::"+column.Type.Name)
	}
	return strings.Join(parts, " AND ")
}

// At is the FROM and WHERE of a query for the row at a place.
func (s Shape) At(table, tid string) string {
	return fmt.Sprintf("%s _t WHERE _t.ctid = %s AND _t.tableoid = %s", s.Stored.Only(), tid, table)
}

// Successor is At for what this transaction has made of the row that was at a place. It finds none in another partition.
// The server's chain of a row's versions is followed by currtid2, which needs the right to read the very partition.
func (s Shape) Successor(table, tid, when string) string {
	return s.At(table, fmt.Sprintf("(SELECT pg_catalog.currtid2(%s::regclass::text, %s) WHERE %s)", table, tid, when))
}

// Fields splits an Image into its values. nil is NULL.
func Fields(image string) (fields []*string) {
	var field []byte
	given, quoted := false, false
	for i := 1; i < len(image); i++ {
		switch c := image[i]; {
		case c == '\\', c == '"' && quoted && image[i+1] == '"':
			i++
			field = append(field, image[i])
		case c == '"':
			quoted = !quoted
			given = true
		case quoted || c != ',' && c != ')':
			field = append(field, c)
			given = true
		case given:
			fields = append(fields, new(string(field)))
			field = field[:0]
			given = false
		default:
			fields = append(fields, nil)
		}
	}
	return fields
}
