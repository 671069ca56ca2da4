package write

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// treeGuard keeps a cascade from taking rows that the source still has.
type treeGuard struct {
	*Writer
	// places has where those rows are stored, once that is needed.
	places map[string]bool
}

// guard at first holds such a delete back, since a later row may move them. After that, it refuses it.
func (g *treeGuard) guard(ctx context.Context, tx pgx.Tx, rows []*row.Row, during *phase) error {
	plan := g.Plan
	if !plan.Cascades() || !plan.DeletesMeet() {
		return nil
	}
	deletes := evaluate.Deletes(plan, rows)
	if len(deletes) == 0 {
		return nil
	}
	if !during.holdsBack {
		if err := refuseOrphans(ctx, tx, plan, deletes); err != nil || g.listed.Len() == 0 {
			return err
		}
		return g.spareListed(ctx, tx, deletes)
	}
	hold := func(r *row.Row) {
		r.Object(row.Reason{Verdict: row.Reject, Retryable: true})
		r.Action = row.Stops
	}
	if plan.Dependants.LeadsBack {
		stranger, err := dependants.Stranger(ctx, tx, plan.Table, evaluate.Victims(deletes), plan.Dependants, "true")
		for i := 0; stranger != "" && i < len(deletes); i++ {
			hold(deletes[i])
		}
		if stranger != "" || err != nil {
			return err
		}
	}
	tree := *plan.Table
	tree.ReferencedBy = slices.DeleteFunc(slices.Clone(tree.ReferencedBy), func(key catalog.ForeignKey) bool { return !key.Within })
	found, err := dependants.Find(ctx, tx, &tree, evaluate.Victims(deletes))
	for i := range found {
		hold(deletes[i])
	}
	return err
}

// refuseOrphans fails if a row of the snapshot would go with a missing one.
// A cascade may take rows that the snapshot does not cover, but none that it holds.
func refuseOrphans(ctx context.Context, tx pgx.Tx, plan *mapping.Plan, deletes []*row.Row) error {
	missing := row.Where(deletes, func(r *row.Row) bool { return r.Op == row.Missing })
	if len(missing) == 0 {
		return nil
	}
	stranger, err := dependants.Stranger(ctx, tx, plan.Table, evaluate.Victims(missing), plan.Dependants, plan.Missing.Covers)
	if err != nil || stranger == "" {
		return err
	}
	return fault.New(fault.Refused, "missingRows would delete rows of %s, and with them rows of %s that are not missing, "+
		"since those refer to a deleted row: correct them in the source, or use action Update", plan.Table.Name, stranger)
}

// justWritten is true of a row that was written since this transaction began.
// The lower bound is for rows so old that their transaction's number has come round again.
const justWritten = "age(old.xmin) BETWEEN -10000000 AND 0"

// spareListed refuses deletes if they would take a row that the source lists.
// One that has just been written has a new place, and may have had no key.
func (g *treeGuard) spareListed(ctx context.Context, tx pgx.Tx, deletes []*row.Row) error {
	place := rowsql.Place("old")
	if g.Plan.Op != row.Delete || g.Plan.DeletesWait() {
		place = "CASE WHEN " + justWritten + " THEN '' ELSE " + place + " END"
	}
	taken, err := dependants.Taken(ctx, tx, g.Plan.Table, evaluate.Victims(deletes), g.Plan.Dependants, place)
	if err != nil || len(taken) == 0 {
		return err
	}
	if g.places == nil {
		if g.places, err = g.locateListed(ctx, tx); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(taken, func(place string) bool { return place == "" || g.places[place] }) {
		return nil
	}
	reason := row.Because("its cascade would take a row of %s that the source lists and does not delete: move that row, or leave it out", g.Plan.Table.Name)
	return &bulk.RefusalError{Reasons: []row.Reason{reason}}
}

func (g *treeGuard) locateListed(ctx context.Context, tx pgx.Tx) (map[string]bool, error) {
	places := map[string]bool{}
	return places, g.listed.EachChunk(len(g.Plan.Slots), func(rows []*row.Row) error {
		keyed := row.Where(rows, func(r *row.Row) bool { return g.Plan.Key.Known(r) && !g.Plan.Key.IsNew(r) })
		found, err := evaluate.Places(ctx, g.Committer.DB().Within(tx), g.Plan, keyed)
		for _, place := range slices.Concat(found...) {
			places[place] = true
		}
		return err
	})
}
