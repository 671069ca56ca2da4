package dependants

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Places lists rows by where they are stored. A place holds for as long as its row is locked and not written.
type Places struct {
	Tables []uint32
	TIDs   []pgtype.TID
}

// Add lists one more row.
func (p *Places) Add(table uint32, tid pgtype.TID) {
	p.Tables = append(p.Tables, table)
	p.TIDs = append(p.TIDs, tid)
}

// Change is a write to locked rows of one table.
type Change struct {
	Rows Places
	// Deletes says that the rows are deleted under the Rules, and Sets which of their columns an update may set.
	Deletes bool
	Rules   Rules
	Sets    []string
	// Merges says that they are merged away, and DeletesCollisions is as for Repoint.
	Merges, DeletesCollisions bool
}

// Touched is the rows of one table that some changes may delete or update.
type Touched struct {
	Table *catalog.Table
	// Listed are locked. Referring is queries for the tableoid and ctid of more rows, which they lock. A row may come twice.
	Listed    Places
	Referring []string
	Args      []any
	// Sets is the columns that may be set by way of a foreign key.
	Sets []string
	// Deletes says that rows may be deleted by way of a foreign key.
	Deletes bool

	listed set
}

// way is how the rows of a table are changed, which decides what follows from it.
type way struct {
	table string
	// ruled says that the rows are deleted under the change's rules, and removed that only the server's own actions follow.
	ruled, removed bool
	// sets is the columns that change. moved says that whatever refers to them moves along, as in a merge.
	sets  []string
	moved bool
}

func (w way) String() string { return fmt.Sprint(w.table, w.ruled, w.removed, w.moved, w.sets) }

// reach follows foreign keys outward from changed rows.
type reach struct {
	tx      pgx.Tx
	schema  Schema
	touched []*Touched
	// seen holds the rows that have been followed in each way.
	seen map[string]set
}

// Reach returns all the rows that changes to a table may touch, by Longshore's doing or by the actions of foreign keys.
// It writes nothing. It may name rows that stay as they are. A table comes before those that were reached from it.
func Reach(ctx context.Context, tx pgx.Tx, schema Schema, table *catalog.Table, changes []Change) ([]*Touched, error) {
	if len(changes) == 1 && !changes[0].LeadsOn(table) {
		return []*Touched{{Table: table, Listed: changes[0].Rows}}, nil
	}
	r := &reach{tx: tx, schema: schema}
	for _, change := range changes {
		r.seen = map[string]set{}
		if err := r.spread(ctx, table, change); err != nil {
			return nil, err
		}
	}
	return r.touched, nil
}

func (c Change) start(table *catalog.Table) way {
	w := way{table: table.Name, ruled: c.Deletes, sets: c.Sets, moved: c.Merges}
	if c.Merges {
		for _, column := range table.Columns {
			w.sets = append(w.sets, column.Name)
		}
	}
	return w
}

// LeadsOn reports whether the change may reach rows that refer to the table's.
func (c Change) LeadsOn(table *catalog.Table) bool { return c.leadsOnFrom(table, c.start(table)) }

func (c Change) leadsOnFrom(table *catalog.Table, w way) bool {
	return slices.ContainsFunc(table.ReferencedBy, func(key catalog.ForeignKey) bool { return len(c.across(w, key)) > 0 })
}

// across returns the ways in which rows may change that refer, by the key, to rows that change in this way.
func (c Change) across(w way, key catalog.ForeignKey) (next []way) {
	if slices.ContainsFunc(key.LeftBy, func(column string) bool { return slices.Contains(w.sets, column) }) {
		key.LeftBy = nil
		return append(c.across(w, key), c.across(way{removed: true}, key)...)
	}
	gone := way{table: key.Table, ruled: w.ruled, removed: !w.ruled}
	updated := way{table: key.Table, sets: key.Columns, moved: w.moved}
	changesKey := slices.ContainsFunc(key.ParentColumns, func(column string) bool { return slices.Contains(w.sets, column) })
	switch {
	case key.Temporal, !followable(key) && refuses(key) && (!changesKey || !key.ActsOnUpdate):
		return nil // The server refuses the change, if any row refers.
	case w.ruled && c.Rules.fate(key) == deleted, w.removed && key.OnDelete == catalog.Cascade:
		return []way{gone}
	case w.ruled && c.Rules.fate(key) != stands, w.removed && clears(key):
		return []way{updated}
	case changesKey && w.moved && c.DeletesCollisions:
		return []way{updated, gone}
	case changesKey && (w.moved || key.ActsOnUpdate):
		return []way{updated}
	}
	return nil
}

// spread follows one change, a level at a time. Each query starts after the rows that it starts from are locked, and so misses nothing.
func (r *reach) spread(ctx context.Context, table *catalog.Table, change Change) error {
	type level struct {
		way  way
		rows set
	}
	first := level{change.start(table), set{}}
	list := r.lister(table, first.way, first.rows)
	for i, tid := range change.Rows.TIDs {
		list(address{change.Rows.Tables[i], tid})
	}
	r.schema[table.Name] = table
	for queue := []level{first}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, key := range r.schema[from.way.table].ReferencedBy {
			for _, next := range change.across(from.way, key) {
				found, err := r.follow(ctx, change, from.rows, key, next)
				if err != nil {
					return err
				}
				if len(found) > 0 {
					queue = append(queue, level{next, found})
				}
			}
		}
	}
	return nil
}

// follow notes the rows that refer to the parents by the key, and returns those that must be followed in turn.
// The bulk, from which nothing follows, is never fetched.
func (r *reach) follow(ctx context.Context, change Change, parents set, key catalog.ForeignKey, next way) (set, error) {
	if !followable(key) {
		return nil, fault.New(fault.PermissionDenied, "the write would change rows of %s (foreign key %s), whose old values "+
			"this role cannot see in full: it needs SELECT and UPDATE there, free of row-level security", key.Table, key.Name)
	}
	child, err := r.schema.Describe(ctx, r.tx, key.Table)
	if err != nil {
		return nil, err
	}
	touched := r.of(child)
	touched.Sets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(touched.Sets, next.sets))))
	touched.Deletes = touched.Deletes || next.ruled || next.removed
	referring := func(s *statement) string {
		return "SELECT child.tableoid, child.ctid FROM " + key.From() + " child WHERE " + refersToOneOf(key, s.list(parents)) + " FOR UPDATE"
	}
	const mostQueries = 20
	if !change.leadsOnFrom(child, next) && len(touched.Referring) < mostQueries {
		s := statement{touched.Args}
		touched.Referring = append(touched.Referring, referring(&s))
		touched.Args = s.args
		return nil, nil
	}
	var s statement
	found := set{}
	err = s.each(ctx, r.tx, referring(&s), r.lister(child, next, found))
	return found, err
}

// lister returns a function that notes a row, and adds it to found unless it has been followed in this way before.
func (r *reach) lister(table *catalog.Table, w way, found set) func(address) {
	if r.seen[w.String()] == nil {
		r.seen[w.String()] = set{}
	}
	seen, touched := r.seen[w.String()], r.of(table)
	return func(at address) {
		if !seen.has(at) {
			seen[at] = struct{}{}
			found[at] = struct{}{}
		}
		if !touched.listed.has(at) {
			touched.listed[at] = struct{}{}
			touched.Listed.Add(at.table, at.tid)
		}
	}
}

func (r *reach) of(table *catalog.Table) *Touched {
	at := slices.IndexFunc(r.touched, func(t *Touched) bool { return t.Table.Name == table.Name })
	if at < 0 {
		at = len(r.touched)
		r.touched = append(r.touched, &Touched{Table: table, listed: set{}})
	}
	return r.touched[at]
}

// Query returns a query for the tableoid and ctid of each row, once, and its parameters.
func (t *Touched) Query() (sql string, args []any) {
	args = append(slices.Clone(t.Args), pgtype.FlatArray[uint32](t.Listed.Tables), pgtype.FlatArray[pgtype.TID](t.Listed.TIDs))
	queries := []string{fmt.Sprintf("SELECT unnest($%d::oid[]), unnest($%d::tid[])", len(args)-1, len(args))}
	for _, query := range t.Referring {
		queries = append(queries, "SELECT * FROM ("+query+") referring")
	}
	return strings.Join(queries, " UNION "), args
}
