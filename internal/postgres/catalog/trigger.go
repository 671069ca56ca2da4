package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/sqltoken"
)

// Trigger is a user's trigger. One on a partitioned table appears again for each partition that has a copy.
type Trigger struct {
	Name string
	// Table is named as in Table.Name.
	Table                                    string
	Firing                                   Firing
	Row, Before                              bool
	OnInsert, OnUpdate, OnDelete, OnTruncate bool
}

// Firing says in which sessions a trigger fires.
type Firing string

// The values of Firing.
const (
	FiresNormally  Firing = "O"
	FiresOnReplica Firing = "R"
	FiresAlways    Firing = "A"
	FiresNever     Firing = "D"
)

// Enabled reports whether the trigger fires in an ordinary session.
func (t Trigger) Enabled() bool { return t.Firing == FiresNormally || t.Firing == FiresAlways }

// IsFence is a condition on pg_trigger. The fence of a half-done conversion is no user's trigger, and no import may disable it.
const IsFence = `EXISTS (SELECT FROM pg_proc fence WHERE fence.oid = tgfoid AND fence.proname = 'fence'
	AND fence.pronamespace::regnamespace::text = 'longshore')`

var triggersSQL = `
	SELECT tgname, ` + QualifiedName("tgrelid") + `, tgenabled::text, tgtype & 1 > 0, tgtype & 2 > 0,
	       tgtype & 4 > 0, tgtype & 16 > 0, tgtype & 8 > 0, tgtype & 32 > 0,
	       (SELECT lanname FROM pg_language WHERE oid = prolang), prosrc, tgargs,
	       tgenabled = 'R' AND current_setting('session_replication_role') = 'replica'
	FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
	WHERE tgrelid ` + inTree + ` AND NOT tgisinternal AND NOT ` + IsFence + `
	ORDER BY tgname, tgrelid`

func (d *description) readTriggers(rows pgx.Rows) error {
	judged := map[triggerFunction]bool{}
	for rows.Next() {
		var t Trigger
		var function triggerFunction
		var arguments []byte
		var firesAsReplica bool
		if err := rows.Scan(&t.Name, &t.Table, &t.Firing, &t.Row, &t.Before, &t.OnInsert, &t.OnUpdate, &t.OnDelete, &t.OnTruncate,
			&function.language, &function.source, &arguments, &firesAsReplica); err != nil {
			return err
		}
		d.Triggers = append(d.Triggers, t)
		function.arguments = string(arguments)
		if !t.Enabled() && !firesAsReplica || !t.Row || !t.Before || (!t.OnInsert && !t.OnUpdate) || judged[function] {
			continue
		}
		judged[function] = true
		assigned, known := function.assigns()
		for _, column := range d.Columns {
			column.SetByTrigger = column.SetByTrigger || !known || slices.Contains(assigned, column.Name)
		}
	}
	return rows.Err()
}

// triggerFunction is what a trigger runs. A function in C has its symbol as its source.
type triggerFunction struct{ language, source, arguments string }

const (
	word      = `(?:"(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)`
	target    = word + `(?:\s*\.\s*` + word + `)*`
	statement = `(?:;|\b(?:begin|then|else|loop|diagnostics)\b)\s*`
)

var (
	// assignments finds what follows INTO or FOR, and what precedes an assignment's sign.
	assignments = regexp.MustCompile(`(?i)\b(?:into(?:\s+strict)?|for|foreach)\s+(` + target + `(?:\s*,\s*` + target + `)*)` +
		`|` + statement + `(` + target + `)\s*(?:\[[^;]*?\]\s*)?=|(` + target + `)\s*(?:\[[^;]*?\]\s*)?:=`)
	// A trigger may return either row, and may put its own name before that of the row.
	rowOrItsField = regexp.MustCompile(`(?i)(?:^|,)\s*(?:` + word + `\s*\.\s*)??(?:(?:new|old)\b|"(?:new|old)")(?:\s*\.\s*(` + word + `))?`)
	returns       = regexp.MustCompile(`(?i)\b(?:return\b([^;]*)|call\s[^;]*\bnew\b)`)
	returnsAsIs   = regexp.MustCompile(`(?i)^\s*(?:new|old|null|coalesce\s*\(\s*new\s*,\s*old\s*\))\s*$`)
)

// assigns lists the columns that the function may set, if that can be known.
func (f triggerFunction) assigns() (columns []string, known bool) {
	if f.language == "plpgsql" {
		return assignedInPLpgSQL(f.source)
	}
	arguments := strings.Split(f.arguments, "\x00")
	switch f.source {
	case "suppress_redundant_updates_trigger":
		return nil, true
	case "tsvector_update_trigger_byid", "tsvector_update_trigger_bycolumn", "moddatetime", "insert_username":
		return arguments[:1], true
	case "autoinc":
		return arguments, true
	}
	return nil, false
}

func assignedInPLpgSQL(source string) (columns []string, known bool) {
	code := sqltoken.Blanked(source, sqltoken.Comment, sqltoken.Text)
	for _, returned := range returns.FindAllStringSubmatch(code, -1) {
		if !returnsAsIs.MatchString(returned[1]) {
			return nil, false
		}
	}
	for _, assignment := range assignments.FindAllStringSubmatch(code, -1) {
		for _, field := range rowOrItsField.FindAllStringSubmatch(strings.Join(assignment[1:], ""), -1) {
			if field[1] == "" {
				return nil, false
			}
			columns = append(columns, sqltoken.Unquote(field[1]))
		}
	}
	return columns, true
}
