package compare

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"longshore.dev/longshore/internal/load/evaluate"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/spool"
)

// order files the linked rows so that each follows those that it needs. Its
// memory grows with the rows that need another, not with the source.
func (c *Comparison) order(ctx context.Context) error {
	if c.linked.Len() == 0 {
		return nil
	}
	g := newGraph()
	merges := map[string]string{}
	claims := spool.NewSorter(c.Scratch, sortBudget)
	defer claims.Close()
	claimed := claims.Writer()
	err := c.eachLinked(ctx, func(r *row.Row, _ []byte) error {
		if r.Op == row.Merge {
			merges[string(r.Key)] = string(c.Plan.AppendKey(nil, func(i int, _ *mapping.Slot) []byte { return r.Values[c.Plan.Survivor[i].Index] }))
		}
		g.addNeeds(r)
		return addClaims(claimed, r)
	})
	if err = cmp.Or(err, claimed.Close()); err != nil {
		return err
	}
	lost, err := lostClaims(claims)
	if err != nil {
		return err
	}
	if err := c.addProviders(ctx, g, lost); err != nil {
		return err
	}
	g.solve()
	depths := mergeDepths(merges)
	return c.eachLinked(ctx, func(r *row.Row, encoded []byte) error {
		depth := g.place(r)
		link, did := lost[r.Position]
		if did && !slices.ContainsFunc(r.Reasons, func(said row.Reason) bool { return said.Message == r.Links[link].Unmet.Message }) {
			r.Object(r.Links[link].Unmet)
		}
		if r.Op == row.Merge {
			if depth = depths[string(r.Key)]; depth == Cyclic {
				r.Object(c.Plan.AboutKey(r, "is in or leads into a cycle of merges"))
			}
		} else if depth == Cyclic {
			row.AddFlags(encoded, row.Cyclic)
		}
		if r.Stopped() {
			return c.Tally.Note(r)
		}
		return c.work.add(r.Key, encoded, depth)
	})
}

func (c *Comparison) eachLinked(ctx context.Context, do func(r *row.Row, encoded []byte) error) error {
	rows := c.linked.Read()
	for rows.Next() {
		c.encoded = append(c.encoded[:0], rows.Value...)
		c.decoded.Decode(rows.Key, c.encoded)
		if err := do(&c.decoded, c.encoded); err != nil {
			return err
		}
	}
	return cmp.Or(rows.Err(), ctx.Err())
}

func (c *Comparison) addProviders(ctx context.Context, g *graph, lost map[uint32]int) error {
	if len(g.needs) == 0 {
		return nil
	}
	missing := c.work.Missing.Read()
	for missing.Next() {
		for _, claim := range c.Plan.Claims {
			g.provide(evaluate.Frees(claim, Stored(missing.Value).place()).Hash, removal)
		}
	}
	return cmp.Or(missing.Err(), c.eachLinked(ctx, func(r *row.Row, _ []byte) error {
		if _, did := lost[r.Position]; !did {
			g.addProvides(r)
		}
		return nil
	}))
}

// A claim sorts as its value's hash, then its row's position; it holds the number of its link.
func addClaims(claims *spool.Writer, r *row.Row) error {
	for i := range r.Links {
		if link := &r.Links[i]; link.Kind == row.Claims {
			if err := claims.Add(binary.BigEndian.AppendUint32(link.Hash[:], r.Position), binary.AppendUvarint(nil, uint64(i))); err != nil {
				return err
			}
		}
	}
	return nil
}

// lostClaims returns, by position, the link of each row that claims a value after another row has.
func lostClaims(claims *spool.Sorter) (map[uint32]int, error) {
	lost, sorted := map[uint32]int{}, claims.Read()
	for previous := [16]byte{}; sorted.Next(); previous = [16]byte(sorted.Key) {
		if [16]byte(sorted.Key) == previous {
			link, _ := binary.Uvarint(sorted.Value)
			lost[binary.BigEndian.Uint32(sorted.Key[16:])] = int(link)
		}
	}
	return lost, sorted.Err()
}

// mergeDepths puts each merge before the one that takes its survivor away. merges leads from key to survivor.
func mergeDepths(merges map[string]string) map[string]uint32 {
	depths := map[string]uint32{}
	for key := range merges {
		var path []string
		depth := uint32(Cyclic - 1)
		for at := key; ; at = merges[at] {
			if known, seen := depths[at]; seen {
				depth = known
				break
			}
			if _, merged := merges[at]; !merged {
				break
			}
			path, depths[at] = append(path, at), Cyclic // Stands if the path comes back here.
		}
		for _, at := range slices.Backward(path) {
			if depth != Cyclic {
				depth--
			}
			depths[at] = depth
		}
	}
	return depths
}

// MergesAfter is how many merges follow one of that depth in its chain.
func MergesAfter(depth uint32) uint32 { return Cyclic - 2 - depth }
