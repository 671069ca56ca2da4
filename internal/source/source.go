// Package source turns places and formats into records with positions.
package source

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/place"
	"longshore.dev/longshore/internal/source/record"
)

type (
	// Block is a run of records.
	Block = record.Block
	// Kind says how a cell's text is to be understood.
	Kind = record.Kind
)

// The kinds of cell.
const (
	Null      = record.Null
	Text      = record.Text
	Canonical = record.Canonical
	Error     = record.Error
	Absent    = record.Absent
)

// Unexpected is the reason given when a source does not meet `expect`.
const Unexpected = "SourceUnexpected"

// Options says what to open.
type Options struct {
	Spec v1alpha1.Source
	// Dir is what a relative path is relative to.
	Dir string
	// Confined refuses a file that a link takes out of Dir, beside which a pod's Secrets are mounted.
	Confined bool
	// Scratch is the folder for downloads. Default: the system's.
	Scratch string
	// CredentialsDir holds a file for each key of credentialsSecretName. If it
	// is empty, credentials come from the environment.
	CredentialsDir string
	// Query writes the result of a query on the target as COPY's CSV, with a header.
	Query func(ctx context.Context, sql string, csv io.Writer) error
	// History, if set, spares the download of files that have not changed.
	History History
}

// Files is a source's files, in name order.
type Files []*File

// Close removes what was brought to the scratch disk.
func (files Files) Close() {
	for _, f := range files {
		if f.temporary {
			os.Remove(f.path)
		}
		if f.remote != nil {
			f.remote.server.Close()
		}
	}
}

// Open finds a source's files, and checks them against `expect`, but for its rows.
func Open(ctx context.Context, options Options) (Files, error) {
	files, err := options.find(ctx)
	if err == nil {
		err = files.check(ctx, options.Spec.Expect)
	}
	var sheets Files
	if err == nil {
		sheets, err = files.bySheet(ctx, options.Spec.Sheet)
	}
	if err != nil {
		files.Close()
		return nil, err
	}
	return sheets, nil
}

func (o *Options) find(ctx context.Context) (Files, error) {
	spec := o.Spec
	switch given := slices.DeleteFunc([]string{spec.Path, spec.URL, spec.Query, spec.Table},
		func(s string) bool { return s == "" }); {
	case len(given) != 1:
		return nil, fault.New(fault.InvalidSpec, "source needs exactly one of path, url, query and table")
	case spec.URL != "":
		return o.fetch(ctx)
	case spec.IsDatabase():
		return o.runQuery(ctx)
	}
	entries, err := place.Local(o.Dir, spec.Path)
	if err != nil {
		return nil, err
	}
	var files Files
	for _, entry := range o.choose(entries) {
		f, err := o.newFile(entry)
		if err == nil && o.Confined {
			err = f.confine(o.Dir)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// choose applies source.files. Of files equally new, the last by name is the newest.
func (o *Options) choose(entries []place.Entry) []place.Entry {
	if o.Spec.Files != v1alpha1.FilesNewest {
		return entries
	}
	return []place.Entry{slices.MaxFunc(entries, func(a, b place.Entry) int {
		if order := a.Modified.Compare(b.Modified); order != 0 {
			return order
		}
		return strings.Compare(a.Name, b.Name)
	})}
}

// keep makes a File of what write puts on the scratch disk.
func (o *Options) keep(entry *place.Entry, write func(*os.File) error) (*File, error) {
	out, err := os.CreateTemp(o.Scratch, "source-")
	if err != nil {
		return nil, err
	}
	err = write(out)
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	var f *File
	entry.Path = out.Name()
	if err == nil {
		f, err = o.newFile(*entry)
	}
	if err != nil {
		os.Remove(out.Name())
		return nil, err
	}
	f.temporary = true
	return f, nil
}

func (files Files) check(ctx context.Context, expect *v1alpha1.Expect) error {
	if expect == nil {
		return nil
	}
	if expect.MaxAge != nil {
		newest := slices.MaxFunc(files, func(a, b *File) int { return a.Modified.Compare(b.Modified) })
		if newest.Modified.IsZero() {
			return fault.New(Unexpected,
				"%s: the server does not say when it was modified, so source.expect.maxAge cannot be checked", newest.Name)
		}
		if age := time.Since(newest.Modified); age > expect.MaxAge.Duration {
			return fault.New(Unexpected, "%s was modified %s ago, and source.expect.maxAge is %s",
				newest.Name, age.Round(time.Second), expect.MaxAge.Duration)
		}
	}
	if expect.SHA256 == "" {
		return nil
	}
	if len(files) > 1 {
		return fault.New(Unexpected, "source.expect.sha256 is for one file, and %d match", len(files))
	}
	sum, err := files[0].SHA256(ctx)
	if err == nil && !strings.EqualFold(sum, expect.SHA256) {
		return fault.New(Unexpected, "%s has the SHA-256 %s, and source.expect.sha256 is %s", files[0].Name, sum, expect.SHA256)
	}
	return err
}
