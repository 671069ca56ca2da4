package dependants

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Rules says what a delete does to the rows that refer to the deleted one. The zero value rejects the delete.
type Rules struct {
	// Cascade is for the tables that have no rule: their rows go, unless their key is declared to keep them.
	Cascade bool
	// byTable has the rules, for the listed tables and their partitions.
	byTable map[string]v1alpha1.DependantAction
	// Parts is set for the top of a business object.
	Parts []Part
	// LeadsBack says that a delete may take other rows of the target by way of another table, or parts of other objects.
	LeadsBack bool
	// MayRefuse says that more than the Obstacles may stand in the way of a delete.
	MayRefuse bool
}

// fate is what becomes of the rows that refer by one key.
type fate int

const (
	// stands says that they stand in the way of the delete.
	stands fate = iota
	deleted
	// nulled says that a rule takes their reference, and cleared that the key's own SET NULL or SET DEFAULT does.
	nulled
	cleared
)

// fate is what may become of the rows that refer by a key.
func (r Rules) fate(key catalog.ForeignKey) fate {
	if r.byTable[key.Table] == "" && r.isLink(key) {
		return deleted
	}
	return r.fateOfOthers(key)
}

// fateOfOthers is that of the rows that are no part of a deleted object.
func (r Rules) fateOfOthers(key catalog.ForeignKey) fate {
	switch action := r.byTable[key.Table]; {
	case action == v1alpha1.DependantDelete:
		return deleted
	case action == v1alpha1.DependantSetNull:
		return nulled
	case action == v1alpha1.DependantReject, !r.Cascade:
		return stands
	case clears(key):
		return cleared
	}
	return deleted
}

// isLink reports whether a part refers to its parent by the key.
func (r Rules) isLink(key catalog.ForeignKey) bool {
	return slices.ContainsFunc(r.Parts, func(part Part) bool { return part.refersBy(key) })
}

// hasPartsIn reports whether some rows of a table go with their object.
func (r Rules) hasPartsIn(table string) bool {
	return slices.ContainsFunc(r.Parts, func(part Part) bool { return part.Key.Table == table && r.Deletes(part.Key) })
}

// Any reports whether a delete may change other rows.
func (r Rules) Any() bool { return r.Cascade || len(r.byTable)+len(r.Parts) > 0 }

// Deletes reports whether rows that refer by the key may go with the deleted one.
func (r Rules) Deletes(key catalog.ForeignKey) bool { return r.fate(key) == deleted }

// Obstacles returns the table with only those inbound keys whose rows are sure to stand in the way of a delete.
func (r Rules) Obstacles(table *catalog.Table) *catalog.Table {
	limited := *table
	limited.ReferencedBy = slices.DeleteFunc(slices.Clone(table.ReferencedBy), func(key catalog.ForeignKey) bool {
		return r.fate(key) != stands || r.hasPartsIn(key.Table)
	})
	return &limited
}

// surveyed returns the rules with LeadsBack and MayRefuse.
func (r Rules) surveyed(ctx context.Context, tx pgx.Tx, target *catalog.Table) (Rules, error) {
	reached, err := Change{Deletes: true, Rules: r}.Tables(ctx, tx, target)
	if err != nil {
		return r, err
	}
	family, err := withPartitions(ctx, tx, target)
	mayStand := func(key catalog.ForeignKey) bool {
		takesAll := func(part Part) bool { return part.refersBy(key) && part.Where == "" }
		return r.fateOfOthers(key) == stands && (r.fate(key) == stands || !slices.ContainsFunc(r.Parts, takesAll))
	}
	r.MayRefuse = slices.ContainsFunc(target.ReferencedBy, func(key catalog.ForeignKey) bool { return mayStand(key) && r.hasPartsIn(key.Table) })
	for _, to := range reached {
		if !to.Deletes {
			continue
		}
		isOwn := slices.Contains(family, to.Key.Table) && !slices.Contains(family, to.Key.Parent)
		r.LeadsBack = r.LeadsBack || !r.isLink(to.Key) && (isOwn || r.hasPartsIn(to.Key.Table))
		r.MayRefuse = r.MayRefuse || slices.ContainsFunc(to.Table.ReferencedBy, mayStand)
	}
	return r, err
}

func withPartitions(ctx context.Context, tx pgx.Tx, table *catalog.Table) ([]string, error) {
	rows, _ := tx.Query(ctx, "SELECT "+catalog.QualifiedName("member.oid")+" FROM "+catalog.Tree("$1::oid")+" member", table.OID)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Bind finds the tables of a manifest's rules. It refuses a rule that no delete from the target could act on.
func (r Rules) Bind(ctx context.Context, tx pgx.Tx, target *catalog.Table, listed []v1alpha1.Dependant) (_ Rules, err error) {
	if len(listed) > 0 {
		r, err = r.with(ctx, tx, target, listed)
	}
	if err == nil && r.Any() {
		r, err = r.surveyed(ctx, tx, target)
	}
	return r, err
}

func (r Rules) with(ctx context.Context, tx pgx.Tx, target *catalog.Table, listed []v1alpha1.Dependant) (Rules, error) {
	rules := Rules{Cascade: r.Cascade, Parts: r.Parts, byTable: map[string]v1alpha1.DependantAction{}}
	members := make([][]string, len(listed))
	for i, rule := range listed {
		table, err := catalog.Describe(ctx, tx, rule.Table)
		if err != nil {
			return rules, err
		}
		if members[i], err = withPartitions(ctx, tx, table); err != nil {
			return rules, err
		}
		for _, name := range members[i] {
			if rules.byTable[name] != "" {
				return rules, fault.New(fault.InvalidSpec, "dependants has two rules for %s", name)
			}
			rules.byTable[name] = rule.Action
		}
	}
	met, err := rules.walk(ctx, tx, target)
	if err != nil {
		return rules, err
	}
	for _, names := range members {
		if !slices.ContainsFunc(names, func(name string) bool { return met[name] }) {
			return rules, fault.New(fault.InvalidSpec,
				"dependants: %s has no foreign key to %s, or to a table whose rows are deleted with it", names[0], target.Name)
		}
	}
	return rules, nil
}

// walk returns the tables that a delete from the target meets, and fails if a rule cannot be carried out on one.
func (r Rules) walk(ctx context.Context, tx pgx.Tx, target *catalog.Table) (met map[string]bool, err error) {
	met = map[string]bool{}
	tables := Schema{target.Name: target}
	for queue := []*catalog.Table{target}; len(queue) > 0; queue = queue[1:] {
		for _, key := range queue[0].ReferencedBy {
			met[key.Table] = true
			ruled := r.byTable[key.Table] != ""
			switch {
			case r.fate(key) == stands, r.fate(key) == cleared, !ruled && !followable(key):
				continue
			case key.Temporal:
				return nil, fault.New(fault.InvalidSpec, "dependants: foreign key %s of %s has a PERIOD, so its action can only be Reject",
					key.Name, key.Table)
			case !followable(key):
				return nil, cannotFollow(key)
			}
			isNew := tables[key.Table] == nil
			child, err := tables.Describe(ctx, tx, key.Table)
			if err != nil {
				return nil, err
			}
			if r.fate(key) == nulled && len(nullable(child, key)) == 0 {
				return nil, fault.New(fault.InvalidSpec, "dependants: the rows of %s cannot lose their reference to %s, "+
					"since foreign key %s cannot be NULL: use action Delete or Reject", key.Table, key.Parent, key.Name)
			}
			if isNew && r.fate(key) == deleted {
				queue = append(queue, child)
			}
		}
	}
	return met, nil
}
