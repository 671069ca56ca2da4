package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// columns are a reconcile step's, as slots of its import's plan.
type columns struct {
	plan    *mapping.Plan
	sum, by []*mapping.Slot
	// all is sum and by, and set the same slots as a set.
	all []*mapping.Slot
	set row.Bits
	// owner has those that tie a child's row to its parent. A stored row with its key and other values there is not that row.
	owner []*mapping.Slot
}

// Check fails if the import of this plan cannot be reconciled in this way. It reads no row.
func Check(ctx context.Context, db *postgres.DB, plan *mapping.Plan, spec v1alpha1.Reconcile) error {
	_, err := bind(ctx, db, plan, spec)
	return err
}

func bind(ctx context.Context, db *postgres.DB, plan *mapping.Plan, spec v1alpha1.Reconcile) (*columns, error) {
	if err := mapping.RequireKey(plan, "reconcile"); err != nil {
		return nil, err
	}
	return bindColumns(ctx, db, plan, spec)
}

func bindColumns(ctx context.Context, db *postgres.DB, plan *mapping.Plan, spec v1alpha1.Reconcile) (c *columns, err error) {
	var unrepeatable map[*mapping.Slot]string
	err = db.Tx(ctx, func(tx pgx.Tx) (err error) {
		if unrepeatable, err = mapping.Unrepeatable(ctx, tx, plan); err != nil || plan.Kin.Tables == nil {
			return err
		}
		// A plain import's rows are made whatever where says now. An object's are not.
		return mapping.RefuseWhereByTable(ctx, tx, plan)
	})
	if err != nil {
		return nil, err
	}
	c = &columns{plan: plan}
	if _, err := c.slots("the key", plan.Key.Names(), unrepeatable); err != nil {
		return nil, err
	}
	if c.sum, err = c.slots("reconcile.sum", spec.Sum, unrepeatable); err != nil {
		return nil, err
	}
	if c.by, err = c.slots("reconcile.by", spec.By, unrepeatable); err != nil {
		return nil, err
	}
	for _, slot := range c.sum {
		if !slot.Codec.IsNumber() {
			return nil, fault.New(fault.InvalidSpec, "reconcile.sum: column %s is %s, not a number", slot.Name(), slot.Column.Declared)
		}
	}
	for _, slot := range c.by {
		if slot.Column.Type.OID == pgtype.JSONOID {
			return nil, fault.New(fault.InvalidSpec, "reconcile.by: column %s is json, which has no equality", slot.Name())
		}
	}
	c.all = slices.Concat(c.sum, c.by)
	for _, slot := range c.all {
		c.set = c.set.With(slot.Index)
	}
	return c, nil
}

// slots finds columns whose values the source decides by itself.
func (c *columns) slots(place string, names []string, unrepeatable map[*mapping.Slot]string) (slots []*mapping.Slot, err error) {
	for _, name := range names {
		column, err := c.plan.Table.Column(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		slot := c.plan.Slot(column)
		why := unrepeatable[slot]
		switch {
		case slot == nil:
			why = "is not loaded by the import"
		case why == "" && slot.Late():
			why = "is computed beside the stored row"
		}
		if why != "" {
			return nil, fault.New(fault.InvalidSpec, "%s: column %s %s, so the source does not say what the table should hold",
				place, column.Name, why)
		}
		slots = append(slots, slot)
	}
	return slots, nil
}

// knows reports whether a row has all the values that it is counted and found by, besides its key.
func (c *columns) knows(r *row.Row) bool {
	return !r.Unknown.Meets(c.set) && !slices.ContainsFunc(c.owner, func(slot *mapping.Slot) bool { return r.Unknown.Has(slot.Index) })
}

// leavesOpen reports whether a row says nothing of some column, which then has a default or the value that it had before.
func (c *columns) leavesOpen(r *row.Row) bool { return r.Omit.Meets(c.set) || r.Keep.Meets(c.set) }

func isOpen(r *row.Row, slot *mapping.Slot) bool {
	return r.Omit.Has(slot.Index) || r.Keep.Has(slot.Index)
}

// storedSQL is a select list of the stored row _t, whose binary values are as a row holds them.
func storedSQL(slots []*mapping.Slot) string {
	list := make([]string, len(slots))
	for i, slot := range slots {
		list[i] = "_t." + slot.Stored()
	}
	return strings.Join(list, ", ")
}

// spread puts values that are in the order of slots at those slots' indexes.
func spread(into [][]byte, slots []*mapping.Slot, values [][]byte) {
	for i, slot := range slots {
		into[slot.Index] = values[i]
	}
}

func errNoTotal(table string) error {
	return fault.New(fault.Refused, "a column of reconcile.sum has NaN or Infinity in a row of %s, and so has no total", table)
}
