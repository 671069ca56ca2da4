package bulk

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

// fanOut is how many pieces a stretch that fails is cut into.
const fanOut = 16

// Question is a statement whose fate for one item does not depend on the others. So the items
// at fault can be sought in any order, and in a few round trips, however many they are.
type Question[Item any] struct {
	DB *postgres.DB
	// Statement is the question with all its parts up to the one numbered last. Only AskInOrder does not roll it back.
	Statement func(items []Item, last int) postgres.Statement
	// Last is the number of the last part, from 0.
	Last int
	// Casts says that the statement is one for Casting.
	Casts bool
}

// Fault says which item fails in which part of a Question.
type Fault struct {
	Item, Part int
	Err        error
}

// Ask calls try on all the items, but for those on which the question fails: they go to refuse.
// try is as for Sift.
func (q Question[Item]) Ask(ctx context.Context, items []Item, try func([]Item) error, refuse func(item Item, part int, err error) error) error {
	if len(items) == 0 {
		return nil
	}
	if err := try(items); Refused(err) == nil {
		return err
	}
	faults, err := q.Faults(ctx, items)
	if err != nil {
		return err
	}
	var sound []Item
	for i, item := range items {
		if len(faults) == 0 || faults[0].Item != i {
			sound = append(sound, item)
			continue
		}
		if err := refuse(item, faults[0].Part, faults[0].Err); err != nil {
			return err
		}
		faults = faults[1:]
	}
	return q.Sift(ctx, sound, try, refuse)
}

// AskInOrder is Ask for a question that has effects, and so may depend on the items before. Each item
// is answered once, in order: by try or, once many have been refused, alone, with its rows given to answered.
func (q Question[Item]) AskInOrder(
	ctx context.Context, items []Item, try func([]Item) error, answered func(Item, [][][]byte), refuse func(item Item, part int, err error) error,
) error {
	rest, err := SiftFew(q.DB, items, try, q.naming(ctx, refuse))
	if err != nil || len(rest) == 0 {
		return err
	}
	var faults []Fault
	task := func(n int) []postgres.Statement { return []postgres.Statement{q.Statement(rest[n:n+1], q.Last)} }
	ended := func(n int, outcome postgres.Outcome) error {
		switch {
		case outcome.Err == nil:
			answered(rest[n], outcome.Rows)
		case Refused(outcome.Err) == nil:
			return outcome.Err
		default:
			faults = append(faults, Fault{n, q.Last, outcome.Err})
		}
		return nil
	}
	if err := q.DB.Tx(ctx, func(tx pgx.Tx) error { return postgres.TryEach(ctx, tx, len(rest), task, ended) }); err != nil {
		return err
	}
	return q.refuseAll(ctx, rest, faults, refuse)
}

// Sift is the package's Sift, naming the part at fault.
func (q Question[Item]) Sift(ctx context.Context, items []Item, try func([]Item) error, refuse func(item Item, part int, err error) error) error {
	return Sift(items, try, q.naming(ctx, refuse))
}

func (q Question[Item]) naming(ctx context.Context, refuse func(item Item, part int, err error) error) func(Item, error) error {
	return func(item Item, failure error) error {
		return q.refuseAll(ctx, []Item{item}, []Fault{{Part: q.Last, Err: failure}}, refuse)
	}
}

func (q Question[Item]) refuseAll(ctx context.Context, items []Item, faults []Fault, refuse func(item Item, part int, err error) error) error {
	if err := q.blame(ctx, items, faults); err != nil {
		return err
	}
	for _, fault := range faults {
		if err := refuse(items[fault.Item], fault.Part, fault.Err); err != nil {
			return err
		}
	}
	return nil
}

// Faults returns those of the items, in their order.
func (q Question[Item]) Faults(ctx context.Context, items []Item) ([]Fault, error) {
	faults, err := q.narrow(ctx, items, q.Last)
	if err != nil {
		return nil, err
	}
	return faults, q.blame(ctx, items, faults)
}

// blame lets in one more part at a time, and gives each fault the first in which its item fails.
func (q Question[Item]) blame(ctx context.Context, items []Item, faults []Fault) error {
	for part := range q.Last {
		var open []*Fault
		var suspects []Item
		for i := range faults {
			if faults[i].Part == q.Last {
				open, suspects = append(open, &faults[i]), append(suspects, items[faults[i].Item])
			}
		}
		found, err := q.narrow(ctx, suspects, part)
		if err != nil {
			return err
		}
		for _, fault := range found {
			open[fault.Item].Part, open[fault.Item].Err = part, fault.Err
		}
	}
	return nil
}

type stretch struct{ from, to int }

func (s stretch) pieces() (pieces []stretch) {
	size := (s.to - s.from + fanOut - 1) / fanOut
	for from := s.from; from < s.to; from += size {
		pieces = append(pieces, stretch{from, min(from+size, s.to)})
	}
	return pieces
}

// narrow asks about all stretches at once, and cuts up those that fail, until each is of one item.
func (q Question[Item]) narrow(ctx context.Context, items []Item, last int) (faults []Fault, err error) {
	if len(items) == 0 {
		return nil, nil
	}
	for next := (stretch{0, len(items)}).pieces(); len(next) > 0 && err == nil; {
		asked := next
		next = nil
		task := func(n int) []postgres.Statement {
			return []postgres.Statement{q.Statement(items[asked[n].from:asked[n].to], last)}
		}
		ended := func(n int, outcome postgres.Outcome) error {
			if q.Casts {
				outcome.Err = Casting(outcome.Err)
			}
			switch s := asked[n]; {
			case Refused(outcome.Err) == nil:
				return outcome.Err
			case s.to-s.from > 1:
				next = append(next, s.pieces()...)
			default:
				faults = append(faults, Fault{s.from, last, outcome.Err})
			}
			return nil
		}
		err = q.DB.Rehearse(ctx, func(tx pgx.Tx) error { return postgres.TryEach(ctx, tx, len(asked), task, ended) })
	}
	slices.SortFunc(faults, func(a, b Fault) int { return a.Item - b.Item })
	return faults, err
}
