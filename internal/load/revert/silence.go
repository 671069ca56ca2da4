package revert

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// silenceFor says which triggers stay off while the values that they gave these rows are corrected.
// Its off is nil if the role cannot do that.
func (t *table) silenceFor(ctx context.Context, tx pgx.Tx, rows []*change) (_ *firing, err error) {
	var columns []string
	for i, name := range t.Columns {
		if slices.ContainsFunc(rows, func(c *change) bool { return slices.Contains(c.differing, i) }) {
			columns = append(columns, name)
		}
	}
	key := strings.Join(columns, "\x00")
	if t.silences == nil {
		t.silences = map[string]*firing{}
	}
	if t.silences[key] == nil {
		t.silences[key], err = planSilence(ctx, tx, t, columns)
	}
	return t.silences[key], err
}

// planSilence keeps all triggers off, except one that can follow the correction, as one that sums a column does,
// and a deferred check, which sees only the end.
func planSilence(ctx context.Context, tx pgx.Tx, t *table, columns []string) (*firing, error) {
	readers, err := triggersNaming(ctx, tx, t.Stored, columns)
	if err != nil {
		return nil, err
	}
	all, err := effects.Read(ctx, tx, t.Stored, nil)
	if err != nil {
		return nil, err
	}
	f := new(firing)
	var off []string
	for _, trigger := range t.Stored.Triggers {
		writes := slices.ContainsFunc(all, func(e effects.Effect) bool { return e.Name == trigger.Name && len(e.Changes) > 0 })
		passesOn := writes && slices.Contains(readers, trigger.Name) && !slices.Contains(t.DisabledTriggers, trigger.Name)
		checksLater := slices.ContainsFunc(all.OfKind(effects.DeferredTrigger), func(e effects.Effect) bool {
			return e.Name == trigger.Name && !e.Opaque && len(written(e)) == 0 && !slices.Contains(t.DisabledTriggers, e.Name)
		})
		if !checksLater && (!passesOn || !trigger.OnUpdate || trigger.Before) {
			off = append(off, trigger.Name)
		}
	}
	following := all.OfKind(effects.Trigger, effects.DeferredTrigger, effects.StatementTrigger).
		Where(func(e effects.Effect) bool { return !slices.Contains(off, e.Name) })
	if err := f.suspect(ctx, tx, t, following); err != nil {
		return nil, err
	}
	f.off, err = bypass.Plan(ctx, tx, t.Stored, off)
	if err != nil && fault.Of(err).Reason == fault.PermissionDenied {
		return new(firing), nil
	}
	return f, err
}

// triggersNaming lists the table's triggers whose function reads one of the columns of NEW.
func triggersNaming(ctx context.Context, tx pgx.Tx, stored *catalog.Table, columns []string) ([]string, error) {
	rows, _ := tx.Query(ctx, `
		SELECT DISTINCT tgname::text FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid, unnest($2::text[]) name,
		       LATERAL regexp_replace(name, '(\W)', '\\\1', 'g') pattern
		WHERE tgrelid IN `+catalog.Tree("$1")+` AND NOT tgisinternal
		  AND prosrc ~* (CASE WHEN tgnewtable IS NULL THEN '\mnew\."?' ELSE '\m' END || pattern || '\M')`, stored.OID, columns)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
