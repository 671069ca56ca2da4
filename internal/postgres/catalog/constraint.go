package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Unique is a valid unique index. A key WITHOUT OVERLAPS is one too, and forbids more: see Table.HasExclusion.
type Unique struct {
	Name                                  string
	Primary, Deferrable, NullsNotDistinct bool
	// Columns are the key's columns, or nil if a part of it is an expression, or tells apart values that its column takes for equal.
	Columns []string
	// Expressions hold SQL for every part of the key. They and Predicate use bare column names.
	Expressions []string
	Predicate   string
	// Reads lists every column that the parts or the predicate read.
	Reads    []string
	Equality Equality
	// PredicateReads lists those that the predicate reads, and ReadsRow says that the index reads a row as a whole.
	PredicateReads []string
	ReadsRow       bool
	// Parts has the type of each of Expressions.
	Parts []Typed
	// ByText says that two keys are equal exactly when their parts have the same text.
	ByText bool
}

// Typed is the type and collation under which the server compares some values.
type Typed struct {
	// Collation is quoted, and empty for the database's default.
	Type, Collation string
}

// Cast is SQL for a text as a value of the type.
func (t Typed) Cast(text string) string {
	if t.Collation == "" {
		return text + "::" + t.Type
	}
	return text + "::" + t.Type + " COLLATE " + t.Collation
}

// Check is a condition that no row may make false: a CHECK of the table or of
// a column's domain or, with no name, that some partition takes the row.
type Check struct {
	Name string
	// Expression uses bare column names.
	Expression string
	Reads      []string
	// NotValid is whether stored rows may break it.
	NotValid bool
	// ReadsRow says that it reads a row as a whole.
	ReadsRow bool
}

// ForeignKey is a foreign key. Its tables are named as in Table.Name.
type ForeignKey struct {
	Name                  string
	Table                 string
	Columns               []string
	Parent                string
	ParentColumns         []string
	Equality              Equality
	MatchFull, Deferrable bool
	OnDelete              Action
	// DeleteSets lists the columns that SET NULL or SET DEFAULT is limited to, if it is.
	DeleteSets []string
	// NotEnforced is whether the server neither checks the key nor carries out OnDelete. Only ReferencedBy has such keys.
	NotEnforced bool
	// ToHeir is whether Parent inherits from the described table, so that a DELETE there reaches its rows too.
	ToHeir bool
	// Within is whether a row of the described table may refer to another of its rows through this key.
	Within bool
	// ActsOnUpdate is whether the rows that refer to a row are changed along with its ParentColumns.
	ActsOnUpdate bool
	// LeftBy is set if Parent is a partition of the described table. A change to these columns may move a row out, which counts as a delete.
	LeftBy []string
	// NotValid is whether stored rows may break it.
	NotValid bool
	// Temporal is whether the last column is a PERIOD, which is matched by overlap.
	Temporal bool
	// ParentReadable is whether a join can stand in for the server's check: the role may read
	// ParentColumns in every row, and the key is not Temporal. ParentLockable adds FOR KEY SHARE.
	ParentReadable, ParentLockable bool
	// TableReadable is whether the role may read every row of Table.
	TableReadable bool
	// TableOnly and ParentOnly say that other tables inherit from that one. The key does not cover them.
	TableOnly, ParentOnly bool
}

// From is Table as a FROM item that yields just the rows that the key covers.
func (k ForeignKey) From() string { return only(k.Table, k.TableOnly) }

// ParentFrom is From for the parent.
func (k ForeignKey) ParentFrom() string { return only(k.Parent, k.ParentOnly) }

// Action is what a foreign key does when a parent row is deleted.
type Action string

// The values of Action.
const (
	NoAction   Action = "a"
	Restrict   Action = "r"
	Cascade    Action = "c"
	SetNull    Action = "n"
	SetDefault Action = "d"
)

// columnNames is SQL for the names of a relation's columns, given an array of their numbers.
func columnNames(relation, numbers string) string {
	return `ARRAY(SELECT attname::text FROM unnest(` + numbers + `) WITH ORDINALITY listed(number, place)
		JOIN pg_attribute ON attrelid = ` + relation + ` AND attnum = number ORDER BY place)`
}

// columnsIn is SQL for the names of the relation's columns that a parse tree reads.
func columnsIn(relation, tree string) string {
	return `ARRAY(SELECT attname::text FROM pg_attribute used
		WHERE used.attrelid = ` + relation + ` AND used.attnum > 0 AND ` + tree + `::text LIKE '%:varattno ' || used.attnum || ' %'
		ORDER BY used.attnum)`
}

// typesEqualByText are those whose equal values the server writes alike.
const typesEqualByText = `'{bool,int2,int4,int8,uuid,date,time,timestamp,timestamptz,text,varchar}'::regtype[]`

// A part's collation matters only where it is not its column's, and one of the two is not deterministic.
var uniquesSQL = `
	SELECT (SELECT relname FROM pg_class WHERE oid = indexrelid), indisprimary, NOT indimmediate, indnullsnotdistinct,
	       CASE WHEN indexprs IS NULL AND NOT parts.stricter THEN ` + columnNames("indrelid", "indkey[0:indnkeyatts - 1]") + ` END,
	       parts.expressions,
	       coalesce(pg_get_expr(indpred, indrelid), ''),
	       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum > 0 AND (
	                 attnum = ANY (indkey[0:indnkeyatts - 1]) OR concat(indexprs, indpred) LIKE '%:varattno ' || attnum || ' %')
	             ORDER BY attnum),
	       ` + equality(`ARRAY(SELECT amopopr FROM unnest(indclass::oid[]) WITH ORDINALITY classes(class, part)
	           JOIN pg_opclass k ON k.oid = class
	           JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
	           WHERE NOT indisexclusion ORDER BY part)`) + `,
	       nullif(` + columnsIn("indrelid", "indpred") + `, '{}'), concat(indexprs, indpred) LIKE '%:varattno 0 %',
	       parts.types, parts.by_text
	FROM pg_index, LATERAL (
		SELECT json_agg(json_build_object('Type', format_type(t.oid, -1), 'Collation',
		           CASE WHEN actual.collname <> 'default' THEN format('%s.%I', actual.collnamespace::regnamespace, actual.collname) END)
		           ORDER BY part) AS types,
		       bool_and((t.oid = ANY (` + typesEqualByText + `) OR t.typtype = 'e') AND actual.collisdeterministic IS NOT FALSE) AS by_text,
		       bool_or(own.oid IS NOT NULL AND NOT usual.collisdeterministic) AS stricter,
		       array_agg(pg_get_indexdef(indexrelid, part, false) || CASE WHEN own.oid IS NULL THEN ''
		           ELSE format(' COLLATE %s.%I', own.collnamespace::regnamespace, own.collname) END ORDER BY part) AS expressions
		FROM generate_series(1, indnkeyatts) part
		LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part - 1]
		LEFT JOIN pg_type t ON t.oid = coalesce(atttypid,
			(SELECT stored.atttypid FROM pg_attribute stored WHERE stored.attrelid = indexrelid AND stored.attnum = part))
		LEFT JOIN pg_collation actual ON actual.oid = indcollation[part - 1]
		LEFT JOIN pg_collation usual ON usual.oid = attcollation
		LEFT JOIN pg_collation own ON own.oid = indcollation[part - 1] AND own.oid IS DISTINCT FROM usual.oid
		                          AND NOT (own.collisdeterministic AND usual.collisdeterministic)) parts
	WHERE indrelid = to_regclass($1) AND indisunique AND indisvalid
	ORDER BY indisprimary DESC, 1`

func (d *description) readUniques(rows pgx.Rows) (err error) {
	d.Uniques, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Unique])
	return err
}

// Columns that only PostgreSQL 18 has are read by way of JSON.
const enforced = `to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'`

var checksSQL = `
	SELECT conname, pg_get_expr(conbin, conrelid), ` + columnNames("conrelid", "conkey") + `,
	       NOT convalidated, coalesce(0 = ANY (conkey), false)
	FROM pg_constraint c WHERE conrelid = to_regclass($1) AND contype = 'c' AND ` + enforced + `
	ORDER BY conname`

func (d *description) readChecks(rows pgx.Rows) (err error) {
	d.Checks, err = pgx.AppendRows(d.Checks, rows, pgx.RowToStructByPos[Check])
	return err
}

// A level takes every row that reaches it if it has a default partition, or a
// full set of hash partitions. If all levels do, only the table's own bounds are left.
var partitionCheckSQL = `
	SELECT CASE WHEN NOT EXISTS (
	           SELECT FROM pg_partitioned_table WHERE partrelid ` + inTree + ` AND partdefid = 0 AND 1 IS DISTINCT FROM (
	               SELECT round(sum(1.0 / substring(pg_get_expr(relpartbound, oid), '^FOR VALUES WITH \(modulus (\d+)')::int), 9)
	               FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = partrelid AND NOT inhdetachpending))
	       THEN coalesce(pg_get_partition_constraintdef(to_regclass($1)), '')
	       ELSE (SELECT '(' || coalesce(string_agg(coalesce(pg_get_partition_constraintdef(oid), 'true'), ' OR ' ORDER BY oid), 'false')
	           || ')'
	             FROM pg_class WHERE oid ` + inTree + ` AND relkind <> 'p') END,
	       ARRAY(SELECT DISTINCT attname::text FROM pg_depend JOIN pg_attribute ON attrelid = objid AND attnum = objsubid
	             WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = objid AND deptype = 'i'
	               AND objid = ANY (ARRAY(` + Tree("to_regclass($1)") + `
	                   UNION SELECT relid::oid FROM pg_partition_ancestors(to_regclass($1))))
	             ORDER BY 1)`

func (d *description) readPartitionCheck(ctx context.Context, tx pgx.Tx) error {
	var check Check
	if err := tx.QueryRow(ctx, partitionCheckSQL, d.Name).Scan(&check.Expression, &check.Reads); err != nil {
		return err
	}
	for i, key := range d.ReferencedBy {
		if key.Parent != d.Name && !key.ToHeir {
			d.ReferencedBy[i].LeftBy = check.Reads
		}
	}
	if check.Expression != "" {
		d.Checks = append(d.Checks, check)
	}
	return nil
}

// heirsSQL is an array of the tables that inherit from the described one, at any depth. Partitions are not heirs.
const heirsSQL = `ARRAY(WITH RECURSIVE family(oid) AS (
		SELECT oid FROM pg_class WHERE oid = to_regclass($1) AND relkind <> 'p'
		UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid
	) SELECT oid FROM family WHERE oid <> to_regclass($1))`

// lineageSQL is an array of the described table, and of those that it is a partition of.
const lineageSQL = `(ARRAY(SELECT pg_partition_ancestors(to_regclass($1))::oid) || to_regclass($1)::oid)`

// The server copies a key for each partition at either end. A copy counts only
// where its original does not reach this table, as when the table is itself a partition.
var foreignKeysSQL = `
	SELECT side.outbound, side.inbound, c.conname,
	       ` + QualifiedName("c.conrelid") + `, ` + columnNames("c.conrelid", "c.conkey") + `,
	       ` + QualifiedName("c.confrelid") + `, ` + columnNames("c.confrelid", "c.confkey") + `,
	       c.confmatchtype = 'f', c.condeferrable, NOT c.convalidated, c.confdeltype::text,
	       coalesce((to_jsonb(c) ->> 'conperiod')::bool, false),
	       (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = c.confrelid)
	           AND NOT row_security_active(c.confrelid)
	           AND (SELECT bool_and(has_column_privilege(c.confrelid, number, 'SELECT')) FROM unnest(c.confkey) number),
	       has_any_column_privilege(c.confrelid, 'UPDATE'),
	       (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = c.conrelid)
	           AND NOT row_security_active(c.conrelid) AND has_table_privilege(c.conrelid, 'SELECT'),
	       (SELECT relkind <> 'p' AND relhassubclass FROM pg_class WHERE oid = c.conrelid),
	       (SELECT relkind <> 'p' AND relhassubclass FROM pg_class WHERE oid = c.confrelid), ` + equality("c.conpfeqop") + `,
	       NOT ` + enforced + `, side.heir, ARRAY[c.conrelid, c.confrelid] <@ ` + lineageSQL + `, c.confupdtype IN ('c', 'n', 'd'),
	       CASE WHEN c.confdelsetcols IS NOT NULL THEN ` + columnNames("c.conrelid", "c.confdelsetcols") + ` END
	FROM pg_constraint c
	LEFT JOIN pg_constraint original ON original.oid = c.conparentid,
	LATERAL (SELECT c.conrelid = to_regclass($1) AND original.conrelid IS DISTINCT FROM c.conrelid AS outbound,
	                c.confrelid ` + inTree + ` AND NOT coalesce(original.confrelid ` + inTree + `, false) AS inbound,
	                c.confrelid = ANY (` + heirsSQL + `) AND original.confrelid IS DISTINCT FROM c.confrelid AS heir) side
	WHERE c.contype = 'f' AND (side.outbound OR side.inbound OR side.heir)
	ORDER BY 4, 3`

func (d *description) readForeignKeys(rows pgx.Rows) error {
	for rows.Next() {
		var k ForeignKey
		var outbound, inbound bool
		if err := rows.Scan(&outbound, &inbound, &k.Name, &k.Table, &k.Columns, &k.Parent, &k.ParentColumns, &k.MatchFull,
			&k.Deferrable, &k.NotValid, &k.OnDelete, &k.Temporal,
			&k.ParentReadable, &k.ParentLockable, &k.TableReadable, &k.TableOnly, &k.ParentOnly,
			&k.Equality, &k.NotEnforced, &k.ToHeir, &k.Within, &k.ActsOnUpdate, &k.DeleteSets); err != nil {
			return err
		}
		k.ParentReadable = k.ParentReadable && !k.Temporal
		k.ParentLockable = k.ParentLockable && k.ParentReadable
		if outbound && !k.NotEnforced {
			d.ForeignKeys = append(d.ForeignKeys, k)
		}
		if inbound || k.ToHeir {
			d.ReferencedBy = append(d.ReferencedBy, k)
		}
	}
	return rows.Err()
}
