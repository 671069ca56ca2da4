// Package binding makes all that it takes to check and write one table's rows.
package binding

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/load/write"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
	"longshore.dev/longshore/internal/value"
)

// Request is a manifest, its table, and the fields of its records.
type Request struct {
	// Spec has its built-in values filled in.
	Spec     v1alpha1.Import
	Table    *catalog.Table
	Triggers *bypass.Triggers
	// Source needs no Options.
	Source mapping.Source
	Files  int
	// Reach, if set, takes the place of effects.OfSQL.
	Reach func(ctx context.Context, tx pgx.Tx, sql ...string) (effects.Reach, error)
	// Unjudged is load.Request's.
	Unjudged func(table, what string) bool
}

// Table is a manifest bound to a table.
type Table struct {
	Plan      *mapping.Plan
	Triggers  *bypass.Triggers
	Assembler *assemble.Assembler
	// EarlySQL and LateSQL are the reach of the manifest's SQL.
	EarlySQL, LateSQL effects.Reach
	Object            strategy.Object

	beside strategy.Beside
}

// Bind fails wherever the manifest does not fit the schema. It reads no row.
func Bind(ctx context.Context, db *postgres.DB, request Request) (*Table, error) {
	t := &Table{Triggers: request.Triggers}
	if err := db.Tx(ctx, func(tx pgx.Tx) error { return t.bind(ctx, tx, request, db.TimeZone) }); err != nil {
		return nil, err
	}
	if err := evaluate.Try(ctx, db, t.Plan); err != nil {
		return nil, err
	}
	err := db.Tx(ctx, func(tx pgx.Tx) error {
		return postgres.PrepareAll(ctx, tx, slices.Concat(evaluate.Statements(t.Plan), write.Statements(t.Plan))...)
	})
	if err != nil {
		return nil, fmt.Errorf("preparing the statements for %s: %w", request.Table.Name, err)
	}
	t.Assembler = assemble.New(t.Plan, request.Files)
	t.Assembler.Unjudged = request.Unjudged
	return t, nil
}

func (t *Table) bind(ctx context.Context, tx pgx.Tx, request Request, timeZone string) (err error) {
	spec, fields := request.Spec, request.Source
	if t.Triggers == nil {
		if t.Triggers, err = bypass.Plan(ctx, tx, request.Table, spec.Target.DisableTriggers); err != nil {
			return err
		}
	}
	fields.Options = value.OptionsOf(spec.Source.Reading)
	if fields.Options.TimeZone, err = value.LoadZone(ctx, tx, spec.Source.TimeZone, timeZone); err != nil {
		return err
	}
	if t.Plan, err = mapping.New(ctx, tx, spec, request.Table, t.Triggers.Effects, fields); err != nil {
		return err
	}
	if t.beside, err = readBeside(ctx, tx, t.Plan, t.Triggers.Effects); err != nil {
		return err
	}
	reach := request.Reach
	if reach == nil {
		reach = func(ctx context.Context, tx pgx.Tx, sql ...string) (effects.Reach, error) {
			return effects.OfSQL(ctx, tx, request.Table, t.Triggers.Effects, sql...)
		}
	}
	if t.EarlySQL, err = reach(ctx, tx, t.Plan.SQL(false)...); err != nil {
		return err
	}
	t.LateSQL, err = reach(ctx, tx, t.Plan.SQL(true)...)
	return err
}

// Choose decides how the table's rows are written. The caller knows the facts of the run.
func (t *Table) Choose(facts strategy.Facts, limits strategy.Limits) *strategy.Strategy {
	spec := t.Plan.Spec
	work := t.Plan.Describe()
	work.WriteMode = spec.WriteMode
	work.Threads = int(spec.Threads)
	work.ChunkSize = int(spec.ChunkSize)
	work.RowsPerSecond = int(spec.MaxRowsPerSecond)
	work.EarlySQL = t.EarlySQL
	work.LateSQL = t.LateSQL
	work.Object = t.Object
	work.Beside = t.beside

	facts.StoredRows = t.Plan.Table.EstimatedRows
	facts.RefersToItself = t.Plan.RefersToItself()
	facts.IsPartitioned = t.Plan.Table.Kind == catalog.Partitioned
	facts.IsReferredTo = len(t.Plan.Table.ReferencedBy) > 0
	facts.MaySkipKeyChecks = t.Triggers.CanSkipKeyChecks()
	facts.AltersTriggers = t.Triggers.Serial()
	return strategy.Choose(work, t.Triggers.Effects, facts, limits)
}
