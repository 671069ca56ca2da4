package compare

import (
	"cmp"
	"slices"

	"longshore.dev/longshore/internal/load/row"
)

// solveCycles settles the rows that are on or behind a cycle, which solve has not come to.
func (g *graph) solveCycles() {
	var left []*node
	for _, n := range g.rows {
		if n.waiting > 0 {
			left = append(left, n)
		}
	}
	slices.SortFunc(left, func(a, b *node) int { return cmp.Compare(a.position, b.position) })
	for _, value := range g.values {
		if value.waiting > 0 {
			value.fate = written // Until all its providers turn out to be stopped.
		}
	}
	stopUnmet(left)
	for _, n := range left {
		g.claim(n)
	}
	placeKnots(left)
}

// stopUnmet stops the rows that need a value which no row can provide, and then those that need them.
func stopUnmet(rows []*node) {
	for unsure := slices.Clone(rows); len(unsure) > 0; {
		n := unsure[len(unsure)-1]
		unsure = unsure[:len(unsure)-1]
		if n.fate == stopped || !slices.ContainsFunc(n.needs, func(needed need) bool { return needed.fate() == stopped }) {
			continue
		}
		n.fate = stopped
		for _, provided := range n.followers {
			value := provided.to
			if !value.isValue {
				continue
			}
			value.hopeful--
			if value.hopeful > 0 {
				continue
			}
			value.fate = stopped
			for _, needer := range value.followers {
				unsure = append(unsure, needer.to)
			}
		}
	}
}

// mergeDepths puts each merge before the one that takes its survivor away. merges leads from key to survivor.
// A merge that is in a cycle, or leads into one, has depth row.Cyclic.
func mergeDepths(merges map[string]string) map[string]uint32 {
	depths := map[string]uint32{}
	for key := range merges {
		var path []string
		depth := uint32(row.Cyclic - 1)
		for at := key; ; at = merges[at] {
			if known, seen := depths[at]; seen {
				depth = known
				break
			}
			if _, merged := merges[at]; !merged {
				break
			}
			path = append(path, at)
			depths[at] = row.Cyclic // Stands if the path comes back here.
		}
		for _, at := range slices.Backward(path) {
			if depth != row.Cyclic {
				depth--
			}
			depths[at] = depth
		}
	}
	return depths
}
