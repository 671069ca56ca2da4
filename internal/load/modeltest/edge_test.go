package modeltest

import (
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// An edge is a set of features under which just one condition bars a shortcut. Free draws seldom come to these.
var edges = []string{
	// Batch
	"Chunked; int key; primary key; lookup that creates; trigger that sees the created parents; many new parents",
	// Arrange
	"Chunked; int key; primary key; serial id; plain indexes",
	"Chunked; int key; plain indexes",
	// BlindDelete
	"Chunked; int key; primary key; Delete; trigger that keeps a row from being deleted",
	"Chunked; int key; named key that repeats in the table; Delete",
	"Chunked; int key; primary key; Delete; rule on the row to delete",
	// Stream
	"Atomic; run again; int key; required column with a check",
	"Atomic; int key; unique expression",
	"Atomic; int key; lookup that creates; many new parents",
	"Atomic; serial key",
	"Atomic; int key; SQL column that draws numbers; where",
	"Atomic; int key; SQL column that reads the table beforehand",
	"Atomic; a trial first; int key",
	// Parallel
	"the role owns the tables; Chunked; int key; primary key; audit trigger; audit trigger that the manifest disables",
}

// edgeFeatures are drawn only at an edge.
var edgeFeatures = []*feature{
	{name: "many new parents", cells: fields{"code": {"new#"}}},
	{
		name: "trigger that keeps a row from being deleted", is: "late",
		schema: rowTrigger("keep", "before delete on t", "if old.v = 20 then return null; end if"),
	},
	{name: "rule on the row to delete", manifest: "rules: [{name: small, check: old.v < 20}]"},
}

const drawsAtEachEdge = 3

// edgeScenarios draws rows for the edges in turn.
func edgeScenarios(number int) *rapid.Generator[scenario] {
	known := slices.Concat(allFeatures, edgeFeatures)
	var chosen features
	for name := range strings.SplitSeq(edges[number%len(edges)], "; ") {
		i := slices.IndexFunc(known, func(f *feature) bool { return f.name == name })
		if i < 0 {
			panic("an edge names the unknown feature " + name)
		}
		chosen = append(chosen, known[i])
	}
	return rapid.Custom(func(t *rapid.T) scenario {
		d := dice{t}
		s := scenario{features: chosen, tuning: eagerTuning(d)}
		s.drawRows(d, 14, 25)
		return s
	})
}
