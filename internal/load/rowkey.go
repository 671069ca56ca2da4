package load

import (
	"context"
	"strings"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
)

// namingFirstReject puts the key of a database's first rejected row in the failure's detail, in place of its number.
// The message keeps the number, since it is published.
func (r *run) namingFirstReject(ctx context.Context, err error) error {
	if !r.Spec.Source.IsDatabase() {
		return err
	}
	first := r.tally.First().Origin
	originals := r.files.Originals(ctx)
	defer originals.Close()
	cells, _, unread := originals.Cells(first)
	if unread != nil {
		return err
	}
	file := r.files.Described[first.File].ImportedBy(r.plan.Key.Names())
	keyed := ledger.Place(file.Name, int64(first.Line), file.RowKey(cells))
	failure := fault.Of(err)
	failure.Detail = strings.Replace(failure.Detail, r.part.place(first), keyed, 1)
	return failure
}
