package step

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/step/currency"
)

// Truncate runs a truncate step. Ask Applied first.
func Truncate(ctx context.Context, r Request) (v1alpha1.Outcome, error) {
	lastRan, err := r.lastRan(ctx)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	listed := r.Step.Truncate.Tables
	return r.once(ctx, "truncated "+brief(listed), func(tx pgx.Tx) error {
		tables, err := describe(ctx, tx, listed)
		if err != nil {
			return err
		}
		emptied, err := WithPartitions(ctx, tx, listed)
		if err != nil {
			return err
		}
		if err := ledger.RefuseSealed(ctx, tx, emptied, r.Occasion, lastRan); err != nil {
			return err
		}
		if err := currency.Forget(ctx, tx, emptied); err != nil {
			return err
		}
		if err := truncate(ctx, tx, tables, emptied); err != nil {
			return err
		}
		return r.noteEmptied(ctx, tx, emptied)
	})
}

func (r Request) lastRan(ctx context.Context) (*time.Time, error) {
	if r.Claim == nil {
		return nil, nil
	}
	past, err := r.Claim.Past(ctx, "", "")
	if past.Last == nil {
		return nil, err
	}
	return past.Last.Finished, err
}

func refuseUnsafe(tables []*catalog.Table, emptied []string) error {
	for _, table := range tables {
		if table.RowSecurity {
			return fault.New(fault.Refused, "%s has row-level security, and TRUNCATE would also remove rows that this role cannot see: connect as a role that sees them all", table.Name)
		}
		for _, key := range table.ReferencedBy {
			if !key.ToHeir && !slices.Contains(emptied, key.Table) {
				return fault.New(fault.Refused, "%s refers to %s, and truncate never cascades: list it in truncate.tables too", key.Table, table.Name)
			}
		}
	}
	return nil
}

func truncate(ctx context.Context, tx pgx.Tx, tables []*catalog.Table, emptied []string) error {
	if err := refuseUnsafe(tables, emptied); err != nil {
		return err
	}
	var targets []string
	for _, table := range tables {
		targets = append(targets, table.Only())
	}
	if _, err := tx.Exec(ctx, "TRUNCATE "+strings.Join(targets, ", ")); err != nil {
		return err
	}
	for _, table := range tables {
		if !table.HasChildren {
			continue
		}
		var inherited bool
		if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+table.Name+`)`).Scan(&inherited); err != nil {
			return err
		}
		if inherited {
			return fault.New(fault.Refused, "tables that inherit from %s hold rows, and truncate never cascades: list them in truncate.tables too", table.Name)
		}
	}
	return nil
}

// noteEmptied lets the imports of these tables run again, even if another step fills them first.
func (r Request) noteEmptied(ctx context.Context, tx pgx.Tx, emptied []string) error {
	loaded, err := ledger.Targets(ctx, tx, emptied)
	if err != nil {
		return err
	}
	tables, err := describe(ctx, tx, loaded)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := r.Claim.NoteEmpty(ctx, tx, table.Name, table.Storage); err != nil {
			return err
		}
	}
	return nil
}
