package bulk

import (
	"errors"
	"slices"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// RefusalError is an error for rows that the server took, but not as asked. Sift
// treats it as it does the server's own refusals.
type RefusalError struct{ Reasons []row.Reason }

func (r *RefusalError) Error() string { return r.Reasons[0].Cause }

// Refused returns the reasons in an error that is the fault of a row, or nil for any other.
func Refused(err error) []row.Reason {
	if refusal, ok := errors.AsType[*RefusalError](err); ok {
		return refusal.Reasons
	}
	if !postgres.IsRowError(err) {
		return nil
	}
	server := postgres.ServerError(err)
	return []row.Reason{{Verdict: row.Reject, Cause: postgres.RowCause(server), Message: postgres.RowMessage(server)}}
}

// Sift calls try on stretches of items, in order, until each item has either
// been in a stretch that succeeded or failed alone and gone to refuse. try must
// undo its work when it fails. Stretches halve on failure and double on
// success, so the work stays near linear however many items are bad.
func Sift[Item any](items []Item, try func([]Item) error, refuse func(Item, error) error) error {
	_, err := sift(items, len(items), try, refuse)
	return err
}

// SiftFew is Sift for as long as refusals are few, and returns the items that it has not come to. Each refusal
// takes several round trips, so past a few it is cheaper to send a statement for every item with postgres.TryEach.
func SiftFew[Item any](db *postgres.DB, items []Item, try func([]Item) error, refuse func(Item, error) error) (rest []Item, err error) {
	patience := 8
	if db.Near {
		patience = max(patience, len(items)/64)
	}
	return sift(items, patience, try, refuse)
}

func sift[Item any](items []Item, patience int, try func([]Item) error, refuse func(Item, error) error) (rest []Item, err error) {
	size, succeeded := len(items), false
	for len(items) > 0 && patience > 0 {
		size = min(size, len(items))
		err := try(items[:size])
		switch {
		case err == nil:
			if items = items[size:]; succeeded {
				size *= 2
			}
		case Refused(err) == nil:
			return nil, err
		case size > 1:
			size = (size + 1) / 2
		default:
			if err := refuse(items[0], err); err != nil {
				return nil, err
			}
			items, patience = items[1:], patience-1
		}
		succeeded = err == nil
	}
	return items, nil
}

// Blame says which part of a manifest met a row error.
func Blame(part string, err error) row.Reason {
	reason := Refused(err)[0]
	reason.Cause, reason.Message = part+": "+reason.Cause, part+": "+reason.Message
	return reason
}

// Casting is for the error of a statement that does nothing but read texts as a type.
// The readers of ltree, hstore, tsvector and PostGIS refuse a text under codes that are otherwise no row's fault.
func Casting(err error) error {
	server := postgres.ServerError(err)
	if server == nil || server.Position > 0 || !slices.Contains([]string{"42601", "42622", "XX000"}, server.Code) {
		return err
	}
	return &RefusalError{Reasons: []row.Reason{row.Because("a value is not valid for its type")}}
}
