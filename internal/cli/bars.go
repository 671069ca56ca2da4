package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/worker"
)

const (
	redraw = 150 * time.Millisecond
	// logEvery is how often a long step reports where there is no terminal, such as in a CI log.
	logEvery = 30 * time.Second
)

// showProgress follows the running steps until stop is called: as bars on a terminal, else as occasional lines.
func showProgress(out io.Writer, p *plan.Plan, board *worker.Board) (stop func()) {
	var view interface {
		show(name, label string, state v1alpha1.StepStatus)
		hide(name string)
		close()
	} = &lines{out: out, said: map[string]said{}}
	if isTerminal(out) {
		view = &bars{out: out, board: board, shown: map[string]*mpb.Bar{}}
	}
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer view.close()
		for ticks := time.Tick(redraw); ; {
			select {
			case <-stopping:
				return
			case <-ticks:
			}
			states := board.States()
			for i, step := range p.Steps {
				if !states.Active(step.Name) {
					view.hide(step.Name)
					continue
				}
				label := cmp.Or(step.Name, p.Name)
				if len(p.Steps) > 1 {
					label = fmt.Sprintf("%d/%d %s", i+1, len(p.Steps), label)
				}
				view.show(step.Name, label, states[step.Name])
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// activity words what a running step is doing, and how fast.
func activity(state v1alpha1.StepStatus) string {
	words := state.Message
	if now := state.Progress; now != nil && now.RowsPerSecond > 0 {
		words += fmt.Sprintf(", %d rows/s", now.RowsPerSecond)
		if now.ETA != nil {
			words += fmt.Sprintf(", %s left", now.ETA.Duration)
		}
	}
	return words
}

type bars struct {
	out   io.Writer
	board *worker.Board
	// screen is made for the first bar, so a quick run never waits for a redraw.
	screen *mpb.Progress
	shown  map[string]*mpb.Bar
}

func (b *bars) show(name, label string, state v1alpha1.StepStatus) {
	if b.screen == nil {
		b.screen = mpb.New(mpb.WithOutput(unscreened(b.out)), mpb.WithRefreshRate(redraw))
	}
	if b.shown[name] == nil {
		b.shown[name] = b.screen.AddBar(100, mpb.BarWidth(24),
			mpb.PrependDecorators(decor.Name(label, decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Percentage(decor.WC{W: 4}), decor.Any(func(decor.Statistics) string {
				if now := b.board.States(); now.Active(name) {
					return "  " + printable(activity(now[name]))
				}
				return ""
			})))
	}
	// A bar that reaches its total is finished for good, and a step may yet be tried again.
	b.shown[name].SetCurrent(int64(min(99, state.Progress.Percent)))
}

func (b *bars) hide(name string) {
	if bar := b.shown[name]; bar != nil {
		bar.Abort(true)
		delete(b.shown, name)
	}
}

func (b *bars) close() {
	for name := range b.shown {
		b.hide(name)
	}
	if b.screen != nil {
		b.screen.Wait()
	}
}

type lines struct {
	out  io.Writer
	said map[string]said
}

type said struct {
	when time.Time
	note string
}

// show speaks at once of what holds a step up, and otherwise only now and then.
func (l *lines) show(name, label string, state v1alpha1.StepStatus) {
	last, seen := l.said[name]
	if !seen {
		last.when = time.Now()
	}
	if note := state.Message; note != last.note && note != plan.Doing(state.Progress.Stage) {
		fmt.Fprintf(l.out, "%s: %s\n", label, note)
		last = said{time.Now(), note}
	} else if time.Since(last.when) >= logEvery {
		fmt.Fprintf(l.out, "%s: %d%%, %s\n", label, state.Progress.Percent, activity(state))
		last.when = time.Now()
	}
	l.said[name] = last
}

func (l *lines) hide(name string) { delete(l.said, name) }
func (l *lines) close()           {}
