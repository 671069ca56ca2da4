package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source/record"
	"longshore.dev/longshore/internal/spelling"
)

// Layout is how a file turned out to be written, whether the manifest said so or not.
type Layout struct {
	Format string `json:"format"`
	// Compression is the outermost: gzip, zstd or zip. Member is the file read from a zip archive.
	Compression   string `json:"compression,omitempty"`
	Member        string `json:"member,omitempty"`
	Encoding      string `json:"encoding,omitempty"`
	Delimiter     string `json:"delimiter,omitempty"`
	Quote         string `json:"quote,omitempty"`
	Escape        string `json:"escape,omitempty"`
	Sheet         string `json:"sheet,omitempty"`
	RecordElement string `json:"recordElement,omitempty"`
	// HeaderLine is 0 if the file has no header.
	HeaderLine int64 `json:"headerLine,omitempty"`
	// Database is set for the rows of a table or a query.
	Database *DatabaseLayout `json:"database,omitempty"`
}

// Reader reads one file from start to end. It is not safe for concurrent use.
type Reader struct {
	file     *File
	spec     *v1alpha1.Reading
	expected Expected
	in       *handle
	closers  []func()
	scanner  record.Scanner
	layout   Layout
	header

	// marked says that the text starts with a byte-order mark.
	marked bool
	// Data lies from firstLine, below the header, to lastLine, above the footer.
	firstLine, lastLine int64
	// allQuoted, if set, says whether the file encloses every cell in quotes.
	allQuoted func() (bool, error)
	reported  int64
	err       error
}

// Read starts at the file's first record.
func (f *File) Read(ctx context.Context, expected Expected) (*Reader, error) {
	r, err := f.start(ctx, expected)
	if err != nil {
		return nil, err
	}
	if footer := r.spec.SkipFooterLines; footer != nil && *footer > 0 && !r.corrected && r.byLines() {
		last, err := f.lastLine.get(func() (int64, error) { return f.findLastLine(ctx, expected) })
		if err != nil {
			r.Close()
			return nil, err
		}
		r.lastLine = last - int64(*footer)
	}
	if r.layout.Quote != "" && f.database == nil {
		r.allQuoted = func() (bool, error) {
			return f.allQuoted.get(func() (bool, error) { return f.findAllQuoted(ctx, expected, r.lastLine) })
		}
	}
	return r, nil
}

func (f *File) start(ctx context.Context, expected Expected) (*Reader, error) {
	in, err := f.open(ctx)
	if err != nil {
		return nil, f.describe(err)
	}
	r := &Reader{file: f, spec: &f.options.Spec.Reading, expected: expected, in: in, lastLine: math.MaxInt64}
	r.closers = append(r.closers, func() { in.file.Close() })
	if err := r.openFormat(newNames(expected.Names)); err != nil {
		defer r.Close()
		return nil, f.describe(errors.Join(in.unchanged(), err))
	}
	if r.firstLine = r.layout.HeaderLine + 1; r.byLines() {
		r.firstLine = max(r.firstLine, r.skipped()+1)
	}
	return r, nil
}

func (f *File) findLastLine(ctx context.Context, expected Expected) (line int64, err error) {
	r, err := f.start(ctx, expected)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	var b Block
	for {
		if err := r.Next(&b); errors.Is(err, io.EOF) {
			return line, nil
		} else if err != nil {
			return 0, err
		}
		line = b.Line(b.Len() - 1)
	}
}

// byLines reports whether skipLines and skipFooterLines apply. They may come
// from a run's defaults, and must not cost a query or a Parquet file its rows.
func (r *Reader) byLines() bool { return r.grid || r.layout.Format == JSONL }

// skipped is how many lines the manifest says to pass over.
func (r *Reader) skipped() int64 {
	if r.spec.SkipLines == nil || r.corrected {
		return 0
	}
	return int64(*r.spec.SkipLines)
}

// Fields returns the fields' names.
func (r *Reader) Fields() []string { return r.fields }

// Layout returns how the file is written.
func (r *Reader) Layout() Layout { return r.layout }

// Close releases the file.
func (r *Reader) Close() {
	for _, release := range slices.Backward(r.closers) {
		release()
	}
	r.closers = nil
}

// Next fills the block with at least one record, or returns io.EOF.
func (r *Reader) Next(b *Block) error {
	for b.Reset(); r.err == nil; b.Reset() {
		err := r.scanner.Scan(b)
		// A change explains any other error, so it comes first.
		if changed := errors.Join(r.in.ctx.Err(), r.in.unchanged()); changed != nil {
			err = changed
		}
		if errors.Is(err, io.EOF) {
			r.err = io.EOF
		} else if err != nil {
			r.err = r.file.describe(err)
		} else if r.sift(b); b.Len() > 0 {
			if r.err = r.emptyQuoted(b); r.err != nil {
				break
			}
			r.clean(b)
			b.Columns = r.columns
			b.Bytes = min(r.in.read.Load(), r.file.Size) - r.reported
			r.reported += b.Bytes
			return nil
		}
	}
	return r.err
}

// sift drops the rows that are not data, and faults those that do not fit the header.
func (r *Reader) sift(b *Block) {
	kept := b.Rows[:0]
	for _, row := range b.Rows {
		if row.Line < r.firstLine || row.Line > r.lastLine || r.grid && r.blank(b, row) {
			continue
		}
		if r.grid && row.Fault == "" && (int(row.Count) != r.width || len(r.unnamed) > 0) {
			row.Fault = r.misfit(b, row)
		}
		if r.grid && row.Fault == "" && r.repeatsHeader(b, row) {
			row.Fault = "repeats the header"
		}
		kept = append(kept, row)
	}
	b.Rows = kept
}

// blank reports whether a row is empty. With one field, "" and " " are values.
func (r *Reader) blank(b *Block, row record.Row) bool {
	for _, span := range b.Cells(row) {
		if !b.Blank(span) || r.width == 1 && span.Kind != Null {
			return false
		}
	}
	return true
}

// EmptyRow reports whether a reader of CSV or XLSX would pass over a row of these cells, where nil is NULL.
func EmptyRow(cells [][]byte) bool {
	return !slices.ContainsFunc(cells, func(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 || len(cells) == 1 && cell != nil })
}

// repeatsHeader catches files joined end to end, and a header under fieldNames,
// which would otherwise load into text columns as a row.
func (r *Reader) repeatsHeader(b *Block, row record.Row) bool {
	// A lone cell may well be its field's name, unless it stands where a header would.
	if len(r.fields) == 1 && (r.layout.HeaderLine > 0 || row.Line != r.firstLine) {
		return false
	}
	cells := b.Cells(row)
	for i, column := range slices.Backward(r.columns) {
		if int(column) >= len(cells) || !spelling.FoldsTo(b.Of(cells[column]), r.folded[i]) {
			return false
		}
	}
	return true
}

func (r *Reader) misfit(b *Block, row record.Row) string {
	cells := b.Cells(row)
	named := r.named
	if !r.ragged && (len(cells) < named || len(cells) > r.width) {
		return fmt.Sprintf("has %d fields, the header has %d", len(cells), named)
	}
	for i, span := range cells {
		if _, unnamed := slices.BinarySearch(r.unnamed, i); (unnamed || i >= r.width) && !b.Blank(span) {
			return fmt.Sprintf("has a value in column %d, which the header does not name", i+1)
		}
	}
	return ""
}

// clean applies trim and nullValues.
func (r *Reader) clean(b *Block) {
	if r.corrected && r.layout.Format == CSV {
		unguard(b)
	}
	trim := r.spec.Trim != nil && *r.spec.Trim
	if !trim && len(r.spec.NullValues) == 0 {
		return
	}
	spans := b.Edit()
	for i := range spans {
		span := &spans[i]
		if span.Kind.Empty() {
			continue
		}
		text := b.Of(*span)
		if trim {
			trimmed := bytes.TrimSpace(text)
			if text = trimmed; len(text) == 0 {
				*span = record.Span{}
				continue
			}
			span.Start = uint32(cap(b.Text) - cap(text))
			span.End = span.Start + uint32(len(text))
		}
		for _, word := range r.spec.NullValues {
			if word == string(text) {
				*span = record.Span{}
			}
		}
	}
}
