package modeltest

import "slices"

// Most features bar some shortcut, so a case with many takes few. A ground names the features with which an import takes
// certain shortcuts. A case on a ground adds up to three obstacles, which the shortcuts must either cope with or give way to.
var grounds = [][]string{
	{ // Batch, shared statements, copy, key order, parallel, arrange, lock parents and scan.
		"the role may set session_replication_role", "Chunked", "int key", "primary key", "Upsert", "plain indexes", "foreign key",
	},
	{"the role owns the tables", "Exclusive", "int key", "primary key", "plain indexes", "foreign key"}, // Rebuild.
	{"Chunked", "int key", "primary key", "Delete"},                                                     // Blind delete.
	{"Atomic", "int key"}, // Stream.
}

// drawOnGround takes the grounds in turn. An obstacle takes the place of the ground's feature of its group.
func drawOnGround(d dice, turn int) features {
	ground := grounds[turn%len(grounds)]
	for {
		obstacles := features{pick(d, allFeatures...), pick(d, allFeatures...), pick(d, allFeatures...)}
		var chosen features
		for _, f := range allFeatures {
			replaced := f.group != "" && slices.ContainsFunc(obstacles, func(other *feature) bool { return other.group == f.group })
			wanted := slices.Contains(obstacles, f) || slices.Contains(ground, f.name) && !replaced
			if wanted && chosen.admit(f) && !isLeftOut(f) {
				chosen = append(chosen, f)
			}
		}
		if slices.Contains(chosen, obstacles[0]) && chosen.have("type") && chosen.have("mode") {
			return chosen
		}
	}
}
