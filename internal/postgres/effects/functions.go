package effects

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// function is a row of pg_proc.
type function struct {
	OID            uint32
	Name, Language string
	// Volatility is i, s or v, as in pg_proc.
	Volatility string
	Arguments  int
	BuiltIn    bool
	Body       string
}

// The compiled functions that are declared volatile, and what they really do.
var (
	rowOnlyFunctions = []string{
		"random", "random_normal", "gen_random_uuid", "uuidv4", "uuid_generate_v4", "gen_random_bytes", "gen_salt",
		"moddatetime", "insert_username", "suppress_redundant_updates_trigger", "tsvector_update_trigger",
		"tsvector_update_trigger_column", "pg_sleep", "pg_advisory_xact_lock", "pg_advisory_xact_lock_shared", "current_query",
	}
	drawingFunctions = []string{
		"nextval", "clock_timestamp", "timeofday", "uuidv7", "uuid_generate_v1", "uuid_generate_v1mc", "autoinc",
	}
)

func (f function) readable() bool {
	return !f.BuiltIn && (f.Language == "sql" || f.Language == "plpgsql")
}

// own judges the function without those that it calls.
func (f function) own() Code {
	compiled := f.BuiltIn || f.Language == "c" || f.Language == "internal"
	runsQueries := strings.Contains(f.Name, "_to_xml") || f.Name == "ts_stat"
	switch {
	case f.readable():
		return statements(words(f.Body))
	case compiled && slices.Contains(rowOnlyFunctions, f.Name):
		return Code{}
	case compiled && slices.Contains(drawingFunctions, f.Name):
		return Code{Reach: Draws}
	case f.Volatility == "i", compiled && f.Volatility == "s" && !runsQueries:
		return Code{}
	case f.BuiltIn:
		return Code{Reach: Anything, Reads: runsQueries}
	}
	return opaque
}

// functions holds some functions, and all that they may call.
type functions struct {
	byOID  map[uint32]function
	byName map[string][]function
}

// readFunctions starts from OIDs and names. A name stands for every function that has it, in any schema.
func readFunctions(ctx context.Context, tx pgx.Tx, oids []uint32, names []string) (functions, error) {
	all := functions{byOID: map[uint32]function{}, byName: map[string][]function{}}
	asked := map[string]bool{}
	for len(oids)+len(names) > 0 {
		for _, name := range names {
			asked[name] = true
		}
		rows, _ := tx.Query(ctx, `
			SELECT p.oid, proname::text, lanname::text, provolatile::text, pronargs, pronamespace = 'pg_catalog'::regnamespace,
			       coalesce(pg_get_function_sqlbody(p.oid), prosrc)
			FROM pg_proc p JOIN pg_language l ON l.oid = prolang
			WHERE p.oid = ANY ($1) OR proname = ANY ($2::text[]::name[])`, oids, names)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[function])
		if err != nil {
			return all, err
		}
		oids = nil
		names = nil
		for _, f := range found {
			all.byOID[f.OID] = f
			all.byName[f.Name] = append(all.byName[f.Name], f)
			if f.readable() {
				names = append(names, calls(words(f.Body))...)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return asked[name] })
	}
	return all, nil
}

// judge returns what these functions may do, with all that they call.
func (all functions) judge(oids []uint32, names []string) (code Code) {
	var waiting []function
	for _, oid := range oids {
		waiting = append(waiting, all.byOID[oid])
	}
	for _, name := range names {
		waiting = append(waiting, all.byName[name]...)
	}
	seen := map[uint32]bool{}
	for ; len(waiting) > 0; waiting = waiting[1:] {
		f := waiting[0]
		if seen[f.OID] {
			continue
		}
		seen[f.OID] = true
		code = code.with(f.own())
		if !f.readable() {
			continue
		}
		for _, name := range calls(words(f.Body)) {
			waiting = append(waiting, all.byName[name]...)
		}
	}
	return code
}
