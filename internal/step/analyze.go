package step

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/statistics"
	"longshore.dev/longshore/internal/progress"
)

// analyzeStep gathers planner statistics.
type analyzeStep struct{ spec *v1alpha1.Analyze }

func (s analyzeStep) Describe() Traits {
	return Traits{Name: "analyze", Work: v1alpha1.Step{Analyze: s.spec}, Uses: usesOf(Maintains, s.spec.Tables...)}
}

func (s analyzeStep) Foresee(ctx context.Context, r Request) (Forecast, error) {
	rights, err := r.rightsOn(ctx, s.spec.Tables, MayAnalyze)
	message := "would gather statistics"
	if s.spec.Vacuum {
		message = "would vacuum and gather statistics"
	}
	return Forecast{Message: message, Rights: rights}, err
}

// Run only looks the tables up in a trial: ANALYZE's row estimate would survive the rollback.
func (s analyzeStep) Run(ctx context.Context, r Request) (Result, error) {
	span := progress.Span{Stage: v1alpha1.StageGatheringStats, Total: int64(len(s.spec.Tables))}
	return r.observe(ctx, span, func(*ledger.Report) (v1alpha1.Outcome, error) {
		outcome := v1alpha1.Outcome{Reason: "Analyzed", Message: "a trial gathers no statistics"}
		if _, err := s.Foresee(ctx, r); err != nil || r.DB.IsTrial() {
			return outcome, err
		}
		gather, done := statistics.Gather, "gathered statistics on "
		if s.spec.Vacuum {
			gather = statistics.VacuumAndGather
			done = "vacuumed and gathered statistics on "
		}
		for _, table := range s.spec.Tables {
			gathered, err := gather(ctx, r.DB, table)
			if err != nil {
				return outcome, err
			}
			outcome.Statistics = append(outcome.Statistics, gathered)
			r.Progress.Advance(1, 0)
		}
		outcome.Message = done + brief(s.spec.Tables)
		return outcome, nil
	})
}
