package check

import (
	"bytes"
	"context"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// ErrUnforeseen refuses rows that must be written in smaller steps. It is no row's fault, and no reject ever has its reason.
var ErrUnforeseen error = &bulk.RefusalError{Reasons: []row.Reason{row.Because("the rows of a chain did not turn out as foreseen")}}

// Forecast is how the rows of a chain would come out if each level were checked once those above it are written.
// It counts only once it is confirmed.
type Forecast struct {
	// Levels holds a row for each one given, good until the batch's next call.
	Levels [][]*row.Row

	batch *Batch
	// stored is what the tables answer before the chain is written, by a probe's key.
	stored map[*mapping.Search]map[string]lookup.Result
	// providers are the rows of the levels so far, by the hash under which they are sought. nil stands for several.
	providers map[[16]byte]*provider
	// given is every answer that a row rests on.
	given map[*mapping.Search][]lookup.Probe
}

// Foresee is the Final pass for levels of rows, none of which is written yet. The plan must have a Chain.
func (b *Batch) Foresee(ctx context.Context, db *postgres.DB, levels [][]*row.Row) (*Forecast, error) {
	f := &Forecast{
		batch: b, stored: map[*mapping.Search]map[string]lookup.Result{},
		providers: map[[16]byte]*provider{}, given: map[*mapping.Search][]lookup.Probe{},
	}
	b.db, b.pass, b.forecast = db, Final, f
	rows := slices.Concat(levels...)
	records := row.Records(row.Where(rows, func(r *row.Row) bool { return r.Is(row.Pending) }))
	creates := func(found *mapping.Lookup) bool { return found.OnMissing == v1alpha1.ActionCreate }
	finding := slices.DeleteFunc(slices.Clone(b.Plan.Lookups), creates)
	creating := slices.DeleteFunc(slices.Clone(b.Plan.Lookups), func(found *mapping.Lookup) bool { return !creates(found) })

	_, drafts := b.draft(records)
	if err := b.resolveAll(ctx, creating, drafts); err != nil {
		return nil, err
	}
	// A first round, over all levels at once, only gathers what the tables hold.
	if err := b.resolveAll(ctx, finding, scraps(drafts)); err != nil {
		return nil, err
	}
	clear(f.given)
	if err := f.descend(ctx, finding, levels, drafts, newDrawer(b, rows)); err != nil {
		return nil, err
	}
	return f, b.judge(ctx, drafts)
}

// scraps returns copies of drafts, to be spoilt.
func scraps(drafts []*draft) []*draft {
	copies := make([]*draft, len(drafts))
	for i, d := range drafts {
		scrap := *d
		scrap.Values, scrap.states, scrap.Reasons, scrap.reference = slices.Clone(d.Values), slices.Clone(d.states), nil, nil
		copies[i] = &scrap
	}
	return copies
}

// descend fills one level after another. drafts are those of the pending rows.
func (f *Forecast) descend(ctx context.Context, lookups []*mapping.Lookup, levels [][]*row.Row, drafts []*draft, drawer *drawer) error {
	for _, level := range levels {
		made, pending := make([]*row.Row, len(level)), 0
		for i, r := range level {
			if r.Is(row.Pending) {
				made[i] = &drafts[pending].Row
				pending++
			} else {
				copied := *r
				copied.Values, made[i] = slices.Clone(r.Values), &copied
			}
		}
		if err := f.batch.fill(ctx, lookups, drafts[:pending]); err != nil {
			return err
		}
		f.batch.freeze(drafts[:pending])
		for i, r := range level {
			if err := drawer.draw(ctx, r, made[i]); err != nil {
				return err
			}
			f.offer(r, made[i])
		}
		f.Levels, drafts = append(f.Levels, made), drafts[pending:]
	}
	return nil
}

// offer lets the levels below find a row.
func (f *Forecast) offer(first, made *row.Row) {
	for i := range first.Links {
		if link := &first.Links[i]; link.Kind == row.Provides && !made.Stopped() {
			if _, several := f.providers[link.Hash]; several {
				f.providers[link.Hash] = nil
			} else {
				f.providers[link.Hash] = &provider{first, made}
			}
		}
	}
}

// find answers probes from the tables as they are, and from the levels so far.
func (f *Forecast) find(ctx context.Context, found *mapping.Lookup, search *mapping.Search, probes []*lookup.Probe) error {
	if err := f.findStored(ctx, search, probes); err != nil || found.SeeksOwnRow(search) {
		return err // A row that seeks itself is bound to get another answer once it is written.
	}
	for _, probe := range probes {
		if search.Provider != nil {
			if p, offered := f.providers[row.LinkHash(search.Provider.Way, probe.Key)]; offered {
				if probe.Result = p.answer(f.batch.Plan, search, probe.Result); probe.Result == nil {
					return ErrUnforeseen
				}
			}
		}
		f.given[search] = append(f.given[search], lookup.Probe{Values: slices.Clone(probe.Values), Key: probe.Key, Result: probe.Result})
	}
	return nil
}

func (f *Forecast) findStored(ctx context.Context, search *mapping.Search, probes []*lookup.Probe) error {
	if f.stored[search] == nil {
		f.stored[search] = map[string]lookup.Result{}
	}
	var unknown []*lookup.Probe
	for _, probe := range probes {
		var known bool
		if probe.Result, known = f.stored[search][string(probe.Key)]; !known {
			unknown = append(unknown, probe)
		}
	}
	err := f.batch.finders[search].FindNow(ctx, f.batch.db, unknown)
	for _, probe := range unknown {
		f.stored[search][string(probe.Key)] = probe.Result
	}
	return err
}

// Confirm asks the tables again, now that the rows are written. It returns ErrUnforeseen if an answer is not the one
// that a row was given: a trigger has changed a value, say, or a rule has stopped a row that others refer to.
func (f *Forecast) Confirm(ctx context.Context) error {
	b := f.batch
	for _, found := range slices.Concat(b.Plan.Lookups, b.Plan.References) {
		for _, search := range found.Searches {
			given := f.given[search]
			asked := make([]*lookup.Probe, len(given))
			for i, probe := range given {
				asked[i] = &probe
			}
			if err := b.finders[search].FindNow(ctx, b.db, asked); err != nil {
				return err
			}
			for i := range given {
				if !agree(found.Into, given[i].Result, asked[i].Result) {
					return ErrUnforeseen
				}
			}
		}
	}
	return nil
}

// agree reports whether two results give the slots the same values, however they are spelled.
func agree(into []*mapping.Slot, a, b lookup.Result) bool {
	if bytes.Equal(a, b) {
		return true
	}
	if a.Len() != 1 || b.Len() != 1 {
		return false
	}
	these, those := a.Texts(nil), b.Texts(nil)
	for i, slot := range into {
		this, _, thisProblem := slot.Parse(nil, these[i])
		that, _, thatProblem := slot.Parse(nil, those[i])
		if thisProblem != "" || thatProblem != "" || (this == nil) != (that == nil) || !bytes.Equal(this, that) {
			return false
		}
	}
	return true
}
