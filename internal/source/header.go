package source

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/record"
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

// header says which of a row's cells are fields.
type header struct {
	fields, folded []string
	columns        []uint32
	// partial marks, by column, the fields that some record lacks.
	partial []bool
	// width counts every column, and named those up to the last that has a name. unnamed lists those that must stay empty.
	width, named int
	unnamed      []int
	// grid is set for formats of rows and columns; ragged if their rows leave out trailing empty cells.
	grid, ragged bool
	// corrected is set for a reject file.
	corrected bool
	headless  bool
}

// Headless reports whether the cells taken for the header may be a record's: none is an
// expected name, or no more than half are and the row looks like those below it.
func (r *Reader) Headless() bool { return r.headless }

// Partial reports whether a field is Absent from some record.
func (r *Reader) Partial(field int) bool { return r.partial != nil && r.partial[r.columns[field]] }

// sampleRows is how far down a header is looked for.
const sampleRows = 100

// sampleRow is one of a file's first rows that is not empty.
type sampleRow struct {
	line  int64
	cells []string
	// filled counts the cells that are not blank, and known the expected names among them.
	filled, known int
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
				taken.known, seen[name] = taken.known+1, true
			}
		}
		if taken.filled > 0 && row.Line > after {
			*s = append(*s, taken)
		}
	}
	return len(*s) < sampleRows
}

func (s sample) corrected() bool {
	return len(s) > 0 && slices.ContainsFunc(s[0].cells, added)
}

// usual returns the most common number of cells in a row, and how many rows have it.
func (s sample) usual() (width, rows int) {
	counts := map[int]int{}
	for _, row := range s {
		n := len(row.cells)
		if counts[n]++; counts[n] > rows || counts[n] == rows && n > width {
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
	if width, _ := records.usual(); len(row.cells) != len(header.cells) && len(row.cells) != width || row.filled < min(2, header.filled) {
		return false
	}
	if row.filled >= header.filled && slices.ContainsFunc(row.cells, func(cell string) bool { return cell != "" && cell[0]-'0' <= 9 }) {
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
		if cell == "" && filled == len(records) && header.cell(column) != "" || cell != "" && !hasDigit(cell) && filled > 0 && figures == filled {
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

// findHeader settles the fields from a grid's first rows.
func (r *Reader) findHeader(rows sample) error {
	r.grid, r.corrected = true, rows.corrected()
	if len(r.spec.FieldNames) > 0 && !r.corrected {
		return r.setFields(r.spec.FieldNames, rows)
	}
	if len(rows) == 0 {
		return record.Refuse(0, "the file is empty: it needs at least a header, or source.fieldNames")
	}
	at := 0
	if r.spec.SkipLines == nil && !r.corrected {
		at = rows.headerRow()
	}
	if i := slices.IndexFunc(rows[:at], rows[at:].couldHold); i >= 0 {
		return record.Refuse(rows[i].line, "this looks like a record, but the header is below it, on line %d: "+
			"move the header up, or set source.skipLines to %d", rows[at].line, rows[at].line-1)
	}
	row := rows[at]
	r.layout.HeaderLine, r.headless = row.line, row.known == 0 || 2*row.known <= row.filled && rows[at:].couldHold(row)
	return r.setFields(rows[at].cells, rows[at+1:])
}

// setFields names the columns, given some of the rows below the header.
func (r *Reader) setFields(cells []string, rows sample) error {
	cells = slices.Clone(cells)
	last := -1
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			last = i
		}
	}
	// One empty cell too many may be a value that an unquoted delimiter has
	// pushed along. It is a trailing delimiter only if every row has it.
	if width, n := rows.usual(); n == len(rows) && width > len(cells) && !rows.fills(len(cells)) {
		cells = append(cells, make([]string, width-len(cells))...)
	}
	r.width, r.named = len(cells), last+1
	seen := map[string]int{}
	for i, name := range cells {
		if name == "" && i < last && rows.fills(i) {
			name = unnamedField(i)
		}
		if r.corrected && r.layout.Format == CSV && guarded([]byte(name)) {
			name = name[1:]
		}
		if name == "" {
			r.unnamed = append(r.unnamed, i)
			continue
		}
		if added(name) {
			continue
		}
		if other, twice := seen[spelling.Fold(name)]; twice {
			if r.expected.ignores(name) {
				continue
			}
			return fault.New(fault.SourceUnreadable, "%s:%d: fields %d and %d have the same name, apart from case, spaces and underscores: "+
				"rename one, or list the name in ignoreFields",
				r.file.Name, max(r.layout.HeaderLine, 1), other+1, i+1).WithDetail("They are %q and %q.", cells[other], name)
		}
		seen[spelling.Fold(name)] = i
		r.fields, r.folded, r.columns = append(r.fields, name), append(r.folded, spelling.Fold(name)), append(r.columns, uint32(i))
	}
	if r.grid && len(r.fields) == 0 {
		return record.Refuse(r.layout.HeaderLine, "the header names no field")
	}
	return nil
}

func unnamedField(column int) string { return fmt.Sprintf("column_%d", column+1) }

// fills reports whether any row has a value in a column.
func (s sample) fills(column int) bool {
	return slices.ContainsFunc(s, func(row sampleRow) bool { return row.cell(column) != "" })
}
