package object

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
)

// writing is a tree as a write.Writer knows it.
type writing struct {
	tree *Tree
	// drawers has one for each child whose numbers are drawn ahead.
	drawers map[*member]*write.Drawer
}

// Objects is for write.Writer.
func (b *Bound) Objects() write.Objects { return writing{tree: b.tree} }

// NewParts returns what writes the children on one thread.
func (g writing) NewParts(w *write.Writer) write.Parts {
	p := &parts{db: w.Committer.DB(), keeper: w.Keeper, counts: map[uint32][]v1alpha1.Rows{}}
	p.writer = &writer{walk: newWalk(g.tree, assemble.Final), tables: map[*writable]write.Table{}, drawers: g.drawers}
	for _, m := range g.tree.members {
		for _, each := range m.writables() {
			plan := each.Plan
			if drawer := g.drawers[m]; drawer != nil && each == m.rows {
				plan = drawer.Plan
			}
			p.writer.tables[each] = w.Table(plan, each.strategy, each.Assembler, each.Triggers)
			p.writer.batches[each] = p.writer.tables[each].Batch()
		}
	}
	return p
}

// Triggers has those of each table.
func (g writing) Triggers() (all []*bypass.Triggers) {
	for _, m := range g.tree.members {
		all = append(all, m.triggers)
	}
	return all
}

// DrawingAhead returns nil if the role may not draw some child's numbers.
func (g writing) DrawingAhead(ctx context.Context, db *postgres.DB) (write.Objects, error) {
	g.drawers = map[*member]*write.Drawer{}
	for _, m := range g.tree.members[1:] {
		drawer, may, err := write.NewDrawer(ctx, db, m.rows.Plan)
		if !may || err != nil {
			return nil, err
		}
		if drawer != nil {
			g.drawers[m] = drawer
		}
	}
	return g, nil
}

// Draw draws a number for each child's row that is not skipped.
func (p *parts) Draw(ctx context.Context, rows []*row.Row) error {
	p.numbers = map[*member]map[uint32][][]byte{}
	for m, drawer := range p.writer.drawers {
		wanted := func(r *row.Row) int { return int(r.Parts.Size(m.number-1).Rows - r.Parts.Size(m.number-1).Skipped) }
		total := 0
		for _, r := range rows {
			total += wanted(r)
		}
		numbers, err := drawer.Draw(ctx, p.db, total)
		if err != nil {
			return m.naming(err)
		}
		p.numbers[m] = map[uint32][][]byte{}
		for _, r := range rows {
			p.numbers[m][r.Position] = numbers[:wanted(r)]
			numbers = numbers[wanted(r):]
		}
	}
	return nil
}

// number hands an object's numbers out to its nodes.
func (p *parts) number(o *object) {
	for m, drawn := range p.numbers {
		numbers := drawn[o.root.row.Position]
		o.root.each(func(n *node) bool {
			if n.member == m && !n.isLeftOut() && len(numbers) > 0 {
				n.number = numbers[0]
				numbers = numbers[1:]
			}
			return !n.isLeftOut()
		})
	}
}
