package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// Order answers what the steps before and after one step have done since it ran.
type Order struct {
	Claim *Claim
	// Follows names the steps before it, and Precedes those after it.
	Follows, Precedes []string
	// Tick is set in a scheduled run.
	Tick string
}

// resourceRuns joins step $1, as own, to each step s of its resource, and to that step's runs r.
const resourceRuns = `longshore.step own JOIN longshore.step s USING (namespace, kind, name)
	JOIN longshore.run r ON r.step_id = s.id AND own.id = $1`

// name runs a query that gives one name, or NULL for none. Its $1 is the claim's step.
func (o Order) name(ctx context.Context, sql string, args ...any) (name string, err error) {
	err = o.Claim.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT coalesce((`+sql+`), '')`, append([]any{o.Claim.stepID}, args...)...).Scan(&name)
	})
	return name, err
}

// LeftEmpty returns the tables that earlier steps have loaded, and that tx has written to and left empty. See Report.Emptied.
func (o Order) LeftEmpty(ctx context.Context, tx pgx.Tx) (emptied []string, err error) {
	rows, _ := tx.Query(ctx, `
		WITH loaded AS MATERIALIZED (
			SELECT DISTINCT r.target FROM `+resourceRuns+` WHERE s.step = ANY ($2) AND r.target <> '' AND NOT r.trial
		), written AS MATERIALIZED (
			SELECT relation FROM pg_catalog.pg_locks
			WHERE pid = pg_backend_pid() AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock'))
		SELECT DISTINCT target FROM loaded, LATERAL `+catalog.Tree("to_regclass(target)")+` member
		WHERE member.oid IN (TABLE written) AND has_any_column_privilege(to_regclass(target), 'SELECT')`,
		o.Claim.stepID, o.Follows)
	written, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	for _, table := range written {
		var empty bool
		if err := tx.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM `+table+`)`).Scan(&empty); err != nil {
			return nil, err
		}
		if empty {
			emptied = append(emptied, table)
		}
	}
	return emptied, nil
}

// EmptiedBy names a later step that has emptied a finished run's target, in this revision and tick, or returns "".
func (o Order) EmptiedBy(ctx context.Context, run *Run) (string, error) {
	if len(o.Precedes) == 0 {
		return "", nil
	}
	return o.name(ctx, `
		SELECT min(s.step) FROM `+resourceRuns+`
		WHERE s.step = ANY ($2) AND NOT r.trial AND r.revision = $3 AND $4 IN ('', r.content)
		  AND r.finished > $5 AND r.report -> 'emptied' ? $6`,
		o.Precedes, o.Claim.Revision, o.Tick, run.Finished, run.Target)
}

// SpentTable names a table that an earlier step loaded, that this step or a later one has emptied
// in this revision and tick, and that has not been loaded since. It returns "" if there is none.
func (o Order) SpentTable(ctx context.Context) (string, error) {
	return o.name(ctx, `
		WITH loaded AS (
			SELECT r.target, max(r.finished) AS at FROM `+resourceRuns+` WHERE s.step = ANY ($2) AND NOT r.trial GROUP BY 1)
		SELECT min(loaded.target) FROM loaded, `+resourceRuns+`
		WHERE (s.id = own.id OR s.step = ANY ($3)) AND NOT r.trial AND r.revision = $4 AND $5 IN ('', r.content)
		  AND r.finished > loaded.at AND r.report -> 'emptied' ? loaded.target`,
		o.Follows, o.Precedes, o.Claim.Revision, o.Tick)
}

// UndoneBy names an earlier import that has done one of these things to run's target, or returns "". counts are
// fields of v1alpha1.Rows, as JSON spells them. Only what came after run, and after the step was last done, counts.
func (o Order) UndoneBy(ctx context.Context, run *Run, counts []string) (string, error) {
	return o.name(ctx, `
		SELECT min(s.step) FROM `+resourceRuns+`
		WHERE s.step = ANY ($2) AND r.target = $3 AND (NOT r.trial OR r.token = $4)
		  AND r.finished > greatest($5, $6, own.done)
		  AND EXISTS (SELECT FROM unnest($7::text[]) field WHERE (r.outcome -> 'rows' ->> field)::int8 > 0)`,
		o.Follows, run.Target, o.Claim.Token, run.Started, run.Finished, counts)
}

// Since is what has happened after a run that read some tables. A step's name is "" where there is none.
type Since struct {
	// Fed is an earlier step that may have written to the tables, and Changed a later one.
	Fed, Changed string
	// Converted is a later step whose conversion stands.
	Converted string
	// Through says that every later step has been done.
	Through bool
}

// Since takes a finished run, and the quoted names of the tables. Any step but an import may have written to them.
func (o Order) Since(ctx context.Context, run *Run, tables []string) (since Since, err error) {
	c := o.Claim
	err = c.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			WITH writers AS (
				SELECT s.step FROM `+resourceRuns+`
				WHERE coalesce(r.finished, r.started) > $4 AND (r.target = '' OR r.target = ANY ($5))
				  AND (NOT r.trial OR r.token = $6) AND `+changedData+`
			), later AS (
				SELECT s.* FROM longshore.step own JOIN longshore.step s USING (namespace, kind, name)
				WHERE own.id = $1 AND s.step = ANY ($3))
			SELECT (SELECT coalesce(min(step), '') FROM writers WHERE step = ANY ($2)),
			       (SELECT coalesce(min(step), '') FROM writers WHERE step = ANY ($3)),
			       (SELECT coalesce(min(step), '') FROM later WHERE EXISTS (
			            SELECT FROM longshore.conversion WHERE step_id = later.id AND started > $4 AND state <> 'Undone')),
			       (SELECT count(*) FROM later WHERE done > $4) = coalesce(cardinality($3), 0)`,
			c.stepID, o.Follows, o.Precedes, run.Finished, tables, c.Token,
		).Scan(&since.Fed, &since.Changed, &since.Converted, &since.Through)
	})
	return since, err
}

// NoteAsked sets Report.Asked on the step's last run. A trial sets nothing.
func (o Order) NoteAsked(ctx context.Context, asked string) error {
	c := o.Claim
	if c.trial {
		return nil
	}
	return c.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			UPDATE longshore.run SET report = report || jsonb_build_object('asked', $2::text)
			WHERE id = (SELECT max(id) FROM longshore.run WHERE step_id = $1 AND NOT trial)`, c.stepID, asked)
		return err
	})
}
