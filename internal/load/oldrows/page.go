package oldrows

import (
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Place is where a row is stored.
type Place struct {
	Table uint32
	TID   pgtype.TID
}

// ParsePlace reads a tableoid and a ctid as the server writes them.
func ParsePlace(table, tid string) Place {
	number := func(text string) uint64 {
		n, _ := strconv.ParseUint(text, 10, 32)
		return n
	}
	block, offset, _ := strings.Cut(strings.Trim(tid, "()"), ",")
	return Place{uint32(number(table)), pgtype.TID{BlockNumber: uint32(number(block)), OffsetNumber: uint16(number(offset)), Valid: true}}
}

// PlaceOf is ParsePlace for binary results.
func PlaceOf(table, tid []byte) Place {
	number := binary.BigEndian
	return Place{number.Uint32(table), pgtype.TID{BlockNumber: number.Uint32(tid), OffsetNumber: number.Uint16(tid[4:]), Valid: true}}
}

// Row is what a write did to one row.
type Row struct {
	// Old is its Image before, and empty for a new row.
	Old string
	// Objects has a hash for each business object that it was part of, before or afterwards.
	Objects []string
	// Deleted says that it has none of the rest, which is as the write left it.
	Deleted bool
	At      Place
	// Key may be nil for a row that has kept its key.
	Key    *string
	Digest int64
}

// Page is some rows of one table.
type Page struct {
	// Write is the same for pages that were written together.
	Write int64
	// Layout is JSON.
	Layout string
	Rows   []Row
}

// Layouts returns those of a run's pages, as JSON, and how many rows were stored elsewhere.
func Layouts(ctx context.Context, tx pgx.Tx, run int64) (layouts []string, elsewhere int64, err error) {
	err = tx.QueryRow(ctx, `
		SELECT array_agg(DISTINCT layout::text), coalesce(sum((layout ->> 'elsewhere')::int), 0) FROM longshore.old_rows WHERE run_id = $1`,
		run).Scan(&layouts, &elsewhere)
	return layouts, elsewhere, err
}

// EachPage hands over a run's pages: first those of the write that ended last, and those of one write in their order.
func EachPage(ctx context.Context, tx pgx.Tx, run int64, each func(Page) error) error {
	_, err := tx.Exec(ctx, `
		DECLARE old_rows NO SCROLL CURSOR FOR
		SELECT coalesce(write, id), layout::text, old, tables, tids, keys, digests, objects FROM longshore.old_rows
		WHERE run_id = `+strconv.FormatInt(run, 10)+` AND NOT layout ? 'checksum'
		ORDER BY max(id) OVER (PARTITION BY coalesce(write, id)) DESC, id`)
	for err == nil {
		rows, _ := tx.Query(ctx, "FETCH old_rows")
		var pages []Page
		if pages, err = pgx.CollectRows(rows, scanPage); err != nil {
			return err
		}
		if len(pages) == 0 {
			_, err = tx.Exec(ctx, "CLOSE old_rows")
			return err
		}
		err = each(pages[0])
	}
	return err
}

func scanPage(stored pgx.CollectableRow) (page Page, err error) {
	var old []string
	var tables []uint32
	var tids []pgtype.TID
	var keys, objects []*string
	var digests []*int64
	if err := stored.Scan(&page.Write, &page.Layout, &old, &tables, &tids, &keys, &digests, &objects); err != nil {
		return page, err
	}
	for i, table := range tables {
		r := Row{Deleted: table == 0, At: Place{table, tids[i]}, Key: keys[i]}
		if old != nil {
			r.Old = old[i]
		}
		if objects != nil && objects[i] != nil {
			r.Objects = strings.Fields(*objects[i])
		}
		if digests[i] != nil {
			r.Digest = *digests[i]
		} else if !r.Deleted {
			continue
		}
		page.Rows = append(page.Rows, r)
	}
	return page, nil
}

// Counts is how many rows of a table a run has written.
type Counts struct {
	Table                      string
	Inserted, Updated, Deleted int64
}

// Count returns the counts of each table, as tx sees them. A row that was written twice counts twice.
func Count(ctx context.Context, tx pgx.Tx, run int64) ([]Counts, error) {
	rows, _ := tx.Query(ctx, `
		SELECT layout ->> 'table', count(*) FILTER (WHERE old IS NULL), count(digest) FILTER (WHERE old IS NOT NULL),
		       count(*) FILTER (WHERE rel = 0)
		FROM longshore.old_rows, unnest(tables, digests) written(rel, digest)
		WHERE run_id = $1 AND (rel = 0 OR digest IS NOT NULL) AND NOT layout ? 'byTrigger' GROUP BY 1 ORDER BY 1`, run)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Counts])
}
