package assemble

import (
	"context"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// resolver runs the lookups of a batch.
type resolver struct{ *Batch }

// miss is the first search in which a row referred to something and found nothing.
type miss struct {
	search *mapping.Search
	probe  lookup.Probe
	// readable says that a row with the probe's values could exist.
	readable bool
	// needs has a link for each such search that another row of the source could answer.
	needs []row.Link
}

func (b resolver) resolveAll(ctx context.Context, lookups []*mapping.Lookup, drafts []*draft) error {
	for _, found := range lookups {
		if err := b.resolve(ctx, found, drafts); err != nil {
			return err
		}
	}
	return nil
}

// resolve runs a lookup's searches in order, and deals with the rows that none answers.
func (b resolver) resolve(ctx context.Context, found *mapping.Lookup, drafts []*draft) error {
	seeking, err := b.seekers(ctx, found, drafts)
	if err != nil {
		return err
	}
	if found.Waits && b.pass == First {
		for _, d := range seeking {
			b.postpone(d, found, nil)
		}
		return nil
	}
	misses := map[*draft]*miss{}
	for _, search := range found.Searches {
		if err := b.find(ctx, search, b.probe(search, seeking)); err != nil {
			return err
		}
		if w, watches := b.watcher(search); watches {
			if err := w.await(ctx, seeking); err != nil {
				return err
			}
		} else if err := b.overlook(ctx, search, seeking); err != nil {
			return err
		}
		var unanswered []*draft
		for i, d := range seeking {
			if !b.answer(d, found, search, i, misses) {
				unanswered = append(unanswered, d)
			}
		}
		seeking = unanswered
	}
	if found.ForNewRows {
		if seeking, err = b.excuseStored(ctx, found, seeking, misses); err != nil {
			return err
		}
	}
	if len(found.Searches[0].Fills) > 0 {
		seeking = b.fill(found, drafts, misses, seeking)
	}
	if found.OnMissing == v1alpha1.ActionCreate && b.pass != First && b.pass != AsStored {
		if seeking, err = b.create(ctx, found, seeking, misses); err != nil {
			return err
		}
	}
	for _, d := range seeking {
		if d.rootOf == found.Searches[0] {
			continue
		}
		if missed := misses[d]; missed != nil {
			b.missing(d, found, missed)
		} else {
			b.unreferenced(d, found)
		}
	}
	if b.pass == Provisional && found.KeepsOnCycle {
		b.keep(found.Into[0], drafts)
	}
	return nil
}

// keep has an update leave a slot's stored value, so that the closing of a cycle still finds the old one.
func (b resolver) keep(slot *mapping.Slot, drafts []*draft) {
	for _, d := range drafts {
		if d.states[slot.Index] == given {
			d.states[slot.Index] = kept
		}
	}
}

func (b resolver) find(ctx context.Context, search *mapping.Search, probes []*lookup.Probe) error {
	if b.pass == First || b.pass == AsStored || search.Steady {
		return b.finders[search].Find(ctx, b.db, probes)
	}
	return b.finders[search].FindNow(ctx, b.db, probes)
}

// answer applies the result of a draft's probe, and reports whether that ends its lookup.
func (b resolver) answer(d *draft, found *mapping.Lookup, search *mapping.Search, i int, misses map[*draft]*miss) bool {
	probe, refers := &b.seeker.probes[i], b.seeker.references[i]
	foreign := found.Kind == mapping.ForeignKey
	// The parent's own row in the source, if there is one, must be written before it is inherited from or read by SQL.
	isRead := found.Kind == mapping.Inheritance || found.Follows && b.Plan.MayUpdate() && !d.Op.Removes()
	waits := isRead && search.Provider != nil && b.pass == First
	switch {
	case refers == undetermined:
		b.postpone(d, found, probe.Key)
		return true
	case refers == guessed: // It only shows for which rows to wait.
		if search.Provider != nil && (waits || probe.Result == nil) {
			d.Links = append(d.Links, linker(b).link(row.Seeks, search, probe.Values))
		}
		d.awaits = false
		b.guess(d, found, probe)
		return true
	case foreign && refers == partial && found.MatchFull && d.Keep == nil && d.Omit == nil:
		d.Object(b.about(d, search, "must be all empty or all given (foreign key "+found.Label+")"))
		return true
	case foreign && (refers != whole || probe.Result != nil):
		return true
	case probe.Result != nil && (waits || d.awaits || b.mayLose(d, found, search) || b.mayBeOutdone(d, found, misses[d])):
		if waits {
			d.Links = append(d.Links, linker(b).link(row.Seeks, search, probe.Values))
		}
		d.Links = append(d.Links, misses[d].links(row.Reason{})...)
		d.Flags |= row.Pending
		d.awaits = false
		b.guess(d, found, probe)
		return true
	case probe.Result != nil:
		b.take(d, found, search, probe.Result)
		return true
	case refers == blank, refers == loose && !found.Insists:
		return false
	}
	missed := misses[d]
	if missed == nil {
		missed = &miss{search: search, probe: lookup.Probe{Key: probe.Key, Values: slices.Clone(probe.Values)}, readable: refers != unreadable}
		misses[d] = missed
	}
	if search.Provider != nil && refers != unreadable {
		kind := row.Seeks
		if foreign {
			kind = row.Needs
		}
		missed.needs = append(missed.needs, linker(b).link(kind, search, probe.Values))
	}
	return false
}

// links returns those to the rows of the source that could end the miss, which may be nil. Any one of them is enough.
func (m *miss) links(unmet row.Reason) []row.Link {
	if m == nil || m.needs == nil {
		return nil
	}
	m.needs[0].Unmet = unmet
	for i := range m.needs[1:] {
		m.needs[i+1].Kind = row.OrSeeks
	}
	return m.needs
}

// mayBeOutdone reports whether a row of the source may yet answer an earlier search than the one that has found a stored row.
func (b resolver) mayBeOutdone(d *draft, found *mapping.Lookup, missed *miss) bool {
	return b.pass == First && missed != nil && missed.needs != nil && !found.IsForKey() && !d.Op.Removes()
}

// mayLose reports whether the import may remove or mark the row that a lookup has found. It must then be sought again,
// after the removals. A lookup for the key is not: it says which stored row this is.
func (b resolver) mayLose(d *draft, found *mapping.Lookup, search *mapping.Search) bool {
	if b.pass != First || found.Kind != mapping.ColumnLookup || search.Table != b.Plan.Table {
		return false
	}
	removes := b.Plan.May(row.Delete, row.Merge) || b.Plan.Missing != nil
	return removes && !found.IsForKey() && !d.Op.Removes()
}

// guess is postpone for a probe that may have found the row which it will find in the end.
func (b resolver) guess(d *draft, found *mapping.Lookup, probe *lookup.Probe) {
	b.postpone(d, found, probe.Key)
	if found.Kind != mapping.ColumnLookup || !found.LeadsOn || probe.Result.Len() != 1 {
		return
	}
	if d.guesses == nil {
		d.guesses = map[*mapping.Slot][]byte{}
	}
	slot := found.Into[0]
	d.guesses[slot], _, _ = slot.Parse(nil, probe.Result.Texts(nil)[0])
}

// postpone marks as unknown the slots that a lookup would have filled.
func (b resolver) postpone(d *draft, found *mapping.Lookup, reference []byte) {
	for _, slot := range found.Into {
		if !fills(d, found, slot) {
			continue
		}
		d.Values[slot.Index], d.states[slot.Index] = nil, unknown
		if slot.Identifies {
			d.reference = append(d.reference, reference...)
		}
	}
}

func (b resolver) take(d *draft, found *mapping.Lookup, search *mapping.Search, result lookup.Result) {
	texts := result.Texts(b.seeker.texts[:0])
	b.seeker.texts = texts
	// The rows of a cycle may be about to end an ambiguity. They seek again once they are all written.
	if result.Len() > 1 && (b.pass != Provisional || search.Provider == nil || found.IsForKey()) {
		texts = b.choose(d, found, search, texts)
		if texts == nil {
			return
		}
	}
	for i, slot := range found.Into {
		if !fills(d, found, slot) {
			continue
		}
		parsed, grown, problem := slot.Parse(b.arena, texts[i])
		b.arena = grown
		switch {
		case problem != "":
			b.fail(d, row.About(slot.Name()+" from "+search.Table.Name, row.Quote(string(texts[i])), string(problem)), slot)
		case !found.Override && parsed != nil && d.states[slot.Index] == absent && b.Plan.Spec.EmptyCells == v1alpha1.EmptyCellsKeep:
			d.Values[slot.Index], d.states[slot.Index] = parsed, kept
		case found.Override || parsed != nil && d.states[slot.Index] != kept:
			d.Values[slot.Index], d.states[slot.Index] = parsed, given
		default:
			d.Values[slot.Index] = parsed
		}
	}
}

// choose returns the candidate that a person chose, or objects to the row.
func (b resolver) choose(d *draft, found *mapping.Lookup, search *mapping.Search, texts [][]byte) [][]byte {
	reason := b.about(d, search, "matches more than one row of "+search.Table.Name)
	if found.Kind == mapping.ColumnLookup && d.chose {
		// The choice was among another lookup's candidates, even if this one has the same value.
		b.fail(d, b.about(d, search, "matches more than one row of "+search.Table.Name+", and only one lookup of a row can be settled by a choice"), found.Into...)
		return nil
	}
	if found.Kind == mapping.ColumnLookup {
		for i, text := range texts {
			if d.choice != nil && *d.choice == string(text) {
				d.chose = true
				return texts[i : i+1]
			}
			reason.Candidates = append(reason.Candidates, string(text))
		}
		reason.Among = &row.Among{Table: search.Table.Name, Column: search.Select[0].Name, Where: search.Where}
		d.choice = nil
	}
	if found.OnAmbiguous == v1alpha1.ActionHold {
		// Only a choice settles this, so a plain release does not.
		reason.Verdict, d.Flags = row.Hold, d.Flags&^row.Released
	}
	b.fail(d, reason, filled(d, found)...)
	return nil
}

// unreferenced deals with a row whose references are all empty.
func (b resolver) unreferenced(d *draft, found *mapping.Lookup) {
	if found.Kind != mapping.ColumnLookup {
		return
	}
	isAbsent := true
	for _, search := range found.Searches {
		isAbsent = isAbsent && slices.ContainsFunc(search.Parts, func(part mapping.Part) bool {
			return part.Slot == nil && d.record.Cells[b.Plan.Inputs[part.Input].Field].Kind == row.Absent
		})
	}
	b.leaveEmpty(d, found.Into[0], isAbsent)
}

// missing deals with a row that refers to something that is not there.
func (b resolver) missing(d *draft, found *mapping.Lookup, missed *miss) {
	table := missed.search.Table.Name
	absent := "is not in " + table
	if found.OnMissing == v1alpha1.ActionCreate && !missed.readable {
		absent += ", and is too long or of another type for it, so it cannot be created"
	}
	reason := b.about(d, missed.search, absent)
	lets := found.OnMissing == v1alpha1.ActionSetNull || found.OnMissing == v1alpha1.ActionSkip ||
		found.OnMissing == v1alpha1.ActionHold && d.Is(row.Released) && found.Into[0].Generates
	creates := found.OnMissing == v1alpha1.ActionCreate && b.pass == First && missed.creatable(d, found)
	switch {
	case lets || creates:
		reason = row.Reason{}
	case b.Unjudged(table, found.Label):
		reason = row.Skipping(row.SkipUnjudged)
	case found.OnMissing == v1alpha1.ActionHold && !d.Is(row.Released):
		reason.Verdict = row.Hold
	}
	waits := missed.needs != nil && !d.Op.Removes()
	switch {
	case found.Kind == mapping.SurvivorLookup: // It matters only if the row to merge is still there.
	case waits && b.pass == First:
		if found.Kind != mapping.ForeignKey {
			d.Flags |= row.Pending
			b.postpone(d, found, missed.probe.Key)
		}
		d.Links = append(d.Links, missed.links(reason)...)
	case creates:
		d.Flags |= row.Pending
		if found.Into[0].InKey {
			d.Flags |= row.AwaitsParent
		}
		b.postpone(d, found, missed.probe.Key)
	case lets, waits && b.pass == Provisional:
		if found.Kind == mapping.ColumnLookup && found.Into[0].Identifies {
			d.reference = append(d.reference, missed.probe.Key...)
		}
	case reason.Verdict == row.Skip:
		d.Flags |= row.Unjudged
		b.postpone(d, found, missed.probe.Key)
	default:
		reason.Retryable = waits
		b.fail(d, reason, filled(d, found)...)
	}
}

// fills reports whether a lookup has a say in a slot of the draft.
func fills(d *draft, found *mapping.Lookup, slot *mapping.Slot) bool {
	return found.Kind != mapping.Inheritance || found.Override || d.Values[slot.Index] == nil && d.states[slot.Index] != unknown
}

func filled(d *draft, found *mapping.Lookup) []*mapping.Slot {
	return slices.DeleteFunc(slices.Clone(found.Into), func(slot *mapping.Slot) bool { return !fills(d, found, slot) })
}
