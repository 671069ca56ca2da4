package mapping

import (
	"cmp"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Chain says that what rows look up in each other can be worked out before any of them is written.
type Chain struct {
	// Draws are the defaults that other rows look up.
	Draws []Draw
	// Unwatched says that nothing which runs for a new row can see what else is in the table.
	Unwatched bool
}

// Draw is a column's default, worked out ahead. Its slot is NULL in every row but one of a chain that omits the column.
type Draw struct {
	*Slot
	Expression string
}

// bindChain sets Chain, unless only the written rows can tell.
func (b *builder) bindChain() error {
	table := b.Table
	if !b.SeeksItself() || table.Kind != catalog.Plain && table.Kind != catalog.Partitioned || table.HasRules ||
		slices.ContainsFunc(b.Lookups, b.createsInTurn) {
		return nil
	}
	drawn, foreseeable := b.soughtDefaults()
	if !foreseeable {
		return nil
	}
	ahead, defaults := b.sqlAhead(drawn), []string(nil)
	for _, column := range table.Columns {
		defaults = append(defaults, column.Default)
	}
	if reads, err := b.mayReadTarget(ahead); reads || err != nil {
		return err
	}
	if may, err := b.mayDraw(drawn, slices.Concat(ahead, defaults)); !may || err != nil {
		return err
	}
	watched, err := b.mayReadTarget(defaults)
	if err != nil {
		return err
	}
	b.Chain = &Chain{Unwatched: !watched && !table.RowSecurity &&
		!slices.ContainsFunc(table.Triggers, func(t catalog.Trigger) bool { return t.OnInsert && t.Firing != catalog.FiresNever })}
	for _, column := range drawn {
		codec, err := b.codec(column.Type, false)
		if err != nil {
			return err
		}
		expression := cmp.Or(column.Default, "pg_catalog.nextval("+postgres.Literal(column.Sequence)+")")
		b.Chain.Draws = append(b.Chain.Draws, Draw{b.addSlot(&Slot{Column: column, Codec: codec}), expression})
	}
	return nil
}

// createsInTurn reports whether a lookup adds rows to the target, or rows that depend on another lookup.
func (b *builder) createsInTurn(found *Lookup) bool {
	return found.OnMissing == v1alpha1.ActionCreate && slices.ContainsFunc(found.Searches, func(search *Search) bool {
		return search.Table == b.Table || slices.ContainsFunc(search.Parts, func(part Part) bool { return part.Slot != nil && part.Slot.Lookup != nil })
	})
}

// soughtDefaults returns the columns that rows look up in each other and that a default may fill.
func (b *builder) soughtDefaults() (columns []*catalog.Column, foreseeable bool) {
	for _, found := range b.Lookups {
		for _, search := range found.Searches {
			if search.Provider == nil {
				continue
			}
			for _, column := range search.Select {
				switch slot := b.Slot(column); {
				case column.Generated != "", slot != nil && slot.Late(), slot == nil && column.SetByTrigger && !HasDefault(column):
					return nil, false
				case (slot == nil || slot.Omits) && HasDefault(column) && !slices.Contains(columns, column):
					columns = append(columns, column)
				}
			}
		}
	}
	return columns, true
}

// sqlAhead lists the SQL that would run for a row of a chain before the rows above it are written.
func (b *builder) sqlAhead(drawn []*catalog.Column) (all []string) {
	for _, e := range b.Expressions {
		all = append(all, e.SQL)
	}
	for _, found := range b.Lookups {
		for _, search := range found.Searches {
			all = append(all, search.Where)
		}
	}
	for _, column := range drawn {
		all = append(all, column.Default)
	}
	return all
}

// mayReadTarget reports whether any of the SQL may see rows of the target, or what their triggers write. It goes by names, so it errs towards yes.
func (b *builder) mayReadTarget(all []string) (reads bool, err error) {
	var calls, relations []string
	for _, sql := range all {
		mentions := sqltext.Scan(sql)
		queries := slices.ContainsFunc(mentions, func(m sqltext.Mention) bool { return m.Name == "select" || m.Name == "table" })
		for _, m := range mentions {
			if m.Call {
				calls = append(calls, m.Name)
			} else if queries {
				relations = append(relations, m.Name)
			}
		}
	}
	err = b.tx.QueryRow(b.ctx, `
		SELECT EXISTS (SELECT FROM pg_proc JOIN pg_language l ON l.oid = prolang
		               WHERE proname = ANY ($1) AND provolatile <> 'i'
		                 AND (pronamespace <> 'pg_catalog'::regnamespace AND lanname NOT IN ('c', 'internal') OR proname ~ '_to_xml|^ts_stat$'))
		    OR EXISTS (SELECT FROM pg_class
		               WHERE relname = ANY ($2) AND relkind IN ('r', 'p', 'v', 'f')
		                 AND ($3 OR oid = $4 OR relkind IN ('v', 'f') OR relrowsecurity OR relispartition OR relhassubclass))`,
		calls, relations, len(b.Table.Triggers) > 0 || b.Table.HasChildren, b.Table.OID).Scan(&reads)
	return reads, err
}

// mayDraw reports whether the role may work out the defaults and supply them, and whether that goes unnoticed:
// neither the SQL nor a trigger may take the last value drawn for the row's own.
func (b *builder) mayDraw(columns []*catalog.Column, sql []string) (may bool, err error) {
	if len(columns) == 0 {
		return true, nil
	}
	words, err := b.reach(sql)
	if err != nil || slices.Contains(words, "currval") || slices.Contains(words, "lastval") {
		return false, err
	}
	var names, sequences []string
	for _, column := range columns {
		if names = append(names, column.Name); column.Identity { // Any other default needs the same rights wherever it runs.
			sequences = append(sequences, column.Sequence)
		}
	}
	err = b.tx.QueryRow(b.ctx, `
		SELECT true = ALL (SELECT has_column_privilege($1::oid, name, 'INSERT') FROM unnest($2::text[]) name)
		   AND true = ALL (SELECT has_sequence_privilege(name, 'USAGE, UPDATE') FROM unnest($3::text[]) name)`,
		b.Table.OID, names, sequences).Scan(&may)
	return may, err
}
