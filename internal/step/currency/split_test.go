package currency

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"longshore.dev/longshore/internal/ledger"
)

// longestThread hands each task in turn to the thread that is free first, as writeInThreads does.
func longestThread(tasks []ledger.Task, threads int) int64 {
	loads := make([]int64, threads)
	for _, task := range tasks {
		loads[slices.Index(loads, slices.Min(loads))] += task.Size
	}
	return slices.Max(loads)
}

func TestOneLargeTableSpreadsOverNineThreads(t *testing.T) {
	const threads = 9
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.Int64Range(0, 40_000), 20, 200).Draw(t, "small tables")
		sizes = append(sizes, rapid.Int64Range(2e6, 5e7).Draw(t, "large table"))
		chunkSize := rapid.SampledFrom([]int32{50_000, 1_000_000}).Draw(t, "chunkSize")
		var records []*ledger.Record
		var total int64
		for i, size := range sizes {
			records = append(records, &ledger.Record{ID: int64(i), RecordLayout: ledger.RecordLayout{Rows: size}})
			total += size
		}
		tasks := split(records, threads, chunkSize)
		covered := make([]int64, len(sizes))
		for _, task := range tasks {
			if task.First != covered[task.RecordID] || task.Size < 1 || task.Size > int64(chunkSize) {
				t.Fatalf("task %+v does not go on from row %d, within the chunk size", task, covered[task.RecordID])
			}
			covered[task.RecordID] += task.Size
		}
		equal(t, "every row has a task", slices.Equal(covered, sizes), true)
		largestFirst(tasks)
		equal(t, "largest first", slices.IsSortedFunc(tasks, func(a, b ledger.Task) int { return int(b.Size - a.Size) }), true)
		if over := float64(longestThread(tasks, threads))*threads/float64(total) - 1; over > 0.10 {
			t.Fatalf("the longest thread is %.1f%% over a perfect spread", 100*over)
		}
	})
}
