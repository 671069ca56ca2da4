package assemble

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// A delete may have to wait until the other rows are written. No search must find its row meanwhile:
// a row that took it for its parent would go with it, or keep it from going.
// Which rows go is sure only once all is written. If a search has guessed wrong, all is written again.

// withdrawals is what the searches take for granted about stored rows, by the hashes of the links to them.
type withdrawals map[[16]byte]*withdrawal

type withdrawal struct {
	hidden bool
	// stays says that it was hidden in vain, and so is never hidden again.
	stays bool
	// key and watch find the row. They are set once a search has come upon it.
	key   [][]byte
	watch *mapping.Watch
}

func (all withdrawals) of(hash [16]byte) *withdrawal {
	if all[hash] == nil {
		all[hash] = new(withdrawal)
	}
	return all[hash]
}

// Withdraw hides the stored rows of such deletes from the searches that follow. Only one thread may assemble from then on.
func (b *Batch) Withdraw(ctx context.Context, db *postgres.DB, deletes []*row.Row) error {
	b.db, b.pass = db, Final
	drafts := make([]*draft, len(deletes))
	for i, r := range deletes {
		drafts[i] = &draft{Row: *r}
	}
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
					stored := b.withdrawn.of(link.Hash)
					stored.hidden = !stored.stays
				}
			}
		}
	}
	return nil
}

// Review follows a write. It reports whether a search has passed over a row that is still there, or found one that is gone.
// The write is then void, and the searches of the next know better.
func (c *Assembler) Review(ctx context.Context, db *postgres.DB) (again bool, _ error) {
	met := map[*mapping.Watch][]*withdrawal{}
	for _, stored := range c.withdrawn {
		if stored.watch != nil && !stored.stays {
			met[stored.watch] = append(met[stored.watch], stored)
		}
	}
	for watch, rows := range met {
		anywhere := watch.Own.Query
		anywhere.Where = ""
		probes := make([]*lookup.Probe, len(rows))
		for i, stored := range rows {
			probes[i] = &lookup.Probe{Values: stored.key, Key: anywhere.AppendKey(nil, stored.key)}
		}
		if err := lookup.NewFinder(&anywhere, nil).FindNow(ctx, db, probes); err != nil {
			return false, err
		}
		for i, stored := range rows {
			if isThere := probes[i].Result != nil; isThere == stored.hidden {
				*stored = withdrawal{hidden: !isThere, stays: isThere}
				again = true
			}
		}
	}
	return again, nil
}

// overlook takes out of the results of the seeker's probes the hidden rows, and a root's own.
func (b *Batch) overlook(ctx context.Context, search *mapping.Search, drafts []*draft) error {
	hasRoots := slices.ContainsFunc(drafts, func(d *draft) bool { return d.rootOf == search })
	if len(b.withdrawn) == 0 && !hasRoots || search.Provider == nil || search.Provider.Watch == nil {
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
		if d.rootOf == search && owns[i].Result != nil {
			own = w.hash(owns[i].Result.Texts(nil))
		}
		b.seeker.probes[i].Result = w.visible(found[i].Result, own)
	}
	return err
}

// visible turns a result of Found into one of the search, without the hidden rows and one more.
func (w watcher) visible(found lookup.Result, except [16]byte) (visible lookup.Result) {
	for texts := range slices.Chunk(found.Texts(nil), len(w.Found.Select)) {
		if hash := w.hash(texts); hash != except && !w.meet(hash, texts[:w.Identity]) {
			visible = visible.With(texts[w.Identity:])
		}
	}
	return visible
}

// meet notes that a search has come upon a stored row, and reports whether that is hidden.
func (w watcher) meet(hash [16]byte, key [][]byte) (hidden bool) {
	mayGo := w.withdrawn[hash] != nil || len(w.withdrawn) > 0 && w.Plan.Cascades()
	if !mayGo {
		return false
	}
	stored := w.withdrawn.of(hash)
	if stored.watch == nil {
		stored.watch = w.Watch
		for i, slot := range w.Plan.Key.Slots {
			value, _, _ := slot.Parse(nil, key[i])
			stored.key = append(stored.key, value)
		}
	}
	return stored.hidden
}
