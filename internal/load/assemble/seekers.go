package assemble

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// seekers returns the drafts for which a lookup is run now.
func (b resolver) seekers(ctx context.Context, found *mapping.Lookup, drafts []*draft) ([]*draft, error) {
	search := found.Searches[0]
	switch {
	case found.Kind == mapping.SurvivorLookup:
		return except(drafts, func(d *draft) bool { return d.Op != row.Merge }), nil
	case found.Kind == mapping.ForeignKey && search.Provider != nil && b.pass != First:
		return nil, nil // The parent may be in the same statement, so the server decides.
	case found.Kind != mapping.ColumnLookup && search.Provider != nil:
		return b.seekersOfOthers(ctx, found, drafts)
	case found.Kind == mapping.ForeignKey && b.Plan.May(row.Delete, row.Merge):
		return except(drafts, func(d *draft) bool { return d.Op.Removes() }), nil
	}
	return drafts, nil
}

func except(drafts []*draft, skip func(*draft) bool) []*draft {
	return slices.DeleteFunc(slices.Clone(drafts), skip)
}

// seekersOfOthers is seekers for a search of the target. A row neither inherits from itself nor waits for itself.
func (b resolver) seekersOfOthers(ctx context.Context, found *mapping.Lookup, drafts []*draft) (seeking []*draft, _ error) {
	search := found.Searches[0]
	if found.Kind == mapping.Inheritance {
		b.freeze(drafts)
	}
	b.probe(search, drafts)
	isRoot, err := linker(b).findingThemselves(ctx, search, drafts)
	rootsInherit := found.Kind == mapping.Inheritance && !found.Override && search.Provider.MayMatchSeveral
	for _, d := range drafts {
		switch {
		case d.Op.Removes():
		case !isRoot[d]:
			seeking = append(seeking, d)
		case !rootsInherit:
		case b.pass == First:
			b.queue(d, found)
		case len(filled(d, found)) > 0:
			d.rootOf = search
			seeking = append(seeking, d)
		}
	}
	return seeking, err
}

// queue puts a draft that matches its own search after the earlier ones that do. If it has an empty column, it is made again then.
func (b resolver) queue(d *draft, found *mapping.Lookup) {
	link := linker(b).offer(d, found.Searches[0])
	link.Kind = row.Queues
	d.Links = append(d.Links, link)
	if len(filled(d, found)) > 0 {
		d.Flags |= row.Pending
		b.postpone(d, found, nil)
	}
}

// excuseStored takes the drafts for which a lookup that is ForNewRows has found nothing. It returns those that are not known to be stored.
func (b resolver) excuseStored(ctx context.Context, found *mapping.Lookup, unanswered []*draft, misses map[*draft]*miss) ([]*draft, error) {
	key := &b.Plan.Key
	if len(key.Slots) == 0 || !key.Indexed && b.pass == First { // With no index, each batch would scan the table.
		return unanswered, nil
	}
	drafts := map[*row.Row]*draft{}
	var keyed []*row.Row
	for _, d := range unanswered {
		isOpen := func(slot *mapping.Slot) bool { return d.Values[slot.Index] == nil || slot.SQL != nil }
		if misses[d] != nil && !d.Op.Removes() && !d.Is(row.JustInserted) && !slices.ContainsFunc(key.Slots, isOpen) {
			drafts[&d.Row] = d
			keyed = append(keyed, &d.Row)
		}
	}
	isWriting := b.pass == Final || b.pass == Provisional
	stored, err := evaluate.Present(ctx, b.db, b.Plan, keyed, isWriting && b.Plan.MayUpdate())
	excused := map[*draft]bool{}
	for _, r := range stored {
		d := drafts[r]
		excused[d] = true
		d.states[found.Into[0].Index] = absent
		if b.pass == First { // Its stored row may be gone by its turn.
			d.Flags |= row.Pending
		}
	}
	return except(unanswered, func(d *draft) bool { return excused[d] }), err
}
