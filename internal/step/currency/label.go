package currency

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/postgres"
)

const reasonUnclear = "UnclearCurrency"

// refuseUnclearLabels fails if currencyColumn would pass over rows that may well be in `from`.
func (e *entry) refuseUnclearLabels(ctx context.Context, tx pgx.Tx) error {
	if !e.Labelled {
		return nil
	}
	holdsMoney := []string{"false"}
	for _, a := range e.amounts {
		if a.source != nil && isExact(a.source) {
			holdsMoney = append(holdsMoney, "old."+quoted(a.source)+"::numeric <> 0")
		}
	}
	var misspelt, missing int64
	err := tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE code = $1), count(*) FILTER (WHERE code = '' AND holds_money)
		FROM (SELECT upper(btrim(coalesce(old.%s::text, ''), E' \t\r\n') COLLATE "C") AS code, %s AS holds_money
		      FROM %s AS old WHERE old.%[1]s::text IS DISTINCT FROM $1 AND %[4]s) AS others`,
		quoted(e.label()), strings.Join(holdsMoney, " OR "), e.Table, postgres.Expression(cmp.Or(e.Where, "true"))),
		e.from).Scan(&misspelt, &missing)
	const advice = "which would stay unconverted. Write the code there, or leave them out with where. Nothing was written"
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", e.Table, err)
	case misspelt > 0:
		return fault.New(reasonUnclear, "%s: column %s spells %s in another way in %s, "+advice, e.Table, e.label().Name, e.from,
			humanize.Of(misspelt, "row"))
	case missing > 0:
		return fault.New(reasonUnclear, "%s: column %s is empty beside an amount in %s, "+advice, e.Table, e.label().Name,
			humanize.Of(missing, "row"))
	}
	return nil
}
