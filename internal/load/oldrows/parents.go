package oldrows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/effects"
)

// KeysToChangedParents returns a table's foreign keys whose parent a trigger is seen to update, and the role may lock.
func KeysToChangedParents(table *catalog.Table, triggers effects.Effects) []catalog.ForeignKey {
	return slices.DeleteFunc(slices.Clone(table.ForeignKeys), func(key catalog.ForeignKey) bool {
		isParent := func(bare string) bool {
			return strings.HasSuffix(key.Parent, "."+bare) || strings.HasSuffix(key.Parent, "."+postgres.Ident(bare))
		}
		changesParent := func(e effects.Effect) bool { return slices.ContainsFunc(e.Changes, isParent) }
		return !key.ParentLockable || !slices.ContainsFunc(triggers, changesParent)
	})
}

// watchParentsOf keeps the values of the parents that the triggers of a dependant's table may write.
func (w *Write) watchParentsOf(ctx context.Context, dependant *dependants.Touched) error {
	if len(dependant.Table.Triggers) == 0 {
		return nil
	}
	triggers, err := effects.Read(ctx, w.tx, dependant.Table, nil)
	if err != nil {
		return err
	}
	places, args := dependant.Query()
	for _, key := range KeysToChangedParents(dependant.Table, triggers) {
		rows, _ := w.tx.Query(ctx, fmt.Sprintf(`
			SELECT _p.tableoid, _p.ctid FROM %s _p WHERE EXISTS (
				SELECT FROM (%s) place(rel, tid), LATERAL (SELECT _t.* FROM %s OFFSET 0) _t WHERE %s)
			FOR NO KEY UPDATE OF _p`,
			key.ParentFrom(), places, Shape{Stored: dependant.Table}.At("place.rel", "place.tid"), key.Refers("_t", "_p")), args...)
		var parents dependants.Places
		var at Place
		_, err := pgx.ForEachRow(rows, []any{&at.Table, &at.TID}, func() error {
			parents.Add(at.Table, at.TID)
			return nil
		})
		if err != nil {
			return err
		}
		if key.Parent == w.target.Table.Name {
			parents.Tables = append(parents.Tables, w.target.Survivors.Tables...)
			parents.TIDs = append(parents.TIDs, w.target.Survivors.TIDs...)
		}
		if err := w.WatchByTrigger(ctx, key.Parent, parents); err != nil {
			return err
		}
	}
	return nil
}
