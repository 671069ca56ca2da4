package strategy_test

import (
	"slices"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/strategy"
	"longshore.dev/longshore/internal/postgres/effects"
)

// given is all that Choose is told. It starts as an upsert by a unique key, with nothing to observe it.
type given struct {
	strategy.Mapping
	strategy.Facts
	effects effects.Effects
}

func choose(change func(*given)) *strategy.Strategy {
	g := given{
		Mapping: strategy.Mapping{Threads: 4, ChunkSize: 10, Keyed: true, KeyIsUnique: true, Writes: effects.Insert | effects.Update},
		Facts:   strategy.Facts{MaySkipKeyChecks: true, StoredRows: 80_000},
	}
	change(&g)
	return strategy.Choose(g.Mapping, g.effects, g.Facts, strategy.DefaultLimits)
}

func (g *given) has(kind effects.Kind, on effects.Events, code effects.Code) {
	g.effects = append(g.effects, effects.Effect{Kind: kind, Name: "x", On: on, Code: code})
}

func (g *given) logs(log effects.Log) {
	g.has(effects.Trigger, effects.Insert|effects.Update, effects.Code{Reach: effects.Anything})
	g.effects[len(g.effects)-1].Log = log
}

func TestWhatEachConditionBars(t *testing.T) {
	type list = []strategy.Shortcut
	var (
		writes  = effects.Code{Reach: effects.Anything}
		reads   = effects.Code{Reach: effects.Anything, Reads: true}
		draws   = effects.Code{Reach: effects.Draws}
		inOrder = list{strategy.KeyOrder, strategy.Parallel, strategy.Arrange}
		inTurn  = append(list{strategy.SharedStatements, strategy.LockParents, strategy.BlindDelete}, inOrder...)
		apart   = append(list{strategy.SharedInserts, strategy.Copy}, inTurn...)
		alone   = append(list{strategy.Batch}, apart...)
	)
	for name, c := range map[string]struct {
		change func(*given)
		barred list
	}{
		"nothing":                        {func(*given) {}, nil},
		"an audit trigger":               {func(g *given) { g.has(effects.Trigger, effects.Update, writes) }, apart},
		"a trigger on other writes":      {func(g *given) { g.has(effects.Trigger, effects.Delete, writes) }, nil},
		"a trigger on its own row":       {func(g *given) { g.has(effects.Trigger, effects.Insert, effects.Code{}) }, list{strategy.BlindDelete}},
		"an exclusion constraint":        {func(g *given) { g.has(effects.Conflict, effects.Insert, effects.Code{}) }, inOrder},
		"a default that is unused":       {func(g *given) { g.has(effects.Default, effects.Insert, writes) }, nil},
		"a trigger that numbers updates": {func(g *given) { g.has(effects.Trigger, effects.Update, draws) }, inTurn},
		"a log":                          {func(g *given) { g.logs(effects.UnorderedLog) }, list{strategy.BlindDelete}},
		"a log that shows the order":     {func(g *given) { g.logs(effects.OrderedLog) }, inTurn},
		"such a log, and SQL that draws": {func(g *given) {
			g.logs(effects.OrderedLog)
			g.LateSQL = effects.Draws
			g.Writes = effects.Insert
		}, apart},
		"two such logs": {func(g *given) {
			g.logs(effects.OrderedLog)
			g.logs(effects.OrderedLog)
		}, apart},
		"such a log on partitions": {func(g *given) {
			g.logs(effects.OrderedLog)
			g.IsPartitioned = true
		}, append(list{strategy.Copy}, inTurn...)},
		"a trigger that a cascade reaches":  {func(g *given) { g.Beside.Removal = "x" }, alone},
		"a trigger that ON UPDATE reaches":  {func(g *given) { g.Beside.Update = "x" }, inTurn},
		"a trigger of a parent that is new": {func(g *given) { g.Beside.Creation = "x" }, alone},
		"a serial column": {func(g *given) {
			g.has(effects.Default, effects.Insert, draws)
			g.Defaulted = []string{"x"}
		}, inOrder},
		"a trigger that may see created parents": {func(g *given) {
			g.has(effects.Trigger, effects.Insert, reads)
			g.Creates = true
		}, alone},
		"a unique value that a trigger sets": {func(g *given) { g.UnjudgedUnique = "u" }, inOrder},
		"late SQL that draws":                {func(g *given) { g.LateSQL = effects.Draws }, alone},
		"late SQL that draws for new rows only": {func(g *given) {
			g.LateSQL = effects.Draws
			g.Writes = effects.Insert
		}, inOrder},
		"late SQL that reads the table":            {func(g *given) { g.LateSQL = effects.Anything }, alone},
		"a lookup by a value that the write gives": {func(g *given) { g.SeeksUnforeseen = true }, alone},
		"early SQL that reads the table":           {func(g *given) { g.EarlySQL = effects.Anything }, list{strategy.Parallel, strategy.Sieve}},
		"a key that only the server compares":      {func(g *given) { g.KeyIsUnjudged = true }, list{strategy.Sieve}},
		"duplicates":                               {func(g *given) { g.ExpectsDuplicates = true }, list{strategy.Sieve}},
		"a cascade that leads back":                {func(g *given) { g.SparesListed = true }, list{strategy.Sieve}},
		"a snapshot within groups":                 {func(g *given) { g.RemovesWithin = true }, list{strategy.Sieve}},
		"a unique expression":                      {func(g *given) { g.UnhashedUnique = "u" }, list{strategy.HashUniques}},
		"a resume":                                 {func(g *given) { g.Resuming = true }, list{strategy.Sieve}},
		"a text column":                            {func(g *given) { g.SendsText = true }, list{strategy.Copy, strategy.Arrange}},
		"a plain role":                             {func(g *given) { g.MaySkipKeyChecks = false }, list{strategy.LockParents}},
		"a trial":                                  {func(g *given) { g.Trial = true }, list{strategy.Parallel}},
		"dependants":                               {func(g *given) { g.IsReferredTo = true }, list{strategy.BlindDelete}},
		"a cascade within the table":               {func(g *given) { g.ChangesItself = true }, apart},
		"disableTriggers":                          {func(g *given) { g.AltersTriggers = true }, list{strategy.Parallel}},
		"a key that may repeat":                    {func(g *given) { g.KeyIsUnique = false }, list{strategy.BlindDelete}},
		"SQL that reads the stored row":            {func(g *given) { g.HasLateSQL = true }, list{strategy.BlindDelete}},
		"rows that need each other":                {func(g *given) { g.Linked = true }, list{strategy.BlindDelete}},
		"nothing but deletes":                      {func(g *given) { g.Writes = effects.Delete }, list{strategy.Scan, strategy.Sieve}},
		"no key": {func(g *given) {
			g.Keyed = false
			g.WriteMode = v1alpha1.WriteModeChunked
		}, list{strategy.Arrange, strategy.Scan, strategy.Sieve}},
		"children that could tell a batch":   {func(g *given) { g.Object.Entangled = "x" }, alone},
		"children that could tell the order": {func(g *given) { g.Object.Ordered = "x" }, inOrder},
		"business objects":                   {func(g *given) { g.Object.IsSet = true }, list{strategy.HashUniques}},
		"values that children need":          {func(g *given) { g.Returns = true }, list{strategy.Copy, strategy.Arrange}},
	} {
		s := choose(c.change)
		for _, shortcut := range strategy.Shortcuts {
			want := shortcut != strategy.Rebuild && shortcut != strategy.Stream && shortcut != strategy.DrawAhead &&
				!slices.Contains(c.barred, shortcut)
			if s.Allows(shortcut) != want {
				t.Errorf("%s: %s is barred by %q", name, shortcut, s.BarredBy(shortcut))
			}
		}
	}
}

// checkBars starts from what allows a shortcut, and expects each change by itself to bar it.
func checkBars(t *testing.T, shortcut strategy.Shortcut, allow func(*given), changes map[string]func(*given)) {
	if by := choose(allow).BarredBy(shortcut); by != "" {
		t.Fatalf("%s is barred by %q", shortcut, by)
	}
	for name, change := range changes {
		changed := choose(func(g *given) {
			allow(g)
			change(g)
		})
		if changed.Allows(shortcut) {
			t.Errorf("%s does not bar %s", name, shortcut)
		}
	}
}

func TestWhatBarsARebuild(t *testing.T) {
	audited := func(g *given) {
		g.WriteMode = v1alpha1.WriteModeExclusive
		g.has(effects.Trigger, effects.Insert, effects.Code{Reach: effects.Anything})
	}
	checkBars(t, strategy.Rebuild, audited, map[string]func(*given){
		"Atomic":                        func(g *given) { g.WriteMode = v1alpha1.WriteModeAtomic },
		"business objects":              func(g *given) { g.Object.IsSet = true },
		"SQL that may read the table":   func(g *given) { g.LateSQL = effects.Anything },
		"a trigger that needs an index": func(g *given) { g.effects[0].Searches = true },
	})
}

func TestWhatBarsAStream(t *testing.T) {
	checkBars(t, strategy.Stream, func(g *given) { g.Keyed = false }, map[string]func(*given){
		"a key": func(g *given) {
			g.Keyed = true
			g.WriteMode = v1alpha1.WriteModeAtomic
		},
		"Chunked":                   func(g *given) { g.WriteMode = v1alpha1.WriteModeChunked },
		"a trial":                   func(g *given) { g.Trial = true },
		"tuning":                    func(g *given) { g.Tuning = true },
		"settled rows":              func(g *given) { g.Resuming = true },
		"an audit trigger":          func(g *given) { g.has(effects.Trigger, effects.Insert, effects.Code{Reach: effects.Anything}) },
		"rows that need each other": func(g *given) { g.Linked = true },
		"a lookup that creates":     func(g *given) { g.Creates = true },
		"business objects":          func(g *given) { g.Object.IsSet = true },
		"expand":                    func(g *given) { g.Expands = true },
		"SQL that may do anything":  func(g *given) { g.EarlySQL = effects.Anything },
		"values for a sequence":     func(g *given) { g.LoadsSequence = true },
	})
}

func TestAShortcutIsTakenOnlyWhereItPays(t *testing.T) {
	s := choose(func(g *given) { g.WriteMode = v1alpha1.WriteModeExclusive })
	for shortcut, least := range map[strategy.Shortcut]int64{strategy.Rebuild: 20_000, strategy.Scan: 10_000, strategy.LockParents: 51} {
		if s.Takes(shortcut, least-1) || s.Took(shortcut) || !s.Takes(shortcut, least) || !s.Took(shortcut) {
			t.Errorf("%s does not start at %d rows", shortcut, least)
		}
	}
}

func TestAnImportWithNoKeyStreamsInOneTransaction(t *testing.T) {
	s := choose(func(g *given) { g.Keyed = false })
	if s.WriteMode != v1alpha1.WriteModeAtomic || !s.Allows(strategy.Stream) || s.CommitsEachChunk(strategy.Size{Rows: 1000}) {
		t.Errorf("got %s, with streaming barred by %q", s.WriteMode, s.BarredBy(strategy.Stream))
	}
}

func TestWhatCommitsChunkByChunk(t *testing.T) {
	missing, deletes := strategy.Size{Rows: 11, Missing: 1}, strategy.Size{Rows: 11, Deletes: 1}
	plain := choose(func(*given) {})
	if !plain.CommitsEachChunk(missing) || plain.CommitsEachChunk(strategy.Size{Rows: 10}) {
		t.Error("only work of more than one chunk does")
	}
	if !plain.CommitsEachChunk(strategy.Size{Rows: 10, Bytes: 100 << 20}) {
		t.Error("wide rows make a chunk shorter")
	}
	tree := choose(func(g *given) { g.RefersToItself = true })
	if !tree.CommitsEachChunk(deletes) || tree.CommitsEachChunk(missing) {
		t.Error("a tree does unless it has rows to remove")
	}
	if choose(func(g *given) { g.RemovalMayFail = true }).CommitsEachChunk(missing) {
		t.Error("so does a table whose cascade may fail")
	}
	entangled := choose(func(g *given) { g.DeletesEntangled = true })
	if entangled.CommitsEachChunk(deletes) || !entangled.CommitsEachChunk(strategy.Size{Rows: 11}) {
		t.Error("deletes that go last are one transaction with the rest")
	}
}

func TestOnlyASerialColumnIsDrawnAhead(t *testing.T) {
	serial := func(g *given) {
		g.has(effects.Default, effects.Insert, effects.Code{Reach: effects.Draws})
		g.Defaulted = []string{"x"}
		g.Serial = "x"
	}
	if s := choose(serial); !s.Allows(strategy.DrawAhead) || s.Allows(strategy.KeyOrder) || s.Writers != 4 {
		t.Errorf("it is barred by %q, with %d writers", s.BarredBy(strategy.DrawAhead), s.Writers)
	}
	for name, change := range map[string]func(*given){
		"another default":         func(g *given) { g.Serial = "y" },
		"no default":              func(g *given) { g.Defaulted = nil },
		"a trigger that draws":    func(g *given) { g.has(effects.Trigger, effects.Insert, effects.Code{Reach: effects.Draws}) },
		"an exclusion constraint": func(g *given) { g.has(effects.Conflict, effects.Insert, effects.Code{}) },
		"a tree":                  func(g *given) { g.RefersToItself = true },
		"a trial":                 func(g *given) { g.Trial = true },
		"a sample":                func(g *given) { g.Tuning = true },
	} {
		if choose(func(g *given) { serial(g); change(g) }).Allows(strategy.DrawAhead) {
			t.Errorf("%s does not bar it", name)
		}
	}
}

func TestTheSerialColumnOfAChildIsDrawnAhead(t *testing.T) {
	s := choose(func(g *given) { g.Object.Serial = "x" })
	if !s.Allows(strategy.DrawAhead) {
		t.Errorf("it is barred by %q", s.BarredBy(strategy.DrawAhead))
	}
	for _, shortcut := range []strategy.Shortcut{strategy.KeyOrder, strategy.Parallel, strategy.Arrange} {
		if s.Allows(shortcut) {
			t.Errorf("it does not bar %s", shortcut)
		}
	}
}
