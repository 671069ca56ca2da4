package parquet

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// edited writes rows, and then gives the file a footer as another writer has it.
func edited[Row any](t *testing.T, rows []Row, edit func(*format.FileMetaData)) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows); err != nil {
		t.Fatal(err)
	}
	file, metadata := out.Bytes(), new(format.FileMetaData)
	start := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), bytes.Clone(file[start:len(file)-8]), metadata); err != nil {
		t.Fatal(err)
	}
	edit(metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	if err != nil {
		t.Fatal(err)
	}
	return append(binary.LittleEndian.AppendUint32(append(file[:start], footer...), uint32(len(footer))), "PAR1"...)
}

func annotate(as deprecated.ConvertedType) func(*format.FileMetaData) {
	return func(m *format.FileMetaData) {
		m.Schema[1].LogicalType.Value, m.Schema[1].ConvertedType.V, m.Schema[1].ConvertedType.Valid = nil, as, true
	}
}

func TestAnnotationsOfOtherWriters(t *testing.T) {
	type (
		tuple  struct{ N []int32 }
		tuples struct{ Bag []tuple }
		pair   struct{ Metadata, Value []byte }
	)
	for want, file := range map[string][]byte{
		`{"a":1}`:       edited(t, []struct{ V map[string]int32 }{{map[string]int32{"a": 1}}}, annotate(deprecated.MapKeyValue)),
		`[{"N":[1,2]}]`: edited(t, []struct{ V tuples }{{tuples{[]tuple{{[]int32{1, 2}}}}}}, annotate(deprecated.List)),
		"258":           edited(t, []struct{ V [2]byte }{{[2]byte{1, 2}}}, annotate(deprecated.Decimal)),
		"column V is a VARIANT": edited(t, []struct{ V pair }{{}}, func(m *format.FileMetaData) {
			m.Schema[1].LogicalType.Value = &format.VariantType{}
		}),
		"more values than the file has rows": edited(t, []struct{ V int32 }{{1}, {2}}, func(m *format.FileMetaData) { m.RowGroups[0].NumRows = 1 }),
	} {
		if got, err := cellsOf(file); strings.Join(got, "|") != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v, want %s", got, err, want)
		}
	}
}
