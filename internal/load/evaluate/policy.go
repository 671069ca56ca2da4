package evaluate

import (
	"context"

	"longshore.dev/longshore/internal/load/row"
)

// refuseUnlockable looks again, with no lock, for the rows whose stored row was not found. A locking query
// also passes over what the role may see but not update, and a delete of such a row would count as done.
func (p *pass) refuseUnlockable(ctx context.Context, sought []*row.Row) error {
	if p.lock == "" || !p.plan.Table.RowSecurity {
		return nil
	}
	look := pass{db: p.db, plan: p.plan, stored: true}
	return look.run(ctx, row.Where(sought, func(r *row.Row) bool { return r.Stored.Rows == 0 && !r.Stopped() }), func(a answer) {
		if !a.row.Stopped() {
			a.row.Object(p.plan.AboutKey(a.row, "is in "+p.plan.Table.Name+", but row security does not let this role lock it for an update or a delete"))
		}
	})
}
