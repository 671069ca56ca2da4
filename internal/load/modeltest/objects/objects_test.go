package objects

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

const usualCases = 56

var (
	cases    = flag.Int("cases", usualCases, "how many cases to draw")
	failures = flag.Int("failures", 1, "stop after this many failing cases")
	reduces  = flag.Bool("reduce", true, "make a failing case small before it is shown")
	with     = flag.String("with", "", "the names of features that each case has if it can, with commas between them")
	without  = flag.String("without", "", "a regular expression for the names of features to leave out")
)

func isLeftOut(f *feature) bool {
	return *without != "" && regexp.MustCompile(*without).MatchString(f.name)
}

func TestMain(m *testing.M) { pgtest.Main(m) }

// A scenario is one case: all that is drawn.
type scenario struct {
	features features
	// The tables start with the first orders, as far as they take them.
	first, second []*entry
	orphans       bool
	// A run that is interrupted at its stopAt-th write to the ledger resumes with the other tuning.
	tuning, otherTuning tuning
	stopAt              int
}

// edges are cases in which one thing alone keeps objects from being written together, or out of order.
var edges = [][]string{
	{"natural key", "lines with a composite key"},
	{"uuid id", "lines with a global key"},
	{"natural key", "lines with a composite key", "a trigger counts the stored lines"},
	{"natural key", "lines with a composite key", "an exclusion across orders", "optional lines", "empty tables"},
	{"natural key", "lines with a global key", "cards", "cards with a key", "a lookup in a sibling", "optional cards", "empty tables"},
	{"natural key", "lines with a global key", "missing lines are deleted", "taxes"},
	{"natural key", "lines with a composite key", "cards", "cards with a key", "cash in the cards' table", "no two payments of one sum", "empty tables"},
	{"serial id", "lines with an id and a key", "one sequence"},
	{"natural key", "lines with a composite key", "a line refers to another order", "optional lines"},
	{"natural key", "lines with an id and a key"},
	{"natural key", "lines with a composite key", "unique across orders", "optional lines", "empty tables"},
	{"natural key", "lines with a composite key", "a lookup that creates", "empty tables"},
	{"natural key", "lines with a composite key", "a disabled trigger"},
	{"serial id", "Insert", "orders with no key", "lines with a composite key"},
}

// draw makes the case with this number. One in four is at an edge, and takes every shortcut that is allowed.
func draw(seed, number int) scenario {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(number)))
	s := scenario{tuning: drawTuning(random), otherTuning: drawTuning(random), stopAt: 1 + random.IntN(4), orphans: random.IntN(3) == 0}
	a := &author{Rand: random, faults: pick(random, 3, 6, 12), orders: 12}
	if number%4 == 0 && *with == "" {
		wanted := edges[number/4%len(edges)]
		if !slices.Contains(wanted, "Insert") {
			wanted = append([]string{"Upsert"}, wanted...)
		}
		s.features = drawFeatures(random, 0, wanted)
		s.tuning = tuning{Threads: 4, ChunkSize: pick[int32](random, 2, 3), Limits: s.tuning.Limits}
		if s.features.have("cards") {
			s.tuning.ChunkSize = 100 // Only objects of one chunk could meet.
		}
		a.faults = 8
	} else {
		s.features = drawFeatures(random, pick(random, 60, 100, 140), strings.Split(*with, ","))
	}
	s.first = a.first()
	s.second = a.next(s.first)
	return s
}

func drawTuning(random *rand.Rand) tuning {
	return tuning{
		Threads:   pick[int32](random, 1, 2, 4),
		ChunkSize: pick[int32](random, 1, 3, 5, 100),
		WriteMode: pick[v1alpha1.WriteMode](random, "", "Chunked", "Chunked", "Atomic", "Exclusive"),
		Limits: strategy.Limits{
			FewRows: pick[int64](random, 0, 0, 2, 50), RebuildRows: 1, RebuildShare: 1000, ProbeCost: pick[int64](random, 1, 8, 1000),
		},
	}
}

func (s scenario) String() string {
	var names []string
	for _, f := range s.features {
		names = append(names, f.name)
	}
	m := newModel(s.features)
	return fmt.Sprintf("features: %s\ntuning: %v, then %v from write %d\n%s%s",
		commas(names), s.tuning, s.otherTuning, s.stopAt, m.schema(), m.manifest())
}

func TestObjectsEndAsPlainSQLLeavesThem(t *testing.T) {
	seed, _ := strconv.Atoi(os.Getenv("RAPID_SEED"))
	seed = max(seed, 1)
	w := newWorld(t)
	ran, failed := 0, 0
	for number := 0; number < *cases && failed < *failures; number++ {
		passed := t.Run(fmt.Sprint("case", number), func(t *testing.T) {
			ran++
			w.t = t
			s := draw(seed, number)
			found := w.check(s)
			if found == nil {
				return
			}
			if *reduces {
				s, found = w.reduce(s, found)
			}
			t.Errorf("case%d of RAPID_SEED=%d gives %s\n%s\n%s", number, seed, found.kind, s, found.detail)
		})
		if !passed {
			failed++
		}
	}
	for _, way := range []string{together, oneByOne, inParallel, resumed} {
		t.Logf("%d runs wrote %s", w.reached[way], way)
		if w.reached[way] == 0 && ran >= usualCases {
			t.Errorf("no case wrote %s: add a feature that leads to it", way)
		}
	}
}
