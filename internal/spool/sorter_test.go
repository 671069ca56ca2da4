package spool

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkSort sorts the keys of a load of 2,000,000 rows, a full buffer at a time, with and without the entries' prefixes.
func BenchmarkSort(b *testing.B) {
	const rows, rowsInABuffer = 2_000_000, 100_000
	var full buffer
	for _, n := range rand.Perm(rowsInABuffer) {
		full.add(fmt.Appendf(nil, "SKU-%08d", n), make([]byte, 80))
	}
	shuffled := slices.Clone(full.entries)
	for name, sort := range map[string]func(){
		"prefixes":   full.sort,
		"whole keys": func() { slices.SortFunc(full.entries, full.compareKeys) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for range rows / rowsInABuffer {
					copy(full.entries, shuffled)
					sort()
				}
			}
		})
	}
}
