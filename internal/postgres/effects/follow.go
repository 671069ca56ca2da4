package effects

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// followSQL is given a Code's Inserts, Changes and Deletes. It returns the same lists with the tables' partitions,
// heirs and parents, then their triggers' functions, the topmost of the tables, those that gain rows,
// and whether a write may go further unseen.
const followSQL = `
	WITH RECURSIVE written(member, list) AS (
		SELECT oid, list FROM pg_class, LATERAL (VALUES (1, $1::text[]), (2, $2::text[]), (3, $3::text[])) lists(list, names)
		WHERE relname = ANY (names::name[]) AND relkind IN ('r', 'p', 'v', 'f')
		UNION
		SELECT CASE member WHEN inhparent THEN inhrelid ELSE inhparent END, list
		FROM written JOIN pg_inherits ON member IN (inhparent, inhrelid)
	)
	SELECT array_agg(relname::text) FILTER (WHERE list = 1), array_agg(relname::text) FILTER (WHERE list = 2),
	       array_agg(relname::text) FILTER (WHERE list = 3),
	       ARRAY(SELECT DISTINCT tgfoid FROM pg_trigger
	             WHERE tgrelid IN (SELECT member FROM written) AND NOT tgisinternal AND tgenabled <> 'D' AND NOT ` + catalog.IsFence + `),
	       ARRAY(SELECT DISTINCT member FROM written WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = member)),
	       ARRAY(SELECT member FROM written WHERE list = 1),
	       coalesce(bool_or(relhasrules OR relkind = 'f'), false)
	FROM written JOIN pg_class ON pg_class.oid = member`

// actionsSQL is given a Code's Changes, Deletes and Sets, and returns those of the foreign keys' actions that they set off.
const actionsSQL = `
	SELECT array_agg(child.relname::text), array_agg(child.relname::text) FILTER (WHERE removes),
	       array_agg(attname::text) FILTER (WHERE NOT removes OR rekeyed)
	FROM pg_constraint JOIN pg_class parent ON parent.oid = confrelid JOIN pg_class child ON child.oid = conrelid
	JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey),
	LATERAL (SELECT parent.relname = ANY ($2::text[]::name[]) AND confdeltype IN ('c', 'n', 'd') AS deleted,
	                confupdtype IN ('c', 'n', 'd') AND EXISTS (
	                  SELECT FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey)
	                     AND attname = ANY ($3::text[]::name[])) AS rekeyed) causes,
	LATERAL (SELECT deleted AND confdeltype = 'c' AS removes) fate
	WHERE contype = 'f' AND parent.relname = ANY ($1::text[]::name[]) AND (deleted OR rekeyed)`

// follow adds to some code all that its own writes set off in turn.
func follow(ctx context.Context, tx pgx.Tx, code Code) (Code, error) {
	for followed := 0; !code.Opaque && followed < code.writes(); {
		followed = code.writes()
		var family, actions Code
		var triggers, topmost, growing []uint32
		var unseen bool
		err := tx.QueryRow(ctx, followSQL, code.Inserts, code.Changes, code.Deletes).
			Scan(&family.Inserts, &family.Changes, &family.Deletes, &triggers, &topmost, &growing, &unseen)
		if err != nil || unseen {
			return code.with(opaque), err
		}
		err = tx.QueryRow(ctx, actionsSQL, code.Changes, code.Deletes, code.Sets).Scan(&actions.Changes, &actions.Deletes, &actions.Sets)
		if err != nil {
			return code, err
		}
		functions, err := readFunctions(ctx, tx, triggers, nil)
		if err != nil {
			return code, err
		}
		code = code.with(family).with(actions).with(functions.judge(triggers, nil))
		for _, table := range topmost {
			if code, err = withExpressions(ctx, tx, code, table, slices.Contains(growing, table)); err != nil {
				return code, err
			}
		}
	}
	return code, nil
}

// withExpressions adds to some code the writing expressions of a table that it writes. Defaults count only if it adds rows.
func withExpressions(ctx context.Context, tx pgx.Tx, code Code, table uint32, addsRows bool) (Code, error) {
	all, err := list(ctx, tx, table, nil)
	for _, effect := range all.WritingExpressions() {
		if addsRows || effect.Kind != Default {
			code = code.with(effect.Code)
		}
	}
	return code, err
}

// writes counts what the code is seen to write.
func (c Code) writes() int { return len(c.Inserts) + len(c.Changes) + len(c.Deletes) + len(c.Sets) }
