package compare

import (
	"context"
	"errors"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/work"
)

// screen has the server judge the rows that the merge could not, on several threads.
func (c *comparison) screen(ctx context.Context) error {
	rows := work.Of(c.unscreened).Read()
	threads := make([]*screener, c.Strategy.Readers)
	for i := range threads {
		threads[i] = &screener{comparison: c, ctx: ctx, rows: rows}
	}
	return bulk.Spread(ctx, threads)
}

type screener struct {
	*comparison
	ctx   context.Context //nolint:containedctx // It lives for one pass over the rows.
	rows  *work.Cursor
	chunk row.Chunk
}

// Take copies out the next rows.
func (s *screener) Take() (bool, error) {
	more := s.rows.Fill(&s.chunk, len(s.Plan.Slots))
	return more, s.rows.Err()
}

// Work judges the rows, and sends them on in order.
func (s *screener) Work(turn *bulk.Turn) error {
	rows := s.chunk.Rows(len(s.Plan.Slots))
	// Until the rest of its key is written, such a row has no stored row to be judged by.
	judged := row.Where(rows, func(r *row.Row) bool { return r.Unknown == nil || s.Plan.Key.Known(r) })
	if err := evaluate.Screen(s.ctx, s.DB, s.Plan, judged, s.TableIsEmpty); err != nil {
		return err
	}
	turn.Wait()
	defer s.flushCounts()
	for _, r := range rows {
		if err := s.sendOn(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *screener) sendOn(r *row.Row) error {
	switch {
	case r.Stopped() && s.unjudged(r):
		s.Tally.Skip(row.SkipUnjudged, 1)
		return nil
	case r.Stopped() && r.Op.Removes() && s.Plan.SparesListed():
		r.Flags |= row.KeyOnly
		return errors.Join(s.Tally.Note(r), s.filer.List(r.Key, r.Append(nil)))
	case r.Stopped():
		return s.Tally.Note(r)
	case r.Action == row.Leaves && !r.Is(row.Pending) && !s.Plan.ChangesItself && !r.Parts.Differ():
		return s.leave(r.Key, r)
	case r.Action == row.Inserts:
		r.Flags |= row.Fresh
	}
	if r.Stored.Values != nil {
		s.filer.NoteHighest(r) // These values are worked out again on writing, so they do not travel with the row.
	}
	s.encoded = r.Append(s.encoded[:0])
	return s.route(r.Key, s.encoded, r.Op)
}

// unjudged reports whether all that is against a row is that the table's data is not here.
func (s *screener) unjudged(r *row.Row) bool {
	return r.Op == row.Update && r.Stored.Rows == 0 && s.Unjudged(s.Plan.Table.Name, "the rows to update")
}
