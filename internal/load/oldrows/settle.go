package oldrows

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// A page of old rows is written before they change. This file adds what has become of them.

// fate is one row's element in each of a page's arrays, in binary.
type fate struct {
	at spot
	// moved says that a statement has told where it put the row.
	moved                bool
	key, digest, objects []byte
}

// spot is a Place in binary: the table's four bytes, and the tid's six.
type spot [10]byte

func spotOf(table, tid []byte) (s spot) {
	copy(s[:4], table)
	copy(s[4:], tid)
	return s
}

func (p Place) spot() (s spot) {
	binary.BigEndian.PutUint32(s[:], p.Table)
	binary.BigEndian.PutUint32(s[4:], p.TID.BlockNumber)
	binary.BigEndian.PutUint16(s[8:], p.TID.OffsetNumber)
	return s
}

// flag is true, or NULL.
func flag(isSet bool) []byte {
	if isSet {
		return []byte{1}
	}
	return nil
}

var (
	oids    = bulk.Fixed{Element: pgtype.OIDOID, Array: pgtype.OIDArrayOID}
	tids    = bulk.Fixed{Element: pgtype.TIDOID, Array: pgtype.TIDArrayOID}
	bigints = bulk.Fixed{Element: pgtype.Int8OID, Array: pgtype.Int8ArrayOID}
	bools   = bulk.Fixed{Element: pgtype.BoolOID, Array: pgtype.BoolArrayOID}
)

// Moved says where an update has stored a watched row.
func (w *Write) Moved(from, to Place) { w.moves[from.spot()] = to.spot() }

func (w *Write) settle(ctx context.Context, watched watched, page int64) error {
	fates, err := w.reported(ctx, page)
	if err != nil {
		return err
	}
	if err := w.follow(ctx, watched, fates); err != nil {
		return err
	}
	u := bulk.New(len(fates))
	sql := "UPDATE longshore.old_rows SET write = %d, tables = %s, tids = %s, keys = %s, digests = %s, objects = %s " +
		"WHERE (run_id, id) = (%d, %d)"
	objects := "NULL"
	if len(w.Members) > 0 {
		objects = u.Array("objects", bulk.Text, func(i int) []byte { return fates[i].objects })
	}
	_, err = u.Exec(ctx, w.tx, fmt.Sprintf(sql, w.pages[0],
		u.Array("tables", oids, func(i int) []byte { return fates[i].at[:4] }),
		u.Array("tids", tids, func(i int) []byte { return fates[i].at[4:] }),
		u.Array("keys", bulk.Text, func(i int) []byte { return fates[i].key }),
		u.Array("digests", bigints, func(i int) []byte { return fates[i].digest }),
		objects, w.Run, page))
	return err
}

// reported returns a page's rows as they were watched, or else as they have been reported since.
func (w *Write) reported(ctx context.Context, page int64) ([]fate, error) {
	read, err := postgres.ExecAll(ctx, w.tx, postgres.Statement{Format: pgx.BinaryFormatCode, SQL: fmt.Sprintf(
		"SELECT tables, tids, keys, objects FROM longshore.old_rows WHERE (run_id, id) = (%d, %d)", w.Run, page)})
	if err != nil {
		return nil, err
	}
	arrays := read[0].First
	tables, tids, keys, objects := bulk.Elements(arrays[0]), bulk.Elements(arrays[1]), bulk.Elements(arrays[2]), bulk.Elements(arrays[3])
	fates := make([]fate, len(tables))
	for i := range fates {
		f := &fates[i]
		was := spotOf(tables[i], tids[i])
		if f.at, f.moved = w.moves[was]; !f.moved {
			f.at = was
		}
		if keys != nil {
			f.key = keys[i]
		}
		if objects != nil {
			f.objects = objects[i]
		}
	}
	return fates, nil
}

// follow looks up what each row is now.
func (w *Write) follow(ctx context.Context, watched watched, fates []fate) error {
	byKey := partitionedKey(watched.shape.Stored)
	if slices.ContainsFunc(byKey, func(c *catalog.Column) bool { return slices.Contains(watched.sets, c.Name) }) {
		byKey = nil
	}
	// A deferred trigger is yet to write these parents, so they count even if they are unchanged.
	awaitsTrigger := watched.shape.ByTrigger && w.DefersWrites && w.Members.has(watched.shape.Stored)
	u := bulk.New(len(fates))
	was := fmt.Sprintf("SELECT %s AS rel, %s AS tid, %s AS key, %s IS TRUE AS moved",
		u.Column("rel", oids, func(i int) []byte { return fates[i].at[:4] }),
		u.Column("tid", tids, func(i int) []byte { return fates[i].at[4:] }),
		u.Column("key", bulk.Text, func(i int) []byte { return fates[i].key }),
		u.Column("moved", bools, func(i int) []byte { return flag(fates[i].moved || awaitsTrigger) }))
	query := u.Statement(fmt.Sprintf(`
		SELECT _u._i, coalesce(now.rel, 0), coalesce(now.tid, was.tid), now.key,
		       CASE WHEN was.moved OR now.rel <> was.rel OR now.tid <> was.tid THEN now.digest END, now.objects
		FROM %s, LATERAL (%s) was LEFT JOIN LATERAL (%s) now ON true`, u.From(), was, latest(watched.shape, byKey)))
	query.Format = pgx.BinaryFormatCode
	query.KeepsAll = true
	found, err := postgres.ExecAll(ctx, w.tx, query)
	if err != nil {
		return err
	}
	for _, now := range found[0].All {
		f := &fates[binary.BigEndian.Uint32(now[0])]
		f.at = spotOf(now[1], now[2])
		f.key = now[3]
		f.digest = now[4]
		if objects := now[5]; !bytes.Equal(objects, f.objects) {
			f.objects = slices.Concat(f.objects, []byte(" "), objects)
		}
	}
	return nil
}

// latest is a query for the place, key, digest and objects of the row that was at was.rel, was.tid. It finds none for a deleted row.
func latest(shape Shape, byKey []*catalog.Column) string {
	values := "SELECT _t.tableoid AS rel, _t.ctid AS tid, " + shape.KeyText() + " AS key, " + shape.Digest() + " AS digest, " +
		shape.objects + " AS objects FROM "
	query := values + shape.At("was.rel", "was.tid") + " UNION ALL " + values
	if byKey == nil {
		return query + shape.Successor("was.rel", "was.tid", "true") + " LIMIT 1"
	}
	return query + shape.Successor("was.rel", "was.tid", "was.moved OR has_table_privilege(was.rel, 'SELECT')") +
		" UNION ALL " + values + shape.Stored.Only() + " _t WHERE NOT has_table_privilege(was.rel, 'SELECT') AND " +
		hasKey(byKey, "was.key") + " LIMIT 1"
}
