package effects

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// followSQL is given the tables that gain rows, and those whose rows change. It returns the same two lists with
// the tables' partitions, heirs and parents, then their triggers' functions, and whether a write may go further unseen.
const followSQL = `
	WITH RECURSIVE written(member, changed) AS (
		SELECT oid, changed FROM pg_class, LATERAL (VALUES (false, $1::text[]), (true, $2::text[])) lists(changed, names)
		WHERE relname = ANY (names::name[]) AND relkind IN ('r', 'p', 'v', 'f')
		UNION
		SELECT CASE member WHEN inhparent THEN inhrelid ELSE inhparent END, changed
		FROM written JOIN pg_inherits ON member IN (inhparent, inhrelid)
	)
	SELECT array_agg(relname::text) FILTER (WHERE NOT changed), array_agg(relname::text) FILTER (WHERE changed),
	       ARRAY(SELECT DISTINCT tgfoid FROM pg_trigger
	             WHERE tgrelid IN (SELECT member FROM written) AND NOT tgisinternal AND tgenabled <> 'D' AND NOT ` + catalog.IsFence + `),
	       coalesce(bool_or(relhasrules OR relkind = 'f'), false)
	FROM written JOIN pg_class ON pg_class.oid = member`

// follow adds to some code all that its own writes set off in turn.
func follow(ctx context.Context, tx pgx.Tx, code Code) (Code, error) {
	for followed := 0; !code.Opaque && followed < len(code.Inserts)+len(code.Changes); {
		followed = len(code.Inserts) + len(code.Changes)
		var family Code
		var triggers []uint32
		var unseen bool
		err := tx.QueryRow(ctx, followSQL, code.Inserts, code.Changes).Scan(&family.Inserts, &family.Changes, &triggers, &unseen)
		if err != nil || unseen {
			return code.with(opaque), err
		}
		functions, err := readFunctions(ctx, tx, triggers, nil)
		if err != nil {
			return code, err
		}
		code = code.with(family).with(functions.judge(triggers, nil))
	}
	return code, nil
}
