package sieve

import (
	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/internal/spool"
)

// Writer adds entries to a sieve from one thread.
type Writer struct {
	sieve *Sieve
	log   *spool.Log
	// hashes and marks are those of the entries that the sieve does not know yet.
	hashes, marks []uint64
}

// Writer returns a new writer, to be closed before rows are sifted.
func (s *Sieve) Writer() *Writer {
	log := spool.NewLog(s.scratch)
	s.logs = append(s.logs, log)
	return &Writer{sieve: s, log: log}
}

// Add copies an entry.
func (w *Writer) Add(key, value []byte) error {
	if w.sieve.mostKeys > 0 {
		w.note(xxh3.Hash128(key), value)
	}
	return w.log.Add(key, value)
}

func (w *Writer) note(hash xxh3.Uint128, value []byte) {
	mark := uint64(open)
	if counts := w.sieve.rule.Counts; counts == nil || counts(value) {
		mark = markOf(hash, value) + waiting
	}
	w.hashes = append(w.hashes, hash.Hi)
	w.marks = append(w.marks, mark)
	if len(w.hashes) == atOnce {
		w.flush()
	}
}

// Close hands the last entries over.
func (w *Writer) Close() { w.flush() }

func (w *Writer) flush() {
	s := w.sieve
	s.marking.Lock()
	defer s.marking.Unlock()
	s.marks.Warm(w.hashes)
	for i, hash := range w.hashes {
		if s.marks.Len() == s.mostKeys && s.marks.Get(hash) == nil {
			continue
		}
		mark, isFirst := s.marks.Put(hash)
		*mark = open
		if isFirst || s.rule.LastCounts {
			*mark = w.marks[i]
		}
	}
	w.hashes = w.hashes[:0]
	w.marks = w.marks[:0]
}
