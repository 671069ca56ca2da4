package fixed

import (
	"slices"
	"strings"

	"longshore.dev/longshore/internal/spelling"
)

// CellOf returns the cell that a field of numbers gives when it stores a code: 999.99 for 99999, with two decimals.
func (l *Layout) CellOf(name, code string) (cell string, ok bool) {
	f, found := l.field(name)
	if !found {
		return "", false
	}
	return f.cellOf(code)
}

// Padded reports whether a field's cells may start with a zero that only fills a byte.
func (l *Layout) Padded(name string) bool {
	f, _ := l.field(name)
	return f.typ == packed && f.decimals == 0
}

func (l *Layout) field(name string) (_ field, found bool) {
	i := slices.IndexFunc(l.fields, func(f field) bool { return spelling.Fold(f.name) == spelling.Fold(name) })
	if i < 0 {
		return field{}, false
	}
	return l.fields[i], true
}

func (f field) cellOf(code string) (cell string, ok bool) {
	digits, negative := strings.CutPrefix(code, "-")
	if f.typ == text || digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", false
	}
	most := f.end - f.start
	fewest := most
	switch f.typ {
	case packed:
		most = 2*most - 1
		fewest = most - 1
	case binary:
		digits = strings.TrimLeft(digits, "0")
		most, fewest = max(len(digits), 1), 0
	}
	// Where the point is implied, only a code that fills the field says where it is.
	if len(digits) > most || f.decimals > 0 && len(digits) < fewest {
		return "", false
	}
	spelled, ok := appendDigits(nil, negative, []byte(strings.Repeat("0", most-len(digits))+digits), f.decimals)
	return string(spelled), ok
}
