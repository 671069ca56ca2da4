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
	columns                []string
}

// Schema is the tables to choose from.
type Schema struct {
	db        *postgres.DB
	tables    []table
	described map[string]*catalog.Table
}

var tablesSQL = `
	SELECT ` + catalog.QualifiedName("c.oid") + `, n.nspname, c.relname,
	       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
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
		_, err := pgx.ForEachRow(rows, []any{&t.name, &t.schema, &t.relation, &t.columns}, func() error {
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
	if slices.ContainsFunc(s.tables, func(other table) bool { return other.name != t.name && strings.EqualFold(other.relation, t.relation) }) {
		return t.schema + "." + t.relation
	}
	return t.relation
}

func (s *Schema) describe(ctx context.Context, name string) (*catalog.Table, error) {
	if s.described[name] != nil {
		return s.described[name], nil
	}
	err := s.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		s.described[name], err = catalog.Describe(ctx, tx, name)
		return err
	})
	return s.described[name], err
}
