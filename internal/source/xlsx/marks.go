package xlsx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/source/record"
)

// maxMerged bounds the merged ranges of a sheet, which are held in memory.
const maxMerged = 2_000_000

// Range is a block of cells. Rows count from 1, and columns from 0.
type Range struct{ Top, Bottom, Left, Right int32 }

// Marks are what a sheet says of its cells after the last of them.
type Marks struct {
	// Merged is in the order of the ranges' top rows.
	Merged []Range
	// Totals are the rows in which the sheet's tables have their totals.
	Totals []int64
}

// Marks reads a sheet to its end.
func (w *Workbook) Marks(sheet Sheet) (marks Marks, err error) {
	if marks.Merged, err = w.merged(sheet); err != nil {
		return marks, err
	}
	marks.Totals, err = w.totals(sheet)
	return marks, err
}

func (w *Workbook) merged(sheet Sheet) (merged []Range, _ error) {
	t, err := w.open(sheet.part)
	if err == nil {
		err = skipTo(&t.Window, []byte("mergeCells"))
	}
	for err == nil {
		err = t.Next()
		if err != nil || !t.Opens("mergeCell") {
			continue
		}
		if r, ok := parseRange(t.text("ref")); ok {
			merged = append(merged, r)
		}
		if len(merged) > maxMerged {
			return nil, fmt.Errorf("the sheet has more than the limit of %d merged ranges", maxMerged)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(merged, func(a, b Range) int { return cmp.Or(cmp.Compare(a.Top, b.Top), cmp.Compare(a.Left, b.Left)) })
	return merged, nil
}

// skipTo moves to a word, or returns io.EOF. It is many times faster than stepping through the tags.
func skipTo(w *record.Window, word []byte) error {
	for {
		if at := bytes.Index(w.Text, word); at >= 0 {
			w.Text = w.Text[at:]
			return nil
		}
		if w.AtEOF {
			return io.EOF
		}
		w.Text = w.Text[max(0, len(w.Text)-len(word)):]
		if err := w.Fill(); err != nil {
			return err
		}
	}
}

func (w *Workbook) totals(sheet Sheet) (rows []int64, _ error) {
	if w.parts[relationsPart(sheet.part)] == nil {
		return nil, nil
	}
	related, err := w.relations(sheet.part)
	for _, r := range related {
		if err != nil || r.kind != "table" {
			continue
		}
		err = w.each(r.part, func(t *tags) {
			if area, ok := parseRange(t.text("ref")); ok && t.Opens("table") && t.flag("totalsRowCount") {
				rows = append(rows, int64(area.Bottom))
			}
		})
	}
	slices.Sort(rows)
	return slices.Compact(rows), err
}

// parseRange reads a reference such as A2:B4.
func parseRange(reference string) (r Range, ok bool) {
	first, last, _ := strings.Cut(strings.ReplaceAll(reference, "$", ""), ":")
	r.Left, r.Top = parseCell([]byte(first))
	r.Right, r.Bottom = parseCell([]byte(last))
	return r, r.Top > 0 && r.Top <= r.Bottom && r.Left >= 0 && r.Left <= r.Right && r.Right < record.MaxFields
}

func parseCell(reference []byte) (column, row int32) {
	n, letters := columnNumber(reference)
	return int32(n - 1), int32(number(reference[letters:]))
}

// columnNumber reads the letters that start a reference, where A is 1.
func columnNumber(reference []byte) (n, letters int) {
	for ; letters < len(reference) && reference[letters]|0x20-'a' < 26 && n <= record.MaxFields; letters++ {
		n = n*26 + int(reference[letters]|0x20-'a') + 1
	}
	return n, letters
}

// merger gives the value of a merged range to each of its rows. It stays in the range's first column.
type merger struct {
	// ahead are the ranges that have not begun, and open, by column, those that have.
	ahead []Range
	open  map[int32]openRange
}

type openRange struct {
	bottom int32
	text   []byte
	kind   record.Kind
}

// fill completes the row that is being added.
func (m *merger) fill(b *record.Block, row int64) {
	for column, r := range m.open {
		if int64(r.bottom) < row {
			delete(m.open, column)
		} else if cell := &b.Open(int(column) + 1)[column]; cell.Start == cell.End {
			*cell = b.Add(r.text, r.kind)
		}
	}
	for ; len(m.ahead) > 0 && int64(m.ahead[0].Top) <= row; m.ahead = m.ahead[1:] {
		r, cells := m.ahead[0], b.Open(0)
		if int64(r.Top) == row && r.Bottom > r.Top && int(r.Left) < len(cells) && cells[r.Left].Kind != record.Null {
			m.open[r.Left] = openRange{bottom: r.Bottom, text: bytes.Clone(b.Of(cells[r.Left])), kind: cells[r.Left].Kind}
		}
	}
}
