package check

import (
	"context"

	"longshore.dev/longshore/internal/load/row"
)

// Stream is one pass over a source, whose rows can be taken while later ones are being checked.
type Stream struct {
	pass    *pass
	batches chan []*row.Row
	// taken says that the last batch is no longer in use.
	taken  chan struct{}
	cancel context.CancelFunc
	// err is set before batches is closed.
	err error
}

// Stream starts a pass. Call End afterwards.
func (s *Source) Stream(ctx context.Context) *Stream {
	ctx, cancel := context.WithCancel(ctx)
	stream := &Stream{pass: s.newPass(ctx), batches: make(chan []*row.Row), taken: make(chan struct{}), cancel: cancel}
	stream.pass.stream = stream
	go func() {
		defer close(stream.batches)
		stream.err = stream.pass.run(ctx)
	}()
	return stream
}

// Batches yields the rows that nothing has stopped, in source order. Each batch is good until the next.
func (s *Stream) Batches(yield func([]*row.Row) bool) {
	for rows := range s.batches {
		more := yield(rows)
		s.taken <- struct{}{}
		if !more {
			return
		}
	}
}

// End stops the pass if it has not ended, and says how it went.
func (s *Stream) End() (*Result, error) {
	s.cancel()
	for range s.Batches { // The threads wait until their rows are taken.
	}
	return &s.pass.Result, s.err
}

// give hands over a thread's rows, and waits until it may use their memory again.
func (s *Stream) give(rows []*row.Row) {
	s.batches <- rows
	<-s.taken
}
