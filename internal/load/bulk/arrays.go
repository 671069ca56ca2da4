// Package bulk runs one statement for many rows: it sends them as binary
// arrays, and finds the few that make the statement fail.
//
// Arrays do the work of a temporary table without its round trips, catalog
// churn or privilege, and are safe in a trial and behind PgBouncer.
package bulk

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/profile"
)

// Arrays is a relation named _u whose column _i numbers its rows from 0. Every
// name that Longshore adds to a statement begins with an underscore, so that a
// manifest's SQL does not meet it by accident.
type Arrays struct {
	rows int
	// scalar says that the values are not arrays, since there is one row.
	scalar bool
	names  []string
	// Args and OIDs are the statement's parameters.
	Args [][]byte
	OIDs []uint32
}

// Wire says under which types values travel.
type Wire interface {
	Wire() (element, array uint32)
}

// Fixed is a Wire given by its types.
type Fixed struct{ Element, Array uint32 }

// Wire returns the types.
func (w Fixed) Wire() (element, array uint32) { return w.Element, w.Array }

// Text and Bytes carry values that belong to no column.
var (
	Text  Wire = Fixed{pgtype.TextOID, pgtype.TextArrayOID}
	Bytes Wire = Fixed{pgtype.ByteaOID, pgtype.ByteaArrayOID}
)

// New returns a relation of so many rows, with no column but _i.
func New(rows int) *Arrays { return &Arrays{rows: rows} }

// ForWriting is New for a statement that only stores the values. One row then costs the server much less.
// A query must not use it: the planner would work out a row's expressions even where a CASE guards them.
func ForWriting(rows int) *Arrays { return &Arrays{rows: rows, scalar: rows == 1} }

// Column adds a column, unless one has that name, and returns the SQL for it.
// at gives each row's binary value; nil is NULL.
func (a *Arrays) Column(name string, wire Wire, at func(i int) []byte) string {
	if slices.Contains(a.names, name) {
		return "_u._" + name
	}
	element, array := wire.Wire()
	a.names = append(a.names, name)
	if a.scalar {
		a.Args, a.OIDs = append(a.Args, at(0)), append(a.OIDs, element)
		return "_u._" + name
	}
	data := make([]byte, 0, 20+12*a.rows)
	for _, word := range [...]uint32{1, 1, element, uint32(a.rows), 1} { // dimensions, has NULLs, type, length, lower bound
		data = binary.BigEndian.AppendUint32(data, word)
	}
	for i := range a.rows {
		data = AppendValue(data, at(i))
	}
	a.Args, a.OIDs = append(a.Args, data), append(a.OIDs, array)
	return "_u._" + name
}

// Array is Column for a statement that wants the whole array, and has no From.
func (a *Arrays) Array(name string, wire Wire, at func(i int) []byte) string {
	a.Column(name, wire, at)
	return fmt.Sprint("$", slices.Index(a.names, name)+1)
}

// Elements splits a binary array of one dimension. It returns nil for NULL.
func Elements(array []byte) (elements [][]byte) {
	const headerSize = 20
	if len(array) < headerSize {
		return nil
	}
	elements = make([][]byte, binary.BigEndian.Uint32(array[12:]))
	array = array[headerSize:]
	for i := range elements {
		size := int32(binary.BigEndian.Uint32(array))
		if array = array[4:]; size >= 0 {
			elements[i], array = array[:size:size], array[size:]
		}
	}
	return elements
}

// AppendValue appends a value as binary arrays and binary COPY both hold it.
func AppendValue(dst, value []byte) []byte {
	if value == nil {
		return append(dst, 0xff, 0xff, 0xff, 0xff)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}

// manyRows is enough that a tenth of them does not tempt the planner to scan a table once for each.
const manyRows = 200

// From is the relation as a FROM item. Add all columns first.
func (a *Arrays) From() string {
	var sql strings.Builder
	// In the select list the arrays stream; as FROM items each would be stored first.
	number, column := fmt.Sprintf("generate_series(0, %d)", a.rows-1), ", unnest($%d) AS _%s"
	if a.scalar {
		number, column = "0", ", $%d AS _%s"
	}
	sql.WriteString("(SELECT " + number + " AS _i")
	for i, name := range a.names {
		fmt.Fprintf(&sql, column, i+1, name)
	}
	if a.rows >= manyRows {
		// The planner prices each index probe as a read from disk, and so would scan a million rows for each
		// chunk. Under a limit that it cannot work out, it expects a tenth of the rows, which evens that.
		fmt.Fprintf(&sql, " LIMIT (SELECT %d)", a.rows)
	}
	return sql.String() + ") AS _u"
}

// Try makes the server check a query over the relation without running it.
func (a *Arrays) Try(ctx context.Context, tx pgx.Tx, sql string) error {
	_, err := a.Exec(ctx, tx, "SELECT FROM ("+sql+") AS _tried LIMIT 0")
	return err
}

// Exec runs a statement over the relation, and returns how many rows it affected.
func (a *Arrays) Exec(ctx context.Context, tx pgx.Tx, sql string) (int64, error) {
	defer profile.From(ctx).Statement(sql)()
	tag, err := tx.Conn().PgConn().ExecParams(ctx, sql, a.Args, a.OIDs, []int16{pgx.BinaryFormatCode}, nil).Close()
	return tag.RowsAffected(), err
}

// Statement is sql with the relation's parameters.
func (a *Arrays) Statement(sql string) postgres.Statement {
	return postgres.Statement{SQL: sql, Args: a.Args, OIDs: a.OIDs}
}

// Query runs a query whose first column is _i, in a transaction or savepoint of its own,
// and hands each result row's other columns to each, as text. They are good only during the call.
func (a *Arrays) Query(ctx context.Context, db *postgres.DB, sql string, each func(i int, values [][]byte) error) error {
	return db.Query(ctx, a.Statement(sql), func(values [][]byte) error {
		i, err := strconv.Atoi(string(values[0]))
		if err != nil {
			return err
		}
		return each(i, values[1:])
	})
}

// True reports whether a text result is the boolean true.
func True(value []byte) bool { return len(value) == 1 && value[0] == 't' }

// Groups splits items by a key, keeping their order within each group. key appends to dst.
func Groups[Item any](items []Item, key func(dst []byte, item Item) []byte) [][]Item {
	if len(items) == 0 {
		return nil
	}
	first := string(key(nil, items[0]))
	var scratch []byte
	alike := 1
	for ; alike < len(items); alike++ {
		scratch = key(scratch[:0], items[alike])
		if string(scratch) != first {
			break
		}
	}
	groups, places := [][]Item{items[:alike:alike]}, map[string]int{first: 0}
	for _, item := range items[alike:] {
		scratch = key(scratch[:0], item)
		place, known := places[string(scratch)]
		if !known {
			place = len(groups)
			groups, places[string(scratch)] = append(groups, nil), place
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}
