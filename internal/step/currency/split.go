package currency

import (
	"cmp"
	"slices"

	"longshore.dev/longshore/internal/ledger"
)

const (
	// tasksPerThread bounds how far the last task can run past a perfect spread: by one part in this many.
	tasksPerThread = 10
	// smallestSplit is the size below which a range costs more to commit than it gains.
	smallestSplit = 1000
)

// tasks lists the ranges to write. The rows of an entry that depend on each other's order make one range.
func (entries entryList) tasks(threads, chunkSize int32) (tasks []ledger.Task) {
	var divisible []*ledger.Record
	for _, e := range entries {
		if e.unique && e.Rows > 0 {
			tasks = append(tasks, ledger.Task{RecordID: e.ID, Size: e.Rows})
		} else {
			divisible = append(divisible, e.Record)
		}
	}
	return append(tasks, split(divisible, threads, chunkSize)...)
}

// split cuts each record into even ranges of at most chunkSize rows, and smaller ones if that would leave threads idle.
func split(records []*ledger.Record, threads, chunkSize int32) []ledger.Task {
	var total int64
	for _, record := range records {
		total += record.Rows
	}
	most := min(int64(chunkSize), max(smallestSplit, total/(int64(threads)*tasksPerThread)))
	var tasks []ledger.Task
	for _, record := range records {
		var first int64
		for left := (record.Rows + most - 1) / most; left > 0; left-- {
			size := (record.Rows - first) / left
			tasks = append(tasks, ledger.Task{RecordID: record.ID, First: first, Size: size})
			first += size
		}
	}
	return tasks
}

// largestFirst leaves the small tasks for the end, where they even the threads out.
func largestFirst(tasks []ledger.Task) {
	slices.SortStableFunc(tasks, func(a, b ledger.Task) int { return cmp.Compare(b.Size, a.Size) })
}
