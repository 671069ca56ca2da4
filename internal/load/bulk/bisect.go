package bulk

import (
	"errors"
	"slices"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// RefusalError is an error for rows that the server took, but not as asked. Bisect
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

// Bisect calls try on stretches of items, in order, until each item has either
// been in a stretch that succeeded, or been refused alone and gone to refuse. try must
// undo its work when it fails. Stretches halve on a refusal and double on
// success, so the work stays near linear however many items are bad.
func Bisect[Item any](items []Item, try func([]Item) error, refuse func(Item, error) error) error {
	size, succeeded := len(items), false
	for len(items) > 0 {
		size = min(size, len(items))
		err := try(items[:size])
		switch {
		case err == nil:
			items = items[size:]
			if succeeded {
				size *= 2
			}
		case Refused(err) == nil:
			return err
		case size > 1:
			size = (size + 1) / 2
		default:
			if err := refuse(items[0], err); err != nil {
				return err
			}
			items = items[1:]
		}
		succeeded = err == nil
	}
	return nil
}

// Blame says which part of a manifest met a row error.
func Blame(part string, err error) row.Reason {
	reason := Refused(err)[0]
	reason.Cause, reason.Message = part+": "+reason.Cause, part+": "+reason.Message
	return reason
}

// Casting is for the error of a statement that does nothing but read texts as a type.
// The readers of ltree, hstore, regconfig and others refuse a text under codes that are otherwise no row's fault.
func Casting(err error) error {
	server := postgres.ServerError(err)
	if server == nil || server.Position > 0 || server.Code == postgres.InsufficientPrivilege ||
		!slices.Contains([]string{"42", "3F", "0A"}, server.Code[:2]) && server.Code != "XX000" {
		return err
	}
	return &RefusalError{Reasons: []row.Reason{row.Because("a value is not valid for its type")}}
}
