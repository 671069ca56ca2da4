package write

import (
	"context"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/row"
)

// Stream writes new rows as read gives them, for a Writer that is Whole. One thread at a time may give
// rows. If it fails it has undone its writes. Call it within OrCarefully.
func (w *Writer) Stream(ctx context.Context, read func(sink func([]*row.Row) error) error) error {
	if err := w.prepare(ctx); err != nil {
		return err
	}
	t := &thread{Writer: w, ctx: ctx, later: newRetries(w.Scratch), batch: w.Checker.Batch()}
	defer t.later.close()
	return w.pouring(ctx, func() error {
		err := read(func(rows []*row.Row) error {
			judged := row.Where(rows, func(r *row.Row) bool { return !r.Is(row.Unjudged) })
			w.Tally.Add(v1alpha1.Rows{Skipped: int64(len(rows) - len(judged))})
			_, err := t.write(judged)
			return err
		})
		if err != nil {
			return err
		}
		return w.retry(ctx, t.later)
	})
}
