package outcome

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// KeepOldRows has an undo of the import take its outcomes out of the interface table too, if there is one.
func (k *Keeper) KeepOldRows(keeper func() *oldrows.Keeper) {
	if k != nil && k.table != nil {
		k.table.oldRows = keeper
	}
}

// keepingOldRows calls update, which writes the entries' rows.
func (t *table) keepingOldRows(ctx context.Context, tx pgx.Tx, entries []*entry, update func() error) error {
	if t.oldRows == nil {
		return update()
	}
	u, texts := t.tags(entries)
	query := u.Statement(fmt.Sprintf("SELECT _t.tableoid, _t.ctid FROM %s AS _t WHERE EXISTS (SELECT FROM %s WHERE %s) FOR UPDATE OF _t",
		t.name, u.From(), t.matches(texts)))
	query.KeepsAll = true
	found, err := postgres.ExecAll(ctx, tx, query)
	if err != nil {
		return err
	}
	var change dependants.Change
	for _, values := range found[0].All {
		at := oldrows.ParsePlace(string(values[0]), string(values[1]))
		change.Rows.Add(at.Table, at.TID)
	}
	for _, column := range []*catalog.Column{t.result, t.reason, t.id} {
		if column != nil {
			change.Sets = append(change.Sets, column.Name)
		}
	}
	record := t.oldRows().Begin(tx, oldrows.Target{Table: t.described, Unreported: change.Sets})
	if err := record.Watch(ctx, []dependants.Change{change}); err != nil {
		return err
	}
	if err := update(); err != nil {
		return err
	}
	return record.End(ctx)
}
