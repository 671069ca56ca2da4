// Package sieve takes the rows that would change nothing out of a source before it is sorted.
//
// A sieve holds entries: a key, and a value that starts with a digest. It catches a row that has an entry's key and digest.
// All other rows and entries are sorted and merged as if there were no sieve, so it may hold as few as memory allows.
package sieve

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/internal/hashtable"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// atOnce is how many keys wait for memory together.
const atOnce = 128

// A mark is what the table holds under one half of a key's hash: the other half mixed with the digest, and a state in its low bits.
const (
	// waiting: no row has had the key yet.
	waiting = iota
	// caught: one row has had it, and was equal.
	caught
	// open: all rows with the key pass.
	open
	states = 3
)

func markOf(key xxh3.Uint128, digest []byte) uint64 {
	return (key.Lo ^ binary.LittleEndian.Uint64(digest)) &^ states
}

// Rule says what a sieve catches.
type Rule struct {
	// DigestOf returns the digest by which a row is equal to an entry, or nil if the row must go on whatever that is.
	DigestOf func(*row.Row) []byte
	// Counts, if set, says whether an entry may catch a row.
	Counts func(value []byte) bool
	// LastCounts says that an entry replaces the earlier ones with its key. Otherwise a key with several catches nothing.
	LastCounts bool
	// Stored says that the entries are the table's rows. A row that is caught then meets the table's constraints.
	Stored bool
}

// Sieve holds entries in scratch space. It catches nothing unless Start comes before them.
type Sieve struct {
	scratch string
	logs    []*spool.Log

	rule Rule
	// marking is held to add to marks, which has room for mostKeys.
	marking  sync.Mutex
	marks    hashtable.Table[uint64]
	mostKeys int
	// repeated says that a row has come whose key's first row was caught.
	repeated atomic.Bool
	restarts int
}

// New returns a sieve with no entries.
func New(scratch string) *Sieve { return &Sieve{scratch: scratch} }

// Start makes the sieve catch rows, under at most so many keys.
func (s *Sieve) Start(rule Rule, mostKeys int64) {
	s.rule = rule
	s.mostKeys = int(mostKeys)
	s.marks = hashtable.New[uint64](s.mostKeys)
}

// HoldsStoredRows is Rule.Stored.
func (s *Sieve) HoldsStoredRows() bool { return s.rule.Stored }

// Close frees the memory and the scratch space. A nil sieve has none.
func (s *Sieve) Close() {
	if s == nil {
		return
	}
	for _, log := range s.logs {
		log.Close()
	}
	s.logs = nil
	s.marks = hashtable.Table[uint64]{}
}

// Sift gives the rows that it catches the Action Leaves. It is safe for concurrent use.
func (s *Sieve) Sift(rows []*row.Row) {
	var high, low [atOnce]uint64
	for batch := range slices.Chunk(rows, atOnce) {
		for i, r := range batch {
			hash := xxh3.Hash128(r.Key)
			high[i], low[i] = hash.Hi, hash.Lo
		}
		s.marks.Warm(high[:len(batch)])
		for i, r := range batch {
			if s.catches(r, xxh3.Uint128{Hi: high[i], Lo: low[i]}) {
				r.Action = row.Leaves
			}
		}
	}
}

func (s *Sieve) catches(r *row.Row, hash xxh3.Uint128) bool {
	mark := s.marks.Get(hash.Hi)
	if mark == nil {
		return false
	}
	if digest := s.rule.DigestOf(r); digest != nil {
		equal := markOf(hash, digest)
		if atomic.CompareAndSwapUint64(mark, equal+waiting, equal+caught) {
			return true
		}
	}
	if atomic.SwapUint64(mark, open)&states == caught {
		s.repeated.Store(true)
	}
	return false
}

// MissedDuplicate reports whether a row was caught that has to meet another with its key. The source must then be read again.
func (s *Sieve) MissedDuplicate() bool { return s.repeated.Load() }

// Restart forgets what was caught. A key that has let a row pass lets all pass from now on.
func (s *Sieve) Restart() {
	if s.repeated.Swap(false) {
		s.restarts++
	}
	if s.restarts > 1 { // The rows are other ones each time, as where SQL makes up their keys.
		s.marks = hashtable.Table[uint64]{}
	}
	for mark := range s.marks.Values {
		*mark &^= caught
	}
}

// Sort sorts the entries, and closes the sieve. Unless all is set, it leaves out those that have caught a row.
func (s *Sieve) Sort(budget int, all bool) (*spool.Sorter, error) {
	defer s.Close()
	sorter := spool.NewSorter(s.scratch, budget)
	var threads errgroup.Group
	for _, log := range s.logs {
		threads.Go(func() error {
			writer := sorter.Writer()
			err := s.each(log, func(hash xxh3.Uint128, key, value []byte) error {
				if mark := s.marks.Get(hash.Hi); !all && mark != nil && *mark == markOf(hash, value)|caught {
					return nil
				}
				return writer.Add(key, value)
			})
			return cmp.Or(err, writer.Close())
		})
	}
	if err := threads.Wait(); err != nil {
		sorter.Close()
		return nil, err
	}
	return sorter, nil
}

// each visits a log's entries. A second cursor runs ahead, to fetch their marks from memory.
func (s *Sieve) each(log *spool.Log, visit func(hash xxh3.Uint128, key, value []byte) error) error {
	ahead, entries := log.Read(), log.Read()
	var high, low [atOnce]uint64
	for {
		count := 0
		for ; count < atOnce && ahead.Next(); count++ {
			hash := xxh3.Hash128(ahead.Key)
			high[count], low[count] = hash.Hi, hash.Lo
		}
		s.marks.Warm(high[:count])
		for i := 0; i < count && entries.Next(); i++ {
			if err := visit(xxh3.Uint128{Hi: high[i], Lo: low[i]}, entries.Key, entries.Value); err != nil {
				return err
			}
		}
		if count < atOnce {
			return cmp.Or(ahead.Err(), entries.Err())
		}
	}
}
