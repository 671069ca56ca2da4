package object

import (
	"cmp"
	"encoding/binary"
	"math"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// gathered is one object's records.
type gathered struct {
	id uint64
	// data has, for each piece, its member's number and then its records.
	data               []byte
	isOrphan, tooLarge bool
	// ownRecords counts those of the import's own source, even past the limit.
	ownRecords int
}

// each visits the encoded records.
func (g gathered) each(visit func(member int, encoded []byte)) {
	for data := g.data; len(data) > 0; {
		member := int(data[0])
		var piece, encoded []byte
		for piece, data = row.CutField(data[1:]); len(piece) > 0; {
			encoded, piece = row.CutField(piece)
			visit(member, encoded)
		}
	}
}

// objects reads the objects in the order of their first records.
type objects struct {
	sources []gatheredSource
	cursors []*spool.Cursor
	more    []bool
}

func (g *gatherer) read() *objects {
	o := &objects{sources: g.sources}
	for _, s := range g.sources {
		cursor := s.pieces.Read()
		o.cursors = append(o.cursors, cursor)
		o.more = append(o.more, cursor.Next())
	}
	return o
}

// next appends the next object's records to buffer. It leaves out what is past the limit.
func (o *objects) next(buffer []byte) (g gathered, found bool) {
	start := len(buffer)
	g.id, found = o.visitNext(func(member int, piece []byte) {
		for rest := piece; member == 0 && len(rest) > 0; g.ownRecords++ {
			_, rest = row.CutField(rest)
		}
		g.tooLarge = g.tooLarge || len(buffer)-start+len(piece) > mostBytes
		if !g.tooLarge || len(buffer) == start {
			buffer = row.AppendField(append(buffer, byte(member)), piece)
		}
	})
	g.data = buffer
	g.isOrphan = g.id >= orphans
	return g, found
}

// visitNext visits all the pieces of the next object.
func (o *objects) visitNext(visit func(member int, piece []byte)) (id uint64, found bool) {
	id = math.MaxUint64
	for i, cursor := range o.cursors {
		if o.more[i] {
			id = min(id, binary.BigEndian.Uint64(cursor.Key))
		}
	}
	for i, cursor := range o.cursors {
		for ; o.more[i] && binary.BigEndian.Uint64(cursor.Key) == id; o.more[i] = cursor.Next() {
			visit(o.sources[i].member, cursor.Value)
		}
	}
	return id, id != math.MaxUint64
}

func (o *objects) err() (err error) {
	for _, cursor := range o.cursors {
		err = cmp.Or(err, cursor.Err())
	}
	return err
}
