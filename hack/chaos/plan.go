//go:build unix

package main

import (
	"embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Each scenario has a manifest, and SQL that makes its tables in schema app and its files as views:
//
//	files    the source
//	earlier  a source that is loaded, with no fault, before the trial
//	draft    a source that the real one replaces in mid-run
//
//go:embed scenarios
var scenarioFiles embed.FS

type scenario struct {
	name, file string
	// writeMode is the one that it starts in.
	writeMode string
	// rows is about how many it writes, which sets the size of its chunks.
	rows int
	// busy is the table that the application uses.
	busy string
	// converts rules out Atomic. spills says that its rows go to the scratch disk.
	converts, spills bool
}

var scenarios = []scenario{
	{name: "insert-chunked", file: "insert", writeMode: "Chunked", rows: 300, busy: "department"},
	{name: "insert-atomic", file: "insert", writeMode: "Atomic", rows: 300, busy: "department"},
	{name: "rebuild-exclusive", file: "rebuild", writeMode: "Exclusive", rows: 5200, busy: "store"},
	{name: "keyless-chunked", file: "keyless", writeMode: "Chunked", rows: 300, busy: "account"},
	{name: "keyless-atomic", file: "keyless", writeMode: "Atomic", rows: 300, busy: "account"},
	{name: "increment-chunked", file: "increment", writeMode: "Chunked", rows: 300, busy: "stock"},
	{name: "increment-atomic", file: "increment", writeMode: "Atomic", rows: 300, busy: "stock"},
	{name: "hierarchy", file: "hierarchy", writeMode: "Chunked", rows: 200, busy: "team"},
	{name: "snapshot", file: "snapshot", writeMode: "Chunked", rows: 300, busy: "price"},
	{name: "changes-only", file: "changes", writeMode: "Chunked", rows: 200, busy: "meter"},
	{name: "operations", file: "operations", writeMode: "Chunked", rows: 300, busy: "customer"},
	{name: "wide", file: "wide", writeMode: "Chunked", rows: 200, busy: "document", spills: true},
	{name: "steps", file: "steps", writeMode: "Chunked", rows: 300, busy: "total"},
	{name: "convert-exclusive", file: "convert", writeMode: "Exclusive", rows: 400, busy: "line", converts: true},
	{name: "convert-chunked", file: "convert", writeMode: "Chunked", rows: 400, busy: "line", converts: true},
}

// tuning is what may be edited between two attempts without changing the work.
type tuning struct {
	writeMode          string
	threads, chunkSize int
	lockTimeout        string
}

func (s scenario) tuning() tuning {
	return tuning{writeMode: s.writeMode, threads: 2, chunkSize: s.rows / 10, lockTimeout: "0"}
}

// manifest fills the scenario's template in.
func (s scenario) manifest(t tuning) (string, error) {
	template, err := scenarioFiles.ReadFile("scenarios/" + s.file + ".yaml")
	return strings.NewReplacer("$MODE", t.writeMode, "$THREADS", strconv.Itoa(t.threads), "$CHUNK", strconv.Itoa(t.chunkSize),
		"$DATABASE", fmt.Sprintf("{secretName: erp, settings: {lock_timeout: %q}}", t.lockTimeout)).Replace(string(template)), err
}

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
		p := plan{number: number, scenario: scenarios[number%len(scenarios)], random: rand.New(rand.NewPCG(o.seed, uint64(number)))}
		p.through = commandLine
		fewest := 1
		if number%operatorEvery == 0 {
			p.through, fewest = operator, 2
		}
		tickets := lottery(o, p)
		if len(tickets) == 0 || o.onlyScenario != "" && p.scenario.name != o.onlyScenario || o.onlyThrough != "" && p.through != o.onlyThrough {
			continue
		}
		for range fewest + p.random.IntN(3) {
			p.faults = append(p.faults, pick(p.random, tickets...))
		}
		plans = append(plans, p)
	}
	return plans
}

// lottery has each fault that suits a trial as many times as its weight.
func lottery(o options, p plan) (tickets []*fault) {
	for _, f := range faults {
		if (o.onlyFault == "" || f.name == o.onlyFault) && (f.suits == nil || f.suits(p.scenario)) {
			tickets = append(tickets, slices.Repeat([]*fault{f}, f.weight[p.through])...)
		}
	}
	return tickets
}

func (p plan) harmsServer() bool {
	return slices.ContainsFunc(p.faults, func(f *fault) bool { return f.harmsServer })
}

// edit draws other tuning.
func (p plan) edit() tuning {
	t := p.scenario.tuning()
	t.threads, t.chunkSize = 1+p.random.IntN(4), t.chunkSize/2+p.random.IntN(2*t.chunkSize)
	if t.writeMode = pick(p.random, "Chunked", "Chunked", "Atomic", "Exclusive"); p.scenario.converts && t.writeMode == "Atomic" {
		t.writeMode = "Exclusive"
	}
	return t
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }
