package evaluate

import (
	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/internal/hashtable"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// mostProven is how many values may pass before they are taken to be too varied to remember.
const mostProven = 1 << 15

// Proven remembers, for one thread, the values that have passed the table's constraints,
// so that the server is asked about each only once. It judges every row again as it is written.
type Proven struct {
	hashes  hashtable.Table[struct{}]
	gaveUp  bool
	scratch []byte
}

// sparing calls ask with the rows that hold some value that has not passed before.
func (p *Proven) sparing(plan *mapping.Plan, expressions []*mapping.Expression, rows []*row.Row, ask func([]*row.Row) error) error {
	if p.gaveUp || len(expressions) == 0 {
		return ask(rows)
	}
	reads := make([][]int, len(expressions))
	for i, e := range expressions {
		for slot := range plan.Slots {
			if e.Reads.Has(slot) {
				reads[i] = append(reads[i], slot)
			}
		}
	}
	doubtful := row.Where(rows, func(r *row.Row) bool {
		for i, slots := range reads {
			if p.hashes.Get(p.hash(i, slots, r)) == nil {
				return true
			}
		}
		return false
	})
	if err := ask(doubtful); err != nil {
		return err
	}
	for _, r := range doubtful {
		// A constraint may have been passed over for what is not known.
		if r.Reasons == nil && r.Unknown == nil {
			for i, slots := range reads {
				p.hashes.Put(p.hash(i, slots, r))
			}
		}
	}
	if p.hashes.Len() > mostProven {
		*p = Proven{gaveUp: true}
	}
	return nil
}

// hash covers all that decides how, and whether, a constraint is worked out for a row.
func (p *Proven) hash(expression int, slots []int, r *row.Row) uint64 {
	p.scratch = row.AppendField(row.AppendField(append(p.scratch[:0], byte(r.Op)), r.Omit), r.Keep)
	for _, slot := range slots {
		p.scratch = row.AppendField(p.scratch, r.Values[slot])
	}
	return xxh3.HashSeed(p.scratch, uint64(expression))
}
