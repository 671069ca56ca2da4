package source_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
)

// workbookOf has another library write a workbook, whose first sheet is Sheet1.
func workbookOf(t *testing.T, fill func(f *excelize.File) []error) string {
	t.Helper()
	f := excelize.NewFile()
	defer f.Close()
	errs := fill(f)
	out, err := f.WriteToBuffer()
	for _, err := range append(errs, err) {
		if err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestWorkbookNumbers(t *testing.T) {
	for _, c := range []struct {
		date1904 bool
		stored   float64
		format   string
		want     string
	}{
		{false, 45688.479166666664, "mm-dd-yy", "2025-01-31 11:30:00"},
		{true, 44226.479166666664, "mm-dd-yy", "2025-01-31 11:30:00"},
		{false, 45688, `[$-409]d\-mmm;@`, "2025-01-31"},
		{false, 59, "yyyy", "1900-02-28"},
		{false, 61, "mmm", "1900-03-01"},
		{false, 0.5000057870370371, "h:mm:ss.000 AM/PM", "12:00:00.5"},
		{false, 10.632060185185185, "[h]:mm:ss", "255:10:10"},
		{false, 0.1 + 0.2 + 1e-16, "General", "0.3"},
		{false, 1234.5678, `#,##0.00 "days"`, "1234.5678"},
		{false, 12.5, `[Red]0.0 USD`, "12.5"},
		{false, 45688, `[$-411]ggge"年"`, "2025-01-31"},
		{false, 45688, `[$-107041E]bbbb`, "2025-01-31"},
		{false, 12.5, `.00 USD`, "12.5"},
		{false, 420, `00000;@`, "00420"},
		{false, 420, `[$-409]00000_)`, "00420"},
		{false, 20351234, `00000\-0000`, "020351234"},
		{false, 5, `0 "kg"`, "5"},
		{false, 0.15, "0%", "0.15"},
		{false, 420, "00000", "00420"},
	} {
		content := workbookOf(t, func(f *excelize.File) []error {
			style, err := f.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
			return []error{err, f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &c.date1904}),
				f.SetCellStr("Sheet1", "A1", "id"), f.SetCellValue("Sheet1", "A2", c.stored), f.SetCellStyle("Sheet1", "A2", "A2", style)}
		})
		got, err := read(t, "a.xlsx", content, reading{})
		check(t, got, err, []string{"id", "2:=" + c.want}, "")
	}
}

func TestWorkbookLayout(t *testing.T) {
	content := workbookOf(t, func(f *excelize.File) []error {
		_, items := f.NewSheet("Items")
		_, hidden := f.NewSheet("Old")
		return []error{items, hidden, f.SetSheetVisible("Old", false), f.SetSheetRow("Old", "A1", &[]any{"id", "item_no", "name", "price"}),
			f.SetCellStr("Sheet1", "A1", "Notes"), f.SetCellStr("Items", "A1", "Price list"),
			f.SetSheetRow("Items", "B3", &[]any{"Item No", "Name", "Since"}),
			f.SetSheetRow("Items", "B4", &[]any{"00420", true, time.Date(2025, 1, 31, 0, 0, 0, 0, time.UTC)}),
			f.SetCellInt("Items", "B6", 9007199254740993),
			f.SetCellRichText("Items", "C6", []excelize.RichTextRun{{Text: "a <b> "}, {Text: "& c\r\n", Font: &excelize.Font{Bold: true}}}),
			f.SetCellFormula("Items", "B7", "1+1"), f.SetCellStr("Items", "B8", "Total")}
	})
	twins := workbookOf(t, func(f *excelize.File) []error {
		_, err := f.NewSheet("June")
		return []error{err, f.SetCellStr("Sheet1", "A1", "id"), f.SetCellStr("June", "A1", "id")}
	})
	runCases(t, "a.xlsx", []fileCase{
		{name: "sheet and header by their names", content: content, reading: reading{SkipFooterLines: new(int32(1))},
			want: []string{"Item No|Name|Since", "4:00420|=true|=2025-01-31", "6:=9007199254740993|a <b> & c\r\n|∅", "7:!#UNCALCULATED!|∅|∅"}},
		{name: "named sheet", content: content, reading: reading{Sheet: "old"}, want: []string{"id|item_no|name|price"}},
		{name: "no such sheet", content: content, reading: reading{Sheet: "x"}, wantErr: "set source.sheet to one of Sheet1, Items, Old"},
		{name: "two sheets fit", content: twins, wantErr: "several sheets could be the source"},
		{name: "cut off", content: content[:len(content)/2], wantErr: "cut off"},
		{name: "old format", content: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", wantErr: "save it as .xlsx"},
		{name: "renamed text", content: "id\n1\n", wantErr: "not an XLSX workbook"},
	})
}

// handWritten returns a workbook as small programs write them.
func handWritten(t *testing.T, rows, sharedStrings string) string {
	return zipOf(t, "[Content_Types].xml", "", "_rels/.rels", "",
		"xl/workbook.xml", `<x:workbook><x:sheets><x:sheet name='a>b' sheetId="1" r:id="s"/></x:sheets><x:calcPr fullCalcOnLoad="1"/></x:workbook>`,
		"xl/_rels/workbook.xml.rels", `<Relationship Id="s" Type="x/worksheet" Target="/xl/Sheet.xml"/><Relationship Id="t" Type="x/sharedStrings" Target="t.xml"/>
			<Relationship Id="u" Type="x/styles" Target="u.xml"/>`,
		"xl/u.xml", `<numFmts><numFmt numFmtId="164" formatCode="000000000"/></numFmts><cellXfs><xf/><mc:AlternateContent>
			<mc:Choice Requires="hs"><xf numFmtId="164"/></mc:Choice><mc:Fallback><xf numFmtId="164"/></mc:Fallback></mc:AlternateContent><xf numFmtId="14"/></cellXfs>`,
		"xl/sheet.xml", `<?xml version="1.0"?><x:worksheet><!-- <row> --><x:sheetData>`+rows, "xl/t.xml", sharedStrings)
}

func TestWorkbookCells(t *testing.T) {
	const header, end = `<x:row><x:c t="inlineStr"><x:is><x:t>id</x:t></x:is></x:c></x:row>`, "</x:sheetData></x:worksheet>"
	long := strings.Repeat("x", 9<<20)
	runCases(t, "a.xlsx", []fileCase{
		{name: "types", content: handWritten(t, header+`<row><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row><row/><row><c t="str"><f>A1</f><v>a_x000D_&#10;</v></c></row>
			<row><c t="d"><v>2025-01-31T10:00:00</v></c></row><row><c><v>1.5E-3</v></c></row><row><c t="s"><v>1</v></c></row><row><c t="str"><f>""</f><v/></c></row>`+end,
			`<si/><si><t><![CDATA[<漢>]]></t><rPh><t>カン</t></rPh></si>`),
			want: []string{"id", "2:!#DIV/0!", "4:a\r\n", "5:=2025-01-31T10:00:00", "6:=0.0015", "7:<漢>"}},
		{name: "strings past what memory holds", content: handWritten(t, header+`<row><c t="s"><v>3</v></c></row><row><c t="s"><v>1</v></c></row><row><c t="s"><v>2</v></c></row>`+end,
			fmt.Sprintf(strings.Repeat("<si><t>%s</t></si>", 4), long, long+"y", "a", "b")), want: []string{"id", "2:b", "3:" + long + "y", "4:a"}},
		{name: "a placeholder for a result", content: handWritten(t, header+`<row><c><f>1+1</f><v>0</v></c></row><row><c><v>1.234567890123456E+15</v></c></row>`+end, ""),
			want: []string{"id", "2:!#UNCALCULATED!", "3:=1234567890123456"}},
		{name: "numbers as Java writes them", content: handWritten(t, header+`<row><c><v>420.0</v></c></row><row><c s="1"><v>420.0</v></c></row><row><c s="1"><v>1.2345678E7</v></c></row>`+end, ""),
			want: []string{"id", "2:=420", "3:=000000420", "4:=012345678"}},
		{name: "a style with an alternative", content: handWritten(t, header+`<row><c s="2"><v>45688</v></c></row>`+end, ""), want: []string{"id", "2:=2025-01-31"}},
		{name: "times in a strict workbook", content: handWritten(t, header+`<row><c t="d"><v>2025-01-31T11:29:59.99999979045242400</v></c></row>
			<row><c t="d"><v>12:34:56.50000000000118525</v></c></row><row><c t="d"><v>2025-01-31T11:30:00.123456</v></c></row>`+end, ""),
			want: []string{"id", "2:=2025-01-31T11:30:00", "3:=12:34:56.5", "4:=2025-01-31T11:30:00.123456"}},
		{name: "a row's number twice", content: handWritten(t, header+`<row r="1"><c><v>1</v></c></row>`+end, ""), wantErr: "damaged"},
		{name: "a cell twice", content: handWritten(t, header+`<row><c r="A2"><v>1</v></c><c r="A2"><v>2</v></c></row>`+end, ""), wantErr: "damaged"},
		{name: "rows that never end", content: handWritten(t, header, ""), wantErr: "damaged"},
		{name: "no such string", content: handWritten(t, header+`<row><c t="s"><v>0</v></c></row>`+end, ""), wantErr: "a.xlsx:2: the workbook is damaged"},
	})
}

func TestWorkbooksAsPeopleLayThemOut(t *testing.T) {
	rows := func(f *excelize.File, sheet string, rows ...[]any) (errs []error) {
		_, err := f.NewSheet(sheet)
		for i, row := range rows {
			errs = append(errs, f.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
		}
		return append(errs, err)
	}
	merged := workbookOf(t, func(f *excelize.File) []error {
		return append(rows(f, "Sheet1", []any{"name", "id", "price"}, []any{"Fasteners", 1, 5}, []any{nil, 2}, []any{nil, 3}, []any{nil, 4}),
			f.MergeCell("Sheet1", "A2", "A4"), f.MergeCell("Sheet1", "B5", "C5"))
	})
	twoRows := workbookOf(t, func(f *excelize.File) []error {
		return append(rows(f, "Sheet1", []any{"List"}, []any{"id", "Cost"}, []any{nil, "Net", "Gross"}, []any{1, 2, 3}),
			f.MergeCell("Sheet1", "A1", "C1"), f.MergeCell("Sheet1", "A2", "A3"), f.MergeCell("Sheet1", "B2", "C2"))
	})
	grouped := workbookOf(t, func(f *excelize.File) []error {
		return append(rows(f, "Sheet1", []any{"id", "Item"}, []any{nil, "name", "price"}, []any{1, "a", 3}),
			f.MergeCell("Sheet1", "A1", "A2"), f.MergeCell("Sheet1", "B1", "C1"))
	})
	months := workbookOf(t, func(f *excelize.File) []error {
		return append(rows(f, "Jan", []any{"id", "name"}, []any{1, "a"}), rows(f, "Feb", []any{"id", "name", "price"}, []any{2, "b", 3})...)
	})
	cell := func(text string) string { return `<row><c t="inlineStr"><is><t>` + text + `</t></is></c></row>` }
	sheet := `<sheetData>` + cell("id") + cell("é") + cell("Sum") + `</sheetData>`
	parts := []string{
		"[Content_Types].xml", "", "_rels/.rels", "", "xl/workbook.xml", `<sheet name="a" r:id="s"/>`,
		"xl/_rels/workbook.xml.rels", `<Relationship Id="s" Type="x/worksheet" Target="s.xml"/>`, "xl/s.xml", sheet,
		"xl/_rels/s.xml.rels", `<Relationship Id="t" Type="x/table" Target="t.xml"/>`, "xl/t.xml", `<table ref="A1:A3" totalsRowCount="1"/>`,
	}
	totals := zipOf(t, parts...)
	for i := 1; i < len(parts); i += 2 {
		parts[i], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(parts[i])
	}
	runCases(t, "a.xlsx", []fileCase{
		{name: "merged cells", content: merged,
			want: []string{"name|id|price", "2:Fasteners|=1|=5", "3:Fasteners|=2|∅", "4:Fasteners|=3|∅", "5:∅|=4|∅"}},
		{name: "a header of two rows", content: twoRows, want: []string{"id|Cost Net|Cost Gross", "4:=1|=2|=3"}},
		{name: "a heading over known names", content: grouped, want: []string{"id|name|price", "3:=1|a|=3"}},
		{name: "a sheet for each month", content: months, wantErr: "set source.sheet to one of Jan, Feb, or to a glob"},
		{name: "a glob for sheets", content: months, reading: reading{Sheet: "*"}, want: []string{"id|name", "2:=1|a", "id|name|price", "2:=2|b|=3"}},
		{name: "a glob for no sheet", content: months, reading: reading{Sheet: "20*"}, wantErr: "no visible sheet with cells matches"},
		{name: "declared totals", content: totals, want: []string{"id", "2:é"}},
		{name: "declared totals as a footer", content: totals, reading: reading{SkipFooterLines: new(int32(1))}, want: []string{"id", "2:é"}},
		{name: "UTF-16", content: zipOf(t, parts...), want: []string{"id", "2:é"}},
	})
	check(t, notesOf(t, "a.xlsx", totals, reading{}), nil, []string{"passed over line 3, a table's row of totals"}, "")
}
