package compare

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/spool"
)

// reportEvery is how many keys pass between reports of progress.
const reportEvery = 1 << 14

// known is what the scan and changesOnly know of one key.
type known struct {
	scanned bool
	// stored counts the stored rows with the key; digest is one's.
	stored int
	digest [digestSize]byte
	// at is for row.Row.At.
	at []byte
	// applied is the content last applied; zero if none.
	applied [digestSize]byte
}

// merger walks the source's rows, the table's and those last applied, all in key order.
type merger struct {
	*Comparison
	stored, applied *walker
	duplicates      duplicates
	// digestsDecide says that a row whose digest is the stored one's is unchanged.
	digestsDecide bool
	// The server must judge a new row, or a change to a stored one.
	screensInserts, screensUpdates bool
}

// walker is a cursor that stays on its first unused record.
type walker struct {
	*spool.Cursor
	more bool
}

func walk(sorter *spool.Sorter) *walker {
	if sorter == nil {
		return nil
	}
	cursor := sorter.Read()
	return &walker{cursor, cursor.Next()}
}

func (w *walker) advance() { w.more = w.Next() }

func (w *walker) err() error {
	if w == nil {
		return nil
	}
	return w.Err()
}

func (c *Comparison) merge(ctx context.Context, sorted, stored *spool.Sorter) error {
	plan := c.Plan
	m := &merger{
		Comparison: c, stored: walk(stored),
		digestsDecide:  !slices.ContainsFunc(plan.Columns, func(slot *mapping.Slot) bool { return slot.Compared() && slot.Late() }),
		screensInserts: c.mayReject(), screensUpdates: c.mayRejectUpdates(),
	}
	if c.Applied != nil {
		m.applied = walk(c.Applied.sorter)
	}
	source := walk(sorted)
	var key, first []byte
	for keys := 1; source.more; keys++ {
		key, first = append(key[:0], source.Key...), append(first[:0], source.Value...)
		known, err := m.know(key)
		if err != nil {
			return err
		}
		if source.advance(); source.more && bytes.Equal(source.Key, key) {
			err = m.chooseAmong(ctx, key, first, source, known)
		} else {
			err = m.judge(key, first, known)
		}
		if keys%reportEvery == 0 {
			m.flushCounts()
			c.Progress.Advance(reportEvery, reportEvery)
			err = cmp.Or(err, ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	// An error ends a walk early, which must not make the rest of the table look missing.
	if err := cmp.Or(source.err(), m.rank(ctx)); err != nil {
		return err
	}
	_, err := m.know(afterAllKeys)
	return cmp.Or(err, m.stored.err(), m.applied.err())
}

var afterAllKeys = []byte{0xff}

// know moves up to a key. The stored rows that it passes are missing from the source.
func (m *merger) know(key []byte) (k known, err error) {
	for k.scanned = m.stored != nil; k.scanned && m.stored.more; m.stored.advance() {
		order, where := bytes.Compare(m.stored.Key, key), m.stored.Value[digestSize:]
		removable := len(where) > 0 && where[0] == 1
		if order > 0 {
			break
		}
		if removable {
			m.work.Covered++
		}
		if order == 0 {
			k.stored, k.digest = k.stored+1, [digestSize]byte(m.stored.Value)
			if k.at = nil; k.stored == 1 && !m.Plan.KeyIsIndexed {
				k.at = Stored(where[1:]).at()
			}
		} else if removable {
			if err := m.work.Missing.Add(m.stored.Key, where[1:]); err != nil {
				return k, err
			}
		}
	}
	if m.applied != nil {
		k.applied = latestApplied(m.applied, key)
	}
	return k, nil
}

// judge settles a key's one row if it can, and otherwise sends it on.
func (m *merger) judge(key, encoded []byte, k known) error {
	r := &m.decoded
	r.DecodeHead(encoded)
	pending := r.Is(row.Pending)
	fresh := m.TableIsEmpty || len(m.Plan.Key) == 0 || k.scanned && k.stored == 0 && !pending
	switch {
	case r.Is(row.Witness) || m.Tally.Done.Has(r.Position):
		return nil
	case r.Is(row.Unjudged):
		m.counted.Skipped++
		return nil
	case m.applied != nil && bytes.Equal(r.Content, k.applied[:]) && !m.mayBeGone(key, encoded):
		m.counted.Unchanged++
		return nil
	case k.stored == 1 && m.equalByDigest(r, k):
		return m.leave(key, r)
	case fresh:
		row.AddFlags(encoded, row.Fresh)
	case k.at != nil:
		r.Decode(key, encoded)
		r.At = k.at
		m.encoded = r.Append(m.encoded[:0])
		encoded = m.encoded
	}
	inserts := fresh && r.Op != row.Update && !m.screensInserts
	updates := k.stored == 1 && r.Op != row.Insert && !m.screensUpdates
	deletes := !k.scanned && !fresh && m.Plan.IsPlainDelete(r, key)
	if deletes || (inserts || updates) && !r.Op.Removes() {
		return m.route(key, encoded, r.Op)
	}
	return m.unscreened.Add(key, encoded)
}

// mayBeGone reports whether a row may have been removed since it was applied. Until it is
// written, a row may go by a stand-in for its key, and a removal is noted under the real one.
func (m *merger) mayBeGone(key, encoded []byte) bool {
	if !mapping.HasGaps(key) || m.Plan.Missing == nil && !m.Plan.May(row.Delete, row.Merge) {
		return false
	}
	r := &m.decoded
	r.Decode(key, encoded)
	return m.Plan.IsNew(r) || !m.Plan.KeyKnown(r)
}

func (m *merger) equalByDigest(r *row.Row, k known) bool {
	resets := func(column *catalog.Column) bool { return m.Plan.Slot(column) == nil && m.Plan.Resets(column) }
	return m.digestsDecide && !r.Op.Removes() && bytes.Equal(r.Digest, k.digest[:]) &&
		(r.Op != row.Replace || !slices.ContainsFunc(m.Plan.Table.Columns, resets))
}
