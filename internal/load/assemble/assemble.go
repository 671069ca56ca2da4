// Package assemble makes typed rows of records: it reads cells, resolves lookups and applies the SQL.
// It finds every fault that does not depend on the other rows or on the stored row.
package assemble

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sieve"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/value"
)

// Assembler is what the threads of one import share.
type Assembler struct {
	Plan *mapping.Plan
	// Codecs reads each of the plan's inputs, for each file.
	Codecs [][]*value.Codec
	// Decisions are by a held row's Content.
	Decisions map[string]ledger.Decision
	// Unjudged is load.Request's.
	Unjudged func(table, what string) bool
	// Compares says that the table has rows, with which those of the source will be compared.
	Compares bool
	// OnlyReads makes every pass AsStored.
	OnlyReads bool

	// decided holds the keys of those Decisions whose rows have been met.
	decided   sync.Map
	finders   map[*mapping.Search]*lookup.Finder
	unsettled unsettled
	withdrawn withdrawals
}

// New returns an assembler for so many files, which reads them all as the plan first assumes.
func New(plan *mapping.Plan, files int) *Assembler {
	c := &Assembler{Plan: plan, finders: map[*mapping.Search]*lookup.Finder{}, withdrawn: withdrawals{}}
	codecs := make([]*value.Codec, len(plan.Inputs))
	for i, input := range plan.Inputs {
		codecs[i] = input.Codec
	}
	c.Codecs = slices.Repeat([][]*value.Codec{codecs}, files)
	room := cmp.Or(plan.Kin.Room, new(lookup.Room))
	room.Store(int64(*plan.Spec.LookupCacheRows))
	for _, found := range slices.Concat(plan.Lookups, plan.References) {
		for _, search := range found.Searches {
			c.finders[search] = lookup.NewFinder(&search.Query, room)
			if provider := search.Provider; provider != nil && provider.Watch != nil {
				c.finders[provider.Watch.Found] = lookup.NewFinder(&provider.Watch.Found.Query, room)
				c.finders[provider.Watch.Own] = lookup.NewFinder(&provider.Watch.Own.Query, room)
			}
		}
	}
	return c
}

// Decided returns the Content of each row met so far that has a decision.
func (c *Assembler) Decided() (contents [][]byte) {
	for content := range c.Decisions {
		if _, met := c.decided.Load(content); met {
			contents = append(contents, []byte(content))
		}
	}
	return contents
}

// Counts says how each of the manifest's lookups fared.
func (c *Assembler) Counts() (counts []ledger.LookupCounts) {
	for _, found := range c.Plan.Lookups {
		for _, search := range found.Searches {
			finder := c.finders[search]
			counts = append(counts, ledger.LookupCounts{
				Column: found.Label, Table: search.Table.Name, Hits: finder.Hits.Load(), Misses: finder.Misses.Load(),
			})
		}
	}
	return counts
}

// Pass says when a record is being checked.
type Pass int

// The values of Pass.
const (
	// First is before anything is written. A row that waits for another comes out Pending.
	First Pass = iota
	// Final is as a Pending row is written.
	Final
	// Provisional is Final for rows that wait for each other: what they seek among themselves is NULL.
	Provisional
	// AsStored takes the tables as they are: no row waits for another, and no lookup creates one.
	AsStored
)

// Batch checks records on one thread, and reuses its memory.
type Batch struct {
	*Assembler
	// Evidence is of the spellings in the last records checked, for each input.
	Evidence []value.Evidence
	// Insert, if set, adds the rows that lookups create.
	Insert lookup.Insert
	// Sieve, if set, gives the rows that it catches the Action Leaves.
	Sieve *sieve.Sieve

	db     *postgres.DB
	pass   Pass
	drafts []draft
	values [][]byte
	states []state
	// arena holds the rows' bytes. It only grows during a check, so earlier slices stay good.
	arena   []byte
	scratch []byte
	seeker  seeker
	// These are the memory of lists that each call makes.
	all, frozen         []*row.Row
	withCells, uncaught []*draft
	proven              evaluate.Proven
}

// draft is a row being made.
type draft struct {
	row.Row
	record *row.Record
	states []state
	choice *string
	chose  bool
	// awaits says that the search under way has found a stored row that the source unsettles.
	awaits bool
	// rootOf is a search for a row to inherit from that it matches itself. It then needs no other.
	rootOf *mapping.Search
	// ownReasons counts the reasons that it had before the table's constraints judged it.
	ownReasons int
	// guesses are what unknown slots will hold, unless the import removes the row that gave them.
	guesses map[*mapping.Slot][]byte
	// reference stands in, in the key, for values that are not known yet.
	reference []byte
}

// Batch returns a new batch.
func (c *Assembler) Batch() *Batch {
	return &Batch{Assembler: c, Evidence: make([]value.Evidence, len(c.Plan.Inputs)), arena: make([]byte, 0, 4096)}
}

// Assemble returns one row for each record, good until the next call.
func (b *Batch) Assemble(ctx context.Context, db *postgres.DB, records []row.Record, pass Pass) ([]*row.Row, error) {
	if b.OnlyReads {
		pass = AsStored
	}
	b.db, b.pass = db, pass
	all, drafts := cellReader{b}.draft(records)
	if err := (resolver{b}).resolveAll(ctx, b.Plan.Lookups, drafts); err != nil {
		return nil, err
	}
	for _, d := range drafts {
		d.guesses = nil
		b.applyDefaults(d)
	}
	if err := b.judge(ctx, drafts); err != nil {
		return nil, err
	}
	for i := range b.drafts {
		if records[i].Filtered {
			all[i].Reasons = []row.Reason{row.Skipping(row.SkipFiltered)}
		}
	}
	return all, nil
}

// judge takes filled drafts through the SQL, seals them, and checks the table's constraints.
func (b *Batch) judge(ctx context.Context, drafts []*draft) error {
	rows := b.freeze(drafts)
	if err := evaluate.Early(ctx, b.db, b.Plan, rows); err != nil {
		return err
	}
	for _, d := range drafts {
		b.require(d)
		b.seal(d)
	}
	if err := (constrainer{b}).constrain(ctx, drafts, rows); err != nil {
		return err
	}
	return linker{b}.linkProviders(ctx, drafts)
}

// require leaves to the stored row's verdict the columns that an update need not supply, or that may hold NULL already.
func (b *Batch) require(d *draft) {
	for _, slot := range b.Plan.Columns {
		if d.Values[slot.Index] != nil || d.Unknown.Has(slot.Index) || d.Omit.Has(slot.Index) || slot.Late() {
			continue
		}
		// A trigger may fill a column of a row that is written, but not the key of one to remove.
		identifiesRemoval := d.Op.Removes() && slot.InKey
		if !slot.Column.NotNull || b.Plan.MayAlter(slot.Column) && !identifiesRemoval {
			continue
		}
		if !slot.Column.StoresNulls && (slot.InKey || d.Op == row.Insert || !slot.InsertOnly && !d.Keep.Has(slot.Index)) {
			d.Object(row.Required(slot.Name()))
			d.Unknown = d.Unknown.With(slot.Index)
		}
	}
}

// seal gives the row its key and digest, and what it needs to be made again.
func (b *Batch) seal(d *draft) {
	start := len(b.arena)
	b.arena = b.Plan.Key.Append(b.arena, func(_ int, slot *mapping.Slot) []byte { return d.Values[slot.Index] })
	if b.Plan.Key.IsNew(&d.Row) || d.Unknown != nil && !b.Plan.Key.Known(&d.Row) {
		b.arena = append(b.arena, d.reference...)
		if d.reference == nil {
			b.arena = binary.BigEndian.AppendUint32(b.arena, d.Position)
		}
	}
	d.Key = b.since(start)
	if d.Is(row.Pending) {
		start = len(b.arena)
		b.arena = d.record.AppendCells(b.arena)
		d.Cells = b.since(start)
	} else if b.Compares && d.Omit == nil && d.Keep == nil && d.Unknown == nil {
		b.scratch = b.scratch[:0]
		for _, slot := range b.Plan.Columns {
			if slot.Compared() {
				b.scratch = row.AppendField(b.scratch, d.Values[slot.Index])
			}
		}
		d.Digest = b.digest()
	}
}

// digest returns the digest of the scratch buffer.
func (b *Batch) digest() []byte {
	start := len(b.arena)
	b.arena = AppendDigest(b.arena, b.scratch)
	return b.since(start)
}

// AppendDigest appends the digest of values joined by row.AppendField.
func AppendDigest(dst, fields []byte) []byte {
	sum := xxh3.Hash128(fields).Bytes()
	return append(dst, sum[:]...)
}

// since returns what the arena has gained. It is never nil.
func (b *Batch) since(start int) []byte { return b.arena[start:len(b.arena):len(b.arena)] }
