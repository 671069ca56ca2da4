package assemble

import (
	"context"
	"slices"
	"sync"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// A rival is a row of the source that takes on values which a lookup finds in another, stored row.
// The stored row alone is then no answer: a row that seeks those values must wait until the rival is written.

// rivals holds the hashes of the links to such values.
type rivals struct {
	found sync.Map
	// known says that a pass has found them all. Until then, none counts.
	known bool
}

// TakeInRivals follows a pass over all the records. It reports whether they must be assembled again, since rivals were found.
func (c *Assembler) TakeInRivals() (again bool) {
	if c.rivals.known {
		return false
	}
	for range c.rivals.found.Range {
		c.rivals.known = true
		break
	}
	return c.rivals.known
}

// isRivalled reports whether a rival has the values of a search's probe.
func (b linker) isRivalled(search *mapping.Search, probe *lookup.Probe) bool {
	if !b.rivals.known || search.Provider == nil {
		return false
	}
	_, found := b.rivals.found.Load(row.LinkHash(search.Provider.Way, probe.Key))
	return found
}

// findRivals notes those of the drafts that are rivals in a search.
func (b linker) findRivals(ctx context.Context, search *mapping.Search, drafts []*draft) error {
	own := search.Provider.Own
	if own == nil || b.rivals.known {
		return nil
	}
	var offers []*lookup.Probe
	var offering []*draft
	for _, d := range drafts {
		if values := b.offered(d, search); slices.ContainsFunc(values, func(v []byte) bool { return v != nil }) {
			offers = append(offers, &lookup.Probe{Values: values, Key: search.AppendKey(nil, values)})
			offering = append(offering, d)
		}
	}
	if err := b.finders[search].Find(ctx, b.db, offers); err != nil {
		return err
	}
	var stored, owns []*lookup.Probe
	for i, offer := range offers {
		if offer.Result == nil {
			continue
		}
		values := slices.Clone(offer.Values)
		for _, slot := range b.Plan.Key.Slots {
			values = append(values, offering[i].Values[slot.Index])
		}
		stored = append(stored, offer)
		owns = append(owns, &lookup.Probe{Values: values, Key: own.AppendKey(nil, values)})
	}
	if err := b.finders[own].Find(ctx, b.db, owns); err != nil {
		return err
	}
	for i, offer := range stored {
		if owns[i].Result == nil || len(b.Plan.Key.Slots) == 0 {
			b.rivals.found.Store(row.LinkHash(search.Provider.Way, offer.Key), true)
		}
	}
	return nil
}
