package compare

import (
	"cmp"
	"context"
	"encoding/binary"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// orderer puts the linked rows in order.
type orderer struct{ *comparison }

// order files the linked rows so that each follows those that it needs. Its
// memory grows with the rows that wait for another, not with the source.
func (c orderer) order(ctx context.Context) error {
	if c.linked.Len() == 0 {
		return nil
	}
	aliases, err := respeller(c).linkAliases(ctx)
	if err != nil {
		return err
	}
	g := newGraph()
	merges := map[string]string{}
	claims := spool.NewSorter(c.Scratch, sortBudget)
	defer claims.Close()
	claimed := claims.Writer()
	err = c.eachLinked(ctx, aliases, func(r *row.Row) error {
		if r.Op == row.Merge {
			merges[string(r.Key)] = c.survivorKey(r)
		}
		g.addNeeds(r)
		return addClaims(claimed, r)
	})
	if err = cmp.Or(err, claimed.Close()); err != nil {
		return err
	}
	if err := addContests(g, claims); err != nil {
		return err
	}
	if err := c.addProviders(ctx, g, aliases); err != nil {
		return err
	}
	g.solve()
	depths := mergeDepths(merges)
	return c.eachLinked(ctx, aliases, func(r *row.Row) error {
		if r.Op != row.Merge {
			return c.file(r, g)
		}
		depth := depths[string(r.Key)]
		if depth == row.Cyclic {
			r.Object(c.Plan.Key.About(r, "is in or leads into a cycle of merges"))
			return c.Tally.Note(r)
		}
		return c.fileAt(r, depth, true)
	})
}

func (c orderer) survivorKey(r *row.Row) string {
	return string(c.Plan.Key.Append(nil, func(i int, _ *mapping.Slot) []byte { return r.Values[c.Plan.Survivor[i].Index] }))
}

// file sends a row where the graph says.
func (c orderer) file(r *row.Row, g *graph) error {
	n := g.rows[r.Position]
	if n == nil {
		return c.fileAt(r, 0, false)
	}
	if n.fate != written {
		for _, reason := range g.reasons(r) {
			r.Object(reason)
		}
	}
	if n.fate == stopped && r.Stopped() {
		return c.Tally.Note(r)
	}
	if r.Verdict() == row.Reject {
		if err := c.result.Losers.Add(nil, r.AppendReasons(nil)); err != nil {
			return err
		}
	}
	if len(n.claims) > 0 {
		r.Flags |= row.Contested
	}
	return c.fileAt(r, n.depth, true)
}

func (c orderer) fileAt(r *row.Row, depth uint32, waits bool) error {
	r.Links = nil
	c.encoded = r.Append(c.encoded[:0])
	return c.filer.Add(r.Key, c.encoded, depth, waits)
}

// eachLinked visits the linked rows, with each link under its alias.
func (c orderer) eachLinked(ctx context.Context, aliases map[string][]byte, visit func(*row.Row) error) error {
	rows, r := c.linked.Read(), &c.decoded
	for rows.Next() {
		r.Decode(rows.Key, rows.Value)
		for i := range r.Links {
			if alias, has := aliases[string(r.Links[i].Hash[:])]; has {
				r.Links[i].Hash = [16]byte(alias)
			}
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return cmp.Or(rows.Err(), ctx.Err())
}

func (c orderer) addProviders(ctx context.Context, g *graph, aliases map[string][]byte) error {
	if len(g.values) == 0 {
		return nil
	}
	var r row.Row
	missing := c.filer.Missing().Read()
	for missing.Next() {
		r.Decode(missing.Key, missing.Encoded)
		for _, claim := range c.Plan.Claims {
			r.Links = append(r.Links, evaluate.Frees(claim, r.At))
		}
		g.addProvides(&r)
	}
	if err := missing.Err(); err != nil {
		return err
	}
	return c.eachLinked(ctx, aliases, func(r *row.Row) error {
		g.addProvides(r)
		return nil
	})
}

// addClaims sorts the links by which a row follows earlier ones: by their hash, and then by the row's position.
// Each holds its kind, and its loser's verdict.
func addClaims(claims *spool.Writer, r *row.Row) error {
	for _, link := range r.Links {
		if link.Kind != row.Claims && link.Kind != row.Queues {
			continue
		}
		key := binary.BigEndian.AppendUint32(link.Hash[:], r.Position)
		if err := claims.Add(key, []byte{byte(link.Kind), byte(link.Unmet.Verdict)}); err != nil {
			return err
		}
	}
	return nil
}

func addContests(g *graph, claims *spool.Sorter) error {
	var lastHash [16]byte
	var lastPosition uint32
	return each(claims, func(key, link []byte) error {
		hash, position := [16]byte(key), binary.BigEndian.Uint32(key[16:])
		switch {
		case hash != lastHash:
		case row.LinkKind(link[0]) == row.Queues:
			g.row(lastPosition).precedes(g.row(position), true)
		default:
			g.addContest(hash, lastPosition, position, row.Verdict(link[1]) != row.Pass)
		}
		lastHash, lastPosition = hash, position
		return nil
	})
}
