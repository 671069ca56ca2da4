package postgres

import (
	"context"
	"sync"
	"time"
)

// finishTime is how long a repeated statement may take to end by itself, once it is told to stop.
const finishTime = 2 * time.Second

// Repeat calls do in the background, after a first pause and then at every interval, until do returns false or stop is called.
// stop lets a call that is under way finish: cancelling it would send a request on which some versions of PgBouncer exit.
func Repeat(ctx context.Context, first, every time.Duration, do func(context.Context) bool) (stop func()) {
	working, cancel := context.WithCancel(ctx)
	pausing, stopPausing := context.WithCancel(working)
	var repeating sync.WaitGroup
	repeating.Go(func() {
		for pause := first; ; pause = every {
			select {
			case <-pausing.Done():
				return
			case <-time.After(pause):
			}
			if !do(working) {
				return
			}
		}
	})
	return func() {
		defer cancel()
		stopPausing()
		impatience := time.AfterFunc(finishTime, cancel)
		defer impatience.Stop()
		repeating.Wait()
	}
}

// KeepFlushing has the server's WAL writer keep up with one long transaction, until stop is called.
// Only a commit wakes that writer early; with none, the transaction waits to write its own WAL.
func (db *DB) KeepFlushing(ctx context.Context) (stop func()) {
	const first, every = 500 * time.Millisecond, 30 * time.Millisecond
	return Repeat(ctx, first, every, func(ctx context.Context) bool {
		// A transaction that has an ID and no write commits without waiting for a disk or a standby.
		_, err := db.pool.Exec(ctx, "SELECT pg_catalog.pg_current_xact_id()")
		return err == nil // The work goes on without it, and meets any real fault itself.
	})
}
