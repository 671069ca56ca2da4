package compare

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/spool"
)

// spellingsAtOnce is how many values go to the server together.
const spellingsAtOnce = 5000

// spellings finds the values that differ as text and that the server takes for equal, such as
// 'Müller' and 'Muller' under an accent-insensitive collation. The server hashes every value,
// and then compares those that share a hash. Only the answers stay in memory.
type spellings struct {
	db     *postgres.DB
	parts  []catalog.Typed
	hashed []int // The parts whose types have a hash.

	waiting []spelling
	// sorter holds each value's texts under its hash, its rank and its name.
	sorter *spool.Sorter
	writer *spool.Writer
}

// spelling is one value, under the name by which the caller knows it.
type spelling struct {
	name []byte
	// texts holds a field for each part.
	texts []byte
	// Of equal values, the one with the least rank stands for all.
	rank byte
}

func (s spelling) text(part int) []byte {
	text, rest := row.CutField(s.texts)
	for range part {
		text, rest = row.CutField(rest)
	}
	return text
}

const hashSize = 8

func newSpellings(ctx context.Context, db *postgres.DB, parts []catalog.Typed, scratch string) (*spellings, error) {
	s := &spellings{db: db, parts: parts, sorter: spool.NewSorter(scratch, sortBudget)}
	s.writer = s.sorter.Writer()
	for i, part := range parts {
		// A query without rows gives a NULL of the type, even where that is a domain which forbids one.
		null := "(SELECT " + part.Cast("_t") + " FROM unnest('{}'::text[]) AS _t)"
		try := postgres.Statement{SQL: "SELECT pg_catalog.hash_record_extended(ROW(" + null + "), 0)"}
		err := db.Query(ctx, try, func([][]byte) error { return nil })
		if err == nil {
			s.hashed = append(s.hashed, i)
		} else if postgres.Code(err) != postgres.UndefinedFunction {
			return nil, err
		}
	}
	return s, nil
}

func (s *spellings) close() { s.sorter.Close() }

// add copies in a value.
func (s *spellings) add(ctx context.Context, value spelling) error {
	s.waiting = append(s.waiting, spelling{slices.Clone(value.name), slices.Clone(value.texts), value.rank})
	if len(s.waiting) < spellingsAtOnce {
		return nil
	}
	return s.hash(ctx)
}

func (s *spellings) arrays(values []spelling) (arrays *bulk.Arrays, typed []string) {
	arrays = bulk.New(len(values))
	for p, part := range s.parts {
		column := arrays.Column(fmt.Sprint("p", p), bulk.Text, func(i int) []byte { return values[i].text(p) })
		typed = append(typed, part.Cast(column))
	}
	return arrays, typed
}

// hash sorts the values that wait. One that its type refuses is equal to no other.
func (s *spellings) hash(ctx context.Context) error {
	try := func(values []spelling) error {
		arrays, typed := s.arrays(values)
		hashed := []string{"0"}
		for _, part := range s.hashed {
			hashed = append(hashed, typed[part])
		}
		sql := fmt.Sprintf("SELECT _u._i, pg_catalog.hash_record_extended(ROW(%s), 0), pg_catalog.num_nulls(%s) FROM %s",
			strings.Join(hashed, ", "), strings.Join(typed, ", "), arrays.From())
		return bulk.Casting(arrays.Query(ctx, s.db, sql, func(i int, results [][]byte) error {
			key := binary.BigEndian.AppendUint64(nil, xxh3.Hash(results[0]))
			key = append(key, values[i].rank)
			return s.writer.Add(append(key, values[i].name...), values[i].texts)
		}))
	}
	err := bulk.Bisect(s.waiting, try, func(spelling, error) error { return nil })
	s.waiting = s.waiting[:0]
	return err
}

// aliases leads from the name of each value to that of an equal one, which stands for it.
// A value that stands for itself is left out.
func (s *spellings) aliases(ctx context.Context) (map[string][]byte, error) {
	if err := cmp.Or(s.hash(ctx), s.writer.Close()); err != nil {
		return nil, err
	}
	aliases := map[string][]byte{}
	var suspects []spelling
	all := walk(s.sorter)
	for all.more {
		if alike := sameHash(all); len(alike) > 1 {
			suspects = append(suspects, alike...)
		}
		if len(suspects) >= spellingsAtOnce || !all.more && len(suspects) > 0 {
			if err := s.compare(ctx, suspects, aliases); err != nil {
				return nil, err
			}
			suspects = nil
		}
	}
	return aliases, all.err()
}

// sameHash moves past the values that have the next hash, and returns one for each name.
func sameHash(all *walker) (alike []spelling) {
	seen := map[string]bool{}
	for hash := [hashSize]byte(all.Key); all.more && [hashSize]byte(all.Key) == hash; all.advance() {
		if name := all.Key[hashSize+1:]; !seen[string(name)] {
			seen[string(name)] = true
			alike = append(alike, spelling{name: slices.Clone(name), texts: slices.Clone(all.Value)})
		}
	}
	return alike
}

func (s *spellings) compare(ctx context.Context, values []spelling, aliases map[string][]byte) error {
	arrays, typed := s.arrays(values)
	sql := fmt.Sprintf("SELECT _u._i, min(_u._i) OVER (PARTITION BY %s) FROM %s", strings.Join(typed, ", "), arrays.From())
	return arrays.Query(ctx, s.db, sql, func(i int, results [][]byte) error {
		first, err := strconv.Atoi(string(results[0]))
		if err == nil && first != i {
			aliases[string(values[i].name)] = values[first].name
		}
		return err
	})
}
