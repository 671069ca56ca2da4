package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

var errCount = errors.New("a page holds another number of values than its header says")

// mendBooleans decodes the next data page again if it holds run-length encoded booleans. The library
// copies a run's value to every byte, not to every bit, and so makes seven of eight trues false.
func (p *pages) mendBooleans(page parquet.Page) error {
	header, at, err := p.ahead.next()
	if err == nil && header.Type == format.DictionaryPage {
		header, at, err = p.ahead.next()
	}
	if err != nil || header.DataPageHeader.V.Encoding != format.RLE && header.DataPageHeaderV2.V.Encoding != format.RLE {
		return err
	}
	values, err := p.storedValues(&header, at)
	if err != nil {
		return err
	}
	data := page.Data()
	return decodeRuns(data.Boolean(), values, uint64(page.NumValues()-page.NumNulls()))
}

// storedValues returns a page without its levels. The library has read it, so its lengths are sound.
func (p *pages) storedValues(header *format.PageHeader, at int64) ([]byte, error) {
	stored := make([]byte, header.CompressedPageSize)
	if _, err := p.ahead.in.ReadAt(stored, at); err != nil {
		return nil, err
	}
	if header.Type == format.DataPageV2 {
		v2 := &header.DataPageHeaderV2.V
		stored = stored[v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength:]
		if v2.IsCompressed.Valid && !v2.IsCompressed.V || len(stored) == 0 {
			return stored, nil
		}
		return p.column.Compression().Decode(nil, stored)
	}
	values, err := p.column.Compression().Decode(nil, stored)
	if err != nil {
		return nil, err
	}
	for _, level := range []int{p.column.MaxRepetitionLevel(), p.column.MaxDefinitionLevel()} {
		if level > 0 {
			values = values[4+binary.LittleEndian.Uint32(values):]
		}
	}
	return values, nil
}

// decodeRuns fills bits from runs, each of which repeats one value or packs some groups of eight.
func decodeRuns(bits, runs []byte, count uint64) error {
	clear(bits)
	runs = runs[min(4, len(runs)):] // Their length.
	for at := uint64(0); at < count; {
		header, headerSize := binary.Uvarint(runs)
		if headerSize <= 0 {
			return errCount
		}
		runs = runs[headerSize:]
		length, size := header>>1, uint64(1)
		packed := header&1 == 1
		if packed {
			length, size = 8*length, length
		} else if length == 0 {
			continue
		}
		for i := uint64(0); i < length && at < count; i++ {
			var from uint64
			if packed {
				from = i
			}
			if from/8 >= uint64(len(runs)) {
				return errCount
			}
			bit := runs[from/8] >> (from % 8) & 1
			bits[at/8] |= bit << (at % 8)
			at++
		}
		runs = runs[min(size, uint64(len(runs))):]
	}
	return nil
}
