package source_test

import (
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source"
)

type reading = v1alpha1.Reading

func TestCSVAsPeopleSaveIt(t *testing.T) {
	clean := []string{"id|name", "2:1|café", "3:2|b"}
	runCases(t, "a.csv", []fileCase{
		{name: "clean", content: "id,name\n1,café\n2,b\n", want: clean},
		{name: "no last line break", content: "id,name\n1,café\n2,b", want: clean},
		{name: "byte-order mark", content: "\ufeff\"id\",name\n1,café\n2,b\n", want: clean},
		{name: "UTF-16", content: "\xff\xfei\x00d\x00\n\x00\xe9\x00", want: []string{"id", "2:é"}},
		{name: "UTF-16 with no mark", content: "i\x00d\x00\n\x00", wantErr: "source.encoding"},
		{name: "Windows-1252", content: "id,name\n1,a\n2,caf\xe9\n", wantErr: "a.csv:3: the text is not UTF-8: set source.encoding"},
		{name: "Windows-1252 named", content: "id,name\n1,caf\xe9\n2,b\n", reading: reading{Encoding: "windows-1252"}, want: clean},
		{name: "UTF-8 named as Windows-1252", content: "id,name\n1,café\n", reading: reading{Encoding: "windows-1252"},
			wantErr: "a.csv: the text is UTF-8, not windows-1252: set source.encoding to utf-8"},
		{name: "Windows-1252 that starts like UTF-8", content: "id,name\n1,gro\xdf\x93" + strings.Repeat("\n", 5000) + "2,caf\xe9", reading: reading{Encoding: "windows-1252"},
			want: []string{"id|name", "2:1|groß“", "5002:2|café"}},
		{name: "ASCII named as Windows-1252", content: "id\n1\n", reading: reading{Encoding: "windows-1252"}, want: []string{"id", "2:1"}},
		{name: "bytes that the encoding lacks", content: "id,name\n1,a\n2,\x81\xff\n", reading: reading{Encoding: "shift_jis"}, wantErr: "a.csv:3: the text is not shift_jis"},
		{name: "UTF-16 cut in mid-character", content: "\xff\xfei\x00d\x00\n\x001\x002", wantErr: "a.csv:2: "},
		{name: "UTF-16 with a replacement character", content: "\xff\xfei\x00d\x00\n\x00\xfd\xff", want: []string{"id", "2:\ufffd"}},
		{name: "UTF-16 with half a surrogate pair", content: "\xff\xfei\x00d\x00\n\x00\x3d\xd8a\x00\n\x00b\x00\n\x00", wantErr: "a.csv:2: "},
		{name: "bytes that the encoding lacks, below a skipped line with some", content: "\x81\nid\n\x81\n",
			reading: reading{Encoding: "windows-1252", SkipLines: new(int32(1))}, wantErr: "a.csv:3: the text is not windows-1252"},
		{name: "unknown encoding", content: "id\n", reading: reading{Encoding: "klingon"}, wantErr: "source.encoding"},
		{name: "semicolons and CRLF", content: "id;name\r\n1;café\r\n2;b\r\n", want: clean},
		{name: "tabs and CR", content: "id\tname\r1\tcafé\r2\tb\r", want: clean},
		{name: "pipes", content: "id|name\n1|café\n2|b\n", want: clean},
		{name: "long delimiter", content: "id||name\n1||café\n2||b\n", reading: reading{Delimiter: "||"}, want: clean},
		{name: "decimal commas", content: "id;price\n1;1,5\n2;2,5\n", want: []string{"id|price", "2:1|1,5", "3:2|2,5"}},
		{name: "one field with commas", content: "name\na;b\nc;d\n", want: []string{"name", "2:a;b", "3:c;d"}},
		{name: "Excel's hint", content: "sep=:\nid:name\n1:a\n", want: []string{"id|name", "3:1|a"}},
		{name: "trailing delimiter", content: "id,name,\n1,café,\n2,b,\n", want: clean},
		{name: "trailing delimiter on rows only", content: "id,name\n1,café,\n2,b,\n", want: clean},
		{name: "trailing delimiter on the header only", content: "id,name,\n1,café\n2,b\n", want: clean},
		{name: "space after each delimiter", content: "id, name, \n1, \"café\", \n2, b, \n", want: clean},
		{name: "empty rows", content: "\nid,name\n\n1,a\n,\n  \n2,b\n\n", want: []string{"id|name", "4:1|a", "7:2|b"}},
		{name: "title", content: "Price list, May;;\n\nItem No;Name;Price\n1;a;2\n", want: []string{"Item No|Name|Price", "4:1|a|2"}},
		{name: "title above unknown names", content: "Report\na;b;c\n1;2;3\n", want: []string{"a|b|c", "3:1|2|3"}},
		{name: "labels above the names", content: "Number,Text\nid,name\n1,a\n", want: []string{"id|name", "3:1|a"}},
		{name: "sorted with its header", content: "1,a\nid,name\nx,b\n", wantErr: "a.csv:1: this looks like a record, but the header is below it, on line 2"},
		{name: "words sorted with their header", content: "AT,Austria\nid,name\nLV,Latvia\n", wantErr: "a.csv:1: this looks like a record"},
		{name: "one field sorted with its header", content: "Ann\nname\nZoe\n", wantErr: "a.csv:1: this looks like a record"},
		{name: "a record with a gap above the header", content: "A1,a,\nid,name,price\nK2,b,\nK3,c,1\n", wantErr: "a.csv:1: this looks like a record"},
		{name: "title above words", content: "Countries,\nid,name\nLV,Latvia\n", want: []string{"id|name", "3:LV|Latvia"}},
		{name: "a value like a name", content: "a,b\nname,2\n", want: []string{"a|b", "2:name|2"}},
		{name: "unnamed index", content: ",id\n0,7\n", want: []string{"column_1|id", "2:0|7"}},
		{name: "header only", content: "id,name\n", want: []string{"id|name"}},
		{name: "empty", content: "", wantErr: "a.csv: the file is empty"},
		{name: "an ignored name twice", content: "id,Note,Note\n1,a,b\n", want: []string{"id|Note", "2:1|a"}},
		{name: "same name twice", content: "item_no,Item No\n", wantErr: "a.csv:1: fields 1 and 2 have the same name"},
	})
}

func TestFirstRowThatMayBeARecord(t *testing.T) {
	for content, want := range map[string]bool{
		"7,Ann,Leeds\n8,Bob,York\n":     true,
		"7,name,Leeds\n8,Bob,York\n":    true,
		"price,Ann\nweight,Bob\n":       true,
		"id,Who,Town\n8,Bob,York\n":     false,
		"item_no,name,Town\nA,Bob,York": false,
	} {
		files, err := source.Open(t.Context(), source.Options{Spec: v1alpha1.Source{Place: v1alpha1.Place{Path: write(t, t.TempDir(), "a.csv", content)}}})
		must(t, err)
		r, err := files[0].Read(t.Context(), itemColumns)
		must(t, err)
		if r.Close(); r.Headless() != want {
			t.Errorf("%q: Headless is %t", content, !want)
		}
	}
}

func TestCSVCells(t *testing.T) {
	const stray = "has a stray quote: double each quote inside a quoted field, or set source.escape"
	runCases(t, "a.csv", []fileCase{
		{name: "null, empty and a space", content: "id,name\n1,\n2,\"\"\n3,\" \"\n", want: []string{"id|name", "2:1|∅", "3:2|", "4:3| "}},
		{name: "exact", content: "id,name\n9007199254740993,00420\n", want: []string{"id|name", "2:9007199254740993|00420"}},
		{name: "line break", content: "id,name\n1,\"a\r\nb\"\n2,x\n", want: []string{"id|name", "2:1|a\r\nb", "4:2|x"}},
		{name: "stray quote", content: "id,name\n1,\"a\"\n2,\"b\"x\"\n3,\"c\"\n", want: []string{"id|name", "2:1|a", "3:" + stray, "4:3|c"}},
		{name: "inches", content: "id,name\n1,12\" pipe\n", want: []string{"id|name", "2:1|12\" pipe"}},
		{name: "escape not set", content: "id,name\n1,\"12\\\" pipe\"\n", want: []string{"id|name", "2:" + stray}},
		{name: "escape", content: "id,name\n1,\"12\\\" pipe\"\n2,a\\,b\\t\n", reading: reading{Escape: `\`}, want: []string{"id|name", "2:1|12\" pipe", `3:2|a,b\t`}},
		{name: "no quoting", content: "id,name\n1,\"a\n", reading: reading{Quote: new("")}, want: []string{"id|name", "2:1|\"a"}},
		{name: "apostrophes", content: "id,name\n1,'it''s, ok'\n", reading: reading{Quote: new("'")}, want: []string{"id|name", "2:1|it's, ok"}},
		{name: "unclosed quote", content: "id,name\n1,a\n2,\"b\n3,c\n", wantErr: "a.csv:3: a quote opens here and is never closed"},
		{name: "quote closed by a later row", content: "id,name\n1,\"a\n2,b\n3,\"c\"\n", wantErr: "a.csv:2: a quote opens here"},
		{name: "wrong counts", content: "id,name\n1\n2,a,\n3,c\n",
			want: []string{"id|name", "2:has 1 fields, the header has 2 (see source.padRecords)",
				"3:has 3 fields, the header has 2 (see source.padRecords)", "4:3|c"}},
		{name: "joined files", content: "id,name\n1,a\n\ufeffid,name\n", want: []string{"id|name", "2:1|a", "3:repeats the header"}},
		{name: "joined files spelled otherwise", content: "item_no,name \na,b\nItem No,name \n", want: []string{"item_no|name", "2:a|b", "3:repeats the header"}},
		{name: "a header under fieldNames", content: "ID,Name\na,b\n", reading: reading{FieldNames: []string{"id", "name"}}, want: []string{"id|name", "1:repeats the header", "2:a|b"}},
		{name: "a header under one name", content: "Name\nname\n", reading: reading{FieldNames: []string{"name"}}, want: []string{"name", "1:repeats the header", "2:name"}},
		{name: "value with no name", content: "id,name,\n1,a,b\n", want: []string{"id|name", "2:has a value in column 3, which the header does not name"}},
		{name: "trim and null words", content: "id,name\n 1 , NULL \n2,\" \"\n", reading: reading{Trim: new(true), NullValues: []string{"NULL"}},
			want: []string{"id|name", "2:1|∅", "3:2|∅"}},
		{name: "no header", content: "1;a,b\n2;c\n", reading: reading{FieldNames: []string{"id", "name"}}, want: []string{"id|name", "1:1|a,b", "2:2|c"}},
		{name: "skipped lines", content: "\"odd\nid,name\nid,name\n1,a\n\nTotal: 1\n\n", reading: reading{SkipLines: new(int32(2)), SkipFooterLines: new(int32(2))},
			want: []string{"id|name", "4:1|a"}},
	})
}
