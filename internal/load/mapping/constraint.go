package mapping

import (
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Claim is a unique index, other than the key's, that two rows could collide on.
type Claim struct {
	catalog.Unique
	// Way tells its links from those of others.
	Way uint64
	// Scope binds the columns that the index reads.
	Scope *Expression
}

// bindConstraints takes over the table's own constraints, so that a row that
// would break one is found before the first commit. What a trigger may still
// change is left to the server.
func (b *builder) bindConstraints() error {
	if !b.MayUpdate() && !b.May(row.Insert) {
		return nil
	}
	for _, check := range b.Table.Checks {
		if !slices.ContainsFunc(check.Reads, b.setByTrigger) && slices.ContainsFunc(check.Reads, b.written) {
			b.bindCheck(check)
		}
	}
	for _, slot := range b.Columns {
		if slot.Column.Identity && slot.Compared() && b.MayUpdate() {
			if err := b.freezeIdentity(slot); err != nil {
				return err
			}
		}
	}
	b.Serial = b.Table.HasExclusion || b.Table.HasLocalUniques
	for _, unique := range b.Table.Uniques {
		b.bindClaim(unique)
	}
	for _, key := range b.Table.ForeignKeys {
		if err := b.bindReference(key); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) setByTrigger(name string) bool {
	column := b.exactColumn(name)
	return column == nil || column.SetByTrigger
}

func (b *builder) written(name string) bool {
	column := b.exactColumn(name)
	return column != nil && (b.Slot(column) != nil || column.Generated != "")
}

func (b *builder) bindCheck(check catalog.Check) {
	e := b.overColumns(Constraint, "check constraint "+check.Name, check.Expression)
	e.Reason = row.Because("%s breaks check constraint %s", row.List(check.Reads), check.Name)
	e.Late = e.Late || check.NotValid && len(b.Key) > 0 // A stored row that breaks it may stay as it is.
	if check.Name == "" {
		e.Label = "partition key"
		e.Reason = row.Because("%s fits no partition of %s", row.List(check.Reads), b.Table.Name)
	}
}

// bindChangedReference checks a foreign key that stored rows may break. Like the server, it lets them keep what they refer to.
func (b *builder) bindChangedReference(key catalog.ForeignKey) {
	given := postgres.Idents("new.", key.Columns)
	e := &Expression{Kind: Constraint, Label: "foreign key " + key.Name, Reason: row.Because("%s is not in %s", row.List(key.Columns), key.Parent)}
	e.SQL = fmt.Sprintf("num_nulls(%s) > 0 OR (%[1]s) IS NOT DISTINCT FROM (%s) OR EXISTS (SELECT FROM %s AS _p WHERE %s)",
		given, postgres.Idents("old.", key.Columns), key.ParentFrom(), key.Refers("new", "_p"))
	for _, name := range key.Columns {
		e.New = append(e.New, Named{name, b.exactColumn(name)})
	}
	e.Old = e.New
	b.add(e)
}

// freezeIdentity rejects a row that would change an identity column, which UPDATE leaves out.
func (b *builder) freezeIdentity(slot *Slot) error {
	return b.bind(&Expression{
		Kind: Constraint, Label: "column " + slot.Name(),
		SQL:    fmt.Sprintf("old.%s = new.%[1]s", postgres.Ident(slot.Name())),
		Reason: row.Because("%s is an identity column, and the stored row has another value", slot.Name()),
	})
}

func (b *builder) bindClaim(unique catalog.Unique) {
	coversKey := len(b.Key) > 0 && !slices.ContainsFunc(b.Key, func(slot *Slot) bool { return !slices.Contains(unique.Columns, slot.Name()) })
	claim := func(way uint64) *Claim {
		sql := strings.Join(unique.Expressions, ", ") + " " + unique.Predicate
		return &Claim{unique, way, b.overColumns(Fragment, "unique index "+unique.Name, sql)}
	}
	switch {
	case coversKey || !slices.ContainsFunc(unique.Reads, b.written):
	case slices.ContainsFunc(unique.Reads, b.setByTrigger):
		// Its ways count down from the top, since they do not link rows until some have been refused.
		b.Serial, b.Unclaimed = true, append(b.Unclaimed, claim(^uint64(len(b.Unclaimed))))
	default:
		b.Serial = b.Serial || slices.ContainsFunc(unique.Reads, b.foldsUnseen)
		b.Claims = append(b.Claims, claim(b.newWay()))
	}
}

// foldsUnseen reports whether only the column's collation can tell which of its values are equal.
func (b *builder) foldsUnseen(name string) bool {
	of := b.exactColumn(name).Type
	return of.Folded && !of.IsCitext()
}

// Insists reports whether the server is sure to refuse NULL in the column.
func Insists(column *catalog.Column) bool { return column.NotNull && !column.SetByTrigger }

// HasDefault reports whether the server fills the column when a row omits it.
func HasDefault(column *catalog.Column) bool {
	return column.Default != "" || column.Identity || column.Generated != ""
}

// bindRequired fails at once an import whose every row would lack a required value.
func (b *builder) bindRequired() error {
	if len(b.Columns) == 0 {
		return fault.New("FieldNotFound", "no field of the source matches a column of %s", b.Table.Name)
	}
	for _, column := range b.Table.Columns {
		slot := b.Slot(column)
		switch {
		case !Insists(column), slot == nil && HasDefault(column):
		case slot == nil && b.Op == row.Insert && b.OpField < 0:
			return fault.New("FieldNotFound", "column %s of %s is required, and the source has no field for it: add one, or give the column a value under columns",
				column.Name, b.Table.Name)
		case slot == nil || slot.Keeps || slot.Omits || slot.InsertOnly || slot.Late() || column.StoresNulls:
			b.Unsure = append(b.Unsure, column)
		}
	}
	return nil
}

// MayDefer reports whether writing the table may leave a check for the commit.
func (p *Plan) MayDefer() bool {
	table := p.Table
	return table.HasExclusion || table.HasRules || len(table.Triggers) > 0 || p.Creates() || p.May(row.Delete, row.Merge) ||
		slices.ContainsFunc(table.Uniques, func(u catalog.Unique) bool { return u.Deferrable }) ||
		slices.ContainsFunc(slices.Concat(table.ForeignKeys, table.ReferencedBy), func(k catalog.ForeignKey) bool { return k.Deferrable })
}
