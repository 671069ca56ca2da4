package load

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres/bypass"
)

// Preview is what an import would do, as far as is known without reading its rows.
type Preview struct {
	// Loads, Resumes, Retries and Applied count the source's parts by their course. There is one part, or with files: Each one for each file.
	Loads, Resumes, Retries, Applied int
	// Settled counts the rows that resumed parts pass over, and Left those that are tried again.
	Settled, Left int64
	// AppliedMessage is the outcome of the last part that is already applied.
	AppliedMessage string
	// Files and Bytes are those of the parts with work to do.
	Files int
	Bytes int64

	// The rest is set where there is work to do.
	Plan     *mapping.Plan
	Triggers *bypass.Triggers
	Strategy *ledger.Strategy
}

// Foresee takes an import as far as Run does before it reads rows. The request's DB is read-only, and its Claim is
// from ledger.Peek. emptied says that an earlier step will truncate the target. The preview holds what was learned before an error.
func Foresee(ctx context.Context, request Request, emptied bool) (preview Preview, err error) {
	files, err := request.open(ctx)
	if err != nil {
		return preview, err
	}
	defer files.Close()
	for _, a := range request.attempts(files) {
		a.hashOnDemand(ctx)
		if err := a.foresee(ctx, emptied, &preview); err != nil {
			return preview, a.naming(err)
		}
	}
	return preview, nil
}

func (a *attempt) foresee(ctx context.Context, emptied bool, preview *Preview) (err error) {
	if err := a.describeTable(ctx); err != nil {
		return err
	}
	if emptied {
		a.tableIsEmpty, a.table.Storage, a.table.EstimatedRows = true, "", 0
	}
	if a.Claim != nil {
		if err := a.recall(ctx); err != nil {
			return err
		}
	}
	if a.course, err = a.decide(ctx); err != nil {
		return err
	}
	switch c := &a.course; {
	case c.finished != nil:
		preview.Applied, preview.AppliedMessage = preview.Applied+1, c.finished.Message
		return nil
	case c.resumes != nil:
		preview.Resumes, preview.Settled = preview.Resumes+1, preview.Settled+c.done.Len()
	case c.retries != nil:
		preview.Retries, preview.Left = preview.Retries+1, preview.Left+c.retries.Report.SourceRows-c.done.Len()
	default:
		preview.Loads++
	}
	for _, file := range a.files {
		preview.Files, preview.Bytes = preview.Files+1, preview.Bytes+file.Size
	}
	if err := a.describeWork(ctx); err != nil || a.course.finished != nil {
		return err
	}
	preview.Plan, preview.Triggers, preview.Strategy = a.plan, a.triggers, a.strategy()
	return a.refuseRepeat()
}

func (a *attempt) strategy() *ledger.Strategy {
	spec := a.plan.Spec
	writer := write.Writer{Plan: a.plan, Triggers: a.triggers, Whole: a.writeMode() != v1alpha1.WriteModeChunked || a.DB.IsTrial()}
	strategy := &ledger.Strategy{
		Operation: spec.Operation, WriteMode: a.writeMode(), Threads: spec.Threads, Writers: writer.Threads(), ChunkSize: spec.ChunkSize,
		LookupCacheRows: *spec.LookupCacheRows, MaxRowsPerSecond: spec.MaxRowsPerSecond, LocksParents: a.triggers.CanSkipKeyChecks(),
		ChangesOnly: spec.ChangesOnly != nil,
	}
	for _, slot := range a.plan.Key {
		strategy.Key = append(strategy.Key, slot.Name())
	}
	return strategy
}
