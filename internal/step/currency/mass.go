package currency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// readersPatience is how long a mass update waits for a table's readers before it keeps the indexes in place instead.
const readersPatience = "3s"

// lockOutWriters holds the tables still until tx ends. They can still be read. facts must be older than the records' descriptions.
func lockOutWriters(ctx context.Context, tx pgx.Tx, records []*record, facts catalog.Facts) error {
	var tables []uint32
	for _, r := range records {
		tables = append(tables, r.table.OID)
	}
	if err := bypass.LockIn(ctx, tx, "EXCLUSIVE", tables); err != nil {
		return err
	}
	if err := facts.Hold(ctx, tx); err != nil {
		return err
	}
	for _, r := range records {
		if err := findUnique(ctx, tx, r); err != nil {
			return err
		}
	}
	return nil
}

// massUpdate calls write for each record, and names the indexes that it rebuilt
// because that was faster. Tables with side effects go first, so that a total
// which a trigger keeps is written after the lines that move it.
func massUpdate(ctx context.Context, tx pgx.Tx, records []*record, write func(*record) error) (setAside []string, err error) {
	var first, last []*catalog.Table
	byTable := map[uint32][]*record{}
	for _, r := range records {
		if r.Rows > 0 {
			byTable[r.table.OID] = append(byTable[r.table.OID], r)
		}
	}
	for _, r := range records {
		switch group := byTable[r.table.OID]; {
		case len(group) == 0 || group[0] != r:
		case slices.ContainsFunc(group, (*record).hasSideEffects):
			first = append(first, r.table)
		default:
			last = append(last, r.table)
		}
	}
	if err := sortLinesFirst(ctx, tx, first); err != nil {
		return nil, err
	}
	defers, err := mayDefer(ctx, tx, records)
	if err != nil {
		return nil, err
	}
	for i, table := range slices.Concat(first, last) {
		var rows int64
		for _, r := range byTable[table.OID] {
			rows += r.Rows
		}
		writeTable := func() error {
			for _, r := range byTable[table.OID] {
				if err := write(r); err != nil {
					return err
				}
			}
			return nil
		}
		// A trigger's queries need the indexes, and dropping one would run the deferred checks too early.
		if i < len(first) || defers || !bypass.WorthRebuilding(table, rows) {
			err = writeTable()
		} else {
			var rebuilt []string
			rebuilt, err = withoutIndexes(ctx, tx, table, writeTable)
			setAside = append(setAside, rebuilt...)
		}
		if err != nil {
			return nil, err
		}
	}
	return setAside, nil
}

// sortLinesFirst puts a table before those that its triggers change, as far as their text shows.
// A check that does not wait for the commit then sees a header follow its lines.
func sortLinesFirst(ctx context.Context, tx pgx.Tx, tables []*catalog.Table) error {
	reached := map[uint32]int{}
	for _, table := range tables {
		all, err := effects.Read(ctx, tx, table, nil)
		if err != nil {
			return err
		}
		for _, other := range tables {
			changesOther := func(effect effects.Effect) bool { return slices.Contains(effect.Changes, other.BareName) }
			if other != table && slices.ContainsFunc(all.On(effects.Update), changesOther) {
				reached[table.OID]++
			}
		}
	}
	slices.SortStableFunc(tables, func(a, b *catalog.Table) int { return cmp.Compare(reached[b.OID], reached[a.OID]) })
	return nil
}

func withoutIndexes(ctx context.Context, tx pgx.Tx, table *catalog.Table, write func() error) ([]string, error) {
	err := bypass.SpareDumps(ctx, tx)
	if err == nil {
		err = postgres.Savepoint(ctx, tx, func() error {
			return postgres.WithSetting(ctx, tx, "lock_timeout", readersPatience, func() error {
				return bypass.LockIn(ctx, tx, "ACCESS EXCLUSIVE", []uint32{table.OID})
			})
		})
	}
	switch {
	case err == nil:
		return bypass.RebuildIndexes(ctx, tx, table, nil, write)
	case errors.Is(err, bypass.ErrDumpStarted) || fault.Of(err).Reason == bypass.TableInUse:
		return nil, write()
	}
	return nil, err
}

// writeAll gives every row its new values: by the formula, if no other of the records can have changed the table; else by
// going straight to each row's place. A row that another write has moved since is found by its key.
func writeAll(ctx context.Context, tx pgx.Tx, r *record, records []*record) error {
	sharesTable := slices.ContainsFunc(records, func(other *record) bool { return other != r && other.table.OID == r.table.OID })
	if r.formula != "" && !sharesTable && undisturbed(records) {
		if _, err := tx.Exec(ctx, r.formula); err != nil {
			return fmt.Errorf("writing %s: %w", r.table.Name, err)
		}
		return nil
	}
	pairing := r.match(oldSide)
	if r.placed {
		var written int64
		err := rowByRow(ctx, tx, func() (err error) {
			written, err = r.write(ctx, tx, newSide, "t.ctid = r.place")
			return err
		})
		if err != nil || written == r.Rows {
			return err
		}
		pairing += " AND NOT " + r.holdsExactly(newSide)
	}
	_, err := r.write(ctx, tx, newSide, pairing)
	return err
}

// undisturbed reports whether writing the records changes nothing but their own rows.
func undisturbed(records []*record) bool {
	return !slices.ContainsFunc(records, func(r *record) bool { return r.AddsLines || r.hasSideEffects() })
}

// hasSideEffects reports whether writing the record runs a trigger, a rule or the action of a foreign key.
func (r *record) hasSideEffects() bool {
	return r.table.HasRules || r.isReferredTo() ||
		slices.ContainsFunc(r.table.Triggers, func(trigger catalog.Trigger) bool {
			return trigger.OnUpdate && trigger.Firing != catalog.FiresNever
		})
}

// isReferredTo reports whether a foreign key refers to a column that the record writes.
func (r *record) isReferredTo() bool {
	written := func(name string) bool { return slices.Contains(r.Columns, name) }
	return slices.ContainsFunc(r.table.ReferencedBy, func(key catalog.ForeignKey) bool { return slices.ContainsFunc(key.ParentColumns, written) })
}

// effects returns what writing the record sets off, also by adding or removing its rounding lines.
func (r *record) effects(ctx context.Context, tx pgx.Tx) (effects.Effects, error) {
	if r.Rows == 0 || undisturbed([]*record{r}) {
		return nil, nil
	}
	all, err := effects.Read(ctx, tx, r.table, nil)
	if r.AddsLines {
		return all, err
	}
	return all.On(effects.Update), err
}
