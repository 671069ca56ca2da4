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

// mislabelled counts the converted rows that name the new currency and have other amounts than they were given,
// as after an import that does not supply the currency. The entry's own scan does not select them.
func (h *history) mislabelled(ctx context.Context, tx pgx.Tx) (rows int64, err error) {
	e := h.scan.entry
	if e.currency() == "" {
		return 0, nil
	}
	named := &history{scan: &scan{entry: e, where: e.whereIn(e.to)}}
	for _, r := range h.earlier {
		named.join(r.record, r.reach, r.left)
	}
	var changed []string
	for _, a := range e.amounts {
		recorded, _, standing := named.of(a.column)
		changed = append(changed, recorded+" AND NOT "+standing)
	}
	query := "SELECT count(*) FROM " + named.scan.from() + " WHERE " + anyOf(changed)
	err = named.scan.run(ctx, tx, func() error { return tx.QueryRow(ctx, query).Scan(&rows) })
	return rows, err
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
