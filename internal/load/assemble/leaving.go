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

// Withdraw hides the stored rows of such deletes from the searches that follow. Only one thread may call it, and no other may assemble then.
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
					b.leaving[link.Hash] = true
				}
			}
		}
	}
	return nil
}

// overlookLeaving takes those rows out of the results of the seeker's probes.
func (b *Batch) overlookLeaving(ctx context.Context, search *mapping.Search) error {
	if len(b.leaving) == 0 || search.Provider == nil || search.Provider.Watch == nil {
		return nil
	}
	w := watcher{b, search, search.Provider.Watch}
	probes := b.seeker.asked
	sought := make([][][]byte, len(probes))
	for i, probe := range probes {
		sought[i] = probe.Values
	}
	found, err := w.ask(ctx, w.Found, sought)
	for i, probe := range probes {
		var staying lookup.Result
		for texts := range slices.Chunk(found[i].Result.Texts(nil), len(w.Found.Select)) {
			if !b.leaving[w.hash(texts)] {
				staying = staying.With(texts[w.Identity:])
			}
		}
		probe.Result = staying
	}
	return err
}
