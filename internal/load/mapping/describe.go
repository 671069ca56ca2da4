package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// Describe tells the choice of a strategy what the plan does, apart from its SQL's reach and its tuning.
func (p *Plan) Describe() strategy.Mapping {
	m := strategy.Mapping{
		Writes:            p.writes(),
		ChangesItself:     p.ChangesItself,
		Keyed:             len(p.Key.Slots) > 0,
		KeyIsUnique:       p.Key.Unique,
		KeyIsUnjudged:     !p.Key.Judged(),
		ExpectsDuplicates: p.TakesOne(),
		Snapshot:          p.Missing != nil,
		RemovesWithin:     p.Missing != nil && p.Missing.Within != nil,
		Resets:            p.Missing != nil && p.Missing.Set != "",
		RemovalMayFail:    p.Dependants.LeadsBack || p.Dependants.MayRefuse,
		SparesListed:      p.SparesListed(),
		DeletesEntangled:  p.DeletesWait() && (p.Cascades() || p.Lookups.SeekSource()),
		Linked:            len(p.Ways) > 0,
		SeeksUnforeseen:   p.Lookups.seekUnforeseen(),
		UnjudgedUnique:    p.UnjudgedUnique,
		Creates:           p.Lookups.Create(),
		Expands:           p.Spec.Expand != nil,
		HasLateSQL:        p.HasLate(),
		Returns:           len(p.Kin.Returns) > 0,
		IsChild:           p.Kin.IsChild,
	}
	if serial := Serial(p); serial != nil {
		m.Serial = serial.Name
	}
	for _, column := range p.Table.Columns {
		slot := p.Slot(column)
		if (slot == nil || slot.Omits) && m.Writes&effects.Insert != 0 {
			m.Defaulted = append(m.Defaulted, column.Name)
		}
		if slot != nil {
			m.SendsText = m.SendsText || !slot.Codec.Native()
			m.LoadsSequence = m.LoadsSequence || column.Sequence != ""
			m.KeyIsSetByTrigger = m.KeyIsSetByTrigger || slot.InKey && p.MayAlter(column)
		}
	}
	for _, claim := range p.Claims {
		if claim.SlotsIn(p) == nil {
			m.UnhashedUnique = claim.Name
		}
	}
	return m
}

// writes returns the kinds of write that rows may come to.
func (p *Plan) writes() (events effects.Events) {
	missing := p.Spec.MissingRows
	resets := missing != nil && len(missing.Set) > 0
	if p.May(row.Insert, row.Upsert, row.Replace) {
		events |= effects.Insert
	}
	if p.MayUpdate() || resets || p.Lookups.SeekSource() { // An update closes a cycle of lookups.
		events |= effects.Update
	}
	if p.May(row.Delete, row.Merge) || missing != nil && !resets {
		events |= effects.Delete
	}
	return events
}

// SQL lists the manifest's expressions that run as a row is written, or else those that run before any is.
func (p *Plan) SQL(late bool) (all []string) {
	for _, e := range p.Expressions {
		if e.Kind != Constraint && e.RunsWhen(late) {
			all = append(all, e.SQL)
		}
	}
	if late && p.Missing != nil {
		all = append(all, p.Missing.SQL...)
	}
	if late {
		return all
	}
	for _, field := range p.Spec.Fields {
		all = append(all, field.SQL)
	}
	all = append(all, p.Spec.Where, p.Spec.DuplicatesOrderBy)
	return slices.DeleteFunc(all, func(sql string) bool { return sql == "" })
}

// Example returns a row that supplies every slot. It serves to make statements that are checked and never run.
func (p *Plan) Example(op row.Op) *row.Row {
	return &row.Row{Op: op, Values: slices.Repeat([][]byte{{}}, len(p.Slots))}
}

// ReadsOld reports whether some value that is written depends on the stored row, so that writing it twice may differ from once.
func (p *Plan) ReadsOld() bool {
	readsOld := func(e *Expression) bool { return e.Kind == Computed && len(e.Old) > 0 }
	return p.Kin.ReadsOld || p.MayUpdate() && slices.ContainsFunc(p.Expressions, readsOld)
}

// HeldOver lists the columns whose stored values may decide whether a rule holds a row.
func (p *Plan) HeldOver() (columns []*catalog.Column) {
	add := func(column *catalog.Column) {
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	for _, e := range p.Expressions {
		if e.Kind != Computed && e.Reason.Verdict != row.Hold {
			continue
		}
		for _, named := range e.Old {
			add(named.Column)
		}
		for _, named := range e.New {
			if slot := p.Slot(named.Column); slot == nil || slot.Keeps || slot.InsertOnly {
				add(named.Column)
			}
		}
	}
	return columns
}

// RefersToItself reports whether any foreign key does.
func (p *Plan) RefersToItself() bool {
	return slices.ContainsFunc(p.Table.ForeignKeys, func(key catalog.ForeignKey) bool { return key.Within })
}

// DeletesMeet reports whether deleting one row may reach another row of the table, or another's object.
func (p *Plan) DeletesMeet() bool { return p.RefersToItself() || p.Dependants.LeadsBack }

// DeletesWait reports whether a row's delete may have to follow the other rows of its source.
func (p *Plan) DeletesWait() bool { return p.DeletesMeet() && p.May(row.Delete) && p.MayUpdate() }

// SparesListed reports whether a cascade could take a row that the source lists, with nothing else to keep it from that.
// A snapshot's takes no row that it covers.
func (p *Plan) SparesListed() bool {
	coversPart := p.Missing != nil && p.Missing.Set == "" && (p.Spec.MissingRows.Where != "" || p.Key.Where != "")
	return p.Cascades() && p.DeletesMeet() && (p.May(row.Delete) || coversPart)
}
