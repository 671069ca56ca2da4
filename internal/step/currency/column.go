package currency

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

const (
	moneyOID      = 790
	moneyArrayOID = 791
	// firstUserOID is where the types that a database defines for itself begin.
	firstUserOID = 16384
)

// integerBits gives the size of each type that stores a signed whole number.
var integerBits = map[uint32]int{pgtype.Int2OID: 16, pgtype.Int4OID: 32, pgtype.Int8OID: 64}

func quoted(column *catalog.Column) string { return postgres.Ident(column.Name) }

// isDecimal reports whether a column's type suggests that it holds money.
func isDecimal(column *catalog.Column) bool {
	oid := column.Type.OID
	return oid == pgtype.NumericOID || oid == moneyOID || oid == pgtype.NumericArrayOID || oid == moneyArrayOID
}

func isInteger(column *catalog.Column) bool { return integerBits[column.Type.OID] > 0 }

func isExact(column *catalog.Column) bool {
	return column.Type.OID == pgtype.NumericOID || column.Type.OID == moneyOID || isInteger(column)
}

func exactColumn(table *catalog.Table, name string) (*catalog.Column, error) {
	column, err := table.Column(name)
	if err == nil && !isExact(column) {
		err = notExact(table, column)
	}
	return column, err
}

func notExact(table *catalog.Table, column *catalog.Column) error {
	return fault.New(fault.InvalidSpec, "column %s of %s is %s, which is not an exact number; change its type to numeric first",
		column.Name, table.Name, column.Declared)
}

func dateColumn(table *catalog.Table, name string) (*catalog.Column, error) {
	column, err := table.Column(name)
	if err != nil {
		return nil, err
	}
	if oid := column.Type.OID; oid != pgtype.DateOID && oid != pgtype.TimestampOID && oid != pgtype.TimestamptzOID {
		return nil, fault.New(fault.InvalidSpec, "dateColumn %s of %s is %s, not a date or timestamp",
			column.Name, table.Name, column.Declared)
	}
	return column, nil
}

func columnsNamed(table *catalog.Table, names []string) ([]*catalog.Column, error) {
	columns := make([]*catalog.Column, len(names))
	for i, name := range names {
		var err error
		if columns[i], err = table.Column(name); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// capacity returns the decimals that an exact column keeps, and SQL for the
// least amount too large for it. A plain numeric keeps any number of decimals.
func capacity(column *catalog.Column, moneyScale int32) (scale int32, fixed bool, limit string) {
	switch modifier := column.Type.Modifier - 4; {
	case isInteger(column):
		return 0, true, number(fmt.Sprint(uint64(1) << (integerBits[column.Type.OID] - 1)))
	case column.Type.OID == moneyOID:
		return moneyScale, true, number(fmt.Sprintf("%de%d", uint64(1)<<63, -moneyScale))
	case modifier < 0:
		return 0, false, number("Infinity")
	default:
		// The low 11 bits are the scale, which may be negative.
		scale = (modifier&0x7ff ^ 0x400) - 0x400
		return scale, true, unit(scale - modifier>>16)
	}
}

// asKey is SQL for a key's value as a record keeps it. A record that used one
// of the database's own types would stop that type from being dropped.
func asKey(column *catalog.Column, value string) string {
	if column.Type.OID >= firstUserOID {
		return value + "::text"
	}
	return asColumn(column, value)
}

// asValue is SQL for an old or new value as a record keeps it: a numeric, or else text.
func asValue(column *catalog.Column, value string) string {
	if isExact(column) {
		return value + "::numeric"
	}
	return asColumn(column, value) + "::text"
}

// asColumn casts without the type's modifier, since a cast would cut a long text where an assignment refuses it.
func asColumn(column *catalog.Column, value string) string { return value + "::" + column.Type.Name }

func same(column *catalog.Column, a, b string) string {
	return asValue(column, a) + " IS NOT DISTINCT FROM " + asValue(column, b)
}
