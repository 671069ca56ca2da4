package revert

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// holds finds the rows that others refer to. Deleting one, or changing its key, could reach those others by the key's action.
type holds struct {
	tx pgx.Tx
	// going has the rows that are about to go back, by place.
	going map[oldrows.Place]*change
	// held lists those that must stay. holding says which rows each would hold in place if it stayed.
	held    []*change
	holding map[*change][]*change
	// followers has, for a row whose key goes back, the rows that would refer to its old key.
	followers map[*change][]*change
}

// release returns those of the found rows that can go back with no effect on any other row. The rest get their reason.
func (r *Run) release(ctx context.Context, found []*change) ([]*change, error) {
	h := &holds{tx: r.tx, going: map[oldrows.Place]*change{}, holding: map[*change][]*change{}, followers: map[*change][]*change{}}
	for _, c := range found {
		c.why = ""
		if !c.Deleted {
			h.going[c.now] = c
		}
	}
	for _, alike := range byTable(found, func(c *change) bool { return !c.Deleted }) {
		for _, key := range alike[0].table.Stored.ReferencedBy {
			parents := slices.DeleteFunc(slices.Clone(alike), func(c *change) bool { return !c.leaves(key) })
			if err := h.follow(ctx, key, parents); err != nil {
				return nil, err
			}
		}
	}
	followed := 0
	for followed < len(h.held) { // Holding a row adds it to the list.
		stays := h.held[followed]
		followed++
		for _, parent := range h.holding[stays] {
			h.hold(parent, referredToBy(stays.table.Table))
		}
		for _, child := range h.followers[stays] {
			h.hold(child, "its row of "+stays.table.Table+" is left")
		}
	}
	return slices.DeleteFunc(found, func(c *change) bool { return c.why != "" }), nil
}

func referredToBy(table string) string { return "a row of " + table + " refers to it" }

func (h *holds) hold(c *change, why string) {
	if c.why == "" {
		c.why = why
		h.held = append(h.held, c)
	}
}

func (h *holds) follow(ctx context.Context, key catalog.ForeignKey, parents []*change) error {
	if len(parents) == 0 || key.ToHeir {
		return nil
	}
	if !key.TableReadable || key.Temporal {
		refusesDelete := key.OnDelete == catalog.NoAction || key.OnDelete == catalog.Restrict
		for _, c := range parents {
			if key.NotEnforced || (c.isNew() || c.drops(key.LeftBy)) && !refusesDelete || !c.isNew() && key.ActsOnUpdate {
				h.hold(c, "rows of "+key.Table+" may refer to it, which this role cannot see in full")
			}
		}
		return nil
	}
	var s statement
	sql := fmt.Sprintf(`
		SELECT going.n - 1, child.tableoid, child.ctid FROM unnest(%s) WITH ORDINALITY going(rel, tid, n)
		JOIN %s parent ON parent.tableoid = going.rel AND parent.ctid = going.tid JOIN %s child ON %s`,
		s.places(parents, storedAt), key.ParentFrom(), key.From(), key.Refers("child", "parent"))
	why := referredToBy(key.Table)
	var n int
	var at oldrows.Place
	rows, _ := h.tx.Query(ctx, sql, s.args...)
	_, err := pgx.ForEachRow(rows, []any{&n, &at.Table, &at.TID}, func() error {
		if child := h.going[at]; child != nil && child.drops(key.Columns) {
			h.holding[child] = append(h.holding[child], parents[n])
			if child.referredTo(parents[n], key) {
				h.followers[parents[n]] = append(h.followers[parents[n]], child)
			}
		} else {
			h.hold(parents[n], why)
		}
		return nil
	})
	return err
}
