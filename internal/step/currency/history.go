package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// A history is what earlier conversions between the same two currencies did to
// an entry's rows. Its conditions are SQL over its scan.
type history struct {
	scan    *scan
	earlier []earlier
	// since is when the first of them began.
	since time.Time
	// lateInDoubt says that the step objects to the late rows, and takeLate that a rerun has overridden that.
	lateInDoubt, takeLate bool
	// doubts are about records of other tables, which may hold some of the rows.
	doubts []string
	// done[i] is whether amounts[i] is converted already.
	done []string
	// reverted is whether a converted amount holds its old value again; changed, neither that nor its new one.
	reverted, changed string
	// late is whether an earlier conversion would have taken the row, had it been
	// there. With no currencyColumn, nothing says which currency such a row is in.
	late string
	// repeated is an earlier record of this very entry and revision, if there is one. sameSettings holds under any revision.
	repeated     *ledger.Record
	sameSettings bool
	// superfluous says that an earlier record covers the same rows and columns, so an empty one would add nothing.
	superfluous bool
}

// An earlier is a record that the scan joins under an alias.
type earlier struct {
	record
	alias string
}

func newHistory(ctx context.Context, tx pgx.Tx, e *entry, conversions []*ledger.Conversion, revision string) (*history, error) {
	h := &history{scan: &scan{entry: e}}
	// expected holds a condition for each way in which a row could be late.
	var expected []string
	for _, conversion := range conversions {
		for _, stored := range conversion.Records {
			if conversion.From != e.from {
				continue
			}
			if stored.Newcomers {
				newcomer, err := h.isNewcomer(stored)
				if err != nil {
					return nil, err
				}
				expected = append(expected, newcomer)
				continue
			}
			if conversion.To != e.to {
				continue
			}
			reach, doubt, err := reachOf(ctx, tx, stored, e)
			if err != nil {
				return nil, err
			}
			if doubt != "" {
				h.doubts = append(h.doubts, doubt)
			}
			if reach == "" {
				continue
			}
			r, err := openRecord(stored, e.table)
			if err != nil {
				return nil, err
			}
			h.join(r, reach)
			h.since = cmp.Or(h.since, conversion.Started)
			if conversion.State == ledger.Undone {
				continue
			}
			h.compareSettings(stored, conversion.Revision == revision)
			if e.sharesUnlabelledAmount(stored) {
				expected = append(expected, h.scan.field(reach+" AND "+stillValid(ctx, tx, e.table, stored.Where))+" IS TRUE")
			}
		}
	}
	var reverted, changed, converted []string
	for _, a := range e.amounts {
		recorded, old, standing := h.of(a.column)
		changed = append(changed, recorded+" AND NOT "+old+" AND NOT "+standing)
		reverted = append(reverted, old)
		converted = append(converted, recorded)
	}
	h.done = converted
	h.reverted = anyOf(reverted)
	h.changed = anyOf(changed)
	h.late = "(" + anyOf(expected) + " AND NOT " + anyOf(converted) + ")"
	return h, nil
}

// compareSettings notes how far a standing record is of the same work as the entry.
func (h *history) compareSettings(stored *ledger.Record, sameRevision bool) {
	e := h.scan.entry
	if stored.Fingerprint == e.Fingerprint {
		h.sameSettings = true
		if sameRevision {
			h.repeated = stored
		}
	}
	if stored.Of(e.Table) && stored.Where == e.Where && slices.Equal(stored.Columns, e.Columns) {
		h.superfluous = true
	}
}

// sharesUnlabelledAmount reports whether the record has one of the entry's amounts, and no column says which currency that is in.
func (e *entry) sharesUnlabelledAmount(stored *ledger.Record) bool {
	return !e.Labelled && slices.ContainsFunc(e.amounts, func(a amount) bool { return slices.Contains(stored.Columns, a.column.Name) })
}

// isNewcomer is whether the row is among those that an undo found added since its conversion.
func (h *history) isNewcomer(stored *ledger.Record) (string, error) {
	e := h.scan.entry
	if !stored.Of(e.Table) || !e.sharesUnlabelledAmount(stored) {
		return "false", nil
	}
	r, err := openRecord(stored, e.table)
	if err != nil {
		return "", err
	}
	alias := fmt.Sprintf("newcomers_%d", r.ID)
	h.scan.joins = append(h.scan.joins, fmt.Sprintf("LEFT JOIN %s %s ON %s", r.Values(), alias, h.sameKey(r, alias)))
	return alias + ".key_1 IS NOT NULL", nil
}

// override is what a rerun that follows the step's objections does: amounts that hold
// their old values again are converted, and so are the late rows that were in doubt.
func (h *history) override(ctx context.Context, tx pgx.Tx) error {
	e := h.scan.entry
	for i, a := range e.amounts {
		recorded, old, _ := h.of(a.column)
		h.done[i] = "(" + recorded + " AND NOT " + old + ")"
	}
	if _, err := h.count(ctx, tx, false); err != nil {
		return err
	}
	h.takeLate = h.lateInDoubt
	if h.takeLate {
		e.Late = 0
	}
	return nil
}

// staleBasis is whether an amount would be converted from a column that is converted already.
func (h *history) staleBasis() string {
	var stale []string
	for i, a := range h.scan.entry.amounts {
		if a.Basis != "" {
			recorded, old, _ := h.of(a.source)
			stale = append(stale, "NOT "+h.done[i]+" AND "+recorded+" AND NOT "+old)
		}
	}
	return anyOf(stale)
}

// stillValid returns an earlier `where`, or a condition that covers all rows if what it named is gone.
func stillValid(ctx context.Context, tx pgx.Tx, table *catalog.Table, where string) string {
	condition := postgres.Expression(cmp.Or(where, "true"))
	if postgres.Savepoint(ctx, tx, func() error {
		_, err := tx.Exec(ctx, "SELECT FROM "+table.Name+" AS old WHERE "+condition+" LIMIT 0")
		return err
	}) != nil {
		return "true"
	}
	return condition
}

// sameKey pairs the row with the one of a record that has that alias.
func (h *history) sameKey(r record, alias string) string {
	var equal []string
	for i, column := range r.key {
		equal = append(equal, h.scan.column(column)+" = "+asColumn(column, fmt.Sprintf("%s.key_%d", alias, i+1)))
	}
	return strings.Join(equal, " AND ")
}

// join adds a record to the scan, for the rows within its reach.
func (h *history) join(r record, reach string) {
	alias := fmt.Sprintf("earlier_%d", r.ID)
	equal := []string{h.sameKey(r, alias), h.scan.field(reach)}
	if r.LabelInKey {
		last := len(r.columns) - 1
		equal = append(equal, fmt.Sprintf("%s::text IN (%s.%s, %[2]s.%[4]s)", h.scan.column(r.label()), alias, oldSide.of(last), newSide.of(last)))
	}
	// A record's other columns, such as its rate, would clash with the scan's.
	columns := slices.Concat(numbered("key", len(r.key)), numbered(string(oldSide), len(r.columns)), numbered(string(newSide), len(r.columns)))
	if r.Partial {
		columns = append(columns, "kept")
	}
	h.scan.joins = append(h.scan.joins, fmt.Sprintf("LEFT JOIN (SELECT %s FROM %s) %s ON %s",
		strings.Join(columns, ", "), r.Values(), alias, strings.Join(equal, " AND ")))
	h.earlier = append(h.earlier, earlier{r, alias})
}

// of returns whether a column of the row is in some record, whether it is back in the old currency, and whether it holds its new value.
func (h *history) of(column *catalog.Column) (recorded, old, standing string) {
	var in, asBefore, asAfter []string
	for _, r := range h.earlier {
		i := slices.Index(r.columns, column)
		if i < 0 {
			continue
		}
		holds := func(values side, i int) string {
			return same(r.columns[i], h.scan.column(r.columns[i]), r.alias+"."+values.of(i))
		}
		has := r.alias + ".key_1 IS NOT NULL"
		if r.Partial {
			has += fmt.Sprintf(" AND %s.kept[%d] IS NOT TRUE", r.alias, i+1)
		}
		back := holds(oldSide, i)
		if r.Labelled {
			back += " OR " + holds(oldSide, len(r.columns)-1)
		}
		in = append(in, has)
		asBefore = append(asBefore, has+" AND ("+back+")")
		asAfter = append(asAfter, has+" AND "+holds(newSide, i))
	}
	return anyOf(in), "(" + anyOf(asBefore) + " AND NOT " + anyOf(asAfter) + ")", anyOf(asAfter)
}

func anyOf(conditions []string) string {
	return "(" + cmp.Or(strings.Join(conditions, " OR "), "false") + ")"
}

// allDone is whether nothing is left to write in the row. One that still names the old currency needs its new label.
func (h *history) allDone() string {
	if h.scan.entry.Labelled || len(h.earlier) == 0 {
		return "false"
	}
	return "(" + strings.Join(h.done, " AND ") + ")"
}

// pending is whether the row is to be converted now.
func (h *history) pending() string {
	if h.takeLate || h.late == "" {
		return "NOT " + h.allDone()
	}
	return "NOT " + h.allDone() + " AND NOT " + h.late
}

// A tally counts the converted rows that no longer hold their new values.
type tally struct {
	// reverted rows hold their old values. overwritten ones may hold others in the old currency.
	reverted, overwritten int64
}

// count sets the entry's counts of rows that are not to be converted. fed says that
// something other than the application may have written the table since it was converted.
func (h *history) count(ctx context.Context, tx pgx.Tx, fed bool) (found tally, err error) {
	if len(h.scan.joins) == 0 {
		return found, nil
	}
	e := h.scan.entry
	staleBasis := h.staleBasis()
	var partial, changed, stale int64
	query := fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE %s), count(*) FILTER (WHERE NOT %[1]s AND %s), count(*) FILTER (WHERE %s),
		       count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %s)
		FROM %s`, h.allDone(), anyOf(h.done), h.reverted, h.changed, h.late, staleBasis, h.scan.from())
	if err := h.scan.run(ctx, tx, func() error {
		return tx.QueryRow(ctx, query).Scan(&e.Earlier, &partial, &found.reverted, &changed, &e.Late, &stale)
	}); err != nil {
		return found, err
	}
	e.Partial = partial > 0
	if stale > 0 {
		return found, fault.New(fault.Refused, "%s: a basis column is converted already in %s, and would be converted twice; use copyFrom, or undo the earlier conversion", e.Table, humanize.Of(stale, "row"))
	}
	if !fed {
		return found, nil
	}
	found.overwritten, err = h.mislabelled(ctx, tx)
	found.overwritten += changed
	return found, err
}

// mislabelled counts the rows that name the new currency and hold their old amounts, as after
// an import that does not supply the currency. The scan does not select them.
func (h *history) mislabelled(ctx context.Context, tx pgx.Tx) (rows int64, err error) {
	for _, r := range h.earlier {
		if !r.Labelled || !h.scan.entry.Labelled {
			continue
		}
		holds := func(values side, i int) string {
			return same(r.columns[i], "t."+quoted(r.columns[i]), "r."+values.of(i))
		}
		var back []string
		label := len(r.columns) - 1
		for i := range label {
			back = append(back, r.unlessKept(i, holds(oldSide, i)+" AND NOT "+holds(newSide, i), "false"))
		}
		var count int64
		if err := tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s r JOIN %s t ON %s WHERE %s AND %s AND %s",
			r.Values(), r.table.Name, r.match(newSide), r.original(), holds(newSide, label), anyOf(back))).Scan(&count); err != nil {
			return 0, err
		}
		rows = max(rows, count)
	}
	return rows, nil
}

// otherTarget words a doubt if amounts have left the entry's `from` for a third
// currency and not come back, as when `to` is corrected after a run.
func otherTarget(ctx context.Context, tx pgx.Tx, e *entry, conversions []*ledger.Conversion) (doubt string, err error) {
	for _, conversion := range slices.Backward(conversions) {
		for _, stored := range conversion.Records {
			settles := conversion.To == e.from || stored.Fingerprint == e.Fingerprint
			if settles && stored.Of(e.Table) && conversion.State != ledger.Undone {
				return "", nil
			}
			if conversion.From != e.from || conversion.To == e.to || stored.Newcomers {
				continue
			}
			reach, doubt, err := reachOf(ctx, tx, stored, e)
			if err != nil || doubt != "" {
				return doubt, err
			}
			if reach == "" {
				continue
			}
			r, err := openRecord(stored, e.table)
			if err != nil {
				return "", err
			}
			h := &history{scan: &scan{entry: e}}
			h.join(r, reach)
			var left []string
			for _, a := range e.amounts {
				if a.TakesRate() {
					recorded, old, _ := h.of(a.source)
					left = append(left, recorded+" AND NOT "+old)
				}
			}
			var rows int64
			query := "SELECT count(*) FROM " + h.scan.from() + " WHERE " + anyOf(left)
			if err := h.scan.run(ctx, tx, func() error { return tx.QueryRow(ctx, query).Scan(&rows) }); err != nil {
				return "", err
			}
			if rows > 0 {
				return fmt.Sprintf("%s: the amounts of %s were converted from %s to %s by %s; reverse that with `longshore undo` or, if they really are in %[3]s, use `longshore rerun`",
					e.Table, humanize.Of(rows, "row"), e.from, conversion.To, conversion.By), nil
			}
		}
	}
	return "", nil
}
