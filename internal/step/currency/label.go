package currency

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres"
)

const (
	reasonUnclear = "UnclearCurrency"
	unclearAdvice = "which would stay unconverted. Write the code there, or leave them out with where. Nothing was written"
)

// currencyName says, in a message, where the rows name their currency.
func (e *entry) currencyName() string {
	if e.Labelled {
		return "column " + e.label().Name
	}
	return "currencyFrom"
}

// holdsMoney is SQL for whether row `old` has an amount that is converted or copied.
func (e *entry) holdsMoney() string {
	var amounts []string
	for _, a := range e.amounts {
		if a.source != nil && isExact(a.source) {
			amounts = append(amounts, "old."+quoted(a.source)+"::numeric <> 0")
		}
	}
	return anyOf(amounts)
}

// refuseUnclearLabels fails if currencyColumn or currencyFrom would pass over rows that may well be in `from`.
func (e *entry) refuseUnclearLabels(ctx context.Context, tx pgx.Tx) error {
	if e.currency() == "" {
		return nil
	}
	var misspelt, missing int64
	err := tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE code = $1), count(*) FILTER (WHERE code = '' AND holds_money)
		FROM (SELECT upper(btrim(coalesce(%s, ''), E' \t\r\n') COLLATE "C") AS code, %s AS holds_money
		      FROM %s AS old WHERE %[1]s IS DISTINCT FROM $1 AND %[4]s) AS others`,
		e.currency(), e.holdsMoney(), e.Table, postgres.Expression(cmp.Or(e.spec.Where, "true"))),
		e.From).Scan(&misspelt, &missing)
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", e.Table, err)
	case misspelt > 0:
		return fault.New(reasonUnclear, "%s: %s spells %s in another way in %s, "+unclearAdvice, e.Table, e.currencyName(), e.From,
			humanize.Of(misspelt, "row"))
	case missing > 0:
		return fault.New(reasonUnclear, "%s: %s is empty beside an amount in %s, "+unclearAdvice, e.Table, e.currencyName(),
			humanize.Of(missing, "row"))
	}
	return nil
}
