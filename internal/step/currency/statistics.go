package currency

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/statistics"
	"longshore.dev/longshore/internal/progress"
)

func (s *step) gatherStatistics(ctx context.Context, tx pgx.Tx) error {
	if s.entries.rows() == 0 || s.DB.IsTrial() {
		return nil
	}
	s.Progress.Begin(progress.Span{Stage: v1alpha1.StageGatheringStats, From: 95, To: 100})
	gathered, failures, err := gather(ctx, s.DB.Within(tx), s.entries.records())
	s.run.Outcome.Statistics = gathered
	if len(failures) > 0 {
		s.run.Outcome.Message += "; statistics were not gathered on " + humanize.Of(int64(len(failures)), "table") + failures[0]
	}
	return err
}

// gather analyzes the tables whose records changed enough to matter. db is within the transaction that ends the writing, so
// no crash leaves the old amounts' statistics in force. A lasting failure is no error: it would keep a fence up for good.
func gather(ctx context.Context, db *postgres.DB, records []*record) (
	gathered []v1alpha1.TableStatistics, failures []string, err error,
) {
	if db.IsTrial() {
		return nil, nil, nil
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
		table, err := statistics.Gather(ctx, db, r.table.Name)
		switch excuse := statistics.Excuse(ctx, err); {
		case err == nil:
			gathered = append(gathered, table)
		case excuse != "":
			failures = append(failures, excuse)
		default:
			return nil, nil, err
		}
	}
	return gathered, failures, nil
}
