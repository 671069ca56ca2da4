// Package scaffold drafts a ConversionRun from a schema and a folder of files,
// and writes empty files for people to fill.
package scaffold

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// table is a table that a file could be for.
type table struct {
	// name is as in catalog.Table.
	name, schema, relation string
	// writable leaves out the generated columns.
	columns, writable []string
}

// Schema is the tables to choose from.
type Schema struct {
	db        *postgres.DB
	tables    []table
	described map[string]*catalog.Table
}

var tablesSQL = `
	SELECT ` + catalog.QualifiedName("c.oid") + `, n.nspname, c.relname,
	       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
	       ARRAY(SELECT attname::text FROM pg_attribute
	             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum)
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
	  AND n.nspname !~ '^(pg_|information_schema$|longshore$)' AND has_schema_privilege(n.oid, 'USAGE')
	  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
	ORDER BY n.nspname, c.relname`

// Read lists the tables whose name, with or without its schema, matches one of the globs; or all, given none.
func Read(ctx context.Context, db *postgres.DB, globs []string) (*Schema, error) {
	s := &Schema{db: db, described: map[string]*catalog.Table{}}
	err := db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, tablesSQL) // ForEachRow returns its error.
		var t table
		_, err := pgx.ForEachRow(rows, []any{&t.name, &t.schema, &t.relation, &t.columns, &t.writable}, func() error {
			if len(globs) == 0 || slices.ContainsFunc(globs, t.matches) {
				s.tables = append(s.tables, t)
			}
			return nil
		})
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(s.tables) > 0:
		return s, nil
	case len(globs) > 0:
		return nil, fmt.Errorf("no table matches %s", strings.Join(globs, " or "))
	}
	return nil, errors.New("the database has no table that this role can see")
}

func (t table) matches(glob string) bool {
	return slices.ContainsFunc([]string{t.name, t.schema + "." + t.relation, t.relation}, func(name string) bool {
		ok, _ := path.Match(glob, name) // A malformed glob matches nothing, which Read reports.
		return ok
	})
}

// shortName is the table's name without its schema, unless another table has it too.
func (s *Schema) shortName(t table) string {
	isNamesake := func(other table) bool { return other.name != t.name && strings.EqualFold(other.relation, t.relation) }
	if slices.ContainsFunc(s.tables, isNamesake) {
		return t.schema + "." + t.relation
	}
	return t.relation
}

// describe gives a table's definition as a draft sees it, in which a partitioned table stands for all its partitions.
// It has their foreign keys too, and a key to a partition counts as one to the partitioned table.
func (s *Schema) describe(ctx context.Context, name string) (*catalog.Table, error) {
	if s.described[name] != nil {
		return s.described[name], nil
	}
	err := s.db.Tx(ctx, func(tx pgx.Tx) error {
		described, err := catalog.Describe(ctx, tx, name)
		if err != nil {
			return err
		}
		if described.ForeignKeys, err = keysOfTree(ctx, tx, described); err != nil {
			return err
		}
		s.described[name] = described
		return nil
	})
	return s.described[name], err
}

// keysOfTree lists the distinct foreign keys of a table and its partitions.
func keysOfTree(ctx context.Context, tx pgx.Tx, root *catalog.Table) ([]catalog.ForeignKey, error) {
	rows, _ := tx.Query(ctx, `
		SELECT DISTINCT `+catalog.QualifiedName("conrelid")+` FROM pg_constraint
		WHERE contype = 'f' AND conparentid = 0 AND conrelid <> $1 AND conrelid IN `+catalog.Tree("$1::oid")+`
		ORDER BY 1`, root.OID)
	partitions, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	all := slices.Clone(root.ForeignKeys)
	for _, name := range partitions {
		partition, err := catalog.Describe(ctx, tx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, partition.ForeignKeys...)
	}
	var keys []catalog.ForeignKey
	for _, key := range all {
		key.Table = root.Name
		if key.Parent, err = rootOf(ctx, tx, key.Parent); err != nil {
			return nil, err
		}
		same := func(other catalog.ForeignKey) bool {
			return other.Parent == key.Parent && slices.Equal(other.Columns, key.Columns)
		}
		if !slices.ContainsFunc(keys, same) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// rootOf names the partitioned table that a partition belongs to. Any other table is its own root.
func rootOf(ctx context.Context, tx pgx.Tx, name string) (root string, err error) {
	err = tx.QueryRow(ctx, `
		SELECT `+catalog.QualifiedName("coalesce(pg_partition_root(c.oid), c.oid)")+`
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = (parse_ident($1))[1] AND c.relname = (parse_ident($1))[2]::name`, name).Scan(&root)
	return root, err
}
