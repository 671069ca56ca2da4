package bulk

import (
	"context"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
)

// Question is a statement with several parts, any of which may fail for an item.
type Question[Item any] struct {
	DB *postgres.DB
	// Statement is the question with all its parts up to the one numbered last.
	Statement func(items []Item, last int) postgres.Statement
	// Last is the number of the last part, from 0.
	Last int
}

// Ask is Bisect, and also tells refuse the first part that fails for the item.
func (q Question[Item]) Ask(
	ctx context.Context, items []Item, try func([]Item) error, refuse func(item Item, part int, err error) error,
) error {
	return Bisect(items, try, func(item Item, failure error) error {
		for part := range q.Last {
			err := q.DB.Rehearse(ctx, func(tx pgx.Tx) error {
				_, err := postgres.ExecAll(ctx, tx, q.Statement([]Item{item}, part))
				return err
			})
			if Refused(err) != nil {
				return refuse(item, part, err)
			}
			if err != nil {
				return err
			}
		}
		return refuse(item, q.Last, failure)
	})
}
