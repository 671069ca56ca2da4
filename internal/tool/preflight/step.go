package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/step"
)

// look is the survey of one step.
type look struct {
	*survey
	*Step
	request step.Request
	// own is the pending steps of the same resource, and earlier those of any.
	own, earlier pending
}

func (s *survey) foresee(ctx context.Context, spec plan.Step) (*Step, error) {
	claim, err := s.peek(ctx, spec.Name)
	if err != nil {
		return nil, err
	}
	task := protocol.ForStep(s.Plan, spec, s.start)
	traits := spec.Traits()
	l := &look{
		survey: s,
		Step: &Step{
			Name: spec.Name, Type: traits.Name, After: spec.After, Tables: traits.Tables(step.Writes | step.Maintains),
			Course: Run, spec: spec, traits: traits,
		},
		request: task.Request(spec, claim),
	}
	l.own, l.earlier = s.before(spec)
	l.request.DB = s.DB
	l.request.Dir = s.Dir
	l.request.Scratch = s.Scratch
	l.request.Progress = new(progress.Tracker)
	for _, earlier := range l.earlier {
		l.request.Emptied = append(l.request.Emptied, earlier.emptied...)
	}
	if !s.Plan.IsTrial() {
		l.Job = s.size(task)
		l.Pods = max(1, spec.Tuning().Workers)
	}
	if err := l.ask(ctx); err != nil {
		if !final(ctx, err) {
			return nil, err
		}
		l.failWith(err)
	}
	has := func(severity Severity) bool {
		return slices.ContainsFunc(l.Findings, func(f Finding) bool { return f.Severity == severity })
	}
	if has(Obstacle) {
		l.Course = Fail
		l.Message = "would fail"
	} else if has(NotKnownYet) {
		l.Course = Undecided
		l.Message = "not known yet"
	}
	return l.Step, nil
}

// ask asks the step's kind what it would do, and looks into what that takes.
func (l *look) ask(ctx context.Context) error {
	if settled, err := l.settled(ctx); settled || err != nil {
		return err
	}
	forecast, failure := l.spec.Kind().Foresee(ctx, l.request)
	if forecast.Import != nil {
		return l.explainImport(ctx, *forecast.Import, failure)
	}
	l.Message = cmp.Or(l.Message, forecast.Message)
	l.emptied = forecast.Emptied
	if forecast.Waits && l.Plan.IsTrial() {
		l.Message = "would pass"
	} else if forecast.Waits {
		l.Course = AwaitApproval
	}
	err := l.DB.Tx(ctx, func(tx pgx.Tx) error {
		for _, needed := range forecast.Rights {
			if err := l.checkRight(ctx, tx, needed); err != nil {
				return err
			}
		}
		return nil
	})
	return cmp.Or(err, failure)
}

// settled reports whether the step has nothing to do. It leaves the request saying which earlier step may write.
func (l *look) settled(ctx context.Context) (bool, error) {
	outcome, err := step.Settled(ctx, l.traits, l.request)
	if err != nil {
		return false, err
	}
	writer := l.own.last(func(s *Step) bool { return s.traits.ChangesData() })
	if writer != nil {
		l.request.WrittenBy = writer.Name
	}
	if outcome == nil {
		return false, nil
	}
	if writer != nil {
		// Whether that step will write, or find every row as it should be, is not known.
		still, err := step.Settled(ctx, l.traits, l.request)
		switch {
		case err != nil && fault.Of(err).Reason == fault.Refused:
			l.Findings.add(Warning, fault.Refused,
				"this SQL has run before, so it fails if step %s writes: set repeatable: true, or use --rerun once it has failed",
				writer.Name)
		case err != nil:
			return false, err
		case still == nil:
			if l.traits.Repeat == step.Once {
				l.Message = fmt.Sprintf("would run its SQL again if step %s writes", writer.Name)
			}
			return false, nil
		}
	}
	l.Course = AlreadyApplied
	l.Message = outcome.Message
	return true, nil
}

// checkRight also finds what else the server asks of a table before it lets the right be used.
func (l *look) checkRight(ctx context.Context, tx pgx.Tx, needed step.Right) error {
	if needed.Privilege == step.MayAnalyze {
		return l.checkAnalyze(ctx, tx, needed.Table, Obstacle)
	}
	if err := l.checkRights(ctx, tx, []right{{privilege: needed.Privilege, table: needed.Table}}); err != nil {
		return err
	}
	updates := needed.Privilege == "UPDATE"
	deletes := needed.Privilege == "DELETE"
	if !updates && !deletes {
		return nil
	}
	return l.checkPublications(ctx, tx, needed.Table, updates, deletes)
}

// failWith reports an error that the step would meet, unless an earlier step may remove its cause.
func (l *look) failWith(err error) {
	failure := fault.Of(err)
	var cure *Step
	switch code := postgres.Code(err); {
	case code == refusedAsReadOnly: // The query writes, which the run allows and the forecast does not.
		l.Findings.add(NotKnownYet, failure.Reason, "%v, so only a run can tell", err)
		return
	case failure.Reason == fault.PermissionDenied:
		cure = l.granting()
	case failure.Reason == fault.SourceNotFound:
		cure = l.earlier.last(func(s *Step) bool { return s.traits.Files.Written })
	case failure.Reason == fault.TableNotFound, failure.Reason == fault.ColumnNotFound, namesSomethingWrongly(code):
		cure = l.earlier.saying("") // It may call a procedure, so its text need not name the table.
	case failure.Reason != fault.SourceUnreadable:
		cure = cmp.Or(l.earlier.saying("ALTER "), l.earlier.saying("CREATE "), l.earlier.saying("DROP "))
	}
	l.obstacle(cure, failure.Reason, "%v", err)
}

// namesSomethingWrongly reports whether a SQLSTATE is for SQL that parses, but does not fit the schema.
func namesSomethingWrongly(code string) bool {
	const noSuchSchema, syntaxError = "3F000", "42601"
	return code == noSuchSchema || strings.HasPrefix(code, "42") && code != syntaxError
}

func (l *look) granting() *Step {
	return cmp.Or(l.earlier.saying("GRANT "), l.earlier.saying("OWNER TO"))
}

// obstacle reports one. cure, if any, is an earlier step that may remove it.
func (l *look) obstacle(cure *Step, reason, format string, args ...any) {
	if cure == nil {
		l.Findings.add(Obstacle, reason, format, args...)
		return
	}
	l.Findings.add(NotKnownYet, reason, "step %s runs first, and may change this: %s", cure.Name, fmt.Sprintf(format, args...))
}

func (l *look) eachTable(ctx context.Context, names []string, check func(pgx.Tx, *catalog.Table) error) error {
	return l.DB.Tx(ctx, func(tx pgx.Tx) error {
		for _, name := range names {
			table, err := catalog.Describe(ctx, tx, name)
			if err == nil {
				err = check(tx, table)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
