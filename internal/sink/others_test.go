package sink_test

import (
	"archive/zip"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/source"
)

func TestStatisticsOfWideDecimalsAreSigned(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.parquet")
	fields := []sink.Field{sink.FieldOf("amount", pgtype.NumericOID, 20<<16+2+4)}
	must(t, export(t, path, fields, [][]string{{"-5"}, {"10"}, {null}, {"3"}, {"-700"}}))
	content, err := os.ReadFile(path)
	must(t, err)
	file, err := parquet.OpenFile(strings.NewReader(string(content)), int64(len(content)))
	must(t, err)
	signed := func(stored []byte) int64 { return int64(new(big.Int).SetBytes(stored[8:]).Uint64()) }
	chunk, pages := file.Metadata().RowGroups[0].Columns[0].MetaData.Statistics, file.ColumnIndexes()[0]
	got := []int64{signed(chunk.MinValue), signed(chunk.MaxValue), signed(pages.MinValues[0]), signed(pages.MaxValues[0])}
	if diff := cmp.Diff([]int64{-70000, 1000, -70000, 1000}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWorkbookEscapesOnlyWhatItMust(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.xlsx")
	rows := [][]string{{"size_xlarge"}, {"a_x0041_"}, {"a_x0041\x01"}}
	must(t, export(t, path, []sink.Field{{Name: "name"}}, rows))
	book, err := excelize.OpenFile(path)
	must(t, err)
	defer book.Close()
	got, err := book.GetRows("Sheet1")
	must(t, err)
	if diff := cmp.Diff(rows, got[1:]); diff != "" {
		t.Error(diff)
	}
	// Some readers undo no escape at all.
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	sheet, err := fs.ReadFile(archive, "xl/worksheets/sheet1.xml")
	must(t, err)
	if !strings.Contains(string(sheet), ">size_xlarge<") {
		t.Errorf("the sheet is %s", sheet)
	}
}

func TestARejectFileKeepsWhatARecordDidNotSupply(t *testing.T) {
	for _, name := range []string{"a.csv", "a.xlsx"} {
		path := filepath.Join(t.TempDir(), name)
		origin := sink.Origin{Name: "in.jsonl", Fields: []string{"id", "longshore_line", "name", "note"}, Layout: source.Layout{Partial: true}}
		file, err := sink.CreateRejects(t.Context(), sink.Options{Path: path}, []sink.Origin{origin})
		must(t, err)
		want := []source.Kind{source.Text, source.Text, source.Null, source.Absent}
		must(t, file.Add(0, 2, []string{"why"}, cellsOf("1", "x", null, null), []byte{byte(want[0]), byte(want[1]), byte(want[2]), byte(want[3])}))
		must(t, file.Commit(t.Context()))
		file.Close()
		rows, kinds := load(t, path, v1alpha1.Reading{})
		if !cmp.Equal(rows[0], origin.Fields) || !cmp.Equal(kinds, want) {
			t.Errorf("%s: got %q, %v", name, rows, kinds)
		}
	}
}
