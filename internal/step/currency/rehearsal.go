package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// A rehearsal writes the tables whose triggers may derive numbers, sees what they do, and is rolled back.
type rehearsal struct {
	reach
	records, sources []*record
	// from is the side that the tables hold.
	from side
	// isStrict makes it fail on a derived number that would keep some of that side's currency.
	isStrict bool
}

// run sets Derives in the records whose triggers do derive numbers.
func (h rehearsal) run(ctx context.Context, tx pgx.Tx) error {
	for _, r := range h.records {
		found, err := findReach(ctx, tx, r, h.records)
		if err != nil {
			return err
		}
		if len(found.places) > 0 {
			h.sources = append(h.sources, r)
			h.places = append(h.places, found.places...)
			h.deferred = append(h.deferred, found.deferred...)
		}
	}
	if len(h.sources) == 0 {
		return nil
	}
	attempt, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	derives, err := h.try(ctx, tx)
	if err = cmp.Or(err, attempt.Rollback(ctx)); err != nil {
		return err
	}
	for _, source := range h.sources {
		source.Derives = derives
		if err := source.SaveLayout(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (h rehearsal) try(ctx context.Context, tx pgx.Tx) (derives bool, _ error) {
	watched := slices.Clone(h.places)
	var probes []probe
	for _, header := range h.records {
		for _, column := range header.table.Columns {
			if !h.isStrict || !isDecimal(column) || !isExact(column) || !slices.Contains(h.places, place{header.table.Name, column.Name}) {
				continue
			}
			p := probe{header, column, fmt.Sprintf("%s_probe_%d", header.Values(), len(probes))}
			if err := p.remember(ctx, tx, h.from); err != nil {
				return false, err
			}
			probes = append(probes, p)
			watched = append(watched, p.amounts()...)
		}
	}
	changed, err := changedBy(ctx, tx, watched, func() error { return h.move(ctx, tx, h.from.other()) })
	if err != nil {
		return false, err
	}
	hasChanged := func(p place) bool { return slices.Contains(changed, p) }
	// Only an amount that does not follow the lines, such as the freight, can stay behind in a number that does.
	// Where the header was written too, any of its amounts may be one.
	probes = slices.DeleteFunc(probes, func(p probe) bool {
		hasStayed := func(amount place) bool { return !hasChanged(amount) }
		hasOwnAmount := slices.Contains(h.sources, p.header) || slices.ContainsFunc(p.amounts(), hasStayed)
		return !hasOwnAmount || !hasChanged(place{p.header.table.Name, p.column.Name})
	})
	return slices.ContainsFunc(h.places, hasChanged), h.refuseStale(ctx, tx, probes)
}

// move gives the sources one side's amounts. One may change another, so it goes round once for each.
func (h rehearsal) move(ctx context.Context, tx pgx.Tx, values side) error {
	for range h.sources {
		for _, source := range h.sources {
			if err := source.writeAmounts(ctx, tx, values, h.from); err != nil {
				return err
			}
		}
		if err := h.settle(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// refuseStale spoils the numbers, moves the sources back, and fails where the triggers have not put them right.
func (h rehearsal) refuseStale(ctx context.Context, tx pgx.Tx, probes []probe) error {
	if len(probes) == 0 {
		return nil
	}
	for _, p := range probes {
		if err := p.spoil(ctx, tx); err != nil {
			return fmt.Errorf("trying whether triggers work out column %s of %s afresh, "+
				"which is not needed if it is listed in amounts: %w", p.column.Name, p.header.table.Name, err)
		}
	}
	if err := h.move(ctx, tx, h.from); err != nil {
		return err
	}
	for _, p := range probes {
		rows, err := p.countSpoiled(ctx, tx)
		if err != nil {
			return err
		}
		if rows > 0 {
			return fault.New(reasonUnverified, "%s: triggers change column %s, but do not work it out afresh in %s, "+
				"so it may be left in two currencies; list it in the conversion's amounts, or disable the triggers and set it yourself",
				p.header.table.Name, p.column.Name, humanize.Of(rows, "row"))
		}
	}
	return nil
}

// A probe tells whether a derived number of a header forgets its earlier value.
// It does not if a trigger only adds differences to it, or if the header has no lines.
type probe struct {
	header *record
	column *catalog.Column
	// before names a table of the keys and the values that are not zero.
	before string
}

func (p probe) amounts() []place { return placesOf(p.header.table, p.header.amountColumns()) }

func (p probe) value() string { return asValue(p.column, "t."+quoted(p.column)) }

func (p probe) remember(ctx context.Context, tx pgx.Tx, at side) error {
	_, err := tx.Exec(ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT r.*, %s AS derived FROM %s r JOIN %s t ON %s WHERE %[2]s <> 0",
		p.before, p.value(), p.header.Values(), p.header.table.Name, p.header.match(at)))
	return err
}

func (p probe) spoil(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, fmt.Sprintf("UPDATE %s t SET %s = %s FROM %s r WHERE %s",
		p.header.table.Name, quoted(p.column), asColumn(p.column, "("+p.value()+" + 1)"), p.before, p.header.sameKey()))
	return err
}

func (p probe) countSpoiled(ctx context.Context, tx pgx.Tx) (int64, error) {
	return countRows(ctx, tx, fmt.Sprintf("%s r JOIN %s t ON %s WHERE %s = r.derived + 1",
		p.before, p.header.table.Name, p.header.sameKey(), p.value()))
}
