package dependants

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// Reached is a table whose rows a change to another may delete, or else update.
type Reached struct {
	Table *catalog.Table
	// Key is the one by which it is reached.
	Key     catalog.ForeignKey
	Deletes bool
}

// Tables is Reach for any rows: it reads only the catalog. A table may come more than once.
func (c Change) Tables(ctx context.Context, tx pgx.Tx, table *catalog.Table) (all []Reached, _ error) {
	schema := Schema{table.Name: table}
	seen := map[string]bool{}
	for queue := []way{c.start(table)}; len(queue) > 0; queue = queue[1:] {
		for _, key := range schema[queue[0].table].ReferencedBy {
			for _, next := range c.across(queue[0], key) {
				if !followable(key) {
					continue
				}
				child, err := schema.Describe(ctx, tx, key.Table)
				if err != nil {
					return nil, err
				}
				all = append(all, Reached{child, key, next.ruled || next.removed})
				if !seen[next.String()] {
					seen[next.String()] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return all, nil
}
