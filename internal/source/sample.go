package source

import (
	"slices"
	"strings"

	"longshore.dev/longshore/internal/spelling"
)

// names is a set of folded names.
type names map[string]bool

func newNames(list []string) names {
	set := names{}
	for _, name := range list {
		set[spelling.Fold(name)] = true
	}
	return set
}

// sampleRows is how far down a header is looked for.
const sampleRows = 100

// sampleRow is one of a file's first rows that is not empty.
type sampleRow struct {
	line  int64
	cells []string
	// filled counts the cells that are not blank, and known the expected names among them.
	filled, known int
	// corrected says that it is the header of a reject file.
	corrected bool
}

type sample []sampleRow

// take adds a block's rows after the given line, and reports whether the sample wants more.
func (s *sample) take(b *Block, after int64, expected names) bool {
	for _, row := range b.Rows {
		if len(*s) == sampleRows {
			break
		}
		taken, seen := sampleRow{line: row.Line}, names{}
		for _, span := range b.Cells(row) {
			cell := b.Of(span)
			// No name is this long, and a sample of huge cells must stay small.
			taken.cells = append(taken.cells, string(cell[:min(len(cell), 1024)]))
			if b.Blank(span) {
				continue
			}
			taken.filled++
			if name := spelling.Fold(taken.cells[len(taken.cells)-1]); expected[name] && !seen[name] {
				seen[name] = true
				taken.known++
			}
		}
		for column := range taken.cells {
			taken.corrected = taken.corrected || len(*s) == 0 && expected.added(taken.cells, column)
		}
		if taken.filled > 0 && row.Line > after {
			*s = append(*s, taken)
		}
	}
	return len(*s) < sampleRows
}

func (s sample) corrected() bool { return len(s) > 0 && s[0].corrected }

// usual returns the most common number of cells in a row, and how many rows have it.
func (s sample) usual() (width, rows int) {
	counts := map[int]int{}
	for _, row := range s {
		n := len(row.cells)
		counts[n]++
		if counts[n] > rows || counts[n] == rows && n > width {
			width, rows = n, counts[n]
		}
	}
	return width, rows
}

// headerRow finds the row that holds the most expected names, or else the
// first that is more than a title.
func (s sample) headerRow() int {
	width, _ := s.usual()
	best, fullest := 0, 0
	for i, row := range s {
		if row.known > s[best].known {
			best = i
		}
		if len(row.cells) == width {
			fullest = max(fullest, row.filled)
		}
	}
	first := max(0, slices.IndexFunc(s, func(row sampleRow) bool { return 2*row.filled > fullest }))
	switch {
	case s[best].known == 0:
		return first
	case best > first && s[best].filled <= s[first].filled && 2*s[best].known <= s[best].filled:
		// A value that happens to be a column's name does not make its row the header.
		return first
	}
	return best
}

// couldHold reports whether a row above the header, which is the sample's first, could be one of its
// records. It must not then be passed over as a title, as when a file was sorted with its header.
func (s sample) couldHold(row sampleRow) bool {
	header, records := s[0], s[1:]
	width, _ := records.usual()
	if len(row.cells) != len(header.cells) && len(row.cells) != width || row.filled < min(2, header.filled) {
		return false
	}
	if row.filled >= header.filled &&
		slices.ContainsFunc(row.cells, func(cell string) bool { return cell != "" && cell[0]-'0' <= 9 }) {
		return true
	}
	// A title leaves empty what every record fills, and a row of labels has words where they have figures.
	for column := range header.cells {
		filled, figures := 0, 0
		for _, other := range records {
			if other.cell(column) != "" {
				filled++
			}
			if hasDigit(other.cell(column)) {
				figures++
			}
		}
		cell := row.cell(column)
		if cell == "" && filled == len(records) && header.cell(column) != "" || cell != "" && !hasDigit(cell) && filled > 0 &&
			figures == filled {
			return false
		}
	}
	return true
}

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

// cell is empty where the row has only white space, or nothing.
func (row sampleRow) cell(column int) string {
	if column >= len(row.cells) {
		return ""
	}
	return strings.TrimSpace(row.cells[column])
}

// fills reports whether any row has a value in a column.
func (s sample) fills(column int) bool {
	return slices.ContainsFunc(s, func(row sampleRow) bool { return row.cell(column) != "" })
}
