//go:build unix

package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// trial is a plan being carried out.
type trial struct {
	*campaign
	*lane
	plan
	role    string
	sources sources
	clean   *cleanRun
	// ahead is about what share of a clean run's traffic is still to come.
	ahead float64
	// done says that the work is reported as finished, and that nothing has since given a reason to run it again.
	done bool
	// drafted says that rows of another source may have been loaded, so the counts are not a clean run's.
	drafted bool

	// striking is held for reading by each fault that is under way. None begins once the trial is over.
	striking sync.RWMutex
	over     atomic.Bool

	notes           sync.Mutex
	story, problems []string
}

// cleanRun is what a scenario comes to with no fault.
type cleanRun struct {
	state state
	sent  traffic
	rows  stepRows
}

// try runs one trial. Its error is for a fault of the campaign's own.
func (c *campaign) try(ctx context.Context, lane *lane, p plan) (err error) {
	t := &trial{campaign: c, lane: lane, plan: p, role: pick(p.random, roles...), ahead: 1}
	if t.clean, err = c.cleanRun(ctx, lane, p.scenario); err != nil {
		return err
	}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	drive := t.runCommands
	if p.through == operator {
		drive = t.operate
	}
	if err := drive(ctx); err != nil {
		return err
	}
	if t.problems == nil {
		got, err := lane.observe(ctx)
		if err != nil {
			return err
		}
		if t.drafted {
			got[countsHeading] = t.clean.state[countsHeading]
		}
		t.problems = got.differences(t.clean.state)
	}
	t.conclude()
	return ctx.Err()
}

// runCommands starts the program under each fault, until the work is done.
func (t *trial) runCommands(ctx context.Context) error {
	tuning := t.scenario.tuning()
	for _, f := range append(t.faults, noFault) {
		if t.done || t.problems != nil {
			break
		}
		if t.story != nil && t.random.IntN(2) == 0 {
			tuning = t.edit()
			t.count("fault", "edit")
		}
		a := &attempt{trial: t, kind: f, worker: &worker{tuning: tuning, actions: map[point]func(*link){}}}
		if err := a.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// count keeps the figures of the two routes apart.
func (t *trial) count(kind, name string) {
	t.campaign.count(string(t.through)+" "+kind, name, 1)
}

// urlAt is how a worker reaches the trial's database through a proxy.
func (t *trial) urlAt(door net.Listener) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", t.role, door.Addr(), t.database)
}

func (t *trial) conclude() {
	t.count("scenario", t.scenario.name)
	if t.problems == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.failed++
	fmt.Fprintf(t.out, "FAILED trial %d: %s through the %s, as %s\n  %s\n", t.number, t.scenario.name, t.through, t.role,
		strings.Join(slices.Concat(t.story, t.problems), "\n  "))
}

func (t *trial) tell(format string, args ...any) {
	t.notes.Lock()
	defer t.notes.Unlock()
	t.story = append(t.story, fmt.Sprintf(format, args...))
}

// fail fails the trial.
func (t *trial) fail(format string, args ...any) {
	t.notes.Lock()
	defer t.notes.Unlock()
	t.problems = append(t.problems, fmt.Sprintf(format, args...))
}

// await waits for a worker to end, and faults the trial unless it finished or gave one of these reasons.
func (t *trial) await(w *worker, excuses ...string) {
	<-w.ended
	t.count("ending", w.reason)
	t.tell("a worker with %v ended as %s", w.tuning, w.reason)
	t.notes.Lock()
	defer t.notes.Unlock()
	if w.reason == finished {
		t.done = true
	} else if !slices.Contains(excuses, w.reason) {
		t.problems = append(t.problems, "nothing excuses that: "+w.message)
	}
}

// prepare sets the scenario up.
func (t *trial) prepare(ctx context.Context) (err error) {
	if t.sources, err = t.reset(ctx, t.scenario); err != nil {
		return err
	}
	if earlier := t.sources["earlier"]; len(earlier) > 0 {
		if _, err := t.load(ctx, earlier); err != nil {
			return err
		}
	}
	return t.deliver(t.sources["files"])
}

// load runs the scenario on these files, with no fault.
func (t *trial) load(ctx context.Context, files map[string][]byte) (traffic, error) {
	w := &worker{tuning: t.scenario.tuning()}
	if err := t.deliver(files); err != nil {
		return traffic{}, err
	}
	if err := t.start(ctx, w); err != nil {
		return traffic{}, err
	}
	if <-w.ended; w.reason != finished {
		return traffic{}, fmt.Errorf("a run with no fault ended as %s: %s", w.reason, w.message)
	}
	return w.sent, nil
}

// cleanRun makes a scenario's clean run in the lane of the first trial that needs it.
func (c *campaign) cleanRun(ctx context.Context, lane *lane, s scenario) (*cleanRun, error) {
	c.mutex.Lock()
	if c.cleanRuns[s.name] == nil {
		c.cleanRuns[s.name] = sync.OnceValues(func() (clean *cleanRun, err error) {
			t := &trial{campaign: c, lane: lane, plan: plan{scenario: s}, role: roles[0]}
			if err := t.prepare(ctx); err != nil {
				return nil, err
			}
			clean = new(cleanRun)
			if clean.sent, err = t.load(ctx, t.sources["files"]); err != nil {
				return nil, err
			}
			if clean.rows, err = lane.lastRows(ctx); err != nil {
				return nil, err
			}
			clean.state, err = lane.observe(ctx)
			return clean, err
		})
	}
	get := c.cleanRuns[s.name]
	c.mutex.Unlock()
	return get()
}

// point draws a moment. One in three is at a COMMIT, where most is at stake.
func (t *trial) point() point {
	at := point{commit: t.random.IntN(3) == 0, answered: t.random.IntN(2) == 0}
	span := t.clean.sent.requests
	if at.commit {
		span = t.clean.sent.commits
	}
	// The larger of two draws, since a run writes its rows late.
	at.number = 2 + int(max(t.random.Float64(), t.random.Float64())*t.ahead*float64(span-2))
	return at
}
