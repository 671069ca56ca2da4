package csv

import (
	"strings"
	"testing"
	"unicode/utf8"

	"longshore.dev/longshore/internal/source/record"
)

// FuzzDialects wants cells in UTF-8, on rising lines, from each way to end and escape a record.
func FuzzDialects(f *testing.F) {
	f.Add("id+|name&|\r\n1+|a\nb&|\n=\"7\"+|\x00&|")
	f.Add("1\t\\N\n2\t\\x41\\101\\\n\\.\na,b\n\nc,d")
	f.Fuzz(func(t *testing.T, text string) {
		for i, dialect := range []Dialect{
			{Delimiter: ",", Quote: '"', Spreadsheet: true},
			{Delimiter: "\t", Escape: '\\', Copy: true},
			{Delimiter: "+|", Terminator: "&|\n", Spreadsheet: true},
			{Delimiter: ",", Terminator: "\r\n", Quote: '"', Escape: '\\'},
		} {
			s := NewScanner(strings.NewReader(text), dialect, 1)
			if i == 0 {
				s.JoinLines(3, 1)
			}
			var line int64
			for b := new(record.Block); s.Scan(b) == nil; b.Reset() {
				for _, row := range b.Rows {
					if row.Line <= line {
						t.Fatalf("%+v: line %d follows %d", dialect, row.Line, line)
					}
					line = row.Line
					for _, span := range b.Cells(row) {
						if !utf8.Valid(b.Of(span)) {
							t.Fatalf("%+v: got %q", dialect, b.Of(span))
						}
					}
				}
			}
		}
	})
}
