package compare

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sieve"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/spool"
)

// pageSize is about how many bytes of entries the ledger keeps in one row.
const pageSize = 1 << 20

// Applied is, for changesOnly, the content that a step last applied under each key.
type Applied struct {
	// Claim is nil for a step whose earlier work no longer counts.
	Claim *ledger.Claim
	// Alone says that nothing else is adding to the step's pages, so they may be rewritten.
	Alone bool

	// entries holds, under each key, a digest and the number of its page. They are in sorter once the source is checked.
	entries *sieve.Sieve
	sorter  *spool.Sorter
	count   int64
}

// load reads the step's pages.
func (a *Applied) load(ctx context.Context, into *sieve.Sieve) error {
	a.entries = into
	if a.Claim == nil {
		return nil
	}
	out := into.Writer()
	defer out.Close()
	var entry []byte
	return a.Claim.Applied().Each(ctx, func(number int64, page []byte) error {
		for ; len(page) > 0; a.count++ {
			key, rest := row.CutField(page)
			var content []byte
			content, page = row.CutField(rest)
			entry = binary.BigEndian.AppendUint64(append(entry[:0], content...), uint64(number))
			if err := out.Add(key, entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// sort makes the entries ready for a source of so many rows. It rewrites the pages when most of their entries are outdated.
func (a *Applied) sort(ctx context.Context, scratch string, rows int64) (err error) {
	if a.entries == nil {
		if err := a.load(ctx, sieve.New(scratch)); err != nil {
			return err
		}
	}
	mayBeOutdated := a.Alone && a.count > 2*rows
	if a.sorter, err = a.entries.Sort(sortBudget, mayBeOutdated); err != nil || !mayBeOutdated {
		return err
	}
	return a.compact(ctx, a.Claim, scratch)
}

func (a *Applied) compact(ctx context.Context, claim *ledger.Claim, scratch string) error {
	latest := spool.NewLog(scratch)
	defer latest.Close()
	all := walk(a.sorter)
	var key []byte
	for all.more {
		key = append(key[:0], all.Key...)
		if content := latestApplied(all, key); content != [work.DigestSize]byte{} {
			if err := latest.Add(key, content[:]); err != nil {
				return err
			}
		}
	}
	if all.err() != nil || a.count <= 2*latest.Len() {
		return all.err()
	}
	return claim.Tx(ctx, func(tx pgx.Tx) error {
		if err := claim.Applied().Forget(ctx, tx); err != nil {
			return err
		}
		return SaveApplied(ctx, tx, claim, latest)
	})
}

// SaveApplied adds a log of keys and contents to the step's pages.
func SaveApplied(ctx context.Context, tx pgx.Tx, claim *ledger.Claim, log *spool.Log) error {
	var page []byte
	entries := log.Read()
	for entries.Next() {
		page = work.AppendApplied(page, entries.Key, entries.Value)
		if len(page) >= pageSize {
			if err := claim.Applied().Add(ctx, tx, page); err != nil {
				return err
			}
			page = page[:0]
		}
	}
	return cmp.Or(entries.Err(), claim.Applied().Add(ctx, tx, page))
}

// latestApplied moves past a key's entries, and returns the content of the latest.
func latestApplied(entries *walker, key []byte) (content [work.DigestSize]byte) {
	var latest uint64
	for ; entries.more && bytes.Compare(entries.Key, key) <= 0; entries.advance() {
		if page := binary.BigEndian.Uint64(entries.Value[work.DigestSize:]); page > latest && bytes.Equal(entries.Key, key) {
			latest, content = page, [work.DigestSize]byte(entries.Value)
		}
	}
	return content
}

// Close frees the scratch space.
func (a *Applied) Close() {
	a.entries.Close()
	if a.sorter != nil {
		a.sorter.Close()
	}
}
