package compare

import (
	"context"
	"fmt"
	"slices"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/postgres"
)

// missingRow makes the row that would remove the stored one at a place, given its key's values as fields.
func (c *comparison) missingRow(key []byte, place string, keyValues []byte) *row.Row {
	r := &row.Row{Op: row.Missing, Key: key, At: []byte(place), Values: make([][]byte, len(c.Plan.Slots))}
	for _, slot := range c.Plan.Key.Slots {
		r.Values[slot.Index], keyValues = row.CutField(keyValues)
	}
	return r
}

// removable is SQL for whether missingRows could remove the stored row old. It leaves out what an earlier attempt wrote.
func (c Input) removable() string {
	if c.Since == "" {
		return c.Plan.Missing.Covers
	}
	return c.Plan.Missing.Covers + fmt.Sprintf(" AND age(old.xmin) NOT BETWEEN 0 AND age(%s::xid8::xid)", postgres.Literal(c.Since))
}

// ScreenMissing fails, before anything is written, if other tables refer to a row that missingRows would delete.
func ScreenMissing(ctx context.Context, db *postgres.DB, plan *mapping.Plan, missing work.Rows) error {
	if plan.Missing.Set != "" || len(plan.Dependants.Obstacles(plan.Table).ReferencedBy) == 0 {
		return nil
	}
	return missing.EachChunk(len(plan.Slots), func(rows []*row.Row) error {
		if err := evaluate.Screen(ctx, db, plan, rows, false); err != nil {
			return err
		}
		if stopped := slices.IndexFunc(rows, (*row.Row).Stopped); stopped >= 0 {
			return evaluate.MissingRefused(rows[stopped])
		}
		return nil
	})
}
