// Package fixed cuts records into fields of set widths: lines of text, or
// records of a set length that may hold a mainframe's numbers.
package fixed

import (
	"errors"
	"fmt"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source/record"
)

// The types of field.
const (
	text   = "Text"
	zoned  = "Zoned"
	packed = "Packed"
	binary = "Binary"
)

type field struct {
	name       string
	start, end int
	typ        string
	decimals   int
	// nulls are the cells that source.nullValues stands for in a number.
	nulls []string
}

// stored reports whether the field's bytes are a number rather than characters.
func (f field) stored() bool { return f.typ == packed || f.typ == binary }

// Layout is where a record has its fields.
type Layout struct {
	// fields leaves out the filler.
	fields []field
	width  int
	// recordLength is 0 where records are lines.
	recordLength int
	pads         bool
}

// NewLayout checks what a manifest says of a Fixed file.
func NewLayout(spec *v1alpha1.Reading) (*Layout, error) {
	l := &Layout{recordLength: int(spec.RecordLength), pads: spec.PadRecords != nil && *spec.PadRecords}
	for _, given := range spec.Layout {
		f := field{name: given.Name, start: l.width, end: l.width + int(given.Width), typ: given.Type,
			decimals: int(given.Decimals)}
		l.width = f.end
		switch {
		case f.typ == "" && f.decimals > 0:
			f.typ = zoned
		case f.typ == "":
			f.typ = text
		}
		switch {
		case given.Width < 1 || l.width > record.MaxBytes:
			return nil, fmt.Errorf("source.layout: each width must be at least 1, and all together at most %d MiB",
				record.MaxBytes>>20)
		case f.name == "":
			continue
		case f.typ == text && f.decimals > 0:
			return nil, fmt.Errorf("source.layout: %s is Text, so it has no decimals", f.name)
		case f.stored() && l.recordLength == 0:
			return nil, fmt.Errorf("source.layout: %s is %s, which needs source.recordLength", f.name, f.typ)
		case f.typ == binary && given.Width > 8:
			return nil, fmt.Errorf("source.layout: %s is Binary, so its width is at most 8", f.name)
		}
		for _, word := range spec.NullValues {
			if cell, ok := f.cellOf(word); ok {
				f.nulls = append(f.nulls, cell)
			}
		}
		l.fields = append(l.fields, f)
	}
	if len(l.fields) == 0 {
		return nil, errors.New("format: Fixed needs a source.layout that names at least one field")
	}
	if l.recordLength > 0 && l.recordLength != l.width {
		return nil, fmt.Errorf("source.layout is %d bytes wide, and source.recordLength is %d: correct a width, or add filler",
			l.width, l.recordLength)
	}
	return l, nil
}

// Names returns the fields' names.
func (l *Layout) Names() []string {
	names := make([]string, len(l.fields))
	for i, f := range l.fields {
		names[i] = f.name
	}
	return names
}
