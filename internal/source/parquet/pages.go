package parquet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"longshore.dev/longshore/internal/source/record"
)

// maxPages bounds what is in memory at once: the dictionary and one page of each column.
const maxPages = 512 << 20

// checkGroup refuses a row group that is too large to read. The library
// allocates whatever a page's header asks for, so the headers are read first.
func checkGroup(in io.ReaderAt, group *format.RowGroup) error {
	var held int64
	for i := range group.Columns {
		chunk := &group.Columns[i].MetaData
		if err := record.CheckExpansion(chunk.TotalCompressedSize, chunk.TotalUncompressedSize); err != nil {
			return err
		}
		size, err := mostHeld(in, chunk)
		if err != nil {
			return damaged(err.Error())
		}
		held += size
		if held > maxPages {
			return fmt.Errorf("a page of each column takes more than the limit of %d MiB: write smaller pages or row groups",
				maxPages>>20)
		}
	}
	return nil
}

// mostHeld returns the size of a column chunk's dictionary and its largest page.
func mostHeld(in io.ReaderAt, chunk *format.ColumnMetaData) (int64, error) {
	var dictionary, largest int64
	for all := headersOf(in, chunk); ; {
		header, _, err := all.next()
		if errors.Is(err, io.EOF) {
			return dictionary + largest, nil // the scanner finds out if values are missing
		} else if err != nil {
			return 0, err
		}
		// A run of equal values is stored in a few bytes, and decodes to four for each.
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues,
			header.DictionaryPageHeader.V.NumValues)
		size := max(int64(header.CompressedPageSize), int64(header.UncompressedPageSize), 4*int64(values))
		if header.Type == format.DictionaryPage {
			dictionary = max(dictionary, size)
		} else {
			largest = max(largest, size)
		}
	}
}

// headers steps through the headers of a column chunk's pages.
type headers struct {
	in       io.ReaderAt
	at, left int64
}

func headersOf(in io.ReaderAt, chunk *format.ColumnMetaData) headers {
	return headers{in: in, at: cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset), left: chunk.TotalCompressedSize}
}

// next returns a header and the offset at which its page's content starts, or io.EOF.
func (h *headers) next() (header format.PageHeader, content int64, err error) {
	if h.left <= 0 {
		return header, 0, io.EOF
	}
	section := io.NewSectionReader(h.in, h.at, h.left)
	buffered := bufio.NewReaderSize(section, 128)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&header); err != nil {
		return header, 0, err
	}
	if header.CompressedPageSize < 0 || header.UncompressedPageSize < 0 {
		return header, 0, errors.New("a page has a negative size")
	}
	read, _ := section.Seek(0, io.SeekCurrent) // it fails only for a negative position
	content = h.at + read - int64(buffered.Buffered())
	end := content + int64(header.CompressedPageSize)
	h.at, h.left = end, h.left-(end-h.at)
	return header, content, nil
}

// pages reads a column one row group at a time. The library's own reader of a
// whole column keeps the dictionary and the last page of every group that it has passed.
type pages struct {
	file   *parquet.File
	column *parquet.Column
	in     io.ReaderAt
	group  int
	open   parquet.Pages
	// ahead is, for booleans, at the page that open will read next.
	ahead headers
}

func (p *pages) next() (parquet.Page, error) {
	for {
		if p.open == nil {
			groups, column := p.file.RowGroups(), p.column.Index()
			if p.group == len(groups) {
				return nil, io.EOF
			}
			p.ahead = headersOf(p.in, &p.file.Metadata().RowGroups[p.group].Columns[column].MetaData)
			p.open = groups[p.group].ColumnChunks()[column].Pages()
			p.group++
		}
		page, err := p.open.ReadPage()
		if errors.Is(err, io.EOF) {
			p.close()
			continue
		}
		if err == nil && p.column.Type().Kind() == parquet.Boolean {
			err = p.mendBooleans(page)
		}
		return page, err
	}
}

func (p *pages) close() {
	if p.open != nil {
		p.open.Close()
		p.open = nil
	}
}
