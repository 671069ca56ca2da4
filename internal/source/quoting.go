package source

import (
	"bytes"
	"slices"

	"longshore.dev/longshore/internal/source/record"
)

// emptyQuotedCells makes NULL of "" in a file that quotes every cell, and so has no other way to write an empty one.
func emptyQuotedCells(r *Reader) error {
	possible := r.layout.Quote != "" && r.file.database == nil
	r.steps = append(r.steps, func(b *Block) (err error) {
		if !possible || !slices.ContainsFunc(b.Spans, emptyText) {
			return nil
		}
		possible, err = r.file.allQuoted.get(func() (bool, error) { return quotesEveryCell(r) })
		for i, span := range b.Spans {
			if possible && emptyText(span) {
				b.Spans[i] = record.Span{}
			}
		}
		return err
	})
	return nil
}

func emptyText(span record.Span) bool { return span.Kind == Text && span.Start == span.End }

// quotesEveryCell reads the records until it meets a cell with no quotes. It also
// wants to see quotes that nothing called for: a file may hold only cells that need them.
func quotesEveryCell(r *Reader) (bool, error) {
	quote := r.layout.Quote[0]
	callForQuotes := " \t\r\n,;|" + r.layout.Quote + r.layout.Delimiter
	all, needless := true, false
	err := r.again(func(_ *Reader, b *Block) bool {
		for _, row := range b.Rows {
			if row.Fault != "" {
				continue
			}
			for _, column := range b.Columns {
				if column >= row.Count {
					break
				}
				span := b.Cells(row)[column]
				all = all && span.Kind != Null && span.Start > 0 && b.Text[span.Start-1] == quote
				needless = needless || span.End > span.Start && !bytes.ContainsAny(b.Of(span), callForQuotes)
			}
		}
		return all
	})
	return all && needless, err
}
