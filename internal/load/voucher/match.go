package voucher

import (
	"cmp"
	"encoding/binary"
	"slices"

	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/spool"
)

const sortBudget = 12 << 20

// Match is the rows that a source shares with the vouchers of an earlier run.
type Match struct {
	// Run is the ID of the run with which it shares most, or 0 if it shares nothing.
	Run int64
	// Shared is the source's rows that the run has applied. Lacking counts the applied rows that the source does not have.
	Shared  tally.Positions
	Lacking int64
}

// Pages hands over vouchers, each page with its run's ID.
type Pages func(each func(run int64, page []byte) error) error

// In the sorter, a digest's vouchers come before its rows. A run's ID, or a row's position, follows.
const (
	ofVoucher = iota
	ofRow
)

// Match sets the source's rows, of which there are so many, against vouchers. Each voucher stands for one row.
func (d *Digests) Match(scratch string, rows int64, vouchers Pages) (match Match, err error) {
	sorter := spool.NewSorter(scratch, sortBudget)
	defer sorter.Close()
	if err := d.sort(sorter, rows, vouchers); err != nil {
		return match, err
	}
	shared := map[int64]int64{}
	if _, err := pair(sorter, 0, func(run int64, _ uint32) { shared[run]++ }); err != nil {
		return match, err
	}
	for run, count := range shared {
		if cmp.Or(cmp.Compare(count, shared[match.Run]), cmp.Compare(run, match.Run)) > 0 {
			match.Run = run
		}
	}
	if match.Run != 0 {
		match.Lacking, err = pair(sorter, match.Run, func(_ int64, position uint32) { match.Shared.Add(position) })
	}
	return match, err
}

func (d *Digests) sort(sorter *spool.Sorter, rows int64, vouchers Pages) error {
	writer := sorter.Writer()
	var key []byte
	add := func(sum []byte, kind byte, number uint64) error {
		key = append(append(key[:0], sum...), kind)
		key = binary.BigEndian.AppendUint64(key, number)
		return writer.Add(key, nil)
	}
	err := vouchers(func(run int64, page []byte) error {
		for sum := range slices.Chunk(page, digestSize) {
			if err := add(sum, ofVoucher, uint64(run)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	all := func(yield func(uint32) bool) {
		for position := range uint32(rows) {
			if !yield(position) {
				return
			}
		}
	}
	err = d.each(all, func(position uint32, sum digest) error { return add(sum[:], ofRow, uint64(position)) })
	return cmp.Or(err, writer.Close())
}

// pair visits each row that has a voucher of a run, or of any if only is 0. It counts the vouchers that have no row.
func pair(sorter *spool.Sorter, only int64, visit func(run int64, position uint32)) (unpaired int64, err error) {
	var current digest
	// unused counts, for each run that has applied the current digest, the vouchers that no row has taken yet.
	unused := map[int64]int64{}
	entries := sorter.Read()
	for entries.Next() {
		if sum := digest(entries.Key); sum != current {
			current = sum
			clear(unused)
		}
		number := int64(binary.BigEndian.Uint64(entries.Key[digestSize+1:]))
		if entries.Key[digestSize] == ofVoucher {
			if only == 0 || number == only {
				unused[number]++
				unpaired++
			}
			continue
		}
		for run, left := range unused {
			if left > 0 {
				unused[run]--
				unpaired--
			}
			if left > 0 || current[0]&keyed != 0 {
				visit(run, uint32(number))
			}
		}
	}
	return unpaired, entries.Err()
}
