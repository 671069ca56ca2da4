package outcome

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Unwritable is the reason of an import whose interface table does not take its outcomes.
const Unwritable = "OutcomesUnwritable"

// table is an interface table. reason and id may be nil.
type table struct {
	described *catalog.Table
	// oldRows, if set, gives the keeper of the import's old values.
	oldRows func() *oldrows.Keeper
	Input
	name               string
	match              []*catalog.Column
	result, reason, id *catalog.Column
}

// bindTable also returns the source's fields that find a row, in the order of the table's match.
func bindTable(ctx context.Context, in Input, id []*catalog.Column) (t *table, fields []string, err error) {
	spec := in.Spec
	var described *catalog.Table
	err = in.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
		described, err = catalog.Describe(ctx, tx, spec.Table)
		return err
	})
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("outcomes.table: %w", err)
	case described.OID == in.Plan.Table.OID:
		return nil, nil, fault.New(fault.InvalidSpec, "outcomes.table is the import's own target")
	case spec.ID != "" && len(id) != 1:
		return nil, nil, fault.New(fault.InvalidSpec, "outcomes.id needs a primary key of one column on %s", in.Plan.Table.Name)
	}
	column := func(name string) (found *catalog.Column) {
		if name != "" && err == nil {
			found, err = described.Column(name)
		}
		return found
	}
	t = &table{Input: in, name: described.Name, described: described, result: column(spec.Result), reason: column(spec.Reason), id: column(spec.ID)}
	for _, name := range slices.Sorted(maps.Keys(spec.Match)) {
		t.match = append(t.match, column(name))
		fields = append(fields, spec.Match[name])
	}
	if err != nil {
		return nil, nil, fmt.Errorf("outcomes: %w", err)
	}
	return t, fields, nil
}

// Try fails if the interface table would refuse the outcomes: for a missing right, say, or a column that is too short.
func (k *Keeper) Try(ctx context.Context) error {
	t := k.table
	if t == nil {
		return nil
	}
	return k.DB.Rehearse(ctx, func(tx pgx.Tx) error {
		var fits bool
		err := tx.QueryRow(ctx, fmt.Sprintf("SELECT bool_and(result::%s::text = result) FROM unnest($1::text[]) AS result", t.result.Declared),
			[]string{Inserted, Updated, Unchanged, Deleted, Skipped, Held, Rejected}).Scan(&fits)
		if postgres.IsRowError(err) || err == nil && !fits {
			return fault.New(fault.InvalidSpec, "outcomes.result: column %s is %s, which cannot hold words such as Unchanged",
				t.result.Name, t.result.Declared)
		}
		if err == nil {
			_, err = postgres.ExecAll(ctx, tx, t.statement(nil))
		}
		return t.explain(err)
	})
}

// tags returns the entries as a relation, and SQL for the texts that find an entry's row.
func (t *table) tags(entries []*entry) (u *bulk.Arrays, texts []string) {
	u = bulk.New(len(entries))
	tags := make([][][]byte, len(entries))
	for i, e := range entries {
		tags[i] = cutAll(e.source.Tag)
	}
	for k := range t.match {
		texts = append(texts, u.Column(fmt.Sprint("k", k), bulk.Text, func(i int) []byte { return tags[i][k] }))
	}
	return u, texts
}

// matches is the condition that these texts find the row _t.
func (t *table) matches(texts []string) string {
	var match []string
	for k, column := range t.match {
		match = append(match, column.Equal("_t."+postgres.Ident(column.Name), texts[k]+"::"+column.Type.Name))
	}
	return strings.Join(match, " AND ")
}

// statement gives the entries to their rows, and returns the first entry that has no row, or more than it may.
func (t *table) statement(entries []*entry) postgres.Statement {
	u, texts := t.tags(entries)
	result := u.Column("result", bulk.Text, func(i int) []byte { return []byte(entries[i].result) })
	// A query may be read anew after a kill. A row that it finds unchanged then is one that this import wrote.
	stands := fmt.Sprintf("%s = '%s' AND _t.%s::text IN ('%s', '%s', '%s')",
		result, Unchanged, postgres.Ident(t.result.Name), Inserted, Updated, Deleted)
	var id string
	if t.id != nil {
		id = u.Column("id", bulk.Text, func(i int) []byte { return padded(entries[i].id, 1)[0] }) + "::" + t.id.Type.Name
		stands += fmt.Sprintf(" AND (_t.%s::text <> %s::text) IS NOT TRUE", postgres.Ident(t.id.Name), id)
	}
	var set []string
	assign := func(column *catalog.Column, value string) {
		name := postgres.Ident(column.Name)
		set = append(set, fmt.Sprintf("%s = CASE WHEN %s THEN _t.%[1]s ELSE %[3]s END", name, stands, value))
	}
	assign(t.result, result+"::"+t.result.Type.Name)
	if t.reason != nil {
		// This cast cuts a reason to the column's length.
		assign(t.reason, u.Column("reason", bulk.Text, func(i int) []byte { return orNull(entries[i].reason) })+"::"+t.reason.Declared)
	}
	if t.id != nil {
		assign(t.id, id)
	}
	wrong := "count(_found._i) <> 1"
	if len(t.GroupBy) > 0 { // All the records of an object share its outcome.
		wrong = fmt.Sprintf("count(_found._i) = 0 OR _i IN (%s)", t.partlyRead(u, texts, entries))
	}
	return u.Statement(fmt.Sprintf(`
		WITH _found AS (UPDATE %s AS _t SET %s FROM %s WHERE %s RETURNING _u._i)
		SELECT _i, count(_found._i) FROM generate_series(0, %d) AS _i LEFT JOIN _found USING (_i)
		GROUP BY _i HAVING %s ORDER BY _i LIMIT 1`,
		t.name, strings.Join(set, ", "), u.From(), t.matches(texts), len(entries)-1, wrong))
}

func (t *table) update(ctx context.Context, tx pgx.Tx, entries []*entry) error {
	var results []postgres.Result
	err := t.keepingOldRows(ctx, tx, entries, func() (err error) {
		results, err = postgres.ExecAll(ctx, tx, t.statement(entries))
		return err
	})
	if err != nil || results[0].First == nil {
		return t.explain(err)
	}
	i, _ := strconv.Atoi(string(results[0].First[0]))
	if found := string(results[0].First[1]); len(t.GroupBy) > 0 && found != "0" {
		return fault.New(Unwritable, "%s: outcomes.match leads to %s rows of %s, and would overwrite the results of some that "+
			"the source did not give: have the query give all the rows of an object, or clear all their results",
			t.place(entries[i].source.Origin), found, t.name)
	}
	return fault.New(Unwritable, "%s: outcomes.match does not lead to a row of %s that is this row's alone",
		t.place(entries[i].source.Origin), t.name)
}

// explain keeps a refusal by the interface table from passing for one of the target's, which would reject a row.
func (t *table) explain(err error) error {
	if err == nil {
		return nil
	}
	explained := fault.Of(postgres.Explain(err))
	if !postgres.IsRowError(err) {
		return fmt.Errorf("outcomes.table: %w", explained)
	}
	return fault.New(Unwritable, "%s does not take the outcomes (SQLSTATE %s)", t.name, postgres.Code(err)).
		WithDetail("%s", postgres.ServerError(err).Message)
}

func (in Input) place(origin row.Origin) string {
	return fmt.Sprintf("%s:%d", in.Names[origin.File], origin.Line)
}

// tableIn is an interface table as a destination.
type tableIn struct {
	*table
	tx  pgx.Tx
	run *ledger.Run
}

// take leaves alone the rows that were not reached, and malformed records, which have no fields to find a row by.
func (t tableIn) take(ctx context.Context, entries []*entry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		fields := cutAll(e.source.Tag)
		fields = fields[:min(len(fields), len(t.match))]
		isGiven := func(text []byte) bool { return text != nil }
		return e.sent || e.result == NotReached || e.result == Loaded || e.result == Rejected && !slices.ContainsFunc(fields, isGiven)
	})
	if len(entries) == 0 {
		return nil
	}
	if err := t.update(ctx, t.tx, entries); err != nil {
		return err
	}
	return t.noteWaiting(ctx, entries)
}

func (t tableIn) commit(ctx context.Context) error { return t.endWaiting(ctx) }
func (tableIn) close()                             {}
