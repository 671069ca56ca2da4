package write

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// applier writes rows on one thread.
type applier struct {
	*Writer
	phase *phase
	batch *assemble.Batch
	// closer makes the rows that close a cycle, while those of batch are still in use.
	closer *assemble.Batch
	sender *sender
	tree   treeGuard
	// parts is nil unless the rows head business objects.
	parts Parts
	// unclosed has the refusals of the rows that the last write could not give what they seek on their cycle.
	unclosed map[*row.Row]error
	// blames says that a cycle has been refused, and that its next write is to show for which rows.
	blames bool
}

func newApplier(w *Writer, p *phase) *applier {
	a := &applier{Writer: w, phase: p, batch: w.keepingCreated(w.Assembler.Batch()), sender: &sender{Writer: w, phase: p}}
	a.closer = w.keepingCreated(w.Assembler.Batch())
	a.tree.Writer = w
	if w.Objects != nil {
		a.parts = w.Objects.NewParts(w)
		within := *w
		within.Triggers = w.Triggers.Within()
		a.sender.Writer = &within
	}
	return a
}

func (a *applier) beginChunk() {
	a.sender.inserted = 0
	if a.parts != nil {
		a.parts.BeginChunk()
	}
}

// bisect is apply for rows of which the server refuses some. It leaves each with its Action done, or with the reasons why not.
func (a *applier) bisect(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	try := func(rows []*row.Row) error {
		write := func() error { return postgres.Savepoint(ctx, tx, func() error { return a.apply(ctx, tx, rows) }) }
		if a.Attempt != nil {
			return a.Attempt(ctx, write)
		}
		return write()
	}
	return bulk.Bisect(row.Groups(rows),
		func(groups []row.Group) error { return try(slices.Concat(groups...)) },
		func(group row.Group, refusal error) error {
			if len(group) == 1 {
				return a.refuse(group[0], refusal)
			}
			return a.divide(group, try)
		})
}

// refuse stops a row that has failed alone, and notes whether other rows may yet help it.
func (a *applier) refuse(r *row.Row, refusal error) error {
	r.Reconsider()
	r.Reasons = slices.Clone(bulk.Refused(refusal))
	server := postgres.ServerError(refusal)
	if server == nil {
		return nil
	}
	var blocked bool
	switch server.Code {
	case postgres.UniqueViolation, postgres.ExclusionViolation:
		blocked = true
	case postgres.ForeignKeyViolation, postgres.RestrictViolation:
		blocked = slices.ContainsFunc(a.Plan.Table.ForeignKeys, func(key catalog.ForeignKey) bool {
			return key.Name == server.ConstraintName && key.Within
		})
		// What refers to an object may be a part of another that is yet to go.
		blocked = blocked || r.Op.Removes() && a.Plan.Kin.Parts != nil
	}
	doubtful := !blocked && (a.Strategy.Observed || a.Strategy.DefersTriggers)
	if doubtful {
		r.Flags |= row.Doubtful
	}
	r.Reasons[0].Retryable = blocked || doubtful
	return nil
}

// apply writes rows: it decides each under its stored row's lock, and does what that comes to.
// If it fails, the caller rolls its work back.
func (a *applier) apply(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	if a.Objects == nil {
		return a.applyNow(ctx, tx, rows)
	}
	return bypass.RunAll(ctx, tx, a.Objects.Triggers(), func() error { return a.applyNow(ctx, tx, rows) })
}

func (a *applier) applyNow(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	a.unclosed = map[*row.Row]error{}
	for _, r := range rows {
		r.Reconsider()
		r.Links = nil
		r.Flags &^= row.Doubtful
	}
	pass := assemble.Final
	if rows[0].IsCyclic() {
		pass = assemble.Provisional
	}
	made, err := a.remake(ctx, tx, rows, pass)
	if err != nil {
		return err
	}
	if err := a.sendOrBlame(ctx, tx, rows, made); err != nil {
		return err
	}
	if pass == assemble.Provisional {
		if err := a.closeCycles(ctx, tx, rows, made); err != nil {
			return err
		}
	}
	if err := a.writeParts(ctx, tx, rows, made); err != nil {
		return err
	}
	for i, r := range made {
		rows[i].Action, rows[i].Reasons = r.Action, r.Reasons
		rows[i].Stored.Returned = r.Stored.Returned
	}
	if a.phase.keysAside {
		return nil
	}
	_, err = postgres.ExecAll(ctx, tx, a.flush...)
	return err
}

// remake returns the rows with each pending one made again, now that what it waited for is written.
func (a *applier) remake(ctx context.Context, tx pgx.Tx, rows []*row.Row, pass assemble.Pass) ([]*row.Row, error) {
	isPending := func(r *row.Row) bool { return r.Is(row.Pending) }
	if !slices.ContainsFunc(rows, isPending) {
		return rows, nil
	}
	remade, err := a.batch.Assemble(ctx, a.Committer.DB().Within(tx), row.Records(row.Where(rows, isPending)), pass)
	if err != nil {
		return nil, err
	}
	made := slices.Clone(rows)
	for i, r := range rows {
		if isPending(r) {
			made[i], remade = remade[0], remade[1:]
			made[i].Depth = r.Depth
			made[i].Flags |= r.Flags & row.Contested
		}
	}
	return made, nil
}

func (a *applier) decideAndSend(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	going := row.Where(rows, func(r *row.Row) bool { return r.Reasons == nil || !r.Stopped() })
	if a.Keeper == nil && a.deletesBlindly(going) {
		return a.sender.deleteBlindly(ctx, tx, going)
	}
	// With no index at all, a second look for a row that was new would scan the table for each chunk.
	trustsFresh := !a.Plan.Key.Indexed || a.phase.alone
	if err := evaluate.Lock(ctx, a.Committer.DB().Within(tx), a.Plan, going, trustsFresh); err != nil {
		return err
	}
	if err := a.tree.guard(ctx, tx, going, a.phase); err != nil {
		return err
	}
	if a.phase.holdsBack {
		held := row.Where(going, func(r *row.Row) bool { return r.Stopped() && r.Retryable() })
		if err := a.batch.Withdraw(ctx, a.Committer.DB().Within(tx), held); err != nil {
			return err
		}
	}
	for _, r := range rows {
		if r.Is(row.Creator) && r.Stopped() { // Only a rollback takes away what was created for it.
			return &bulk.RefusalError{Reasons: r.Reasons}
		}
	}
	if err := a.sender.send(ctx, tx, going); err != nil {
		return err
	}
	return a.verifyKeys(ctx, tx, going)
}

func (a *applier) deletesBlindly(rows []*row.Row) bool {
	needsLook := func(r *row.Row) bool { return r.Op != row.Delete || mapping.HasGaps(r.Key) || r.Is(row.Creator) }
	return len(rows) > 0 && !slices.ContainsFunc(rows, needsLook) && a.Strategy.Takes(strategy.BlindDelete, int64(len(rows)))
}

// verifyKeys fails if a trigger has stored a row under another key, in an import that removes the rows whose keys it lacks.
func (a *applier) verifyKeys(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	if !a.Strategy.VerifiesKeys || a.Tally.Rows().Removed == 0 {
		return nil
	}
	inserted := row.Where(rows, func(r *row.Row) bool { return r.Action == row.Inserts && !a.Plan.Key.IsNew(r) && !isElsewhere(r) })
	absent, err := evaluate.Absent(ctx, a.Committer.DB().Within(tx), a.Plan, inserted)
	if err != nil || len(absent) == 0 {
		return err
	}
	return fault.New(fault.Refused, "a trigger on %s changes the key of a new row, so missingRows cannot tell which stored rows "+
		"the source lacks: give %s a sql that does what the trigger does", a.Plan.Table.Name, row.List(a.Plan.Key.Names())).
		WithDetail("%s", a.Plan.Key.About(absent[0], "is stored under another").Message)
}
