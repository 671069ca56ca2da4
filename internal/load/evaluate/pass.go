package evaluate

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
)

// pass is one round of questions about a batch of rows.
type pass struct {
	db   *postgres.DB
	plan *mapping.Plan
	// expressions are the computed slots first, then the conditions.
	expressions []*mapping.Expression
	claims      []*mapping.Claim
	// late says which of the two rounds this is.
	late bool
	// stored, if set, compares each row with the stored one; lock is how that is locked.
	stored bool
	lock   string
	// writing says that the rows are about to be written, so volatile expressions run.
	writing bool
	// holders says that the table has rows, which may hold a claimed value.
	holders bool
}

// answer is the server's result for one row: whether it is the same as the
// stored row, that row's place, one value for each expression, and two for each claim.
type answer struct {
	row     *row.Row
	skipped row.Bits
	values  [][]byte
}

const answerHead = 2

// skipped returns the expressions, then the comparison, then the claims, that
// cannot be worked out for the row. Judging them on NULL would give false reasons.
func (p *pass) skipped(r *row.Row) (skipped row.Bits) {
	unknown := r.Unknown
	for i, e := range p.expressions {
		leftToServer := e.Kind == mapping.Constraint && (r.Op.Removes() || p.draws(e, r))
		notItsTurn := e.Volatile && !p.writing || e.Kind != mapping.Fragment && e.LateFor(r) != p.late
		moot := leftToServer || notItsTurn || p.isForOtherWrite(e, r) || r.Op == row.Missing
		if !moot && !unknown.Meets(e.Reads) && (e.Slot == nil || !unknown.Has(e.Slot.Index)) {
			continue
		}
		skipped = skipped.With(i)
		if e.Slot != nil {
			unknown = unknown.With(e.Slot.Index)
		}
	}
	cannotCompare := func(s *mapping.Slot) bool { return s.Compared() && unknown.Has(s.Index) }
	if r.Op.Removes() || unknown != nil && slices.ContainsFunc(p.plan.Columns, cannotCompare) {
		skipped = skipped.With(len(p.expressions))
	}
	for i, claim := range p.claims {
		if r.Op.Removes() || unknown.Meets(claim.Scope.Reads) {
			skipped = skipped.With(len(p.expressions) + 1 + i)
		}
	}
	return skipped
}

// isForOtherWrite reports whether a rule judges the other of the two writes of a row on a cycle.
func (p *pass) isForOtherWrite(e *mapping.Expression, r *row.Row) bool {
	if e.Kind != mapping.Rule || !r.Is(row.Opening|row.Closing) {
		return false
	}
	if e.Reads.Meets(p.plan.FromTarget) {
		return r.Is(row.Opening) && !e.Late
	}
	return r.Is(row.Closing)
}

// draws reports whether an expression reads a default that the server has yet to work out for the row.
func (p *pass) draws(e *mapping.Expression, r *row.Row) bool {
	for _, column := range e.Draws {
		slot := p.plan.Slot(column)
		if (slot == nil || r.Omit.Has(slot.Index)) && (!p.stored || r.Op == row.Replace && p.plan.Resets(column)) {
			return true
		}
	}
	return false
}

func (p *pass) build(group []*row.Row, skipped []row.Bits) (*query, string) {
	q := newQuery(p.plan, group, p.stored)
	guard := func(n int) string {
		if !slices.ContainsFunc(skipped, func(bits row.Bits) bool { return bits.Has(n) }) {
			return "_u._i >= 0" // Ties the expression to the row, so that it is worked out for each.
		}
		return "NOT " + q.Has("skip", n, func(i int) row.Bits { return skipped[i] })
	}
	results := make([]string, len(p.expressions))
	for i, e := range p.expressions {
		if e.Slot != nil && p.stored && q.Spares(e.Slot) {
			results[i] = "NULL"
		} else if e.Slot != nil {
			results[i] = q.compute(e, guard(i))
		}
	}
	same, place := "false", "NULL"
	if p.stored {
		same = q.join(fmt.Sprintf("SELECT %s AND %s AS _v", guard(len(p.expressions)), q.same())) + "._v"
		place = "_u._place"
	}
	var failing []string
	for i, e := range p.expressions {
		if e.Slot == nil {
			results[i] = q.value(e, guard(i)+" AND NOT "+same) + " IS FALSE"
			failing = append(failing, results[i])
		}
		if p.holdsOverStored(e) {
			results[i] = fmt.Sprintf("CASE WHEN %s THEN %s END", results[i], q.storedDigest(p.plan.HeldOver()))
		}
	}
	for i, claim := range p.claims {
		value, holder := q.claim(claim, guard(len(p.expressions)+1+i)+" AND NOT "+same)
		if !p.holders {
			holder = "NULL"
		}
		results = append(results, value, holder)
	}
	sql := "SELECT " + strings.Join(append([]string{"_u._i", same, place}, results...), ", ") + " FROM " + q.from(p.lock)
	if !p.stored && len(failing) == len(results) {
		sql += " WHERE " + strings.Join(failing, " OR ")
	}
	return q, sql
}

func (p *pass) ask(ctx context.Context, group []*row.Row, apply func(answer)) error {
	skipped := p.skipping(group, p.lastPart())
	q, sql := p.build(group, skipped)
	var answers []answer
	err := q.Query(ctx, p.db, sql, func(i int, values [][]byte) error {
		kept := make([][]byte, len(values))
		for v := range values {
			kept[v] = bytes.Clone(values[v])
		}
		answers = append(answers, answer{group[i], skipped[i], kept})
		return nil
	})
	if err != nil {
		return err
	}
	for _, a := range answers {
		apply(a)
	}
	return nil
}

// holdsOverStored reports whether an expression is a rule that holds a row for its stored row's sake.
// Where it fails, its result is a digest of what is stored, so that a release covers only what the person saw.
func (p *pass) holdsOverStored(e *mapping.Expression) bool {
	return p.stored && e.Slot == nil && e.Reason.Verdict == row.Hold
}

// lastPart is the number of the last thing that skipped may hold.
func (p *pass) lastPart() int {
	if !p.stored && len(p.claims) == 0 {
		return len(p.expressions) - 1
	}
	return len(p.expressions) + len(p.claims)
}

// skipping returns what is skipped for each row, with all parts after the last.
func (p *pass) skipping(rows []*row.Row, last int) []row.Bits {
	skipped := make([]row.Bits, len(rows))
	for i, r := range rows {
		skipped[i] = p.skipped(r)
		for later := last + 1; later <= p.lastPart(); later++ {
			skipped[i] = skipped[i].With(later)
		}
	}
	return skipped
}

// run asks about the rows, and hands each answer to apply. A row on which an
// expression raises an error is rejected, naming the expression.
func (p *pass) run(ctx context.Context, rows []*row.Row, apply func(answer)) error {
	question := bulk.Question[*row.Row]{DB: p.db, Last: p.lastPart(), Statement: func(rows []*row.Row, last int) postgres.Statement {
		q, sql := p.build(rows, p.skipping(rows, last))
		return q.Statement(sql)
	}}
	try := func(rows []*row.Row) error { return p.ask(ctx, rows, apply) }
	groups := rowsql.Groups(p.plan, rows)
	if p.writing && len(groups) > 1 && slices.ContainsFunc(p.expressions, func(e *mapping.Expression) bool { return e.Volatile }) {
		groups = slices.Collect(slices.Chunk(rows, 1)) // Grouping would change the order in which the rows draw numbers.
	}
	for _, group := range groups {
		if err := question.Ask(ctx, group, try, p.refuse); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) refuse(r *row.Row, part int, failure error) error {
	label := "comparing with the stored row"
	if claim := part - len(p.expressions) - 1; claim >= 0 {
		label = p.claims[claim].Scope.Label
	} else if part < len(p.expressions) {
		label = p.expressions[part].Label
	}
	r.Object(bulk.Blame(label, failure))
	for _, e := range p.expressions {
		if e.Slot != nil {
			lose(r, e.Slot)
		}
	}
	return nil
}

// lose notes that a slot could not be worked out. For a late one that holds only for this try:
// the next would otherwise pass over the slot, find no fault, and write the row without it.
func lose(r *row.Row, slot *mapping.Slot) {
	if slot.Late() {
		r.Stored.Unknown = r.Stored.Unknown.With(slot.Index)
	} else {
		r.Unknown = r.Unknown.With(slot.Index)
	}
}

// settle puts an answer's computed values into values, and its objections against the row.
// It returns unknown with the computed slots that could not be worked out.
func (p *pass) settle(a answer, values [][]byte, unknown row.Bits) row.Bits {
	for i, e := range p.expressions {
		result := a.values[answerHead+i]
		switch {
		case p.holdsOverStored(e):
			if result != nil {
				reason := e.Reason
				seen := xxh3.Hash128(slices.Concat(a.row.Content, result)).Bytes()
				reason.Seen = string(seen[:])
				a.row.Object(reason)
			}
		case e.Slot == nil:
			if bulk.True(result) {
				a.row.Object(e.Reason)
			}
		case a.skipped.Has(i):
			unknown = unknown.With(e.Slot.Index)
		default:
			parsed, _, problem := e.Slot.Parse(nil, result)
			if problem != "" {
				a.row.Object(row.About(e.Slot.Name(), row.Quote(string(result)), string(problem)))
				unknown = unknown.With(e.Slot.Index)
			} else if parsed == nil {
				parsed = e.Slot.Default
			}
			values[e.Slot.Index] = parsed
		}
	}
	return unknown
}

func selected(plan *mapping.Plan, late bool) (expressions []*mapping.Expression, slots []*mapping.Slot) {
	for _, e := range plan.Expressions {
		if !e.RunsWhen(late) {
			continue
		}
		expressions = append(expressions, e)
		if e.Slot != nil {
			slots = append(slots, e.Slot)
		}
	}
	return expressions, slots
}
