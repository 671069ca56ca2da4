package currency

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
)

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
		return found, fault.New(fault.Refused, "%s: a basis column is converted already in %s, and would be converted twice; "+
			"use copyFrom, or undo the earlier conversion", e.Table, humanize.Of(stale, "row"))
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
			r.Values(), r.table.Name, r.match(newSide), r.original(), holds(newSide, label), anyOf(back)),
		).Scan(&count); err != nil {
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
			settles := conversion.To == e.From || stored.Fingerprint == e.Fingerprint
			if settles && stored.Of(e.Table) && conversion.State != ledger.Undone {
				return "", nil
			}
			if stored.From != e.From || conversion.To == e.to || stored.Newcomers {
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
			h.join(r, reach, conversion.State == ledger.Undone)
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
				return fmt.Sprintf("%s: the amounts of %s were converted from %s to %s by %s; "+
					"reverse that with `longshore undo` or, if they really are in %[3]s, use `longshore rerun`",
					e.Table, humanize.Of(rows, "row"), e.From, conversion.To, conversion.By), nil
			}
		}
	}
	return "", nil
}
