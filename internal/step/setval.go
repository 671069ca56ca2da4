package step

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// No rollback undoes setval. A script that empties a table and rewinds its sequence would, as a
// trial or if it failed, leave the rows in place and the sequence about to repeat their ids.

// sequencesPerRead bounds the locks that are held at once.
const sequencesPerRead = 500

// position is where a sequence stands. ALTER SEQUENCE, which a rollback does undo, gives it another file.
type position struct {
	name     string
	file     uint32
	last     int64
	drawn    bool
	descends bool
}

// positionsAtRisk returns nothing unless the script, or any stored function, calls setval:
// another function or a trigger may lead there.
func positionsAtRisk(ctx context.Context, db *postgres.DB, script string) ([]position, error) {
	var calls bool
	err := db.Rehearse(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT $1 ~* '\msetval\M' OR EXISTS (
				SELECT FROM pg_catalog.pg_proc WHERE prosrc ~* '\msetval\M' OR prosqlbody::text LIKE ANY (ARRAY(
					SELECT '%:funcid ' || oid || ' %' FROM pg_catalog.pg_proc WHERE proname = 'setval')))`, script).Scan(&calls)
	})
	if err != nil || !calls {
		return nil, err
	}
	return positions(ctx, db)
}

func positions(ctx context.Context, db *postgres.DB) (all []position, err error) {
	err = db.Tx(ctx, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `
			SELECT `+catalog.QualifiedName("c.oid")+`, relfilenode, seqincrement < 0
			FROM pg_catalog.pg_sequence JOIN pg_catalog.pg_class c ON c.oid = seqrelid
			WHERE NOT seqcycle AND relpersistence <> 't' AND has_schema_privilege(relnamespace, 'USAGE')
			  AND has_sequence_privilege(seqrelid, 'SELECT') AND has_sequence_privilege(seqrelid, 'UPDATE')`)
		all, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (p position, err error) {
			err = row.Scan(&p.name, &p.file, &p.descends)
			return p, err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(all, sequencesPerRead) {
		var batch pgx.Batch
		for i := range some {
			batch.Queue("SELECT last_value, is_called FROM " + some[i].name).QueryRow(func(row pgx.Row) error {
				return row.Scan(&some[i].last, &some[i].drawn)
			})
		}
		if err := db.Rehearse(ctx, func(tx pgx.Tx) error { return tx.SendBatch(ctx, &batch).Close() }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// restorePositions moves forward again each sequence that has fallen behind its earlier position.
func restorePositions(ctx context.Context, db *postgres.DB, earlier []position) error {
	if len(earlier) == 0 {
		return nil
	}
	byFile := map[uint32]position{}
	for _, was := range earlier {
		byFile[was.file] = was
	}
	current, err := positions(ctx, db)
	if err != nil {
		return fmt.Errorf("looking for sequences that the SQL has moved back: %w", err)
	}
	for _, now := range current {
		was, known := byFile[now.file]
		if !known || !now.behind(was) {
			continue
		}
		if err := db.Tx(ctx, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `SELECT setval($1::text::regclass, $2, $3)`, now.name, was.last, was.drawn)
			return err
		}); err != nil {
			return fmt.Errorf("moving sequence %s forward again: %w", now.name, err)
		}
	}
	return nil
}

func (p position) behind(other position) bool {
	if p.last == other.last {
		return other.drawn && !p.drawn
	}
	return (p.last < other.last) != p.descends
}
