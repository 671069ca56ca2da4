package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// This file serves the commands that read back what an import has written.

// RequireKey fails if the import's rows cannot be found again. who is the command or step that needs them.
func RequireKey(p *Plan, who string) error {
	if len(p.Key.Slots) > 0 {
		return nil
	}
	return fault.New(fault.Refused, "%s finds each row by its key, and this import has none: the source supplies neither "+
		"the primary key of %s nor exactly one unique key. Set target.key, or compare totals in a check step", who, p.Table.Name)
}

// Narrow takes from a plan all that it does not need to work out the key, missingRows.within and these slots.
// It then serves only to read rows.
func Narrow(p *Plan, slots []*Slot) {
	needed := map[*Slot]bool{}
	for _, slot := range slices.Concat(p.Key.Slots, slots) {
		need(p, needed, slot)
	}
	if p.Missing != nil {
		for _, slot := range p.Missing.Within {
			need(p, needed, slot)
		}
	}
	if matchable := Matchable(p); matchable != nil {
		for _, named := range matchable.New {
			need(p, needed, p.Slot(named.Column))
		}
	}
	for _, slot := range p.Columns {
		if !needed[slot] {
			slot.Input = -1
			slot.Keeps = false
		}
	}
	isNeeded := func(slot *Slot) bool { return needed[slot] }
	p.Columns = slices.DeleteFunc(slices.Clone(p.Columns), func(slot *Slot) bool { return !needed[slot] })
	p.Lookups = slices.DeleteFunc(p.Lookups, func(found *Lookup) bool { return !slices.ContainsFunc(found.Into, isNeeded) })
	p.Expressions = slices.DeleteFunc(p.Expressions, func(e *Expression) bool { return !needed[e.Slot] })
	p.References = nil
	p.Spec.ChangesOnly = nil
}

// Matchable returns target.where as a condition over a source's row, or nil if no such row can fall outside it.
func Matchable(p *Plan) *Expression {
	if !p.Key.SuppliesWhere {
		return nil
	}
	return &Expression{
		Kind: Fragment, Label: "target.where", SQL: postgres.Expression(p.Key.Where) + " IS TRUE", New: bareColumns(p.Table, p.Key.Where),
	}
}

// OnlyCompare takes from a plan all that decides whether a row may be written, but for the rules and constraints whose verdict is kept.
func OnlyCompare(p *Plan, kept func(row.Verdict) bool) {
	p.Expressions = slices.DeleteFunc(p.Expressions, func(e *Expression) bool { return e.Kind != Computed && !kept(e.Reason.Verdict) })
	p.Op = AsUpsert(p.Op)
	p.ChangesItself = false
	p.Table.ReferencedBy = nil
	if !kept(row.Reject) {
		p.References = nil
		p.Claims = nil
		p.MaybeNull = nil
	}
}

// AsUpsert keeps a row that differs, or is not stored, from being rejected for it.
func AsUpsert(op row.Op) row.Op {
	if op == row.Insert || op == row.Update {
		return row.Upsert
	}
	return op
}

// need marks a slot, which may be nil, and those that it is made from.
func need(p *Plan, needed map[*Slot]bool, slot *Slot) {
	if slot == nil || needed[slot] {
		return
	}
	needed[slot] = true
	needReadsOf := func(e *Expression) {
		for _, other := range p.Columns {
			if e != nil && e.Reads.Has(other.Index) {
				need(p, needed, other)
			}
		}
	}
	needReadsOf(slot.SQL)
	for _, found := range p.Lookups {
		if !slices.Contains(found.Into, slot) {
			continue
		}
		for _, search := range found.Searches {
			for _, part := range search.Parts {
				need(p, needed, part.Slot)
			}
			if search.Provider == nil {
				continue
			}
			needReadsOf(search.Provider.Where)
			for _, other := range search.Provider.Slots {
				need(p, needed, other)
			}
		}
	}
}
