package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"longshore.dev/longshore/internal/source/record"
)

// emptyQuoted makes NULL of "" in a file that quotes every cell, and so has no other way to write an empty one.
func (r *Reader) emptyQuoted(b *Block) error {
	if r.allQuoted == nil || !slices.ContainsFunc(b.Spans, emptyText) {
		return nil
	}
	all, err := r.allQuoted()
	if !all {
		r.allQuoted = nil
		return err
	}
	for i, span := range b.Spans {
		if emptyText(span) {
			b.Spans[i] = record.Span{}
		}
	}
	return nil
}

func emptyText(span record.Span) bool { return span.Kind == Text && span.Start == span.End }

// findAllQuoted reads the records until it meets a cell with no quotes. It also
// wants to see quotes that nothing called for: a file may hold only cells that need them.
func (f *File) findAllQuoted(ctx context.Context, expected Expected, lastLine int64) (bool, error) {
	r, err := f.start(ctx, expected)
	if err != nil {
		return false, err
	}
	defer r.Close()
	r.lastLine = lastLine
	quote := r.layout.Quote[0]
	callForQuotes := " \t\r\n,;|" + r.layout.Quote + r.layout.Delimiter
	needless := false
	for b := new(Block); ; {
		if err := r.Next(b); errors.Is(err, io.EOF) {
			return needless, nil
		} else if err != nil {
			return false, err
		}
		for i, row := range b.Rows {
			if row.Fault != "" {
				continue
			}
			for _, span := range b.OriginalSpans(i) {
				if span.Kind == Null || span.Start == 0 || b.Text[span.Start-1] != quote {
					return false, nil
				}
				needless = needless || span.End > span.Start && !bytes.ContainsAny(b.Of(span), callForQuotes)
			}
		}
	}
}
