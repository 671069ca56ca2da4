package outcome

import (
	"fmt"
	"strconv"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
)

// With groupBy, one outcome goes to all the rows that match. This file keeps it from rows that the source did not give.

// SizeTag is the Tag with which the row that heads an object of so many records comes to See. See puts it after the fields.
func SizeTag(records int) []byte { return strconv.AppendInt(nil, int64(records), 10) }

// partlyRead is a query for the entries whose match leads to more rows than their object has records.
// A join may give more records than rows. The rows then count as read only if they all have the same result so far.
func (t *table) partlyRead(u *bulk.Arrays, texts []string, entries []*entry) string {
	size := u.Column("size", bulk.Text, func(i int) []byte { return cutAll(entries[i].source.Tag)[len(t.match)] })
	return fmt.Sprintf(`
		SELECT _u._i FROM %s JOIN %s AS _t ON %s GROUP BY _u._i, %[4]s
		HAVING count(*) > %[4]s::bigint OR count(*) < %[4]s::bigint AND count(DISTINCT coalesce(_t.%[5]s::text, '')) > 1`,
		u.From(), t.name, t.matches(texts), size, postgres.Ident(t.result.Name))
}
