package oldrows

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/effects"
)

// Checksums from the end of a run show whether others have written a table since.
// They are of the tables that the run's effects may change, and of those from which they work the changes out.

// notYet is the checksum of a run that has not ended. No table has it.
const notYet = "not yet"

// SourcesOf returns the full names of the tables and views on whose rows an effect's changes may depend, beside its own table.
func SourcesOf(ctx context.Context, tx pgx.Tx, effect effects.Effect) ([]string, error) {
	if len(effect.Changes) == 0 {
		return nil, nil
	}
	return fullNames(ctx, tx, slices.Concat(effect.Changes, effect.Mentions))
}

// Resume comes before a later attempt writes. It gives up on each table that is not as the last attempt is known to have left it.
func (k *Keeper) Resume(ctx context.Context, tx pgx.Tx) error {
	layouts, err := k.endLayouts(ctx, tx)
	if err != nil {
		return err
	}
	for _, layout := range layouts {
		same, err := layout.HasItsChecksum(ctx, tx)
		if err != nil {
			return err
		}
		if same {
			k.awaitsEnd = true
			continue
		}
		_, err = tx.Exec(ctx, "DELETE FROM longshore.old_rows WHERE run_id = $1 AND layout ? 'atEnd' AND layout ->> 'table' = $2",
			k.Run, layout.Table)
		if err != nil {
			return err
		}
	}
	return nil
}

// KeepEndChecksums comes after an attempt's last write. A nil keeper does nothing.
func (k *Keeper) KeepEndChecksums(ctx context.Context, tx pgx.Tx) error {
	if k == nil || !k.awaitsEnd {
		return nil
	}
	if _, err := tx.Exec(ctx, bypass.SettleDeferred); err != nil {
		return err
	}
	layouts, err := k.endLayouts(ctx, tx)
	if err != nil {
		return err
	}
	for _, layout := range layouts {
		if layout.Checksum, err = layout.checksumNow(ctx, tx); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "UPDATE longshore.old_rows SET layout = $3 WHERE run_id = $1 AND layout ? 'atEnd' AND layout ->> 'table' = $2",
			k.Run, layout.Table, layout)
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) endLayouts(ctx context.Context, tx pgx.Tx) ([]Layout, error) {
	rows, _ := tx.Query(ctx, "SELECT layout FROM longshore.old_rows WHERE run_id = $1 AND layout ? 'atEnd'", k.Run)
	return pgx.CollectRows(rows, pgx.RowTo[Layout])
}
