package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// KeptRuns is how many runs of each step outlive the trimming that follows every step.
const KeptRuns = 30

// Purge says which history may go.
type Purge struct {
	// Resource limits the purge, if it has a name.
	Resource Name
	// Keep spares each step's newest runs, and OlderThan all that began more recently.
	Keep      int
	OlderThan time.Duration
	// DryRun only counts.
	DryRun bool
}

// Purged counts what was removed.
type Purged struct {
	Runs, Rejects int64
	// OldValues counts the runs that have lost theirs, and can be undone no more.
	OldValues int64
}

// Purge removes old runs with their rejects. It spares all that decides what
// runs next: of each step and file the latest run, the latest whose rows a table
// still holds and the latest that wrote. It spares rounding journals, too, the runs with rows that wait
// in an interface table, and those whose figures a later retry adds to. The counts of what the others wrote are kept.
func (l *Ledger) Purge(ctx context.Context, purge Purge) (Purged, error) {
	return l.purge(ctx, purge, 0)
}

// Trim purges all but the newest KeptRuns of the claim's step.
func (r Round) Trim(ctx context.Context) error {
	c := r.claim
	_, err := c.purge(ctx, Purge{Keep: KeptRuns}, c.stepID)
	return err
}

func (l *Ledger) purge(ctx context.Context, purge Purge, stepID int64) (purged Purged, err error) {
	transaction := l.db.Tx
	if purge.DryRun {
		transaction = l.db.Rehearse
	}
	err = transaction(ctx, func(tx pgx.Tx) (err error) {
		if purged.OldValues, err = trimOldValues(ctx, tx, purge, stepID); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `
			WITH history AS (
				SELECT r.id, r.step_id, r.part, r.target, r.trial, r.state, r.started, r.undone IS NOT NULL AS undone,
				       r.loaded AND r.lost = '' AS stands, `+wrote+` AS wrote,
				       row_number() OVER (PARTITION BY r.step_id ORDER BY r.id DESC) AS age,
				       jsonb_path_exists(r.outcome, '$.rows ? (@.read > @.rejected + @.held)') AS settled_rows,
				       max(r.id) FILTER (WHERE (`+retries+`) IS NOT TRUE AND r.undone IS NULL)
				           OVER (PARTITION BY r.step_id, r.part, r.trial ORDER BY r.id) AS piece
				FROM longshore.run r JOIN longshore.step s ON s.id = r.step_id
				WHERE ($1::bigint = 0 OR s.id = $1) AND ($4 = '' OR (s.namespace, s.kind, s.name) = ($2, $3, $4))
			), spared AS (
				SELECT max(id) AS id FROM history WHERE NOT trial GROUP BY step_id, part, undone
				UNION SELECT max(id) FROM history WHERE NOT trial AND stands GROUP BY step_id, part, target
				UNION SELECT max(id) FROM history WHERE wrote GROUP BY step_id
				UNION `+beforeKept+`
				UNION SELECT run_id FROM longshore.waiting
				UNION SELECT id FROM history WHERE trial AND state = 'Running' AND age = 1
				UNION SELECT id FROM history h WHERE NOT trial AND EXISTS (SELECT FROM longshore.rounding_journal WHERE run_id = h.id)
			), old AS (
				SELECT id FROM history WHERE age > $5 AND started <= clock_timestamp() - $6::interval
				EXCEPT SELECT id FROM spared
			), runs AS (
				DELETE FROM longshore.run WHERE id IN (
					SELECT id FROM old
					EXCEPT SELECT id FROM history WHERE settled_rows AND NOT trial AND NOT undone AND piece IN (
						SELECT piece FROM history WHERE id NOT IN (SELECT id FROM old)))
				RETURNING id, step_id, revision, target, trial, report -> 'strategy' AS strategy,
				          CASE WHEN undone IS NULL THEN outcome END AS outcome
			), written AS (
				SELECT step_id, revision, target, 1 AS runs, outcome -> 'rows' AS counts FROM runs WHERE NOT trial
				UNION ALL
				SELECT step_id, revision, planned ->> 'table', 0, child -> 'rows'
				FROM runs, jsonb_array_elements(outcome -> 'children') child, jsonb_array_elements(strategy -> 'children') planned
				WHERE NOT trial AND child -> 'name' = planned -> 'name'
			), summed AS (
				INSERT INTO longshore.purged AS p
				SELECT step_id, revision, target, sum(runs), coalesce(sum(c.inserted), 0), coalesce(sum(c.updated), 0),
				       coalesce(sum(c.deleted), 0), coalesce(sum(c.removed), 0)
				FROM written, jsonb_to_record(counts) AS c (inserted bigint, updated bigint, deleted bigint, removed bigint)
				GROUP BY step_id, revision, target
				ON CONFLICT (step_id, revision, target) DO UPDATE
				SET runs = p.runs + excluded.runs, inserted = p.inserted + excluded.inserted, updated = p.updated + excluded.updated,
				    deleted = p.deleted + excluded.deleted, removed = p.removed + excluded.removed
			), rejects AS (
				DELETE FROM longshore.reject WHERE run_id = ANY (ARRAY(SELECT id FROM runs)) RETURNING 1
			)
			SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM rejects)`,
			stepID, purge.Resource.Namespace, purge.Resource.Kind, purge.Resource.Name, purge.Keep, purge.OlderThan,
		).Scan(&purged.Runs, &purged.Rejects)
	})
	return purged, err
}
