package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// reasonInDoubt is for amounts that could be in either currency.
const reasonInDoubt = "CurrencyInDoubt"

// A judge weighs a step against the conversions before it.
type judge struct {
	Request
	work ledger.Work
	// earlier are the other conversions in the ledger.
	earlier []*ledger.Conversion
}

// objections is all that stands against converting. A rerun that follows them overrides them.
type objections struct {
	// doubts are about amounts that could be in either currency, and reverts about those that are back in the old one.
	doubts, reverts []string
	// feeds says when each table was last fed. An answer does not cover what is fed after it.
	feeds []string
}

func (o *objections) doubt(format string, args ...any) {
	if doubt := fmt.Sprintf(format, args...); !slices.Contains(o.doubts, doubt) {
		o.doubts = append(o.doubts, doubt)
	}
}

// examine returns each entry's history, or fails with the objections.
func (j *judge) examine(ctx context.Context, tx pgx.Tx, entries entryList) ([]*history, error) {
	var found objections
	var histories []*history
	for _, e := range entries {
		past, err := j.examineEntry(ctx, tx, e, &found)
		if err != nil {
			return nil, err
		}
		histories = append(histories, past)
	}
	all := slices.Concat(found.doubts, found.reverts)
	if len(all) == 0 {
		return histories, nil
	}
	if err := j.refuseFenced(entries); err != nil {
		return nil, err
	}
	reason := fault.Refused
	if len(found.doubts) > 0 {
		reason = reasonInDoubt
	}
	work := j.work
	work.Content = strings.Join(found.feeds, ", ")
	if err := j.Claim.Refuse(ctx, work, objection(reason, all)); err != nil {
		return nil, err
	}
	for _, past := range histories {
		if err := past.override(ctx, tx); err != nil {
			return nil, err
		}
	}
	return histories, nil
}

func (j *judge) examineEntry(ctx context.Context, tx pgx.Tx, e *entry, found *objections) (*history, error) {
	past, err := newHistory(ctx, tx, e, j.earlier, j.Claim.Revision)
	if err != nil {
		return nil, err
	}
	var fed *time.Time
	if len(past.earlier) > 0 {
		feed := ledger.Feed{
			Relation: e.Relation, Since: past.since, Fingerprint: j.work.Fingerprint, Follows: j.Follows, Precedes: j.Precedes,
		}
		if fed, err = j.Claim.Others().LastFed(ctx, tx, feed); err != nil {
			return nil, err
		}
	}
	if fed != nil {
		found.feeds = append(found.feeds, fed.UTC().String())
	}
	counted, err := past.count(ctx, tx, fed != nil)
	if err != nil {
		return nil, err
	}
	e.Further = len(past.earlier) > 0
	past.repeats = counted.reverted > 0
	if past.repeats {
		found.reverts = append(found.reverts, e.revertedMessage(counted.reverted))
	}
	// The same work, met again after the application has added rows, has nothing to do.
	addedByApplication := past.repeated != nil && fed == nil && (e.Earlier > 0 || past.repeated.Rows+past.repeated.Earlier == 0)
	past.lateInDoubt = e.Late > 0 && !addedByApplication
	if past.lateInDoubt {
		found.doubt("%s: %s came after the conversion from %s to %s, and may be in either currency; "+
			"set currencyColumn or narrow where, or, if all are in %[3]s, convert them with `longshore rerun`",
			e.Table, humanize.Of(e.Late, "row"), e.From, e.to)
	}
	if counted.overwritten > 0 {
		found.doubt("%s: an import or SQL has run since the conversion from %s to %s, "+
			"and the amounts of %s have changed and may be in either currency; "+
			"reload the table through a truncate step or, if all are in %[3]s, leave them with `longshore rerun`",
			e.Table, e.From, e.to, humanize.Of(counted.overwritten, "row"))
	}
	if e.Earlier == 0 && past.repeated == nil && j.movedEarlier(e.Table) {
		found.doubt("%s: triggers wrote to it while other tables were converted from %s to %s, "+
			"so its amounts may be converted already; "+
			"`longshore undo` that and list the tables in one step or, if they are still in %[2]s, use `longshore rerun`",
			e.Table, e.From, e.to)
	}
	stranded, err := j.countStranded(ctx, tx, e, fed != nil)
	if err != nil {
		return nil, err
	}
	if stranded > 0 {
		past.superfluous = false // Its record keeps the count that a rerun has answered.
		found.doubt("%s: currencyFrom gives %s for %s that no conversion has covered, and that may be in the old currency; "+
			"`longshore undo` what changed their currency, and convert them in the same step as their headers or, if all are in %[2]s, leave them with `longshore rerun`",
			e.Table, e.to, humanize.Of(stranded, "row"))
	}
	found.doubts = append(found.doubts, past.doubts...)
	other, err := otherTarget(ctx, tx, e, j.earlier)
	if other != "" {
		found.doubts = append(found.doubts, other)
	}
	return past, err
}

// revertedMessage is for converted rows that seem to be in the old currency again. One that names it may hold any amounts.
func (e *entry) revertedMessage(count int64) string {
	const advice = "and no others. Reload the table through a truncate step to convert all of it"
	rows := humanize.Of(count, "row")
	if e.currency() != "" {
		return fmt.Sprintf("%s: the currency is %s again in %s that had been converted to %s; "+
			"if the amounts there are in %[2]s, `longshore rerun` converts those again, %[5]s", e.Table, e.From, rows, e.to, advice)
	}
	return fmt.Sprintf("%s: the old values are back in %s that had been converted from %s to %s; "+
		"`longshore rerun` converts those values again, %s", e.Table, rows, e.From, e.to, advice)
}

// refuseFenced fails if another conversion has left one of the tables half done.
func (j *judge) refuseFenced(entries entryList) error {
	for _, conversion := range j.earlier {
		for _, record := range conversion.Records {
			isListed := slices.ContainsFunc(entries, func(e *entry) bool { return record.Of(e.Table) })
			if conversion.State == ledger.HalfDone && isListed {
				return fault.New(fault.Refused, "%s is half converted from %s to %s by %s; "+
					"run that conversion unchanged to finish it, or reverse it with `longshore undo`",
					record.Table, conversion.From, conversion.To, conversion.By)
			}
		}
	}
	return nil
}

// objection keeps status short, but tells the command line all that a rerun would answer.
func objection(reason string, all []string) *fault.Error {
	if len(all) == 1 {
		return fault.New(reason, "%s", all[0])
	}
	return fault.New(reason, "%s (and %s, which a rerun also passes; `longshore run --trial` lists them)",
		all[0], humanize.Of(int64(len(all)-1), "more objection")).
		WithDetail("%s", strings.Join(all[1:], "\n"))
}

func (j *judge) sameCurrencies(conversion *ledger.Conversion) bool {
	sameFrom := conversion.From == j.Spec.From || conversion.From == v1alpha1.AnyCurrency || j.Spec.From == v1alpha1.AnyCurrency
	return sameFrom && conversion.To == j.Spec.To && conversion.State != ledger.Undone
}

func (j *judge) movedEarlier(table string) bool {
	return slices.ContainsFunc(j.earlier, func(c *ledger.Conversion) bool {
		return j.sameCurrencies(c) && slices.Contains(c.Moved, table)
	})
}

// watching runs write, and asks the server's counters which other tables its triggers wrote.
// A total that follows its lines is thereby converted, and no record would show it.
func (j *judge) watching(
	ctx context.Context, tx pgx.Tx, conversion *ledger.Conversion, entries entryList, write func() error,
) error {
	if !slices.ContainsFunc(entries.records(), (*record).hasSideEffects) {
		return write()
	}
	before, err := writeCounts(ctx, tx)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
		return err
	}
	after, err := writeCounts(ctx, tx)
	if err != nil {
		return err
	}
	var moved []string
	for table, count := range after {
		if count > before[table] && !slices.ContainsFunc(entries, func(e *entry) bool { return e.Table == table && e.Rows > 0 }) {
			moved = append(moved, table)
		}
	}
	if len(moved) == 0 {
		return nil
	}
	slices.Sort(moved)
	if err := j.refuseMoved(ctx, moved); err != nil {
		return err
	}
	return conversion.NoteMoved(ctx, tx, moved)
}

// refuseMoved fails if an earlier conversion has converted one of the tables that this step's triggers write.
func (j *judge) refuseMoved(ctx context.Context, moved []string) error {
	for _, earlier := range j.earlier {
		for _, stored := range earlier.Records {
			if !j.sameCurrencies(earlier) || stored.Rows == 0 || !slices.ContainsFunc(moved, stored.Of) {
				continue
			}
			doubt := fault.New(reasonInDoubt, "%s: "+
				"%s converted it, and this step's triggers write to it, which may convert its amounts twice; "+
				"`longshore undo` that and list the tables in one step or, if the triggers do no harm, use `longshore rerun`",
				stored.Table, earlier.By)
			if err := j.Claim.Refuse(ctx, j.work, doubt); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeCounts gives the rows that this connection has updated or added in each table, partitions included.
func writeCounts(ctx context.Context, tx pgx.Tx) (map[string]int64, error) {
	rows, _ := tx.Query(ctx, `
		SELECT `+catalog.QualifiedName("counts.root")+`, written FROM (
			SELECT coalesce(pg_partition_root(oid)::oid, oid) AS root, sum(tuples)::bigint AS written
			FROM pg_class, LATERAL (SELECT pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_inserted(oid)) own (tuples)
			WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= $1 AND tuples > 0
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
