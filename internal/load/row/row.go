// Package row is what passes between the stages of an import: a record's
// cells, the typed row made of them, and the reasons against it.
package row

import (
	"github.com/zeebo/xxh3"

	"longshore.dev/longshore/api/v1alpha1"
)

// Origin is where a row comes from.
type Origin struct {
	// Position numbers the source's rows from 0, after expand. Checkpoints list positions.
	Position uint32
	// Record numbers the records of its File from 0.
	Record, Line uint32
	File         uint16
}

// Op is a row's operation.
type Op uint8

// The values of Op, in the order of Operations.
const (
	Insert Op = iota
	Update
	Upsert
	Replace
	Delete
	Merge
	// Missing is for a stored row that a snapshot lacks. Its Row has only a key and a place, and no position.
	Missing
)

// Operations names each Op but Missing.
var Operations = []v1alpha1.Operation{
	v1alpha1.OperationInsert, v1alpha1.OperationUpdate, v1alpha1.OperationUpsert,
	v1alpha1.OperationReplace, v1alpha1.OperationDelete, v1alpha1.OperationMerge,
}

// Removes reports whether the operation takes a stored row away.
func (op Op) Removes() bool { return op >= Delete }

// Flags are what the stages have learned about a row.
type Flags uint16

// The values of Flags.
const (
	// Fresh: no stored row had its key when last looked.
	Fresh Flags = 1 << iota
	// Pending: some values depend on rows not yet written, so it is made again from Cells.
	Pending
	// Released: a person has let it past what would hold it.
	Released
	// KeyOnly: accounted for already; it only shows that its key is in the snapshot.
	KeyOnly
	// Unjudged: it refers to data that is not here (see load.Request), so it is not written.
	Unjudged
	// Creator: a lookup has just created a row for it.
	Creator
	// AwaitsParent: a part of its key is a row that a lookup has yet to create, so no stored row has that key.
	AwaitsParent
	// Contested: another row of the source wants one of its unique values.
	Contested
	// Rival: it is KeyOnly, but still competes with the other rows that have its key.
	Rival
	// Doubtful: it waits to be tried again, with no sign that other rows will help it.
	Doubtful
	// Incomplete: it heads an object that was written without some optional rows.
	Incomplete
	// Opening: it is on a cycle, and is written without what it seeks. Closing: it has been, and is now given that.
	Opening
	Closing
	// JustInserted: it is Closing, and its first write was an insert.
	JustInserted
)

// Row is one row on its way to the table.
type Row struct {
	Origin
	Op    Op
	Flags Flags
	// Key is equal for two rows exactly when their keys are equal in SQL.
	Key []byte
	// Values holds one binary value for each of the plan's slots; nil is NULL.
	Values [][]byte
	// Omit is the slots that the row does not supply, Keep those that leave a
	// stored value as it is, and Unknown those that could not be worked out.
	Omit, Keep, Unknown Bits
	// Digest is of the values that a stored row must share to be equal, and Content of the cells.
	Digest, Content []byte
	// Reading is, for changesOnly, a digest of the Content and of how it was read, if a cell can be read in two ways.
	Reading []byte
	// Seen holds each Reason.Seen for which the row was Released.
	Seen []byte
	// At is the Place where its stored row was seen, if no index leads there or the row is Missing.
	At []byte
	// Cells is a Pending row's packed record.
	Cells []byte
	Parts Parts
	// Tag holds the fields that outcomes know the row by.
	Tag   []byte
	Links []Link
	// Depth puts the row after all those of a lesser one. It travels beside the encoded row.
	Depth uint32

	// The rest is worked out afresh by each stage.
	Reasons []Reason
	Stored  Stored
	Action  Action
}

// Stored is what the table holds under a row's key.
type Stored struct {
	// Rows counts the stored rows with the key; Same says that writing would change nothing.
	Rows int
	Same bool
	// Place is one version of the stored row: its tableoid, ctid and xmin, with spaces between.
	// Survivor is that of a merge's survivor.
	Place, Survivor string
	// Moved says that the stored row is no longer where Row.At has it.
	Moved bool
	// Values, if set, are the row's values with those that depend on the stored row worked out.
	Values [][]byte
	// Unknown is those of them that could not be.
	Unknown Bits
	// Returned is the text of some columns of the row as written, if they were asked for.
	Returned [][]byte
}

// Action is what writing a row comes to.
type Action uint8

// The values of Action.
const (
	Stops Action = iota
	Leaves
	Inserts
	Updates
	Removes
)

// Final returns the values to write.
func (r *Row) Final() [][]byte {
	if r.Stored.Values != nil {
		return r.Stored.Values
	}
	return r.Values
}

// Reconsider forgets what a stage has worked out.
func (r *Row) Reconsider() { r.Reasons, r.Stored, r.Action = nil, Stored{}, Stops }

// Is reports whether the row has any of the flags.
func (r *Row) Is(flags Flags) bool { return r.Flags&flags != 0 }

// Bits is a set of small numbers. It is never changed in place, so rows may share one.
type Bits []byte

// Has reports whether n is in the set.
func (b Bits) Has(n int) bool { return n/8 < len(b) && b[n/8]&(1<<(n%8)) != 0 }

// With returns the set with n added.
func (b Bits) With(n int) Bits {
	with := make(Bits, max(len(b), n/8+1))
	copy(with, b)
	with[n/8] |= 1 << (n % 8)
	return with
}

// Meets reports whether the sets share a member.
func (b Bits) Meets(other Bits) bool {
	for i := range min(len(b), len(other)) {
		if b[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// Link ties a row to others of its source through a value that they share.
type Link struct {
	Kind LinkKind
	// Way numbers the foreign key, lookup or unique index through which rows link.
	Way  uint16
	Hash [16]byte
	// Texts holds the value's parts as fields, where only the server can tell which values are equal.
	Texts []byte
	// Unmet is the reason against the row if it Needs in vain, or loses its claim.
	Unmet Reason
}

// LinkHash identifies a value within one of the ways in which rows link.
func LinkHash(way uint16, value []byte) [16]byte { return xxh3.Hash128Seed(value, uint64(way)).Bytes() }

// LinkKind is a row's part in a Link.
type LinkKind uint8

// The values of LinkKind.
const (
	// Provides: once this row is written, a row that needs the value can be.
	Provides LinkKind = iota
	// MayProvide: this row will provide a value that is not known yet.
	MayProvide
	// Needs: this row must follow those that provide the value.
	Needs
	// Seeks: as Needs, and it cannot even be made until they are written.
	Seeks
	// OrSeeks: as Seeks, for a value that would do in place of the link before it.
	OrSeeks
	// Claims: this row takes a unique value.
	Claims
	// Queues: this row cannot be made until the earlier rows with the same link are written.
	Queues
)

// Remembered is what changesOnly keeps of the row. It keeps nothing of one that should be tried again.
func (r *Row) Remembered() []byte {
	if r.Is(Incomplete) {
		return nil
	}
	if r.Reading != nil {
		return r.Reading
	}
	return r.Content
}
