package effects

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Reading is what some SQL is seen to depend on, through the views and functions that it names.
type Reading struct {
	// Tables has no schemas. A table counts with its partitions, heirs and parents.
	Tables []string
	// Varies says that it has a volatile function, or asks for the time or the session, as now() and current_user do.
	Varies bool
}

var varyingWords = []string{
	"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user", "session_user", "current_role",
}

// ReadingOf judges a manifest's SQL. It goes by names, and so errs towards too much.
func ReadingOf(ctx context.Context, tx pgx.Tx, sql string) (r Reading, _ error) {
	seen := map[string]bool{}
	for texts := []string{sql}; len(texts) > 0; texts = texts[1:] {
		if seen[texts[0]] {
			continue
		}
		seen[texts[0]] = true
		list := words(texts[0])
		r.Varies = r.Varies || slices.ContainsFunc(list, func(word string) bool { return slices.Contains(varyingWords, word) })
		called, err := readFunctions(ctx, tx, nil, calls(list))
		if err != nil {
			return r, err
		}
		for _, f := range called.byOID {
			r.Varies = r.Varies || f.Volatility == "v" || f.Volatility == "s" && f.Arguments == 0
			if f.readable() {
				texts = append(texts, f.Body)
			}
		}
		tables, views, err := relationsNamed(ctx, tx, queried(list))
		if err != nil {
			return r, err
		}
		r.Tables = union(r.Tables, tables)
		texts = append(texts, views...)
	}
	return r, nil
}

// queried returns the words that may name a table in a query.
func queried(words []string) (names []string) {
	if !slices.Contains(words, "select") && !slices.Contains(words, "table") && !slices.Contains(words, "perform") {
		return nil
	}
	for i, word := range words {
		isOfRow := i > 1 && words[i-1] == "." && slices.Contains([]string{"src", "new", "old"}, words[i-2])
		if !isOfRow {
			names = append(names, word)
		}
	}
	return names
}

// relationsNamed returns the bare names of such tables and of their families, and the queries of such views.
func relationsNamed(ctx context.Context, tx pgx.Tx, names []string) (tables, views []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	err = tx.QueryRow(ctx, `
		WITH RECURSIVE named(member) AS (
			SELECT oid FROM pg_class WHERE relname = ANY ($1::text[]::name[]) AND relkind IN ('r', 'p', 'v', 'f')
			   AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'longshore')
			UNION
			SELECT CASE member WHEN inhparent THEN inhrelid ELSE inhparent END FROM named JOIN pg_inherits ON member IN (inhparent, inhrelid))
		SELECT array_agg(relname::text) FILTER (WHERE relkind <> 'v'), array_agg(pg_get_viewdef(oid)) FILTER (WHERE relkind = 'v')
		FROM named JOIN pg_class ON oid = member`, names).Scan(&tables, &views)
	return tables, views, err
}
