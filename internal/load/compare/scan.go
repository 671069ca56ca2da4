package compare

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/spool"
)

// A scan keeps, under each stored row's key, the digest of its compared values.
// Where it matters, a byte for whether missingRows could remove the row follows, and a Stored.
const digestSize = 16

// pagesPerThread is the least of a table that is worth a scan of its own.
const pagesPerThread = 2048

// Stored is one version of a stored row: its tableoid, ctid and xmin, in binary.
type Stored []byte

// Table is the row's tableoid.
func (s Stored) Table() []byte { return s[:4] }

// TID is the row's ctid.
func (s Stored) TID() []byte { return s[4:10] }

// XID is the row's xmin.
func (s Stored) XID() []byte { return s[10:14] }

func (s Stored) place() string {
	return fmt.Sprintf("%d %s", binary.BigEndian.Uint32(s), s.at())
}

func (s Stored) at() []byte {
	return fmt.Appendf(nil, "(%d,%d)", binary.BigEndian.Uint32(s[4:]), binary.BigEndian.Uint16(s[8:]))
}

// scan sorts the table's rows by key. The threads take a range of pages each,
// so a row that is updated meanwhile may be seen twice or not at all; both only
// send its source row to the server to be judged. With no index to judge it by, one thread scans.
func (c *Comparison) scan(ctx context.Context, stored *spool.Sorter) error {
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
	if !c.Plan.KeyIsIndexed {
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
		group.Go(func() error { return c.scanPart(ctx, where, stored.Writer()) })
	}
	return group.Wait()
}

// scanColumns are the key, the compared columns, and for missingRows what identifies a removable row.
func (c *Comparison) scanColumns() (columns []string, compared int) {
	for _, slot := range c.Plan.Key {
		columns = append(columns, slot.Stored())
	}
	for _, slot := range c.Plan.Columns {
		if slot.Compared() {
			columns, compared = append(columns, slot.Stored()), compared+1
		}
	}
	if c.Removes {
		removable := c.Plan.Missing.Covers
		if c.Since != "" {
			removable += fmt.Sprintf(" AND age(xmin) NOT BETWEEN 0 AND age(%s::xid8::xid)", postgres.Literal(c.Since))
		}
		columns = append(columns, "("+removable+") IS TRUE", "tableoid", "ctid", "xmin")
	} else if !c.Plan.KeyIsIndexed {
		columns = append(columns, "false", "tableoid", "ctid", "xmin")
	}
	return columns, compared
}

func (c *Comparison) scanPart(ctx context.Context, where string, out *spool.Writer) error {
	columns, compared := c.scanColumns()
	sql := fmt.Sprintf("SELECT %s FROM %s AS old WHERE %s", strings.Join(columns, ", "), c.Plan.Table.Name, where)
	var key, fields, kept []byte
	err := c.DB.Query(ctx, postgres.Statement{SQL: sql, Format: pgx.BinaryFormatCode}, func(values [][]byte) error {
		key = c.Plan.AppendKey(key[:0], func(i int, _ *mapping.Slot) []byte { return values[i] })
		fields, values = fields[:0], values[len(c.Plan.Key):]
		for _, v := range values[:compared] {
			fields = row.AppendField(fields, v)
		}
		kept = check.AppendDigest(kept[:0], fields)
		for _, v := range values[compared:] {
			kept = append(kept, v...)
		}
		return out.Add(key, kept)
	})
	if err != nil {
		return err
	}
	return out.Close()
}
