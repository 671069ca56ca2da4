package write

import (
	"context"

	"golang.org/x/time/rate"

	"longshore.dev/longshore/internal/load/compare"
	"longshore.dev/longshore/internal/load/row"
)

// Remove writes the removals, of work in which none is held back.
func (w *Writer) Remove(ctx context.Context, work *compare.Work) error {
	later := newRetries(w.Scratch)
	defer later.close()
	_, err := w.removeFirst(ctx, work, later)
	return err
}

// removeFirst writes the removals that go before all else. It returns the missing rows that do not, and leaves such deletes in later.
func (w *Writer) removeFirst(ctx context.Context, work *compare.Work, later *retries) (held absentees, err error) {
	if err := w.start(ctx, work.Len()); err != nil {
		return held, err
	}
	w.holdsBack = MayHoldBack(w.Plan, work)
	defer func() { w.holdsBack = false }()
	if held, err = w.removeMissing(ctx, work.Missing); err != nil {
		return held, err
	}
	// Which rows of a chunk hold each other back must not depend on chunkSize.
	if err := w.phase(ctx, work.Deletes.Read(), cutting{parallel: !w.Plan.RefersToItself(), large: w.holdsBack}, later); err != nil {
		return held, err
	}
	if err := w.phase(ctx, work.Merges.Read(), cutting{queued: true, byDepth: true, merges: true}, later); err != nil || w.holdsBack {
		return held, err
	}
	return held, w.retry(ctx, later)
}

// Around runs write, which writes the rows that depend on no other. It may set
// indexes and foreign keys aside for that, and may call it again after a rollback.
type Around func(write func(keysAside bool) error) error

// Run writes all the work: removals, then the rows that depend on no other, then the rest.
func (w *Writer) Run(ctx context.Context, work *compare.Work, around Around) error {
	deletes := newRetries(w.Scratch)
	defer deletes.close()
	held, err := w.removeFirst(ctx, work, deletes)
	if err != nil {
		return err
	}
	var later *retries
	defer func() { later.close() }()
	err = around(func(keysAside bool) error {
		later.close()
		later, w.keysAside = newRetries(w.Scratch), keysAside
		defer func() { w.keysAside = false }()
		write := func() error { return w.phase(ctx, work.Main.Read(), mainCutting(work), later) }
		if !work.AllFresh || !w.mayPour() {
			return write()
		}
		return w.OrCarefully(func() error { return w.pouring(ctx, write) })
	})
	if err != nil {
		return err
	}
	if err := w.phase(ctx, work.Late.Read(), cutting{queued: true, byDepth: w.Plan.SeeksItself()}, later); err != nil {
		return err
	}
	if err := w.retry(ctx, later); err != nil || !MayHoldBack(w.Plan, work) {
		return err
	}
	if err := w.retry(ctx, deletes); err != nil {
		return err
	}
	return w.removeAbsentees(ctx, held)
}

// Share writes one of so many shares of the rows that depend on no other. It tries none again.
func (w *Writer) Share(ctx context.Context, work *compare.Work, share, shares int) error {
	if err := w.start(ctx, work.Main.Len()/int64(shares)); err != nil {
		return err
	}
	if w.limiter != nil {
		w.limiter.SetLimit(w.limiter.Limit() / rate.Limit(shares))
	}
	later := newRetries(w.Scratch)
	defer later.close()
	how := mainCutting(work)
	how.share, how.shares = uint32(share), uint32(shares)
	return w.phase(ctx, work.Main.Read(), how, later)
}

func mainCutting(work *compare.Work) cutting {
	if work.AllFresh {
		return cutting{parallel: true, flags: row.Fresh}
	}
	return cutting{parallel: true}
}
