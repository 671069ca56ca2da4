package step

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// WithPartitions returns the quoted names of those tables that exist, and of their partitions. It locks nothing.
func WithPartitions(ctx context.Context, tx pgx.Tx, tables []string) ([]string, error) {
	rows, _ := tx.Query(ctx, `
		SELECT DISTINCT `+catalog.QualifiedName("member.oid")+`
		FROM unnest($1::text[]) listed (name), LATERAL `+catalog.Tree("to_regclass(listed.name)")+` member
		WHERE member.oid IS NOT NULL ORDER BY 1`, tables)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func describe(ctx context.Context, tx pgx.Tx, names []string) ([]*catalog.Table, error) {
	tables := make([]*catalog.Table, len(names))
	for i, name := range names {
		table, err := catalog.Describe(ctx, tx, name)
		if err != nil {
			return nil, err
		}
		tables[i] = table
	}
	return tables, nil
}

// rightsOn returns these privileges on each of the tables. It fails if one is not there.
func (r Request) rightsOn(ctx context.Context, names []string, privileges ...string) (rights []Right, err error) {
	err = r.DB.Tx(ctx, func(tx pgx.Tx) error {
		tables, err := describe(ctx, tx, names)
		for _, table := range tables {
			for _, privilege := range privileges {
				rights = append(rights, Right{Privilege: privilege, Table: table})
			}
		}
		return err
	})
	return rights, err
}

// brief lists tables in few enough words for status.
func brief(tables []string) string {
	const shown = 4
	if len(tables) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(tables[:shown-1], ", "), len(tables)-shown+1)
	}
	return strings.Join(tables, ", ")
}
