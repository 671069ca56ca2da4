// Package rowsql puts typed rows into SQL statements.
package rowsql

import (
	"fmt"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// Groups splits rows into those that one statement can serve: they have the
// same operation, supply the same columns, and find their stored row in the same way.
func Groups(plan *mapping.Plan, rows []*row.Row) [][]*row.Row {
	return bulk.Groups(rows, func(dst []byte, r *row.Row) []byte {
		dst = row.AppendField(append(dst, byte(r.Op), byte(min(1, len(r.At)))), r.Omit)
		for i, slot := range plan.Key {
			if r.Values[slot.Index] == nil {
				dst = append(dst, byte(i))
			}
		}
		return dst
	})
}

// Rows is one of Groups as the relation _u.
type Rows struct {
	*bulk.Arrays
	Plan *mapping.Plan
	List []*row.Row
}

// New returns the relation for a group.
func New(plan *mapping.Plan, group []*row.Row) *Rows {
	return &Rows{Arrays: bulk.New(len(group)), Plan: plan, List: group}
}

// Supplies reports whether the rows have a value for the slot, which may be nil.
func (u *Rows) Supplies(slot *mapping.Slot) bool {
	return slot != nil && !u.List[0].Omit.Has(slot.Index)
}

// Value is SQL for a slot's value. The cast has no modifier, so it neither rounds nor truncates.
func (u *Rows) Value(slot *mapping.Slot) string {
	at := func(i int) []byte { return u.List[i].Final()[slot.Index] }
	if slot.Column == nil {
		return u.Column(slot.Parameter(), bulk.Text, at)
	}
	return u.Column(slot.Parameter(), slot.Codec, at) + "::" + slot.Column.Type.Name
}

// Has is SQL for whether n is in each row's set of that name.
func (u *Rows) Has(name string, n int, set func(i int) row.Bits) string {
	column := u.Column(name, bulk.Bytes, func(i int) []byte { return set(i) })
	return fmt.Sprintf("(CASE WHEN length(%s) > %d THEN get_bit(%[1]s, %[3]d) = 1 ELSE false END)", column, n/8, n)
}

// Updated is SQL for what an update makes of a slot, given the SQL for its stored and its new value.
func (u *Rows) Updated(slot *mapping.Slot, stored, given string) string {
	if !slot.Keeps {
		return given
	}
	keeps := u.Has("keep", slot.Index, func(i int) row.Bits { return u.List[i].Keep })
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", keeps, stored, given)
}

// Match is SQL for whether the stored row _t has a row's key.
func (u *Rows) Match() string {
	match := u.Holds("_t", u.Plan.Key)
	if u.List[0].At != nil {
		match += " AND _t.ctid = " + u.Column("at", bulk.Text, func(i int) []byte { return u.List[i].At }) + "::tid"
	}
	return match
}

// Holds is SQL for whether the stored row with that alias has a row's values in these slots.
func (u *Rows) Holds(alias string, slots []*mapping.Slot) string {
	conditions := make([]string, len(slots))
	for i, slot := range slots {
		if conditions[i] = alias + "." + postgres.Ident(slot.Name()); u.List[0].Values[slot.Index] == nil {
			conditions[i] += " IS NULL"
		} else {
			conditions[i] = slot.Column.Equal(conditions[i], u.Value(slot))
		}
	}
	return strings.Join(conditions, " AND ")
}

// Place is SQL for row.Stored.Place, of the table with that alias.
func Place(alias string) string { return alias + ".tableoid || ' ' || " + alias + ".ctid" }
