package object

import (
	"context"
	"math"
	"slices"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/outcome"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// A batch is checked at once. It ends with the object that brings it to one of these.
const (
	batchObjects = 1024
	batchBytes   = 256 << 10
)

// pass is one reading of all the objects.
type pass struct {
	*Check
	objects   *objects
	positions int64
	watchers  []Watcher
}

// maker is one thread of a pass. It makes the row that heads each object.
type maker struct {
	*pass
	ctx      context.Context //nolint:containedctx // It lives for one pass.
	builder  *builder
	foreseer *foreseer
	digester *digester
	shaped   *spool.Log

	data  []byte
	taken []gathered
	first uint32
	// parts holds the batch's packed objects.
	parts []byte
}

func newMaker(ctx context.Context, p *pass) *maker {
	m := &maker{pass: p, ctx: ctx, builder: newBuilder(p.tree), digester: newDigester(p.tree), shaped: spool.NewLog(p.source.Scratch)}
	m.foreseer = &foreseer{walk: newWalk(p.tree, assemble.First), check: p.Check, noteSpellings: m.noteSpellings}
	m.foreseer.db = p.db
	m.foreseer.wanted = p.wanted
	m.builder.whole = p.whole
	m.builder.awaited = p.awaited
	return m
}

// Take copies out the next objects' records.
func (m *maker) Take() (bool, error) {
	m.data, m.taken = m.data[:0], m.taken[:0]
	for len(m.taken) < batchObjects && len(m.data) < batchBytes {
		start := len(m.data)
		next, found := m.objects.next(m.data)
		if !found {
			break
		}
		m.data = next.data
		next.data = next.data[start:]
		m.taken = append(m.taken, next)
	}
	m.first = uint32(m.positions)
	m.positions += int64(len(m.taken))
	if m.positions > math.MaxUint32 {
		return false, fault.New(fault.SourceUnreadable, "the source has more than %d objects: split it", uint32(math.MaxUint32))
	}
	return len(m.taken) > 0, m.objects.err()
}

// Make checks the objects.
func (m *maker) Make() ([]row.Record, []*row.Row, error) {
	m.builder.reset()
	objects := make([]*object, len(m.taken))
	for i, next := range m.taken {
		objects[i] = m.builder.build(next)
		m.digester.sign(objects[i].root, m.builder.records)
	}
	if err := m.shape(objects); err != nil {
		return nil, nil, err
	}
	for i, o := range objects {
		o.root.record.Position = m.first + uint32(i)
	}
	if err := m.foreseer.foresee(m.ctx, objects); err != nil {
		return nil, nil, err
	}
	records := make([]row.Record, len(objects))
	m.parts = m.parts[:0]
	for i, o := range objects {
		records[i] = o.root.record
		records[i].Filtered = records[i].Filtered && len(o.strays) == 0
		if err := m.conclude(o, m.foreseer.heads[i]); err != nil {
			return nil, nil, err
		}
		if m.tree.root().spec.Outcomes != nil {
			m.foreseer.heads[i].Tag = outcome.SizeTag(m.taken[i].ownRecords)
		}
	}
	if err := m.show(objects); err != nil {
		return nil, nil, err
	}
	m.source.Progress.Advance(int64(len(m.data)), int64(len(objects)))
	return records, m.foreseer.heads, m.count(objects)
}

// shape shapes the records of each member whose parents are wanted.
func (m *maker) shape(objects []*object) error {
	top := new(family)
	for _, o := range objects {
		if len(o.root.record.Cells) > 0 {
			top.nodes = append(top.nodes, o.root)
		}
	}
	levels := [][]*family{{top}}
	for _, member := range m.tree.members {
		if member.parent != nil {
			levels = append(levels, familiesOf(member, levels[member.parent.number]))
		}
		if err := m.builder.shape(m.ctx, m.db, member, levels[member.number], m.shaped); err != nil {
			return member.naming(err)
		}
	}
	for _, o := range objects {
		if o.rows > mostRows && len(o.strays) == 0 {
			m.builder.refuseSize(o)
		}
	}
	return nil
}

func familiesOf(m *member, parents []*family) (families []*family) {
	for _, f := range parents {
		for _, parent := range f.nodes {
			if !parent.isLeftOut() {
				families = append(families, &parent.families[m.place])
			}
		}
	}
	return families
}

func (m *maker) noteSpellings(of *member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, seen := range m.foreseer.batch(of.rows).Evidence {
		m.found[of.number].evidence[i].Merge(seen)
	}
}

// conclude gives the row that heads an object its verdict or, if it goes on, its parts.
func (m *maker) conclude(o *object, top *row.Row) error {
	if o.isOrphan && m.tree.root().stream.files.Corrected && !o.strays[0].member.stream.files.Corrected && !m.awaited[o.orphanKey] {
		top.Reasons = []row.Reason{row.Skipping("its parent is not in the reject file")}
		return nil
	}
	if o.isOrphan {
		m.noteOrphan(o.strays[0])
		top.Flags |= row.AwaitsParent // No stored row can be the one that it means.
	}
	m.refuseHalf(o, top)
	o.leaveOut()
	objections := o.objections()
	if len(o.strays) > 0 {
		objections = slices.DeleteFunc(objections, func(o objection) bool { return o.reason.Verdict == row.Skip })
	}
	// What the table has against the top row alone is for the comparison to find, once duplicates are settled.
	stops := func(objection objection) bool { return objection.reason.Verdict > row.Warn && objection.node != o.root }
	if top.Stopped() || o.root.failsAsWhole || slices.ContainsFunc(objections, stops) {
		blame(top, objections)
		if top.Verdict() == row.Skip {
			return nil
		}
		return m.noteKey(top, isStopped)
	}
	sizes, differs := measure(o)
	o.root.each(func(n *node) bool {
		if n.unjudged {
			top.Flags |= row.Unjudged
		}
		return true
	})
	differs = differs || m.tree.entangled && !top.Op.Removes() || len(objections) > len(top.Reasons)
	start := len(m.parts)
	m.parts = row.NewParts(m.parts, differs, sizes)
	m.parts = o.root.pack(m.parts, len(o.root.member.added.relations) > 0)
	top.Parts = slices.Clip(m.parts[start:])
	if o.root.stopped() {
		return nil
	}
	return m.noteGoing(o, top)
}
