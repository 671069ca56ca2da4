package oldrows

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A trigger, or a function that a check or a default calls, may write any row, and only some of those have their old values kept.
// So a run first takes a checksum of each table that they may change, which shows whether an undo has given it back.

// A run reads this many rows for its checksums, or so many for each row that it writes if that is more.
const (
	checksumRows    = 1_000_000
	checksumsPerRow = 20
)

// Writes is what a run is about to do.
type Writes struct {
	Tables []*catalog.Table
	Rows   int64
	// SQL is the manifest's expressions.
	SQL []string
	// Removes says that it may delete or merge rows, and Updates that it may change a key. Both can reach the tables that refer to these.
	Removes, Updates bool
}

// KeepChecksums records those of the tables that the writes' effects may change. It does nothing once the run has recorded anything.
func (k *Keeper) KeepChecksums(ctx context.Context, tx pgx.Tx, writes Writes) error {
	changed, sources, err := changedByEffects(ctx, tx, writes)
	if err != nil {
		return err
	}
	doubts, err := doubtsAbout(ctx, tx, writes.SQL)
	if err != nil || len(changed)+len(doubts) == 0 {
		return err
	}
	var begun bool
	err = tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM longshore.old_rows WHERE run_id = $1)", k.Run).Scan(&begun)
	if err != nil || begun {
		return err
	}
	room := max(checksumRows, checksumsPerRow*writes.Rows)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(changed)), sources) {
		table, err := describeReadable(ctx, tx, name)
		if err != nil {
			return err
		}
		if table == nil || table.EstimatedRows > room {
			continue
		}
		room -= table.EstimatedRows
		k.awaitsEnd = true
		if err := k.keepLayout(ctx, tx, Layout{Table: name, Checksum: notYet, AtEnd: true, Settings: k.settings}); err != nil {
			return err
		}
		culprit, isChanged := changed[name]
		if !isChanged {
			continue
		}
		layout := Layout{Table: name, Culprit: culprit, Settings: k.settings}
		if layout.Checksum, err = checksum(ctx, tx, table); err != nil {
			return err
		}
		if err := k.keepLayout(ctx, tx, layout); err != nil {
			return err
		}
	}
	if len(doubts) == 0 {
		return nil
	}
	return k.keepLayout(ctx, tx, Layout{Checksum: "none", Doubts: doubts})
}

func (k *Keeper) keepLayout(ctx context.Context, tx pgx.Tx, layout Layout) error {
	_, err := tx.Exec(ctx, "INSERT INTO longshore.old_rows (run_id, layout, tables, tids) VALUES ($1, $2, '{}', '{}')", k.Run, layout)
	return err
}

// doubtsAbout names what a manifest's SQL may write. No checksum could clear it, since some of it has run while the rows were checked.
func doubtsAbout(ctx context.Context, tx pgx.Tx, sql []string) (doubts []string, _ error) {
	code, err := effects.OfCalls(ctx, tx, sql...)
	if err != nil {
		return nil, err
	}
	if code.Opaque {
		return []string{"The import's SQL runs code that cannot be read, and may have written any table."}, nil
	}
	names, err := ChangedBy(ctx, tx, effects.Effect{Code: code})
	for _, name := range names {
		doubts = append(doubts, "The import's SQL may have written rows of "+name+", which an undo does not take back.")
	}
	return doubts, err
}

// HasItsChecksum reports whether the layout's table holds what it did when its Checksum was taken.
func (l Layout) HasItsChecksum(ctx context.Context, tx pgx.Tx) (bool, error) {
	if l.Checksum == notYet {
		return false, nil
	}
	now, err := l.checksumNow(ctx, tx)
	return now == l.Checksum, err
}

// checksumNow gives notYet for a table that the role cannot read in full.
func (l Layout) checksumNow(ctx context.Context, tx pgx.Tx) (string, error) {
	before, err := l.Settings.Set(ctx, tx)
	if err != nil {
		return "", err
	}
	table, err := describeReadable(ctx, tx, l.Table)
	now := notYet
	if table != nil {
		now, err = checksum(ctx, tx, table)
	}
	if err != nil {
		return "", err
	}
	_, err = before.Set(ctx, tx)
	return now, err
}

func checksum(ctx context.Context, tx pgx.Tx, table *catalog.Table) (sum string, err error) {
	digest := newShape(table, nil, nil).Digest()
	err = tx.QueryRow(ctx, "SELECT concat(count(*), ' ', sum("+digest+")) FROM "+table.Only()+" _t").Scan(&sum)
	return sum, err
}

// describeReadable returns nil for a view, and for a table of which the role may not read every row.
func describeReadable(ctx context.Context, tx pgx.Tx, name string) (*catalog.Table, error) {
	var readable bool
	err := tx.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM pg_class c WHERE `+catalog.QualifiedName("c.oid")+` = $1 AND relname = (parse_ident($1))[2] AND relkind IN ('r', 'p')
			  AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid))`,
		name).Scan(&readable)
	if err != nil || !readable {
		return nil, err
	}
	return catalog.Describe(ctx, tx, name)
}

// changedByEffects returns the tables that the effects of these writes may change, each with its Layout.Culprit.
// sources has the other tables that those changes may depend on.
func changedByEffects(ctx context.Context, tx pgx.Tx, writes Writes) (changed map[string]string, sources []string, _ error) {
	var written []uint32
	for _, table := range writes.Tables {
		written = append(written, table.OID)
	}
	rows, _ := tx.Query(ctx, `
		WITH RECURSIVE reached(member) AS (
			SELECT unnest($1::oid[])
			UNION SELECT conrelid FROM reached JOIN pg_constraint ON confrelid = member AND contype = 'f' AND conparentid = 0
			WHERE $2 OR $3 AND confupdtype IN ('c', 'n', 'd'))
		SELECT member, `+catalog.QualifiedName("member")+` FROM reached`, written, writes.Removes, writes.Updates)
	reached, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (table catalog.Table, err error) {
		err = row.Scan(&table.OID, &table.Name)
		return table, err
	})
	if err != nil {
		return nil, nil, err
	}
	changed = map[string]string{}
	for i := range reached {
		all, err := effects.Read(ctx, tx, &reached[i], nil)
		if err != nil {
			return nil, nil, err
		}
		for _, effect := range all {
			names, err := ChangedBy(ctx, tx, effect)
			if err != nil {
				return nil, nil, err
			}
			read, err := SourcesOf(ctx, tx, effect)
			if err != nil {
				return nil, nil, err
			}
			if len(names) > 0 {
				sources = slices.Concat(sources, read, []string{reached[i].Name})
			}
			var culprit string
			if !effect.IsTrigger() {
				culprit = effect.Culprit(reached[i].Name)
			}
			for _, name := range names {
				changed[name] = cmp.Or(changed[name], culprit)
			}
		}
	}
	sources = slices.DeleteFunc(sources, func(name string) bool {
		_, isChanged := changed[name]
		return isChanged
	})
	slices.Sort(sources)
	return changed, slices.Compact(sources), nil
}

// ChangedBy returns the full names of the tables and views that an effect may leave changed. A partition counts with its table.
// The rows that a trigger adds do not count: an undo fires its counterpart, and an audit table is meant to grow.
func ChangedBy(ctx context.Context, tx pgx.Tx, effect effects.Effect) ([]string, error) {
	bareNames := effect.Changes
	if !effect.IsTrigger() {
		bareNames = slices.Concat(bareNames, effect.Inserts)
	}
	return fullNames(ctx, tx, bareNames)
}

// fullNames returns the application's tables and views that have one of these names, in any schema.
func fullNames(ctx context.Context, tx pgx.Tx, bareNames []string) ([]string, error) {
	if len(bareNames) == 0 {
		return nil, nil
	}
	rows, _ := tx.Query(ctx, `
		SELECT `+catalog.QualifiedName("c.oid")+` FROM pg_class c
		WHERE relname = ANY ($1::text[]::name[]) AND relkind IN ('r', 'p', 'v') AND NOT relispartition AND relpersistence <> 't'
		  AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'longshore')`, bareNames)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	slices.Sort(names)
	return names, err
}
