package plan

import (
	"slices"

	"longshore.dev/longshore/internal/step"
)

// Place says where a step stands among the others.
func (g Graph) Place(own Step) step.Place {
	place := step.Place{Follows: g.Follows(own)}
	sorted, _ := g.sort()
	behind := map[string]bool{own.Name: true}
	for _, other := range sorted {
		if slices.ContainsFunc(other.After, func(name string) bool { return behind[name] }) {
			behind[other.Name] = true
			place.Precedes = append(place.Precedes, other.Name)
			if other.Traits().MayPassRowsOn() {
				place.Consumers = append(place.Consumers, other.Name)
			}
		}
		if other.Fingerprint == own.Fingerprint && other.Name != own.Name {
			place.Twins = append(place.Twins, other.Name)
		}
	}
	index := g.index()
	for _, name := range slices.Concat(place.Follows, place.Precedes) {
		if tables := g[index[name]].Traits().Tables(step.Empties); len(tables) > 0 {
			if place.Emptiers == nil {
				place.Emptiers = map[string][]string{}
			}
			place.Emptiers[name] = tables
		}
	}
	return place
}

// Footprints returns what it takes to find steps that conflict and have no order, or nil if no two can.
func (g Graph) Footprints() step.Footprints {
	sorted, _ := g.sort()
	all := make(step.Footprints, len(sorted))
	for i, each := range sorted {
		traits := each.Traits()
		all[i] = step.Footprint{Name: each.Name, After: each.After, Uses: traits.Uses, Concurrent: traits.Concurrent}
	}
	return all.Unordered()
}
