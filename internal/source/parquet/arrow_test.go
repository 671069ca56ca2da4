package parquet

import (
	"bytes"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// durationSchema is what pyarrow 25 writes for an int64 and a duration in each unit.
const durationSchema = "/////zABAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAUAAADIAAAAiAAAAFwAAAAwAAAABAAAAFz///8AAAESEAAAABQAAAAEAAAAAAAAAAIAAABu" +
	"cwAAiv///wAAAwCE////AAABEhAAAAAUAAAABAAAAAAAAAACAAAAdXMAALL///8AAAIArP///wAAARIQAAAAGAAAAAQAAAAAAAAAAgAAAG1zAAAEAAQABAAAANT///8AAAESEAAAABgA" +
	"AAAEAAAAAAAAAAEAAABzAAYACAAGAAYAAAAAAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAECEAAAABwAAAAEAAAAAAAAAAEAAABuAAAACAAMAAgABwAIAAAAAAAAAUAAAAAAAAAA"

func TestArrowDurationsKeepTheirUnit(t *testing.T) {
	type row struct{ N, S, MS, US, NS int64 }
	var out bytes.Buffer
	if err := parquet.Write(&out, []row{{1500, 90061, -1500, 1500, 1500000}}, parquet.KeyValueMetadata("ARROW:schema", durationSchema)); err != nil {
		t.Fatal(err)
	}
	got, err := cellsOf(out.Bytes())
	if want := []string{"1500", "25:01:01", "-00:00:01.5", "00:00:00.0015", "00:00:00.0015"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// nestedSchema is what pyarrow 25 writes for a list of milliseconds, and a group of an int64 and microseconds.
const nestedSchema = "/////ygBAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAACUAAAABAAAAEz///8AAAENGAAAABwAAAAEAAAAAgAAAEAAAAAQAAAAAQAAAGIAAABA" +
	"////eP///wAAARIQAAAAGAAAAAQAAAAAAAAAAQAAAHQABgAIAAYABgAAAAAAAgCk////AAABAhAAAAAcAAAABAAAAAAAAAABAAAAbgAAAAgADAAIAAcACAAAAAAAAAFAAAAA2P///wAA" +
	"AQwUAAAAGAAAAAQAAAABAAAAIAAAAAEAAABhAAAAyP///xAAFAAIAAYABwAMAAAAEAAQAAAAAAABEhAAAAAcAAAABAAAAAAAAAAEAAAAaXRlbQAAAAAEAAQABAAAAA=="

func TestNestedArrowDurationsKeepTheirUnit(t *testing.T) {
	type group struct{ N, T int64 }
	type row struct {
		A []int64 `parquet:"a,list"`
		B group
	}
	var out bytes.Buffer
	if err := parquet.Write(&out, []row{{[]int64{1500}, group{1500, 1500}}}, parquet.KeyValueMetadata("ARROW:schema", nestedSchema)); err != nil {
		t.Fatal(err)
	}
	got, err := cellsOf(out.Bytes())
	if want := []string{`["00:00:01.5"]`, `{"N":1500,"T":"00:00:00.0015"}`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
