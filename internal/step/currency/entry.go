package currency

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// An entry is one item of `tables`, checked against the catalog.
type entry struct {
	record
	spec v1alpha1.ConvertTable
	to   string
	rate rate
	// amounts[i] gives the new value of columns[i].
	amounts []amount
	ignored []*catalog.Column
	date    *catalog.Column
	balance *balance
	// oneOfMany says that `from: Any` has made one entry for each currency of the same item.
	oneOfMany bool
	// covered says that a standing record has all of the table, so that a row which has come since counts as late.
	covered bool
}

// An entryList is all the entries of one step.
type entryList []*entry

func (entries entryList) records() []*record {
	records := make([]*record, len(entries))
	for i, e := range entries {
		records[i] = &e.record
	}
	return records
}

func (entries entryList) rows() (rows int64) {
	for _, e := range entries {
		rows += e.Rows
	}
	return rows
}

// An amount is a column to change, and how.
type amount struct {
	v1alpha1.Amount
	column *catalog.Column
	// source is the column that is converted or copied, if any. Scale is set where the value is rounded.
	source *catalog.Column
	// keeps, if set, is the number of decimals that the column keeps; limit is SQL for what overflows it.
	keeps *int32
	limit string
	sum   *lineSum
}

func describeEntries(ctx context.Context, tx pgx.Tx, work v1alpha1.ConvertWork, rate rate) (entryList, error) {
	var moneyScale int32
	if err := tx.QueryRow(ctx, `SELECT scale(0::money::numeric)`).Scan(&moneyScale); err != nil {
		return nil, err
	}
	var entries []*entry
	for _, spec := range work.Tables {
		table, err := describeTable(ctx, tx, spec.Table)
		if err != nil {
			return nil, err
		}
		e := &entry{spec: spec, record: record{table: table, Record: &ledger.Record{Table: table.Name, Relation: table.OID}}}
		e.setCurrencies(work, rate)
		if err := (resolver{e}).resolve(moneyScale); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, resolveSums(ctx, tx, entries)
}

// setCurrencies makes the entry one of a conversion between work's two currencies.
func (e *entry) setCurrencies(work v1alpha1.ConvertWork, rate rate) {
	work.Tables = []v1alpha1.ConvertTable{e.spec}
	e.Fingerprint = v1alpha1.Fingerprint(work)
	e.From = work.From
	e.to = work.To
	e.rate = rate
	e.Where = e.spec.Where
	e.CurrencyFrom = e.spec.CurrencyFrom
	if e.CurrencyFrom != "" {
		e.Where = e.whereIn(e.From)
	}
}

// whereIn is SQL for whether row `old` meets the entry's where, and names that currency.
func (e *entry) whereIn(currency string) string {
	return postgres.Expression(cmp.Or(e.spec.Where, "true")) + " AND " + e.currency() + " = " + postgres.Literal(currency)
}

// currency is SQL for the currency that row `old` names, or "" if it names none.
func (e *entry) currency() string {
	switch {
	case e.spec.CurrencyFrom != "":
		return postgres.Expression(e.spec.CurrencyFrom) + "::text"
	case e.Labelled:
		return "old." + quoted(e.label()) + "::text"
	}
	return ""
}

// describeTable refuses whatever would let one row be reached under two tables' names.
func describeTable(ctx context.Context, tx pgx.Tx, name string) (*catalog.Table, error) {
	table, err := catalog.Describe(ctx, tx, name)
	if err != nil {
		return nil, err
	}
	var root string
	rootSQL := "SELECT " + catalog.QualifiedName("coalesce(pg_partition_root($1::oid), $1::oid)")
	if err := tx.QueryRow(ctx, rootSQL, table.OID).Scan(&root); err != nil {
		return nil, err
	}
	switch {
	case table.Kind == catalog.View || table.Kind == catalog.Foreign:
		return nil, fault.New(fault.InvalidSpec, "%s is a view or a foreign table; list the table that stores the amounts",
			table.Name)
	case root != table.Name:
		return nil, fault.New(fault.InvalidSpec, "%s is a partition; list %s, and select its rows with where", table.Name, root)
	case table.HasChildren:
		return nil, fault.New(fault.InvalidSpec,
			"other tables inherit from %s, so no key identifies its rows; list those tables instead", table.Name)
	case table.RowSecurity:
		return nil, fault.New(fault.PermissionDenied, "row-level security may hide rows of %s from this role, "+
			"and they would stay unconverted; use a role that bypasses it", table.Name)
	}
	return table, nil
}

// selection is SQL for whether the entry takes row `old`.
func (e *entry) selection() string {
	condition := postgres.Expression(cmp.Or(e.Where, "true"))
	if e.Labelled {
		condition += " AND " + e.currency() + " = " + postgres.Literal(e.From)
	}
	return condition
}

// refuseOverlaps fails if two entries would change the same column of the same row.
func refuseOverlaps(ctx context.Context, tx pgx.Tx, entries []*entry) error {
	claims := map[place][]string{}
	var places []place
	for _, e := range entries {
		for _, column := range e.Columns {
			at := place{e.Table, column}
			claims[at] = append(claims[at], "(("+e.selection()+") IS TRUE)::int")
			if len(claims[at]) == 2 {
				places = append(places, at)
			}
		}
	}
	asked := map[string]bool{}
	for _, at := range places {
		query := fmt.Sprintf("SELECT count(*) FROM %s AS old WHERE %s > 1", at.Table, strings.Join(claims[at], " + "))
		if asked[query] {
			continue
		}
		asked[query] = true
		var rows int64
		if err := tx.QueryRow(ctx, query).Scan(&rows); err != nil {
			return fmt.Errorf("%s: where: %w", at.Table, err)
		}
		if rows > 0 {
			return fault.New(fault.InvalidSpec, "%s: several entries of tables change column %s in the same %s; narrow their where",
				at.Table, at.Column, humanize.Of(rows, "row"))
		}
	}
	return nil
}

func names(columns []*catalog.Column) []string {
	all := make([]string, len(columns))
	for i, column := range columns {
		all[i] = column.Name
	}
	return all
}

func declaredTypes(columns []*catalog.Column) []string {
	all := make([]string, len(columns))
	for i, column := range columns {
		all[i] = column.Declared
	}
	return all
}
