package parquet

import (
	"bytes"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
)

// textOf writes rows with a key of metadata, and returns their cells or the error.
func textOf[Row any](t *testing.T, key, value string, rows ...Row) string {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows, parquet.KeyValueMetadata(key, value)); err != nil {
		t.Fatal(err)
	}
	cells, err := cellsOf(out.Bytes())
	if err != nil {
		return err.Error()
	}
	return strings.Join(cells, "|")
}

// zonedSchema is what pyarrow writes for a timestamp in UTC and one with no zone.
const zonedSchema = "/////7gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABIAAAABAAAAND///8AAAEKEAAAABwAAAAEAA" +
	"AAAAAAAAUAAABsb2NhbAAGAAgABgAGAAAAAAADABAAFAAIAAYABwAMAAAAEAAQAAAAAAABChAAAAAcAAAABAAAAAAAAAACAAAAYXQAAAgADAAG" +
	"AAgACAAAAAAAAwAEAAAAAwAAAFVUQwAAAAAA"

func TestWhatOnlyTheMetadataSays(t *testing.T) {
	type number struct{ N int64 }
	type day struct {
		Day int32 `parquet:"day,date"`
	}
	type moments struct{ At, Local deprecated.Int96 }
	noon := deprecated.Int64ToInt96(12 * 3600e9)
	ancient := noon
	noon[2], ancient[2] = 2460677, 1721424
	period := func(frequency string, n int64) string {
		return textOf(t, "pandas", `{"columns": [{"field_name": "N", "numpy_type": "period[`+frequency+`]"}]}`, number{n})
	}
	index := func(described string) string {
		return textOf(t, "pandas", `{"index_columns": [`+described+`]}`, number{7}, number{8})
	}
	const legacy = "org.apache.spark.legacyDateTime"
	for _, c := range [][2]string{
		{index(`{"kind": "range", "name": "id", "start": 101, "stop": 104, "step": 2}`), "7|101|8|103"},
		{index(`{"kind": "range", "name": null, "start": 0, "stop": 2, "step": 1}`), "7|8"},
		{index(`"N"`), "7|8"},
		{index(`{"kind": "range", "name": "id", "start": 0, "stop": 5, "step": 1}`), "does not fit the rows"},
		{period("M", 660), "2025-01"},
		{period("Q-DEC", 221), "2025Q2"},
		{period("D", -1), "1969-12-31"},
		{period("W-SUN", 1), "pandas period that is not read"},
		{textOf(t, "ARROW:schema", zonedSchema, moments{noon, noon}), "2025-01-01 12:00:00+00|2025-01-01 12:00:00"},
		{textOf(t, legacy, "", day{-719164}, day{-141428}, day{-141427}), "0001-01-01|1582-10-04|1582-10-15"},
		{textOf(t, "org.apache.spark.version", "2.4.8", day{-719164}), "0001-01-01"},
		{textOf(t, "org.apache.spark.version", "3.5.0", day{-719162}), "0001-01-01"},
		{textOf(t, "org.apache.spark.legacyINT96", "", moments{noon, ancient}), "legacy calendar"},
	} {
		got, want := c[0], c[1]
		isMessage := want[0] > '9'
		if got != want && (!isMessage || !strings.Contains(got, want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
