package strategy

import (
	"cmp"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/postgres/effects"
)

// Mapping is what matters here of the manifest, once it is bound to its table.
type Mapping struct {
	// WriteMode is empty unless the manifest has one.
	WriteMode          v1alpha1.WriteMode
	Threads, ChunkSize int
	// RowsPerSecond is a throttle, or 0. No chunk is larger.
	RowsPerSecond int
	// Writes is the kinds of write that rows may come to.
	Writes effects.Events
	// Defaulted names the columns that some row leaves to their default.
	Defaulted []string
	// Serial names one of those whose default is just the next number of a sequence.
	Serial string

	Keyed, KeyIsUnique bool
	// KeyIsUnjudged says that only the server can tell whether two keys are equal.
	KeyIsUnjudged bool
	// ExpectsDuplicates says that the manifest chooses among the rows that have one key.
	ExpectsDuplicates bool
	// KeyIsSetByTrigger says that a trigger may change the key of a row that it lets in.
	KeyIsSetByTrigger bool
	// Snapshot says that stored rows which the source lacks are removed, and Resets that the removal is an update.
	Snapshot, Resets bool
	// RemovesWithin says that the source's rows, changed or not, say which stored rows it covers.
	RemovesWithin bool
	// RemovalMayFail says that only its cascade can show whether a row may be deleted.
	RemovalMayFail bool
	// SparesListed says that a cascade must be kept from the rows that the source lists.
	SparesListed bool
	// DeletesEntangled says that a delete may follow the other rows, and that a cascade or a lookup ties it to them.
	DeletesEntangled bool
	// Linked says that a row may need, or stand in the way of, another row of the source.
	Linked bool
	// SeeksUnforeseen says that a row may look up another by a value that is known only once that one is written.
	SeeksUnforeseen bool
	// ChangesItself says that writing one row may add, change or remove another.
	ChangesItself bool
	// UnjudgedUnique names a unique index on which only the server can tell whether two rows collide.
	UnjudgedUnique string
	// UnhashedUnique names one whose values only the server can work out or compare, though it can do so beforehand.
	UnhashedUnique string
	// Creates says that lookups add rows.
	Creates bool
	// Expands says that there is an expand, whose reach is not known.
	Expands bool
	// SendsText says that some column's type is one that only the server reads.
	SendsText bool
	// LoadsSequence says that the source has values for a column with a sequence behind it.
	LoadsSequence bool

	// EarlySQL is the reach of the SQL that runs before any write, and LateSQL of that which runs as a row is written.
	EarlySQL, LateSQL effects.Reach
	HasLateSQL        bool

	// IsChild says that the rows refer to others that their import has just written, and Returns that others need their values.
	IsChild, Returns bool
	// Object is set for the table at the top of a business object.
	Object Object
	Beside Beside
}

// Beside names triggers of other tables that could tell how the rows are written. Each is empty if there is none.
type Beside struct {
	// Removal is set off by a cascade or a merge, Update by a foreign key's ON UPDATE, and Creation by a lookup that adds a row.
	Removal, Update, Creation string
}

// Object is what matters here of the other tables of a business object.
type Object struct {
	IsSet bool
	// Entangled says what could tell if several objects were written table by table, and Ordered what could tell their order.
	Entangled, Ordered string
	// Serial names a child's column whose numbers alone could.
	Serial string
}

// Facts is what matters here of the table, the role and the run.
type Facts struct {
	StoredRows    int64
	IsPartitioned bool
	// RefersToItself and IsReferredTo are about the table's foreign keys.
	RefersToItself, IsReferredTo bool
	// MaySkipKeyChecks says that the role can write as a replica, and that this would silence only foreign keys.
	MaySkipKeyChecks bool
	// AltersTriggers says that disableTriggers locks other writers out.
	AltersTriggers bool
	// Trial says that all is rolled back, and Tuning that only a sample is written.
	Trial, Tuning bool
	// Resuming says that some rows are settled already.
	Resuming bool
}

// Limits are the sizes from which shortcuts pay. A test lowers them, so that a few rows reach every one.
type Limits struct {
	// FewRows is the most rows in a statement that are not worth arranging, or locking parents for.
	FewRows int64
	// RebuildRows is the fewest rows that are worth a rebuild. They must also be one in RebuildShare of the stored rows.
	RebuildRows, RebuildShare int64
	// ProbeCost is how many stored rows a scan reads in the time that it takes to search for one.
	ProbeCost int64
	// SieveKeys is how many keys the sieve may hold for each thread, at 21 bytes each. The Job's size allows for it.
	SieveKeys int64
}

// DefaultLimits are those of a real run.
var DefaultLimits = Limits{FewRows: 50, RebuildRows: 5000, RebuildShare: 4, ProbeCost: 8, SieveKeys: 700_000}

// LargeFirstLoad is the rows from which Exclusive is much faster into an empty table, and so worth suggesting.
const LargeFirstLoad = 100_000

// Choose decides how to carry out an import.
func Choose(m Mapping, all effects.Effects, facts Facts, limits Limits) *Strategy {
	running := m.setsOff(all)
	observers := running.Reaching(effects.Anything)
	s := &Strategy{
		Readers:         m.Threads,
		Writers:         1,
		ChunkSize:       min(m.ChunkSize, cmp.Or(m.RowsPerSecond, m.ChunkSize)),
		SieveKeys:       limits.SieveKeys * int64(m.Threads),
		Observed:        len(observers) > 0 || m.ChangesItself || m.LateSQL == effects.Anything,
		Diverted:        len(running.Diverting()) > 0,
		DefersTriggers:  len(running.OfKind(effects.DeferredTrigger)) > 0,
		Replans:         facts.RefersToItself || m.Creates || m.IsChild || len(observers) > 0,
		VerifiesKeys:    m.Snapshot && m.KeyIsSetByTrigger,
		SamplesTriggers: (facts.Trial || facts.Tuning) && !m.Returns && len(running.OfKind(effects.Rule)) == 0,
		trial:           facts.Trial,
		least: map[Shortcut]int64{
			Batch:            2,
			SharedInserts:    2,
			SharedStatements: 2,
			Copy:             2,
			Arrange:          limits.FewRows + 1,
			LockParents:      limits.FewRows + 1,
			Scan:             facts.StoredRows / limits.ProbeCost,
			Sieve:            facts.StoredRows / limits.ProbeCost,
			Rebuild:          max(limits.RebuildRows, facts.StoredRows/limits.RebuildShare),
		},
	}
	writesOtherTables := len(observers) > 0 || m.Creates || facts.IsReferredTo && m.Writes != effects.Insert
	s.Defers = s.DefersTriggers || writesOtherTables || len(running.OfKind(effects.DeferrableKey)) > 0
	s.removesInOneGo = s.VerifiesKeys || (facts.RefersToItself || m.RemovalMayFail) && !m.Resets
	s.deletesInOneGo = m.DeletesEntangled
	s.WriteMode, s.Forced = m.writeMode()
	s.barred = bars(m, running, facts, s.WriteMode)
	s.CouldRebuild = m.WriteMode == "" && bars(m, running, facts, v1alpha1.WriteModeExclusive)[Rebuild] == ""
	judgesTogether := running.OfKind(effects.DeferrableKey, effects.DeferredTrigger, effects.StatementTrigger)
	s.TriesTogether = s.Allows(Batch) && (facts.RefersToItself || len(judgesTogether) > 0)
	if s.Allows(Parallel) || s.Allows(DrawAhead) {
		s.Writers = m.Threads
	}
	if m.EarlySQL > effects.RowOnly {
		s.Readers = 1
	}
	return s
}

// setsOff returns the effects that this import's writes may set off.
func (m Mapping) setsOff(all effects.Effects) effects.Effects {
	return all.On(m.Writes).Where(func(e effects.Effect) bool {
		return e.Kind != effects.Default || slices.Contains(m.Defaulted, e.Name)
	})
}

func (m Mapping) writeMode() (mode v1alpha1.WriteMode, forced string) {
	mode = cmp.Or(m.WriteMode, v1alpha1.WriteModeChunked)
	switch {
	case m.WriteMode == "" && !m.Keyed:
		return v1alpha1.WriteModeAtomic, ""
	case mode == v1alpha1.WriteModeChunked && m.EarlySQL == effects.Anything:
		// After an interruption that SQL would see the rows written so far, and give other results.
		return v1alpha1.WriteModeAtomic, "the manifest's SQL may read what the import writes"
	}
	return mode, ""
}

// bars says for each shortcut what bars it, if anything does.
// One that builds on another is barred with it, so that a report never offers what cannot be taken.
func bars(m Mapping, running effects.Effects, facts Facts, mode v1alpha1.WriteMode) map[Shortcut]string {
	observers := running.Reaching(effects.Anything)
	readers := observers.Where(func(e effects.Effect) bool { return e.Reads })
	barred := map[Shortcut]string{}

	barred[Batch] = cmp.Or(
		m.Object.Entangled,
		// The other tables are written once for the whole batch.
		m.Beside.Removal,
		m.Beside.Creation,
		when(m.LateSQL == effects.Anything, "SQL that may read what earlier rows wrote"),
		when(m.SeeksUnforeseen, "a lookup in the table matches a column that the source does not give"),
		// The rows that are stored would draw before those that are new.
		when(m.LateSQL == effects.Draws && m.Writes&effects.Update != 0, "the manifest's SQL draws numbers"),
		when(m.Creates, readers.First()))
	drawers := running.Seeing(effects.Draws)
	unusualDrawers := drawers.Where(func(e effects.Effect) bool { return e.Kind != effects.Default || e.Name != m.Serial })
	barred[SharedInserts] = cmp.Or(
		barred[Batch],
		running.Seeing(effects.Anything).First(),
		when(m.ChangesItself, "a foreign key changes other rows of the table"),
		// In one statement, the AFTER triggers fire once all rows are in. Two effects that draw may share a sequence or a log.
		when(len(unusualDrawers) > 1 || m.LateSQL == effects.Draws, drawers.Reaching(effects.Anything).First()))
	barred[SharedStatements] = cmp.Or(
		barred[SharedInserts],
		// Such a statement takes its rows in any order.
		m.Beside.Update,
		drawers.OfKind(effects.Trigger).On(m.Writes&^effects.Insert).First())
	barred[Copy] = cmp.Or(
		barred[SharedInserts],
		// COPY gathers the rows of each partition, and fires their triggers together.
		when(facts.IsPartitioned, drawers.OfKind(effects.Trigger).First()),
		when(m.Returns, "the children or the outcomes need values that the server gives"),
		when(m.SendsText, "a column whose type only the server reads"))
	ordered := cmp.Or(
		barred[SharedStatements],
		m.Object.Ordered,
		unusualDrawers.First(),
		when(m.LateSQL == effects.Draws, "SQL that draws numbers"),
		running.OfKind(effects.Conflict).First(),
		when(m.UnjudgedUnique != "", "unique index "+m.UnjudgedUnique))
	alone := cmp.Or(
		when(mode != v1alpha1.WriteModeChunked || facts.Trial, "one transaction"),
		when(facts.AltersTriggers, "disableTriggers")) // Writers would wait for each other, and so commit out of turn.
	barred[KeyOrder] = cmp.Or(ordered, drawers.First(), m.Object.Serial)
	barred[Parallel] = cmp.Or(barred[KeyOrder], alone)
	barred[DrawAhead] = cmp.Or(
		ordered,
		alone,
		when(barred[KeyOrder] == "", "no numbers are drawn"),
		when(facts.RefersToItself, "a row may refer to an earlier one"),
		when(facts.Tuning, "a sample"))
	barred[Arrange] = cmp.Or(
		barred[KeyOrder],
		barred[Copy],
		when(!m.Keyed, "no key"))
	barred[LockParents] = cmp.Or(
		barred[SharedStatements],
		when(!facts.MaySkipKeyChecks, "the role or the table does not allow it"))
	barred[BlindDelete] = cmp.Or(
		barred[SharedStatements],
		running.OfKind(effects.Trigger, effects.DeferredTrigger).First(),
		when(!m.KeyIsUnique, "the key is not unique"),
		when(facts.IsReferredTo, "other rows may refer to the table"),
		when(m.HasLateSQL || m.Linked, "the stored row is needed"))
	barred[Scan] = when(!m.Keyed || m.Writes&(effects.Insert|effects.Update) == 0, "no row is compared")
	barred[Sieve] = cmp.Or(
		barred[Scan],
		when(m.KeyIsUnjudged, "only the server can compare the keys"),
		when(m.RemovesWithin, "missingRows.within"),
		when(m.SparesListed, "a cascade could take an unchanged row"),
		// A duplicate has the source read again.
		when(m.ExpectsDuplicates, "the source may have duplicates"),
		when(m.EarlySQL > effects.RowOnly, "the manifest's SQL"),
		when(facts.Resuming, "some rows are settled already"))
	barred[HashUniques] = cmp.Or(
		when(m.UnhashedUnique != "", "unique index "+m.UnhashedUnique),
		when(m.Object.IsSet, "business objects"))
	barred[Rebuild] = cmp.Or(
		when(mode != v1alpha1.WriteModeExclusive, "writeMode is not Exclusive"),
		when(m.Object.IsSet, "business objects"),
		barred[Batch],
		observers.Where(func(e effects.Effect) bool { return e.Searches }).First())
	barred[Stream] = cmp.Or(
		when(m.Keyed, "rows are compared by key"),
		when(mode != v1alpha1.WriteModeAtomic, "writeMode is not Atomic"),
		when(facts.Trial || facts.Tuning, "a trial"),
		when(facts.Resuming, "some rows are settled already"),
		barred[SharedStatements],
		when(m.Linked || m.Creates, "rows may depend on each other"),
		when(m.Object.IsSet, "business objects"),
		// It runs on other connections, and might wait for ever for a lock that the write holds.
		when(m.Expands || m.EarlySQL == effects.Anything, "the manifest's SQL"),
		when(m.LoadsSequence, "a sequence must first move past the source's values"))
	return barred
}

// when returns the reason if the condition holds.
func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}
