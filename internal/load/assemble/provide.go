package assemble

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// linker finds which rows of a source answer the searches of others.
type linker struct{ *Batch }

// link ties a row to others of its source through the values of a search.
func (b linker) link(kind row.LinkKind, search *mapping.Search, values [][]byte) row.Link {
	way := search.Provider.Way
	b.scratch = search.AppendKey(b.scratch[:0], values)
	link := row.Link{Kind: kind, Way: way, Hash: row.LinkHash(way, b.scratch)}
	if b.Plan.Ways[way].Parts != nil {
		for m, match := range search.Match {
			link.Texts = row.AppendField(link.Texts, mapping.Text(match.Codec, values[m]))
		}
	}
	return link
}

// findable returns the drafts that meet a search's condition once they are written.
func (b linker) findable(ctx context.Context, search *mapping.Search, drafts []*draft) ([]*draft, error) {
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
	return slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.Op.Removes() || excluded[&d.Row] }), nil
}

// offered returns the values by which a search will find the draft, or nil if they are not known yet.
func (b linker) offered(d *draft, search *mapping.Search) [][]byte {
	values := make([][]byte, len(search.Match))
	for m, slot := range search.Provider.Slots {
		if slot == nil || d.Unknown.Has(slot.Index) {
			return nil
		}
		values[m], _ = b.recast(d.Values[slot.Index], slot, search.Match[m])
	}
	return values
}

// offer is the link by which a search will find the draft, whatever the search's condition.
func (b linker) offer(d *draft, search *mapping.Search) row.Link {
	values := b.offered(d, search)
	if values == nil {
		return row.Link{Kind: row.MayProvide}
	}
	return b.link(row.Provides, search, values)
}

// findingThemselves returns the drafts that their own probes will find. The seeker holds those probes.
func (b linker) findingThemselves(ctx context.Context, search *mapping.Search, drafts []*draft) (map[*draft]bool, error) {
	var matching []*draft
	for i, d := range drafts {
		if b.offer(d, search).Hash == row.LinkHash(search.Provider.Way, b.seeker.probes[i].Key) {
			matching = append(matching, d)
		}
	}
	matching, err := b.findable(ctx, search, matching)
	itself := map[*draft]bool{}
	for _, d := range matching {
		itself[d] = true
	}
	return itself, err
}

// linkProviders notes under which values other rows of the source may seek each row.
func (b linker) linkProviders(ctx context.Context, drafts []*draft) error {
	if b.pass != First {
		return nil
	}
	for _, found := range slices.Concat(b.Plan.Lookups, b.Plan.References) {
		for _, search := range found.Searches {
			if search.Provider == nil {
				continue
			}
			findable, err := b.findable(ctx, search, drafts)
			if err != nil {
				return err
			}
			for _, d := range findable {
				d.Links = append(d.Links, b.offer(d, search))
			}
			if w, watches := b.watcher(search); watches {
				if err := w.unsettle(ctx, drafts); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
