package assemble

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// This file has the lookups that add the rows which they miss.

// fill gives each miss the other values of the row to create. It returns those of the unanswered drafts that can go on.
func (b resolver) fill(found *mapping.Lookup, all []*draft, misses map[*draft]*miss, unanswered []*draft) []*draft {
	against := map[*draft]*row.Reason{}
	for _, d := range all { // Every cell counts as evidence of its field's spelling.
		values, reason := b.fillsOf(d, found.Searches[0])
		if missed := misses[d]; missed != nil && missed.creatable(d, found) {
			missed.probe.Fills = values
			against[d] = reason
		}
	}
	return slices.DeleteFunc(slices.Clone(unanswered), func(d *draft) bool {
		if against[d] != nil {
			b.fail(d, *against[d], found.Into...)
		}
		return against[d] != nil
	})
}

// create adds the rows that the drafts refer to, and returns the drafts still unanswered.
func (b resolver) create(ctx context.Context, found *mapping.Lookup, drafts []*draft, misses map[*draft]*miss) (unanswered []*draft, err error) {
	search := found.Searches[0]
	var asking []*draft
	var probes []*lookup.Probe
	for _, d := range drafts {
		if missed := misses[d]; missed != nil && missed.creatable(d, found) && (missed.needs == nil || b.pass == Final) {
			asking, probes = append(asking, d), append(probes, &missed.probe)
		}
	}
	refused, err := search.Create(ctx, b.db, probes, b.Insert)
	if err != nil {
		return nil, err
	}
	for i, d := range asking {
		if _, was := refused[string(probes[i].Key)]; !was {
			d.Flags |= row.Creator
		}
	}
	if err := b.finders[search].FindNow(ctx, b.db, probes); err != nil {
		return nil, err
	}
	for _, d := range drafts {
		missed := misses[d]
		if missed == nil {
			unanswered = append(unanswered, d)
		} else if missed.probe.Result != nil {
			b.take(d, found, search, missed.probe.Result)
		} else if reason, was := refused[string(missed.probe.Key)]; was {
			b.fail(d, reason, found.Into...)
		} else {
			unanswered = append(unanswered, d)
		}
	}
	return unanswered, nil
}

func (m *miss) creatable(d *draft, found *mapping.Lookup) bool {
	return m.readable && m.search == found.Searches[0] && !d.Op.Removes() && !d.record.Filtered
}
