package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// verbatim has the library write a page's values as another writer, or a damaged file, has them.
type verbatim struct {
	encoding.NotSupported
	as     format.Encoding
	values []byte
}

func (v *verbatim) Encoding() format.Encoding { return v.as }

func (v *verbatim) EncodeBoolean(dst, _ []byte) ([]byte, error) {
	return append(dst[:0], v.values...), nil
}

// columnOf writes a file of one optional column, whose first value is null.
func columnOf(t *testing.T, node parquet.Node, value parquet.Value, count int, options ...parquet.WriterOption) []byte {
	t.Helper()
	var out bytes.Buffer
	w := parquet.NewWriter(&out, append(options, parquet.NewSchema("row", parquet.Group{"v": parquet.Optional(node)}))...)
	rows := append([]parquet.Row{{parquet.NullValue().Level(0, 0, 0)}}, slices.Repeat([]parquet.Row{{value.Level(0, 1, 0)}}, count)...)
	_, err := w.WriteRows(rows)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func sized(data ...byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func TestRunsOfBooleans(t *testing.T) {
	// As Arrow and Spark write them: 11 trues, 9 falses, and a packed group of which three count.
	node := parquet.Encoded(parquet.Leaf(parquet.BooleanType), &verbatim{as: format.RLE, values: sized(11<<1, 1, 9<<1, 0, 1<<1|1, 0b101)})
	want := "," + strings.Repeat("true,", 11) + strings.Repeat("false,", 9) + "true,false,true"
	for _, codec := range codecs {
		for version := 1; version <= 2; version++ {
			file := columnOf(t, node, parquet.BooleanValue(true), 23, parquet.Compression(parquet.LookupCompressionCodec(codec)), parquet.DataPageVersion(version))
			if got, err := cellsOf(file); err != nil || strings.Join(got, ",") != want {
				t.Errorf("%s, version %d: got %q, %v", codec, version, got, err)
			}
		}
	}
	if _, err := cellsOf(columnOf(t, node, parquet.BooleanValue(true), 29)); err == nil || !strings.Contains(err.Error(), errCount.Error()) {
		t.Errorf("with a value missing: %v", err)
	}
}
