//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
)

// state is all that a trial is judged by: sorted lines under a heading.
type state map[string][]string

const countsHeading = "counts"

// ledgerQueries read what the runs reported. A start that finds a step finished may add a run that tries its
// rejects again, and must then find the same ones and write nothing.
var ledgerQueries = map[string]string{
	countsHeading: `
		SELECT DISTINCT ON (step, part) format('%s %s: %s, and %s written by all runs', step, part, outcome -> 'rows',
			sum((SELECT sum((outcome -> 'rows' ->> fate)::int) FROM unnest('{inserted,updated,deleted,removed}'::text[]) fate))
				OVER (PARTITION BY step, part))
		FROM longshore.run JOIN longshore.step s ON s.id = step_id ORDER BY step, part, run.id`,
	"rejects": `
		SELECT DISTINCT (step, part, which, verdict, file, line, causes, ARRAY(SELECT encode(words, 'escape') FROM unnest(cells || messages) words))::text
		FROM (SELECT DISTINCT ON (step_id, part) step_id, part, min(id) OVER (PARTITION BY step_id, part, content) AS first, id AS last
		      FROM longshore.run ORDER BY step_id, part, id DESC) runs
		JOIN longshore.step s ON s.id = step_id, LATERAL (VALUES ('first', first), ('last', last)) ends (which, id)
		JOIN longshore.reject ON run_id = ends.id AND (which = 'first' OR verdict <> 'Warned')`,
	"rounding journal": `SELECT to_jsonb(j) - 'run_id' FROM longshore.rounding_journal j`,
}

// observe reads every table and view of schema app, the ledger and the schema. A table with keys that the
// server draws, or with very long values, says in its comment that a view stands for it.
func (l *lane) observe(ctx context.Context) (state, error) {
	tables, err := l.rows(ctx, `
		SELECT oid::regclass FROM pg_class
		WHERE relnamespace = 'app'::regnamespace AND relkind IN ('r', 'v') AND obj_description(oid, 'pg_class') IS DISTINCT FROM 'its ids are drawn, so a view is compared instead'`)
	if err != nil {
		return nil, err
	}
	queries := maps.Clone(ledgerQueries)
	for _, table := range tables {
		queries[string(table[0])] = fmt.Sprintf("SELECT t::text FROM %s t", table[0])
	}
	seen := state{}
	for heading, sql := range queries {
		rows, err := l.rows(ctx, sql)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", heading, err)
		}
		for _, row := range rows {
			seen[heading] = append(seen[heading], string(row[0]))
		}
		slices.Sort(seen[heading])
	}
	dump, err := exec.CommandContext(ctx, l.Program("pg_dump"), "--schema-only", "--exclude-schema", "longshore", l.URL(l.database)).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("pg_dump: %w: %s", err, dump)
	}
	// Lines for psql hold a key that is new in each dump.
	seen["schema"] = slices.DeleteFunc(strings.Split(string(dump), "\n"), func(line string) bool { return strings.HasPrefix(line, `\`) })
	return seen, nil
}

// stepRows holds counts by step. An ImportBatch's has no name.
type stepRows map[string]v1alpha1.Rows

// lastRows reads the counts of each step's latest run from the ledger.
func (l *lane) lastRows(ctx context.Context) (last stepRows, err error) {
	rows, err := l.rows(ctx, `
		SELECT jsonb_object_agg(step, outcome -> 'rows' ORDER BY run.id) FROM longshore.run JOIN longshore.step s ON s.id = step_id`)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(rows[0][0], &last)
	return last, err
}

// differences shows the first line that differs under each heading.
func (s state) differences(clean state) (found []string) {
	headings := maps.Clone(s)
	maps.Copy(headings, clean)
	for _, heading := range slices.Sorted(maps.Keys(headings)) {
		got, want := s[heading], clean[heading]
		if slices.Equal(got, want) {
			continue
		}
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		found = append(found, fmt.Sprintf("%s: %d lines, and %d after a clean run\n     got %.300s\n    want %.300s",
			heading, len(got), len(want), got[same:min(same+1, len(got))], want[same:min(same+1, len(want))]))
	}
	return found
}
