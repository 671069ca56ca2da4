package compare

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sieve"
	"longshore.dev/longshore/internal/load/work"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Stored is what a scan has read of the table's rows. The zero value is from before the scan.
type Stored struct {
	rows *sieve.Sieve
	// covered counts the rows that missingRows could remove.
	covered atomic.Int64
}

// Close frees the scratch space, and forgets the scan.
func (s *Stored) Close() {
	s.rows.Close()
	*s = Stored{}
}

// scanner reads the whole table.
type scanner struct{ Input }

// pagesPerThread is the least of a table that is worth a scan of its own.
const pagesPerThread = 2048

// scanned is what a scan keeps of a stored row: the digest of its compared values and, where they may matter,
// its standing, its tableoid, ctid and xmin in binary, and its key's values.
type scanned []byte

const (
	standingAt  = work.DigestSize
	placeAt     = standingAt + 2
	keyValuesAt = placeAt + 14
)

func (s scanned) digest() [work.DigestSize]byte { return [work.DigestSize]byte(s) }

// matchable reports whether a key can match the row, and removable whether missingRows could remove it.
func (s scanned) matchable() bool { return len(s) == standingAt || s[standingAt] == 1 }
func (s scanned) removable() bool { return len(s) > standingAt && s[standingAt+1] == 1 }

// place is as rowsql.Place has it.
func (s scanned) place() []byte {
	number := binary.BigEndian
	at := s[placeAt:]
	return fmt.Appendf(nil, "%d (%d,%d) %d", number.Uint32(at), number.Uint32(at[4:]), number.Uint16(at[8:]), number.Uint32(at[10:]))
}

func (s scanned) keyValues() []byte { return s[keyValuesAt:] }

// scan reads the table's rows into Stored. The threads take a range of pages each,
// so a row that is updated meanwhile may be seen twice or not at all; both only
// send its source row to the server to be judged. With no index to judge it by, one thread scans.
func (c scanner) scan(ctx context.Context, into *sieve.Sieve) error {
	c.Stored.rows = into
	var pages int64
	err := c.DB.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT coalesce(max(pg_relation_size(relation)), 0) / current_setting('block_size')::int
			FROM (`+catalog.Tree("$1::oid")+`) AS tree (relation)`, c.Plan.Table.OID).Scan(&pages)
	})
	if err != nil {
		return err
	}
	parts := min(int64(c.Plan.Spec.Threads), pages/pagesPerThread+1)
	if !c.Plan.Key.Indexed {
		parts = 1
	}
	group, ctx := errgroup.WithContext(ctx)
	for part := range parts {
		where := "true"
		if part > 0 {
			where = fmt.Sprintf("ctid >= '(%d,0)'", pages*part/parts)
		}
		if part < parts-1 {
			where += fmt.Sprintf(" AND ctid < '(%d,0)'", pages*(part+1)/parts)
		}
		out := into.Writer()
		group.Go(func() error { return c.scanPart(ctx, where, out) })
	}
	return group.Wait()
}

// scanColumns are the key, the compared columns, and where they may matter, the row's standing and place.
func (c scanner) scanColumns() (columns []string, compared int) {
	key := &c.Plan.Key
	for _, slot := range key.Slots {
		columns = append(columns, slot.Stored())
	}
	for _, slot := range c.Plan.Columns {
		if slot.Compared() {
			columns = append(columns, slot.Stored())
			compared++
		}
	}
	if !c.scansForMissing() && key.Indexed && key.Judged() && key.Where == "" {
		return columns, compared
	}
	removable := "false"
	if c.scansForMissing() {
		removable = c.removable()
	}
	matchable := postgres.Expression(cmp.Or(key.Where, "true"))
	return append(columns, matchable+" IS TRUE", "("+removable+") IS TRUE", "tableoid", "ctid", "xmin"), compared
}

func (c scanner) scanPart(ctx context.Context, where string, out *sieve.Writer) error {
	defer out.Close()
	columns, compared := c.scanColumns()
	sql := fmt.Sprintf("SELECT %s FROM %s AS old WHERE %s", strings.Join(columns, ", "), c.Plan.Table.Name, where)
	keySize := len(c.Plan.Key.Slots)
	var key, fields, kept []byte
	var covered int64
	err := c.DB.Query(ctx, postgres.Statement{SQL: sql, Format: pgx.BinaryFormatCode}, func(values [][]byte) error {
		key = c.Plan.Key.Append(key[:0], func(i int, _ *mapping.Slot) []byte { return values[i] })
		fields = fields[:0]
		for _, v := range values[keySize : keySize+compared] {
			fields = row.AppendField(fields, v)
		}
		kept = assemble.AppendDigest(kept[:0], fields)
		if standing := values[keySize+compared:]; len(standing) > 0 {
			for _, v := range standing {
				kept = append(kept, v...)
			}
			for _, v := range values[:keySize] {
				kept = row.AppendField(kept, v)
			}
		}
		if scanned(kept).removable() {
			covered++
		}
		return out.Add(key, kept)
	})
	c.Stored.covered.Add(covered)
	return err
}
