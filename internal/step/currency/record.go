package currency

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// A side is the old or the new values of a record.
type side string

const (
	oldSide side = "old"
	newSide side = "new"
)

func (s side) other() side {
	if s == oldSide {
		return newSide
	}
	return oldSide
}

// of names the record's column that holds this side of columns[i].
func (s side) of(i int) string { return fmt.Sprintf("%s_%d", s, i+1) }

// A record is a ledger record beside its table as that is now. In its SQL, r is
// a row of the record and t a row of the table.
type record struct {
	*ledger.Record
	table        *catalog.Table
	key, columns []*catalog.Column
	// placed says that the record has each row's ctid, which holds good only in the transaction that captured it.
	placed bool
	// unique says that a unique or exclusion index covers an amount, so a row may have to wait for another to free its value.
	unique bool
	// formula, if set, is an UPDATE that writes the new values, run once on the rows as they were captured.
	formula string
	// wholeSums, if set, are what the columns must add up to over the whole table, all of which is in the record.
	wholeSums []string
	// isLeft says that the record is not the ledger's, but one of the rows that an undo leaves.
	isLeft bool
}

// Values names the table that holds the record's values.
func (r *record) Values() string {
	if r.isLeft {
		return r.Record.Values() + "_left"
	}
	return r.Record.Values()
}

func openRecord(stored *ledger.Record, table *catalog.Table) (r record, err error) {
	r = record{Record: stored, table: table}
	if r.key, err = columnsNamed(table, stored.Key); err == nil {
		r.columns, err = columnsNamed(table, stored.Columns)
	}
	if err != nil {
		return r, fault.New(fault.Refused, "%s has lost a column that an earlier conversion recorded (%s), "+
			"so the ledger cannot tell what is converted; give the column its name back",
			table.Name, strings.Join(slices.Concat(stored.Key, stored.Columns), ", "))
	}
	return r, nil
}

// label is the column that names the currency, or nil.
func (r *record) label() *catalog.Column {
	if !r.Labelled {
		return nil
	}
	return r.columns[len(r.columns)-1]
}

// sameKey pairs r with t, whatever currency t names.
func (r *record) sameKey() string { return r.sameKeyAs("r") }

func (r *record) sameKeyAs(alias string) string {
	var equal []string
	for i, column := range r.key {
		equal = append(equal, fmt.Sprintf("t.%s = %s", quoted(column), asColumn(column, fmt.Sprintf("%s.key_%d", alias, i+1))))
	}
	return strings.Join(equal, " AND ")
}

// match pairs r with t while t is on the given side.
func (r *record) match(on side) string { return r.matchAs("r", on) }

// matchAs is match for a record that has another alias.
func (r *record) matchAs(alias string, on side) string {
	if !r.LabelInKey {
		return r.sameKeyAs(alias)
	}
	return r.sameKeyAs(alias) + " AND t." + quoted(r.label()) + " = " + asColumn(r.label(), alias+"."+on.of(len(r.columns)-1))
}

// unlessKept is value, or instead in a row whose columns[i] belongs to an earlier record.
func (r *record) unlessKept(i int, value, instead string) string {
	if !r.Partial {
		return value
	}
	return fmt.Sprintf("CASE WHEN r.kept[%d] THEN %s ELSE %s END", i+1, instead, value)
}

// holds is whether t has all of one side's values.
func (r *record) holds(values side) string { return r.compare(values, same) }

// holdsExactly also tells 1.0 from 1.00, which a plain numeric column does.
func (r *record) holdsExactly(values side) string {
	return r.compare(values, func(column *catalog.Column, a, b string) string {
		return asValue(column, a) + "::text IS NOT DISTINCT FROM " + asValue(column, b) + "::text"
	})
}

func (r *record) compare(values side, equal func(column *catalog.Column, a, b string) string) string {
	var all []string
	for i, column := range r.columns {
		all = append(all, r.unlessKept(i, equal(column, "t."+quoted(column), "r."+values.of(i)), "true"))
	}
	return "(" + strings.Join(all, " AND ") + ")"
}

// write gives one side's values to the rows that pairing finds. Values are
// never computed here, so writing a row again cannot convert it again.
func (r *record) write(ctx context.Context, tx pgx.Tx, values side, pairing string) (written int64, err error) {
	var set []string
	for i, column := range r.columns {
		set = append(set, quoted(column)+" = "+r.unlessKept(i, asColumn(column, "r."+values.of(i)), "t."+quoted(column)))
	}
	update := fmt.Sprintf("UPDATE %s t SET %s FROM %s r WHERE %s", r.table.Name, strings.Join(set, ", "), r.Values(), pairing)
	if r.unique {
		written, err = writeInOrder(ctx, tx, r, values, update, pairing)
	} else {
		written, err = execute(ctx, tx, update)
	}
	if err != nil {
		return 0, fmt.Errorf("writing %s: %w", r.table.Name, err)
	}
	return written, nil
}

func execute(ctx context.Context, tx pgx.Tx, sql string) (rows int64, err error) {
	tag, err := tx.Exec(ctx, sql)
	return tag.RowsAffected(), err
}

// original is whether r is a row that the table had before the conversion.
func (r *record) original() string {
	if r.AddsLines {
		return "NOT r.added"
	}
	return "true"
}

// rowByRow makes work's joins look each row of a record up in the table.
func rowByRow(ctx context.Context, tx pgx.Tx, work func() error) error {
	return postgres.WithSetting(ctx, tx, "enable_hashjoin", "off", func() error {
		return postgres.WithSetting(ctx, tx, "enable_mergejoin", "off", work)
	})
}
