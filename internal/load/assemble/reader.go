package assemble

import (
	"bytes"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/source"
)

// cellReader reads the cells of a batch's records into drafts.
type cellReader struct{ *Batch }

// draft starts a row for each record, and returns them all and those that have cells.
func (b cellReader) draft(records []row.Record) (all []*row.Row, drafts []*draft) {
	slots := len(b.Plan.Slots)
	b.drafts = slices.Grow(b.drafts[:0], len(records))[:len(records)]
	b.values = slices.Grow(b.values[:0], len(records)*slots)[:len(records)*slots]
	b.states = slices.Grow(b.states[:0], len(records)*slots)[:len(records)*slots]
	b.arena = b.arena[:0]
	clear(b.values)
	clear(b.states)
	clear(b.Evidence)
	b.all = slices.Grow(b.all[:0], len(records))[:len(records)]
	b.withCells = slices.Grow(b.withCells[:0], len(records))
	all, drafts = b.all, b.withCells
	for i := range records {
		d, record := &b.drafts[i], &records[i]
		*d = draft{record: record, states: b.states[i*slots:][:slots]}
		d.Origin, d.Op, d.Values, all[i] = record.Origin, b.Plan.Op, b.values[i*slots:][:slots], &d.Row
		d.Flags = record.Flags
		if b.pass == Provisional {
			d.Flags |= row.Opening
		}
		if record.Fault != nil {
			d.Object(*record.Fault)
		} else if len(record.Cells) > 0 {
			b.readOperation(d)
			b.readDecision(d)
			b.noteReading(d)
			b.readCells(d)
			drafts = append(drafts, d)
		}
	}
	return all, drafts
}

func (b cellReader) readOperation(d *draft) {
	if b.Plan.OpField < 0 {
		return
	}
	cell := d.record.Cells[b.Plan.OpField]
	name := string(bytes.TrimSpace(cell.Text))
	if cell.Empty() || name == "" {
		return
	}
	op := slices.IndexFunc(row.Operations, func(o v1alpha1.Operation) bool { return strings.EqualFold(string(o), name) })
	switch field := b.Plan.Fields[b.Plan.OpField]; {
	case op < 0:
		d.Object(row.About(field, row.Quote(name), "is not Insert, Update, Upsert, Replace, Delete or Merge"))
	case row.Op(op) == row.Merge && b.Plan.Survivor == nil:
		d.Object(row.Because("%s asks for a Merge, and the manifest has no merge.survivor", field))
	default:
		d.Op = row.Op(op)
	}
}

func (b cellReader) readDecision(d *draft) {
	if d.record.Released {
		d.Flags |= row.Released
		d.choice = d.record.Choice
	}
	if b.Plan.Content == nil {
		return
	}
	b.scratch = b.scratch[:0]
	for _, field := range b.Plan.Content {
		if cell := d.record.Cells[field]; cell.Kind != row.Absent {
			b.scratch = row.AppendField(append(b.scratch, b.Plan.ContentNames[field]...), cell.SQL())
		}
	}
	d.Content = b.digest()
	decision, decided := b.Decisions[string(d.Content)]
	if !decided {
		return
	}
	b.decided.Store(string(d.Content), true)
	if !decision.Release {
		d.Object(row.Skipping(row.SkipDiscarded))
		return
	}
	d.Flags |= row.Released
	d.choice = decision.Choice
	d.Seen = decision.Seen
}

// noteReading lets changesOnly tell 01/02/2025 in a file with the day first from the same cell in one with the month first.
func (b cellReader) noteReading(d *draft) {
	if b.Plan.Spec.ChangesOnly == nil {
		return
	}
	b.scratch = append(b.scratch[:0], d.Content...)
	for _, i := range b.Plan.ContentInputs {
		input := &b.Plan.Inputs[i]
		cell := d.record.Cells[input.Field]
		if input.Codes != nil {
			cell, _ = input.Codes.Translate(cell)
		}
		if cell.Kind == source.Text {
			b.scratch = b.Codecs[d.File][i].AppendReading(b.scratch, cell.Text)
		}
	}
	if len(b.scratch) > len(d.Content) {
		d.Reading = b.digest()
	}
}

func (b cellReader) readCells(d *draft) {
	for _, slot := range b.Plan.Slots {
		switch {
		case slot.Column == nil && d.record.Cells[slot.Carries].Kind == row.Later:
			d.states[slot.Index] = unknown
		case slot.Column == nil:
			d.Values[slot.Index] = b.carry(d, slot.Carries)
		case slot.Input >= 0:
			b.readCell(d, slot)
		case slot.Keeps && slot.Lookup == nil:
			d.states[slot.Index] = absent
		default:
			d.Values[slot.Index] = slot.Constant
		}
	}
}

func (b cellReader) carry(d *draft, field int) []byte {
	cell := d.record.Cells[field]
	if cell.Kind == source.Error && !slices.ContainsFunc(b.Plan.Inputs, func(in mapping.Input) bool { return in.Field == field }) {
		d.Object(cell.ErrorReason(b.Plan.Fields[field]))
	}
	return cell.SQL()
}

func (b cellReader) readCell(d *draft, slot *mapping.Slot) {
	cell := d.record.Cells[b.Plan.Inputs[slot.Input].Field]
	parsed, problem := b.parse(d, slot.Input, cell)
	switch {
	case parsed != nil:
		d.Values[slot.Index] = parsed
	case cell.Kind == row.Later:
		d.states[slot.Index] = unknown
	case problem != "":
		b.fail(d, row.About(slot.Name(), row.Quote(string(cell.Text)), string(problem)), slot)
	default:
		b.leaveEmpty(d, slot, cell.Kind == row.Absent)
	}
}
