package compare

import (
	"cmp"
	"math"
	"slices"

	"longshore.dev/longshore/internal/load/row"
)

// A knot is nodes of which each leads to every other. A node that is on no cycle is a knot by itself.
type knot []*node

func (k knot) isCycle() bool { return len(k) > 1 }

// knotFinder is Tarjan's search for them.
type knotFinder struct {
	// met numbers the nodes as they are met. Those of a finished knot have the highest number.
	met   map[*node]int
	open  []*node
	knots []knot
}

// visit returns the lowest number among the open nodes to which n leads.
func (f *knotFinder) visit(n *node) int {
	if number, known := f.met[n]; known {
		return number
	}
	start := len(f.open)
	lowest := len(f.met)
	f.met[n] = lowest
	f.open = append(f.open, n)
	for _, edge := range n.followers {
		lowest = min(lowest, f.visit(edge.to))
	}
	if lowest < f.met[n] {
		return lowest
	}
	finished := slices.Clone(f.open[start:])
	f.open = f.open[:start]
	for _, member := range finished {
		f.met[member] = math.MaxInt
	}
	f.knots = append(f.knots, finished)
	return math.MaxInt
}

// knotsBehind returns the knots of the rows and of all that follows them. None comes before one that it follows.
func knotsBehind(rows []*node) []knot {
	f := knotFinder{met: map[*node]int{}}
	for _, n := range rows {
		f.visit(n)
	}
	slices.Reverse(f.knots)
	return f.knots
}

// placeKnots gives their depths to the rows that are on or behind a cycle. A cycle has a pass of its own, beside other cycles.
func placeKnots(rows []*node) {
	knots := knotsBehind(rows)
	for _, k := range knots {
		for _, n := range k {
			n.depth = 0
		}
	}
	for _, k := range knots {
		k.passOn()
	}
	knots = slices.DeleteFunc(knots, func(k knot) bool { return !k.isCycle() && k[0].isValue })
	slices.SortFunc(knots, func(a, b knot) int { return cmp.Or(cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.first(), b.first())) })
	var depths row.KnotDepths
	for _, k := range knots {
		depth := depths.Next(k.turn(), k.isCycle())
		for _, n := range k {
			n.depth = depth
		}
	}
}

// passOn settles the knot's pass, and puts its followers after it.
func (k knot) passOn() {
	depth, position := k[0].depth, k[0].position
	if k.isCycle() {
		depth = slices.MaxFunc(k, func(a, b *node) int { return cmp.Compare(a.depth, b.depth) }).depth + 1
		position = math.MaxUint32
	}
	for _, n := range k {
		for _, edge := range n.followers {
			edge.to.follow(depth, position, edge.apart)
		}
	}
	for _, n := range k {
		n.depth = depth
	}
}

// turn orders the knots by pass, and within one has the cycles last.
func (k knot) turn() uint64 {
	if k.isCycle() {
		return 2*uint64(k[0].depth) + 1
	}
	return 2 * uint64(k[0].depth)
}

// first is the position of its first row.
func (k knot) first() uint32 {
	first := uint32(math.MaxUint32)
	for _, n := range k {
		if !n.isValue {
			first = min(first, n.position)
		}
	}
	return first
}
