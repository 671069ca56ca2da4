package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
)

// Review is the rows that one step's latest runs objected to: those of the last run of each part, be it a trial.
// A reject file has none of its source's held rows, so its run leaves those as they were.
// The rows of earlier runs count too while they wait in an interface table.
type Review struct {
	Step string
	// Trial says that some of the rows are a trial's.
	Trial bool
	// Unit is what it counts: a "row", or an "object" if the import has children.
	Unit string

	ledger *Ledger
	stepID int64
	runs   []int64
	// earlier lists those of the runs of which only the waiting rows count.
	earlier []int64
	files   map[int64][]File
	// targets says how each run finds a stored row.
	targets map[int64]Selection
}

// underReview is the condition that row o of longshore.reject belongs to a Review. It takes the runs, a verdict and the earlier runs.
const underReview = `o.run_id = ANY ($1) AND o.verdict = $2 AND ((o.run_id = ANY ($3)) IS NOT TRUE
	OR EXISTS (SELECT FROM longshore.waiting w WHERE (w.run_id, w.position) = (o.run_id, o.position)))`

// resultsCleared is the condition that run r left rows waiting in an interface table, and that an undo has taken their results out.
const resultsCleared = `r.undone IS NOT NULL AND NOT r.undone_partly AND ` + everWrote + `
	AND EXISTS (SELECT FROM longshore.waiting WHERE run_id = r.id)`

// Reviews returns a Review for each of the resource's steps, or for the one that the name gives, that has such rows.
func (l *Ledger) Reviews(ctx context.Context, name Name, verdict Verdict) (reviews []*Review, err error) {
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			WITH steps AS (
				SELECT id, step FROM longshore.step WHERE (namespace, kind, name) = ($1, $2, $3) AND $4 IN ('', step)
			), latest AS (
				SELECT DISTINCT ON (r.step_id, r.part, is_correction) r.id, is_correction,
				       r.id = first_value(r.id) OVER (PARTITION BY r.step_id, r.part ORDER BY coalesce(r.finished, r.started) DESC) AS is_last
				FROM steps s JOIN longshore.run r ON r.step_id = s.id,
				LATERAL coalesce(r.report @> '{"files": [{"corrected": true}]}', false) is_correction
				WHERE r.undone IS NULL OR NOT (is_correction OR r.report ? 'retry') -- What it had settled is open again.
				ORDER BY r.step_id, r.part, is_correction, coalesce(r.finished, r.started) DESC
			), whole AS (
				SELECT id FROM latest WHERE (is_last OR $5 = $6 AND NOT is_correction)
				  AND EXISTS (SELECT FROM longshore.reject WHERE run_id = latest.id AND verdict = $5))
			SELECT step, step_id, r.id, r.id NOT IN (TABLE whole), trial,
			       coalesce(report -> 'files', '[]'), coalesce(report #> '{strategy,key}', '[]'),
			       target, coalesce(report #>> '{strategy,where}', ''),
			       CASE WHEN report #> '{strategy,children}' IS NULL THEN 'row' ELSE 'object' END
			FROM steps s JOIN longshore.run r ON r.step_id = s.id
			WHERE (`+resultsCleared+`) IS NOT TRUE AND (r.id IN (TABLE whole) OR EXISTS (
				SELECT FROM longshore.waiting JOIN longshore.reject USING (run_id, position) WHERE run_id = r.id AND verdict = $5))
			ORDER BY step_id, r.id`, name.Namespace, name.Kind, name.Name, name.Step, verdict, Held)
		defer rows.Close()
		for rows.Next() {
			review := &Review{ledger: l, files: map[int64][]File{}, targets: map[int64]Selection{}}
			var run int64
			var isEarlier, trial bool
			var files []File
			var target Selection
			err := rows.Scan(&review.Step, &review.stepID, &run, &isEarlier, &trial, &files,
				&target.Columns, &target.Table, &target.Where, &review.Unit)
			if err != nil {
				return err
			}
			for i := range files {
				files[i] = files[i].ImportedBy(target.Columns)
			}
			if len(reviews) == 0 || reviews[len(reviews)-1].stepID != review.stepID {
				reviews = append(reviews, review)
			}
			review = reviews[len(reviews)-1]
			review.runs = append(review.runs, run)
			if isEarlier {
				review.earlier = append(review.earlier, run)
			}
			review.files[run] = files
			review.targets[run] = target
			review.Trial = review.Trial || trial
		}
		return rows.Err()
	})
	return reviews, err
}

// Steps names the resource's steps that have begun some work.
func (l *Ledger) Steps(ctx context.Context, name Name) (steps []string, err error) {
	err = l.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT array_agg(step ORDER BY id) FROM longshore.step WHERE (namespace, kind, name) = ($1, $2, $3)`,
			name.Namespace, name.Kind, name.Name).Scan(&steps)
	})
	return steps, err
}

// file is empty for a run that was killed before it stored its report.
func (r *Review) file(run int64, index int32) File {
	if files := r.files[run]; int(index) < len(files) {
		return files[index]
	}
	return File{}
}

// Cause is one reason for objecting to rows.
type Cause struct {
	Cause string `json:"cause"`
	Rows  int64  `json:"rows"`
	// Messages holds the commonest of its Distinct messages.
	Messages []Message `json:"messages"`
	Distinct int64     `json:"distinctMessages"`
}

// Message is a cause as said of particular values, and the first row that has them.
type Message struct {
	Message string `json:"message"`
	Rows    int64  `json:"rows"`
	File    string `json:"file"`
	Line    int64  `json:"line"`
	// Key names a row that came from a database.
	Key string `json:"key,omitempty"`
}

// Causes counts the rows with that verdict, and groups them by cause, commonest first, with up to so many messages each.
func (r *Review) Causes(ctx context.Context, verdict Verdict, messages int) (total int64, causes []Cause, err error) {
	err = r.ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			WITH objected AS (
				SELECT run_id, position, file, line, causes, messages FROM longshore.reject o WHERE `+underReview+`
			), said AS (
				SELECT cause COLLATE "C", message, count(*) AS rows, min(ARRAY[run_id, position, file, line]) AS first,
				       count(*) FILTER (WHERE nth = array_position(causes, cause)) AS counted
				FROM objected, unnest(causes, messages) WITH ORDINALITY reason(cause, message, nth) GROUP BY 1, 2
			), ranked AS (
				SELECT *, sum(counted) OVER (PARTITION BY cause)::int8 AS cause_rows, count(*) OVER (PARTITION BY cause) AS kinds,
				       row_number() OVER (PARTITION BY cause ORDER BY rows DESC, first) AS rank
				FROM said
			)
			SELECT (SELECT count(*) FROM objected), cause, cause_rows, kinds, message, rows, first[1], first[3], first[4],
			       (SELECT cells FROM longshore.reject WHERE run_id = first[1] AND position = first[2])
			FROM ranked WHERE rank <= $4 ORDER BY cause_rows DESC, cause, rank`, r.runs, verdict, r.earlier, messages)
		var cause Cause
		var message Message
		var text []byte
		var run int64
		var file int32
		var cells [][]byte
		columns := []any{&total, &cause.Cause, &cause.Rows, &cause.Distinct, &text, &message.Rows, &run, &file, &message.Line, &cells}
		_, err := pgx.ForEachRow(rows, columns, func() error {
			if len(causes) == 0 || causes[len(causes)-1].Cause != cause.Cause {
				causes = append(causes, cause)
			}
			message.Message = string(text)
			message.File = r.file(run, file).Name
			message.Key = r.file(run, file).RowKey(cells)
			last := &causes[len(causes)-1]
			last.Messages = append(last.Messages, message)
			return nil
		})
		return err
	})
	return total, causes, err
}

// Files returns the files that have rows with that verdict.
func (r *Review) Files(ctx context.Context, verdict Verdict) (files []File, err error) {
	err = r.ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		var run int64
		var file int32
		rows, _ := tx.Query(ctx, `
			SELECT DISTINCT run_id, coalesce(part.file, o.file)
			FROM longshore.reject o LEFT JOIN longshore.reject_record part USING (run_id, position)
			WHERE `+underReview+` ORDER BY 1, 2`, r.runs, verdict, r.earlier)
		_, err := pgx.ForEachRow(rows, []any{&run, &file}, func() error {
			files = append(files, r.file(run, file))
			return nil
		})
		return err
	})
	return files, err
}

// Objection is a Reject with the file that it came from.
type Objection struct {
	Reject
	From File
	// Proposed is empty for a row that is not held, or that format 1 held. Target says where its stored row is.
	Proposed Proposal
	Target   Selection
	// Decided is nil until someone has decided on a held row, and again once a run has held it all the same.
	Decided *Decided
}

// Decided is a Decision, with who took it and when.
type Decided struct {
	Decision
	By   string
	When time.Time
}

// Each visits the rows with that verdict, in the source's order.
func (r *Review) Each(ctx context.Context, verdict Verdict, visit func(Objection) error) error {
	return r.ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT run_id, position, file, line, cells, kinds, causes, messages, o.digest, candidates, proposal,
			       coalesce(release, false), choice, coalesce(decided_by, ''), decided
			FROM longshore.reject o JOIN longshore.run r ON r.id = run_id
			LEFT JOIN longshore.decision d ON d.step_id = $4 AND d.digest = o.digest AND used IS NULL AND decided > r.started
			WHERE `+underReview+` ORDER BY run_id, position`, r.runs, verdict, r.earlier, r.stepID)
		defer rows.Close()
		for rows.Next() {
			o := Objection{Reject: Reject{Verdict: verdict}}
			var run int64
			var decided Decided
			var when *time.Time
			if err := rows.Scan(&run, &o.Position, &o.File, &o.Line, &o.Cells, &o.Kinds,
				&o.Causes, &o.Messages, &o.Digest, &o.Candidates, &o.Proposal,
				&decided.Release, &decided.Choice, &decided.By, &when); err != nil {
				return err
			}
			o.From = r.file(run, o.File)
			o.Target = r.targets[run]
			if o.Proposal != nil {
				if err := json.Unmarshal(o.Proposal, &o.Proposed); err != nil {
					return err
				}
			}
			if when != nil {
				decided.When = *when
				o.Decided = &decided
			}
			if err := visit(o); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// Decide records one decision on the held rows with these digests, in place of any earlier one. what says it in words.
func (r *Review) Decide(ctx context.Context, digests [][]byte, decision Decision, by Person, what string) error {
	act := Act{Kind: ActDiscard, What: what, By: by, Run: r.runs[len(r.runs)-1]}
	if decision.Release {
		act.Kind = ActRelease
	}
	return r.ledger.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `SELECT revision FROM longshore.run WHERE id = $1`, act.Run).Scan(&act.Revision); err != nil {
			return err
		}
		actID, err := act.record(ctx, tx, r.stepID)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			INSERT INTO longshore.decision (step_id, digest, release, choice, decided_by, act_id)
			SELECT DISTINCT $1::int8, unnest($2::bytea[]), $3::bool, $4::text, ltrim($5 || ' as ' || session_user), $6::int8
			ON CONFLICT (step_id, digest) DO UPDATE
			SET release = excluded.release, choice = excluded.choice, decided_by = excluded.decided_by, act_id = excluded.act_id,
			    decided = DEFAULT, used = NULL`,
			r.stepID, digests, decision.Release, decision.Choice, cmp.Or(by.Name, by.Account), actID)
		return err
	})
}
