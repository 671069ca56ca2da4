package sink

import (
	"bytes"
	"encoding/hex"
	"io"
	"math/big"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	reader "longshore.dev/longshore/internal/source/parquet"
)

// rowGroupBytes bounds the memory that a row group takes before it is written.
const rowGroupBytes = 32 << 20

// widestDecimal is the most digits that other readers take. A wider or unbounded numeric is a string.
const widestDecimal = 38

type parquetEncoder struct {
	writer *parquet.GenericWriter[any]
	parse  []func(cell []byte) (parquet.Value, bool)
	values parquet.Row
	held   int
}

// columns is a group whose fields keep their order, which parquet.Group sorts.
type columns struct {
	parquet.Group
	fields []parquet.Field
}

func (c columns) Fields() []parquet.Field { return c.fields }

func newParquet(out io.Writer, fields []Field) *parquetEncoder {
	e, root := &parquetEncoder{}, columns{Group: parquet.Group{}}
	for _, field := range fields {
		node, parse := parquetColumn(field)
		root.Group[field.Name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{field.Name: root.Group[field.Name]}.Fields()...)
		e.parse = append(e.parse, parse)
	}
	e.writer = parquet.NewGenericWriter[any](out, parquet.NewSchema("row", root), parquet.Compression(&parquet.Snappy),
		parquet.CreatedBy(reader.CreatedBy, "1", ""), parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1),
		parquet.PageBufferSize(max(4<<10, min(256<<10, rowGroupBytes/max(len(fields), 1)))))
	return e
}

func (e *parquetEncoder) row(cells [][]byte, _ []Type) error {
	if len(cells) > len(e.parse) {
		return errTooManyCells
	}
	e.values = e.values[:0]
	for i, parse := range e.parse {
		if i >= len(cells) || cells[i] == nil {
			e.values = append(e.values, parquet.NullValue().Level(0, 0, i))
			e.held++
			continue
		}
		value, ok := parse(cells[i])
		if !ok {
			return &unfit{i, "has a value, such as NaN or infinity, that Parquet's type lacks: cast the column to text"}
		}
		e.values = append(e.values, value.Level(0, 1, i))
		e.held += len(cells[i]) + 4
	}
	if _, err := e.writer.WriteRows([]parquet.Row{e.values}); err != nil || e.held < rowGroupBytes {
		return err
	}
	e.held = 0
	return e.writer.Flush()
}

func (e *parquetEncoder) finish() error { return e.writer.Close() }

func parquetColumn(field Field) (parquet.Node, func([]byte) (parquet.Value, bool)) {
	asIs := func(cell []byte) (parquet.Value, bool) { return parquet.ByteArrayValue(cell), true }
	switch field.Type {
	case Boolean:
		return parquet.Leaf(parquet.BooleanType), func(cell []byte) (parquet.Value,
			bool) {
			return parquet.BooleanValue(truth(cell)), true
		}
	case Integer:
		return parquet.Int(64), func(cell []byte) (parquet.Value, bool) {
			n, err := strconv.ParseInt(string(cell), 10, 64)
			return parquet.Int64Value(n), err == nil
		}
	case Float:
		return parquet.Leaf(parquet.DoubleType), func(cell []byte) (parquet.Value, bool) {
			f, err := strconv.ParseFloat(string(cell), 64)
			return parquet.DoubleValue(f), err == nil
		}
	case Decimal:
		if field.Precision > 0 && field.Precision <= widestDecimal {
			return decimalColumn(field)
		}
	case Date:
		return parquet.Date(), func(cell []byte) (parquet.Value, bool) {
			var d pgtype.Date
			err := d.Scan(string(cell))
			return parquet.Int32Value(int32(d.Time.Unix() / 86400)), err == nil && d.InfinityModifier == pgtype.Finite
		}
	case Timestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, false), func(cell []byte) (parquet.Value, bool) {
			var t pgtype.Timestamp
			err := t.Scan(string(cell))
			return microseconds(t.Time, t.InfinityModifier, err)
		}
	case Timestamptz:
		return parquet.TimestampAdjusted(parquet.Microsecond, true), func(cell []byte) (parquet.Value, bool) {
			var t pgtype.Timestamptz
			err := t.Scan(string(cell))
			return microseconds(t.Time, t.InfinityModifier, err)
		}
	case Bytes:
		return parquet.Leaf(parquet.ByteArrayType), func(cell []byte) (parquet.Value, bool) {
			raw, err := hex.AppendDecode([]byte{}, bytes.TrimPrefix(cell, []byte(`\x`)))
			return parquet.ByteArrayValue(raw), err == nil
		}
	case JSON:
		return parquet.JSON(), asIs
	}
	return parquet.String(), asIs
}

// microseconds counts from 1970, and so ends 30 years before PostgreSQL's timestamps do.
func microseconds(t time.Time, infinity pgtype.InfinityModifier, err error) (parquet.Value, bool) {
	return parquet.Int64Value(t.UnixMicro()), err == nil && infinity == pgtype.Finite && time.UnixMicro(t.UnixMicro()).Equal(t)
}

func decimalColumn(field Field) (parquet.Node, func([]byte) (parquet.Value, bool)) {
	var digits []byte
	unscaled := func(cell []byte) bool {
		whole, fraction, _ := bytes.Cut(cell, []byte("."))
		digits = append(append(digits[:0], whole...), fraction...)
		for range field.Scale - len(fraction) {
			digits = append(digits, '0')
		}
		return len(fraction) <= field.Scale
	}
	if field.Precision <= 9 {
		return parquet.Decimal(field.Scale, field.Precision, parquet.Int32Type), func(cell []byte) (parquet.Value, bool) {
			exact := unscaled(cell)
			n, err := strconv.ParseInt(string(digits), 10, 32)
			return parquet.Int32Value(int32(n)), exact && err == nil
		}
	}
	if field.Precision <= 18 {
		return parquet.Decimal(field.Scale, field.Precision, parquet.Int64Type), func(cell []byte) (parquet.Value, bool) {
			exact := unscaled(cell)
			n, err := strconv.ParseInt(string(digits), 10, 64)
			return parquet.Int64Value(n), exact && err == nil
		}
	}
	wrap := new(big.Int).Lsh(big.NewInt(1), 128)
	return parquet.Decimal(field.Scale, field.Precision,
			signedType{parquet.FixedLenByteArrayType(wideBytes)}), func(cell []byte) (parquet.Value, bool) {
			exact := unscaled(cell)
			n, ok := new(big.Int).SetString(string(digits), 10)
			if !ok || !exact || n.BitLen() > 127 {
				return parquet.Value{}, false
			}
			return parquet.FixedLenByteArrayValue(n.Mod(n, wrap).FillBytes(make([]byte, wideBytes))), true
		}
}
