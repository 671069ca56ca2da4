package compare

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/work"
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
	digest [work.DigestSize]byte
	// outside holds the digests of the stored rows with the key that target.where leaves out.
	outside [][work.DigestSize]byte
	// at is for row.Row.At.
	at []byte
	// applied is the content last applied; zero if none.
	applied [work.DigestSize]byte
}

// merger walks the source's rows, the table's and those last applied, all in key order.
type merger struct {
	*comparison
	stored, applied *walker
	duplicates      duplicates
	digestOf        func(*row.Row) []byte
	// The server must judge a new row, or a change to a stored one.
	screensInserts, screensUpdates bool
	// A row of the source, or a missing row, has a NULL in its key that matches nothing.
	sourceHasNull, missingHasNull bool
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

func (c *comparison) merge(ctx context.Context, sorted, stored *spool.Sorter) error {
	m := &merger{
		comparison: c, stored: walk(stored),
		digestOf:       decidingDigest(c.Plan),
		screensInserts: c.mayReject(), screensUpdates: c.mayRejectUpdates(),
	}
	if c.Applied != nil {
		m.applied = walk(c.Applied.sorter)
	}
	source := walk(sorted)
	var key, first []byte
	for keys := 1; source.more; keys++ {
		key, first = append(key[:0], source.Key...), append(first[:0], source.Value...)
		m.noteNull(key, first)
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
	c.result.NullKeys = c.result.NullKeys || m.sourceHasNull && m.missingHasNull
	return cmp.Or(err, m.stored.err(), m.applied.err())
}

var afterAllKeys = []byte{0xff}

// know moves up to a key. The stored rows that it passes are missing from the source.
func (m *merger) know(key []byte) (k known, err error) {
	k.scanned = m.stored != nil
	for ; k.scanned && m.stored.more; m.stored.advance() {
		order := bytes.Compare(m.stored.Key, key)
		if order > 0 {
			break
		}
		stored := scanned(m.stored.Value)
		switch {
		case order == 0:
			k.add(stored, m.Plan.Key.Indexed)
		case stored.removable():
			m.missingHasNull = m.missingHasNull || mapping.HasGaps(m.stored.Key)
			m.encoded = m.missingRow(m.stored.Key, string(stored.place()), stored.keyValues()).Append(m.encoded[:0])
			if err := m.filer.Add(m.stored.Key, m.encoded, 0, false); err != nil {
				return k, err
			}
		}
	}
	if m.applied != nil {
		k.applied = latestApplied(m.applied, key)
	}
	return k, nil
}

func (k *known) add(stored scanned, indexed bool) {
	if !stored.matchable() {
		k.outside = append(k.outside, stored.digest())
		return
	}
	k.stored++
	k.digest = stored.digest()
	k.at = nil
	if k.stored == 1 && !indexed {
		k.at = stored.place()
	}
}

func (m *merger) noteNull(key, encoded []byte) {
	if m.scansForMissing() && !m.Plan.Key.NullsMatch && mapping.HasGaps(key) {
		m.decoded.Decode(key, encoded)
		m.sourceHasNull = m.sourceHasNull || m.Plan.Key.IsNew(&m.decoded) && m.decoded.Omit == nil
	}
}

// judge settles a key's one row if it can, and otherwise sends it on.
func (m *merger) judge(key, encoded []byte, k known) error {
	r := &m.decoded
	r.DecodeHead(encoded)
	pending := r.Is(row.Pending)
	fresh := m.TableIsEmpty || len(m.Plan.Key.Slots) == 0 || k.scanned && k.stored == 0 && !pending
	switch {
	case r.Is(row.KeyOnly) || m.Tally.Done.Has(r.Position):
		return nil
	case r.Is(row.Unjudged):
		m.Tally.Skip(row.SkipUnjudged, 1)
		return nil
	case m.applied != nil && bytes.Equal(r.Remembered(), k.applied[:]) && !m.mayBeGone(key, encoded):
		m.counted.Unchanged++
		m.Tally.LeaveParts(r.Parts)
		return nil
	case m.ReadsAsBefore && bytes.Equal(r.Content, k.applied[:]) && !m.mayBeGone(key, encoded):
		return m.leave(key, r) // Ledger format 1 kept no reading. The entry gets one now.
	case k.stored == 1 && m.equalByDigest(r, k.digest):
		return m.leave(key, r)
	case k.stored == 0 && m.Plan.Key.SuppliesWhere && m.equalByDigest(r, k.outside...):
		return m.leave(key, r) // No key can match this row, and yet it is stored already.
	case k.stored == 0 && m.Plan.Key.SuppliesWhere && r.Parts.Differ() && !r.Op.Removes() && isAmong(r.Digest, k.outside):
		r.Decode(key, encoded)
		r.Reasons = append(r.Reasons, m.Plan.Key.About(r,
			`is stored outside target.where, so its children cannot be compared: skip the object by a rule, or set where: "true"`))
		return m.Tally.Note(r)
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
	deletes := !k.scanned && !fresh && r.Op == row.Delete && m.Strategy.Allows(strategy.BlindDelete)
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
	return m.Plan.Key.IsNew(r) || !m.Plan.Key.Known(r)
}

func (m *merger) equalByDigest(r *row.Row, stored ...[work.DigestSize]byte) bool {
	return isAmong(m.digestOf(r), stored)
}

func isAmong(digest []byte, stored [][work.DigestSize]byte) bool {
	return digest != nil && slices.Contains(stored, [work.DigestSize]byte(digest))
}

// decidingDigest returns a function for the digest that shows a row to be unchanged, if the stored row has it. nil is none.
func decidingDigest(plan *mapping.Plan) func(*row.Row) []byte {
	computesLate := slices.ContainsFunc(plan.Columns, func(slot *mapping.Slot) bool { return slot.Compared() && slot.Late() })
	resetsOthers := slices.ContainsFunc(plan.Table.Columns, func(column *catalog.Column) bool {
		return plan.Slot(column) == nil && plan.Resets(column)
	})
	return func(r *row.Row) []byte {
		if computesLate || plan.ChangesItself || r.Op.Removes() || r.Parts.Differ() || r.Op == row.Replace && resetsOthers {
			return nil
		}
		return r.Digest
	}
}
