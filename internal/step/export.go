package step

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/progress"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/source"
)

// exportStep writes a query's rows to a file.
type exportStep struct{ spec *v1alpha1.Export }

func (s exportStep) Describe() Traits {
	return Traits{
		Name:   "export",
		Work:   v1alpha1.Step{Export: s.spec},
		Repeat: UnlessOvertaken,
		Uses:   []Use{{Query: s.spec.Query, Access: Reads}},
		Files:  Files{Path: s.spec.Path, Volume: s.spec.Volume, Written: true, CredentialsSecretName: s.spec.CredentialsSecretName},
	}
}

func (s exportStep) Resolve(defaults *v1alpha1.Import) error {
	if s.spec.Path == "" || s.spec.Volume != nil || defaults == nil {
		return nil
	}
	if volume := defaults.Source.Volume; volume != nil && volume.ClaimName != "" {
		s.spec.Volume = volume
	}
	return nil
}

// Foresee writes a file of no rows to scratch.
func (s exportStep) Foresee(ctx context.Context, r Request) (Forecast, error) {
	query := "SELECT * FROM " + postgres.Expression(s.spec.Query) + " AS export LIMIT 0"
	_, err := s.export(ctx, r, query, true)
	return Forecast{Message: "would export"}, err
}

// Run writes the file to scratch in a trial, which could not take it back.
func (s exportStep) Run(ctx context.Context, r Request) (Result, error) {
	verb := "wrote"
	if r.DB.IsTrial() {
		verb = "would write"
	}
	return r.observe(ctx, progress.Span{Stage: v1alpha1.StageWriting}, func(*ledger.Report) (v1alpha1.Outcome, error) {
		count, err := s.export(ctx, r, postgres.Expression(s.spec.Query), r.DB.IsTrial())
		return v1alpha1.Outcome{Reason: "Exported", Message: fmt.Sprintf("%s %d rows to %s", verb, count, s.destination())}, err
	})
}

// destination leaves out a URL's query, which may hold a signature.
func (s exportStep) destination() string {
	url, _, _ := strings.Cut(s.spec.URL, "?")
	return cmp.Or(url, s.spec.Path)
}

func (s exportStep) export(ctx context.Context, r Request, query string, toScratch bool) (count int64, err error) {
	options := sink.Options{Scratch: r.Scratch, CredentialsDir: r.CredentialsDir, Layout: source.Layout{Format: s.spec.Format}}
	switch {
	case s.spec.Volume != nil && s.spec.Path != "" && !filepath.IsLocal(s.spec.Path):
		return 0, fault.New(fault.InvalidSpec, "export.path %q leads out of its volume", s.spec.Path)
	case toScratch:
		options.Path = filepath.Join(r.Scratch, path.Base(s.destination()))
	case s.spec.URL != "":
		options.URL = s.spec.URL
	case filepath.IsAbs(s.spec.Path):
		options.Path = s.spec.Path
	default:
		options.Path = filepath.Join(r.Dir, s.spec.Path)
	}
	err = r.readOnly(ctx, "export.query", func(tx pgx.Tx) error {
		count, err = r.writeFile(ctx, tx, query, options)
		return err
	})
	return count, err
}

func (r Request) writeFile(ctx context.Context, tx pgx.Tx, query string, options sink.Options) (count int64, err error) {
	// Closing rows reads all the rest, unless the query is cancelled first.
	querying, cancel := context.WithCancel(ctx)
	// This mode asks for every value as text.
	rows, _ := tx.Query(querying, query, pgx.QueryExecModeExec)
	defer rows.Close()
	defer cancel()
	more := rows.Next()
	if err := rows.Err(); err != nil {
		return 0, fmt.Errorf("export.query: %w", err)
	}
	for _, field := range rows.FieldDescriptions() {
		if slices.ContainsFunc(options.Fields, func(other sink.Field) bool { return other.Name == field.Name }) {
			return 0, fault.New(fault.InvalidSpec, "export.query has two columns named %q: rename one with AS", field.Name)
		}
		options.Fields = append(options.Fields, sink.FieldOf(field.Name, field.DataTypeOID, field.TypeModifier))
	}
	file, err := sink.Create(ctx, options)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for ; more; more = rows.Next() {
		if err := file.Write(rows.RawValues()); err != nil {
			return count, err
		}
		count++
	}
	if err := rows.Err(); err != nil {
		return count, fmt.Errorf("export.query: %w", err)
	}
	// A worker that has been taken over must not replace its successor's file.
	if r.Claim != nil {
		if err := r.Claim.Tx(ctx, func(pgx.Tx) error { return nil }); err != nil {
			return count, err
		}
	}
	return count, file.Commit(ctx)
}
