package mapping

import (
	"maps"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/sqltoken"
)

// Words count inside strings too, which may be dynamic SQL or a trigger's arguments.
var bareWord, quotedWord = regexp.MustCompile(`[\pL_][\pL\pN_]*(?:\$[\pL\pN_]+)*`), regexp.MustCompile(`"(?:[^"]|"")+"`)

// reach returns the words of the given SQL, of the target's triggers and policies, and of every function,
// view, trigger and policy that those lead to. It goes by names, so it errs towards too many.
func (b *builder) reach(sql []string) ([]string, error) {
	words := map[string]bool{}
	for first := true; ; first = false {
		var added []string
		for _, text := range sql {
			for _, word := range slices.Concat(bareWord.FindAllString(text, -1), quotedWord.FindAllString(text, -1)) {
				for _, name := range []string{word, sqltoken.Unquote(word)} {
					if !words[name] {
						words[name], added = true, append(added, name)
					}
				}
			}
		}
		if len(added) == 0 && !first {
			return slices.Collect(maps.Keys(words)), nil
		}
		rows, _ := b.tx.Query(b.ctx, `
			WITH named AS (
				SELECT oid, relkind FROM pg_class
				WHERE relname = ANY ($1::text[]::name[]) AND relnamespace NOT IN `+systemSchemas+` OR oid IN `+catalog.Tree("$2")+`)
			SELECT coalesce(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc WHERE proname = ANY ($1::text[]::name[]) AND pronamespace NOT IN `+systemSchemas+`
			UNION SELECT pg_get_viewdef(oid) FROM named WHERE relkind = 'v'
			UNION SELECT pg_get_triggerdef(t.oid) FROM named JOIN pg_trigger t ON tgrelid = named.oid WHERE NOT tgisinternal
			UNION SELECT concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) FROM named JOIN pg_policy ON polrelid = named.oid`,
			added, b.Table.OID)
		var err error
		if sql, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
	}
}

const systemSchemas = `('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`
