package write

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/dependants"
)

func (t *thread) update(tx pgx.Tx, rows []*row.Row) error {
	for _, group := range rowsql.Groups(t.Plan, rows) {
		if err := t.sampling(tx, "UPDATE", rowsql.New(t.Plan, group), func(u *rowsql.Rows) error { return t.updateAlike(tx, u) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *thread) updateAlike(tx pgx.Tx, u *rowsql.Rows) error {
	wrote, err := u.Exec(t.ctx, tx, t.updateSQL(u))
	return reconcile(wrote, u.List, err)
}

func (t *thread) updateSQL(u *rowsql.Rows) string {
	var set []string
	for _, column := range t.Plan.Table.Columns {
		name := postgres.Ident(column.Name)
		if slot := t.Plan.Slot(column); u.Supplies(slot) && slot.Compared() && !column.Identity {
			set = append(set, name+" = "+u.Updated(slot, "_t."+name, u.Value(slot)))
		} else if !u.Supplies(slot) && u.List[0].Op == row.Replace && t.Plan.Resets(column) {
			set = append(set, name+" = DEFAULT")
		}
	}
	match := u.Match()
	return fmt.Sprintf("UPDATE %s AS _t SET %s FROM %s WHERE %s", t.Plan.Table.Name, strings.Join(set, ", "), u.From(), match)
}

// remove deletes stored rows, having first dealt with what refers to them.
func (t *thread) remove(tx pgx.Tx, rows []*row.Row) error {
	deletes := row.Where(rows, func(r *row.Row) bool { return r.Op == row.Delete })
	if len(deletes) == 0 || !t.Plan.Cascades() {
		return t.mergeAndDelete(tx, rows)
	}
	return dependants.Cascade(t.ctx, tx, t.Plan.Table, evaluate.Victims(deletes), func() error { return t.mergeAndDelete(tx, rows) })
}

// deletesCollisions is false for merges that go together: which of two colliding rows stays depends on the merge at which they meet.
func (t *thread) deletesCollisions() bool {
	return t.Plan.Spec.Merge.OnConflict == v1alpha1.MergeConflictDelete && !t.together
}

func (t *thread) mergeAndDelete(tx pgx.Tx, rows []*row.Row) error {
	if merges := row.Where(rows, func(r *row.Row) bool { return r.Op == row.Merge }); len(merges) > 0 {
		if err := dependants.Repoint(t.ctx, tx, t.Plan.Table, evaluate.Victims(merges), t.deletesCollisions()); err != nil {
			return err
		}
	}
	for _, r := range rows {
		if len(t.Plan.Table.ReferencedBy) > 0 {
			r.At = nil // It may have moved since it was locked.
		}
	}
	for _, group := range rowsql.Groups(t.Plan, rows) {
		if err := t.sampling(tx, "DELETE", rowsql.New(t.Plan, group), func(u *rowsql.Rows) error { return t.deleteAlike(tx, u) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *thread) deleteAlike(tx pgx.Tx, u *rowsql.Rows) error {
	gone, err := u.Exec(t.ctx, tx, t.deleteSQL(u))
	if err == nil && gone < int64(len(u.List)) {
		// Some may have gone with another, by a cascade.
		var left int64
		left, err = u.Exec(t.ctx, tx, t.storedSQL(u))
		gone = int64(len(u.List)) - left
	}
	return reconcile(gone, u.List, err)
}

// deleteIfStored decides plain deletes by doing them.
func (t *thread) deleteIfStored(tx pgx.Tx, rows []*row.Row) error {
	for _, r := range rows {
		r.Action = row.Leaves
	}
	for _, group := range rowsql.Groups(t.Plan, rows) {
		u := rowsql.New(t.Plan, group)
		err := u.Query(t.ctx, t.DB.Within(tx), t.deleteSQL(u)+" RETURNING _u._i", func(i int, _ [][]byte) error {
			group[i].Action = row.Removes
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storedSQL is a query for the rows' stored rows.
func (t *thread) storedSQL(u *rowsql.Rows) string {
	match := u.Match()
	return fmt.Sprintf("SELECT FROM %s AS _t, %s WHERE %s", t.Plan.Table.Name, u.From(), match)
}

func (t *thread) deleteSQL(u *rowsql.Rows) string {
	match := u.Match()
	return fmt.Sprintf("DELETE FROM %s AS _t USING %s WHERE %s", t.Plan.Table.Name, u.From(), match)
}
