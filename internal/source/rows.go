package source

import (
	"bytes"
	"fmt"
	"slices"

	"longshore.dev/longshore/internal/source/record"
	"longshore.dev/longshore/internal/spelling"
)

// header says which rows of a file are records, and which of their cells are fields.
type header struct {
	fields, folded []string
	columns        []uint32
	// partial marks, by column, the fields that some record lacks.
	partial []bool
	// width counts every column, and named those up to the last that has a name. unnamed lists those that must stay empty.
	width, named int
	unnamed      []int

	// Data lies from firstLine, below the header, to lastLine, above the footer.
	firstLine, lastLine int64
	// lastTitle is the last line above the header that is not empty.
	lastTitle int64
	// totals are the lines that a workbook declares to be totals.
	totals []int64
	// leaveOutTotals is off while the footer is sought, since that may be the same line.
	leaveOutTotals bool

	// grid is set for formats of rows and columns; ragged if their rows may have any length.
	grid, ragged bool
	// endsEmpty says that some record near the top leaves its last field empty.
	endsEmpty bool
	// keepsEmptyRows is set for COPY, where a row of nothing but NULLs is a record.
	keepsEmptyRows bool
	// inFile is false where the names come from the manifest or the table.
	inFile   bool
	headless bool
	// allRecords says that the file is known to have no header, so a row that spells the fields' names is data.
	allRecords bool
	// corrected is set for a reject file, and absentColumn, from 1, if that lists absent fields.
	corrected    bool
	absentColumn int
}

// column returns where a field is in a row.
func (h *header) column(name string) (column int, found bool) {
	field := slices.Index(h.folded, spelling.Fold(name))
	if field < 0 {
		return 0, false
	}
	return int(h.columns[field]), true
}

// sift drops the rows that are not data, and faults those that do not fit the header.
func (h *header) sift(b *Block) {
	kept := b.Rows[:0]
	for _, row := range b.Rows {
		if row.Line < h.firstLine || row.Line > h.lastLine || h.grid && h.blank(b, row) {
			continue
		}
		if h.leaveOutTotals && slices.Contains(h.totals, row.Line) {
			continue
		}
		if h.grid && row.Fault == "" && (int(row.Count) != h.width || len(h.unnamed) > 0) {
			row.Fault = h.misfit(b, row)
		}
		if h.grid && row.Fault == "" && h.repeatsHeader(b, row) {
			row.Fault = "repeats the header"
		}
		kept = append(kept, row)
	}
	b.Rows = kept
}

// blank reports whether a row is empty. With one field, "" and " " are values.
func (h *header) blank(b *Block, row record.Row) bool {
	if h.keepsEmptyRows && int(row.Count) == h.width {
		return false
	}
	for _, span := range b.Cells(row) {
		if !b.Blank(span) || h.width == 1 && span.Kind != Null {
			return false
		}
	}
	return true
}

// EmptyRow reports whether a reader of CSV or XLSX would pass over a row of these cells, where nil is NULL.
func EmptyRow(cells [][]byte) bool {
	return !slices.ContainsFunc(cells,
		func(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 || len(cells) == 1 && cell != nil })
}

// repeatsHeader catches files joined end to end, and a header under fieldNames,
// which would otherwise load into text columns as a row.
func (h *header) repeatsHeader(b *Block, row record.Row) bool {
	if h.allRecords {
		return false
	}
	// A lone cell may well be its field's name, unless it stands where a header would.
	if len(h.fields) == 1 && (h.inFile || row.Line != h.firstLine) {
		return false
	}
	cells := b.Cells(row)
	for i, column := range slices.Backward(h.columns) {
		if int(column) >= len(cells) || !spelling.FoldsTo(b.Of(cells[column]), h.folded[i]) {
			return false
		}
	}
	return true
}

func (h *header) misfit(b *Block, row record.Row) string {
	cells := b.Cells(row)
	// Empty cells past the header may be the last fields, pushed along by a delimiter in
	// a value. That is likely if there is just one, or if the last field tends to be empty.
	pushed := len(cells) == h.width+1 || len(cells) > h.width && h.endsEmpty
	for i, span := range cells {
		_, unnamed := slices.BinarySearch(h.unnamed, i)
		if i >= h.width && !b.Blank(span) && !h.ragged {
			return fmt.Sprintf("has %d fields, the header has %d", len(cells), h.named)
		}
		if (unnamed || i >= h.width) && !b.Blank(span) {
			return fmt.Sprintf("has a value in column %d, which the header does not name", i+1)
		}
	}
	if !h.ragged && (len(cells) < h.named || pushed) {
		return fmt.Sprintf("has %d fields, the header has %d (see source.padRecords)", len(cells), h.named)
	}
	return ""
}

func lineRange(first, last int64) string {
	if first == last {
		return fmt.Sprintf("line %d", first)
	}
	return fmt.Sprintf("lines %d to %d", first, last)
}
