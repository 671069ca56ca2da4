package dependants

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// Find returns, by i, the tables that would still refer to a row if all the others were deleted that can be.
// A key that the role cannot follow is left for the server to enforce, provided that it refuses the delete.
func Find(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows Rows) (map[int64][]string, error) {
	if len(table.ReferencedBy) == 0 {
		return nil, nil
	}
	victims, err := rows.read(ctx, tx)
	if err != nil || len(victims) == 0 {
		return nil, err
	}
	f := newFinder(table, victims)
	for _, key := range table.ReferencedBy {
		switch {
		case followable(key):
			err = f.follow(ctx, tx, key)
		case !refuses(key):
			err = cannotFollow(key)
		}
		if err != nil {
			return nil, err
		}
	}
	// A victim that must stay keeps the victims that it refers to.
	for staying := slices.Collect(maps.Keys(f.referrers)); len(staying) > 0; staying = staying[1:] {
		for _, parent := range f.refersTo[staying[0]] {
			if f.referrers[parent] == nil {
				staying = append(staying, parent)
			}
			f.referrers[parent] = append(f.referrers[parent], table.Name)
		}
	}
	found := map[int64][]string{}
	for _, v := range victims {
		if tables := f.referrers[v.at]; tables != nil {
			found[v.i] = slices.Compact(slices.Sorted(slices.Values(tables)))
		}
	}
	return found, nil
}

type finder struct {
	table   string
	victims set
	// referrers holds the tables in which some other row than a victim refers to a victim.
	referrers map[address][]string
	// refersTo holds the references from one victim to another.
	refersTo map[address][]address
}

func newFinder(table *catalog.Table, victims []victim) *finder {
	return &finder{
		table: table.Name, victims: addresses(victims),
		referrers: map[address][]string{}, refersTo: map[address][]address{},
	}
}

// within reports whether one row of a table may refer to another by a key that leads to it.
func within(table string, key catalog.ForeignKey) bool {
	return key.Table == key.Parent || key.Table == table || key.ToHeir || key.Within
}

func (f *finder) follow(ctx context.Context, tx pgx.Tx, key catalog.ForeignKey) error {
	var s statement
	isVictim := among("parent", s.list(f.victims))
	note := func(parent address) {
		if !slices.Contains(f.referrers[parent], key.Table) {
			f.referrers[parent] = append(f.referrers[parent], key.Table)
		}
	}
	if !within(f.table, key) {
		return s.each(ctx, tx, `
			SELECT parent.tableoid, parent.ctid FROM `+key.ParentFrom()+` parent
			WHERE `+isVictim+` AND EXISTS (SELECT FROM `+key.From()+` child WHERE `+refers(key)+`)`, note)
	}
	var child address
	return s.each(ctx, tx, `
		SELECT parent.tableoid, parent.ctid, child.tableoid, child.ctid
		FROM `+key.From()+` child JOIN `+key.ParentFrom()+` parent ON `+refers(key)+` WHERE `+isVictim,
		func(parent address) {
			if !f.victims.has(child) {
				note(parent)
			} else if child != parent {
				f.refersTo[child] = append(f.refersTo[child], parent)
			}
		}, &child.table, &child.tid)
}
