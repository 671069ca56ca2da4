package revert

import (
	"context"
	"errors"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
)

// Result is what became of a run's writes.
type Result struct {
	Tables []Counts
	// Doubts has a sentence for each effect that may have written what was not there before the run.
	Doubts []string
}

var errAgain = errors.New("the pass is rolled back")

// Reverse takes a run back, and hands each row that it leaves to left. The caller commits.
//
// A row that is left may show that others should not have gone back. So a pass that leaves any is rolled back, until
// one learns nothing new. Only the pass after that names its rows, so that they need not be held in memory.
func Reverse(ctx context.Context, opened *Run, strangers *Strangers, left func(Left) error) (result Result, err error) {
	if err := opened.findLaterWrites(ctx); err != nil {
		return result, err
	}
	objects := leftObjects{causes: map[string]string{}, reasons: map[int]string{}}
	learnt := func() int { return strangers.count + len(objects.causes) }
	for last := false; ; {
		before := learnt()
		leavesRows := false
		pass := *opened
		pass.strangers = strangers
		pass.objects = objects
		pass.suspects = opened.suspectsOfRun()
		pass.counts = map[string]*Counts{}
		pass.left = func(row Left) error {
			leavesRows = true
			if last {
				return left(row)
			}
			return nil
		}
		err = postgres.Savepoint(ctx, pass.tx, func() (err error) {
			result, err = pass.reverseAll(ctx)
			switch {
			case err != nil:
				return err
			case last && learnt() > before:
				return fault.New(fault.Refused, "others changed the run's rows during the undo, so nothing is undone: try again")
			case !last && leavesRows:
				return errAgain
			}
			return nil
		})
		if !errors.Is(err, errAgain) {
			return result, err
		}
		last = learnt() == before
	}
}
