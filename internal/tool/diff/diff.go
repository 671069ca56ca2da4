// Package diff finds the new, changed and removed records of two sources, in
// bounded memory: it sorts digests, then reads the records that differ again.
package diff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"path"
	"slices"

	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/spelling"
	"longshore.dev/longshore/internal/spool"
)

// OperationField is the field that Options.Removed adds.
const OperationField = "operation"

const sortMemory = 32 << 20

// Options says how records are compared, and where those that differ go.
type Options struct {
	Key []string
	// IgnoreFields are globs for fields whose changes do not count.
	IgnoreFields []string
	Removed      bool
	// Output's fields and delimiter are filled in from the new source.
	Output sink.Options
}

// Counts are of records. Those that share a key are new, changed or unchanged together.
type Counts struct{ New, Changed, Removed, Unchanged int64 }

// The sides, in the order in which their records are written.
const (
	newSide byte = iota
	oldSide
)

// A digest's sort key is the hash of the record's key, then its place: its side and its number.
const hashSize = 16

type comparison struct {
	Options
	// fields are those of the first new file.
	fields []string
	// key and compared are positions in fields.
	key, compared []int
	counts        Counts
}

// Write writes the records that differ.
func Write(ctx context.Context, before, after source.Files, options Options) (Counts, error) {
	c := &comparison{Options: options}
	if err := c.describe(ctx, after[0]); err != nil {
		return Counts{}, err
	}
	out, err := sink.Create(ctx, c.Output)
	if err != nil {
		return Counts{}, err
	}
	defer out.Close()

	digests := spool.NewSorter("", sortMemory)
	picks := spool.NewSorter("", sortMemory)
	defer digests.Close()
	defer picks.Close()
	sides := [2]source.Files{newSide: after, oldSide: before}
	for side, files := range sides {
		if err := c.digest(ctx, files, byte(side), digests.Writer()); err != nil {
			return Counts{}, err
		}
	}
	if err := c.pick(digests, picks.Writer()); err != nil {
		return Counts{}, err
	}
	if err := c.copyPicks(ctx, sides, picks.Read(), out); err != nil {
		return Counts{}, err
	}
	return c.counts, out.Commit(ctx)
}

func (c *comparison) ignores(field string) bool {
	return slices.ContainsFunc(c.IgnoreFields, func(glob string) bool {
		matches, _ := path.Match(glob, field)
		folded, _ := path.Match(spelling.Fold(glob), spelling.Fold(field))
		return matches || folded
	})
}

func (c *comparison) describe(ctx context.Context, first *source.File) error {
	r, err := first.Read(ctx, source.Expected{Names: c.Key})
	if err != nil {
		return err
	}
	defer r.Close()
	c.fields = r.Fields()
	c.Output.Layout.Delimiter = r.Layout().Delimiter
	positions := positionsOf(c.fields)
	for _, name := range c.Key {
		at, found := positions[spelling.Fold(name)]
		if !found {
			return fault.New(fault.ColumnNotFound, "%s has no field %q for --key",
				first.Name, name).WithDetail("Its fields are %q.", c.fields)
		}
		c.key = append(c.key, at)
	}
	if c.Removed {
		if _, taken := positions[OperationField]; taken {
			return fault.New(fault.InvalidSpec, "%s already has the field %q that --removed adds", first.Name, OperationField)
		}
		c.Output.Fields = []sink.Field{{Name: OperationField}}
	}
	for i, name := range c.fields {
		c.Output.Fields = append(c.Output.Fields, sink.Field{Name: name})
		if slices.Contains(c.key, i) || !c.ignores(name) {
			c.compared = append(c.compared, i)
		}
	}
	return nil
}

func (c *comparison) digest(ctx context.Context, files source.Files, side byte, digests *spool.Writer) error {
	var text, key, value []byte
	in := c.records(ctx, files)
	defer in.close()
	hash := func(dst []byte, fields []int) []byte {
		text = text[:0]
		for _, field := range fields {
			if cell, kind := in.block.Cell(in.record, in.positions[field]); kind.Empty() {
				text = append(text, 0)
			} else {
				text = append(binary.AppendUvarint(text, uint64(len(cell))+1), cell...)
			}
		}
		sum := xxh3.Hash128(text).Bytes()
		return append(dst, sum[:]...)
	}
	for in.next() {
		key = binary.BigEndian.AppendUint64(append(hash(key[:0], c.key), side), in.count)
		value = hash(value[:0], c.compared)
		if err := digests.Add(key, value); err != nil {
			return err
		}
	}
	return cmp.Or(in.err, digests.Close())
}

// pick notes the place of each record to write. One cursor judges the records
// of a key and a second follows it, so that no key's records need fit in memory.
func (c *comparison) pick(digests *spool.Sorter, picks *spool.Writer) error {
	ahead := digests.Read()
	behind := digests.Read()
	for more := ahead.Next(); more; {
		var counts [2]int64
		var chains [2][2 * hashSize]byte
		for key := [hashSize]byte(ahead.Key); more && bytes.HasPrefix(ahead.Key, key[:]); more = ahead.Next() {
			side := ahead.Key[hashSize]
			copy(chains[side][hashSize:], ahead.Value)
			sum := xxh3.Hash128(chains[side][:]).Bytes()
			copy(chains[side][:], sum[:])
			counts[side]++
		}
		var wanted [2]bool
		switch {
		case counts[newSide] == 0:
			c.counts.Removed += counts[oldSide]
			wanted[oldSide] = c.Removed
		case counts[oldSide] == 0:
			c.counts.New += counts[newSide]
			wanted[newSide] = true
		case chains[oldSide] != chains[newSide]:
			c.counts.Changed += counts[newSide]
			wanted[newSide] = true
		default:
			c.counts.Unchanged += counts[newSide]
		}
		for n := counts[oldSide] + counts[newSide]; n > 0 && behind.Next(); n-- {
			if place := behind.Key[hashSize:]; wanted[place[0]] {
				if err := picks.Add(place, nil); err != nil {
					return err
				}
			}
		}
	}
	return cmp.Or(ahead.Err(), behind.Err(), picks.Close())
}

func (c *comparison) copyPicks(ctx context.Context, sides [2]source.Files, picks *spool.Cursor, out *sink.File) error {
	readers := [2]*records{c.records(ctx, sides[0]), c.records(ctx, sides[1])}
	defer readers[0].close()
	defer readers[1].close()
	operations := [2]string{newSide: "Upsert", oldSide: "Delete"}
	var cells [][]byte
	var kinds []source.Kind
	for picks.Next() {
		side := picks.Key[0]
		number := binary.BigEndian.Uint64(picks.Key[1:])
		in := readers[side]
		for in.count < number {
			if !in.next() {
				return cmp.Or(in.err, io.ErrUnexpectedEOF)
			}
		}
		cells = cells[:0]
		kinds = kinds[:0]
		if c.Removed {
			cells = append(cells, []byte(operations[side]))
			kinds = append(kinds, source.Text)
		}
		original := in.block.Original(in.record)
		originalKinds := in.block.OriginalKinds(in.record)
		for _, at := range in.positions {
			if at < 0 {
				cells = append(cells, nil)
				kinds = append(kinds, source.Null)
			} else {
				cells = append(cells, original[at])
				kinds = append(kinds, originalKinds[at])
			}
		}
		if err := out.WriteRecord(cells, kinds); err != nil {
			return err
		}
	}
	return picks.Err()
}
