package write

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/profile"
)

// copyIn inserts a statement's rows with COPY. skipKeyChecks is for rows whose parents are locked.
func (s *sender) copyIn(ctx context.Context, tx pgx.Tx, insert statement, skipKeyChecks bool) error {
	slots, target := insert.target()
	var places []int32
	if s.mayArrange(len(insert.List)) {
		places = s.arranger.arrange(insert.List, axes(insert.Rows))
	}
	s.copier.encode(slots, insert.List)
	data := framed(s.copier.read(places))
	sql := "COPY " + target + " FROM STDIN (FORMAT binary)"
	defer profile.From(ctx).Statement(sql)()
	if skipKeyChecks {
		// No trigger fires, so none can drop a row.
		_, err := tx.Conn().PgConn().CopyFrom(ctx, data, s.Triggers.SkippingKeyChecks(sql))
		return err
	}
	tag, err := tx.Conn().PgConn().CopyFrom(ctx, data, sql)
	if err == nil && tag.RowsAffected() != int64(len(insert.List)) {
		return keptBack()
	}
	return err
}

func (s *sender) mayArrange(rows int) bool {
	return s.phase.parallel && !s.phase.keysAside && s.Strategy.Takes(strategy.Arrange, int64(rows))
}

// framed puts encoded rows between the header and the trailer of COPY's binary format.
func framed(rows io.Reader) io.Reader {
	const header, trailer = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"
	return io.MultiReader(strings.NewReader(header), rows, strings.NewReader(trailer))
}

// copier encodes rows for COPY, and reuses its memory.
type copier struct {
	data []byte
	ends []int
}

func (c *copier) encode(slots []*mapping.Slot, rows []*row.Row) {
	c.data, c.ends = c.data[:0], c.ends[:0]
	for _, r := range rows {
		c.data = binary.BigEndian.AppendUint16(c.data, uint16(len(slots)))
		values := r.Final()
		for _, slot := range slots {
			c.data = bulk.AppendValue(c.data, values[slot.Index])
		}
		c.ends = append(c.ends, len(c.data))
	}
}

// read gives the rows last encoded: each at its place, or in order if there are no places.
func (c *copier) read(places []int32) io.Reader {
	if places == nil {
		return &net.Buffers{c.data}
	}
	pieces, start := make(net.Buffers, len(places)), 0
	for i, end := range c.ends {
		pieces[places[i]], start = c.data[start:end], end
	}
	return &pieces
}
