package write

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/profile"
)

// byOmitted splits new rows into those that one statement can insert.
func byOmitted(rows []*row.Row) [][]*row.Row {
	return bulk.Groups(rows, func(dst []byte, r *row.Row) []byte { return append(dst, r.Omit...) })
}

func (t *thread) insert(tx pgx.Tx, rows []*row.Row) error {
	if _, err := postgres.ExecAll(t.ctx, tx, t.replanning(len(rows))...); err != nil {
		return err
	}
	for _, group := range byOmitted(rows) {
		u := rowsql.New(t.Plan, group)
		locked, err := t.lockParents(tx, u)
		if err != nil {
			return err
		}
		if locked && t.copies(u) {
			err = t.copyAlike(tx, u, true)
		} else {
			err = t.Triggers.Run(t.ctx, tx, locked, func() error {
				if locked {
					return t.insertAlike(tx, u)
				}
				return t.sampling(tx, "INSERT", u, func(u *rowsql.Rows) error { return t.insertAlike(tx, u) })
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replanning counts rows about to be inserted. At a chunk's first, and whenever they double, it returns a statement that has the
// server plan its key checks and triggers afresh: a plan made while a table was a page long would scan it for every row.
func (t *thread) replanning(rows int) []postgres.Statement {
	const fewPages = 0xff
	before := t.inserted
	t.inserted += rows
	due := before == 0 && rows > 0 || bits.Len(uint(t.inserted|fewPages)) > bits.Len(uint(before|fewPages))
	if plan := t.Plan; !due || !plan.RefersToItself() && !plan.Creates() && len(plan.Table.Triggers) == 0 {
		return nil
	}
	return postgres.Statements("DISCARD PLANS")
}

// target returns the slots that the rows supply, and the table with their columns.
func (t *thread) target(u *rowsql.Rows) (slots []*mapping.Slot, target string) {
	var names []string
	for _, slot := range t.Plan.Columns {
		if u.Supplies(slot) {
			slots, names = append(slots, slot), append(names, slot.Name())
		}
	}
	for _, slot := range t.drawn(u.List[0]) {
		slots, names = append(slots, slot), append(names, slot.Name())
	}
	if len(names) == 0 {
		return nil, t.Plan.Table.Name
	}
	return slots, t.Plan.Table.Name + " (" + postgres.Idents("", names) + ")"
}

// copies reports whether COPY serves. It refuses row security, ignores rules, cannot cast text, and cannot be explained.
func (t *thread) copies(u *rowsql.Rows) bool {
	slots, _ := t.target(u)
	return u.Timed == nil && len(slots) > 0 && !t.Plan.Table.RowSecurity && !t.Plan.Table.HasRules &&
		!slices.ContainsFunc(slots, func(s *mapping.Slot) bool { return !s.Codec.Native() })
}

func (t *thread) insertAlike(tx pgx.Tx, u *rowsql.Rows) error {
	if t.copies(u) {
		return t.copyAlike(tx, u, false)
	}
	wrote, err := u.Exec(t.ctx, tx, t.insertSQL(u))
	return reconcile(wrote, u.List, err)
}

func (t *thread) insertSQL(u *rowsql.Rows) string {
	slots, target := t.target(u)
	values := make([]string, len(slots))
	for i, slot := range slots {
		values[i] = u.Value(slot)
	}
	return fmt.Sprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT %s FROM %s", target, strings.Join(values, ", "), u.From())
}

func (t *thread) copyAlike(tx pgx.Tx, u *rowsql.Rows, skipKeyChecks bool) error {
	slots, target := t.target(u)
	t.copier.encode(slots, u.List)
	sql, data := copyStatement(target), framed(t.copier.read(t.arranger.arrange(u.List, t.axes(u))))
	defer profile.From(t.ctx).Statement(sql)()
	if skipKeyChecks {
		// No trigger fires, so none can drop a row.
		_, err := tx.Conn().PgConn().CopyFrom(t.ctx, data, t.Triggers.SkippingKeyChecks(sql))
		return err
	}
	tag, err := tx.Conn().PgConn().CopyFrom(t.ctx, data, sql)
	return reconcile(tag.RowsAffected(), u.List, err)
}
