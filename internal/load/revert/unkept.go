package revert

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/effects"
)

// This file names what triggers may have left otherwise than it was.

// suspects has, for each table whose rows a trigger may have updated or deleted, words for one such trigger.
type suspects map[string]string

// suspect notes what these triggers of a table may change.
func (f *firing) suspect(ctx context.Context, tx pgx.Tx, t *table, fired effects.Effects) error {
	f.suspects = suspects{}
	for _, trigger := range fired {
		culprit := fmt.Sprintf("Trigger %s of %s", trigger.Name, t.Table)
		if trigger.Opaque {
			f.doubts = append(f.doubts, culprit+" runs code that cannot be read, and may have written any table.")
			continue
		}
		changed, err := oldrows.TablesNamed(ctx, tx, trigger.Changes)
		if err != nil {
			return err
		}
		for _, name := range changed {
			f.suspects[name] = culprit
		}
	}
	return nil
}

// noteFired takes note of triggers that have been treated in this way.
func (r *Run) noteFired(f *firing) {
	r.doubt(f.doubts)
	maps.Copy(r.suspects, f.suspects)
}

// suspectParents notes the tables of rows that a trigger wrote during the run, and that do not get their old values.
func (r *Run) suspectParents(rows []*change) {
	for _, c := range rows {
		if r.suspects[c.table.Table] == "" {
			r.suspects[c.table.Table] = "A trigger"
		}
	}
}

// clearSuspects runs the deferred triggers, and then names each suspect table that does not have its checksum from before the run.
func (r *Run) clearSuspects(ctx context.Context) error {
	if _, err := r.tx.Exec(ctx, bypass.SettleDeferred); err != nil {
		return fmt.Errorf("a deferred trigger refuses the tables as the undo would leave them: %w", postgres.Explain(err))
	}
	for _, name := range slices.Sorted(maps.Keys(r.suspects)) {
		why := "of which the run took no checksum"
		if before, isKnown := r.checksums[name]; isKnown {
			same, err := before.HasItsChecksum(ctx, r.tx)
			if err != nil {
				return err
			}
			if same {
				continue
			}
			why = "which is not as it was before the run"
		}
		r.doubt([]string{fmt.Sprintf("%s may have changed rows of %s, %s.", r.suspects[name], name, why)})
	}
	return nil
}
