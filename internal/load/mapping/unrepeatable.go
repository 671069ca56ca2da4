package mapping

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A command that reads back works each row out again, after the load. This file finds what may then come out differently.

// Why a value cannot be worked out again. Each follows its column's name.
const (
	onlyInserted = "is written only to new rows"
	fromOldRow   = "is computed from the row as it was before"
	fromOldTable = "is computed from a table as it was before the load"
	fromLostRow  = "is looked up by a value that the load replaces"
	anew         = "is computed anew each time"
	fromOther    = "is computed from a column that cannot be worked out again"
)

// hindsight judges a plan's SQL.
type hindsight struct {
	*Plan
	tx pgx.Tx
	// writing is the effects whose writes count.
	writing effects.Effects
	// fields says why, for each computed field that cannot be worked out again.
	fields map[int]string
}

// newHindsight counts as written what these effects may write.
func newHindsight(ctx context.Context, tx pgx.Tx, p *Plan, writing effects.Effects) (h hindsight, err error) {
	h = hindsight{Plan: p, tx: tx, writing: writing, fields: map[int]string{}}
	for _, field := range p.Spec.Fields {
		if h.fields[p.Fields.Index(field.Name)], err = h.why(ctx, field.SQL, h.isWrittenAtAll); err != nil {
			return h, err
		}
	}
	return h, nil
}

// isWritten reports whether writing the target may write the table of that bare name.
func (h hindsight) isWritten(table string) bool {
	return table == h.Table.BareName || h.writing.MayWrite(table)
}

// isWrittenAtAll adds created parents, and the object's other tables. A column's sql has waited for those, and other SQL has not.
func (h hindsight) isWrittenAtAll(table string) bool {
	isCreated := slices.ContainsFunc(h.Lookups.CreateIn(), func(parent *catalog.Table) bool { return parent.BareName == table })
	return h.isWritten(table) || isCreated || slices.Contains(h.Kin.Tables, table)
}

// why says why SQL may not give again what it gave in the load, or returns "".
func (h hindsight) why(ctx context.Context, sql string, isWritten func(table string) bool) (why string, _ error) {
	reading, err := effects.ReadingOf(ctx, h.tx, sql)
	if slices.ContainsFunc(reading.Tables, isWritten) {
		return fromOldTable, err
	}
	for _, m := range sqltext.Scan(sql) {
		if m.Qualifier == "src" || m.Qualifier == "" {
			why = cmp.Or(why, h.fields[h.Fields.Index(m.Name)])
		}
	}
	if why == "" && reading.Varies {
		why = anew
	}
	return why, err
}

// whyOfInput is why for a value that is read from a field. input may be -1.
func (h hindsight) whyOfInput(input int) string {
	if input < 0 {
		return ""
	}
	return h.fields[h.Inputs[input].Field]
}

// whyOfLookup is why for a lookup's value.
func (h hindsight) whyOfLookup(found *Lookup) (why string) {
	for _, search := range found.Searches {
		for i, part := range search.Parts {
			if part.Slot != nil {
				why = cmp.Or(why, h.whyOfInput(part.Slot.Input))
				continue
			}
			why = cmp.Or(why, h.whyOfInput(part.Input))
			findsItself := search.Table == h.Table && search.Select[0] == found.Into[0].Column
			if matched := h.Slot(search.Match[i].Column); findsItself && h.replaces(matched, part) {
				return fromLostRow
			}
		}
	}
	return why
}

// replaces reports whether an update gives a slot, which may be nil, the value of another field than the part's.
func (h hindsight) replaces(slot *Slot, part Part) bool {
	if slot == nil || !slot.Compared() || !h.MayUpdate() || slot.Input < 0 {
		return false
	}
	return h.Inputs[slot.Input].Field != h.Inputs[part.Input].Field
}

// Unrepeatable says, for each column whose written value cannot be worked out again from the source, why not.
// Code that cannot be read counts as writing nothing here. If it does write, that shows as a difference.
func Unrepeatable(ctx context.Context, tx pgx.Tx, p *Plan) (map[*Slot]string, error) {
	h, err := newHindsight(ctx, tx, p, p.setsOff.Where(func(e effects.Effect) bool { return !e.Opaque }))
	if err != nil {
		return nil, err
	}
	why := map[*Slot]string{}
	for _, slot := range p.Columns {
		switch {
		case slot.InsertOnly && !slot.InKey:
			why[slot] = onlyInserted
		case slot.Lookup != nil:
			why[slot] = h.whyOfLookup(slot.Lookup)
		default:
			why[slot] = h.whyOfInput(slot.Input)
		}
	}
	// A column's sql reads only those that are computed before it.
	for _, slot := range p.Columns {
		if slot.SQL == nil || why[slot] != "" {
			continue
		}
		if len(slot.SQL.Old) > 0 && p.MayUpdate() {
			why[slot] = fromOldRow
		} else if why[slot], err = h.why(ctx, slot.SQL.SQL, h.isWritten); err != nil {
			return nil, err
		}
		isRead := func(other *Slot) bool { return why[other] != "" && slot.SQL.Reads.Has(other.Index) }
		if why[slot] == "" && slices.ContainsFunc(p.Columns, isRead) {
			why[slot] = fromOther
		}
	}
	return why, nil
}

// LeaveOutUnrepeatable takes the Unrepeatable columns, but for the key's, out of a plan that only reads. It returns why for all of them.
func LeaveOutUnrepeatable(ctx context.Context, tx pgx.Tx, p *Plan) (map[*Slot]string, error) {
	why, err := Unrepeatable(ctx, tx, p)
	maps.DeleteFunc(why, func(_ *Slot, why string) bool { return why == "" })
	for slot := range why {
		slot.InsertOnly = slot.InsertOnly || !slot.InKey
	}
	p.Expressions = slices.DeleteFunc(p.Expressions, func(e *Expression) bool { return why[e.Slot] != "" && !e.Slot.InKey })
	return why, err
}

// LeaveOutSkipsByTable takes out the Skip rules whose verdict the load itself may have changed. It returns their labels.
// It fails for such a where or expand, since a row that those leave out has no values to compare.
func LeaveOutSkipsByTable(ctx context.Context, tx pgx.Tx, p *Plan) (labels []string, err error) {
	h, err := newHindsight(ctx, tx, p, p.setsOff)
	if err != nil {
		return nil, err
	}
	if err := h.refuseByTable(ctx, "where", p.Spec.Where); err != nil {
		return nil, err
	}
	if p.Spec.Expand != nil {
		if err := h.refuseByTable(ctx, "expand", p.Spec.Expand.SQL); err != nil {
			return nil, err
		}
	}
	var kept []*Expression
	for _, e := range p.Expressions {
		var why string
		skips := e.Kind == Rule && e.Reason.Verdict == row.Skip
		if skips {
			if why, err = h.why(ctx, e.SQL, h.isWrittenAtAll); err != nil {
				return nil, err
			}
		}
		if skips && len(e.Old) > 0 || why == fromOldTable {
			labels = append(labels, e.Label)
		} else {
			kept = append(kept, e)
		}
	}
	p.Expressions = kept
	return labels, nil
}

// RefuseWhereByTable is the failure of LeaveOutSkipsByTable for a where.
func RefuseWhereByTable(ctx context.Context, tx pgx.Tx, p *Plan) error {
	h, err := newHindsight(ctx, tx, p, nil)
	if err != nil {
		return err
	}
	return h.refuseByTable(ctx, "where", p.Spec.Where)
}

func (h hindsight) refuseByTable(ctx context.Context, label, sql string) error {
	why, err := h.why(ctx, sql, h.isWrittenAtAll)
	if err != nil || why != fromOldTable {
		return err
	}
	return fault.New(fault.Refused, "%s reads %s, or another table that the load may write, so it no longer tells which rows were loaded: "+
		"verify a copy of the manifest without that query, or compare totals in a check step", label, h.Table.Name)
}
