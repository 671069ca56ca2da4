package sink

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// wideBytes is the size of a decimal of more than 18 digits.
const wideBytes = 16

// signedType orders wide decimals as numbers. The library orders them as bytes, which puts the
// negative ones last in a file's statistics, and so hides rows from the readers that trust those.
type signedType struct{ parquet.Type }

func compareSigned(a, b []byte) int {
	return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
}

func (signedType) Compare(a, b parquet.Value) int { return compareSigned(a.ByteArray(), b.ByteArray()) }

func (t signedType) NewColumnBuffer(column, values int) parquet.ColumnBuffer {
	return signedBuffer{t.Type.NewColumnBuffer(column, values)}
}

func (t signedType) NewColumnIndexer(sizeLimit int) parquet.ColumnIndexer {
	return signedIndexer{t.Type.NewColumnIndexer(sizeLimit)}
}

type signedBuffer struct{ parquet.ColumnBuffer }

func (b signedBuffer) Page() parquet.Page { return signedPage{b.ColumnBuffer.Page()} }

type signedPage struct{ parquet.Page }

func (p signedPage) Bounds() (least, greatest parquet.Value, ok bool) {
	data := p.Data()
	stored, _ := data.FixedLenByteArray()
	values := slices.Collect(slices.Chunk(stored, wideBytes))
	if len(values) == 0 {
		return least, greatest, false
	}
	least = parquet.FixedLenByteArrayValue(slices.MinFunc(values, compareSigned))
	greatest = parquet.FixedLenByteArrayValue(slices.MaxFunc(values, compareSigned))
	return least, greatest, true
}

type signedIndexer struct{ parquet.ColumnIndexer }

func (i signedIndexer) ColumnIndex() format.ColumnIndex {
	index := i.ColumnIndexer.ColumnIndex()
	index.BoundaryOrder = format.Unordered
	return index
}
