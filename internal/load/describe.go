package load

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/read"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/value"
)

// describeTable finds the target, and whether it has any rows.
func (a *attempt) describeTable(ctx context.Context) error {
	return a.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
		if a.table, err = catalog.Describe(ctx, tx, a.Spec.Target.Table); err != nil {
			return err
		}
		if a.table.Kind != catalog.Plain && a.table.Kind != catalog.Partitioned {
			return fault.New(fault.InvalidSpec, "%s is a view or a foreign table; an import writes only tables", a.table.Name)
		}
		err = tx.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM "+a.table.Name+")").Scan(&a.tableIsEmpty)
		if postgres.Code(err) == postgres.InsufficientPrivilege {
			return fault.New(fault.PermissionDenied, "%v: an import reads its table even to insert, so GRANT SELECT ON %s", postgres.Explain(err), a.table.Name)
		}
		return err
	})
}

// describeWork binds the manifest to the table and the files' headers.
func (a *attempt) describeWork(ctx context.Context) error {
	spec := a.Spec.WithBuiltIns()
	files, err := read.Describe(ctx, a.files, mapping.Expected(spec.ImportWork, a.table))
	if err != nil {
		return err
	}
	if len(files.Fields) == 0 && spec.MissingRows == nil && spec.Source.Expect == nil {
		// A format without a header has no fields when it has no records.
		a.course.finished = &v1alpha1.Outcome{Reason: v1alpha1.ReasonApplied, Message: summary(v1alpha1.Rows{}), Rows: &v1alpha1.Rows{}}
		return nil
	}
	shaper, err := shape.New(ctx, a.DB, spec.ImportWork, files.Fields)
	if err != nil {
		return files.Conceal(err)
	}
	fields := mapping.Source{
		Fields: shaper.Fields, Used: shaper.Used, Partial: files.Partial,
		Options: value.OptionsOf(spec.Source.Reading),
	}
	err = a.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
		if fields.Options.TimeZone, err = value.LoadZone(ctx, tx, spec.Source.TimeZone, a.DB.TimeZone); err != nil {
			return err
		}
		if a.plan, err = mapping.New(ctx, tx, spec, a.table, fields); err != nil {
			return files.Conceal(err)
		}
		a.triggers, err = bypass.Plan(ctx, tx, a.table, spec.Target.DisableTriggers)
		return err
	})
	if err != nil {
		return err
	}
	checker := check.New(a.plan, len(a.files))
	checker.Unjudged, checker.Digests = a.Unjudged, !a.tableIsEmpty
	if a.plan.Holds() && a.Claim != nil {
		if checker.Decisions, err = a.Claim.Decisions(ctx); err != nil {
			return err
		}
	}
	a.reader = &read.Reader{DB: a.DB, Files: files, Shaper: shaper, Checker: checker, Progress: a.Progress, Scratch: a.Scratch}
	if files.Corrected && a.past.Last != nil {
		a.reader.Recall(a.past.Last.Report.Inferred)
	}
	return evaluate.Try(ctx, a.DB, a.plan)
}
