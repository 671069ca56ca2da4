package outcome

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
)

// A poll's query may leave out the rows that earlier polls held or rejected.
// This file keeps them in longshore.waiting, and so up for review, for as long as the interface table gives them that result.

// foundBy says how the table's rows are found.
func (t *table) foundBy() string {
	words := []string{t.name}
	for _, column := range t.match {
		words = append(words, postgres.Ident(column.Name), column.Type.Name)
	}
	return strings.Join(words, " ")
}

// noteWaiting records the entries that are held or rejected.
func (t tableIn) noteWaiting(ctx context.Context, entries []*entry) error {
	waiting := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.result != Held && e.result != Rejected })
	if len(waiting) == 0 || t.run.Trial {
		return nil
	}
	u, texts := t.tags(waiting)
	position := u.Column("position", bulk.Text, func(i int) []byte { return strconv.AppendInt(nil, int64(waiting[i].source.Position), 10) })
	_, err := u.Exec(ctx, t.tx, fmt.Sprintf(`
		INSERT INTO longshore.waiting (run_id, position, step_id, found_by, match)
		SELECT r.id, %s::bigint, r.step_id, %s, ARRAY[%s] FROM %s, longshore.run r WHERE r.id = %d
		ON CONFLICT (run_id, position) DO UPDATE SET found_by = excluded.found_by, match = excluded.match`,
		position, postgres.Literal(t.foundBy()), strings.Join(texts, ", "), u.From(), t.run.ID))
	return err
}

// endWaiting forgets the rows that can be found no more, that this run has read again, or that have another result now.
func (t tableIn) endWaiting(ctx context.Context) error {
	if t.run.Trial {
		return nil
	}
	var texts []string
	for k := range t.match {
		texts = append(texts, fmt.Sprintf("_w.match[%d]", k+1))
	}
	_, err := postgres.ExecAll(ctx, t.tx, postgres.Statements(
		t.forget("found_by <> "+postgres.Literal(t.foundBy())),
		t.forget(fmt.Sprintf("run_id <> %d AND match IN (SELECT match FROM longshore.waiting WHERE run_id = %[1]d)", t.run.ID)),
		t.forget(fmt.Sprintf("NOT EXISTS (SELECT FROM %s AS _t WHERE %s AND _t.%s::text IN ('%s', '%s'))",
			t.name, t.matches(texts), postgres.Ident(t.result.Name), Held, Rejected)),
	)...)
	return t.explain(err)
}

// forget is a statement that removes the step's waiting rows _w that meet a condition. It keeps them for an undo of the run.
func (t tableIn) forget(condition string) string {
	return fmt.Sprintf(`
		WITH ended AS (
			DELETE FROM longshore.waiting _w WHERE step_id = (SELECT step_id FROM longshore.run WHERE id = %d) AND %s RETURNING *)
		INSERT INTO longshore.old_memory (run_id, of_run, waiting)
		SELECT r.id, ended.run_id, to_jsonb(ended) FROM ended, longshore.run r WHERE r.id = %[1]d AND r.keeps`, t.run.ID, condition)
}
