package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
)

// Latest is a run from the last time that its step had work to do.
type Latest struct {
	*Run
	Step string
	// Previous is the run of the same sort, trial or real, that last succeeded before that time, or nil.
	Previous *Run
	Review   *Review
}

// Latest returns such runs for each of the resource's steps, or for the one that the name gives.
// A step has several where it applied several files. An unfinished run's outcome counts what it has committed.
func (l *Ledger) Latest(ctx context.Context, name Name, trials bool) (latest []Latest, err error) {
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT s.step, s.id, `+runColumns+` FROM longshore.step s,
			LATERAL (SELECT token, trial FROM longshore.run WHERE step_id = s.id AND ($5 OR NOT trial)
			         ORDER BY coalesce(finished, started) DESC LIMIT 1) last
			JOIN longshore.run r USING (token, trial)
			WHERE (s.namespace, s.kind, s.name) = ($1, $2, $3) AND $4 IN ('', s.step) AND r.step_id = s.id
			ORDER BY r.id`, name.Namespace, name.Kind, name.Name, name.Step, trials)
		latest, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (found Latest, err error) {
			found.Review = &Review{ledger: l}
			found.Run, err = scanRun(row, &found.Step, &found.Review.stepID)
			found.Review.runs = []int64{found.ID}
			found.Review.files = map[int64][]File{found.ID: found.Report.Files}
			return found, err
		})
		for i := 0; i < len(latest) && err == nil; i++ {
			err = latest[i].complete(ctx, tx)
		}
		return err
	})
	return latest, err
}

func (l *Latest) complete(ctx context.Context, tx pgx.Tx) error {
	if l.Finished == nil {
		// A resumed run still holds what its last attempt ended with.
		committed, err := l.Checkpoints(ctx, tx, func([]byte) error { return nil })
		l.Outcome = v1alpha1.Outcome{Rows: &committed}
		l.Report = Report{}
		return err
	}
	previous, err := scanRun(tx.QueryRow(ctx, `
		SELECT `+runColumns+` FROM longshore.run r
		WHERE step_id = $1 AND id < $2 AND token <> $3 AND trial = $4 AND state = $5 ORDER BY id DESC LIMIT 1`,
		l.Review.stepID, l.ID, l.Token, l.Trial, Succeeded))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	l.Previous = previous
	return err
}
