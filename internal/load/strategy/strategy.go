// Package strategy is the one place that decides how an import is carried out.
//
// The plain way is one statement for each row, in source order, on one connection. It is always right.
// Each Shortcut departs from it, and is taken only where nothing could tell the difference.
package strategy

import (
	"sync"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/row"
)

// Shortcut is a faster way to the plain result.
type Shortcut string

// The values of Shortcut.
const (
	// Batch decides many rows with one query, before the first of them is written.
	Batch Shortcut = "batch"
	// SharedInserts writes new rows that follow each other with one statement.
	SharedInserts Shortcut = "shared inserts"
	// SharedStatements writes a chunk's removals with one statement, its updates with another, and its new rows with a third.
	SharedStatements Shortcut = "shared statements"
	// Copy inserts with binary COPY.
	Copy Shortcut = "copy"
	// KeyOrder writes rows in the order of their keys.
	KeyOrder Shortcut = "key order"
	// Parallel writes chunks on several connections.
	Parallel Shortcut = "parallel"
	// DrawAhead draws the numbers of a sequence for each chunk of new rows in turn, and then writes chunks on several connections.
	DrawAhead Shortcut = "draw ahead"
	// Arrange orders a chunk's new rows to suit the table's other indexes.
	Arrange Shortcut = "arrange"
	// LockParents checks each distinct parent once, in place of the server's check of each new row.
	LockParents Shortcut = "lock parents"
	// BlindDelete deletes by key, without first looking for the stored row.
	BlindDelete Shortcut = "blind delete"
	// Scan compares the source with one reading of the whole table, in place of a search for each row.
	Scan Shortcut = "scan"
	// Sieve takes unchanged rows out as they are checked, so that they are never sorted.
	Sieve Shortcut = "sieve"
	// HashUniques shows by hashes that a first load's rows share no unique value, in place of asking the server about each.
	HashUniques Shortcut = "hash unique values"
	// Rebuild drops indexes and foreign keys for the write, and builds them again.
	Rebuild Shortcut = "rebuild"
	// Stream writes rows while later ones are still being checked.
	Stream Shortcut = "stream"
)

// Shortcuts lists them all.
var Shortcuts = []Shortcut{
	Batch, SharedInserts, SharedStatements, Copy, KeyOrder, Parallel, DrawAhead, Arrange, LockParents,
	BlindDelete, Scan, Sieve, HashUniques, Rebuild, Stream,
}

// Strategy is how one import is carried out. Threads may share it.
type Strategy struct {
	WriteMode v1alpha1.WriteMode
	// Forced says why WriteMode is not the one asked for, if it is not.
	Forced string
	// Readers is how many threads check the source, and Writers how many connections write.
	Readers, Writers int
	ChunkSize        int
	// SieveKeys is how many keys the sieve has memory for.
	SieveKeys int64

	// Observed says that something may tell in which order, or beside which others, a row is written.
	// So a row that is refused is tried again once others are in.
	Observed bool
	// Diverted says that a trigger or rule may write something else in place of a row.
	Diverted bool
	// Defers says that a check may wait for the commit, and DefersTriggers that a trigger may.
	Defers, DefersTriggers bool
	// TriesTogether says that rows which are refused one by one may succeed in one statement.
	TriesTogether bool
	// Replans says that key checks and triggers may read a table that the import makes grow.
	Replans bool
	// VerifiesKeys says that a trigger may change a new row's key, which would mislead missingRows.
	VerifiesKeys bool
	// CouldRebuild says that only the want of a writeMode bars Rebuild.
	CouldRebuild bool
	// SamplesTriggers has the server time the triggers on a few of the rows.
	SamplesTriggers bool

	// barred holds why each shortcut that is not allowed is not. least is the size from which one that is allowed pays.
	barred map[Shortcut]string
	least  map[Shortcut]int64
	taken  sync.Map
	// removesInOneGo says that missingRows may fail after other rows are written.
	removesInOneGo bool
	// deletesInOneGo says that the other rows and a delete that follows them depend on each other.
	deletesInOneGo bool
	trial          bool
}

// Allows reports whether nothing bars the shortcut.
func (s *Strategy) Allows(shortcut Shortcut) bool { return s.barred[shortcut] == "" }

// BarredBy says what bars the shortcut, and is empty if nothing does.
func (s *Strategy) BarredBy(shortcut Shortcut) string { return s.barred[shortcut] }

// Takes reports whether to take the shortcut for so many rows, and remembers that it was.
func (s *Strategy) Takes(shortcut Shortcut, rows int64) bool {
	if !s.Allows(shortcut) || rows < s.least[shortcut] {
		return false
	}
	s.taken.Store(shortcut, true)
	return true
}

// Took reports whether Takes has said yes to the shortcut.
func (s *Strategy) Took(shortcut Shortcut) bool {
	_, took := s.taken.Load(shortcut)
	return took
}

// Size counts the rows of some work, and those among them that are deleted, or missing from a snapshot.
type Size struct {
	Rows, Deletes, Missing int64
	// Bytes is that of all the rows, encoded.
	Bytes int64
}

// CommitsEachChunk reports whether work of that size commits chunk by chunk.
// Otherwise it is one transaction. Work that fits one chunk is, so that it is kept whole or not at all.
func (s *Strategy) CommitsEachChunk(size Size) bool {
	switch {
	case s.WriteMode != v1alpha1.WriteModeChunked, s.trial:
	case size.Missing > 0 && s.removesInOneGo:
	case size.Deletes > 0 && s.deletesInOneGo:
	default:
		return size.Rows > int64(s.ChunkSize) || size.Rows > 1 && size.Bytes > int64(row.ChunkBytes(s.ChunkSize))
	}
	return false
}
