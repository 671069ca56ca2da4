package object

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
)

// batchRows is about how many of the children's rows are in memory at once, on one thread.
const batchRows = 4096

// parts writes the rest of the objects whose top rows a write.Writer has written.
//
// Several objects are written together, a table at a time. If anything stops a row of one, they all fail, and the Writer
// halves them. One object alone is written with care: the row at fault is found, and left out if it is optional.
type parts struct {
	writer *writer
	nodes  nodes
	db     *postgres.DB
	// keeper is nil without keepOldValues.
	keeper *oldrows.Keeper
	// counts has what became of each child's rows, by the position of their object.
	counts map[uint32][]v1alpha1.Rows
	// numbers has what each member has drawn ahead for each object, by its position.
	numbers map[*member]map[uint32][][]byte
}

// BeginChunk forgets the last chunk.
func (p *parts) BeginChunk() {
	clear(p.counts)
	for _, table := range p.writer.tables {
		table.BeginChunk()
	}
}

// Write writes the children of those rows that stay in their table.
func (p *parts) Write(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	w := p.writer
	w.db = p.db.Within(tx)
	w.alone = len(rows) == 1
	heads := row.Where(rows, func(r *row.Row) bool { return r.Action != row.Stops && !r.Op.Removes() })
	for len(heads) > 0 {
		p.nodes.reset()
		var objects []*object
		for size := 0; len(heads) > 0 && size < batchRows; heads = heads[1:] {
			objects = append(objects, p.unpack(heads[0]))
			size += objects[len(objects)-1].rows
		}
		if err := p.writeObjects(ctx, tx, objects); err != nil {
			return err
		}
	}
	if !w.tree.settles {
		return nil
	}
	if p.keeper != nil && p.keeper.DefersWrites {
		return p.keeper.RunDeferredOfObjects(ctx, tx)
	}
	_, err := tx.Exec(ctx, bypass.SettleDeferred)
	return err
}

func (p *parts) unpack(top *row.Row) *object {
	o := new(object)
	o.root, _ = p.nodes.unpack(p.writer.tree.root(), o, nil, top.Parts.Records())
	o.root.row = top
	o.takeDecision(top)
	p.number(o)
	return o
}

func (p *parts) writeObjects(ctx context.Context, tx pgx.Tx, objects []*object) (err error) {
	for again := true; again; {
		again = false
		try := func() error {
			whole, err := p.writer.write(ctx, tx, objects)
			if whole || err != nil {
				return err
			}
			again = p.writer.alone && objects[0].leaveOut()
			return refusal(objects, p.writer.alone && !again)
		}
		if p.writer.alone && len(objects[0].root.member.children) > 0 {
			err = postgres.Savepoint(ctx, tx, try)
		} else {
			err = try()
		}
		again = again && bulk.Refused(err) != nil
	}
	if err != nil {
		return err
	}
	for _, o := range objects {
		p.conclude(o)
	}
	return nil
}

// refusal is the error for objects of which some row is stopped. Only one that is alone, and has no more tries, gets its reasons.
func refusal(objects []*object, final bool) error {
	if !final {
		return &bulk.RefusalError{Reasons: []row.Reason{row.Because("a row of the object is stopped")}}
	}
	top := objects[0].root.row
	blame(top, objects[0].objections())
	return &bulk.RefusalError{Reasons: top.Reasons}
}

// conclude counts an object that is written, and gives its top row the warnings. An object is updated if any of its rows is.
func (p *parts) conclude(o *object) {
	top := o.root.row
	counts := make([]v1alpha1.Rows, len(p.writer.tree.members)-1)
	countBelow(o.root, counts, nil)
	p.counts[top.Position] = counts
	changed := o.root.action != row.Leaves || slices.ContainsFunc(counts, func(rows v1alpha1.Rows) bool { return rows.Written() > 0 })
	if top.Action == row.Leaves && changed {
		top.Action = row.Updates
	}
	if slices.ContainsFunc(counts, func(rows v1alpha1.Rows) bool { return rows.Rejected > 0 }) {
		top.Flags |= row.Incomplete
	}
	blame(top, o.objections())
}

// countBelow counts a node's descendants. fate, if set, gives the count that they all belong in.
func countBelow(parent *node, counts []v1alpha1.Rows, fate func(*v1alpha1.Rows) *int64) {
	for i, child := range parent.member.children {
		rows, f := &counts[child.number-1], &parent.families[i]
		if fate == nil {
			rows.Removed += int64(f.missing)
		}
		for _, n := range f.nodes {
			own, below := fate, fate
			if fate == nil {
				own, below = fateOf(n)
			}
			*own(rows)++
			countBelow(n, counts, below)
		}
	}
}

// fateOf gives the count that a node belongs in, and that of its descendants if they have no fate of their own.
func fateOf(n *node) (own, below func(*v1alpha1.Rows) *int64) {
	skipped := func(rows *v1alpha1.Rows) *int64 { return &rows.Skipped }
	rejected := func(rows *v1alpha1.Rows) *int64 { return &rows.Rejected }
	switch {
	case n.record.Fault != nil:
		return rejected, rejected
	case n.stopped():
		return skipped, skipped
	case n.removes():
		below = skipped
	}
	switch n.action {
	case row.Inserts:
		return func(rows *v1alpha1.Rows) *int64 { return &rows.Inserted }, below
	case row.Updates:
		return func(rows *v1alpha1.Rows) *int64 { return &rows.Updated }, below
	case row.Removes:
		return func(rows *v1alpha1.Rows) *int64 { return &rows.Deleted }, below
	default:
		return func(rows *v1alpha1.Rows) *int64 { return &rows.Unchanged }, below
	}
}

// Count sums the counts of the objects that are written.
func (p *parts) Count(rows []*row.Row) []v1alpha1.Rows {
	sum := make([]v1alpha1.Rows, len(p.writer.tree.members)-1)
	for _, r := range rows {
		switch {
		case r.Action == row.Stops || r.Op == row.Missing:
		case r.Op.Removes():
			for child := range sum {
				sum[child].Skipped += int64(r.Parts.Size(child).Rows)
			}
		default:
			sum = v1alpha1.AddEach(sum, p.counts[r.Position])
		}
	}
	return sum
}
