package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Timing is the statements that say when some constraints are checked.
type Timing struct {
	// Defer puts their checks off.
	Defer []Statement
	// Settle runs the checks that are waiting, and leaves each constraint as it was declared.
	Settle []Statement
}

// timingSQL is a query for the text of a Timing's statements, given a condition on pg_constraint.
//
// A name stands for all the schema's constraints that have it, and the server refuses to defer it if one of them
// cannot be. Then only ALL reaches the others, and those that were not meant are made immediate again.
func timingSQL(chosen string) string {
	setting := func(which, mode string) string {
		return fmt.Sprintf("'SET CONSTRAINTS ' || string_agg(name, ', ') FILTER (WHERE %s) || ' %s'", which, mode)
	}
	deferring := func(which string) string {
		return fmt.Sprintf("CASE WHEN bool_or(%s AND NOT defers) THEN ARRAY['SET CONSTRAINTS ALL DEFERRED', %s] ELSE ARRAY[%s] END",
			which, setting("NOT ("+which+" OR declared)", "IMMEDIATE"), setting(which, "DEFERRED"))
	}
	return `
		SELECT array_remove(` + deferring("chosen") + `, NULL) AS defer,
		       array_remove(ARRAY[` + setting("chosen", "IMMEDIATE") + `] || ` + deferring("chosen AND declared") + `, NULL) AS settle
		FROM (SELECT format('%s.%I', connamespace::regnamespace, conname) AS name,
		             bool_or(condeferrable AND (` + chosen + `)) AS chosen,
		             bool_or(condeferred) AS declared, bool_and(condeferrable) AS defers
		      FROM pg_constraint
		      WHERE (connamespace, conname) IN (SELECT connamespace, conname FROM pg_constraint WHERE condeferrable)
		        AND has_schema_privilege(connamespace, 'USAGE') AND NOT pg_is_other_temp_schema(connamespace)
		      GROUP BY connamespace, conname) AS named`
}

// TimingOf returns the Timing of the deferrable constraints that meet a condition on pg_constraint.
func TimingOf(ctx context.Context, tx pgx.Tx, chosen string, args ...any) (Timing, error) {
	var deferring, settling []string
	err := tx.QueryRow(ctx, timingSQL(chosen), args...).Scan(&deferring, &settling)
	return Timing{Statements(deferring...), Statements(settling...)}, err
}

// HasDeferredTriggers reports whether any table has a trigger that waits for the commit, other than those of its keys.
func HasDeferredTriggers(ctx context.Context, tx pgx.Tx) (has bool, err error) {
	err = tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_trigger WHERE tginitdeferred AND NOT tgisinternal)").Scan(&has)
	return has, err
}

// SettleAll is one statement that does Timing.Settle for all constraints, even those that the role cannot name.
func SettleAll() string {
	return `
	DO $$
	DECLARE setting text;
	BEGIN
		SET CONSTRAINTS ALL IMMEDIATE;
		FOREACH setting IN ARRAY (SELECT defer FROM (` + timingSQL("condeferred") + `) AS timing) LOOP
			EXECUTE setting;
		END LOOP;
	END $$`
}

// Statements makes a Statement of each text.
func Statements(texts ...string) (statements []Statement) {
	for _, sql := range texts {
		statements = append(statements, Statement{SQL: sql})
	}
	return statements
}
