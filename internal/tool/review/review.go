// Package review owns what people do with the rows that a run objected to:
// writing rejected rows to a file to correct, and deciding on held ones.
package review

import "fmt"

// MistakeError says that what was asked for does not fit the rows that the ledger has.
type MistakeError string

func (e MistakeError) Error() string { return string(e) }

func mistakef(format string, args ...any) error { return MistakeError(fmt.Sprintf(format, args...)) }
