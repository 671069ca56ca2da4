package worker

import (
	"context"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/step"
)

// Assist writes a share of the task's import each time its leader offers one,
// until the leader has done with help. The leader meets and reports any fault
// that matters, so here a fault only ends the help.
func (w *Worker) Assist(ctx context.Context, task protocol.Task, number int) {
	own := task.Steps[0]
	name := ledger.Name{Namespace: task.Namespace, Kind: task.Kind, Name: task.Name, Step: own.Name}
	var book *ledger.Ledger
	for over := false; !over && sleep(ctx, load.SharePoll); {
		var share *ledger.Share
		err := w.connect(ctx, task)
		if err == nil && book == nil {
			book, err = ledger.Open(ctx, w.db)
		}
		if err == nil {
			share, over, err = book.TakeShare(ctx, name, ledger.Start{Token: task.Token, Revision: task.Revision}, number)
		}
		if share != nil {
			request := w.request(task, own, share.Claim)
			request.DB = share.Mark(w.db)
			request.Progress = new(progress.Tracker)
			err = step.Assist(ctx, own.Import, request, share)
		}
		if err != nil && ctx.Err() == nil {
			failure := fault.Of(err)
			w.log().Warn("a share was left to the leader", "cause", failure.Message)
			over = !failure.Passing && failure.Reason != fault.Superseded || !sleep(ctx, firstPause)
		}
	}
}
