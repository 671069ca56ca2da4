package step

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

const (
	// customSetting finds the settings with a dot in their name that some SQL may set or read. pg_settings does not list them.
	customSetting = `\m(?:set\s+(?:session\s+|local\s+)?|(?:set_config|current_setting)\s*\(\s*'+)"?(\w+(?:"?\."?\w+)+)`
	// computedSetting finds SQL that may set one whose name it does not spell out.
	computedSetting = `\mset_config"?\s*\((?!\s*'[\w.]*'(?:::text)?\s*,)|\mset\s+(?:session\s+|local\s+)?[\w."]*[%'$]`
)

// describeSession looks for custom settings in the script and in every stored function, since a trigger may call any.
// Printing a parsed body locks its tables, so only those that call set_config are printed.
const describeSession = `
WITH code (text) AS (
	SELECT $1::text
	UNION ALL SELECT prosrc FROM pg_catalog.pg_proc
	UNION ALL SELECT pg_get_function_sqlbody(oid) FROM pg_catalog.pg_proc
	          WHERE prosqlbody::text LIKE '%:funcid ' || 'pg_catalog.set_config'::regproc::oid || ' %'
), custom (name) AS (
	SELECT DISTINCT replace(found[1], '"', '') FROM code, regexp_matches(text, $2, 'gi') found
	UNION SELECT name FROM unnest($4::text[]) name WHERE name LIKE '%.%'
)
SELECT jsonb_build_object(
	'user', session_user,
	'role', current_setting('role'),
	'computed', EXISTS (SELECT FROM code WHERE text ~* $3),
	'pinned', ARRAY(SELECT lower(name) FROM unnest($4::text[]) name),
	'settings', (SELECT coalesce(jsonb_object_agg(name, setting), '{}') FROM pg_catalog.pg_settings WHERE source = 'session'),
	'custom', (SELECT coalesce(jsonb_object_agg(name, current_setting(name, true)), '{}') FROM custom
	           WHERE 'NO_SHOW_ALL' = ANY (pg_settings_get_flags(name)) IS NOT FALSE),
	'temporary', (SELECT coalesce(jsonb_agg(oid::text), '[]') FROM pg_catalog.pg_class
	    WHERE relnamespace = pg_my_temp_schema()))::text`

// restoreSession uses RESET ALL only for computed names, which nothing else can reach: it also drops what a pooler
// has set on the connection. Whatever of that is known is set again, for the session as it was.
const restoreSession = `
DECLARE
	before jsonb := %s;
	changed text;
	was text;
	temporary record;
BEGIN
	IF session_user <> before ->> 'user' THEN
		RESET SESSION AUTHORIZATION;
	END IF;
	IF current_setting('role') <> before ->> 'role' THEN
		RESET ROLE;
		PERFORM set_config('role', before ->> 'role', true);
	END IF;
	IF (before -> 'computed')::bool THEN
		RESET ALL;
	END IF;
	FOR changed, was IN
		SELECT name, before -> 'settings' ->> name FROM pg_catalog.pg_settings
		WHERE (source = 'session' OR before -> 'settings' ? name)
		    AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
		  AND setting IS DISTINCT FROM coalesce(before -> 'settings' ->> name, reset_val)
		UNION ALL
		SELECT key, value FROM jsonb_each_text(before -> 'custom')
		WHERE CASE WHEN 'NO_SHOW_ALL' = ANY (pg_settings_get_flags(key)) THEN value IS DISTINCT FROM current_setting(key) END
	LOOP
		PERFORM set_config(changed, NULL, false);
		PERFORM set_config(changed, was, before -> 'pinned' ? lower(changed));
	END LOOP;
	EXECUTE 'CLOSE ALL';
	UNLISTEN *;
	FOR changed IN SELECT name FROM pg_catalog.pg_prepared_statements WHERE from_sql AND prepare_time >= now() LOOP
		EXECUTE format('DEALLOCATE %%I', changed);
	END LOOP;
	FOR temporary IN
		SELECT relname, CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind FROM pg_catalog.pg_class
		WHERE relnamespace = pg_my_temp_schema() AND relkind IN ('r', 'p', 'v', 'S') AND NOT before -> 'temporary' ? oid::text
	LOOP
		EXECUTE format('DROP %%s IF EXISTS pg_temp.%%I CASCADE', temporary.kind, temporary.relname);
	END LOOP;
END`

// keepingSession calls run, and keeps the script's role, settings, prepared statements, cursors, temporary
// tables and advisory locks from reaching later steps on the same connection, or a pooler's other clients.
func (r Request) keepingSession(ctx context.Context, tx pgx.Tx, script string, run func() error) error {
	var before string
	if err := tx.QueryRow(ctx, describeSession, script, customSetting, computedSetting, r.DB.Pinned).Scan(&before); err != nil {
		return err
	}
	// A failed script leaves its locks and prepared statements too.
	failure := postgres.Savepoint(ctx, tx, run)
	return cmp.Or(failure, do(context.WithoutCancel(ctx), tx, restoreSession, before), endLocksWith(ctx, tx))
}
