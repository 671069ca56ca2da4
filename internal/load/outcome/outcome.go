// Package outcome tells what became of every row of a source: in a file, or in an interface table.
//
// A row that is written gets its entry in the transaction that writes it. All the others get theirs as the run ends.
package outcome

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/spool"
)

const sortBudget = 12 << 20

// Input is one table's prepared import.
type Input struct {
	DB    *postgres.DB
	Spec  v1alpha1.Outcomes
	Plan  *mapping.Plan
	Files *check.Files
	// Names names the files by their number in a row's origin.
	Names []string
	// GroupBy is set where each row heads a business object, and IsObject even if that has only one record.
	GroupBy  []string
	IsObject bool
	// Path is where the file goes, if there is one.
	Path    string
	Scratch string
}

// Keeper keeps the outcomes of one attempt at an import. Close it afterwards.
type Keeper struct {
	Input
	// fields are those that a row's Tag holds.
	fields []int
	// id is the target's primary key.
	id        []*catalog.Column
	returnsID bool
	// table is nil for a file.
	table *table

	mu sync.Mutex
	// seen holds each row as the check saw it, the last time that it did.
	seen    *spool.Log
	scratch row.Row
	encoded []byte
	// uncommitted holds the pages of a run that is one transaction.
	uncommitted *spool.Log
}

// New binds the outcomes, and has the plan's writes return the primary key.
func New(ctx context.Context, in Input) (k *Keeper, err error) {
	k = &Keeper{Input: in}
	for _, unique := range in.Plan.Table.Uniques {
		if unique.Primary {
			for _, named := range mapping.NamedIn(in.Plan.Table, unique.Columns) {
				k.id = append(k.id, named.Column)
			}
		}
	}
	names := in.Spec.Fields
	if in.Spec.Table != "" {
		if k.table, names, err = bindTable(ctx, in, k.id); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		field, err := in.Files.Fields.Need(name)
		if err != nil {
			return nil, fault.New("FieldNotFound", "outcomes: %v", err)
		}
		groups := slices.ContainsFunc(in.GroupBy, func(by string) bool { return in.Files.Fields.Index(by) == field })
		if in.IsObject && !groups && !in.Plan.UsedFields.Has(field) {
			return nil, fault.New(fault.InvalidSpec,
				"outcomes: an object has one outcome, so field %q must be in groupBy, or be loaded into %s", name, in.Plan.Table.Name)
		}
		k.fields = append(k.fields, field)
	}
	// A rule may forbid RETURNING. The ids are then found by key, as the run ends.
	k.returnsID = len(k.id) > 0 && !in.Plan.Table.HasRules
	if k.returnsID {
		in.Plan.Kin.Returns = slices.Concat(in.Plan.Kin.Returns, k.id)
	}
	k.seen = spool.NewLog(in.Scratch)
	k.uncommitted = spool.NewLog(in.Scratch)
	return k, nil
}

// Close frees the scratch space.
func (k *Keeper) Close() {
	k.seen.Close()
	k.uncommitted.Close()
}

// See is a check.Visitor. It gives each row its Tag, and keeps what is needed of it at the end.
func (k *Keeper) See(records []row.Record, rows []*row.Row) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for i, r := range rows {
		size := r.Tag
		r.Tag = nil
		if cells := records[i].Cells; len(cells) > 0 {
			for _, field := range k.fields {
				r.Tag = row.AppendField(r.Tag, cells[field].SQL())
			}
			if k.table != nil && len(k.GroupBy) > 0 {
				r.Tag = row.AppendField(r.Tag, size)
			}
		}
		k.scratch = k.keyOnly(r, k.scratch.Values[:0])
		k.encoded = k.scratch.Append(k.encoded[:0])
		if err := k.seen.Add(nil, k.encoded); err != nil {
			return err
		}
	}
	return nil
}

// keyOnly is a row as an entry's source. It appends the key's values to values, if they can find the row.
func (k *Keeper) keyOnly(r *row.Row, values [][]byte) row.Row {
	if key := &k.Plan.Key; r.Key != nil && key.Known(r) && !key.IsNew(r) {
		for _, slot := range key.Slots {
			values = append(values, r.Values[slot.Index])
		}
	}
	return row.Row{Origin: r.Origin, Op: r.Op, Tag: r.Tag, Values: values}
}

// Record notes a chunk's rows, in its transaction. run is nil if the chunk commits only with the run's end.
func (k *Keeper) Record(ctx context.Context, tx pgx.Tx, run *ledger.Run, rows []*row.Row) error {
	var entries []*entry
	for _, r := range rows {
		if r.Op == row.Missing || written[r.Action] == "" {
			continue
		}
		e := &entry{source: new(k.keyOnly(r, nil)), result: written[r.Action], reason: reasonOf(r)}
		if returned := r.Stored.Returned; len(returned) == len(k.Plan.Kin.Returns) && r.Action != row.Removes && k.returnsID {
			e.id = returned[len(returned)-len(k.id):]
		}
		entries = append(entries, e)
	}
	if len(entries) == 0 {
		return nil
	}
	if k.returnsID { // An object whose top row stays as it is has returned none.
		if err := k.findIDs(ctx, k.DB.Within(tx), entries); err != nil {
			return err
		}
	}
	if k.table != nil {
		if err := k.table.update(ctx, tx, entries); err != nil {
			return err
		}
	}
	var page []byte
	for _, e := range entries {
		page = e.appendTo(page)
	}
	if run != nil {
		return run.Outcomes().Add(ctx, tx, page)
	}
	return k.uncommitted.Add(nil, page)
}

// Forget is for when the one transaction of a run is rolled back.
func (k *Keeper) Forget() { k.uncommitted.Rewind(spool.Mark{}) }

// Tidy leaves in the ledger what a retry of the run's left-over rows needs, and nothing else.
func (k *Keeper) Tidy(ctx context.Context, tx pgx.Tx, run *ledger.Run, leavesRows bool) error {
	if err := run.Outcomes().Drop(ctx, tx, leavesRows); err != nil || !leavesRows {
		return err
	}
	pages := k.uncommitted.Read()
	for pages.Next() {
		if err := run.Outcomes().Add(ctx, tx, pages.Value); err != nil {
			return err
		}
	}
	return pages.Err()
}

// The kinds of what is known of a row. A later one outweighs an earlier.
const (
	asSeen byte = iota
	asWritten
	asNoted
)

// facts sorts all that is known of the rows by position, kind and age.
type facts struct {
	writer *spool.Writer
	key    []byte
	count  uint64
}

func (f *facts) add(position uint32, kind byte, value []byte) error {
	f.count++
	f.key = binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint32(f.key[:0], position), kind), f.count)
	return f.writer.Add(f.key, value)
}

func (f *facts) addPage(page []byte) error {
	return eachInPage(page, func(position uint32, fields []byte) error { return f.add(position, asWritten, fields) })
}

func (f *facts) addEach(log *spool.Log, add func([]byte) error) error {
	var err error
	all := log.Read()
	for err == nil && all.Next() {
		err = add(all.Value)
	}
	return cmp.Or(err, all.Err())
}
