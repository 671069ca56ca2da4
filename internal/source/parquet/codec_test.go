package parquet

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"longshore.dev/longshore/internal/source/record"
)

// cellsOf returns every cell of a file, row after row.
func cellsOf(file []byte) (cells []string, err error) {
	s, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for b := new(record.Block); ; b.Reset() {
		if err := s.Scan(b); errors.Is(err, io.EOF) {
			return cells, nil
		} else if err != nil {
			return nil, err
		}
		for _, span := range b.Spans {
			cells = append(cells, string(b.Of(span)))
		}
	}
}

func TestCodecsThatTheLibraryCannotFollow(t *testing.T) {
	group := func(codec format.CompressionCodec) format.RowGroup {
		return format.RowGroup{Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{Codec: codec}}}}
	}
	for want, groups := range map[string][]format.RowGroup{
		"compressed with LZ4_RAW":    {group(format.Lz4Raw)},
		"differs between row groups": {group(format.Uncompressed), group(format.Snappy)},
	} {
		if err := checkCodecs(groups); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
