package modeltest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// A scenario is one case: all that is drawn.
type scenario struct {
	features features
	// stored are the rows that t starts with, as far as it takes them. second is for the feature "a second file".
	stored, first, second []record
	// A run that is interrupted at its stopAt-th write to the ledger resumes with the other tuning.
	tuning, otherTuning tuning
	stopAt              int
}

// A record is from field to cell.
type record map[string]string

// dice draws evenly. rapid's own numbers favour small values, which would leave too few rows and faults to meet.
type dice struct{ t *rapid.T }

var bits = rapid.SliceOfN(rapid.Bool(), 12, 12)

func (d dice) below(n int) int {
	number := 0
	for _, bit := range bits.Draw(d.t, "bits") {
		number *= 2
		if bit {
			number++
		}
	}
	return number * n >> 12
}

func (d dice) percent(chance int) bool { return d.below(100) < chance }

func pick[T any](d dice, among ...T) T { return among[d.below(len(among))] }

// scenarios draws the case with this number. Every other case is on the ground of a shortcut.
func scenarios(number int) *rapid.Generator[scenario] {
	return rapid.Custom(func(t *rapid.T) scenario {
		d := dice{t}
		s := scenario{tuning: drawTuning(d), otherTuning: drawTuning(d), stopAt: 1 + d.below(4)}
		if number%2 == 0 {
			s.features = drawFeatures(d)
			s.drawRows(d, pick(d, 5, 10, 14, 20), pick(d, 0, 10, 25, 50))
			return s
		}
		s.features = drawOnGround(d, number/2)
		s.tuning = eagerTuning(d)
		s.drawRows(d, pick(d, 10, 14), pick(d, 0, 10, 25))
		return s
	})
}

func (s *scenario) drawRows(d dice, size, faultPercent int) {
	rows := rowDrawer{dice: d, features: s.features, size: size, faultPercent: faultPercent}
	filled := pick(d, 0, 40, 40, 70, 100)
	if s.features.have("removes") {
		filled = pick(d, 70, 100)
	}
	if s.features.have("full") {
		filled = 100
	}
	if s.features.have("first") {
		filled = 0
		rows.faultPercent = 0
	}
	stored := rows.stored(filled)
	s.stored = inOrder(stored)
	if s.features.have("twins") && len(s.stored) > 0 {
		s.stored = append(s.stored, rows.draw(slices.Min(slices.Collect(maps.Keys(stored)))))
	}
	first := rows.following(stored)
	s.first = rows.file(first)
	s.second = rows.file(rows.following(first))
}

// drawFeatures draws freely, so that many features meet.
func drawFeatures(d dice) features {
	usual := pick(d, 5, 10, 15, 25)
	var chosen features
	for _, f := range allFeatures {
		if chosen.admit(f) && d.percent(cmp.Or(f.percent, usual)) && !isLeftOut(f) {
			chosen = append(chosen, f)
		}
	}
	return chosen
}

// rowDrawer draws rows with the numbers 1 to size.
type rowDrawer struct {
	dice
	features           features
	size, faultPercent int
}

func (r rowDrawer) stored(percent int) map[int]record {
	rows := map[int]record{}
	for number := 1; number <= r.size; number++ {
		if r.percent(percent) {
			rows[number] = r.draw(number)
		}
	}
	return rows
}

// following draws the next state of some rows: most are there, and some of those are as before.
func (r rowDrawer) following(before map[int]record) map[int]record {
	present := pick(r.dice, 50, 85, 100)
	rows := r.stored(present)
	for _, number := range slices.Sorted(maps.Keys(rows)) {
		if before[number] != nil && r.percent(30) {
			rows[number] = before[number]
		}
	}
	return rows
}

func (r rowDrawer) file(rows map[int]record) []record {
	records := inOrder(rows)
	if r.features.have("duplicates") {
		for _, number := range slices.Sorted(maps.Keys(rows)) {
			if r.percent(25) {
				records = append(records, pick(r.dice, rows[number], r.draw(number)))
			}
		}
	}
	for i := range records {
		other := r.below(i + 1)
		records[i], records[other] = records[other], records[i]
	}
	return records
}

func (r rowDrawer) draw(number int) record {
	row := record{}
	type fault struct{ field, cell string }
	var faults []fault
	for _, f := range r.features.all() {
		for _, field := range slices.Sorted(maps.Keys(f.cells)) {
			// Where an earlier feature has filled the field, a lone empty cell is only an occasional one.
			if row[field] == "" || f.cells[field][0] != "" || r.percent(12) {
				row[field] = r.fill(pick(r.dice, f.cells[field]...), number)
			}
		}
		for _, field := range slices.Sorted(maps.Keys(f.faults)) {
			faults = append(faults, fault{field, pick(r.dice, f.faults[field]...)})
		}
	}
	if r.percent(r.faultPercent) {
		drawn := pick(r.dice, faults...)
		row[drawn.field] = r.fill(drawn.cell, number)
	}
	return row
}

func (r rowDrawer) fill(cell string, number int) string {
	if !strings.ContainsAny(cell, "#@<") {
		return cell
	}
	before := number - pick(r.dice, 1, 1, 1, 2, 3)
	if before < 1 && strings.Contains(cell, "<") {
		return ""
	}
	anyRow := 1 + r.below(r.size)
	return strings.NewReplacer("#", strconv.Itoa(number), "@", strconv.Itoa(anyRow), "<", strconv.Itoa(before)).Replace(cell)
}

func inOrder(rows map[int]record) []record {
	var records []record
	for _, number := range slices.Sorted(maps.Keys(rows)) {
		records = append(records, rows[number])
	}
	return records
}
