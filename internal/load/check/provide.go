package check

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// provided returns, for each draft, the key of the probe that will find it once
// it is written: nil if none will, and empty if that is not known yet.
func (b *Batch) provided(ctx context.Context, search *mapping.Search, drafts []*draft) ([][]byte, error) {
	var excluded map[*row.Row]bool
	if where := search.Provider.Where; where != nil {
		rows := make([]*row.Row, len(drafts))
		for i, d := range drafts {
			rows[i] = &d.Row
		}
		var err error
		if excluded, err = evaluate.Excluded(ctx, b.db, b.Plan, where, rows); err != nil {
			return nil, err
		}
	}
	keys, values := make([][]byte, len(drafts)), make([][]byte, len(search.Match))
	for i, d := range drafts {
		if !d.Op.Removes() && !excluded[&d.Row] {
			keys[i] = b.ownKey(d, search, values)
		}
	}
	return keys, nil
}

// ownKey is provided for one draft, whatever the search's condition. values is scratch space.
func (b *Batch) ownKey(d *draft, search *mapping.Search, values [][]byte) []byte {
	known := true
	for m, slot := range search.Provider.Slots {
		values[m], _ = b.recast(d.Values[slot.Index], slot, search.Match[m])
		known = known && !d.Unknown.Has(slot.Index)
	}
	start := len(b.arena)
	if known {
		b.arena = search.AppendKey(b.arena, values)
	}
	return b.since(start)
}

// findingThemselves returns the drafts that their own probes will find.
func (b *Batch) findingThemselves(ctx context.Context, search *mapping.Search, drafts []*draft) (map[*draft]bool, error) {
	b.probe(search, drafts)
	var matching []*draft
	values := make([][]byte, len(search.Match))
	for i, d := range drafts {
		if string(b.ownKey(d, search, values)) == string(b.seeker.probes[i].Key) {
			matching = append(matching, d)
		}
	}
	keys, err := b.provided(ctx, search, matching)
	itself := map[*draft]bool{}
	for i, key := range keys {
		itself[matching[i]] = key != nil
	}
	return itself, err
}

// linkProviders notes under which values other rows of the source may seek each row.
func (b *Batch) linkProviders(ctx context.Context, drafts []*draft) error {
	if b.pass != First {
		return nil
	}
	for _, found := range slices.Concat(b.Plan.Lookups, b.Plan.References) {
		for _, search := range found.Searches {
			if search.Provider == nil {
				continue
			}
			keys, err := b.provided(ctx, search, drafts)
			if err != nil {
				return err
			}
			for i, key := range keys {
				if len(key) > 0 {
					drafts[i].Links = append(drafts[i].Links, row.Link{Kind: row.Provides, Hash: row.LinkHash(search.Provider.Way, key)})
				} else if key != nil {
					drafts[i].Links = append(drafts[i].Links, row.Link{Kind: row.MayProvide})
				}
			}
		}
	}
	return nil
}

// Relink gives pending rows the links that they would have if the import began now. More of their values may be known.
func (b *Batch) Relink(ctx context.Context, db *postgres.DB, pending []*row.Row) error {
	b.uncached = true
	defer func() { b.uncached = false }()
	remade, err := b.Check(ctx, db, row.Records(pending), First)
	for i, r := range remade {
		pending[i].Links = r.Links
	}
	return err
}
