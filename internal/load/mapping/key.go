package mapping

import (
	"slices"

	"longshore.dev/longshore/internal/load/row"
)

// Key says which stored row a source row is about. It has no Slots if the import has no key.
type Key struct {
	Slots []*Slot
	// Unique says that an index enforces it, and Indexed that one leads to it.
	Unique, Indexed bool
	// NullsMatch says that NULL matches NULL. Otherwise a row with NULL in its key is new.
	NullsMatch bool
	// Where is a SQL condition, over bare column names, for the stored rows that can match. It may be empty.
	Where string
	// SuppliesWhere says that the source has all the columns that Where reads.
	SuppliesWhere bool
}

// Names lists the key's columns.
func (k *Key) Names() (names []string) {
	for _, slot := range k.Slots {
		names = append(names, slot.Name())
	}
	return names
}

// Has reports whether the named column is part of the key.
func (k *Key) Has(name string) bool {
	return slices.ContainsFunc(k.Slots, func(slot *Slot) bool { return slot.Name() == name })
}

// covers reports whether there are columns, and all are part of the key.
func (k *Key) covers(columns []string) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return !k.Has(name) })
}

// Judged reports whether two keys are equal in SQL exactly when Append gives the same bytes for them.
func (k *Key) Judged() bool {
	return !slices.ContainsFunc(k.Slots, func(slot *Slot) bool { return !slot.Codec.JudgesEquality() })
}

// The first byte of a sort key.
const (
	keyPlain = iota
	keyWithGaps
)

// Append appends the sort key of the key's values, given in the order of Slots.
func (k *Key) Append(dst []byte, value func(i int, slot *Slot) []byte) []byte {
	start := len(dst)
	dst = append(dst, keyPlain)
	for i, slot := range k.Slots {
		v := value(i, slot)
		if v == nil {
			return k.appendWithGaps(dst[:start], value)
		}
		dst = slot.Codec.AppendKey(dst, v)
	}
	return dst
}

func (k *Key) appendWithGaps(dst []byte, value func(int, *Slot) []byte) []byte {
	dst = append(dst, keyWithGaps)
	for i, slot := range k.Slots {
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

// Guards reports whether the server would refuse a second row with this row's key.
func (k *Key) Guards(r *row.Row) bool {
	return k.Unique && !HasGaps(r.Key) && (k.Where == "" || !k.SuppliesWhere)
}

// Known reports whether the row has all of its key, NULLs included.
func (k *Key) Known(r *row.Row) bool {
	return !slices.ContainsFunc(k.Slots, func(slot *Slot) bool { return r.Unknown.Has(slot.Index) })
}

// IsNew reports whether the row can match no stored one:
// there is no key, or the server will generate it, or it has a NULL that matches nothing.
func (k *Key) IsNew(r *row.Row) bool {
	for _, slot := range k.Slots {
		if r.Values[slot.Index] != nil || r.Op == row.Missing {
			continue
		}
		if r.Omit.Has(slot.Index) || !k.NullsMatch && !r.Unknown.Has(slot.Index) {
			return true
		}
	}
	return len(k.Slots) == 0
}

// About is a reason to reject a row for its key.
func (k *Key) About(r *row.Row, predicate string) row.Reason {
	values := make([]string, len(k.Slots))
	for i, slot := range k.Slots {
		values[i] = "NULL"
		if v := r.Values[slot.Index]; v != nil {
			values[i] = row.Quote(slot.Codec.Text(v))
		}
	}
	return row.About("key "+row.List(k.Names()), row.List(values), predicate)
}
