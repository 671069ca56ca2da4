package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

const (
	// A table this small is always cached whole.
	smallTable = 2000
	// Asking for one value costs about as much as reading this many rows in a scan.
	probeCost = 30
	// An entry counts as one more cached row for each of these bytes that it holds.
	bytesPerRow = 64
)

// Room is how many more rows the finders of one import may cache between them.
type Room struct{ atomic.Int64 }

// Finder answers one Query, and is safe for concurrent use.
type Finder struct {
	*Query
	// Hits counts the probes answered from memory, and Misses those that the server answered.
	Hits, Misses atomic.Int64

	room *Room
	mu   sync.RWMutex
	// cache holds taken rows of the room. If whole, a key that it lacks is not in the table.
	cache             cache
	taken             int64
	whole, triedWhole bool
}

// NewFinder returns a finder that caches within room.
func NewFinder(query *Query, room *Room) *Finder {
	return &Finder{Query: query, room: room, cache: newCache(0)}
}

// Find sets each probe's result, for a table that this import has not yet changed.
func (f *Finder) Find(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	unknown := f.recall(probes)
	if len(unknown) > 0 && f.worthCachingWhole(len(unknown)) {
		if err := f.cacheWhole(ctx, db); err != nil {
			return err
		}
		unknown = f.recall(unknown)
	}
	asked, err := f.askOnce(ctx, db, unknown)
	if err != nil {
		return err
	}
	f.Hits.Add(int64(len(probes) - len(asked)))
	f.remember(asked)
	return nil
}

// FindNow is Find without the cache, for a table that is being written.
func (f *Finder) FindNow(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	_, err := f.askOnce(ctx, db, probes)
	return err
}

func (f *Finder) askOnce(ctx context.Context, db *postgres.DB, probes []*Probe) (asked []*Probe, err error) {
	asked, first := distinctProbes(probes)
	f.Misses.Add(int64(len(asked)))
	if err := f.ask(ctx, db, asked); err != nil {
		return nil, err
	}
	for _, probe := range probes {
		probe.Result = first[string(probe.Key)].Result
	}
	return asked, nil
}

func (f *Finder) recall(probes []*Probe) (unknown []*Probe) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if unknown = f.cache.getAll(probes); f.whole {
		return nil
	}
	return unknown
}

func cost(key []byte, result Result) int64 { return int64(1 + (len(key)+len(result))/bytesPerRow) }

// remember starts afresh when the room is used up: sources tend to be grouped, so recent values recur.
func (f *Finder) remember(probes []*Probe) {
	if len(probes) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, probe := range probes {
		need := cost(probe.Key, probe.Result)
		if f.whole || need > f.room.Load()+f.taken {
			return
		}
		if need > f.room.Load() {
			f.forget()
		}
		f.room.Add(-need)
		f.taken += need
		f.cache.update(probe.Key, func(Result) Result { return probe.Result })
	}
}

func (f *Finder) forget() {
	f.room.Add(f.taken)
	f.cache, f.taken = newCache(0), 0
}

func (f *Finder) worthCachingWhole(asking int) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	size := f.Table.EstimatedRows
	sized := f.Table.Kind == catalog.Plain || f.Table.Kind == catalog.Partitioned
	return !f.triedWhole && sized && size < f.room.Load()+f.taken && !slices.ContainsFunc(f.Match, Match.needsServer) &&
		(size <= smallTable || (f.Misses.Load()+int64(asking))*probeCost >= size)
}

// needsServer reports whether only the server can tell which values are equal.
func (m Match) needsServer() bool {
	integers := []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID}
	stored := m.Column.Type
	alike := stored.OID == m.Type.OID || slices.Contains(integers, stored.OID) && slices.Contains(integers, m.Type.OID)
	return !alike || stored.Folded || m.Type.Folded || !m.Codec.Native() || stored.OID == pgtype.JSONBOID
}

var errUncacheable = errors.New("the table cannot be cached whole")

func (f *Finder) cacheWhole(ctx context.Context, db *postgres.DB) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.triedWhole {
		return nil
	}
	f.triedWhole = true
	f.forget()
	f.cache = newCache(f.Table.EstimatedRows)
	from, selected := f.relation()
	matched := make([]string, len(f.Match))
	for m := range matched {
		matched[m] = fmt.Sprintf("_m%d::text", m)
	}
	sql := fmt.Sprintf("SELECT %s%s FROM %s LIMIT %d", strings.Join(matched, ", "), selected, from, max(0, f.room.Load())+1)
	err := db.Query(ctx, postgres.Statement{SQL: sql}, f.wholeRows())
	if f.whole = err == nil; errors.Is(err, errUncacheable) {
		f.forget()
		return nil
	}
	return err
}

// wholeRows returns a function that caches each row of the table.
func (f *Finder) wholeRows() func(texts [][]byte) error {
	values, buffers := make([][]byte, len(f.Match)), make([][]byte, len(f.Match))
	var key []byte
	return func(texts [][]byte) error {
		for m, match := range f.Match {
			if values[m] = nil; texts[m] == nil {
				continue
			}
			parsed, null, problem := match.Codec.AppendCanonical(buffers[m][:0], texts[m])
			if null || problem != "" {
				return errUncacheable // Too wide for a probe's type, say. Leave this table to the server.
			}
			buffers[m], values[m] = parsed, parsed
			if parsed == nil {
				values[m] = []byte{}
			}
		}
		key = f.AppendKey(key[:0], values)
		var need int64
		f.cache.update(key, func(result Result) Result {
			result = result.With(texts[len(values):])
			need = cost(key, result)
			return result
		})
		if f.taken += need; f.room.Add(-need) < 0 {
			return errUncacheable
		}
		return nil
	}
}
