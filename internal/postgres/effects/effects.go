// Package effects lists all that can observe a write to a table, or act on one:
// triggers, rules, policies, and the functions that defaults, checks and indexes call.
// What cannot be shown to be harmless counts as able to do anything.
package effects

import (
	"slices"
	"strings"
)

// Effects is all that a write to one table may set off.
type Effects []Effect

// Effect is one thing that runs when a table is written.
type Effect struct {
	Kind Kind
	// Name is that of the trigger, rule, constraint or index. For a default it is the column's.
	Name string
	On   Events
	Code
	// Diverts says that it may write something else in place of the row.
	Diverts bool
	// Searches says that it seems to need the table's indexes: it reads the table, or inserts into it, perhaps with ON CONFLICT.
	Searches bool
	Log      Log
}

// Kind is what sort of thing an Effect is. The values read as words in a sentence.
type Kind string

// The values of Kind.
const (
	Trigger          Kind = "trigger"
	DeferredTrigger  Kind = "deferred trigger"
	StatementTrigger Kind = "statement trigger"
	Rule             Kind = "rule"
	Policy           Kind = "row security on"
	Default          Kind = "the default of"
	Generated        Kind = "generated column"
	Check            Kind = "check constraint"
	Index            Kind = "index"
	ForeignPartition Kind = "foreign partition"
	// DeferrableKey is a unique, exclusion or foreign key whose check may wait for the commit.
	DeferrableKey Kind = "deferrable constraint"
	// Conflict is a way for two rows to collide that only the server can judge.
	Conflict Kind = "constraint"
)

// Events is a set of the kinds of write.
type Events uint8

// The members of Events. They have the bits of pg_trigger.tgtype.
const (
	Insert Events = 4
	Delete Events = 8
	Update Events = 16
)

// String names the effect in a message.
func (e Effect) String() string { return string(e.Kind) + " " + e.Name }

// Culprit names the effect and its table at the start of a sentence.
func (e Effect) Culprit(table string) string {
	name := e.String()
	switch {
	case e.IsTrigger():
		name = "trigger " + e.Name
	case e.Kind == Policy:
		name = "a policy"
	}
	return strings.ToUpper(name[:1]) + name[1:] + " of " + table
}

// IsTrigger reports whether it is a trigger of any kind.
func (e Effect) IsTrigger() bool {
	return e.Kind == Trigger || e.Kind == DeferredTrigger || e.Kind == StatementTrigger
}

// WritingExpressions returns the defaults, generated columns, checks, indexes and policies whose functions may write a table.
func (all Effects) WritingExpressions() Effects {
	expressions := all.OfKind(Default, Generated, Check, Index, Policy)
	return expressions.Where(func(e Effect) bool { return e.Opaque || e.writes() > 0 })
}

// DeferredWriters returns the deferred triggers that may update or delete rows.
func (all Effects) DeferredWriters() Effects {
	return all.OfKind(DeferredTrigger).Where(func(e Effect) bool { return e.Opaque || len(e.Changes) > 0 })
}

// Where returns the effects for which keep is true.
func (all Effects) Where(keep func(Effect) bool) Effects {
	return slices.DeleteFunc(slices.Clone(all), func(e Effect) bool { return !keep(e) })
}

// On returns the effects that one of the events sets off.
func (all Effects) On(events Events) Effects {
	return all.Where(func(e Effect) bool { return e.On&events != 0 })
}

// OfKind returns the effects of these kinds.
func (all Effects) OfKind(kinds ...Kind) Effects {
	return all.Where(func(e Effect) bool { return slices.Contains(kinds, e.Kind) })
}

// Reaching returns the effects that reach at least so far.
func (all Effects) Reaching(reach Reach) Effects {
	return all.Where(func(e Effect) bool { return e.Reach >= reach })
}

// Seeing returns the effects whose Sight is just so far.
func (all Effects) Seeing(sight Reach) Effects {
	return all.Where(func(e Effect) bool { return e.Sight() == sight })
}

// Diverting returns the effects that may write something else in place of a row.
func (all Effects) Diverting() Effects {
	return all.Where(func(e Effect) bool { return e.Diverts })
}

// MayInsertInto reports whether one of the effects may add rows to the table of that unqualified name.
func (all Effects) MayInsertInto(table string) bool {
	return slices.ContainsFunc(all, func(e Effect) bool { return e.Opaque || slices.Contains(e.Inserts, table) })
}

// MayChange reports whether one of the effects may update or delete rows of the table of that unqualified name.
func (all Effects) MayChange(table string) bool {
	return slices.ContainsFunc(all, func(e Effect) bool { return e.Opaque || slices.Contains(e.Changes, table) })
}

// MayWrite reports whether one of the effects may do either.
func (all Effects) MayWrite(table string) bool {
	return all.MayInsertInto(table) || all.MayChange(table)
}

// First names the first effect, and is empty if there is none.
func (all Effects) First() string {
	if len(all) == 0 {
		return ""
	}
	return all[0].String()
}
