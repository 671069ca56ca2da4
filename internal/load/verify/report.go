package verify

import "slices"

// Report is how a source and its table compare. It holds row values.
// Rows = Agreeing + Skipped + Differing.
type Report struct {
	// Child is the name of a child, in Children.
	Child string `json:"child,omitempty"`
	Table string `json:"table"`
	// Rows counts the source's, after expand.
	Rows     int64 `json:"rows"`
	Agreeing int64 `json:"agreeing"`
	// Skipped rows are those that the manifest leaves out, and repeats.
	Skipped   int64 `json:"skipped"`
	Differing int64 `json:"differing"`
	// Extra counts the stored rows that missingRows would remove.
	Extra int64 `json:"extra"`
	// Columns counts the rows that differ in each column.
	Columns     map[string]int64 `json:"columns,omitempty"`
	NotCompared []NotCompared    `json:"notCompared,omitempty"`
	// DoubtfulKey has such columns of the key. Rows are sought by what they give now, and so may not be found.
	DoubtfulKey []NotCompared `json:"doubtfulKey,omitempty"`
	// NotApplied names the Skip rules that read a table as it was before the load. The rows that they skipped are compared too.
	NotApplied []string `json:"notApplied,omitempty"`
	// Differences are the first that were found.
	Differences []Difference `json:"differences,omitempty"`
	// Children has a report for each child of a business object. The counts above are of its top rows alone.
	Children []*Report `json:"children,omitempty"`

	listed int
}

// NotCompared is a column whose value cannot be worked out from the source.
type NotCompared struct {
	Column string `json:"column"`
	Why    string `json:"why"`
}

// Kind is how a row differs.
type Kind string

// The values of Kind.
const (
	// Changed: the stored row has other values.
	Changed Kind = "Changed"
	// Absent: no stored row has the key.
	Absent Kind = "Absent"
	// NotRemoved: the source deletes or merges a row that is still stored.
	NotRemoved Kind = "NotRemoved"
	// Extra: a snapshot lacks the stored row.
	Extra Kind = "Extra"
	// Faulty: the source's row cannot be compared.
	Faulty Kind = "Faulty"
)

// Difference is one row on which the source and the table do not agree.
type Difference struct {
	Kind Kind `json:"kind"`
	// Place is the file and line. An Extra row has none.
	Place string `json:"place,omitempty"`
	// Key is empty for a Faulty row, which has a Reason.
	Key     []KeyPart `json:"key,omitempty"`
	Columns []Column  `json:"columns,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}

// KeyPart is one column of a key. A nil value is NULL.
type KeyPart struct {
	Column string  `json:"column"`
	Value  *string `json:"value"`
}

// Column is a value that differs. nil is NULL.
type Column struct {
	Column string  `json:"column"`
	Source *string `json:"source"`
	Stored *string `json:"stored"`
}

// Agrees reports whether nothing differs.
func (r *Report) Agrees() bool {
	return r.Differing+r.Extra == 0 && !slices.ContainsFunc(r.Children, func(child *Report) bool { return !child.Agrees() })
}

func (r *Report) add(d Difference) {
	if d.Kind == Extra {
		r.Extra++
	} else {
		r.Differing++
	}
	for _, column := range d.Columns {
		if r.Columns == nil {
			r.Columns = map[string]int64{}
		}
		r.Columns[column.Column]++
	}
	if len(r.Differences) < r.listed {
		r.Differences = append(r.Differences, d)
	}
}
