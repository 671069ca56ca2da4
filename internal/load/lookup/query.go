// Package lookup finds rows of a table by value: from memory where it can,
// and otherwise many values to a query.
package lookup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/value"
)

// Query says which rows to find, and what to take from them.
type Query struct {
	Table *catalog.Table
	// From is the table as a FROM item.
	From   string
	Match  []Match
	Select []*catalog.Column
	// Where is a SQL condition, or empty.
	Where string
	// Filled are the columns beside Match that a created row gets.
	Filled []Match
}

// Match is a column that must equal one of a probe's values.
type Match struct {
	Column *catalog.Column
	// Expression, if set, is the SQL that Column stands for.
	Expression string
	// Type and Codec are those of the probe's value.
	Type  value.Type
	Codec *value.Codec
}

// Probe is one set of values to find. NULL matches NULL.
type Probe struct {
	Values [][]byte
	// Fills are the values for Query.Filled.
	Fills [][]byte
	// Key is from Query.AppendKey.
	Key    []byte
	Result Result
}

// AppendKey appends a form of the values that is the same for equal ones, as far as Go can tell.
func (q *Query) AppendKey(dst []byte, values [][]byte) []byte {
	for i, v := range values {
		if v == nil {
			dst = append(dst, 0)
		} else {
			dst = q.Match[i].Codec.AppendKey(append(dst, 1), v)
		}
	}
	return dst
}

// relation is a FROM item for the rows that Where admits. It has the match columns as _m0, _m1 and so on,
// and the selected ones, as text, as _s0, _s1 and so on.
func (q *Query) relation() string {
	var columns []string
	for i, match := range q.Match {
		stored := postgres.Ident(match.Column.Name)
		if match.Expression != "" {
			stored = postgres.Expression(match.Expression)
		}
		columns = append(columns, fmt.Sprintf("%s AS _m%d", stored, i))
	}
	for i, column := range q.Select {
		columns = append(columns, fmt.Sprintf("%s::text AS _s%d", postgres.Ident(column.Name), i))
	}
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM " + q.From
	if q.Where != "" {
		sql += " WHERE " + postgres.Expression(q.Where)
	}
	return "(" + sql + ") AS _t"
}

// selecting is a select list: the leading items, and then the relation's selected columns.
func (q *Query) selecting(leading ...string) string {
	items := slices.Clone(leading)
	for i := range q.Select {
		items = append(items, fmt.Sprint("_s", i))
	}
	return strings.Join(items, ", ")
}

// Try makes the server check the query's names, types and rights.
func (q *Query) Try(ctx context.Context, tx pgx.Tx) error {
	return bulk.New(0).Try(ctx, tx, "SELECT FROM "+q.relation())
}

// arrays returns the probes as a relation, and the SQL for each of their values.
func (q *Query) arrays(probes []*Probe) (arrays *bulk.Arrays, values []string) {
	arrays = bulk.New(len(probes))
	for m, match := range q.Match {
		column := arrays.Column(fmt.Sprint("v", m), match.Codec, func(i int) []byte { return probes[i].Values[m] })
		values = append(values, column+"::"+match.Type.Name)
	}
	return arrays, values
}

// matching is a condition: the relation's row has these values. They are NULL where the example's are.
func (q *Query) matching(values []string, example *Probe) string {
	conditions := make([]string, len(values))
	for m, v := range values {
		stored := fmt.Sprint("_m", m)
		if example.Values[m] == nil {
			conditions[m] = stored + " IS NULL"
		} else {
			conditions[m] = q.Match[m].Column.Equal(stored, v)
		}
	}
	return strings.Join(conditions, " AND ")
}

// ask sets each probe's result from the server. A value that its type refuses matches nothing.
func (q *Query) ask(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	// IS NOT DISTINCT FROM can use no index, so each pattern of NULLs gets its own query.
	for _, alike := range bulk.Groups(probes, appendNulls) {
		err := q.join(ctx, db, alike)
		if bulk.Refused(bulk.Casting(err)) != nil {
			err = q.joinValid(ctx, db, alike)
		}
		if err != nil {
			return q.failure(err)
		}
	}
	return nil
}

func appendNulls(dst []byte, probe *Probe) []byte {
	for i, v := range probe.Values {
		if v == nil {
			dst = append(dst, byte(i))
		}
	}
	return dst
}

// join sets the results of probes that have their NULLs in the same places.
func (q *Query) join(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	for _, probe := range probes {
		probe.Result = nil
	}
	arrays, values := q.arrays(probes)
	sql := fmt.Sprintf("SELECT %s FROM %s JOIN %s ON %s",
		q.selecting("_i"), arrays.From(), q.relation(), q.matching(values, probes[0]))
	return arrays.Query(ctx, db, sql, func(i int, selection [][]byte) error {
		probes[i].Result = probes[i].Result.With(selection)
		return nil
	})
}

// joinValid is join for just the probes whose values the server can read as their types.
func (q *Query) joinValid(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	var valid []*Probe
	cast := func(probes []*Probe) error {
		arrays, values := q.arrays(probes)
		sql := "SELECT " + strings.Join(values, ", ") + " FROM " + arrays.From()
		err := db.Query(ctx, arrays.Statement(sql), func([][]byte) error { return nil })
		if err == nil {
			valid = append(valid, probes...)
		}
		return bulk.Casting(err)
	}
	err := bulk.Bisect(probes, cast, func(probe *Probe, _ error) error {
		probe.Result = nil
		return nil
	})
	if err != nil || len(valid) == 0 {
		return err
	}
	return q.join(ctx, db, valid)
}

// failure describes an error in reading the table. One that a stored row has caused looks like the
// fault of a source row, so it is not wrapped: no caller may reject a row for it, or take it for "no match".
func (q *Query) failure(err error) error {
	if !postgres.IsRowError(err) {
		return err
	}
	server := postgres.ServerError(err)
	return fault.New("LookupFailed", "the lookup in %s failed on one of its rows (%s): "+
		"correct that row, or the view or the where that reads it",
		q.Table.Name, postgres.RowCause(server)).WithDetail("%s", postgres.RowMessage(server))
}
