package lookup

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/load/row"
)

// families lists the types whose values have the same key in Go exactly when the server finds them equal.
// Types of one family can be compared with each other. A test holds each of them to the server.
var families = [][]uint32{
	{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID},
	{pgtype.TextOID, pgtype.VarcharOID},
	{pgtype.BPCharOID},
	{pgtype.NumericOID},
	{pgtype.BoolOID},
	{pgtype.UUIDOID},
	{pgtype.DateOID},
	{pgtype.TimestampOID},
	{pgtype.TimestamptzOID},
}

// comparesInGo reports whether Go can tell which stored values equal a probe's. If not, only the server can.
func (q *Query) comparesInGo() bool {
	for _, match := range q.Match {
		stored, sought := match.Column.Type, match.Type
		listed := slices.ContainsFunc(families, func(family []uint32) bool {
			return slices.Contains(family, stored.OID) && slices.Contains(family, sought.OID)
		})
		if !listed || stored.Folded || sought.Folded {
			return false
		}
	}
	return true
}

// identity gives two probes the same bytes only if they are sure to get the same answer.
type identity func(*Probe) []byte

func (q *Query) identity() identity {
	if q.comparesInGo() {
		return func(probe *Probe) []byte { return probe.Key }
	}
	return func(probe *Probe) []byte {
		var exact []byte
		for _, v := range probe.Values {
			exact = row.AppendField(exact, v)
		}
		return exact
	}
}

// distinct returns the first probe of each identity, as a list and by identity.
func (of identity) distinct(probes []*Probe) (list []*Probe, first map[string]*Probe) {
	first = map[string]*Probe{}
	for _, probe := range probes {
		if id := of(probe); first[string(id)] == nil {
			first[string(id)] = probe
			list = append(list, probe)
		}
	}
	return list, first
}
