package check

import (
	"fmt"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/humanize"
)

// MostNotes bounds the notes of a step, which its status holds.
const MostNotes = 10

// Notes says what was inferred about the files, and what was passed over. Files of which it is the same share a note.
func (r *Source) Notes() []string {
	plan := r.Assembler.Plan
	var notes []string
	files := map[string][]string{}
	for file, described := range r.Files.Described {
		own := slices.Clone(r.Files.notes[file])
		for i, codec := range r.Assembler.Codecs[file] {
			note := fmt.Sprintf("read %s with %s", plan.Fields[plan.Inputs[i].Field], codec.Spelling())
			if codec.Spelling() != "" && !slices.Contains(own, note) {
				own = append(own, note)
			}
		}
		for _, note := range own {
			if files[note] == nil {
				notes = append(notes, note)
			}
			files[note] = append(files[note], described.Name)
		}
	}
	for i, note := range notes {
		where := files[note][0]
		if others := len(files[note]) - 1; others > 0 {
			where += " and " + humanize.Of(others, "other file")
		}
		notes[i] = where + ": " + note
	}
	return v1alpha1.FirstNotes(notes, MostNotes)
}
