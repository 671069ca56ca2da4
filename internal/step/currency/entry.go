package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	spec     v1alpha1.ConvertTable
	from, to string
	rate     rate
	// amounts[i] gives the new value of columns[i].
	amounts []amount
	ignored []*catalog.Column
	date    *catalog.Column
	balance *balance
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
		alone := work
		alone.Tables = []v1alpha1.ConvertTable{spec}
		e := &entry{spec: spec, from: work.From, to: work.To, rate: rate, record: record{table: table, Record: &ledger.Record{
			Table: table.Name, Relation: table.OID,
			RecordLayout: ledger.RecordLayout{Fingerprint: v1alpha1.Fingerprint(alone), Where: spec.Where},
		}}}
		if err := e.resolve(moneyScale); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// describeTable refuses whatever would let one row be reached under two tables' names.
func describeTable(ctx context.Context, tx pgx.Tx, name string) (*catalog.Table, error) {
	table, err := catalog.Describe(ctx, tx, name)
	if err != nil {
		return nil, err
	}
	var root string
	if err := tx.QueryRow(ctx, `SELECT `+catalog.QualifiedName(`coalesce(pg_partition_root($1::oid), $1::oid)`), table.OID).Scan(&root); err != nil {
		return nil, err
	}
	switch {
	case table.Kind == catalog.View || table.Kind == catalog.Foreign:
		return nil, fault.New(fault.InvalidSpec, "%s is a view or a foreign table; list the table that stores the amounts", table.Name)
	case root != table.Name:
		return nil, fault.New(fault.InvalidSpec, "%s is a partition; list %s, and select its rows with where", table.Name, root)
	case table.HasChildren:
		return nil, fault.New(fault.InvalidSpec, "other tables inherit from %s, so no key identifies its rows; list those tables instead", table.Name)
	case table.RowSecurity:
		return nil, fault.New(fault.PermissionDenied, "row-level security may hide rows of %s from this role, and they would stay unconverted; use a role that bypasses it", table.Name)
	}
	return table, nil
}

func (e *entry) invalid(format string, args ...any) error {
	return fault.New(fault.InvalidSpec, "%s: %s", e.table.Name, fmt.Sprintf(format, args...))
}

func (e *entry) resolve(moneyScale int32) (err error) {
	for _, spec := range e.spec.Amounts {
		amount, err := e.resolveAmount(spec, moneyScale)
		if err != nil {
			return err
		}
		e.amounts = append(e.amounts, amount)
		e.columns = append(e.columns, amount.column)
	}
	if e.spec.CurrencyColumn != "" {
		label, err := e.table.Column(e.spec.CurrencyColumn)
		if err != nil {
			return err
		}
		if isExact(label) {
			return e.invalid("currencyColumn %s holds numbers, not codes; select the rows with where, and set the column with sql", label.Name)
		}
		e.columns = append(e.columns, label)
		e.Labelled = true
	}
	if e.spec.DateColumn != "" {
		if e.date, err = dateColumn(e.table, e.spec.DateColumn); err != nil {
			return err
		}
	}
	if err := e.accountForColumns(); err != nil {
		return err
	}
	if err := e.chooseKey(); err != nil {
		return err
	}
	e.Key = names(e.key)
	e.Columns = names(e.columns)
	e.Types = declaredTypes(e.columns)
	if e.spec.Balance != nil {
		return e.resolveBalance(*e.spec.Balance)
	}
	return nil
}

func (e *entry) resolveAmount(spec v1alpha1.Amount, moneyScale int32) (a amount, err error) {
	a.Amount = spec
	if a.column, err = e.table.Column(spec.Column); err != nil {
		return a, err
	}
	if !isExact(a.column) && (spec.TakesRate() || spec.Scale != nil) {
		return a, notExact(e.table, a.column)
	}
	switch {
	case spec.TakesRate():
		a.Scale = cmp.Or(spec.Scale, new(minorUnit(e.to)))
		a.source, err = exactColumn(e.table, cmp.Or(spec.Basis, spec.Column))
	case spec.CopyFrom != "" && isExact(a.column):
		a.source, err = exactColumn(e.table, spec.CopyFrom)
	case spec.CopyFrom != "":
		a.source, err = e.table.Column(spec.CopyFrom)
	}
	if err != nil || !isExact(a.column) {
		return a, err
	}
	keeps, fixed, limit := capacity(a.column, moneyScale)
	a.limit = limit
	if fixed {
		a.keeps = &keeps
	}
	if fixed && a.Scale != nil && *a.Scale > keeps {
		return a, e.invalid("column %s is %s and cannot keep %d decimals; widen it first, or set scale: %d", a.column.Name, a.column.Declared, *a.Scale, keeps)
	}
	return a, nil
}

func (e *entry) accountForColumns() (err error) {
	if e.ignored, err = columnsNamed(e.table, e.spec.IgnoreColumns); err != nil {
		return err
	}
	for i, column := range e.columns {
		switch {
		case slices.Contains(e.columns[:i], column) || slices.Contains(e.ignored, column):
			return e.invalid("column %s is listed twice", column.Name)
		case column.Generated != "":
			return e.invalid("column %s is generated, and follows the columns it is computed from; move it to ignoreColumns", column.Name)
		}
	}
	var forgotten []*catalog.Column
	for _, column := range e.table.Columns {
		if isDecimal(column) && !slices.Contains(e.columns, column) && !slices.Contains(e.ignored, column) {
			forgotten = append(forgotten, column)
		}
	}
	if len(forgotten) > 0 {
		return e.invalid("every numeric or money column must be in amounts or ignoreColumns; add %s", strings.Join(names(forgotten), ", "))
	}
	return nil
}

// chooseKey takes the first unique key that the conversion leaves alone, or
// else one in which it changes only the currency, as in a price list.
func (e *entry) chooseKey() error {
	for _, withLabel := range []bool{false, true} {
		for _, unique := range e.table.Uniques {
			key, err := columnsNamed(e.table, unique.Columns)
			if err != nil {
				return err
			}
			if withLabel {
				key = slices.DeleteFunc(key, func(column *catalog.Column) bool { return column == e.label() })
			}
			unfit := func(column *catalog.Column) bool {
				return !column.NotNull || column.StoresNulls || column.Generated != "" || slices.Contains(e.columns, column)
			}
			if len(key) > 0 && unique.Predicate == "" && !slices.ContainsFunc(key, unfit) {
				e.key = key
				e.LabelInKey = withLabel
				return nil
			}
		}
	}
	return e.invalid("the ledger identifies each converted row by a primary key, or a unique key of NOT NULL columns, that holds no amount; add one")
}

// selection is SQL for whether the entry takes row `old`.
func (e *entry) selection() string {
	condition := postgres.Expression(cmp.Or(e.Where, "true"))
	if e.Labelled {
		condition += " AND old." + quoted(e.label()) + "::text = " + postgres.Literal(e.from)
	}
	return condition
}

// refuseOverlaps fails if two entries would change the same column of the same row.
func refuseOverlaps(ctx context.Context, tx pgx.Tx, entries []*entry) error {
	type place struct{ table, column string }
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
		query := fmt.Sprintf("SELECT count(*) FROM %s AS old WHERE %s > 1", at.table, strings.Join(claims[at], " + "))
		if asked[query] {
			continue
		}
		asked[query] = true
		var rows int64
		if err := tx.QueryRow(ctx, query).Scan(&rows); err != nil {
			return fmt.Errorf("%s: where: %w", at.table, err)
		}
		if rows > 0 {
			return fault.New(fault.InvalidSpec, "%s: several entries of tables change column %s in the same %s; narrow their where", at.table, at.column, humanize.Of(rows, "row"))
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
