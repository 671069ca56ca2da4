//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
)

// state is all that a trial is judged by: sorted lines under a heading.
type state map[string][]string

const (
	countsHeading  = "counts"
	rejectsHeading = "rejects"
	journalHeading = "rounding journal"
)

// ledgerQueries read what the runs reported. A start that finds a step finished may add a run that tries its
// rejects again, and must then find the same ones and write nothing.
var ledgerQueries = map[string]string{
	countsHeading: `
		SELECT DISTINCT ON (step, part) format('%s %s: %s, and %s written by all runs', step, part, outcome -> 'rows',
			sum((SELECT sum((outcome -> 'rows' ->> fate)::int) FROM unnest('{inserted,updated,deleted,removed}'::text[]) fate))
				OVER (PARTITION BY step, part))
		FROM longshore.run JOIN longshore.step s ON s.id = step_id
		WHERE state = 'Succeeded' ORDER BY step, part, run.id`,
	rejectsHeading: `
		SELECT DISTINCT (step, part, which, verdict, file, line, causes,
			ARRAY(SELECT encode(words, 'escape') FROM unnest(cells || messages) words))::text
		FROM (SELECT DISTINCT ON (step_id, part) step_id, part, min(id) OVER (PARTITION BY step_id, part, content) AS first, id AS last
		      FROM longshore.run WHERE state = 'Succeeded' ORDER BY step_id, part, id DESC) runs
		JOIN longshore.step s ON s.id = step_id, LATERAL (VALUES ('first', first), ('last', last)) ends (which, id)
		JOIN longshore.reject ON run_id = ends.id AND (which = 'first' OR verdict <> 'Warned')`,
	"lines left out": `
		SELECT DISTINCT (step, part, verdict, file, line)::text
		FROM (SELECT step_id, part, max(id) AS id FROM longshore.run GROUP BY step_id, part) latest
		JOIN longshore.step s ON s.id = step_id JOIN longshore.reject ON run_id = latest.id AND verdict <> 'Warned'`,
	journalHeading: `SELECT to_jsonb(j) - 'run_id' FROM longshore.rounding_journal j`,
}

// observe reads every table of schema app or the query that stands for it, the ledger and the schema.
func (l *lane) observe(ctx context.Context, compared map[string]string) (state, error) {
	tables, err := l.rows(ctx, `SELECT tablename FROM pg_tables WHERE schemaname = 'app'`)
	if err != nil {
		return nil, err
	}
	queries := maps.Clone(ledgerQueries)
	for _, table := range tables {
		queries["app."+string(table[0])] = fmt.Sprintf("SELECT t::text FROM app.%s t", table[0])
	}
	for name, query := range compared {
		queries["app."+name] = fmt.Sprintf("SELECT t::text FROM (%s) t", query)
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
	dump, err := l.runProgram(ctx, "pg_dump", "--schema-only", "--exclude-schema=longshore", "--exclude-schema=dba", l.URL(l.database))
	if err != nil {
		return nil, err
	}
	// Lines for psql hold a key that is new in each dump.
	seen["schema"] = slices.DeleteFunc(strings.Split(dump, "\n"), func(line string) bool { return strings.HasPrefix(line, `\`) })
	return seen, nil
}

// content returns a digest of these tables' rows.
func (l *lane) content(ctx context.Context, tables []string) (string, error) {
	var digest []byte
	for _, table := range tables {
		rows, err := l.rows(ctx, "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM app."+table+" t")
		if err != nil {
			return "", err
		}
		digest = append(digest, rows[0][0]...)
	}
	return string(digest), nil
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
