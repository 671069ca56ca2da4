package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// reasonInDoubt is for amounts that could be in either currency.
const reasonInDoubt = "CurrencyInDoubt"

// answered reports whether a rerun is the user's answer to the step's doubts about a table that
// was last fed at that time. Reruns are also asked for a corrected file or another step's sake,
// so it is only if the step's last run stated doubts, and the table has not been fed since.
func (s *step) answered(fed *time.Time) bool {
	return s.rerun && (s.DB.IsTrial() || s.doubted != nil && (fed == nil || fed.Before(*s.doubted)))
}

// examine returns each entry's history, or all that stands against converting.
func (s *step) examine(ctx context.Context, tx pgx.Tx, conversions []*ledger.Conversion) ([]*history, error) {
	var histories []*history
	var doubts, reverts []string
	for _, e := range s.entries {
		past, err := e.history(ctx, tx, conversions, s.Claim.Revision, s.rerun)
		if err != nil {
			return nil, err
		}
		histories = append(histories, past)
		var fed *time.Time
		if len(past.earlier) > 0 {
			feed := ledger.Feed{Relation: e.Relation, Since: past.since, Fingerprint: s.run.Fingerprint, Follows: s.Follows, Precedes: s.Precedes}
			if fed, err = s.Claim.LastFed(ctx, tx, feed); err != nil {
				return nil, err
			}
		}
		found, err := past.count(ctx, tx, fed != nil)
		if err != nil {
			return nil, err
		}
		if found.reverted > 0 && !s.rerun {
			reverts = append(reverts, fmt.Sprintf("%s: the old values are back in %s that had been converted from %s to %s; `longshore rerun` converts those values again, and no others. Reload the table through a truncate step to convert all of it",
				e.Table, humanize.Of(found.reverted, "row"), e.from, e.to))
		}
		// The same work, met again after the application has added rows, has nothing to do.
		addedByApplication := past.repeated != nil && fed == nil && (e.Earlier > 0 || past.repeated.Rows+past.repeated.Earlier == 0)
		if s.answered(fed) {
			if past.takeLate = !addedByApplication; past.takeLate {
				e.Late = 0
			}
			continue
		}
		if e.Late > 0 && !addedByApplication {
			doubts = append(doubts, fmt.Sprintf("%s: %s came after the conversion from %s to %s, and may be in either currency; set currencyColumn or narrow where, or, if all are in %[3]s, convert them with `longshore rerun`",
				e.Table, humanize.Of(e.Late, "row"), e.from, e.to))
		}
		if found.overwritten > 0 {
			doubts = append(doubts, fmt.Sprintf("%s: an import or SQL has run since the conversion from %s to %s, and the amounts of %s have changed and may be in either currency; reload the table through a truncate step or, if all are in %[3]s, leave them with `longshore rerun`",
				e.Table, e.from, e.to, humanize.Of(found.overwritten, "row")))
		}
		if e.Earlier == 0 && past.repeated == nil && s.movedEarlier(conversions, e.Table) {
			doubts = append(doubts, fmt.Sprintf("%s: triggers updated it while other tables were converted from %s to %s, so its amounts may be converted already; `longshore undo` that and list the tables in one step or, if they are still in %[2]s, use `longshore rerun`",
				e.Table, e.from, e.to))
		}
		other, err := e.otherTarget(ctx, tx, conversions)
		if err != nil {
			return nil, err
		}
		if other != "" {
			doubts = append(doubts, other)
		}
	}
	switch {
	case len(doubts) > 0:
		return nil, objection(reasonInDoubt, append(doubts, reverts...))
	case len(reverts) > 0:
		return nil, objection(fault.Refused, reverts)
	}
	return histories, nil
}

// objection keeps status short, but tells the command line all that a rerun would answer.
func objection(reason string, all []string) error {
	if len(all) == 1 {
		return fault.New(reason, "%s", all[0])
	}
	return fault.New(reason, "%s (and %s, which a rerun also passes; `longshore run --trial` lists them)", all[0], humanize.Of(int64(len(all)-1), "more objection")).
		WithDetail("%s", strings.Join(all[1:], "\n"))
}

func (s *step) sameCurrencies(conversion *ledger.Conversion) bool {
	return conversion.From == s.Spec.From && conversion.To == s.Spec.To && conversion.State != ledger.Undone
}

func (s *step) movedEarlier(conversions []*ledger.Conversion, table string) bool {
	return slices.ContainsFunc(conversions, func(c *ledger.Conversion) bool { return s.sameCurrencies(c) && slices.Contains(c.Moved, table) })
}

// watching runs write, and asks the server's counters which other tables its triggers updated.
// A total that follows its lines is thereby converted, and no record would show it.
func (s *step) watching(ctx context.Context, tx pgx.Tx, write func() error) error {
	if !slices.ContainsFunc(s.records(), (*record).hasSideEffects) {
		return write()
	}
	before, err := updateCounts(ctx, tx)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
		return err
	}
	after, err := updateCounts(ctx, tx)
	if err != nil {
		return err
	}
	var moved []string
	for table, count := range after {
		if count > before[table] && !slices.ContainsFunc(s.entries, func(e *entry) bool { return e.Table == table && e.Rows > 0 }) {
			moved = append(moved, table)
		}
	}
	if len(moved) == 0 {
		return nil
	}
	slices.Sort(moved)
	for _, earlier := range s.earlier {
		for _, stored := range earlier.Records {
			if s.sameCurrencies(earlier) && stored.Rows > 0 && slices.ContainsFunc(moved, stored.Of) && !s.answered(nil) {
				return fault.New(reasonInDoubt, "%s: %s converted it, and this step's triggers update it, which may convert its amounts twice; `longshore undo` that and list the tables in one step or, if the triggers do no harm, use `longshore rerun`",
					stored.Table, earlier.By)
			}
		}
	}
	return s.conversion.NoteMoved(ctx, tx, moved)
}

// updateCounts gives the rows that this connection has updated in each table, partitions included.
func updateCounts(ctx context.Context, tx pgx.Tx) (map[string]int64, error) {
	rows, _ := tx.Query(ctx, `
		SELECT `+catalog.QualifiedName("counts.root")+`, updated FROM (
			SELECT coalesce(pg_partition_root(oid)::oid, oid) AS root, sum(pg_stat_get_xact_tuples_updated(oid))::bigint AS updated
			FROM pg_class
			WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= $1 AND pg_stat_get_xact_tuples_updated(oid) > 0
			  AND relnamespace <> 'longshore'::regnamespace AND has_schema_privilege(relnamespace, 'USAGE')
			GROUP BY 1) counts`, uint32(firstUserOID))
	counts := map[string]int64{}
	var table string
	var count int64
	_, err := pgx.ForEachRow(rows, []any{&table, &count}, func() error {
		counts[table] = count
		return nil
	})
	return counts, err
}
