package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// checkRemovals rejects deletes that other rows stand in the way of, and merges with no survivor.
func (p *pass) checkRemovals(ctx context.Context, rows []*row.Row) error {
	if !p.plan.May(row.Delete, row.Merge) && p.plan.Missing == nil {
		return nil
	}
	merges := row.Where(rows, func(r *row.Row) bool { return r.Op == row.Merge && r.Action == row.Removes })
	if err := p.findSurvivors(ctx, merges); err != nil {
		return err
	}
	deletes := Deletes(p.plan, rows)
	obstacles := p.plan.Dependants.Obstacles(p.plan.Table)
	if len(obstacles.ReferencedBy) == 0 || len(deletes) == 0 {
		return nil
	}
	var found map[int64][]string
	err := p.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		found, err = dependants.Find(ctx, tx, obstacles, Victims(deletes))
		return err
	})
	for i, tables := range found {
		// Those in the table itself may yet be deleted or changed by a later chunk.
		own := len(tables) == 1 && p.isOwn(tables[0])
		if r := deletes[i]; p.writing || !own {
			reason := p.referredTo(r, strings.Join(tables, ", "))
			reason.Retryable = own
			r.Object(reason)
			r.Action = row.Stops
		}
	}
	return err
}

// isOwn reports whether the target's rows are among those of a table that refers to it.
func (p *pass) isOwn(table string) bool {
	return table == p.plan.Table.Name ||
		slices.ContainsFunc(p.plan.Table.ReferencedBy, func(key catalog.ForeignKey) bool { return key.Within && key.Table == table })
}

func (p *pass) referredTo(r *row.Row, tables string) row.Reason {
	if p.plan.Cascades() {
		return p.plan.Key.About(r, "is still referred to by "+tables+", whose rows dependants does not delete")
	}
	if r.Op == row.Missing {
		return row.Because("it would delete rows of %s that are still referred to by %s: set cascade: true, or use action Update",
			p.plan.Table.Name, tables)
	}
	return p.plan.Key.About(r, "is still referred to by "+tables+"; cascade: true would delete those rows too")
}

// Deletes returns the rows that delete a stored row, and have no survivor for what refers to it.
func Deletes(plan *mapping.Plan, rows []*row.Row) []*row.Row {
	return row.Where(rows, func(r *row.Row) bool {
		return r.Action == row.Removes && (r.Op == row.Delete || r.Op == row.Missing && plan.Missing.Set == "")
	})
}

// findSurvivors notes where each merge's survivor is stored.
func (p *pass) findSurvivors(ctx context.Context, merges []*row.Row) error {
	survivors, lock := keysIn(p.plan, merges, p.plan.Survivor), ""
	if p.writing {
		lock = lockForUpdate // An update would move it, and it is known by its place.
	}
	named := row.Where(survivors, func(r *row.Row) bool { return slices.ContainsFunc(r.Values, func(v []byte) bool { return v != nil }) })
	if err := locate(ctx, p.db, p.plan, named, lock); err != nil {
		return err
	}
	for i, r := range merges {
		r.Stored.Survivor = survivors[i].Stored.Place
		switch {
		case survivors[i].Stored.Rows != 1:
			r.Object(p.plan.Key.About(r, "has no survivor in "+p.plan.Table.Name))
		case r.Stored.Survivor == r.Stored.Place:
			r.Object(p.plan.Key.About(r, "is its own survivor"))
		default:
			continue
		}
		r.Action = row.Stops
	}
	return nil
}

// Victims lists the stored rows that rows remove, with their survivors if they are merges.
func Victims(rows []*row.Row) dependants.Rows {
	arrays := bulk.New(len(rows))
	columns := "_i::int8 AS i"
	add := func(name string, place func(*row.Row) string) {
		column := arrays.Column(name, bulk.Text, func(i int) []byte { return []byte(place(rows[i])) })
		columns += fmt.Sprintf(", split_part(%s, ' ', 1)::oid AS %s_table, split_part(%[1]s, ' ', 2)::tid AS %[2]s", column, name)
	}
	add("victim", func(r *row.Row) string { return r.Stored.Place })
	if rows[0].Op == row.Merge {
		add("survivor", func(r *row.Row) string { return r.Stored.Survivor })
	}
	return dependants.Rows{SQL: "SELECT " + columns + " FROM " + arrays.From(), Args: arrays.Args, OIDs: arrays.OIDs}
}

// MissingRefused is the failure of an import in which a Missing row is stopped. There is no source row to reject.
func MissingRefused(r *row.Row) error {
	reason := r.Reasons[0]
	failure := fault.New(fault.Refused, "missingRows: %s", reason.Cause)
	if reason.Cause == KeptBack().Cause {
		failure.Message += ": leave such rows out with missingRows.where"
	}
	if reason.Message != reason.Cause {
		failure.Detail = reason.Message
	}
	return failure
}
