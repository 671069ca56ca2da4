package row

// Cyclic is the least Depth of rows that no order can put after all that they need.
// From here on, an even depth is that of one cycle, and an odd one that of the rows of a pass behind some cycle.
const Cyclic = 1 << 31

// CycleStep is from the depth of a cycle to that of the next one in the same pass.
const CycleStep = 2

// KnotDepths hands out the depths from Cyclic on.
type KnotDepths struct {
	last    uint32
	turn    uint64
	started bool
}

// Next returns the depth for a cycle, or for a row behind one. Those of one turn are alike, and need none of each other's rows.
func (d *KnotDepths) Next(turn uint64, isCycle bool) uint32 {
	switch {
	case !d.started || turn != d.turn:
		d.last = (d.last/CycleStep + 2) * CycleStep
	case isCycle:
		d.last += CycleStep
	}
	d.turn = turn
	d.started = true
	if isCycle {
		return Cyclic + d.last
	}
	return Cyclic + d.last + 1
}

// IsCycle reports whether a depth is that of a cycle.
func IsCycle(depth uint32) bool { return depth >= Cyclic && depth%CycleStep == 0 }

// Group is rows that are written together, and are the unit of halving.
// Most are one row. The rows on a cycle of references are one group.
type Group []*Row

// IsCyclic reports whether the row is on a cycle of references within the source.
func (r *Row) IsCyclic() bool { return IsCycle(r.Depth) }

// SamePass reports whether a row needs nothing of the one that comes just before it, other than on their own cycle.
func SamePass(before, r *Row) bool {
	return r.Depth == before.Depth || before.IsCyclic() && r.Depth == before.Depth+CycleStep
}

// Groups cuts rows, which are in order of depth, into their groups.
func Groups(rows []*Row) (groups []Group) {
	for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
		for end < len(rows) && rows[start].IsCyclic() && rows[end].Depth == rows[start].Depth {
			end++
		}
		groups = append(groups, rows[start:end:end])
	}
	return groups
}

// Doing returns the rows whose writing comes to that action.
func Doing(rows []*Row, action Action) []*Row {
	return Where(rows, func(r *Row) bool { return r.Action == action })
}
