package row

// Cyclic is the least Depth of rows that no order can put after all that they need.
// Rows that need each other have the same one.
const Cyclic = 1 << 31

// Group is rows that are written together, and are the unit of halving.
// Most are one row. The rows on a cycle of references are one group.
type Group []*Row

// IsCyclic reports whether the row is on or behind a cycle of references within the source.
func (r *Row) IsCyclic() bool { return r.Depth >= Cyclic }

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
