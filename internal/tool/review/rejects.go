package review

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/spelling"
)

// RejectFile is a request for one step's rows, as its source had them.
type RejectFile struct {
	Verdict ledger.Verdict
	// From, if set, names the only source file whose rows are wanted.
	From string
	// Child, if set, asks for the records of that child's own source.
	Child string
	To    sink.Options
}

// Write writes the file, and returns how many records it holds.
// With the import's own source, it also names the children whose sources have more records of the same objects.
func (f RejectFile) Write(ctx context.Context, reviews []*ledger.Review) (written int64, others []string, err error) {
	if len(reviews) != 1 {
		var steps []string
		for _, review := range reviews {
			steps = append(steps, review.Step)
		}
		return 0, nil, mistakef("a file holds the rows of one step: choose among %s with --step", strings.Join(steps, ", "))
	}
	files, err := reviews[0].Files(ctx, f.Verdict)
	if err != nil {
		return 0, nil, err
	}
	var children []string
	for _, file := range files {
		if file.Child != "" && !slices.Contains(children, file.Child) {
			children = append(children, file.Child)
		}
	}
	files = slices.DeleteFunc(files, func(file ledger.File) bool { return file.Child != f.Child })
	switch {
	case len(files) == 0 && f.Child != "":
		return 0, nil, mistakef("--child: no record comes from a source of %s; a child with no source of its own is in its parent's file", f.Child)
	case len(files) == 0:
		return 0, nil, mistakef("no record comes from the import's own source: choose among %s with --child", strings.Join(children, ", "))
	case f.Child != "":
		children = nil
	}
	if err := f.refuseSplitting(ctx, reviews[0]); err != nil {
		return 0, nil, err
	}
	written, err = f.write(ctx, reviews[0], files)
	return written, children, err
}

// refuseSplitting refuses a file that would hold only some of an object's records.
func (f RejectFile) refuseSplitting(ctx context.Context, review *ledger.Review) error {
	if f.From == "" {
		return nil
	}
	sets, err := review.FilesOfObjects(ctx, f.Verdict)
	for _, files := range sets {
		files = slices.DeleteFunc(files, func(file ledger.File) bool { return file.Child != f.Child })
		if len(files) > 1 && slices.ContainsFunc(files, func(file ledger.File) bool { return file.Name == f.From }) {
			return mistakef("--file: an object has records in both %s and %s, and must be loaded whole: "+
				"leave --file out, or correct the source's own files", files[0].Name, files[1].Name)
		}
	}
	return err
}

func (f RejectFile) write(ctx context.Context, review *ledger.Review, files []ledger.File) (int64, error) {
	origins, err := originsOf(files, f.From)
	if err != nil {
		return 0, err
	}
	file, err := sink.CreateRejects(ctx, f.To, origins)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	records := rejectedRecords{file: file, child: f.Child, origins: map[string]int{}}
	for i, origin := range origins {
		records.origins[originKey(origin.Name, origin.Fields)] = i
	}
	if err := review.EachRecord(ctx, f.Verdict, records.add); err != nil {
		return 0, err
	}
	if err := records.flush(); err != nil {
		return 0, err
	}
	return records.written, file.Commit(ctx)
}

// originKey tells origins apart. All polls of a query have one name, though the order of its fields may change.
func originKey(name string, fields []string) string {
	return name + "\x00" + strings.Join(fields, "\x00")
}

// originsOf refuses files with different fields. Under one header, a field that a
// row's own file lacked would be an empty cell, and loading that clears a stored value.
func originsOf(files []ledger.File, only string) ([]sink.Origin, error) {
	var names []string
	var origins []sink.Origin
	for _, file := range files {
		names = append(names, file.Name)
		if only != "" && file.Name != only {
			continue
		}
		origin := sink.Origin{Name: file.Name, Fields: file.Fields}
		if file.Layout != nil {
			if err := json.Unmarshal(file.Layout, &origin.Layout); err != nil {
				return nil, fmt.Errorf("reading the layout of %s from the ledger: %w", file.Name, err)
			}
		}
		if len(origins) > 0 && !slices.Equal(fieldSet(origins[0].Fields), fieldSet(file.Fields)) {
			return nil, mistakef("%s and %s have different fields, so their rows cannot share a file: choose one with --file",
				origins[0].Name, file.Name)
		}
		origins = append(origins, origin)
	}
	if len(origins) == 0 {
		return nil, mistakef("--file: the rows come from %s, not from %s", strings.Join(names, ", "), only)
	}
	return origins, nil
}

func fieldSet(fields []string) (folded []string) {
	for _, field := range fields {
		folded = append(folded, spelling.Fold(field))
	}
	slices.Sort(folded)
	return folded
}

// rejectedRecords writes each source record once, with the reasons of all the rows that it expanded to.
type rejectedRecords struct {
	file    *sink.Rejects
	child   string
	origins map[string]int
	written int64

	record  *ledger.Objection
	number  int64
	reasons []string
}

func (r *rejectedRecords) add(row ledger.Objection, number int64) error {
	if _, chosen := r.origins[originKey(row.From.Name, row.From.Fields)]; !chosen || row.From.Child != r.child {
		return nil
	}
	if !r.isOfRecord(row) || number != r.number {
		if err := r.flush(); err != nil {
			return err
		}
		r.record = &row
		r.number = number
		r.reasons = nil
	}
	// A record may expand to thousands of rows, and a spreadsheet's cell holds only so much.
	const mostReasons = 50
	for _, message := range row.Messages {
		if len(r.reasons) < mostReasons && !slices.Contains(r.reasons, string(message)) {
			r.reasons = append(r.reasons, string(message))
		}
	}
	return nil
}

func (r *rejectedRecords) isOfRecord(row ledger.Objection) bool {
	return r.record != nil && row.From.Name == r.record.From.Name && row.Line == r.record.Line &&
		slices.EqualFunc(row.Cells, r.record.Cells, bytes.Equal)
}

func (r *rejectedRecords) flush() error {
	if r.record == nil {
		return nil
	}
	r.written++
	from := r.record.From
	return r.file.Add(r.origins[originKey(from.Name, from.Fields)], r.record.Line, r.reasons, r.record.Cells, r.record.Kinds)
}
