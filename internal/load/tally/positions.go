package tally

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// Positions is a set of rows' positions, at one bit for each row of the source.
type Positions struct{ words []uint64 }

// Has reports whether a position is in the set.
func (p *Positions) Has(position uint32) bool {
	return int(position/64) < len(p.words) && p.words[position/64]&(1<<(position%64)) != 0
}

// Add puts a position in the set.
func (p *Positions) Add(position uint32) {
	for int(position/64) >= len(p.words) {
		p.words = append(p.words, 0)
	}
	p.words[position/64] |= 1 << (position % 64)
}

// Remove takes a position out of the set.
func (p *Positions) Remove(position uint32) {
	if p.Has(position) {
		p.words[position/64] &^= 1 << (position % 64)
	}
}

// All yields the positions in ascending order.
func (p *Positions) All(yield func(uint32) bool) {
	for i, word := range p.words {
		for ; word != 0; word &= word - 1 {
			if !yield(uint32(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// Packed returns the set as the ledger stores it.
func (p *Positions) Packed() []byte {
	stretches := packer{packed: []byte{}}
	var start, end uint64
	for position := range p.All {
		if uint64(position) != end {
			stretches.add(start, end)
			start = uint64(position)
		}
		end = uint64(position) + 1
	}
	stretches.add(start, end)
	return stretches.packed
}

// Len counts the positions.
func (p *Positions) Len() (n int64) {
	for _, word := range p.words {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// The ledger stores positions as ascending stretches. Each is a varint of twice
// its distance from the end of the one before, plus one if a varint of its
// length follows; otherwise its length is 1.
type packer struct {
	packed []byte
	end    uint64
}

func (p *packer) add(start, end uint64) {
	gap := (start - p.end) * 2
	switch end - start {
	case 0:
		return
	case 1:
		p.packed = binary.AppendUvarint(p.packed, gap)
	default:
		p.packed = binary.AppendUvarint(binary.AppendUvarint(p.packed, gap+1), end-start)
	}
	p.end = end
}

// Pack returns distinct positions as the ledger stores them. It reorders them.
func Pack(positions []uint32) []byte {
	slices.Sort(positions)
	p := packer{packed: []byte{}}
	for len(positions) > 0 {
		length := 1
		for length < len(positions) && positions[length] == positions[0]+uint32(length) {
			length++
		}
		p.add(uint64(positions[0]), uint64(positions[0])+uint64(length))
		positions = positions[length:]
	}
	return p.packed
}

// PackAllBut is Pack of the positions below total, apart from some in ascending order.
func PackAllBut(total int64, except []uint32) []byte {
	p := packer{packed: []byte{}}
	var start uint64
	for _, position := range except {
		p.add(start, uint64(position))
		start = uint64(position) + 1
	}
	p.add(start, uint64(total))
	return p.packed
}

var errDamaged = errors.New("a checkpoint in the ledger is damaged, or two of them list the same row")

// Unpack adds packed positions, none of which may be in the set already.
func (p *Positions) Unpack(packed []byte) error {
	var end uint64
	next := func() (n uint64, ok bool) {
		n, size := binary.Uvarint(packed)
		packed = packed[max(size, 0):]
		return n, size > 0 && n <= 1<<33
	}
	for len(packed) > 0 {
		head, ok := next()
		length := uint64(1)
		if ok && head%2 == 1 {
			length, ok = next()
		}
		start := end + head/2
		end = start + length
		if !ok || end > 1<<32 {
			return errDamaged
		}
		p.words = append(p.words, make([]uint64, max(0, int(end+63)/64-len(p.words)))...)
		for position := start; position < end; position++ {
			if p.Has(uint32(position)) {
				return errDamaged
			}
			p.words[position/64] |= 1 << (position % 64)
		}
	}
	return nil
}
