package dependants

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// ownKeys returns the keys that Find follows from one row of the table to another.
func ownKeys(table *catalog.Table) []catalog.ForeignKey {
	return slices.DeleteFunc(slices.Clone(table.ReferencedBy), func(key catalog.ForeignKey) bool {
		return !within(table.Name, key) || !key.TableReadable || key.Temporal
	})
}

// Unreferred is a condition: no other row of the table refers to the one called alias.
func Unreferred(table *catalog.Table, alias string) string {
	conditions := []string{"true"}
	for _, key := range ownKeys(table) {
		conditions = append(conditions, "NOT EXISTS (SELECT FROM "+key.From()+" child WHERE "+key.Refers("child", alias)+
			" AND (child.tableoid, child.ctid) <> ("+alias+".tableoid, "+alias+".ctid))")
	}
	return strings.Join(conditions, " AND ")
}

// Heights returns, by i, a number for each row that is above that of the rows which refer to it, unless they form a cycle.
func Heights(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows) (map[int64]int, error) {
	keys := ownKeys(table)
	if len(keys) == 0 {
		return nil, nil
	}
	victims, err := rows.read(ctx, tx)
	if err != nil {
		return nil, err
	}
	f := newFinder(table, victims)
	for _, key := range keys {
		if err := f.follow(ctx, tx, key); err != nil {
			return nil, err
		}
	}
	waits, height := map[address]int{}, map[address]int{}
	for _, parents := range f.refersTo {
		for _, parent := range parents {
			waits[parent]++
		}
	}
	var ready []address
	for at := range f.victims {
		if waits[at] == 0 {
			ready = append(ready, at)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		for _, parent := range f.refersTo[ready[0]] {
			height[parent] = max(height[parent], height[ready[0]]+1)
			if waits[parent]--; waits[parent] == 0 {
				ready = append(ready, parent)
			}
		}
	}
	heights := map[int64]int{}
	for _, v := range victims {
		heights[v.i] = height[v.at]
	}
	return heights, nil
}
