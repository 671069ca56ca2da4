package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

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
	// repeats says that some converted amounts are back in the old currency.
	repeats bool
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
	// reach is SQL for the rows that it may have.
	reach string
	// left says that its conversion was undone, and that it has the rows which the undo left.
	left bool
}

func newHistory(ctx context.Context, tx pgx.Tx, e *entry, conversions []*ledger.Conversion, revision string) (*history, error) {
	h := &history{scan: &scan{entry: e}}
	e.covered = slices.ContainsFunc(conversions, func(c *ledger.Conversion) bool {
		isWhole := func(r *ledger.Record) bool {
			return r.From == e.From && r.Of(e.Table) && r.Where == "" && e.sharesUnlabelledAmount(r)
		}
		return c.To == e.to && c.State != ledger.Undone && slices.ContainsFunc(c.Records, isWhole)
	})
	// expected holds a condition for each way in which a row could be late.
	var expected []string
	for _, conversion := range conversions {
		for _, stored := range conversion.Records {
			condition, err := h.add(ctx, tx, conversion, stored, revision)
			if err != nil {
				return nil, err
			}
			if condition != "" {
				expected = append(expected, condition)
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

// add takes in a record, if it bears on the entry. It returns SQL for whether a
// row which no record has would be late on its account, or "" if none would be.
func (h *history) add(
	ctx context.Context, tx pgx.Tx, c *ledger.Conversion, stored *ledger.Record, revision string,
) (string, error) {
	e := h.scan.entry
	switch {
	case stored.From != e.From:
		return "", nil
	case stored.Newcomers:
		return h.isNewcomer(stored)
	case c.To != e.to:
		return "", nil
	}
	reach, doubt, err := reachOf(ctx, tx, stored, e)
	if doubt != "" {
		h.doubts = append(h.doubts, doubt)
	}
	if err != nil || reach == "" {
		return "", err
	}
	r, err := openRecord(stored, e.table)
	if err != nil {
		return "", err
	}
	h.join(r, reach, c.State == ledger.Undone)
	h.since = cmp.Or(h.since, c.Started)
	if c.State == ledger.Undone {
		return "", nil
	}
	h.compareSettings(stored, c.Revision == revision)
	if !e.sharesUnlabelledAmount(stored) {
		return "", nil
	}
	return h.scan.field(reach+" AND "+stillValid(ctx, tx, e.table, stored.Where)) + " IS TRUE", nil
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

// sharesUnlabelledAmount reports whether the record has one of the entry's amounts, and nothing says which currency that is in.
func (e *entry) sharesUnlabelledAmount(stored *ledger.Record) bool {
	return e.currency() == "" && e.sharesAmount(stored)
}

func (e *entry) sharesAmount(stored *ledger.Record) bool {
	return slices.ContainsFunc(e.amounts, func(a amount) bool { return slices.Contains(stored.Columns, a.column.Name) })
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
func (h *history) join(r record, reach string, left bool) {
	alias := fmt.Sprintf("earlier_%d", r.ID)
	equal := []string{h.sameKey(r, alias), h.scan.field(reach)}
	if r.LabelInKey {
		last := len(r.columns) - 1
		equal = append(equal, fmt.Sprintf("%s::text IN (%s.%s, %[2]s.%[4]s)",
			h.scan.column(r.label()), alias, oldSide.of(last), newSide.of(last)))
	}
	// A record's other columns, such as its rate, would clash with the scan's.
	columns := slices.Concat(numbered("key", len(r.key)), numbered(string(oldSide), len(r.columns)),
		numbered(string(newSide), len(r.columns)))
	if r.Partial {
		columns = append(columns, "kept")
	}
	h.scan.joins = append(h.scan.joins, fmt.Sprintf("LEFT JOIN (SELECT %s FROM %s) %s ON %s",
		strings.Join(columns, ", "), r.Values(), alias, strings.Join(equal, " AND ")))
	h.earlier = append(h.earlier, earlier{r, alias, reach, left})
}

// of returns whether a column of the row is in some record, whether it is back in the old
// currency, and whether it holds its new value.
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
		if h.scan.entry.spec.CurrencyFrom != "" && !r.left {
			back = "true" // The scan has only rows that name the old currency.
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
