// Package voucher knows rows by their content, where applying one twice would do harm:
// a row that no key can match, and any row of a mapping whose SQL reads old.
package voucher

import (
	"iter"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spelling"
	"longshore.dev/longshore/internal/spool"
)

const (
	digestSize = 16
	// blockRows is how many digests are read from the disk at once, and pageSize how many bytes go in one row of the ledger.
	blockRows = 64
	pageSize  = 1 << 20
)

// digest is of a row's cells. It is zero for a row that may safely be applied again. The lowest bit of its first byte is keyed.
type digest [digestSize]byte

// keyed marks a row that has a key. Equal rows with a key are one row, and equal rows without are several.
const keyed = 1

// Digests holds the digest of each row of a source, by position, on the scratch disk. It is safe for concurrent use.
type Digests struct {
	// fields are in the order of their names, so that a file with its columns moved has the same digests.
	fields []field
	array  *spool.Array
}

type field struct {
	index int
	name  string
}

// NewDigests returns digests of those of the named fields that count.
func NewDigests(scratch string, names []string, counts func(field int) bool) *Digests {
	d := &Digests{array: spool.NewArray(scratch)}
	for index, name := range names {
		if counts(index) {
			d.fields = append(d.fields, field{index, spelling.Fold(name)})
		}
	}
	slices.SortStableFunc(d.fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return d
}

// Close frees the scratch space.
func (d *Digests) Close() { d.array.Close() }

// IsEmpty reports whether all rows so far may safely be applied again.
func (d *Digests) IsEmpty() bool { return d.array.IsEmpty() }

// Fields identifies the fields that count. Digests of other fields say nothing about these.
func (d *Digests) Fields() string {
	names := make([]string, len(d.fields))
	for i, f := range d.fields {
		names[i] = f.name
	}
	return v1alpha1.Fingerprint(names)
}

// Note takes records that follow each other. isNew says which of them can match no stored row, and readsOld that all count.
func (d *Digests) Note(records []row.Record, isNew func(i int) bool, readsOld bool) error {
	var digests, cells []byte
	for i, record := range records {
		hasKey := !isNew(i)
		if hasKey && !readsOld || len(record.Cells) == 0 {
			continue
		}
		if digests == nil {
			digests = make([]byte, len(records)*digestSize)
		}
		cells = cells[:0]
		for _, f := range d.fields {
			cells = row.AppendField(cells, record.Cells[f.index].SQL())
		}
		sum := xxh3.Hash128(cells).Bytes()
		sum[0] &^= keyed
		if hasKey {
			sum[0] |= keyed
		}
		copy(digests[i*digestSize:], sum[:])
	}
	if digests == nil {
		return nil
	}
	return d.array.Write(digests, int64(records[0].Position)*digestSize)
}

// each visits those of the positions that have a digest. It is quickest if they ascend.
func (d *Digests) each(positions iter.Seq[uint32], visit func(uint32, digest) error) error {
	if d.IsEmpty() {
		return nil
	}
	block := make([]byte, blockRows*digestSize)
	loaded := int64(-1)
	for position := range positions {
		if number := int64(position / blockRows); number != loaded {
			if err := d.array.Read(block, number*int64(len(block))); err != nil {
				return err
			}
			loaded = number
		}
		sum := digest(block[position%blockRows*digestSize:])
		if sum == (digest{}) {
			continue
		}
		if err := visit(position, sum); err != nil {
			return err
		}
	}
	return nil
}

// Page returns the digests of one chunk's rows, as the ledger keeps them.
func (d *Digests) Page(positions []uint32) (page []byte, err error) {
	err = d.each(slices.Values(positions), func(_ uint32, sum digest) error {
		page = append(page, sum[:]...)
		return nil
	})
	return page, err
}

// Pages is Page for any number of rows. Each page is good until the next.
func (d *Digests) Pages(positions iter.Seq[uint32], save func(page []byte) error) error {
	var page []byte
	err := d.each(positions, func(_ uint32, sum digest) error {
		page = append(page, sum[:]...)
		if len(page) < pageSize {
			return nil
		}
		full := page
		page = page[:0]
		return save(full)
	})
	if err != nil {
		return err
	}
	return save(page)
}
