package assemble

import (
	"bytes"
	"slices"

	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/value"
)

// reference is how one row's values for one search stand.
type reference uint8

const (
	// blank: every value is empty, so the row refers to nothing.
	blank reference = iota
	whole
	// partial: some are empty. If none of the others is the search's alone, it is loose.
	partial
	loose
	// guessed: a value is of a slot that is not known, but likely.
	guessed
	// unreadable: a value is not of its column's type, so no row can match.
	unreadable
	// undetermined: a value is of a slot that is not known.
	undetermined
)

// seeker is the memory for one search's probes.
type seeker struct {
	probes     []lookup.Probe
	asked      []*lookup.Probe
	references []reference
	values     [][]byte
	texts      [][]byte
}

// recast gives a slot's value the type that a search matches.
func (b *Batch) recast(v []byte, slot *mapping.Slot, match lookup.Match) ([]byte, value.Problem) {
	if v == nil || slot.Column.Type.OID == match.Type.OID {
		return v, ""
	}
	start := len(b.arena)
	grown, null, problem := match.Codec.AppendCanonical(b.arena, []byte(slot.Codec.Text(v)))
	b.arena = grown
	if null || problem != "" {
		return nil, problem
	}
	return b.since(start), ""
}

// probe makes a probe of each draft, and returns those worth asking.
func (b resolver) probe(search *mapping.Search, drafts []*draft) []*lookup.Probe {
	s, parts := &b.seeker, len(search.Parts)
	s.probes = slices.Grow(s.probes[:0], len(drafts))[:len(drafts)]
	s.references = slices.Grow(s.references[:0], len(drafts))[:len(drafts)]
	s.values = slices.Grow(s.values[:0], len(drafts)*parts)[:len(drafts)*parts]
	s.asked = s.asked[:0]
	for i, d := range drafts {
		probe := &s.probes[i]
		probe.Values, probe.Result = s.values[i*parts:][:parts], nil
		s.references[i] = b.refer(d, search, probe.Values)
		start := len(b.arena)
		b.arena = search.AppendKey(b.arena, probe.Values)
		probe.Key = b.since(start)
		if s.references[i] != blank && s.references[i] < unreadable {
			s.asked = append(s.asked, probe)
		}
	}
	return s.asked
}

func (b resolver) refer(d *draft, search *mapping.Search, values [][]byte) reference {
	empty, own, worst := 0, false, blank
	for i, part := range search.Parts {
		var problem value.Problem
		switch {
		case part.Slot == nil:
			input := &b.Plan.Inputs[part.Input]
			cell := d.record.Cells[input.Field]
			values[i] = nil
			if cell.Kind == row.Later {
				worst = undetermined
			}
			if translated, _ := input.Codes.Translate(cell); len(bytes.TrimSpace(translated.Text)) > 0 {
				values[i], problem = b.parse(d, part.Input, cell)
			}
			if problem == mapping.Unmapped {
				// It is not known what the code refers to, which is no reason to take it for missing.
				b.fail(d, row.About(input.Codes.Slot.Name(), row.Quote(string(cell.Text)), mapping.Unmapped), input.Codes.Slot)
				worst = undetermined
			}
		case d.guesses[part.Slot] != nil:
			values[i], problem = b.recast(d.guesses[part.Slot], part.Slot, search.Match[i])
			if worst = max(worst, guessed); problem != "" {
				worst = undetermined
			}
		case d.states[part.Slot.Index] == unknown || d.Unknown.Has(part.Slot.Index):
			values[i], worst = nil, undetermined
			continue
		default:
			values[i], problem = b.recast(d.Values[part.Slot.Index], part.Slot, search.Match[i])
		}
		switch {
		case problem != "":
			worst = max(worst, unreadable)
		case values[i] == nil:
			empty++
		case !part.Shared:
			own = true
		}
	}
	switch {
	case worst != blank || empty == len(values):
		return worst
	case empty == 0:
		return whole
	case own:
		return partial
	}
	return loose
}

// about is a reason to reject a row for what it refers to.
func (b resolver) about(d *draft, search *mapping.Search, predicate string) row.Reason {
	names, values := make([]string, len(search.Parts)), make([]string, len(search.Parts))
	for i, part := range search.Parts {
		names[i] = part.Name
		if part.Slot == nil {
			values[i] = row.Quote(string(d.record.Cells[b.Plan.Inputs[part.Input].Field].Text))
		} else if v := d.Values[part.Slot.Index]; v != nil {
			values[i] = row.Quote(part.Slot.Codec.Text(v))
		} else {
			values[i] = "NULL"
		}
	}
	return row.About(row.List(names), row.List(values), predicate)
}

// fillsOf returns the other values of the row that a search would create for a draft, or the reason against one of them.
func (b resolver) fillsOf(d *draft, search *mapping.Search) (values [][]byte, against *row.Reason) {
	for i, fill := range search.Fills {
		v := fill.Constant
		var text string
		var problem value.Problem
		switch part := fill.Part; {
		case part == nil:
		case part.Slot == nil:
			cell := d.record.Cells[b.Plan.Inputs[part.Input].Field]
			text = string(cell.Text)
			v, problem = b.parse(d, part.Input, cell)
		case d.Values[part.Slot.Index] != nil:
			text = part.Slot.Codec.Text(d.Values[part.Slot.Index])
			v, _, problem = (&mapping.Slot{Codec: search.Filled[i].Codec}).Parse(nil, []byte(text))
		}
		if problem != "" && against == nil {
			against = new(row.About(search.Filled[i].Column.Name+" for "+search.Table.Name, row.Quote(text), string(problem)))
		}
		values = append(values, v)
	}
	return values, against
}
