package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// checkRemovals rejects deletes that other rows stand in the way of, and merges with no survivor.
func (p *pass) checkRemovals(ctx context.Context, rows []*row.Row) error {
	if !p.plan.May(row.Delete, row.Merge) {
		return nil
	}
	removing := func(op row.Op) []*row.Row {
		return row.Where(rows, func(r *row.Row) bool { return r.Op == op && r.Action == row.Removes })
	}
	if err := p.findSurvivors(ctx, removing(row.Merge)); err != nil {
		return err
	}
	// Rows that go together do not hold each other back, so one that stays may hold back more.
	for blocked := !p.plan.Cascades() && len(p.plan.Table.ReferencedBy) > 0; blocked; {
		deletes := removing(row.Delete)
		if len(deletes) == 0 {
			break
		}
		var found map[int64][]string
		err := p.db.Tx(ctx, func(tx pgx.Tx) (err error) {
			found, err = dependants.Find(ctx, tx, p.plan.Table, Victims(deletes))
			return err
		})
		if err != nil {
			return err
		}
		blocked = false
		for i, tables := range found {
			// Those in the table itself may yet be deleted by a later chunk.
			own := len(tables) == 1 && tables[0] == p.plan.Table.Name
			if r := deletes[i]; p.writing || !own {
				reason := p.plan.AboutKey(r, "is still referred to by "+strings.Join(tables, ", ")+"; cascade: true would delete those rows too")
				reason.Passing = own
				r.Object(reason)
				r.Action, blocked = row.Stops, p.writing
			}
		}
	}
	return nil
}

// findSurvivors notes where each merge's survivor is stored.
func (p *pass) findSurvivors(ctx context.Context, merges []*row.Row) error {
	survivors, lock := keysIn(p.plan, merges, p.plan.Survivor), ""
	if p.writing {
		lock = "FOR NO KEY UPDATE OF _t" // An update would move it, and it is known by its place.
	}
	named := row.Where(survivors, func(r *row.Row) bool { return slices.ContainsFunc(r.Values, func(v []byte) bool { return v != nil }) })
	if err := locate(ctx, p.db, p.plan, named, lock); err != nil {
		return err
	}
	for i, r := range merges {
		switch r.Stored.Survivor = survivors[i].Stored.Place; {
		case survivors[i].Stored.Rows != 1:
			r.Object(p.plan.AboutKey(r, "has no survivor in "+p.plan.Table.Name))
		case r.Stored.Survivor == r.Stored.Place:
			r.Object(p.plan.AboutKey(r, "is its own survivor"))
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
