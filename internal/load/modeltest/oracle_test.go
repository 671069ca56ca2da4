package modeltest

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres"
)

//go:embed oracle/*.sql
var oracleFiles embed.FS

func (w *world) installOracle() {
	names, _ := fs.Glob(oracleFiles, "oracle/*.sql")
	for _, name := range names {
		sql, _ := oracleFiles.ReadFile(name) // It is embedded.
		w.Exec(string(sql))
	}
}

// line is a row of the table oracle.line.
type line struct {
	No         int                `json:"no"`
	Cells      map[string]*string `json:"cells"`
	Key        map[string]*string `json:"key,omitempty"`
	Verdict    string             `json:"verdict,omitempty"`
	OrRejected bool               `json:"or_rejected,omitempty"`
	Warned     bool               `json:"warned,omitempty"`
	Why        string             `json:"why,omitempty"`
}

func (s scenario) lines(records []record) []line {
	lines := []line{}
	for i, record := range records {
		cells := map[string]*string{}
		for _, field := range s.fields() {
			cells[field] = nil
			if cell := record[field]; cell != "" {
				cells[field] = &cell
			}
		}
		lines = append(lines, line{No: i + 2, Cells: cells}) // The header is line 1.
	}
	return lines
}

// expectation is what plain SQL makes of a file.
type expectation struct {
	lines    []line
	contents []string
}

func literal[T any](value T) string {
	text, _ := json.Marshal(value) // These are plain structs and maps.
	return postgres.Literal(string(text))
}

func importSQL(spec v1alpha1.Import, k key, lines []line, isSnapshot bool) string {
	job := struct {
		Manifest   v1alpha1.Import `json:"manifest"`
		Key        []string        `json:"key"`
		KeyWhere   string          `json:"key_where"`
		NullsMatch bool            `json:"nulls_match"`
	}{spec, k.columns, cmp.Or(k.where, "true"), k.nullsMatch}
	return fmt.Sprintf("select oracle.import(%s, %s, %t);", literal(job), literal(lines), isSnapshot)
}

// store fills t. Each row is inserted on its own, with the manifest's columns and none of its checks.
func (w *world) store(s scenario) {
	var spec v1alpha1.Import
	spec.Columns = s.manifest().Columns
	k := s.key()
	if s.features.have("twins") {
		k = *base.key
	}
	spec.Duplicates = v1alpha1.DuplicatesFirst
	w.Exec(importSQL(spec, k, s.lines(s.stored), false))
}

// askOracle imports the lines as the loader would, and rolls that back.
func (w *world) askOracle(s scenario, lines []line, isSnapshot bool) expectation {
	spec := s.manifest()
	w.restartSequences()
	w.Exec(fmt.Sprintf("begin; select oracle.prepare(%s); set local role loader;", literal(spec)) +
		importSQL(spec, s.key(), lines, isSnapshot) + "reset role")
	// Rows that look each other up are written level by level, even where the parent comes first in the file.
	w.inTurn = w.Text("select oracle.has_one_order()") == "t" && !s.features.have("waits")
	want := expectation{contents: w.contents(s)}
	settled := w.Text("select coalesce(json_agg(line order by no), '[]') from oracle.line")
	w.Exec("rollback")
	w.restartSequences()
	if err := json.Unmarshal([]byte(settled), &want.lines); err != nil {
		w.t.Fatal(err)
	}
	return want
}

func (w *world) restartSequences() {
	w.Exec(fmt.Sprintf("select oracle.restart_sequences(%d)", w.sequenceStart))
}

func (w *world) contents(s scenario) []string {
	shown := strings.ReplaceAll(literal(s.shown(w.inTurn)), "$start", strconv.Itoa(w.sequenceStart))
	rows := strings.Split(w.Text("select oracle.contents("+shown+")"), "\n")
	slices.Sort(rows)
	return rows
}

// refusesSnapshot reports whether missingRows must fail the import.
func (e expectation) refusesSnapshot() bool {
	// Rows with no key, in both the file and the table, cannot be told apart.
	lacksKey := func(l line) bool { return slices.Contains(slices.Collect(maps.Values(l.Key)), nil) }
	if slices.ContainsFunc(e.lines, lacksKey) && slices.ContainsFunc(e.lines, func(l line) bool { return l.Key["ctid"] != nil }) {
		return true
	}
	removes := slices.ContainsFunc(e.lines, func(l line) bool { return l.No < 0 })
	return removes && slices.ContainsFunc(e.lines, func(l line) bool {
		return l.Verdict == "rejected" && l.No < 0 || l.Key == nil
	})
}

func (e expectation) has(verdict string) bool {
	return slices.ContainsFunc(e.lines, func(l line) bool { return l.Verdict == verdict })
}
