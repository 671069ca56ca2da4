package write

import (
	"context"
	"sync"
	"sync/atomic"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/statistics"
)

// Gatherer gathers a table's statistics during and after a load. A nil one gathers none.
type Gatherer struct {
	Table  *catalog.Table
	Policy v1alpha1.StatisticsPolicy

	// Gathered is the latest statistics, if any.
	Gathered []v1alpha1.TableStatistics
	// Note says why none were gathered, for the closing message.
	Note string

	mu      sync.Mutex
	written atomic.Int64
}

// wrote counts a chunk's rows, and gathers each time statistics.everyRows more are written.
func (g *Gatherer) wrote(ctx context.Context, db *postgres.DB, rows int64) error {
	if g == nil || g.Policy.EveryRows == 0 {
		return nil
	}
	total := g.written.Add(rows)
	if total/g.Policy.EveryRows == (total-rows)/g.Policy.EveryRows {
		return nil
	}
	return g.Gather(ctx, db)
}

// IsDue reports whether a load that has written so many rows should end by gathering.
func (g *Gatherer) IsDue(written int64) bool {
	if g == nil || g.Policy.Gather == v1alpha1.GatherNever {
		return false
	}
	return g.Policy.Gather == v1alpha1.GatherAlways || statistics.Worthwhile(g.Table, written)
}

// Gather gathers now.
func (g *Gatherer) Gather(ctx context.Context, db *postgres.DB) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	gathered, err := statistics.Gather(ctx, db, g.Table.Name)
	if err == nil {
		g.Gathered = []v1alpha1.TableStatistics{gathered}
	} else if excuse := statistics.Excuse(ctx, err); excuse != "" && g.Policy.Gather != v1alpha1.GatherAlways {
		g.Note = "; statistics were not gathered" + excuse
		return nil
	}
	return err
}
