package revert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// table is a layout of the run's pages.
type table struct {
	oldrows.Shape
	// firings is by the kinds of write in a statement, and silences by the columns that it corrects. Each is planned when it is first needed.
	firings  map[effects.Events]*firing
	silences map[string]*firing
}

// The reasons to leave a row, beside the server's refusals.
const (
	changedSince = "it has changed since"
	deletedSince = "it has been deleted since"
	lostSince    = "it has been changed or deleted since"
	hiddenSince  = "a policy keeps this role from changing it, or it has been deleted since"
	addedSince   = "a row with its key has been added since"
)

// change is one row's way back.
type change struct {
	oldrows.Row
	table *table
	// number is its place among the run's rows, which is the same in each pass.
	number int
	// write is that of its page.
	write int64
	// old holds the values of Old.
	old []*string

	// now is where it is stored, and differing the numbers of the columns that are not as they were, once it has been found.
	now       oldrows.Place
	differing []int
	// why it has not gone back, and whether the server refused it for more than a reference.
	why     string
	refused bool
	// missed says that a search of its table has not found it.
	missed bool
}

func newChange(types *pgtype.Map, t *table, row oldrows.Row) *change {
	c := &change{Row: row, table: t}
	if !c.isNew() {
		c.old = oldrows.Fields(row.Old)
	}
	if c.Key == nil && !c.isNew() && !c.Deleted {
		c.Key = oldrows.KeyOf(types, c.oldKey())
	}
	return c
}

func (c *change) isNew() bool { return c.Old == "" }

// isGone reports whether the row was new, and someone has deleted it already.
func (c *change) isGone() bool { return c.isNew() && c.why == deletedSince }

func (c *change) size() int { return 300 + 2*len(c.Old) + 32*len(c.old) }

func size(rows []*change) (bytes int) {
	for _, c := range rows {
		bytes += c.size()
	}
	return bytes
}

// found notes the stored row. image is its Image, and may be empty for a new row.
func (c *change) found(at oldrows.Place, image string) {
	c.now = at
	c.differing = nil
	if c.isNew() || image == c.Old {
		return
	}
	for i, value := range oldrows.Fields(image) {
		if (value == nil) != (c.old[i] == nil) || value != nil && *value != *c.old[i] {
			c.differing = append(c.differing, i)
		}
	}
}

// drops reports whether going back takes away, or may change, the values that the stored row has in these columns.
func (c *change) drops(columns []string) bool {
	if c.isNew() {
		return true
	}
	return slices.ContainsFunc(c.differing, func(i int) bool {
		name := c.table.Columns[i]
		return slices.Contains(columns, name) || slices.ContainsFunc(c.table.Stored.Columns, func(generated *catalog.Column) bool {
			return slices.Contains(generated.GeneratedFrom, name) && slices.Contains(columns, generated.Name)
		})
	})
}

// leaves reports whether going back may take the row from those that refer to it by a key.
func (c *change) leaves(key catalog.ForeignKey) bool {
	return c.drops(key.ParentColumns) || c.drops(key.LeftBy)
}

// oldKey returns the values of the row's key before the run. It is nil if there is none, or a part of it is generated.
func (c *change) oldKey() []*string { return c.oldValuesOf(c.table.Key) }

// referredTo reports whether the row referred to a parent by a key before the run.
func (c *change) referredTo(parent *change, key catalog.ForeignKey) bool {
	if c.isNew() || parent.isNew() {
		return false
	}
	old := c.oldValuesOf(key.Columns)
	isSame := func(a, b *string) bool { return a != nil && b != nil && *a == *b }
	return old != nil && slices.EqualFunc(old, parent.oldValuesOf(key.ParentColumns), isSame)
}

// oldValuesOf is nil if one of the columns is generated.
func (c *change) oldValuesOf(columns []string) (values []*string) {
	for _, name := range columns {
		i := slices.Index(c.table.Columns, name)
		if i < 0 {
			return nil
		}
		values = append(values, c.old[i])
	}
	return values
}

func (c *change) left() Left {
	left := Left{Table: c.table.Table, Key: c.name(), Why: c.why}
	if !c.isNew() {
		left.Old = map[string]*string{}
		for i, column := range c.table.Columns {
			left.Old[column] = c.old[i]
		}
	}
	return left
}

// name tells a person which row this is.
func (c *change) name() string {
	key := strings.Join(c.table.Key, ", ")
	switch {
	case c.Key != nil && len(c.table.Key) == 1:
		return key + " = " + *c.Key
	case c.Key != nil:
		return "(" + key + ") = (" + strings.Trim(*c.Key, "{}") + ")"
	case c.isNew():
		return "the row that was added at ctid " + tidText(c.At.TID)
	case c.oldKey() == nil:
		return c.Old
	}
	var values []string
	for _, value := range c.oldKey() {
		if value == nil {
			value = new("NULL")
		}
		values = append(values, *value)
	}
	if len(values) == 1 {
		return key + " = " + values[0]
	}
	return "(" + key + ") = (" + strings.Join(values, ",") + ")"
}

func tidText(tid pgtype.TID) string { return fmt.Sprintf("(%d,%d)", tid.BlockNumber, tid.OffsetNumber) }

// byTable parts rows by their layout, in the order in which each first comes.
func byTable(rows []*change, keep func(*change) bool) (groups [][]*change) {
	places := map[*table]int{}
	for _, c := range rows {
		if !keep(c) {
			continue
		}
		at, known := places[c.table]
		if !known {
			at = len(groups)
			places[c.table] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], c)
	}
	return groups
}

// statement collects the parameters of one SQL statement while it is put together.
type statement struct{ args []any }

// array passes a value for each row, and returns the SQL for them.
func array[Value any](s *statement, rows []*change, sqlType string, value func(*change) Value) string {
	values := make([]Value, len(rows))
	for i, c := range rows {
		values[i] = value(c)
	}
	s.args = append(s.args, values)
	return fmt.Sprintf("$%d::%s[]", len(s.args), sqlType)
}

// places passes a place for each row, as two arrays.
func (s *statement) places(rows []*change, place func(*change) oldrows.Place) string {
	return array(s, rows, "oid", func(c *change) uint32 { return place(c).Table }) + ", " +
		array(s, rows, "tid", func(c *change) pgtype.TID { return place(c).TID })
}

func storedAt(c *change) oldrows.Place { return c.now }
