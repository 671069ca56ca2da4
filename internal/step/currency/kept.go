package currency

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// No record has the old values of the numbers that triggers keep, and the triggers need not give them back in an undo.
// So a conversion stores their checksums, and its undo names those that differ.

// keptSQL lists the numbers in the tables $1 that may change: the columns $2, and all of a table
// that loses rows ($3) or has a row trigger before updates. Integers count only if $4.
var keptSQL = `
	SELECT ` + catalog.QualifiedName("c.oid") + `, attname::text
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type ON pg_type.oid = atttypid
	WHERE relname = ANY ($1::text[]::name[]) AND relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't'
	  AND attnum > 0 AND attgenerated = '' AND typcategory = 'N'
	  AND ($4 OR coalesce(nullif(typbasetype, 0), atttypid) <> ALL ('{int2,int4,int8}'::regtype[]))
	  AND (attname = ANY ($2::text[]::name[]) OR relname = ANY ($3::text[]::name[])
	       OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN ` + catalog.Tree("c.oid") + ` AND tgtype & 19 = 19))`

// readKept takes the checksums of the numbers that writing the source may make triggers change.
func readKept(ctx context.Context, tx pgx.Tx, source *record, records []*record) (kept ledger.Kept, _ error) {
	all, err := source.effects(ctx, tx)
	if err != nil {
		return kept, err
	}
	var places []place
	listed, hasCents := listedPlaces(records)
	for _, effect := range all.OfKind(effects.Trigger, effects.DeferredTrigger, effects.StatementTrigger, effects.Rule) {
		if effect.Opaque {
			kept.Opaque = append(kept.Opaque, effect.String())
		}
		tables := append([]string{source.table.BareName}, effect.Changes...)
		rows, _ := tx.Query(ctx, keptSQL, tables, effect.Sets, effect.Deletes, hasCents)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[place])
		if err != nil {
			return kept, err
		}
		places = append(places, found...)
	}
	places = slices.DeleteFunc(places, func(p place) bool { return slices.Contains(listed, p) })
	sums, err := checksums(ctx, tx, places)
	for p, sum := range sums {
		kept.Checksums = append(kept.Checksums, ledger.Checksum{Table: p.Table, Column: p.Column, Sum: sum})
	}
	return kept, err
}

// noteKept adds to each record the checksums that it lacks. Call it before writing.
func noteKept(ctx context.Context, tx pgx.Tx, records []*record) error {
	for _, r := range records {
		now, err := readKept(ctx, tx, r, records)
		if err != nil {
			return err
		}
		r.Kept.Opaque = ledger.Union(r.Kept.Opaque, now.Opaque)
		for _, checksum := range now.Checksums {
			isSame := func(other ledger.Checksum) bool { return placeOf(other) == placeOf(checksum) }
			if !slices.ContainsFunc(r.Kept.Checksums, isSame) {
				r.Kept.Checksums = append(r.Kept.Checksums, checksum)
			}
		}
		if err := r.SaveLayout(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// dropUnchanged forgets the checksums of the numbers that the writes have left alone. The application is free to change those.
func dropUnchanged(ctx context.Context, tx pgx.Tx, records []*record) error {
	for _, r := range records {
		var places []place
		for _, checksum := range r.Kept.Checksums {
			places = append(places, placeOf(checksum))
		}
		now, err := checksums(ctx, tx, places)
		if err != nil {
			return err
		}
		r.Kept.Checksums = slices.DeleteFunc(r.Kept.Checksums, func(before ledger.Checksum) bool {
			return before.Sum != unreadable && before.Sum == now[placeOf(before)]
		})
		if err := r.SaveLayout(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func placeOf(checksum ledger.Checksum) place { return place{checksum.Table, checksum.Column} }

// doubt words what is left in Kept after an undo.
func (r *record) doubt() string {
	columns := map[string]bool{}
	for _, checksum := range r.Kept.Checksums {
		columns[checksum.Table+"."+checksum.Column] = true
	}
	var sentences []string
	if len(columns) > 0 {
		sentences = append(sentences, fmt.Sprintf("Check these amounts, which triggers of %s keep and which may not be as they were: %s.",
			r.table.Name, strings.Join(slices.Sorted(maps.Keys(columns)), ", ")))
	}
	for _, effect := range r.Kept.Opaque {
		sentences = append(sentences, fmt.Sprintf("The %s of %s runs code that cannot be read, and may have changed any amount.",
			effect, r.table.Name))
	}
	return strings.Join(sentences, " ")
}
