// Package lookup finds rows of a table by value: from memory where it can,
// and otherwise many values to a query.
package lookup

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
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
}

// Match is a column that must equal one of a probe's values.
type Match struct {
	Column *catalog.Column
	// Type and Codec are those of the probe's value.
	Type  value.Type
	Codec *value.Codec
}

// Probe is one set of values to find. NULL matches NULL.
type Probe struct {
	Values [][]byte
	// Key is from Query.AppendKey.
	Key    []byte
	Result Result

	// fetched keeps the compiler from dropping a read that only warms the processor's cache.
	fetched byte
}

// AppendKey appends a form of the values that is the same for equal ones.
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

// maxCandidates bounds what is kept of an ambiguous match.
const maxCandidates = 20

// Result is the distinct selections that a probe found, as the server's text. nil is none.
type Result []byte

// Len counts the selections, up to maxCandidates.
func (r Result) Len() int {
	if len(r) == 0 {
		return 0
	}
	return int(r[0])
}

// Texts appends every selection's values, one selection after another.
func (r Result) Texts(dst [][]byte) [][]byte {
	for rest := r[min(1, len(r)):]; len(rest) > 0; {
		var text []byte
		text, rest = row.CutField(rest)
		dst = append(dst, text)
	}
	return dst
}

// With adds a selection, unless it is there. It may change r.
func (r Result) With(selection [][]byte) Result {
	if r.Len() == maxCandidates {
		return r
	}
	size := 1
	for _, text := range selection {
		size += 1 + len(text)
	}
	if r == nil {
		r = make(Result, 1, size)
	}
	before := len(r)
	for _, text := range selection {
		r = row.AppendField(r, text)
	}
	for rest, n := r[1:before], 0; n < r.Len(); n++ {
		known := rest
		for range selection {
			_, rest = row.CutField(rest)
		}
		if string(known[:len(known)-len(rest)]) == string(r[before:]) {
			return r[:before]
		}
	}
	r[0]++
	return r
}

// relation is the rows that Where admits, with the match columns as _m0... and the selected ones as text.
func (q *Query) relation() (from string, selected string) {
	var columns []string
	for i, match := range q.Match {
		columns = append(columns, fmt.Sprintf("%s AS _m%d", postgres.Ident(match.Column.Name), i))
	}
	for i, column := range q.Select {
		columns = append(columns, fmt.Sprintf("%s::text AS _s%d", postgres.Ident(column.Name), i))
		selected += fmt.Sprint(", _s", i)
	}
	from = "(SELECT " + strings.Join(columns, ", ") + " FROM " + q.From
	if q.Where != "" {
		from += " WHERE " + postgres.Expression(q.Where)
	}
	return from + ") AS _t", selected
}

// Try makes the server check the query's names, types and rights.
func (q *Query) Try(ctx context.Context, tx pgx.Tx) error {
	from, _ := q.relation()
	return bulk.New(0).Try(ctx, tx, "SELECT FROM "+from)
}

func (q *Query) arrays(probes []*Probe) (arrays *bulk.Arrays, values []string) {
	arrays = bulk.New(len(probes))
	for m, match := range q.Match {
		column := arrays.Column(fmt.Sprint("v", m), match.Codec, func(i int) []byte { return probes[i].Values[m] })
		values = append(values, column+"::"+match.Type.Name)
	}
	return arrays, values
}

// ask sets each probe's result from the server. A value that its type refuses matches nothing.
func (q *Query) ask(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	casts := bulk.Question[*Probe]{DB: db, Casts: true, Statement: func(probes []*Probe, _ int) postgres.Statement { return q.casts(probes) }}
	// IS NOT DISTINCT FROM can use no index, so each pattern of NULLs gets its own query.
	for _, alike := range bulk.Groups(probes, appendNulls) {
		err := casts.Ask(ctx, alike, func(probes []*Probe) error { return q.askAlike(ctx, db, probes) }, func(probe *Probe, _ int, err error) error {
			if q.Where != "" && q.native() {
				return err // The fault is in the table's rows, not in the probe.
			}
			probe.Result = nil
			return nil
		})
		if err != nil {
			return err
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

func (q *Query) askAlike(ctx context.Context, db *postgres.DB, probes []*Probe) error {
	arrays, conditions := q.arrays(probes)
	for m, v := range conditions {
		if probes[0].Values[m] == nil {
			conditions[m] = fmt.Sprintf("_m%d IS NULL", m)
		} else {
			conditions[m] = q.Match[m].Column.Equal(fmt.Sprint("_m", m), v)
		}
	}
	for _, probe := range probes {
		probe.Result = nil
	}
	from, selected := q.relation()
	sql := "SELECT _i" + selected + " FROM " + arrays.From() + " JOIN " + from + " ON " + strings.Join(conditions, " AND ")
	err := arrays.Query(ctx, db, sql, func(i int, selection [][]byte) error {
		probes[i].Result = probes[i].Result.With(selection)
		return nil
	})
	if err == nil || q.native() || bulk.Refused(err) != nil {
		return err
	}
	return cmp.Or(bulk.Casting(db.Query(ctx, q.casts(probes), func([][]byte) error { return nil })), err)
}

// casts only reads the probes as their types, and so shows whether one of them is at fault.
func (q *Query) casts(probes []*Probe) postgres.Statement {
	arrays, values := q.arrays(probes)
	return arrays.Statement("SELECT " + strings.Join(values, ", ") + " FROM " + arrays.From())
}

func (q *Query) native() bool {
	for _, match := range q.Match {
		if !match.Codec.Native() {
			return false
		}
	}
	return true
}

// Create inserts a row for each distinct probe, and returns the reasons against those that it could not.
func (q *Query) Create(ctx context.Context, db *postgres.DB, probes []*Probe) (refused map[string]row.Reason, err error) {
	distinct, _ := distinctProbes(probes)
	if len(distinct) == 0 {
		return nil, nil
	}
	if err := db.Query(ctx, q.insert(distinct), func([][]byte) error { return nil }); bulk.Refused(err) == nil {
		return nil, err
	}
	// Whether a row is taken may depend on those before it, so they go one by one, in order.
	refused = map[string]row.Reason{}
	task := func(n int) []postgres.Statement { return []postgres.Statement{q.insert(distinct[n : n+1])} }
	ended := func(n int, outcome postgres.Outcome) error {
		if bulk.Refused(outcome.Err) == nil {
			return outcome.Err
		}
		refused[string(distinct[n].Key)] = bulk.Blame("creating a row in "+q.Table.Name, outcome.Err)
		return nil
	}
	return refused, db.Tx(ctx, func(tx pgx.Tx) error { return postgres.TryEach(ctx, tx, len(distinct), task, ended) })
}

func (q *Query) insert(probes []*Probe) postgres.Statement {
	names := make([]string, len(q.Match))
	for m, match := range q.Match {
		names[m] = match.Column.Name
	}
	arrays, values := q.arrays(probes)
	return arrays.Statement(fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s",
		q.Table.Name, postgres.Idents("", names), strings.Join(values, ", "), arrays.From()))
}

// distinctProbes returns the first probe with each key, as a list and by key.
func distinctProbes(probes []*Probe) (distinct []*Probe, first map[string]*Probe) {
	first = map[string]*Probe{}
	for _, probe := range probes {
		if first[string(probe.Key)] == nil {
			first[string(probe.Key)], distinct = probe, append(distinct, probe)
		}
	}
	return distinct, first
}
