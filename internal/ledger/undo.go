package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
)

// WayBack is what a step's runs leave for `longshore undo`, and what an undo has left for them.
type WayBack struct{ claim *Claim }

// WayBackOf returns that part of a claim's records.
func WayBackOf(claim *Claim) WayBack { return WayBack{claim} }

// Opening describes an import's run that has just begun.
type Opening struct {
	Tick  string
	Keeps bool
	// Earlier is the ID of the run whose vouchers it is about to take over, or 0.
	Earlier int64
	// SpansRuns says that the run is undone together with those that follow it, until End is called.
	SpansRuns bool
}

// Open is called before a new run changes anything else in the ledger. If the run keeps old values, it copies what that may be.
func (w WayBack) Open(ctx context.Context, tx pgx.Tx, run *Run, opening Opening) error {
	if w.claim.trial || !opening.Keeps && opening.Tick == "" {
		return nil
	}
	_, err := tx.Exec(ctx, `
		WITH noted AS (
			UPDATE longshore.run SET tick = $2, keeps = $3, ended_by = CASE WHEN $7 THEN NULL ELSE ended_by END WHERE id = $1)
		INSERT INTO longshore.old_memory (run_id, of_run, page, from_rejects, checkpoint, outcome)
		SELECT $1, * FROM (
			(SELECT NULL::bigint, page, NULL::bool, NULL::jsonb, NULL::bytea FROM longshore.applied WHERE step_id = $4 ORDER BY id)
			UNION ALL
			SELECT run_id, page, from_rejects, NULL, NULL FROM longshore.voucher WHERE run_id = $5
			UNION ALL
			(SELECT run_id, NULL, NULL, NULL, page FROM longshore.outcome o JOIN longshore.run r ON r.id = run_id
			 WHERE (step_id, part) = ($4, $6) ORDER BY o.id)
			UNION ALL
			SELECT run_id, NULL, NULL, to_jsonb(c), NULL FROM longshore.checkpoint c
			WHERE run_id = (SELECT max(id) FROM longshore.run WHERE (step_id, part) = ($4, $6) AND id < $1 AND NOT trial AND undone IS NULL)
		) memory WHERE $3`,
		run.ID, opening.Tick, opening.Keeps, w.claim.stepID, opening.Earlier, run.Part, opening.SpansRuns)
	return err
}

// End notes that a start has got to its end. Its runs, and those of the stopped starts that it went on from, are one write.
func (w WayBack) End(ctx context.Context) error {
	c := w.claim
	if c.trial {
		return nil
	}
	return c.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE longshore.run SET ended_by = $2 WHERE step_id = $1 AND ended_by IS NULL`, c.stepID, c.Token)
		return err
	})
}

// Resume notes whether the rest of a run keeps old values. It can be undone only if all of its attempts did.
func (w WayBack) Resume(ctx context.Context, tx pgx.Tx, run *Run, keeps bool) error {
	var kept, untouched bool
	err := tx.QueryRow(ctx, `
		UPDATE longshore.run r SET keeps = keeps AND $2 WHERE id = $1
		RETURNING keeps, NOT EXISTS (SELECT FROM longshore.checkpoint WHERE run_id = r.id)
		             AND NOT EXISTS (SELECT FROM longshore.voucher WHERE run_id = r.id)`, run.ID, keeps).Scan(&kept, &untouched)
	if err != nil || kept || !keeps || !untouched {
		return err
	}
	if _, err := tx.Exec(ctx, `DELETE FROM longshore.old_memory WHERE run_id = $1`, run.ID); err != nil {
		return err
	}
	var tick string
	if err := tx.QueryRow(ctx, `SELECT tick FROM longshore.run WHERE id = $1`, run.ID).Scan(&tick); err != nil {
		return err
	}
	return w.Open(ctx, tx, run, Opening{Tick: tick, Keeps: true})
}

// Adopt gives a run the old rows that tx kept before the run had an ID.
func (w WayBack) Adopt(ctx context.Context, tx pgx.Tx, run *Run) error {
	_, err := tx.Exec(ctx, `
		WITH earlier AS (UPDATE longshore.run SET first_xid = least(first_xid, pg_current_xact_id()) WHERE id = $1)
		UPDATE longshore.old_rows SET run_id = $1 WHERE run_id = 0`, run.ID)
	return err
}

// SetSQL gives a sql step's run the statements that take it back. They may be empty. A trial or a plan sets nothing.
func (w WayBack) SetSQL(ctx context.Context, tx pgx.Tx, run *Run, sql string, settings postgres.Settings) error {
	if w.claim.trial {
		return nil
	}
	_, err := tx.Exec(ctx, `UPDATE longshore.run SET undo_sql = $2, undo_settings = $3 WHERE id = $1 AND undo_sql <> $2`,
		run.ID, sql, settings)
	return err
}

// Undone returns the runs of one part that have been undone in the claim's revision, with none begun since.
// It returns none once a rerun has been requested after the undo.
func (w WayBack) Undone(ctx context.Context, part string) (runs []*Run, err error) {
	c := w.claim
	err = c.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `
			SELECT `+runColumns+` FROM longshore.run r
			WHERE (step_id, part, revision) = ($1, $2, $3) AND undone IS NOT NULL AND $4 IN ('', undone_rerun)
			  AND id > (SELECT coalesce(max(id), 0) FROM longshore.run WHERE (step_id, part) = ($1, $2) AND NOT trial AND undone IS NULL)
			ORDER BY id DESC`, c.stepID, part, c.Revision, c.Rerun)
		runs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Run, error) { return scanRun(row) })
		return err
	})
	return runs, err
}

// ErrUndone is the refusal of work that an undo has taken back. what names it, and otherwise is one more way on, or empty.
func ErrUndone(run *Run, what, otherwise string) error {
	return fault.New("Undone", "%s was taken back by longshore undo at %s. To apply it again, use longshore rerun (--rerun) "+
		"or give a new revision%s", what, run.Undone.UTC().Format(time.RFC3339), otherwise)
}

// LastWrite is the last start of a step that wrote, and the stopped ones that it went on from.
// With files: Each it has a run for each file.
type LastWrite struct {
	Name Name
	// Runs are those that wrote, the latest first.
	Runs []WrittenRun
	// Before is the ID of the run that would be the last once these are undone, if that can be undone too. Otherwise it is 0.
	Before int64

	stepID int64
}

// WrittenRun is a run, with what it takes to reverse it.
type WrittenRun struct {
	*Run
	Tick string
	// Keeps says that its old values are all there.
	Keeps bool
	// UndonePartly says that its undo did not give everything back.
	UndonePartly bool
	// SQL is a sql step's undo.
	SQL      string
	Settings postgres.Settings
}

// everWrote is wrote, or the condition that run r was stopped after some commits that did.
const everWrote = `(` + wrote + ` OR NOT r.trial AND r.state <> 'Succeeded' AND (EXISTS (
	SELECT FROM longshore.checkpoint
	WHERE run_id = r.id AND jsonb_path_exists(counts, '$ ? (@.inserted + @.updated + @.deleted + @.removed > 0)'))
	OR EXISTS (SELECT FROM longshore.old_rows WHERE run_id = r.id AND (0 = ANY (tables) OR array_remove(digests, NULL) <> '{}'))))`

// Halt begins an undo. Until tx ends no step of the resource can start, and no earlier worker of one can commit afterwards.
// It returns the steps' names, and refuses a resource that is at work.
func Halt(ctx context.Context, tx pgx.Tx, resource Name) (steps []string, err error) {
	const ofResource = `(s.namespace, s.kind, s.name) = ($1, $2, $3)`
	rows, _ := tx.Query(ctx, `
		WITH halted AS (
			UPDATE longshore.step SET epoch = epoch + 1
			WHERE id IN (SELECT id FROM longshore.step s WHERE `+ofResource+` ORDER BY id FOR NO KEY UPDATE) RETURNING id, step)
		SELECT step FROM halted ORDER BY id`, resource.Namespace, resource.Kind, resource.Name)
	if steps, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
		return nil, err
	}
	var busy bool
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM longshore.lease JOIN longshore.step s ON s.id = step_id
		               WHERE `+ofResource+` AND NOT evicted AND expires > clock_timestamp())`,
		resource.Namespace, resource.Kind, resource.Name).Scan(&busy)
	if err == nil && busy {
		resource.Step = ""
		err = fault.New(fault.Refused, "%s is running: let it end, or suspend it. A worker that was killed counts for 20 seconds more", resource)
	}
	return steps, err
}

// LastWriteOf returns a step's last write, which may be undone already, or nil if it has none.
// Given a run's ID, it looks past the later writes that are undone, and returns nil unless it then finds that run.
func LastWriteOf(ctx context.Context, tx pgx.Tx, name Name, run int64) (*LastWrite, error) {
	last := &LastWrite{Name: name}
	rows, _ := tx.Query(ctx, `
		WITH written AS (
			SELECT r.* FROM longshore.run r JOIN longshore.step s ON s.id = r.step_id
			WHERE (s.namespace, s.kind, s.name, s.step) = ($1, $2, $3, $4) AND `+everWrote+`
			  AND ($5::int8 = 0 OR r.id <= $5 OR r.undone IS NULL)
		), latest AS (SELECT * FROM written ORDER BY id DESC LIMIT 1
		), together AS (
			SELECT r.id FROM written r, latest
			WHERE (r.undone IS NULL) = (latest.undone IS NULL) AND (
				r.id = latest.id OR r.part <> '' AND r.token = latest.token
				OR r.ended_by IS NOT DISTINCT FROM latest.ended_by AND r.ended_by IS DISTINCT FROM ''
				   AND (r.revision, r.fingerprint, r.lost) = (latest.revision, latest.fingerprint, latest.lost)))
		SELECT r.step_id, CASE r.target WHEN '' THEN r.content ELSE r.tick END, r.keeps, r.undone_partly,
		       r.undo_sql, r.undo_settings, `+runColumns+`
		FROM written r, latest
		WHERE r.id >= (SELECT min(id) FROM together) AND (r.undone IS NULL) = (latest.undone IS NULL)
		ORDER BY r.id DESC`, name.Namespace, name.Kind, name.Name, name.Step, run)
	var err error
	last.Runs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (run WrittenRun, err error) {
		run.Run, err = scanRun(row, &last.stepID, &run.Tick, &run.Keeps, &run.UndonePartly, &run.SQL, &run.Settings)
		return run, err
	})
	if err != nil || len(last.Runs) == 0 || run != 0 && last.Runs[0].ID != run {
		return nil, err
	}
	err = tx.QueryRow(ctx, `
		SELECT CASE WHEN keeps OR undo_sql <> '' THEN id ELSE 0 END FROM longshore.run r
		WHERE step_id = $1 AND id < $2 AND undone IS NULL AND `+everWrote+` ORDER BY id DESC LIMIT 1`,
		last.stepID, last.first().ID).Scan(&last.Before)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return last, err
}

func (l *LastWrite) first() WrittenRun { return l.Runs[len(l.Runs)-1] }

// triedInVain is the condition that run r tried left-over rows again, and left them all over.
const triedInVain = `r.state = 'Succeeded' AND r.report ? 'retry'
	AND NOT jsonb_path_exists(r.outcome, '$.rows ? (@.read > @.rejected + @.held)')`

// MarkUndone leaves the ledger as if the step had not run since before these runs, except that it refuses to repeat them.
// A decision that they used stays used: it may be the very mistake that is undone.
func (l *LastWrite) MarkUndone(ctx context.Context, tx pgx.Tx, partly bool) error {
	first := l.first()
	var wrote []int64
	var parts []string
	for _, run := range l.Runs {
		wrote = append(wrote, run.ID)
		parts = append(parts, run.Part)
	}
	var batch pgx.Batch
	batch.Queue(`
		WITH undone AS (
			UPDATE longshore.run r
			SET undone = clock_timestamp(), undone_partly = $5, lost = $3,
			    undone_rerun = coalesce((SELECT rerun FROM longshore.resource JOIN longshore.step s USING (namespace, kind, name)
			                             WHERE s.id = $1), '')
			WHERE step_id = $1 AND id >= $2 AND NOT trial AND undone IS NULL
			  AND (part = ANY ($4) OR (`+triedInVain+`) IS NOT TRUE) RETURNING id
		), vouchers AS (DELETE FROM longshore.voucher WHERE run_id IN (TABLE undone)
		), outcomes AS (DELETE FROM longshore.outcome WHERE run_id IN (TABLE undone))
		DELETE FROM longshore.checkpoint WHERE run_id IN (TABLE undone)`, l.stepID, first.ID, TakenBack, parts, partly)
	batch.Queue(`UPDATE longshore.step SET done_in = '{}' WHERE id = $1`, l.stepID)
	if first.Target != "" {
		batch.Queue(`DELETE FROM longshore.applied WHERE step_id = $1`, l.stepID)
		batch.Queue(`
			INSERT INTO longshore.applied (step_id, page)
			SELECT $1, page FROM longshore.old_memory WHERE run_id = $2 AND of_run IS NULL ORDER BY id`, l.stepID, first.ID)
		batch.Queue(`
			WITH memory AS (
				SELECT m.* FROM longshore.old_memory m JOIN longshore.run r ON r.id = m.of_run WHERE m.run_id = ANY ($1) AND r.undone IS NULL
			), vouchers AS (
				INSERT INTO longshore.voucher (run_id, from_rejects, page) SELECT of_run, from_rejects, page FROM memory WHERE page IS NOT NULL
			), outcomes AS (
				INSERT INTO longshore.outcome (run_id, page) SELECT of_run, outcome FROM memory
				WHERE outcome IS NOT NULL AND NOT EXISTS (SELECT FROM longshore.outcome WHERE run_id = of_run) ORDER BY id)
			INSERT INTO longshore.checkpoint
			SELECT c.* FROM memory, jsonb_populate_record(NULL::longshore.checkpoint, checkpoint) c
			WHERE checkpoint IS NOT NULL AND NOT EXISTS (SELECT FROM longshore.checkpoint WHERE run_id = of_run)`, wrote)
		batch.Queue(waitAgain, wrote, l.stepID)
		batch.Queue(`DELETE FROM longshore.old_memory WHERE run_id = ANY ($1)`, wrote)
	}
	if err := send(ctx, tx, &batch); err != nil {
		return fmt.Errorf("recording the undo of %s: %w", l.Name, err)
	}
	return nil
}

// waitAgain puts back the waiting rows that some undone runs of a step ended, except those that a later poll has listed anew.
const waitAgain = `
	INSERT INTO longshore.waiting
	SELECT was.* FROM longshore.old_memory m, jsonb_populate_record(NULL::longshore.waiting, m.waiting) was
	WHERE m.run_id = ANY ($1) AND m.waiting IS NOT NULL AND m.of_run <> ALL ($1) AND NOT EXISTS (
		SELECT FROM longshore.waiting later JOIN longshore.run r ON r.id = later.run_id
		WHERE later.step_id = $2 AND later.match = was.match AND (` + resultsCleared + `) IS NOT TRUE)`

// beforeKept is a query for the runs in history that an undo would need: those with old values, the ones before them,
// and those whose waiting rows they ended.
const beforeKept = `
	SELECT unnest(ARRAY[id, (SELECT max(id) FROM longshore.run
	                         WHERE (step_id, part) = (r.step_id, r.part) AND id < r.id AND NOT trial AND undone IS NULL)])
	FROM longshore.run r WHERE keeps AND id IN (SELECT id FROM history)
	UNION SELECT of_run FROM longshore.old_memory WHERE waiting IS NOT NULL`

// trimOldValues removes those of all but each step's newest writes, and what runs that cannot be undone have kept.
// It returns how many writes can be undone no more.
func trimOldValues(ctx context.Context, tx pgx.Tx, purge Purge, stepID int64) (runs int64, err error) {
	err = tx.QueryRow(ctx, `
		WITH keeping AS (
			SELECT r.id, r.step_id, r.keeps, `+everWrote+` AS wrote,
			       max(r.id) OVER (PARTITION BY r.step_id, CASE r.ended_by WHEN '' THEN r.token ELSE r.ended_by END) AS start
			FROM longshore.run r JOIN longshore.step s ON s.id = r.step_id
			WHERE ($1::bigint = 0 OR s.id = $1) AND ($4 = '' OR (s.namespace, s.kind, s.name) = ($2, $3, $4))
			  AND (r.keeps OR EXISTS (SELECT FROM longshore.old_rows WHERE run_id = r.id))
		), aged AS (
			SELECT *, dense_rank() OVER (PARTITION BY step_id, wrote AND keeps ORDER BY start DESC) AS age FROM keeping
		), trimmed AS (
			UPDATE longshore.run r SET keeps = false FROM aged
			WHERE r.id = aged.id AND (NOT aged.keeps OR CASE WHEN wrote THEN age > $5 AND r.started <= clock_timestamp() - $6::interval
			                                                 ELSE r.state = 'Succeeded' OR age > 1 END)
			RETURNING r.id, wrote AND aged.keeps AS counts
		), pages AS (
			DELETE FROM longshore.old_rows WHERE run_id = ANY (ARRAY(SELECT id FROM trimmed))
		), memory AS (
			DELETE FROM longshore.old_memory WHERE run_id = ANY (ARRAY(SELECT id FROM trimmed)))
		SELECT count(*) FILTER (WHERE counts) FROM trimmed`,
		stepID, purge.Resource.Namespace, purge.Resource.Kind, purge.Resource.Name, purge.Keep, purge.OlderThan).Scan(&runs)
	return runs, err
}
