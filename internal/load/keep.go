package load

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
)

// This file has an import's side of `longshore undo`. Package oldrows records its writes, and package revert reverses them.

func (r Request) keepsOldValues() bool { return r.Spec.KeepOldValues != nil && *r.Spec.KeepOldValues }

// spansRuns reports whether a start may go on from a stopped one with new runs: for the next file, or for the rows that a query now gives.
func (r Request) spansRuns() bool {
	return r.Spec.Source.Files == v1alpha1.FilesEach || r.Spec.Source.IsDatabase()
}

// startKeeping readies the run's keeper, if it is to have one.
func (r *recorder) startKeeping(ctx context.Context) (err error) {
	if !r.keepsOldValues() {
		return nil
	}
	if r.keeper, err = oldrows.NewKeeper(ctx, r.DB); err != nil {
		return err
	}
	if r.target.tree != nil {
		r.keeper.Members = r.target.tree.Members()
		r.keeper.DefersWrites = r.target.tree.DefersWrites()
	}
	r.outcomes.KeepOldRows(r.keeperForRun)
	return nil
}

// keeperForRun returns the keeper, or nil. A streamed run has no record yet, and adopts its old rows as it succeeds.
func (r *recorder) keeperForRun() *oldrows.Keeper {
	if r.keeper != nil && r.record != nil && r.keeper.Run != r.record.ID {
		r.keeper.Run = r.record.ID
	}
	return r.keeper
}

// keepChecksums comes before the first of so many rows is written.
func (r *recorder) keepChecksums(ctx context.Context, rows int64) error {
	keeper := r.keeperForRun()
	if keeper == nil || r.DB.IsTrial() {
		return nil
	}
	if r.history.resumes != nil && !r.assists {
		if err := r.Claim.Tx(ctx, func(tx pgx.Tx) error { return keeper.Resume(ctx, tx) }); err != nil {
			return err
		}
	}
	if rows == 0 {
		return nil
	}
	writes := oldrows.Writes{Tables: r.plan.WrittenTables(), Rows: rows, Updates: r.plan.MayUpdate()}
	plans := []*mapping.Plan{r.plan}
	for _, child := range r.prepared.children() {
		writes.Tables = append(writes.Tables, child.Plan.WrittenTables()...)
		plans = append(plans, child.Plan)
	}
	for _, plan := range plans {
		writes.SQL = slices.Concat(writes.SQL, plan.SQL(false), plan.SQL(true))
	}
	if r.objects != nil {
		writes.SQL = append(writes.SQL, r.objects.SQL()...)
	}
	writes.Removes = r.plan.May(row.Delete, row.Merge) || r.plan.Missing != nil || len(keeper.Members) > 0
	return r.Claim.Tx(ctx, func(tx pgx.Tx) error { return keeper.KeepChecksums(ctx, tx, writes) })
}

// refuseUndone stops a source that an undo has taken back, until a person asks for it again.
func (h *history) refuseUndone(ctx context.Context) error {
	undone, err := ledger.WayBackOf(h.Claim).Undone(ctx, h.part.name)
	if err != nil {
		return err
	}
	for _, run := range undone {
		if run.Target != h.target.Name || !slices.Contains(h.fingerprints(), run.Fingerprint) {
			continue
		}
		// A query need not give the same rows twice, so only a later tick makes it another source.
		if h.Spec.Source.IsDatabase() && (h.Order.Tick == "" || run.Token == h.Claim.Token) {
			return ledger.ErrUndone(run, "this import", "")
		}
		hashes, err := h.hashes()
		if err != nil {
			return err
		}
		if strings.HasPrefix(run.Content, hashes.all) {
			return ledger.ErrUndone(run, "this source", ". Otherwise correct the source, or take it away")
		}
	}
	return nil
}
