package write

import (
	"fmt"
	"strings"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
)

// statement writes some rows that are alike.
type statement struct {
	*rowsql.Rows
	action row.Action
	// pinned limits it to the versions of the stored rows on which the rows were decided.
	pinned bool
	// timed has the server time its triggers.
	timed bool
	// report is the results that tell keepOldValues what became of each row.
	report []string
	// keeps, if set, has an update keep its old rows by itself.
	keeps *oldrows.Update
}

func newStatement(plan *mapping.Plan, rows []*row.Row, pinned bool) statement {
	return statement{Rows: rowsql.ForWriting(plan, rows), action: rows[0].Action, pinned: pinned}
}

// verb is the statement's first word.
func (s statement) verb() string {
	switch {
	case s.action == row.Inserts:
		return "INSERT"
	case s.action == row.Leaves:
		return "SELECT"
	case s.action == row.Updates || s.List[0].Op == row.Missing && s.Plan.Missing.Set != "":
		return "UPDATE"
	}
	return "DELETE"
}

// sql is the statement. For rows that stay as they are, it only looks for them.
func (s statement) sql() string {
	table := s.Plan.Table.Name
	switch s.verb() {
	case "INSERT":
		slots, target := s.target()
		values := make([]string, len(slots))
		for i, slot := range slots {
			values[i] = s.Value(slot)
		}
		return fmt.Sprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT %s FROM %s", target, strings.Join(values, ", "), s.From())
	case "UPDATE":
		set, match := s.set(), s.match()
		return fmt.Sprintf("UPDATE %s AS _t SET %s FROM %s WHERE %s", table, set, s.From(), match)
	case "DELETE":
		match := s.match()
		return fmt.Sprintf("DELETE FROM %s AS _t USING %s WHERE %s", table, s.From(), match)
	}
	return s.storedSQL()
}

// storedSQL is a query for the rows' stored rows.
func (s statement) storedSQL() string {
	match := s.match()
	return fmt.Sprintf("SELECT FROM %s AS _t, %s WHERE %s", s.Plan.Table.Name, s.From(), match)
}

func (s statement) match() string {
	if s.pinned {
		return s.AsLocked()
	}
	return s.ByKey()
}

// target returns the slots that the rows supply, and the table with their columns.
func (s statement) target() (slots []*mapping.Slot, target string) {
	var names []string
	for _, slot := range s.Plan.Columns {
		if s.Supplies(slot) {
			slots = append(slots, slot)
			names = append(names, slot.Name())
		}
	}
	if len(names) == 0 {
		return nil, s.Plan.Table.Name
	}
	return slots, s.Plan.Table.Name + " (" + postgres.Idents("", names) + ")"
}

// set is an update's SET list. It is empty if there is nothing that an update could set.
func (s statement) set() string {
	if s.List[0].Op == row.Missing {
		return s.Plan.Missing.Set
	}
	var set []string
	for _, column := range s.Plan.Table.Columns {
		name, slot := postgres.Ident(column.Name), s.Plan.Slot(column)
		if s.Sets(slot) && !column.Always {
			set = append(set, name+" = "+s.Updated(slot, "_t."+name, s.Value(slot)))
		} else if !s.Supplies(slot) && s.List[0].Op == row.Replace && s.Plan.Resets(column) {
			set = append(set, name+" = DEFAULT")
		}
	}
	return strings.Join(set, ", ")
}

// Statements returns one of each kind of write that the plan may need, for the server to check.
func Statements(plan *mapping.Plan) (all []postgres.Statement) {
	add := func(op row.Op, action row.Action) {
		s := newStatement(plan, []*row.Row{plan.Example(op)}, false)
		s.action = action
		if action != row.Updates || s.set() != "" {
			all = append(all, s.Statement(s.sql()))
		}
	}
	if plan.May(row.Insert, row.Upsert, row.Replace) {
		add(row.Insert, row.Inserts)
	}
	if plan.May(row.Update, row.Upsert) {
		add(row.Update, row.Updates)
	}
	if plan.May(row.Replace) {
		add(row.Replace, row.Updates)
	}
	if plan.May(row.Delete, row.Merge) {
		add(row.Delete, row.Removes)
	}
	if plan.Missing != nil {
		add(row.Missing, row.Removes)
	}
	return all
}
