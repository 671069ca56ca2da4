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
	// takeLate says that a rerun has been asked for rows that would have been refused.
	takeLate bool
	// done[i] is whether amounts[i] is converted already.
	done []string
	// reverted is whether a converted amount holds its old value again; changed, neither that nor its new one.
	reverted, changed string
	// late is whether an earlier conversion would have taken the row, had it been
	// there. With no currencyColumn, nothing says which currency such a row is in.
	late string
	// staleBasis is whether an amount would be converted from a column that is converted already.
	staleBasis string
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

func (e *entry) history(ctx context.Context, tx pgx.Tx, conversions []*ledger.Conversion, revision string, rerun bool) (*history, error) {
	h := &history{scan: &scan{entry: e}}
	var covered []string
	for _, conversion := range conversions {
		for _, stored := range conversion.Records {
			if conversion.From != e.from || conversion.To != e.to || !stored.Of(e.Table) {
				continue
			}
			r, err := openRecord(stored, e.table)
			if err != nil {
				return nil, err
			}
			h.join(r)
			h.since = cmp.Or(h.since, conversion.Started)
			if conversion.State == ledger.Undone {
				continue
			}
			if stored.Fingerprint == e.Fingerprint {
				h.sameSettings = true
				if conversion.Revision == revision {
					h.repeated = stored
				}
			}
			h.superfluous = h.superfluous || stored.Where == e.Where && slices.Equal(stored.Columns, e.Columns)
			if !e.Labelled && slices.ContainsFunc(e.amounts, func(a amount) bool { return slices.Contains(r.columns, a.column) }) {
				covered = append(covered, h.scan.field(stillValid(ctx, tx, e.table, stored.Where))+" IS TRUE")
			}
		}
	}
	var reverted, changed, converted, stale []string
	for _, a := range e.amounts {
		recorded, old, standing := h.of(a.column)
		changed = append(changed, recorded+" AND NOT "+old+" AND NOT "+standing)
		done := recorded
		if rerun {
			done = "(" + recorded + " AND NOT " + old + ")"
		}
		h.done, reverted, converted = append(h.done, done), append(reverted, old), append(converted, recorded)
		if a.Basis != "" {
			recorded, old, _ := h.of(a.source)
			stale = append(stale, "NOT "+done+" AND "+recorded+" AND NOT "+old)
		}
	}
	h.reverted, h.changed, h.staleBasis = anyOf(reverted), anyOf(changed), anyOf(stale)
	h.late = "(" + anyOf(covered) + " AND NOT " + anyOf(converted) + ")"
	return h, nil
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

func (h *history) join(r record) {
	alias := fmt.Sprintf("earlier_%d", r.ID)
	var equal []string
	for i, column := range r.key {
		equal = append(equal, h.scan.column(column)+" = "+asColumn(column, fmt.Sprintf("%s.key_%d", alias, i+1)))
	}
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
		in, asBefore, asAfter = append(in, has), append(asBefore, has+" AND ("+back+")"), append(asAfter, has+" AND "+holds(newSide, i))
	}
	return anyOf(in), "(" + anyOf(asBefore) + " AND NOT " + anyOf(asAfter) + ")", anyOf(asAfter)
}

func anyOf(conditions []string) string {
	return "(" + cmp.Or(strings.Join(conditions, " OR "), "false") + ")"
}

// allDone is whether nothing is left to write in the row. One that still names the old currency needs its new label.
func (h *history) allDone() string {
	if h.scan.entry.Labelled {
		return "false"
	}
	return "(" + strings.Join(h.done, " AND ") + ")"
}

// pending is whether the row is to be converted now.
func (h *history) pending() string {
	if h.takeLate {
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
	if len(h.earlier) == 0 {
		return found, nil
	}
	e := h.scan.entry
	var partial, changed, stale int64
	query := fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE %s), count(*) FILTER (WHERE NOT %[1]s AND %s), count(*) FILTER (WHERE %s),
		       count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %s)
		FROM %s`, h.allDone(), anyOf(h.done), h.reverted, h.changed, h.late, h.staleBasis, h.scan.from())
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
func (e *entry) otherTarget(ctx context.Context, tx pgx.Tx, conversions []*ledger.Conversion) (doubt string, err error) {
	for _, conversion := range slices.Backward(conversions) {
		for _, stored := range conversion.Records {
			if !stored.Of(e.Table) {
				continue
			}
			if (conversion.To == e.from || stored.Fingerprint == e.Fingerprint) && conversion.State != ledger.Undone {
				return "", nil
			}
			if conversion.From != e.from || conversion.To == e.to {
				continue
			}
			r, err := openRecord(stored, e.table)
			if err != nil {
				return "", err
			}
			h := &history{scan: &scan{entry: e}}
			h.join(r)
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
