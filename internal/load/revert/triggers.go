package revert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// firing is how a table's triggers are treated while some of its rows go back.
type firing struct {
	// off keeps off those that did not fire for the run, and those that have no work of the run's to take back.
	off *bypass.Triggers
	// apart says that one of the latter must fire for some of the rows, so that these cannot go together.
	apart bool
	// doubts has a sentence for each trigger that fires, though it may write what was not there before the run.
	doubts []string
	// suspects has the tables whose rows they may change, or may have changed in the run.
	suspects suspects
}

// event is the kind of write that takes a row back.
func (c *change) event() effects.Events {
	switch {
	case c.isNew():
		return effects.Delete
	case c.Deleted:
		return effects.Insert
	}
	return effects.Update
}

// withTriggers calls write, which takes the rows back, with the right triggers off. It returns how each table was treated.
func withTriggers(ctx context.Context, tx pgx.Tx, rows []*change, write func() error) (fired []*firing, err error) {
	for _, alike := range byTable(rows, func(*change) bool { return true }) {
		t := alike[0].table
		var events effects.Events
		for _, c := range alike {
			events |= c.event()
		}
		if t.firings[events] == nil {
			if t.firings[events], err = planFiring(ctx, tx, t, events); err != nil {
				return nil, err
			}
		}
		plan := t.firings[events]
		if plan.apart {
			return nil, &bulk.RefusalError{Reasons: []row.Reason{row.Because("the rows need different triggers")}}
		}
		fired = append(fired, plan)
		inner := write
		write = func() error { return plan.off.Run(ctx, tx, false, inner) }
	}
	return fired, write()
}

func planFiring(ctx context.Context, tx pgx.Tx, t *table, events effects.Events) (*firing, error) {
	isTrigger := func(name string) bool {
		return slices.ContainsFunc(t.Stored.Triggers, func(trigger catalog.Trigger) bool { return trigger.Name == name })
	}
	disabled := slices.DeleteFunc(slices.Clone(t.DisabledTriggers), func(name string) bool { return !isTrigger(name) })
	asInRun, err := bypass.Plan(ctx, tx, t.Stored, disabled)
	if err != nil {
		return nil, err
	}
	writers := asInRun.Effects.OfKind(effects.Trigger, effects.DeferredTrigger, effects.StatementTrigger).Where(func(e effects.Effect) bool {
		return isTrigger(e.Name) && (e.Opaque || len(written(e)) > 0)
	})
	f := &firing{off: asInRun}
	doubt := func(name, why string) {
		f.doubts = append(f.doubts, fmt.Sprintf("Trigger %s of %s may have written what was not there before the run: %s.", name, t.Table, why))
	}
	var unmatched []string
	for _, event := range []effects.Events{effects.Insert, effects.Delete} {
		ofRun := mirrored(event)
		opposites := writers.On(ofRun).Where(func(e effects.Effect) bool { return e.On&event == 0 })
		for _, trigger := range writers.On(event & events) {
			sharesTable := func(other effects.Effect) bool {
				return trigger.Opaque && other.Opaque ||
					slices.ContainsFunc(written(other), func(name string) bool { return slices.Contains(written(trigger), name) })
			}
			switch {
			case trigger.On&ofRun != 0 || slices.ContainsFunc(opposites, sharesTable):
				if event == effects.Insert && addsChildren(trigger, t.Stored) {
					doubt(trigger.Name, "it adds rows to a table that refers to this one")
				}
			case event == effects.Delete && trigger.Diverts: // It guards the rows, which are then named.
			case slices.ContainsFunc(opposites, func(other effects.Effect) bool { return trigger.Opaque || other.Opaque }):
				doubt(trigger.Name, "it cannot be told whether it takes back another trigger's work")
			default:
				unmatched = append(unmatched, trigger.Name)
				f.apart = f.apart || trigger.On&events != event
			}
		}
	}
	fired := writers.Where(func(e effects.Effect) bool {
		return e.On&mirrored(events) != 0 || e.On&events != 0 && !slices.Contains(unmatched, e.Name)
	})
	fired = append(fired, asInRun.Effects.WritingExpressions().On(events|mirrored(events))...)
	if err := f.suspect(ctx, tx, t, fired); err != nil || len(unmatched) == 0 {
		return f, err
	}
	f.off, err = bypass.Plan(ctx, tx, t.Stored, slices.Concat(disabled, unmatched))
	if err != nil && fault.Of(err).Reason == fault.PermissionDenied {
		f.off = asInRun
		f.apart = false
		for _, name := range unmatched {
			doubt(name, "only the table's owner can keep it off")
		}
		return f, nil
	}
	return f, err
}

// mirrored returns the run's writes that these take back.
func mirrored(undone effects.Events) effects.Events {
	ofRun := undone & effects.Update
	if undone&effects.Insert != 0 {
		ofRun |= effects.Delete
	}
	if undone&effects.Delete != 0 {
		ofRun |= effects.Insert
	}
	return ofRun
}

// written names the tables that a trigger is seen to write, without their schemas.
func written(trigger effects.Effect) []string { return slices.Concat(trigger.Inserts, trigger.Changes) }

func addsChildren(trigger effects.Effect, parent *catalog.Table) bool {
	return slices.ContainsFunc(parent.ReferencedBy, func(key catalog.ForeignKey) bool {
		return slices.ContainsFunc(trigger.Inserts, func(bare string) bool {
			return strings.HasSuffix(key.Table, "."+bare) || strings.HasSuffix(key.Table, "."+postgres.Ident(bare))
		})
	})
}
