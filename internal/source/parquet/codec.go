package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// codecs leaves out LZ4_RAW: for a page that shrank by less than two thirds, the library returns a stale buffer.
var codecs = []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Zstd}

// checkCodecs refuses what the library cannot expand. It takes a column's codec from the first row group alone.
func checkCodecs(groups []format.RowGroup) error {
	for _, group := range groups {
		for i := range group.Columns {
			switch codec := group.Columns[i].MetaData.Codec; {
			case !slices.Contains(codecs, codec):
				return fmt.Errorf("the Parquet file is compressed with %s: write it with Snappy, gzip or zstd", codec)
			case codec != groups[0].Columns[i].MetaData.Codec:
				return errors.New("a column's compression differs between row groups: write the Parquet file with one")
			}
		}
	}
	return nil
}
