// Package rowsql puts typed rows into SQL statements.
package rowsql

import (
	"fmt"
	"strconv"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// Groups splits rows into those that one statement can serve.
func Groups(plan *mapping.Plan, rows []*row.Row) [][]*row.Row {
	return bulk.Groups(rows, func(dst []byte, r *row.Row) []byte {
		dst = row.AppendField(append(dst, byte(r.Op)), r.Omit)
		dst = strconv.AppendBool(dst, hasHint(r))
		dst = strconv.AppendBool(dst, r.Is(row.JustInserted))
		for i, slot := range plan.Key.Slots {
			if r.Values[slot.Index] == nil {
				dst = append(dst, byte(i))
			}
		}
		return dst
	})
}

func hasHint(r *row.Row) bool { return r.At != nil && !r.Stored.Moved }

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

// ForWriting is New as bulk.ForWriting has it.
func ForWriting(plan *mapping.Plan, group []*row.Row) *Rows {
	return &Rows{Arrays: bulk.ForWriting(len(group)), Plan: plan, List: group}
}

// Supplies reports whether the rows have a value for the slot, which may be nil.
func (u *Rows) Supplies(slot *mapping.Slot) bool {
	return slot != nil && !u.List[0].Omit.Has(slot.Index)
}

// Spares reports whether an update leaves a slot alone, since it is only for new rows.
func (u *Rows) Spares(slot *mapping.Slot) bool {
	return slot.InsertOnly && !u.List[0].Is(row.JustInserted)
}

// Sets reports whether an update writes a slot, which may be nil.
func (u *Rows) Sets(slot *mapping.Slot) bool {
	return u.Supplies(slot) && !slot.InKey && !u.Spares(slot)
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

// ByKey is SQL for whether the stored row _t has a row's key, and is one that a key can match.
func (u *Rows) ByKey() string {
	var conditions []string
	for _, slot := range u.Plan.Key.Slots {
		stored := "_t." + postgres.Ident(slot.Name())
		if u.List[0].Values[slot.Index] == nil {
			conditions = append(conditions, stored+" IS NULL")
		} else {
			conditions = append(conditions, slot.Column.Equal(stored, u.Value(slot)))
		}
	}
	if where := u.Plan.Key.Where; where != "" {
		conditions = append(conditions, postgres.Expression(where))
	}
	if u.List[0].Op == row.Missing {
		conditions = append(conditions, "EXISTS (SELECT FROM (SELECT _t.*) AS old WHERE "+u.Plan.Missing.Covers+")")
	}
	return strings.Join(conditions, " AND ")
}

// AsSeen is ByKey, limited to the version of the stored row that the comparison saw, if the rows have one.
func (u *Rows) AsSeen() string {
	if !hasHint(u.List[0]) {
		return u.ByKey()
	}
	return u.at(func(i int) []byte { return u.List[i].At })
}

// AsLocked is ByKey, limited to the version of the stored row on which the row was decided.
func (u *Rows) AsLocked() string {
	return u.at(func(i int) []byte { return []byte(u.List[i].Stored.Place) })
}

func (u *Rows) at(place func(i int) []byte) string {
	column := u.Column("at", bulk.Text, place)
	return fmt.Sprintf("%s AND _t.ctid = split_part(%s, ' ', 2)::tid AND %s = %[2]s", u.ByKey(), column, Place("_t"))
}

// Place is SQL for row.Stored.Place, of the table with that alias.
func Place(alias string) string {
	return fmt.Sprintf("(%s.tableoid || ' ' || %[1]s.ctid || ' ' || %[1]s.xmin)", alias)
}
