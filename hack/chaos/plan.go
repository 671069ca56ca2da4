//go:build unix

package main

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// route is how a trial's manifest is run.
type route string

const (
	commandLine route = "cli"
	operator    route = "operator"

	// operatorEvery has no factor in common with the number of scenarios, so each takes its turn.
	operatorEvery = 16
)

// plan is one trial. Timing apart, its seed and number decide all that happens in it.
type plan struct {
	number   int
	scenario scenario
	through  route
	// faults strike one after another, until the work is finished.
	faults []*fault
	random *rand.Rand
}

// draw returns the trials that the options select.
func draw(o options) (plans []plan) {
	for number := max(o.first, 0); number < o.first+o.trials; number++ {
		p := plan{
			number:   number,
			scenario: scenarios[number%len(scenarios)],
			through:  commandLine,
			random:   rand.New(rand.NewPCG(o.seed, uint64(number))),
		}
		fewestFaults := 1
		if number%operatorEvery == 0 {
			p.through = operator
			fewestFaults = 2
		}
		tickets := lottery(o, p)
		if len(tickets) == 0 || !o.selects(p) {
			continue
		}
		for range fewestFaults + p.random.IntN(3) {
			p.add(pick(p.random, tickets...))
		}
		plans = append(plans, p)
	}
	return plans
}

func (o options) selects(p plan) bool {
	if o.onlyScenario != "" && p.scenario.name != o.onlyScenario {
		return false
	}
	return o.onlyThrough == "" || p.through == o.onlyThrough
}

// allows reports whether -fault names this fault, or its group.
func (o options) allows(f *fault) bool {
	names := strings.Split(o.onlyFaults, ",")
	return o.onlyFaults == "" || slices.Contains(names, f.name) || f.byHand && slices.Contains(names, "dba")
}

// lottery has each fault that suits a trial as many times as its weight.
func lottery(o options, p plan) (tickets []*fault) {
	for _, f := range slices.Concat(faults, dbaFaults) {
		if o.allows(f) && (f.suits == nil || f.suits(p.scenario)) {
			tickets = append(tickets, slices.Repeat([]*fault{f}, f.weight[p.through])...)
		}
	}
	return tickets
}

// add takes at most one fault that is made by hand, since the right result after two would depend on their timing.
func (p *plan) add(f *fault) {
	switch {
	case f.byHand && slices.ContainsFunc(p.faults, func(other *fault) bool { return other.byHand }):
	case f.comesFirst:
		p.faults = slices.Insert(p.faults, 0, f)
	default:
		p.faults = append(p.faults, f)
	}
}

func (p plan) harmsServer() bool {
	return slices.ContainsFunc(p.faults, func(f *fault) bool { return f.harmsServer })
}

// edit draws other tuning.
func (p plan) edit() tuning {
	t := p.scenario.tuning()
	t.threads = 1 + p.random.IntN(4)
	t.chunkSize = t.chunkSize/2 + p.random.IntN(2*t.chunkSize)
	t.writeMode = pick(p.random, "Chunked", "Chunked", "Atomic", "Exclusive")
	if p.scenario.work == conversion && t.writeMode == "Atomic" {
		t.writeMode = "Exclusive" // A conversion has no Atomic mode.
	}
	return t
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }
