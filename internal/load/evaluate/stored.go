package evaluate

import (
	"context"
	"slices"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// lockForUpdate is the lock that an update of the stored row would take.
const lockForUpdate = "FOR NO KEY UPDATE OF _t"

// Screen decides each row's Action from the table as it is now, before anything
// is written, and links the rows that take or give up a unique value.
func Screen(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row, tableIsEmpty bool) error {
	p := pass{db: db, plan: plan, claims: plan.Claims, holders: !tableIsEmpty}
	return p.decide(ctx, rows, func(r *row.Row) bool { return !r.Is(row.Fresh) })
}

// Lock decides each row's Action for good, and locks the stored rows that it rests on.
// trustFresh spares the look for a stored row where there was none, even with no unique index to catch one.
func Lock(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row, trustFresh bool) error {
	p := pass{db: db, plan: plan, writing: true}
	if slices.ContainsFunc(rows, func(r *row.Row) bool { return r.Op.Removes() }) {
		p.lock = "FOR UPDATE OF _t"
	} else if plan.MayUpdate() {
		p.lock = lockForUpdate
	}
	mayBeStored := func(r *row.Row) bool { return !r.Is(row.Fresh) || !trustFresh && !plan.Key.Guards(r) }
	contested := slices.ContainsFunc(rows, func(r *row.Row) bool { return r.Is(row.Contested) })
	if contested {
		p.claims = plan.Claims
		p.holders = true
	}
	if err := p.decide(ctx, rows, mayBeStored); err != nil {
		return err
	}
	if contested {
		settleClaims(rows)
	}
	// A row that is stopped never meets the index that would show it not to be new.
	misjudged, err := refresh(ctx, db, plan, row.Where(rows, func(r *row.Row) bool {
		return r.Stopped() && !plan.Key.IsNew(r) && !mayBeStored(r)
	}))
	if err != nil || len(misjudged) == 0 {
		return err
	}
	return Lock(ctx, db, plan, misjudged, trustFresh)
}

// refresh returns the Fresh rows whose key has been stored since the comparison. They are Fresh no more, and undecided.
func refresh(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row) ([]*row.Row, error) {
	stored, err := Present(ctx, db, plan, row.Where(rows, func(r *row.Row) bool {
		return r.Is(row.Fresh) && !r.Is(row.Pending) && !plan.Key.IsNew(r)
	}), false)
	for _, r := range stored {
		r.Flags &^= row.Fresh
		r.Reconsider()
	}
	return stored, err
}

func (p *pass) decide(ctx context.Context, rows []*row.Row, mayBeStored func(*row.Row) bool) error {
	var computed []*mapping.Slot
	p.expressions, computed = selected(p.plan, true)
	p.late = true
	p.stored = true
	sought := row.Where(rows, func(r *row.Row) bool { return mayBeStored(r) && !p.plan.Key.IsNew(r) })
	if err := p.run(ctx, sought, p.note); err != nil {
		return err
	}
	moved := row.Where(rows, func(r *row.Row) bool { return r.At != nil && r.Stored.Rows == 0 && !r.Stopped() })
	for _, r := range moved {
		r.Stored.Moved = true
	}
	if err := p.run(ctx, moved, p.note); err != nil {
		return err
	}
	if err := p.refuseUnlockable(ctx, sought); err != nil {
		return err
	}
	p.stored = false
	p.lock = ""
	if len(p.expressions)+len(p.claims) > 0 {
		inserts := row.Where(rows, func(r *row.Row) bool {
			return r.Stored.Rows == 0 && !r.Stopped() && r.Op != row.Update && !r.Op.Removes()
		})
		if err := p.run(ctx, inserts, p.note); err != nil {
			return err
		}
	}
	if len(computed) > 0 {
		if err := cast(ctx, p.db, computed, row.Where(rows, func(r *row.Row) bool { return r.Stored.Values != nil })); err != nil {
			return err
		}
	}
	for _, r := range rows {
		r.Action = p.action(r)
		if r.Stopped() {
			r.Action = row.Stops
		}
	}
	return p.checkRemovals(ctx, rows)
}

// KeptBack is the reason against a row that the server has passed over without a word.
func KeptBack() row.Reason {
	return row.Because("a trigger, rule or policy on the table kept the row from being written")
}

// refuseUnlockable rejects the rows whose stored row the role may see but not update.
// A query that locks passes over those, as if they were not there.
func (p *pass) refuseUnlockable(ctx context.Context, rows []*row.Row) error {
	if p.lock == "" || !p.plan.Table.RowSecurity {
		return nil
	}
	unmatched := func(r *row.Row) bool { return r.Stored.Rows == 0 && !r.Stopped() }
	seen, err := Present(ctx, p.db, p.plan, row.Where(rows, unmatched), false)
	if err != nil {
		return err
	}
	if err := p.run(ctx, seen, p.note); err != nil { // It may have been inserted just now.
		return err
	}
	for _, r := range row.Where(seen, unmatched) {
		r.Object(KeptBack())
	}
	return nil
}

func (p *pass) note(a answer) {
	r := a.row
	if p.stored {
		r.Stored.Same = bulk.True(a.values[0])
		r.Stored.Place = string(a.values[1])
		r.Stored.Rows++
		if r.Stored.Rows > 1 || r.Op == row.Insert {
			return
		}
	}
	if len(p.expressions) > 0 && p.expressions[0].Slot != nil {
		r.Stored.Values = slices.Clone(r.Values)
	}
	r.Stored.Unknown = p.settle(a, r.Stored.Values, nil)
	for i, claim := range p.claims {
		results := a.values[answerHead+len(p.expressions)+2*i:]
		p.link(r, claim, results[0], results[1])
	}
}

func (p *pass) action(r *row.Row) row.Action {
	found := r.Stored.Rows > 0
	switch {
	case r.Stopped() && !found && r.Verdict() == row.Reject:
	case r.Stored.Rows > 1 && r.Op != row.Missing:
		r.Object(p.plan.Key.About(r, "matches more than one row of "+p.plan.Table.Name))
	case r.Op.Removes() && found:
		return row.Removes
	case r.Op.Removes(), r.Stored.Same:
		return row.Leaves
	case found && r.Op == row.Insert && (p.writing || r.Unknown == nil):
		r.Object(p.plan.Key.About(r, "is already in "+p.plan.Table.Name+" with other values"))
	case found:
		p.require(r, false)
		return row.Updates
	case r.Op == row.Update:
		r.Object(p.plan.Key.About(r, "is not in "+p.plan.Table.Name))
	default:
		p.require(r, true)
		return row.Inserts
	}
	return row.Stops
}

// require rejects a row that would leave NULL in a column that was not sure to be written.
func (p *pass) require(r *row.Row, inserting bool) {
	for _, column := range p.plan.MaybeNull {
		var lacking bool
		switch slot := p.plan.Slot(column); {
		case slot == nil || r.Omit.Has(slot.Index):
			lacking = !mapping.HasDefault(column) && (inserting || r.Op == row.Replace && p.plan.Resets(column))
		case r.Unknown.Has(slot.Index), r.Stored.Unknown.Has(slot.Index):
		default:
			lacking = r.Final()[slot.Index] == nil && (inserting || !slot.InsertOnly && !r.Keep.Has(slot.Index))
		}
		if lacking {
			r.Object(row.Required(column.Name))
		}
	}
}

// Statements returns the queries by which rows are decided, for the server to check.
func Statements(plan *mapping.Plan) (all []postgres.Statement) {
	add := func(p pass) {
		q, sql := p.build([]*row.Row{plan.Example(plan.Op)}, nil)
		all = append(all, q.Statement(sql))
	}
	early, _ := selected(plan, false)
	late, _ := selected(plan, true)
	if len(early) > 0 {
		add(pass{plan: plan, expressions: early})
	}
	if len(late)+len(plan.Claims) > 0 {
		add(pass{plan: plan, expressions: late, claims: plan.Claims, holders: true})
	}
	if len(plan.Key.Slots) > 0 {
		add(pass{plan: plan, expressions: late, claims: plan.Claims, holders: true, stored: true})
	}
	return all
}
