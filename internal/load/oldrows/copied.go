package oldrows

import (
	"context"
	"fmt"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// COPY does not say where it has stored its rows. They are the ones that carry the ID of its savepoint, and are nearly always at the table's end.

const (
	// nearBlocks is how far before the table's old end the search begins, and farBlocks how far it may have to go and still pay.
	nearBlocks = 64
	farBlocks  = 4096
)

// MayCopy reports whether Copy would find the rows at little cost.
func (w *Write) MayCopy() bool {
	_, scattered := w.scattered.Load(w.target.Table.Name)
	return w.target.Table.Kind == catalog.Plain && !scattered
}

// Copy calls copyIn, which must add so many rows to the target and write no others, and records them.
func (w *Write) Copy(ctx context.Context, rows int, copyIn func() error) error {
	shape, err := w.shape(w.target.Table)
	if err != nil {
		return err
	}
	var end int64
	err = w.tx.QueryRow(ctx, "SELECT pg_relation_size($1::oid) / current_setting('block_size')::int", shape.Stored.OID).Scan(&end)
	if err != nil {
		return err
	}
	var writer string
	err = postgres.Savepoint(ctx, w.tx, func() (err error) {
		if writer, err = w.addEmpty(ctx, shape); err != nil {
			return err
		}
		return copyIn()
	})
	if err != nil {
		return err
	}
	below := "true"
	for back := int64(nearBlocks); rows > 0; back *= 4 {
		start := max(0, end-back)
		found, _, err := w.addNew(ctx, shape, fmt.Sprintf(
			"SELECT _t.tableoid, _t.ctid, %s, %s, %s FROM %s _t WHERE _t.ctid >= '(%d,0)' AND %s AND _t.xmin = $4::text::xid",
			shape.KeyText(), shape.Digest(), shape.objects, shape.Stored.Only(), start, below), writer)
		if err != nil {
			return err
		}
		rows -= found
		if back > farBlocks {
			w.scattered.Store(shape.Table, true)
		}
		if start == 0 {
			break
		}
		below = fmt.Sprintf("_t.ctid < '(%d,0)'", start)
	}
	if rows != 0 { // A very old row can carry the same ID. Another attempt has another.
		return &fault.Error{Reason: "RowsUnaccounted", Passing: true, Message: "keepOldValues could not tell the new rows of " + shape.Table}
	}
	return nil
}
