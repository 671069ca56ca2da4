package write

import (
	"bytes"
	"context"
	"math/bits"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/hashtable"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/profile"
)

// statementsPerTrip bounds the memory of a round trip.
const statementsPerTrip = 1024

// sender turns decided rows into statements, and sends them.
type sender struct {
	*Writer
	phase *phase
	// inserted counts the rows of the chunk whose insert has been tried.
	inserted int
	arranger arranger
	copier   copier
	// keeping is that of the send under way.
	keeping *keeping
	// parents is the memory in which distinct parents are found.
	parents hashtable.Table[uint64]
}

// send does what each row's Action says.
func (s *sender) send(ctx context.Context, tx pgx.Tx, rows []*row.Row) (err error) {
	statements := s.statements(rows)
	if s.Strategy.SamplesTriggers {
		statements = sampled(ctx, statements)
	}
	if s.keeping, err = s.beginKeeping(ctx, tx, statements); err != nil {
		return err
	}
	// New rows that come last may go by COPY, and with their parents locked.
	changes := len(statements)
	for changes > 0 && statements[changes-1].action == row.Inserts && s.Strategy.Allows(strategy.SharedInserts) {
		changes--
	}
	if changes > 0 {
		err := s.Triggers.Run(ctx, tx, false, func() error {
			return s.clearingDependants(ctx, tx, rows, func() error { return s.exec(ctx, tx, statements[:changes]) })
		})
		if err != nil {
			return err
		}
	}
	for _, insert := range statements[changes:] {
		if err := s.insert(ctx, tx, insert); err != nil {
			return err
		}
	}
	return s.keeping.end(ctx)
}

// statements returns the statements for rows, in the order in which to send them.
func (s *sender) statements(rows []*row.Row) (statements []statement) {
	if s.Strategy.Allows(strategy.SharedStatements) {
		s.Strategy.Takes(strategy.SharedStatements, int64(len(rows)))
		return s.shared(rows, !s.Plan.Key.Indexed)
	}
	sharesInserts := s.Strategy.Takes(strategy.SharedInserts, int64(len(rows)))
	goTogether := func(a, b *row.Row) bool {
		return sameGroup(a, b) || sharesInserts && a.Action == row.Inserts && b.Action == row.Inserts
	}
	// Each row was decided before any was written. If a trigger has changed its stored row since, its statement
	// finds nothing, and halving then has the row decided again.
	for _, group := range runs(rows, goTogether) {
		if r := group[0]; len(group) == 1 && r.Action == row.Leaves && r.Stored.Rows == 1 && len(statements) > 0 {
			statements = append(statements, newStatement(s.Plan, group, true))
		}
		statements = append(statements, s.shared(group, len(group) == 1 || !s.Plan.Key.Indexed)...)
	}
	return statements
}

// shared returns as few statements as serve the rows: removals, then updates, then inserts.
func (s *sender) shared(rows []*row.Row, pinned bool) (statements []statement) {
	// Dealing with what refers to a row, or removing another, may move it.
	stays := len(s.Plan.Table.ReferencedBy) == 0 && (!s.Strategy.Observed || len(rows) == 1)
	for _, alike := range rowsql.Groups(s.Plan, row.Doing(rows, row.Removes)) {
		statements = append(statements, newStatement(s.Plan, alike, pinned && stays))
	}
	for _, alike := range rowsql.Groups(s.Plan, row.Doing(rows, row.Updates)) {
		statements = append(statements, newStatement(s.Plan, alike, pinned))
	}
	inserts := row.Doing(rows, row.Inserts)
	if s.Strategy.Allows(strategy.KeyOrder) && s.phase.parallel {
		for _, alike := range bulk.Groups(inserts, func(dst []byte, r *row.Row) []byte { return append(dst, r.Omit...) }) {
			statements = append(statements, newStatement(s.Plan, alike, false))
		}
		return statements
	}
	for _, alike := range runs(inserts, func(a, b *row.Row) bool { return bytes.Equal(a.Omit, b.Omit) }) {
		statements = append(statements, newStatement(s.Plan, alike, false))
	}
	return statements
}

// clearingDependants calls remove once what refers to the merged rows is repointed, and within the deletes' cascade.
func (s *sender) clearingDependants(ctx context.Context, tx pgx.Tx, rows []*row.Row, remove func() error) error {
	merges := row.Where(rows, func(r *row.Row) bool { return r.Op == row.Merge && r.Action == row.Removes })
	if len(merges) > 0 {
		deletesCollisions := mapping.Removal(s.Plan, row.Merge).DeletesCollisions
		if err := dependants.Repoint(ctx, tx, s.Plan.Table, evaluate.Victims(merges), deletesCollisions); err != nil {
			return err
		}
	}
	if deletes := evaluate.Deletes(s.Plan, rows); len(deletes) > 0 && s.Plan.Cascades() {
		return dependants.Cascade(ctx, tx, s.Plan.Table, evaluate.Victims(deletes), s.Plan.Dependants, remove)
	}
	return remove()
}

// insert sends new rows in the fastest way that the strategy allows.
func (s *sender) insert(ctx context.Context, tx pgx.Tx, insert statement) error {
	locked, err := s.lockParents(ctx, tx, insert.Rows)
	if err != nil {
		return err
	}
	slots, _ := insert.target()
	if insert.timed && !locked || len(slots) == 0 || !s.keeping.mayCopy() || !s.Strategy.Takes(strategy.Copy, int64(len(insert.List))) {
		return s.Triggers.Run(ctx, tx, locked, func() error { return s.exec(ctx, tx, []statement{insert}) })
	}
	if _, err := postgres.ExecAll(ctx, tx, s.replanning(insert)...); err != nil {
		return err
	}
	return s.keeping.copying(ctx, len(insert.List), func() error {
		if locked {
			return s.copyIn(ctx, tx, insert, true)
		}
		defer profile.From(ctx).Write(insert.verb())()
		return s.Triggers.Run(ctx, tx, false, func() error { return s.copyIn(ctx, tx, insert, false) })
	})
}

// replanning counts rows about to be inserted. At a chunk's first, and whenever they double, it has the server plan
// its key checks and triggers afresh: a plan made while a table was a page long would scan it for every row.
func (s *sender) replanning(next statement) []postgres.Statement {
	if next.action != row.Inserts || !s.Strategy.Replans {
		return nil
	}
	const fewPages = 0xff
	before := s.inserted
	s.inserted += len(next.List)
	if before > 0 && bits.Len(uint(s.inserted|fewPages)) == bits.Len(uint(before|fewPages)) {
		return nil
	}
	return postgres.Statements("DISCARD PLANS")
}

// exec sends statements, many to a round trip, and makes sure that each wrote its rows.
func (s *sender) exec(ctx context.Context, tx pgx.Tx, statements []statement) error {
	defer profile.From(ctx).Write(statements[0].verb())()
	for trip := range slices.Chunk(statements, statementsPerTrip) {
		var sent []postgres.Statement
		places := make([]int, len(trip))
		for i, next := range trip {
			sent = append(sent, s.replanning(next)...)
			if s.Strategy.Diverted && i == 0 {
				sent = append(sent, countWrites(s.Plan.Table))
			}
			places[i] = len(sent)
			sent = append(sent, next.toSend())
			if s.Strategy.Diverted {
				sent = append(sent, countWrites(s.Plan.Table))
			}
			if s.Strategy.DefersTriggers && s.Strategy.Observed && !s.phase.keysAside {
				sent = append(sent, s.flush...)
			}
		}
		results, err := postgres.ExecAll(ctx, tx, sent...)
		if err != nil {
			return err
		}
		if err := s.reconcile(ctx, tx, trip, places, results); err != nil {
			return err
		}
	}
	return nil
}

// deleteBlindly decides deletes by doing them.
func (s *sender) deleteBlindly(ctx context.Context, tx pgx.Tx, rows []*row.Row) error {
	for _, r := range rows {
		r.Action = row.Leaves
	}
	for _, alike := range rowsql.Groups(s.Plan, rows) {
		deletion := statement{Rows: rowsql.ForWriting(s.Plan, alike), action: row.Removes}
		err := s.Triggers.Run(ctx, tx, false, func() error {
			return deletion.Query(ctx, s.Committer.DB().Within(tx), deletion.sql()+" RETURNING _u._i", func(i int, _ [][]byte) error {
				alike[i].Action = row.Removes
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
