package step

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/statistics"
	"longshore.dev/longshore/internal/progress"
)

// Analyze runs an analyze step. A trial only looks the tables up: ANALYZE's row estimate would survive its rollback.
func Analyze(ctx context.Context, r Request) (v1alpha1.Outcome, error) {
	listed := r.Step.Analyze.Tables
	span := progress.Span{Stage: v1alpha1.StageGatheringStats, Total: int64(len(listed))}
	return r.always(ctx, span, func(*ledger.Report) (v1alpha1.Outcome, error) {
		outcome := v1alpha1.Outcome{Reason: "Analyzed", Message: "a trial gathers no statistics"}
		err := r.DB.Tx(ctx, func(tx pgx.Tx) error {
			_, err := describe(ctx, tx, listed)
			return err
		})
		if err != nil || r.DB.IsTrial() {
			return outcome, err
		}
		for _, table := range listed {
			gathered, err := statistics.Gather(ctx, r.DB, table)
			if err != nil {
				return outcome, err
			}
			outcome.Statistics = append(outcome.Statistics, gathered)
			r.Progress.Advance(1, 0)
		}
		outcome.Message = "gathered statistics on " + brief(listed)
		return outcome, nil
	})
}
