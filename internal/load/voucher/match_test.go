package voucher

import (
	"slices"
	"strings"
	"testing"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/source"
)

// digestsOf makes a source of one field. A cell that starts with k has a key.
func digestsOf(t *testing.T, cells string) (digests *Digests, positions []uint32) {
	t.Helper()
	digests = NewDigests(t.TempDir(), []string{"v"}, func(int) bool { return true })
	t.Cleanup(digests.Close)
	var records []row.Record
	for i, cell := range strings.Fields(cells) {
		positions = append(positions, uint32(i))
		records = append(records, row.Record{
			Origin: row.Origin{Position: uint32(i)}, Cells: []row.Cell{{Text: []byte(cell), Kind: source.Text}},
		})
	}
	if err := digests.Note(records, func(i int) bool { return records[i].Cells[0].Text[0] != 'k' }, true); err != nil {
		t.Fatal(err)
	}
	return digests, positions
}

func TestMatch(t *testing.T) {
	for name, c := range map[string]struct {
		// applied holds the rows of runs 1, 2 and so on.
		applied []string
		source  string
		run     int64
		shared  []uint32
		lacking int64
	}{
		"nothing shared":                {[]string{"a b"}, "c d", 0, nil, 0},
		"equal rows are counted":        {[]string{"a a"}, "a b a a", 1, []uint32{0, 2}, 0},
		"equal rows with a key are one": {[]string{"k1"}, "k1 k2 k1", 1, []uint32{0, 2}, 0},
		"applied rows that are lacking": {[]string{"a a b"}, "a", 1, []uint32{0}, 2},
		"only the closest run counts":   {[]string{"a b", "c d"}, "c a b", 1, []uint32{1, 2}, 0},
		"past the first block":          {[]string{"a"}, strings.Repeat("b ", 200) + "a", 1, []uint32{200}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			digests, positions := digestsOf(t, c.source)
			match, err := digests.Match(t.TempDir(), int64(len(positions)), func(each func(int64, []byte) error) error {
				for i, cells := range c.applied {
					applied, all := digestsOf(t, cells)
					if err := applied.Pages(slices.Values(all), func(page []byte) error { return each(int64(i+1), page) }); err != nil {
						return err
					}
				}
				return nil
			})
			shared := slices.Collect(match.Shared.All)
			if err != nil || match.Run != c.run || !slices.Equal(shared, c.shared) || match.Lacking != c.lacking {
				t.Errorf("got run %d, rows %v, %d lacking, error %v", match.Run, shared, match.Lacking, err)
			}
		})
	}
}
