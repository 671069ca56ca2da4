package evaluate

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// Early works out the values and rules that do not depend on a stored row.
func Early(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row) error {
	if err := cast(ctx, db, plan.Columns, rows); err != nil {
		return err
	}
	expressions, computed := selected(plan, false)
	p := &pass{db: db, plan: plan, expressions: slices.DeleteFunc(expressions, isConstraint)}
	if err := p.settleEarly(ctx, rows); err != nil {
		return err
	}
	return cast(ctx, db, computed, rows)
}

// Constraints follows Early. It judges the rows by those of the table's constraints that do not depend on a stored row.
func Constraints(ctx context.Context, db *postgres.DB, plan *mapping.Plan, rows []*row.Row, proven *Proven) error {
	expressions, _ := selected(plan, false)
	p := &pass{db: db, plan: plan}
	p.expressions = slices.DeleteFunc(expressions, func(e *mapping.Expression) bool { return !isConstraint(e) })
	return proven.sparing(plan, p.expressions, rows, func(rows []*row.Row) error { return p.settleEarly(ctx, rows) })
}

func isConstraint(e *mapping.Expression) bool { return e.Kind == mapping.Constraint }

func (p *pass) settleEarly(ctx context.Context, rows []*row.Row) error {
	if len(p.expressions) == 0 {
		return nil
	}
	return p.run(ctx, rows, func(a answer) { a.row.Unknown = p.settle(a, a.row.Values, a.row.Unknown) })
}

// Excluded returns the rows for which a condition over the table's columns is false.
func Excluded(
	ctx context.Context, db *postgres.DB, plan *mapping.Plan, condition *mapping.Expression, rows []*row.Row,
) (map[*row.Row]bool, error) {
	excluded := map[*row.Row]bool{}
	p := &pass{db: db, plan: plan, expressions: []*mapping.Expression{condition}}
	return excluded, p.run(ctx, rows, func(a answer) { excluded[a.row] = true })
}

// Try makes the server check the manifest's SQL before any row is read, and names the piece at fault.
func Try(ctx context.Context, db *postgres.DB, plan *mapping.Plan) error {
	blank := []*row.Row{{Values: make([][]byte, len(plan.Slots))}}
	try := func(expressions []*mapping.Expression) error {
		p := &pass{plan: plan, expressions: expressions}
		q, sql := p.build(blank, nil)
		return db.Tx(ctx, func(tx pgx.Tx) error { return q.Try(ctx, tx, sql) })
	}
	written := slices.DeleteFunc(slices.Clone(plan.Expressions), isConstraint)
	if len(written) > 0 && try(written) != nil {
		for n, e := range written {
			if err := try(written[:n+1]); err != nil {
				return fmt.Errorf("%s: %w", e.Label, err)
			}
		}
	}
	if plan.Order == nil {
		return nil
	}
	_, err := Best(ctx, db, plan, [][]*row.Row{blank})
	return err
}

// Best returns, of each set of duplicates, the row that duplicatesOrderBy prefers.
// The rows of a set are in source order, which settles ties.
func Best(ctx context.Context, db *postgres.DB, plan *mapping.Plan, sets [][]*row.Row) ([]*row.Row, error) {
	if len(sets) == 0 {
		return nil, nil
	}
	var rows []*row.Row
	var setOf []int
	for n, set := range sets {
		for _, r := range set {
			supplied := *r
			supplied.Omit = nil // What a row omits ranks as NULL.
			rows = append(rows, &supplied)
			setOf = append(setOf, n)
		}
	}
	q := newQuery(plan, rows, false)
	set := q.Column("set", bulk.Text, func(i int) []byte { return fmt.Append(nil, setOf[i]) })
	scope := q.scope(plan.Order)
	sql := fmt.Sprintf("SELECT _u._i FROM %s, %s ORDER BY %s, %s\n, _u._i", q.From(), scope, set, plan.Order.SQL)
	originals, best := slices.Concat(sets...), make([]*row.Row, len(sets))
	err := q.Query(ctx, db, sql, func(i int, _ [][]byte) error {
		if best[setOf[i]] == nil || plan.TakesLast() {
			best[setOf[i]] = originals[i]
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", plan.Order.Label, err)
	}
	return best, nil
}
