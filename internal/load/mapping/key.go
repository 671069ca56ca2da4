package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres/catalog"
)

func (b *builder) bindKey() error {
	names := b.Spec.Target.Key
	if len(names) == 0 {
		names = b.suppliedKey()
	}
	for _, name := range names {
		column, err := columnOf(b.Table, "target.key", name)
		if err != nil {
			return err
		}
		slot := b.Slot(column)
		if !b.supplies(slot) {
			return fault.New("FieldNotFound", "target.key: %s does not come with every file of the source", column.Name)
		}
		if !slot.InKey {
			slot.InKey, slot.Keeps = true, false
			b.Key = append(b.Key, slot)
		}
	}
	b.KeyIsUnique = slices.ContainsFunc(b.Table.Uniques, func(u catalog.Unique) bool {
		return isKey(u) && !slices.ContainsFunc(u.Columns, func(name string) bool { return !b.InKey(name) })
	})
	if len(b.Key) == 0 {
		return b.refuseKeyless()
	}
	for _, slot := range b.Key {
		if b.Spec.MissingRows != nil && slot.Column.Type.Folded && !slot.Column.Type.IsCitext() {
			return fault.New(fault.InvalidSpec, "missingRows cannot tell which rows are absent by %s, whose collation is not deterministic", slot.Name())
		}
	}
	return b.findKeyIndex()
}

func (b *builder) findKeyIndex() error {
	if b.KeyIsIndexed = b.KeyIsUnique; b.KeyIsIndexed {
		return nil
	}
	names := make([]string, len(b.Key))
	for i, slot := range b.Key {
		names[i] = slot.Name()
	}
	return b.tx.QueryRow(b.ctx, `
		SELECT EXISTS (
			SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
			WHERE indrelid = $1 AND indisvalid AND indpred IS NULL AND attname = ANY ($2))`,
		b.Table.OID, names).Scan(&b.KeyIsIndexed)
}

// identify marks a slot of the key, and those that it is made from.
func (b *builder) identify(slot *Slot) {
	if slot == nil || slot.Identifies {
		return
	}
	slot.Identifies = true
	for _, other := range b.Columns {
		if slot.SQL != nil && slot.SQL.Reads.Has(other.Index) {
			b.identify(other)
		}
	}
	for _, found := range b.Lookups {
		for _, search := range found.Searches {
			for _, part := range search.Parts {
				if slices.Contains(found.Into, slot) {
					b.identify(part.Slot)
				}
			}
		}
	}
}

func isKey(u catalog.Unique) bool { return u.Columns != nil && u.Predicate == "" }

// InKey reports whether the named column is part of the key.
func (p *Plan) InKey(name string) bool {
	return slices.ContainsFunc(p.Key, func(slot *Slot) bool { return slot.Name() == name })
}

func (b *builder) supplies(slot *Slot) bool { return slot != nil && (!slot.Omits || slot.Generates) }

// suppliedKey is the primary key if the source supplies it, else the only unique key that it does.
func (b *builder) suppliedKey() []string {
	var candidates [][]string
	for _, unique := range b.Table.Uniques {
		unsupplied := slices.ContainsFunc(unique.Columns, func(name string) bool {
			slot := b.slotNamed(name)
			return !b.supplies(slot) || slot.SQL != nil && slot.SQL.Volatile
		})
		sorted := slices.Sorted(slices.Values(unique.Columns))
		known := slices.ContainsFunc(candidates, func(c []string) bool { return slices.Equal(slices.Sorted(slices.Values(c)), sorted) })
		switch {
		case !isKey(unique) || unsupplied:
		case unique.Primary:
			return unique.Columns
		case !known:
			candidates = append(candidates, unique.Columns)
		}
	}
	if len(candidates) == 1 {
		return candidates[0]
	}
	return nil
}

func (p *Plan) slotNamed(name string) *Slot {
	column, _ := p.Table.Column(name)
	return p.Slot(column)
}

func (b *builder) refuseKeyless() error {
	var what string
	switch {
	case b.OpField >= 0:
		what = "operationField"
	case b.Op != row.Insert:
		what = "operation " + string(b.Spec.Operation)
	case b.Spec.MissingRows != nil:
		what = "missingRows"
	case b.Spec.ChangesOnly != nil:
		what = "changesOnly"
	case b.TakesOne():
		what = "duplicates"
	default:
		return nil
	}
	if err := b.refuseStrayField(); err != nil {
		return err // Most likely the key's own field, misspelled.
	}
	return fault.New(fault.InvalidSpec, "%s needs a key, and the source supplies neither the primary key of %s nor exactly one unique key: set target.key", what, b.Table.Name)
}

// The first byte of a key.
const (
	keyPlain = iota
	keyWithGaps
)

// AppendKey appends the sort key of the key's values, given in the order of Key.
func (p *Plan) AppendKey(dst []byte, value func(i int, slot *Slot) []byte) []byte {
	start := len(dst)
	dst = append(dst, keyPlain)
	for i, slot := range p.Key {
		v := value(i, slot)
		if v == nil {
			return p.appendKeyWithGaps(dst[:start], value)
		}
		dst = slot.Codec.AppendKey(dst, v)
	}
	return dst
}

func (p *Plan) appendKeyWithGaps(dst []byte, value func(int, *Slot) []byte) []byte {
	dst = append(dst, keyWithGaps)
	for i, slot := range p.Key {
		if v := value(i, slot); v == nil {
			dst = append(dst, 0)
		} else {
			dst = slot.Codec.AppendKey(append(dst, 1), v)
		}
	}
	return dst
}

// HasGaps reports whether a part of a sort key is NULL, or not known.
func HasGaps(key []byte) bool { return key[0] == keyWithGaps }

// Guarded reports whether the server would refuse a second row with this row's key.
func (p *Plan) Guarded(r *row.Row) bool { return p.KeyIsUnique && !HasGaps(r.Key) }

// IsPlainDelete reports whether a row deletes at most one stored row, and nothing has a say in that or follows from it.
func (p *Plan) IsPlainDelete(r *row.Row, key []byte) bool {
	table := p.Table
	return r.Op == row.Delete && !r.Is(row.Pending) && p.KeyIsUnique && !HasGaps(key) && !p.HasLate() && !p.Cascades() &&
		len(p.Claims)+len(table.ReferencedBy)+len(table.Triggers) == 0 && !table.HasRules && !table.RowSecurity && !table.HasChildren
}

// KeyKnown reports whether the row has all of its key, NULLs included.
func (p *Plan) KeyKnown(r *row.Row) bool {
	return !slices.ContainsFunc(p.Key, func(slot *Slot) bool { return r.Unknown.Has(slot.Index) })
}

// IsNew reports whether the row can match no stored one: there is no key, or the server will generate it.
func (p *Plan) IsNew(r *row.Row) bool {
	return len(p.Key) == 0 || r.Omit != nil && slices.ContainsFunc(p.Key, func(slot *Slot) bool { return r.Omit.Has(slot.Index) })
}

// AboutKey is a reason to reject a row for its key.
func (p *Plan) AboutKey(r *row.Row, predicate string) row.Reason {
	names, values := make([]string, len(p.Key)), make([]string, len(p.Key))
	for i, slot := range p.Key {
		if names[i], values[i] = slot.Name(), "NULL"; r.Values[slot.Index] != nil {
			values[i] = row.Quote(slot.Codec.Text(r.Values[slot.Index]))
		}
	}
	return row.About("key "+row.List(names), row.List(values), predicate)
}
