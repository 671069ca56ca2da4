package row

import "longshore.dev/longshore/internal/source"

// Absent is the kind of a cell whose field the record, or its whole file, does not have.
const Absent = source.Absent

// Later is the kind of a cell that is known only once other rows of its object are written.
const Later = Absent - 1

// Cell is one field of a record.
type Cell struct {
	Text []byte
	Kind source.Kind
}

// Empty reports whether the cell is NULL to SQL.
func (c Cell) Empty() bool { return c.Kind == source.Null || c.Kind >= Later }

// SQL is the cell as a text parameter: nil if it is empty.
func (c Cell) SQL() []byte {
	switch {
	case c.Empty():
		return nil
	case c.Text == nil:
		return []byte{}
	}
	return c.Text
}

// Record is a source row before it has types: one cell for each of the plan's fields.
type Record struct {
	Origin
	Cells []Cell
	// Filtered says that the record is not wanted; its cells are there if its key matters.
	Filtered bool
	// Fault, if set, is why the record has no cells.
	Fault *Reason
	// Released says that a person has let the record's object past what would hold it, and Choice is what they chose.
	Released bool
	Choice   *string
	// Flags are given to the row that is made of it.
	Flags Flags
}

// ErrorCell is the problem with a cell of kind source.Error.
const ErrorCell = "is an error, not a value"

// ErrorReason is the reason against a cell of kind source.Error.
func (c Cell) ErrorReason(field string) Reason {
	return About(field, Quote(string(c.Text)), ErrorCell)
}

// Records unpacks the records of Pending rows.
func Records(pending []*Row) []Record {
	records := make([]Record, len(pending))
	for i, r := range pending {
		records[i].DecodeCells(r.Origin, r.Cells)
	}
	return records
}
