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

// This file names what triggers and other effects may have left otherwise than it was.

// suspects has, for each table that an effect may have changed, words for one such effect.
type suspects map[string]string

// suspect notes what these effects of a table may change.
func (f *firing) suspect(ctx context.Context, tx pgx.Tx, t *table, fired effects.Effects) error {
	f.suspects = suspects{}
	for _, effect := range fired {
		culprit := effect.Culprit(t.Table)
		if effect.Opaque {
			f.doubts = append(f.doubts, culprit+" runs code that cannot be read, and may have written any table.")
			continue
		}
		changed, err := oldrows.ChangedBy(ctx, tx, effect)
		if err != nil {
			return err
		}
		for _, name := range changed {
			f.suspects[name] = culprit
		}
	}
	return nil
}

// suspectsOfRun returns what the run's expressions may have changed. Those of the undo may be others, as the policies of another role are.
func (r *Run) suspectsOfRun() suspects {
	all := suspects{}
	for name, before := range r.checksums {
		if before.Culprit != "" {
			all[name] = before.Culprit
		}
	}
	return all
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

// clearSuspects runs the deferred triggers, and then names each suspect table, unless the undo
// found it as the run left it, and leaves it as the run found it.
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
			switch {
			case !same:
				why = "which is not as it was before the run"
			case !r.untouched[name]:
				why = "which others may have written since the run"
			default:
				continue
			}
		}
		r.doubt([]string{fmt.Sprintf("%s may have changed rows of %s, %s.", r.suspects[name], name, why)})
	}
	return nil
}
