package compare

import (
	"math"
	"slices"

	"longshore.dev/longshore/internal/load/row"
)

// graph says in which order to write the rows that wait for others, and which of them cannot be written.
//
// A row's depth is the pass in which it would go in if all rows were tried in source order, again and again.
// A row that looks another up is always a pass behind it, since it can only be made once that one is written.
type graph struct {
	rows map[uint32]*node
	// values are the ones that some row needs. Each waits for the rows that provide it.
	values map[[16]byte]*node
	// taken holds the unique values that rows have won.
	taken map[[16]byte]bool
	// open says that some row provides a value not yet known, so no need is sure to go unmet.
	open bool
}

// fate is what is expected of a row. Of a value, it is the best of its providers' fates.
type fate uint8

const (
	written fate = iota
	// outrun is for a row that loses a unique value to an earlier one, or needs such a row.
	outrun
	stopped
)

// node is a row or a value.
type node struct {
	// A value has the depth and position of its last provider.
	depth, position uint32
	fate            fate
	// waiting counts the nodes before this one that are not yet placed.
	waiting   int
	followers []edge

	// needs are what a row cannot be written without. claims are the unique values that others want too.
	needs  []need
	claims [][16]byte
	lost   [][16]byte

	isValue bool
	// hopeful counts a value's providers that are not known to be stopped.
	hopeful int
}

// need is some values, of which any one will do.
type need []*node

func (values need) fate() fate {
	best := stopped
	for _, value := range values {
		best = min(best, value.fate)
	}
	return best
}

type edge struct {
	to *node
	// apart says that the two cannot be in one pass.
	apart bool
}

func newGraph() *graph {
	return &graph{rows: map[uint32]*node{}, values: map[[16]byte]*node{}, taken: map[[16]byte]bool{}}
}

func (g *graph) row(position uint32) *node {
	if g.rows[position] == nil {
		g.rows[position] = &node{position: position}
	}
	return g.rows[position]
}

func (n *node) precedes(later *node, apart bool) {
	n.followers = append(n.followers, edge{later, apart})
	later.waiting++
}

// follow puts the node after one at that depth and position.
func (n *node) follow(depth, position uint32, apart bool) {
	switch {
	case !n.isValue && (apart || position > n.position):
		n.depth = max(n.depth, depth+1)
	case !n.isValue:
		n.depth = max(n.depth, depth)
	case depth > n.depth || depth == n.depth && position > n.position:
		n.depth, n.position = depth, position
	}
}

func (g *graph) addNeeds(r *row.Row) {
	var isNeeded bool
	for _, link := range r.Links {
		if link.Kind != row.Needs && link.Kind != row.Seeks && link.Kind != row.OrSeeks {
			continue
		}
		if g.values[link.Hash] == nil {
			g.values[link.Hash] = &node{isValue: true, fate: stopped}
		}
		value, n := g.values[link.Hash], g.row(r.Position)
		value.precedes(n, link.Kind != row.Needs)
		if link.Kind != row.OrSeeks {
			if isNeeded = link.Unmet.Verdict != row.Pass; isNeeded {
				n.needs = append(n.needs, nil)
			}
		}
		if isNeeded {
			last := &n.needs[len(n.needs)-1]
			*last = append(*last, value)
		}
	}
}

// addContest notes that two rows want a unique value, and that no row between them does.
// Unless that is certain, it only puts them in order, and the server judges them.
func (g *graph) addContest(hash [16]byte, earlier, later uint32, certain bool) {
	for _, n := range []*node{g.row(earlier), g.row(later)} {
		if certain && !slices.Contains(n.claims, hash) {
			n.claims = append(n.claims, hash)
		}
	}
	g.row(earlier).precedes(g.row(later), false)
}

// addProvides follows all calls of addNeeds and addContest.
func (g *graph) addProvides(r *row.Row) {
	for _, link := range r.Links {
		g.open = g.open || link.Kind == row.MayProvide
		value := g.values[link.Hash]
		if link.Kind != row.Provides || value == nil {
			continue
		}
		value.hopeful++
		switch provider := g.rows[r.Position]; {
		case r.Op.Removes(): // It goes before all else.
			value.fate = written
		case provider == nil:
			value.fate = written
			value.follow(0, r.Position, false)
		default:
			provider.precedes(value, false)
		}
	}
}

// solve gives every row its depth and its fate.
func (g *graph) solve() {
	var ready []*node
	for _, value := range g.values {
		if value.hopeful == 0 && g.open {
			value.position = math.MaxUint32
		}
		if g.open {
			value.fate = written
			value.hopeful++
		}
		if value.waiting == 0 {
			ready = append(ready, value)
		}
	}
	for _, n := range g.rows {
		if n.waiting == 0 {
			ready = append(ready, n)
		}
	}
	for len(ready) > 0 {
		n := ready[len(ready)-1]
		ready = append(ready[:len(ready)-1], g.place(n)...)
	}
	g.solveCycles()
}

// place settles a node whose turn has come, and returns those whose turn that brings.
func (g *graph) place(n *node) (ready []*node) {
	for _, needed := range n.needs {
		n.fate = max(n.fate, needed.fate())
	}
	g.claim(n)
	for _, edge := range n.followers {
		next := edge.to
		next.follow(n.depth, n.position, edge.apart)
		if next.isValue {
			next.fate = min(next.fate, n.fate)
		}
		if next.isValue && n.fate == stopped {
			next.hopeful--
		}
		next.waiting--
		if next.waiting == 0 {
			ready = append(ready, next)
		}
	}
	return ready
}

// claim gives a row all its contested values or, if one is taken, none.
func (g *graph) claim(n *node) {
	if n.fate != written {
		return
	}
	for _, hash := range n.claims {
		if g.taken[hash] {
			n.fate = outrun
			n.lost = append(n.lost, hash)
		}
	}
	for _, hash := range n.claims {
		g.taken[hash] = g.taken[hash] || n.fate == written
	}
}

// reasons returns what is expected to stand against a row.
func (g *graph) reasons(r *row.Row) (reasons []row.Reason) {
	n := g.rows[r.Position]
	needs := n.needs
	for _, link := range r.Links {
		isUnmet := link.Kind == row.Claims && slices.Contains(n.lost, link.Hash)
		if (link.Kind == row.Needs || link.Kind == row.Seeks) && link.Unmet.Verdict != row.Pass {
			isUnmet = needs[0].fate() >= n.fate
			needs = needs[1:]
		}
		if isUnmet {
			reasons = append(reasons, link.Unmet)
		}
	}
	return reasons
}
