package diff

import (
	"context"
	"errors"
	"io"
	"slices"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source"
	"longshore.dev/longshore/internal/spelling"
)

// records steps through one side's files.
type records struct {
	*comparison
	ctx    context.Context
	files  source.Files
	name   string
	reader *source.Reader

	block  source.Block
	record int
	// positions holds where the current file has each of the comparison's fields, or -1.
	positions []int
	// count numbers the current record, from 1.
	count uint64
	err   error
}

func (c *comparison) records(ctx context.Context, files source.Files) *records {
	return &records{comparison: c, ctx: ctx, files: files}
}

func positionsOf(fields []string) map[string]int {
	positions := map[string]int{}
	for i, name := range fields {
		positions[spelling.Fold(name)] = i
	}
	return positions
}

func (r *records) next() bool {
	for r.record++; r.err == nil && r.record >= r.block.Len(); r.record = 0 {
		switch {
		case r.reader != nil:
			r.err = r.reader.Next(&r.block)
			if errors.Is(r.err, io.EOF) {
				r.close()
				r.err = nil
			}
		case len(r.files) == 0:
			return false
		default:
			r.err = r.open()
		}
	}
	if r.err == nil && r.block.Fault(r.record) != "" {
		r.err = fault.New(fault.SourceUnreadable, "%s:%d: the record %s", r.name, r.block.Line(r.record), r.block.Fault(r.record))
	}
	r.count++
	return r.err == nil
}

func (r *records) open() (err error) {
	file := r.files[0]
	r.files = r.files[1:]
	r.name = file.Name
	if r.reader, err = file.Read(r.ctx, source.Expected{Names: r.Key}); err != nil {
		return err
	}
	const advice = "the files need the same fields, but for those in --ignore-fields"
	has := positionsOf(r.reader.Fields())
	r.positions = r.positions[:0]
	for i, name := range r.fields {
		at, found := has[spelling.Fold(name)]
		if !found && len(r.reader.Fields()) > 0 && slices.Contains(r.compared, i) {
			return fault.New(fault.ColumnNotFound, "%s has no field %q: %s", r.name, name, advice)
		} else if !found {
			at = -1
		}
		r.positions = append(r.positions, at)
		delete(has, spelling.Fold(name))
	}
	for _, name := range r.reader.Fields() {
		if _, extra := has[spelling.Fold(name)]; extra && !r.ignores(name) {
			return fault.New(fault.ColumnNotFound, "only %s has the field %q: %s", r.name, name, advice)
		}
	}
	return nil
}

func (r *records) close() {
	if r.reader != nil {
		r.reader.Close()
		r.reader = nil
	}
}
