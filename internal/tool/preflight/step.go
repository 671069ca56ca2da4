package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/operator/protocol"
	"longshore.dev/longshore/internal/plan"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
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
	l := &look{
		survey: s, Step: &Step{Name: spec.Name, After: spec.After, Tables: spec.Writes(), Course: Run, spec: spec},
		request: step.Request{DB: s.DB, Claim: claim, Step: spec, Tick: task.Tick, Place: task.Place},
	}
	if claim != nil && task.Final {
		l.request.Occasion = task.Occasion(claim.Name.Namespace)
	}
	l.own, l.earlier = s.before(spec)
	if spec.Approval == nil && !s.Plan.IsTrial() {
		l.Job, l.Pods = s.size(task), max(1, spec.Tuning().Workers)
	}
	if err := l.dispatch(ctx); err != nil {
		if !final(ctx, err) {
			return nil, err
		}
		l.failWith(err)
	}
	has := func(severity Severity) bool {
		return slices.ContainsFunc(l.Findings, func(f Finding) bool { return f.Severity == severity })
	}
	if has(Obstacle) {
		l.Course, l.Message = Fail, "would fail"
	} else if has(NotKnownYet) {
		l.Course, l.Message = Undecided, "not known yet"
	}
	return l.Step, nil
}

func (l *look) dispatch(ctx context.Context) error {
	switch spec := l.spec; {
	case spec.Import != nil:
		l.Type = "import"
		return l.foreseeImport(ctx)
	case spec.SQL != nil:
		l.Type, l.Message = "sql", "would run its SQL"
		return l.foreseeSQL(ctx)
	case spec.Truncate != nil:
		l.Type, l.Message = "truncate", "would truncate"
		return l.foreseeTruncate(ctx)
	case spec.Convert != nil:
		l.Type, l.Message = "convert", fmt.Sprintf("would convert from %s to %s what is not converted yet", spec.Convert.From, spec.Convert.To)
		return l.eachTable(ctx, l.Tables, func(tx pgx.Tx, table *catalog.Table) error { return l.checkConversion(ctx, tx, table) })
	case spec.Analyze != nil:
		l.Type, l.Message, l.Tables = "analyze", "would gather statistics", spec.Analyze.Tables
		return l.eachTable(ctx, l.Tables, func(tx pgx.Tx, table *catalog.Table) error { return l.checkAnalyze(ctx, tx, table, Obstacle) })
	case spec.Approval != nil:
		l.Type, l.Message = "approval", "would pass"
		if !l.Plan.IsTrial() && l.Plan.Approval(spec, l.request.Tick).Phase == v1alpha1.PhaseAwaitingApproval {
			l.Course, l.Message = AwaitApproval, "would wait for approval"
		}
		return nil
	case spec.Export != nil:
		l.Type, l.Message = "export", "would export"
	default:
		l.Type, l.Message = "check", "would check"
	}
	if l.request.Claim != nil && l.own.last(writes) == nil {
		outcome, err := step.Overtaken(ctx, l.request)
		if outcome != nil {
			l.Course, l.Message = AlreadyApplied, outcome.Message
		}
		if outcome != nil || err != nil {
			return err
		}
	}
	return step.ForeseeQueries(ctx, l.request)
}

func writes(s *Step) bool { return s.spec.SQL != nil || len(s.spec.Writes()) > 0 }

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
		cure = l.earlier.last(func(s *Step) bool { return s.spec.Export != nil })
	case slices.Contains([]string{fault.TableNotFound, fault.ColumnNotFound}, failure.Reason), code == "3F000", strings.HasPrefix(code, "42") && code != "42601":
		cure = l.earlier.saying("") // It may call a procedure, so its text need not name the table.
	case failure.Reason != fault.SourceUnreadable:
		cure = cmp.Or(l.earlier.saying("ALTER "), l.earlier.saying("CREATE "), l.earlier.saying("DROP "))
	}
	l.obstacle(cure, failure.Reason, "%v", err)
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

// applied reports whether a sql or truncate step has nothing to do.
func (l *look) applied(ctx context.Context) (bool, error) {
	if l.request.Claim == nil {
		return false, nil
	}
	outcome, err := step.Applied(ctx, l.request)
	if outcome != nil {
		l.Course, l.Message = AlreadyApplied, outcome.Message
	}
	return outcome != nil, err
}

func (l *look) foreseeSQL(ctx context.Context) error {
	applied, err := l.applied(ctx)
	writer := l.own.last(writes)
	if !applied || writer == nil {
		return err
	}
	// Whether that step will write, or find every row as it should be, is not known.
	l.request.WrittenBy = writer.Name
	if _, err = step.Applied(ctx, l.request); err == nil {
		l.Course, l.Message = Run, fmt.Sprintf("would run its SQL again if step %s writes", writer.Name)
	} else if fault.Of(err).Reason == fault.Refused {
		l.Findings.add(Warning, fault.Refused, "this SQL has run before, so it fails if step %s writes: set repeatable: true, or use --rerun", writer.Name)
		return nil
	}
	return err
}

func (l *look) foreseeTruncate(ctx context.Context) error {
	applied, err := l.applied(ctx)
	if applied || err != nil {
		return err
	}
	if l.emptied, err = step.ForeseeTruncate(ctx, l.request, l.book != nil); err != nil {
		return err
	}
	return l.eachTable(ctx, l.Tables, func(tx pgx.Tx, table *catalog.Table) error {
		return l.checkRights(ctx, tx, []right{{privilege: "TRUNCATE", table: table}})
	})
}

func (l *look) checkConversion(ctx context.Context, tx pgx.Tx, table *catalog.Table) error {
	if err := l.checkRights(ctx, tx, []right{{privilege: "SELECT", table: table}, {privilege: "UPDATE", table: table}}); err != nil {
		return err
	}
	return l.checkPublications(ctx, tx, table, true, false)
}
