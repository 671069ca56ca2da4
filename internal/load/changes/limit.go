// Package changes says what an import does to the rows that are stored: how many it would change, and in a trial how.
package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
)

// TooManyChanged is the reason of an import that maxChanged stops.
const TooManyChanged = "TooManyChanged"

// Allowance is maxChanged as a count, for one run.
type Allowance struct {
	rows int64
	// limit says it as the manifest does, with what a percentage comes to.
	limit string
}

// Load is an import that is about to write.
type Load struct {
	DB        *postgres.DB
	Assembler *assemble.Assembler
	Work      *work.Work
	// Children is nil but for business objects.
	Children *Children
	// Before counts what the run's earlier attempts wrote.
	Before v1alpha1.Rows
}

// Admit fails if the work would take a run past maxChanged. The allowance is nil for an import with no maxChanged.
func (l Load) Admit(ctx context.Context) (*Allowance, error) {
	plan, before := l.Assembler.Plan, l.Before
	limit := plan.Spec.MaxChanged
	if limit == nil {
		return nil, nil
	}
	allowed := &Allowance{rows: limit.Of(0), limit: limit.String()}
	if strings.HasSuffix(allowed.limit, "%") {
		var stored int64
		err := l.DB.Tx(ctx, func(tx pgx.Tx) error { return tx.QueryRow(ctx, "SELECT count(*) FROM "+plan.Table.Name).Scan(&stored) })
		if err != nil {
			return nil, err
		}
		// The share is of the table as the run found it.
		stored += before.Deleted - before.Inserted
		if plan.Missing != nil && plan.Missing.Set == "" {
			stored += before.Removed
		}
		allowed.rows = limit.Of(max(stored, 0))
		allowed.limit += fmt.Sprintf(" of %d stored rows", stored)
	}
	if changed(before)+l.Work.Len() <= allowed.rows {
		return allowed, nil
	}
	foreseen := before
	batch := l.Assembler.Batch()
	err := l.Work.EachChunk(len(plan.Slots), func(rows []*row.Row) error { return l.foresee(ctx, batch, rows, &foreseen) })
	if err != nil || changed(foreseen) <= allowed.rows {
		return allowed, err
	}
	foreseen = v1alpha1.Rows{Updated: foreseen.Updated, Deleted: foreseen.Deleted, Removed: foreseen.Removed}
	return nil, fault.New(TooManyChanged, "%s of %s would change (%s), more than maxChanged (%s) allows: "+
		"check the source, or raise the limit and see the changes in a trial",
		humanize.Of(changed(foreseen), "row"), plan.Table.Name, strings.Join(foreseen.Fates(), ", "), allowed.limit)
}

func changed(rows v1alpha1.Rows) int64 { return rows.Updated + rows.Deleted + rows.Removed }

// foresee counts what the rows would do to the table as it is now.
func (l Load) foresee(ctx context.Context, batch *assemble.Batch, rows []*row.Row, counts *v1alpha1.Rows) error {
	plan := batch.Plan
	rows = slices.Clone(row.Where(rows, func(r *row.Row) bool { return !r.Is(row.Fresh) }))
	isPending := func(r *row.Row) bool { return r.Is(row.Pending) }
	remade, err := batch.Assemble(ctx, l.DB, row.Records(row.Where(rows, isPending)), assemble.AsStored)
	if err != nil {
		return err
	}
	for i, r := range rows {
		if !isPending(r) {
			continue
		}
		// One that is stopped refers to a row that is yet to come, so it differs from what is stored.
		if !remade[0].Stopped() {
			rows[i] = remade[0]
		}
		remade = remade[1:]
	}
	sought := row.Where(rows, func(r *row.Row) bool { return r.Op != row.Missing && plan.Key.Known(r) })
	if err := evaluate.Screen(ctx, l.DB, plan, sought, false); err != nil {
		return err
	}
	for _, r := range rows {
		switch {
		case r.Op == row.Missing:
			counts.Removed++
		case r.Action == row.Updates, r.Action == row.Leaves && l.Children.change(r):
			counts.Updated++
		case r.Action == row.Removes:
			counts.Deleted++
		}
	}
	return nil
}

// Guard returns a committer that refuses the chunk which would pass the allowance. That is for
// changes that only writing shows, as where rows inherit from others of the same source.
func (a *Allowance) Guard(committer write.Committer, counts *tally.Tally) write.Committer {
	if a == nil {
		return committer
	}
	return guarded{Committer: committer, allowed: a, counts: counts}
}

type guarded struct {
	write.Committer
	allowed *Allowance
	counts  *tally.Tally
}

func (g guarded) Commit(ctx context.Context, chunk func(pgx.Tx) (write.Written, error)) error {
	return g.Committer.Commit(ctx, func(tx pgx.Tx) (write.Written, error) {
		written, err := chunk(tx)
		if err == nil && changed(g.counts.Rows())+changed(written.Counts) > g.allowed.rows {
			err = fault.New(TooManyChanged, "as they are written, more rows turn out to change than maxChanged (%s) allows", g.allowed.limit)
		}
		return written, err
	})
}
