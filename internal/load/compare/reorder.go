package compare

import (
	"cmp"
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Backward returns a queue of refused rows, which all have depth 0, with the last row first.
func (q *Queue) Backward(scratch string) (*Queue, error) {
	return q.at(scratch, func(position uint32) uint32 { return Cyclic - 1 - position })
}

// ByNeeds returns a queue of refused rows with each after those that it seems to need. That takes in the keys left to
// the server, as if no trigger changed a value. A wrong guess costs only time, since nothing here judges a row.
func (q *Queue) ByNeeds(ctx context.Context, db *postgres.DB, checker *check.Checker, scratch string) (*Queue, error) {
	relinked := NewQueue(scratch)
	defer relinked.Close()
	plan, batch := checker.Plan, checker.Batch()
	var linked []row.Row
	err := q.inChunks(len(plan.Slots), func(rows []*row.Row) error {
		if err := batch.Relink(ctx, db, row.Where(rows, func(r *row.Row) bool { return r.Is(row.Pending) })); err != nil {
			return err
		}
		for _, r := range rows {
			if err := relinked.Add(0, r.Position, r.Key, r.Append(nil)); err != nil {
				return err
			}
		}
		err := guessLinks(ctx, db, plan, rows)
		for _, r := range rows {
			for i := range r.Links {
				r.Links[i].Unmet = row.Reason{}
			}
			linked = append(linked, row.Row{Origin: r.Origin, Op: r.Op, Links: r.Links})
		}
		return err
	})
	if err = cmp.Or(err, relinked.Seal()); err != nil {
		return nil, err
	}
	g := newGraph()
	for i := range linked {
		g.addNeeds(&linked[i])
	}
	for i := range linked {
		g.addProvides(&linked[i])
	}
	g.solve()
	return relinked.at(scratch, func(position uint32) uint32 { return g.place(&row.Row{Origin: row.Origin{Position: position}}) })
}

func (q *Queue) inChunks(slots int, do func([]*row.Row) error) error {
	var chunk row.Chunk
	rows := q.Read()
	for more := rows.Next(); more; {
		for chunk.Reset(); more && !chunk.Full(screenAtOnce, slots); more = rows.Next() {
			chunk.Add(rows.Key[queuePrefix:], rows.Value)
		}
		if err := do(chunk.Rows(slots)); err != nil {
			return err
		}
	}
	return rows.Err()
}

// at returns a queue with the same rows at other depths.
func (q *Queue) at(scratch string, depth func(position uint32) uint32) (*Queue, error) {
	moved, rows := NewQueue(scratch), q.Read()
	var err error
	for err == nil && rows.Next() {
		position := row.PositionOf(rows.Value)
		err = moved.Add(depth(position), position, rows.Key[queuePrefix:], rows.Value)
	}
	if err = cmp.Or(err, rows.Err(), moved.Seal()); err != nil {
		moved.Close()
		return nil, err
	}
	return moved, nil
}

// guessLinks adds to the rows' links those through every unique index, and every foreign key to the table itself.
func guessLinks(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row) error {
	rows = row.Where(rows, func(r *row.Row) bool { return !r.Op.Removes() && plan.KeyKnown(r) })
	guessing := *plan
	guessing.Claims = slices.Concat(plan.Claims, plan.Unclaimed)
	// A role that may only insert gets no guess from the stored rows.
	if err := evaluate.Screen(ctx, db, &guessing, rows, false); err != nil && postgres.Code(err) != postgres.InsufficientPrivilege {
		return err
	}
	for _, key := range plan.Table.ForeignKeys {
		if key.Parent == plan.Table.Name {
			linkByKey(plan, key, rows)
		}
	}
	return nil
}

func linkByKey(plan *mapping.Plan, key catalog.ForeignKey, rows []*row.Row) {
	hash := func(r *row.Row, columns []string) (hash [16]byte, known bool) {
		texts := row.AppendField(nil, []byte(key.Name))
		for _, name := range columns {
			column, _ := plan.Table.Column(name)
			slot := plan.Slot(column)
			if slot == nil || r.Final()[slot.Index] == nil {
				return hash, false
			}
			texts = row.AppendField(texts, []byte(slot.Codec.Text(r.Final()[slot.Index])))
		}
		return row.LinkHash(0, texts), true
	}
	mayChange := slices.ContainsFunc(key.ParentColumns, func(name string) bool { return !plan.InKey(name) })
	for _, r := range rows {
		own, provides := hash(r, key.ParentColumns)
		if provides && (r.Stored.Rows == 0 || mayChange) {
			r.Links = append(r.Links, row.Link{Kind: row.Provides, Hash: own})
		}
		if parent, refers := hash(r, key.Columns); refers && parent != own {
			r.Links = append(r.Links, row.Link{Kind: row.Needs, Hash: parent})
		}
	}
}
