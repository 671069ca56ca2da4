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
	// Owned lists the keys by which the parts of a business object refer. Their rows go with it, unless a rule says otherwise.
	Owned []catalog.ForeignKey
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

func (r Rules) fate(key catalog.ForeignKey) fate {
	switch action := r.byTable[key.Table]; {
	case action == v1alpha1.DependantDelete:
		return deleted
	case action == v1alpha1.DependantSetNull:
		return nulled
	case action == "" && r.owns(key):
		return deleted
	case action == v1alpha1.DependantReject, !r.Cascade:
		return stands
	case clears(key):
		return cleared
	}
	return deleted
}

func (r Rules) owns(key catalog.ForeignKey) bool {
	return slices.ContainsFunc(r.Owned, func(owned catalog.ForeignKey) bool { return owned.Name == key.Name && owned.Table == key.Table })
}

// alsoOwnedBy returns the keys by which the rows that refer by this one are parts of an object, further down.
// A payment goes with its rental, and so does not stand in the way of the rental's customer.
func (r Rules) alsoOwnedBy(key catalog.ForeignKey) []catalog.ForeignKey {
	return slices.DeleteFunc(slices.Clone(r.Owned), func(owned catalog.ForeignKey) bool {
		return owned.Table != key.Table || owned.Parent == key.Parent || !r.Deletes(owned)
	})
}

// Any reports whether a delete may change other rows.
func (r Rules) Any() bool { return r.Cascade || len(r.byTable)+len(r.Owned) > 0 }

// Deletes reports whether the rows that refer by the key go with the deleted one.
func (r Rules) Deletes(key catalog.ForeignKey) bool { return r.fate(key) == deleted }

// Obstacles returns the table with only those inbound keys whose rows are sure to stand in the way of a delete.
func (r Rules) Obstacles(table *catalog.Table) *catalog.Table {
	limited := *table
	limited.ReferencedBy = slices.DeleteFunc(slices.Clone(table.ReferencedBy), func(key catalog.ForeignKey) bool {
		return r.fate(key) != stands || len(r.alsoOwnedBy(key)) > 0
	})
	return &limited
}

// Bind finds the tables of a manifest's rules. It refuses a rule that no delete from the target could act on.
func (r Rules) Bind(ctx context.Context, tx pgx.Tx, target *catalog.Table, listed []v1alpha1.Dependant) (Rules, error) {
	rules := Rules{Cascade: r.Cascade, Owned: r.Owned, byTable: map[string]v1alpha1.DependantAction{}}
	if len(listed) == 0 {
		return rules, nil
	}
	members := make([][]string, len(listed))
	for i, rule := range listed {
		table, err := catalog.Describe(ctx, tx, rule.Table)
		if err != nil {
			return rules, err
		}
		rows, _ := tx.Query(ctx, "SELECT "+catalog.QualifiedName("member.oid")+" FROM "+catalog.Tree("$1::oid")+" member", table.OID)
		if members[i], err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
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
