package effects

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// listed is an effect as the catalog has it.
type listed struct {
	Kind Kind
	Name string
	On   Events
	// Calls are the functions that it calls, and SQL is a rule's text.
	Calls []uint32
	SQL   string
	// Replaces says that it runs before the row is written, or instead.
	Replaces bool
}

// Each branch yields a kind, a name, the events, a parse tree, a trigger's function, a rule's text, and whether it
// may replace the row. An update that moves a row between partitions also fires their delete and insert triggers.
// What each partition has a copy of is listed once.
var listSQL = `
	WITH RECURSIVE family(member) AS (
		SELECT $1::oid UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
	), types(type) AS (
		SELECT atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0
		UNION
		SELECT part FROM types JOIN pg_type t ON t.oid = types.type, LATERAL (
			VALUES (typbasetype), (typelem) UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid) parts(part)
	)
	SELECT DISTINCT kind, name::text, events::int2,
	       array_remove(function || ARRAY(SELECT called[1]::oid FROM regexp_matches(tree, 'funcid (\d+)', 'g') called), 0),
	       sql, replaces
	FROM (
		SELECT CASE WHEN tginitdeferred THEN 'deferred trigger' WHEN tgtype & 1 = 0 THEN 'statement trigger' ELSE 'trigger' END, tgname,
		       tgtype & 28 | CASE WHEN tgrelid <> $1 AND tgtype & 12 > 0 THEN 16 ELSE 0 END,
		       tgqual::text, tgfoid, '', tgtype & 3 = 3
		FROM pg_trigger
		WHERE tgrelid IN (TABLE family) AND NOT tgisinternal AND NOT ` + catalog.IsFence + `
		  AND (tgenabled IN ('O', 'A') OR tgenabled = 'R' AND current_setting('session_replication_role') = 'replica')
		  AND NOT (tgname = ANY ($2::text[]::name[]) AND tgrelid IN ` + catalog.Tree("$1") + `)
		UNION ALL
		SELECT 'rule', rulename, CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 ELSE 8 END, ev_action::text || ev_qual::text, 0,
		       substring(pg_get_ruledef(oid) FROM '\sDO\s.*'), is_instead
		FROM pg_rewrite WHERE ev_class = $1 AND ev_type <> '1' AND ev_enabled <> 'D'
		UNION ALL
		SELECT CASE relkind WHEN 'f' THEN 'foreign partition' ELSE 'row security on' END, relname, 28,
		       (SELECT string_agg(concat(polqual, polwithcheck), '') FROM pg_policy WHERE polrelid = pg_class.oid), 0, '', false
		FROM pg_class WHERE oid = $1 AND row_security_active(oid) OR oid IN (TABLE family) AND relkind = 'f'
		UNION ALL
		SELECT CASE attgenerated WHEN '' THEN 'the default of' ELSE 'generated column' END, attname, 20,
		       coalesce(adbin, typdefaultbin)::text,
		       CASE attidentity WHEN '' THEN 0 ELSE 'pg_catalog.nextval'::regproc::oid END, '', false
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE attrelid = $1 AND attnum > 0 AND (coalesce(adbin, typdefaultbin) IS NOT NULL OR attidentity <> '')
		UNION ALL
		SELECT 'check constraint', conname, 20, conbin::text, 0, '', false
		FROM pg_constraint WHERE contype = 'c' AND (conrelid IN (TABLE family) OR contypid <> 0 AND contypid IN (TABLE types))
		UNION ALL
		SELECT 'deferrable constraint', conname, 28, '', 0, '', false
		FROM pg_constraint WHERE condeferrable AND contype <> 't' AND (conrelid IN (TABLE family) OR confrelid IN (TABLE family))
		UNION ALL
		SELECT 'index', relname, 20, concat(indexprs, indpred), 0, '', false
		FROM pg_index JOIN pg_class i ON i.oid = indexrelid
		WHERE indrelid IN (TABLE family) AND coalesce(indexprs, indpred) IS NOT NULL
		UNION ALL
		SELECT 'constraint', relname, 20, '', 0, '', false
		FROM pg_index JOIN pg_class i ON i.oid = indexrelid
		WHERE indrelid IN (TABLE family)
		  AND (indisexclusion OR indisunique AND (NOT indisvalid OR indrelid <> $1 AND NOT i.relispartition))
	) AS effects(kind, name, events, tree, function, sql, replaces)
	ORDER BY kind DESC, name`

// Read lists the effects of writing a table, its partitions and the tables that inherit from it.
// disabled names the triggers that the caller keeps from firing.
func Read(ctx context.Context, tx pgx.Tx, table *catalog.Table, disabled []string) (Effects, error) {
	all, err := list(ctx, tx, table.OID, disabled)
	if err != nil {
		return nil, fmt.Errorf("reading what a write to %s sets off: %w", table.Name, err)
	}
	for i := range all {
		effect := &all[i]
		if effect.Code, err = follow(ctx, tx, effect.Code); err != nil {
			return nil, err
		}
		effect.Searches = effect.Opaque || slices.Contains(slices.Concat(effect.Mentions, effect.Inserts), table.BareName)
		if effect.Log, err = logOf(ctx, tx, table, *effect); err != nil {
			return nil, err
		}
		effect.Reach = effect.withInserts()
	}
	return all, nil
}

// list returns a table's effects, each with its own code and not with what that sets off.
func list(ctx context.Context, tx pgx.Tx, table uint32, disabled []string) (all Effects, _ error) {
	rows, _ := tx.Query(ctx, listSQL, table, append([]string{}, disabled...))
	items, err := pgx.CollectRows(rows, pgx.RowToStructByPos[listed])
	if err != nil {
		return nil, err
	}
	var called []uint32
	for _, item := range items {
		called = append(called, item.Calls...)
	}
	functions, err := readFunctions(ctx, tx, called, nil)
	if err != nil {
		return nil, err
	}
	var dropped Events
	for _, item := range items {
		if item.mayDrop(functions) {
			dropped |= item.On
		}
	}
	for _, item := range items {
		all = append(all, item.judge(functions, dropped))
	}
	return all, nil
}

// mayDrop reports whether it is a trigger that may keep the row from being written.
func (item listed) mayDrop(functions functions) bool {
	if item.Kind != Trigger || !item.Replaces {
		return false
	}
	function := functions.byOID[item.Calls[0]]
	if !function.readable() {
		return !slices.Contains(rowOnlyFunctions, function.Name)
	}
	return !alwaysReturnsRow(words(function.Body))
}

// judge is given the writes at which some trigger, this or another, may drop the row.
func (item listed) judge(functions functions, dropped Events) Effect {
	effect := Effect{Kind: item.Kind, Name: item.Name, On: item.On, Code: functions.judge(item.Calls, nil)}
	switch item.Kind {
	case Trigger:
		effect.Diverts = item.Replaces && item.On&dropped != 0 && (effect.Opaque || len(effect.Inserts)+len(effect.Changes) > 0)
	case Rule:
		effect.Code = effect.with(statements(words(item.SQL))).with(Code{Reach: Anything})
		effect.Diverts = item.Replaces
	case Policy:
		effect.Code = effect.with(Code{Reach: Anything, Reads: true})
	case ForeignPartition:
		effect.Code = opaque
	default:
	}
	return effect
}

// OfSQL says how far a manifest's SQL reaches, as far as the order of writes to a table is concerned.
// To read tables that the writes cannot change counts as RowOnly. It goes by names, and so errs towards too far.
func OfSQL(ctx context.Context, tx pgx.Tx, table *catalog.Table, writes Effects, sql ...string) (Reach, error) {
	var called, mentioned []string
	for _, text := range sql {
		list := words(text)
		called = append(called, calls(list)...)
		if slices.Contains(list, "select") || slices.Contains(list, "table") {
			mentioned = append(mentioned, list...)
		}
	}
	functions, err := readFunctions(ctx, tx, nil, called)
	if err != nil {
		return Anything, err
	}
	reach := functions.judge(nil, called).withInserts()
	if reach == Anything || len(mentioned) == 0 {
		return reach, nil
	}
	var readsWritten bool
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM pg_class WHERE relname = ANY ($1::text[]::name[]) AND relkind IN ('r', 'p', 'v', 'f')
			   AND relnamespace <> 'information_schema'::regnamespace
			   AND ($3 OR oid = $2 OR relkind IN ('v', 'f') OR relrowsecurity OR $4 AND (relispartition OR relhassubclass)))`,
		mentioned, table.OID, len(writes.Reaching(Anything)) > 0 || table.HasChildren, table.Routed).Scan(&readsWritten)
	if readsWritten {
		return Anything, err
	}
	return reach, err
}

// OfCalls returns what the functions that a manifest's SQL calls may do, with all that their writes set off.
func OfCalls(ctx context.Context, tx pgx.Tx, sql ...string) (Code, error) {
	var called []string
	for _, text := range sql {
		called = append(called, calls(words(text))...)
	}
	functions, err := readFunctions(ctx, tx, nil, called)
	if err != nil {
		return Code{}, err
	}
	return follow(ctx, tx, functions.judge(nil, called))
}
