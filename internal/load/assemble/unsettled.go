package assemble

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// A search in the target gives what it would once the source is written. So a stored row is no answer if the source unsettles it:
// by changing what the search reads of it, or by giving another row its values. A row that finds it waits for those that do so.

// unsettled holds the hashes of the links to such stored rows.
type unsettled struct {
	found sync.Map
	// known says that a pass has found them all. Until then, none counts.
	known bool
}

// TakeInUnsettled follows a pass over all the records. It reports whether they must be assembled again.
func (c *Assembler) TakeInUnsettled() (again bool) {
	if c.unsettled.known {
		return false
	}
	for range c.unsettled.found.Range {
		c.unsettled.known = true
		break
	}
	return c.unsettled.known
}

// watcher links rows through the stored rows that one search may find.
type watcher struct {
	*Batch
	search *mapping.Search
	*mapping.Watch
}

// watcher reports false where nothing is watched.
func (b *Batch) watcher(search *mapping.Search) (watcher, bool) {
	if search.Provider == nil || search.Provider.Watch == nil || b.pass != First {
		return watcher{}, false
	}
	return watcher{b, search, search.Provider.Watch}, true
}

// ask runs a search for each list of values that is not all NULL.
func (w watcher) ask(ctx context.Context, search *mapping.Search, values [][][]byte) ([]lookup.Probe, error) {
	probes := make([]lookup.Probe, len(values))
	var asked []*lookup.Probe
	for i := range probes {
		if slices.ContainsFunc(values[i], func(v []byte) bool { return v != nil }) {
			probes[i] = lookup.Probe{Values: values[i], Key: search.AppendKey(nil, values[i])}
			asked = append(asked, &probes[i])
		}
	}
	return probes, resolver{w.Batch}.find(ctx, search, asked)
}

// links returns one to each stored row that a result of Found or Own has.
func (w watcher) links(kind row.LinkKind, search *mapping.Search, result lookup.Result) (links []row.Link) {
	for texts := range slices.Chunk(result.Texts(nil), len(search.Select)) {
		links = append(links, row.Link{Kind: kind, Way: w.Way, Hash: w.hash(texts)})
	}
	return links
}

// hash is that of a link to the stored row of one selection.
func (w watcher) hash(texts [][]byte) [16]byte {
	w.scratch = w.scratch[:0]
	for _, text := range texts[:w.Identity] {
		w.scratch = row.AppendField(w.scratch, text)
	}
	return row.LinkHash(w.Way, w.scratch)
}

// await marks the drafts that have found an unsettled row. The seeker holds their probes.
func (w watcher) await(ctx context.Context, drafts []*draft) error {
	if !w.unsettled.known {
		return nil
	}
	sought := make([][][]byte, len(drafts))
	for i, d := range drafts {
		if probe := &w.seeker.probes[i]; probe.Result != nil && !d.Op.Removes() {
			sought[i] = probe.Values
		}
	}
	found, err := w.ask(ctx, w.Found, sought)
	for i, d := range drafts {
		for _, link := range w.links(row.Seeks, w.Found, found[i].Result) {
			if _, is := w.unsettled.found.Load(link.Hash); is {
				d.Links = append(d.Links, link)
				d.awaits = true
			}
		}
	}
	return err
}

// unsettle notes the stored rows that the drafts unsettle.
func (w watcher) unsettle(ctx context.Context, drafts []*draft) error {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.Op.Removes() })
	owns, err := w.storedRows(ctx, drafts)
	if err != nil {
		return err
	}
	offers := make([][][]byte, len(drafts))
	for i, d := range drafts {
		if own := owns[i].Result; own == nil || w.Spreads || w.changes(d, own) {
			w.note(d, w.links(row.Provides, w.Own, own))
			offers[i] = linker{w.Batch}.offered(d, w.search)
		}
	}
	namesakes, err := w.ask(ctx, w.Found, offers)
	for i, d := range drafts {
		w.note(d, w.links(row.Provides, w.Found, namesakes[i].Result))
	}
	return err
}

func (w watcher) note(d *draft, links []row.Link) {
	for _, link := range links {
		if !w.unsettled.known {
			w.unsettled.found.Store(link.Hash, true)
		}
		d.Links = append(d.Links, link)
	}
}

func (w watcher) storedRows(ctx context.Context, drafts []*draft) ([]lookup.Probe, error) {
	keys := make([][][]byte, len(drafts))
	for i, d := range drafts {
		for _, slot := range w.Plan.Key.Slots {
			keys[i] = append(keys[i], d.Values[slot.Index])
		}
	}
	return w.ask(ctx, w.Own, keys)
}

// changes reports whether a draft may give its stored row another value in a watched column.
func (w watcher) changes(d *draft, own lookup.Result) bool {
	stored := own.Texts(nil)[w.Identity:]
	for i, column := range w.Columns {
		slot := w.Plan.Slot(column)
		switch {
		case slot == nil || d.Omit.Has(slot.Index):
			if d.Op == row.Replace {
				return true
			}
		case d.Keep.Has(slot.Index):
		case slot.Late() || d.Unknown.Has(slot.Index):
			return true
		default:
			was, _, problem := slot.Parse(nil, stored[i])
			is := d.Values[slot.Index]
			if problem != "" || (was == nil) != (is == nil) || !bytes.Equal(was, is) {
				return true
			}
		}
	}
	return false
}
