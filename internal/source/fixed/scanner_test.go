package fixed

import (
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source/record"
)

type fields = []v1alpha1.LayoutField

var (
	lines  = v1alpha1.Reading{Layout: fields{{Name: "name", Width: 4}, {Width: 1}, {Name: "amount", Width: 5, Decimals: 2}}}
	stored = v1alpha1.Reading{RecordLength: 10, Layout: fields{
		{Name: "name", Width: 2}, {Name: "zoned", Width: 3, Type: zoned},
		{Name: "packed", Width: 3, Type: packed, Decimals: 2}, {Name: "binary", Width: 2, Type: binary, Decimals: 1},
	}}
)

// scan gives each record's cells or its fault, and then any error.
func scan(spec v1alpha1.Reading, decoder transform.Transformer, content string) string {
	layout, err := NewLayout(&spec)
	if err != nil {
		return err.Error()
	}
	s := layout.Lines(strings.NewReader(content))
	if spec.RecordLength > 0 {
		s = layout.Records(strings.NewReader(content), decoder)
	}
	var out []string
	for b := new(record.Block); ; b.Reset() {
		if err := s.Scan(b); errors.Is(err, io.EOF) {
			return strings.Join(out, "; ")
		} else if err != nil {
			return err.Error()
		}
		for _, row := range b.Rows {
			var cells []string
			for _, span := range b.Cells(row) {
				cells = append(cells, string(b.Of(span)))
			}
			if row.Fault != "" {
				cells = []string{row.Fault}
			}
			out = append(out, strings.Join(cells, "|"))
		}
	}
}

func TestLines(t *testing.T) {
	padded := lines
	padded.PadRecords = new(true)
	for _, c := range []struct {
		spec          v1alpha1.Reading
		content, want string
	}{
		{lines, "Nut x00150\r\nčaj x0504G\r\n\r\n  a x9190}", "Nut|1.50; čaj|50.47;   a|-919.00"},
		{lines, "a   x  15-\rb   x-   5\rc   xJ0000\rd   x0001u\re   x  1.5\rf   x     \r", "a|-0.15; b|-0.05; c|-100.00; d|-0.15; e|1.5; f|"},
		{lines, "a   x0000}   \n", "a|0.00"},
		{lines, "a   x1 2 3\nb   x    -\n", "has no zoned number in amount; has no zoned number in amount"},
		{lines, "a   x001509\n", "has 11 characters, the layout has 10"},
		{lines, "čajx00150\n", "has 9 characters, the layout has 10 (see source.padRecords)"},
		{padded, "a\nb   x001\n", "a|; ends in the middle of amount"},
		{lines, "a   x00150b   x00150", "the record does not end in a line break: if the file has none, set source.recordLength"},
		{lines, "\xe9   x00150\n", record.ErrNotUTF8.Error()},
	} {
		if got := scan(c.spec, nil, c.content); got != c.want {
			t.Errorf("%q: got %q, want %q", c.content, got, c.want)
		}
	}
}

func TestEBCDIC(t *testing.T) {
	for content, want := range map[string]string{
		"\xc1\x40\xf1\xf2\xd3\x12\x34\x5d\xff\xfe" + "\x81\x82\xf0\xf0\xc0\x00\x00\x5f\x0a\x0d": "A|-123|-123.45|-0.2; ab|000|0.05|257.3",
		"\x00\x00\x40\x40\x40\x40\x40\x40\x00\x00":                                              "|||0.0",
		"\xc1\x40\xf1\xf2\xf3\x1a\x34\x5c\x00\x00":                                              "has no packed number in packed",
		"\xc1\x40\xf1": "the last record has 3 of 10 bytes: the file is cut off, or source.recordLength is wrong",
	} {
		if got := scan(stored, charmap.CodePage037.NewDecoder(), content); got != want {
			t.Errorf("%x: got %q, want %q", content, got, want)
		}
	}
}

func TestLayoutsThatCannotBe(t *testing.T) {
	for want, spec := range map[string]v1alpha1.Reading{
		"at least one field":        {Layout: fields{{Width: 1}}},
		"needs source.recordLength": {Layout: fields{{Name: "a", Width: 2, Type: packed}}},
		"is 2 bytes wide":           {Layout: fields{{Name: "a", Width: 2}}, RecordLength: 3},
		"has no decimals":           {Layout: fields{{Name: "a", Width: 2, Type: text, Decimals: 1}}},
		"holds a line break":        {Layout: fields{{Name: "a", Width: 2}}, RecordLength: 2},
	} {
		if got := scan(spec, transform.Nop, "ab\ncd\n"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add("čaj x0504G\r\n\xc1\x40\xf1\xf2\xd3\x12\x34\x5d\xff\xfe")
	f.Add("a   x- 1.5\nb")
	f.Fuzz(func(t *testing.T, content string) {
		padded := lines
		padded.PadRecords = new(true)
		for _, got := range []string{
			scan(lines, nil, content), scan(padded, nil, content),
			scan(stored, transform.Nop, content), scan(stored, charmap.CodePage037.NewDecoder(), content),
		} {
			if !utf8.ValidString(got) {
				t.Errorf("got %q", got)
			}
		}
	})
}
