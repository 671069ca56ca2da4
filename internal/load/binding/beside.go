package binding

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/effects"
)

// readBeside finds the triggers of the other tables that a row of the source may write.
func readBeside(ctx context.Context, tx pgx.Tx, plan *mapping.Plan, own effects.Effects) (beside strategy.Beside, err error) {
	var removals []dependants.Change
	if plan.May(row.Delete) {
		removals = append(removals, mapping.Removal(plan, row.Delete))
	}
	if plan.Spec.Merge != nil && plan.May(row.Merge) {
		removals = append(removals, mapping.Removal(plan, row.Merge))
	}
	if beside.Removal, err = firstObserver(ctx, tx, plan.Table, removals...); err != nil {
		return beside, err
	}
	var update dependants.Change
	for _, column := range plan.Table.Columns {
		if mapping.MayOverwrite(plan, column.Name) {
			update.Sets = append(update.Sets, column.Name)
		}
	}
	if beside.Update, err = firstObserver(ctx, tx, plan.Table, update); err != nil {
		return beside, err
	}
	for _, parent := range plan.Lookups.CreateIn() {
		theirs, err := observers(ctx, tx, parent, effects.Insert)
		if err != nil {
			return beside, err
		}
		if meeting := theirs.Where(func(e effects.Effect) bool { return meets(e, plan.Table, own) }); len(meeting) > 0 {
			beside.Creation = meeting.First() + " of " + parent.Name
		}
	}
	return beside, nil
}

// firstObserver names a trigger of a referring table that could tell the order of such changes, or returns "".
func firstObserver(ctx context.Context, tx pgx.Tx, table *catalog.Table, changes ...dependants.Change) (string, error) {
	for _, change := range changes {
		all, err := change.Tables(ctx, tx, table)
		if err != nil {
			return "", err
		}
		for _, reached := range all {
			event := effects.Update
			if reached.Deletes {
				event = effects.Delete
			}
			if found, err := observers(ctx, tx, reached.Table, event); len(found) > 0 || err != nil {
				return found.First() + " of " + reached.Table.Name, err
			}
		}
	}
	return "", nil
}

// observers returns the triggers and rules that could tell in which order a table's rows are written.
func observers(ctx context.Context, tx pgx.Tx, table *catalog.Table, event effects.Events) (effects.Effects, error) {
	if len(table.Triggers) == 0 && !table.HasRules {
		return nil, nil
	}
	all, err := effects.Read(ctx, tx, table, nil)
	all = all.On(event).OfKind(effects.Trigger, effects.DeferredTrigger, effects.StatementTrigger, effects.Rule)
	return all.Where(func(e effects.Effect) bool { return e.Sight() > effects.RowOnly }), err
}

// meets reports whether a parent's trigger uses the target, or a table that the target's own effects write.
func meets(e effects.Effect, target *catalog.Table, own effects.Effects) bool {
	return e.Opaque || slices.ContainsFunc(slices.Concat(e.Mentions, e.Inserts), func(table string) bool {
		return table == target.BareName || own.MayWrite(table)
	})
}
