package assemble

import (
	"bytes"
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// A delete may have to wait until the other rows are written. No search must find its row meanwhile:
// a row that took it for its parent would go with it, or keep it from going.

// withdrawals is what has become of such rows.
type withdrawals struct {
	// deletes hold just their keys.
	deletes []*draft
	// standings are by the hashes of the links to the stored rows.
	standings map[[16]byte]standing
}

type standing uint8

const (
	hidden standing = iota + 1
	// overlooked: it is hidden, and a search would have found it.
	overlooked
	// restored: its delete was refused, so it is hidden no more.
	restored
)

// Withdraw hides the stored rows of such deletes from the searches that follow. Only one thread may assemble from then on.
func (b *Batch) Withdraw(ctx context.Context, db *postgres.DB, deletes []*row.Row) error {
	if !b.Plan.Lookups.SeekSource() {
		return nil
	}
	drafts := make([]*draft, len(deletes))
	for i, r := range deletes {
		drafts[i] = &draft{Row: row.Row{Values: make([][]byte, len(r.Values))}}
		for _, slot := range b.Plan.Key.Slots {
			drafts[i].Values[slot.Index] = bytes.Clone(r.Values[slot.Index])
		}
	}
	b.withdrawn.deletes = append(b.withdrawn.deletes, drafts...)
	return b.eachStored(ctx, db, drafts, func(hash [16]byte) {
		b.withdrawn.standings[hash] = max(hidden, b.withdrawn.standings[hash])
	})
}

// Restore follows a write. It reports whether a search has overlooked a row that is still there. The write is then void.
func (b *Batch) Restore(ctx context.Context, db *postgres.DB) (again bool, err error) {
	deletes := b.withdrawn.deletes
	b.withdrawn.deletes = nil
	err = b.eachStored(ctx, db, deletes, func(hash [16]byte) {
		if b.withdrawn.standings[hash] == overlooked {
			b.withdrawn.standings[hash] = restored
			again = true
		}
	})
	return again, err
}

// eachStored visits the links to the drafts' stored rows.
func (b *Batch) eachStored(ctx context.Context, db *postgres.DB, drafts []*draft, visit func(hash [16]byte)) error {
	b.db, b.pass = db, Final
	for _, found := range b.Plan.Lookups {
		for _, search := range found.Searches {
			if search.Provider == nil || search.Provider.Watch == nil {
				continue
			}
			w := watcher{b, search, search.Provider.Watch}
			owns, err := w.storedRows(ctx, drafts)
			if err != nil {
				return err
			}
			for _, own := range owns {
				for _, link := range w.links(row.Provides, w.Own, own.Result) {
					visit(link.Hash)
				}
			}
		}
	}
	return nil
}

// overlook takes out of the results of the seeker's probes the hidden rows, and a root's own.
func (b *Batch) overlook(ctx context.Context, search *mapping.Search, drafts []*draft) error {
	hasRoots := slices.ContainsFunc(drafts, func(d *draft) bool { return d.isRoot })
	if len(b.withdrawn.standings) == 0 && !hasRoots || search.Provider == nil || search.Provider.Watch == nil {
		return nil
	}
	w := watcher{b, search, search.Provider.Watch}
	sought := make([][][]byte, len(drafts))
	for i := range drafts {
		if probe := &b.seeker.probes[i]; probe.Result != nil {
			sought[i] = probe.Values
		}
	}
	found, err := w.ask(ctx, w.Found, sought)
	if err != nil {
		return err
	}
	owns := make([]lookup.Probe, len(drafts))
	if hasRoots {
		owns, err = w.storedRows(ctx, drafts)
	}
	for i, d := range drafts {
		var own [16]byte
		if d.isRoot && owns[i].Result != nil {
			own = w.hash(owns[i].Result.Texts(nil))
		}
		b.seeker.probes[i].Result = w.visible(found[i].Result, own)
	}
	return err
}

// visible turns a result of Found into one of the search, without the hidden rows and one more.
func (w watcher) visible(found lookup.Result, except [16]byte) (visible lookup.Result) {
	for texts := range slices.Chunk(found.Texts(nil), len(w.Found.Select)) {
		switch hash := w.hash(texts); {
		case hash == except:
		case w.withdrawn.standings[hash] == hidden, w.withdrawn.standings[hash] == overlooked:
			w.withdrawn.standings[hash] = overlooked
		default:
			visible = visible.With(texts[w.Identity:])
		}
	}
	return visible
}
