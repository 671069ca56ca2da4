// Package catalog says what a table is: its columns, keys, checks, triggers and references.
package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/spelling"
)

// Kind is what sort of relation a table is.
type Kind int

// The values of Kind. A materialized view is a View.
const (
	Plain Kind = iota
	Partitioned
	View
	Foreign
)

var kinds = map[string]Kind{"r": Plain, "p": Partitioned, "v": View, "m": View, "f": Foreign}

// Table is a table or view as the connected role finds it.
type Table struct {
	OID uint32
	// Name is schema-qualified and quoted where needed, so it can stand in SQL.
	Name string
	// BareName is the name without its schema or quotes.
	BareName string
	Kind     Kind
	Columns  []*Column
	Uniques  []Unique
	Checks   []Check
	// IndexLeads are the columns that come first in a B-tree index.
	IndexLeads []string
	// ForeignKeys lead from this table, and ReferencedBy to it, one of its partitions or a table that inherits from it.
	ForeignKeys, ReferencedBy []ForeignKey
	// Triggers are the users' triggers on the table and all its partitions.
	Triggers []Trigger

	HasExclusion, HasRules bool
	// HasChangeRules is whether some rule is on update or delete.
	HasChangeRules bool
	// Routed is whether the table is a partition or has some.
	Routed bool
	// HasChildren is for plain inheritance, not partitions.
	HasChildren bool
	// RowSecurity is whether policies apply to this role.
	RowSecurity bool
	// Storage changes when the table is truncated, rewritten or re-created, but not when it gains a partition.
	Storage       string
	EstimatedRows int64
	// Analyzed is whether the server remembers gathering the table's statistics.
	Analyzed bool
}

// Only is the table's name for a statement that must reach its own rows and
// its partitions', but not those of tables that inherit from it.
func (t *Table) Only() string { return only(t.Name, t.HasChildren) }

func only(name string, hasChildren bool) string {
	if hasChildren {
		return "ONLY " + name
	}
	return name
}

// Tree is a query for the OIDs of the relation that the SQL expression names, and of all its partitions.
// Unlike pg_partition_tree it locks nothing, and has a row for a plain table.
// Like a statement on the table, it passes over a partition that is being detached.
func Tree(relation string) string {
	return `(WITH RECURSIVE tree(oid) AS (
		SELECT (` + relation + `)::oid
		UNION ALL
		SELECT i.inhrelid FROM tree
		JOIN pg_class parent ON parent.oid = tree.oid AND parent.relkind = 'p'
		JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending
	) SELECT oid FROM tree)`
}

// QualifiedName is SQL for the name, as in Table.Name, of the relation with the given OID.
func QualifiedName(oid string) string {
	return `(SELECT format('%s.%I', named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = ` + oid + `)`
}

// inTree is a condition on an OID: it is the described table or one of its partitions.
var inTree = "= ANY (ARRAY" + Tree("to_regclass($1)") + ")"

// Describe reads a table's definition. The name is written as in SQL.
func Describe(ctx context.Context, tx pgx.Tx, name string) (*Table, error) {
	d := description{Table: new(Table)}
	var batch pgx.Batch
	batch.Queue(tableSQL, name).Query(d.readTable)
	batch.Queue(columnsSQL, name).Query(d.readColumns)
	batch.Queue(partsSQL, name).Query(d.readParts)
	batch.Queue(uniquesSQL, name).Query(d.readUniques)
	batch.Queue(checksSQL, name).Query(d.readChecks)
	batch.Queue(foreignKeysSQL, name).Query(d.readForeignKeys)
	batch.Queue(triggersSQL, name).Query(d.readTriggers)
	err := tx.SendBatch(ctx, &batch).Close()
	switch {
	case err != nil:
		return nil, explainName(err, name)
	case d.OID == 0:
		return nil, notFound(ctx, tx, name)
	}
	if d.Routed {
		if err := d.readPartitionCheck(ctx, tx); err != nil {
			return nil, postgres.Explain(err)
		}
	}
	return d.Table, nil
}

func explainName(err error, name string) error {
	if code := postgres.Code(err); code == "42601" || code == "42602" || code == "0A000" {
		return fault.New(fault.TableNotFound,
			`%q is not a table name: write it as in SQL, such as retail.item or "Sales"."Order Lines"`, name)
	}
	return postgres.Explain(fmt.Errorf("reading the definition of %s: %w", name, err))
}

// description is a table while it is being read.
type description struct {
	*Table
}

// The estimate scales the last known density to today's size, as the planner
// does. Where none is known, it guesses a row's width from the column types.
var tableSQL = `
	SELECT c.oid, ` + QualifiedName("c.oid") + `, c.relkind::text, c.relkind = 'p' OR c.relispartition,
	       EXISTS (SELECT FROM pg_index WHERE indrelid ` + inTree + ` AND indisexclusion),
	       c.relname::text,
	       c.relhasrules AND EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1' AND ev_enabled <> 'D'),
	       c.relhasrules AND EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type IN ('2', '4') AND ev_enabled <> 'D'),
	       c.relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
	       row_security_active(c.oid), concat_ws('/', c.oid, leaves.oldest), coalesce(leaves.estimate, 0)::int8,
	       coalesce(pg_stat_get_last_analyze_time(c.oid), pg_stat_get_last_autoanalyze_time(c.oid)) IS NOT NULL,
	       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum IN (
	                 SELECT indkey[0] FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am am ON am.oid = i.relam
	                 WHERE indrelid = c.oid AND amname = 'btree')
	             ORDER BY attnum)
	FROM pg_class c,
	LATERAL (SELECT 28 + coalesce(sum(CASE WHEN attlen > 0 THEN attlen ELSE 12 END), 0) AS width
	         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) guess,
	LATERAL (SELECT (array_agg(leaf.relfilenode ORDER BY leaf.oid))[1] AS oldest,
	                sum(pg_relation_size(leaf.oid) * CASE WHEN leaf.reltuples > 0 AND leaf.relpages > 0
	                    THEN leaf.reltuples::float8 / leaf.relpages / current_setting('block_size')::int
	                    ELSE 1.0 / guess.width END) AS estimate
	         FROM pg_class leaf WHERE leaf.oid ` + inTree + ` AND leaf.relkind IN ('r', 'm')) leaves
	WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')`

func (d *description) readTable(rows pgx.Rows) error {
	var kind string
	_, err := pgx.ForEachRow(rows, []any{
		&d.OID, &d.Name, &kind, &d.Routed, &d.HasExclusion, &d.BareName, &d.HasRules, &d.HasChangeRules, &d.HasChildren,
		&d.RowSecurity, &d.Storage, &d.EstimatedRows, &d.Analyzed, &d.IndexLeads,
	}, func() error {
		d.Kind = kinds[kind]
		return nil
	})
	return err
}

func notFound(ctx context.Context, tx pgx.Tx, name string) error {
	rows, _ := tx.Query(ctx, `
		SELECT format('%I.%I', n.nspname, c.relname), c.relname
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$|longshore$)'
		ORDER BY pg_table_is_visible(c.oid) DESC, 1`)
	var qualified, bare string
	var spellings []string
	tables := map[string]string{}
	_, err := pgx.ForEachRow(rows, []any{&qualified, &bare}, func() error {
		for _, spelling := range []string{qualified, bare} {
			if tables[spelling] == "" {
				tables[spelling] = qualified
				spellings = append(spellings, spelling)
			}
		}
		return nil
	})
	if err != nil {
		return postgres.Explain(err)
	}
	near := spelling.Nearest(name, spellings)
	if near == "" {
		near = spelling.Nearest(unqualified(name), spellings)
	}
	if near == "" {
		return fault.New(fault.TableNotFound, "table %s does not exist; Longshore loads existing tables, so create it first", name)
	}
	return fault.New(fault.TableNotFound, "table %s does not exist; did you mean %s?", name, tables[near])
}
