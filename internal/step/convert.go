package step

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/step/currency"
)

// convertStep changes amounts from one currency to another. Package currency does the work.
type convertStep struct{ spec *v1alpha1.Convert }

func (s convertStep) Describe() Traits {
	traits := Traits{Name: "convert", Work: v1alpha1.Step{Convert: &v1alpha1.Convert{ConvertWork: s.spec.ConvertWork}}}
	for _, entry := range s.spec.Tables {
		traits.Uses = append(traits.Uses, Use{Table: entry.Table, Access: Changes})
	}
	if rates := s.spec.RateTable; rates != nil {
		traits.Uses = append(traits.Uses, Use{Table: rates.Table, Access: Reads})
	}
	return traits
}

func (s convertStep) Resolve(defaults *v1alpha1.Import) error {
	if defaults != nil {
		s.spec.Threads = cmp.Or(s.spec.Threads, defaults.Threads)
		s.spec.ChunkSize = cmp.Or(s.spec.ChunkSize, defaults.ChunkSize)
	}
	return s.spec.Check()
}

func (s convertStep) Tuning() v1alpha1.ImportTuning {
	return v1alpha1.ImportTuning{Threads: s.spec.ConvertTuning.WithBuiltIns().Threads, LookupCacheRows: new(int32(0))}
}

func (s convertStep) Threads() *int32 { return &s.spec.Threads }

func (s convertStep) Foresee(ctx context.Context, r Request) (Forecast, error) {
	rights, err := r.rightsOn(ctx, s.Describe().Tables(Writes), "SELECT", "UPDATE")
	message := fmt.Sprintf("would convert from %s to %s what is not converted yet", s.spec.From, s.spec.To)
	forecast := Forecast{Message: message, Rights: rights}
	if err != nil {
		return forecast, err
	}
	if err := currency.Foresee(ctx, s.request(r)); err != nil {
		return forecast, err
	}
	return forecast, r.DB.Tx(ctx, func(tx pgx.Tx) error { return ledger.RefusePublishedAmounts(ctx, tx) })
}

func (s convertStep) Run(ctx context.Context, r Request) (result Result, err error) {
	request := s.request(r)
	request.Reported = func(report *ledger.ConversionReport) { result.Conversion = report }
	outcome, err := currency.Run(ctx, request)
	result.Outcome = outcome
	return result, err
}

func (s convertStep) request(r Request) currency.Request {
	return currency.Request{DB: r.DB, Claim: r.Claim, Spec: *s.spec, Progress: r.Progress, Follows: r.Follows, Precedes: r.Precedes}
}
