package modeltest

import "slices"

// reducer takes features and rows out of a failing case, for as long as it fails in the same way.
// rapid's own shrinking needs thousands of tries, and each try here sets up a schema.
type reducer struct {
	world    *world
	smallest scenario
	found    *difference
	shrunk   bool
}

func (w *world) reduce(s scenario, found *difference) (scenario, *difference) {
	r := reducer{world: w, smallest: s, found: found, shrunk: true}
	for r.shrunk {
		r.shrunk = false
		r.dropFeatures()
		r.dropRows(func(s *scenario) *[]record { return &s.first })
		r.dropRows(func(s *scenario) *[]record { return &s.stored })
		if r.smallest.features.have("second") {
			r.dropRows(func(s *scenario) *[]record { return &s.second })
		}
	}
	return r.smallest, r.found
}

func (r *reducer) try(smaller scenario) {
	found := r.world.check(smaller)
	if found != nil && found.kind == r.found.kind {
		r.smallest = smaller
		r.found = found
		r.shrunk = true
	}
}

func (r *reducer) dropFeatures() {
	for _, f := range slices.Backward(r.smallest.features) {
		// The cells of k are drawn for its type, and the default mode depends on the key.
		if f.group == "type" || f.group == "mode" || !slices.Contains(r.smallest.features, f) {
			continue
		}
		smaller := r.smallest
		smaller.features = smaller.features.without(f)
		r.try(smaller)
	}
}

// dropRows tries without all the rows, without each half, and so on down to single rows.
func (r *reducer) dropRows(rows func(*scenario) *[]record) {
	for size := len(*rows(&r.smallest)); size > 0; size /= 2 {
		for start := len(*rows(&r.smallest)) - size; start >= 0; start -= size {
			smaller := r.smallest
			*rows(&smaller) = slices.Delete(slices.Clone(*rows(&smaller)), start, start+size)
			r.try(smaller)
		}
	}
}
