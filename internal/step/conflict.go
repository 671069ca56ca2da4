package step

import (
	"context"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/sqltoken"
)

// ReasonUnordered is the reason given for a run whose result would depend on which of two steps came first.
const ReasonUnordered = "StepsUnordered"

// Footprint is as much of a step as it takes to tell whether it conflicts with another.
type Footprint struct {
	Name       string   `json:"name"`
	After      []string `json:"after,omitempty"`
	Uses       []Use    `json:"uses,omitempty"`
	Concurrent bool     `json:"concurrent,omitempty"`
}

// Footprints are those of all the steps of a run, each behind those that it follows.
type Footprints []Footprint

// order tells which steps come before which, by their place in Footprints.
type order []big.Int

func (f Footprints) order() order {
	before := make(order, len(f))
	places := map[string]int{}
	for i, step := range f {
		places[step.Name] = i
		for _, name := range step.After {
			before[i].Or(&before[i], &before[places[name]])
			before[i].SetBit(&before[i], places[name], 1)
		}
	}
	return before
}

func (o order) holdsBetween(a, b int) bool { return a == b || o[max(a, b)].Bit(min(a, b)) == 1 }

// Unordered keeps the uses of only those steps that have no order with some other step that has uses.
// It returns nil if there are none, since then nothing can conflict.
func (f Footprints) Unordered() Footprints {
	order := f.order()
	kept := slices.Clone(f)
	found := false
	for i := range f {
		kept[i].Uses = nil
		for j, other := range f {
			if len(f[i].Uses) > 0 && len(other.Uses) > 0 && !order.holdsBetween(i, j) {
				kept[i].Uses = f[i].Uses
				found = true
				break
			}
		}
	}
	if !found {
		return nil
	}
	return kept
}

// RefuseConflicts fails if two steps with no order between them use a table in ways whose result depends on the order.
func (f Footprints) RefuseConflicts(ctx context.Context, db *postgres.DB) error {
	// users holds for each table what each step does to it, by the step's place.
	users := map[string]map[int]Access{}
	reached := map[Use][]string{}
	for i, step := range f {
		for _, use := range step.Uses {
			if use.Access == Maintains {
				continue
			}
			if _, known := reached[use]; !known {
				tables, err := reach(ctx, db, use)
				if err != nil {
					return err
				}
				reached[use] = tables
			}
			for _, table := range reached[use] {
				if users[table] == nil {
					users[table] = map[int]Access{}
				}
				users[table][i] |= use.Access
			}
		}
	}
	return f.firstConflict(users)
}

func (f Footprints) firstConflict(users map[string]map[int]Access) error {
	order := f.order()
	for _, table := range slices.Sorted(maps.Keys(users)) {
		access := users[table]
		steps := slices.Sorted(maps.Keys(access))
		for i, a := range steps {
			for _, b := range steps[i+1:] {
				shared := f[a].Concurrent && f[b].Concurrent && access[a]&Writes != 0 && access[b]&Writes != 0
				if order.holdsBetween(a, b) || shared || commute(access[a], access[b]) {
					continue
				}
				return fault.New(ReasonUnordered,
					"step %s %s %s and step %s %s it, but neither is after the other, "+
						"so the result would depend on which came first: name one in the other's `after`",
					f[a].Name, access[a].verb(), table, f[b].Name, access[b].verb())
			}
		}
	}
	return nil
}

// commute reports whether two steps that use a table in these ways give the same result in either order.
func commute(a, b Access) bool {
	return a == b && slices.Contains([]Access{Reads, Inserts, Empties, Creates}, a)
}

func (a Access) verb() string {
	switch {
	case a&Empties != 0:
		return "empties"
	case a&(Inserts|Changes|Creates) == 0:
		return "reads"
	case a&Reads != 0:
		return "reads and writes"
	}
	return "writes"
}

// reach names the tables that a use touches. A table that is not there yet goes by its spelling.
// Whatever else the server has against a name or a query is for the step itself to report.
func reach(ctx context.Context, db *postgres.DB, use Use) ([]string, error) {
	var tables []string
	err := db.Rehearse(ctx, func(tx pgx.Tx) (err error) {
		tables, err = reachIn(ctx, tx, use)
		return err
	})
	if err != nil && !IsManifestError(err) {
		return nil, err
	}
	if len(tables) == 0 && use.Table != "" {
		return []string{normalName(use.Table)}, nil
	}
	return tables, nil
}

// IsManifestError reports whether the server objects to a name or to SQL as the manifest has it.
func IsManifestError(err error) bool {
	code := postgres.Code(err)
	return code != "" && slices.Contains([]string{"0A", "22", "3F", "42"}, code[:2])
}

// tablesRead follows relations to their partitions, to the tables that inherit from them, and from a view to what it reads.
var tablesRead = `
	WITH RECURSIVE reached (oid) AS (
		SELECT to_regclass(nullif($1, ''))::oid
		UNION
		SELECT relation FROM pg_catalog.pg_locks WHERE $1 = '' AND pid = pg_backend_pid() AND locktype = 'relation'
		UNION
		SELECT next.oid FROM reached, LATERAL (
			SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = reached.oid
			UNION ALL
			SELECT d.refobjid
			FROM pg_catalog.pg_rewrite r
			JOIN pg_catalog.pg_class v ON v.oid = r.ev_class AND v.relkind = 'v'
			JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
			    AND d.refclassid = 'pg_class'::regclass
			WHERE r.ev_class = reached.oid) next (oid))
	SELECT ` + catalog.QualifiedName("reached.oid") + ` FROM reached
	WHERE EXISTS (SELECT FROM pg_catalog.pg_class known WHERE known.oid = reached.oid AND known.relkind NOT IN ('i', 'I'))`

func reachIn(ctx context.Context, tx pgx.Tx, use Use) ([]string, error) {
	if use.Access != Reads {
		return WithPartitions(ctx, tx, []string{use.Table})
	}
	if use.Query != "" {
		// The server locks what a query reads as it prepares it, and so tells which tables those are.
		if _, err := tx.Conn().PgConn().Prepare(ctx, "", postgres.Expression(use.Query), nil); err != nil {
			return nil, err
		}
	}
	rows, _ := tx.Query(ctx, tablesRead, use.Table)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// normalName is the same for spellings of a name that differ only in quotes, case and spaces.
func normalName(name string) string {
	var normal strings.Builder
	for token := range sqltoken.All(name) {
		if !token.Blank() {
			normal.WriteString(sqltoken.Unquote(token.SQL))
		}
	}
	return normal.String()
}
