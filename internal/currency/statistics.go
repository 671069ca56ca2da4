package currency

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/figure"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/statistics"
)

func (s *step) gatherStatistics(ctx context.Context, tx pgx.Tx) error {
	if s.rows() == 0 || s.DB.IsTrial() {
		return nil
	}
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageGatheringStats, From: 95, To: 100})
	gathered, denied, err := gather(ctx, s.DB.Within(tx), s.records())
	s.run.Outcome.Statistics = gathered
	if denied > 0 {
		s.run.Outcome.Message += "; statistics were not gathered on " + figure.Of(denied, "table") + ", since this role may not"
	}
	return err
}

// gather analyzes the tables whose records changed enough to matter, and counts those that the role may not.
// db is within the transaction that ends the writing, so no crash leaves the old amounts' statistics in force.
func gather(ctx context.Context, db *postgres.DB, records []*record) (gathered []v1alpha1.TableStatistics, denied int64, err error) {
	if db.IsTrial() {
		return nil, 0, nil
	}
	written := map[uint32]int64{}
	for _, r := range records {
		written[r.table.OID] += r.Rows
	}
	for _, r := range records {
		if !statistics.Worthwhile(r.table, written[r.table.OID]) {
			continue
		}
		delete(written, r.table.OID)
		switch table, err := statistics.Gather(ctx, db, r.table.Name); {
		case err == nil:
			gathered = append(gathered, table)
		case fault.Of(err).Reason == fault.PermissionDenied:
			denied++
		default:
			return nil, 0, err
		}
	}
	return gathered, denied, nil
}
