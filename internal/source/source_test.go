package source_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source"
)

var itemColumns = source.Expected{
	Names:   []string{"id", "item_no", "name", "price"},
	Columns: []string{"id", "name"},
	Ignores: func(field string) bool { return field == "Note" },
}

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// read returns a file's fields and then its records, each as line:cell|cell.
// A null is ∅, an absent cell is -, a canonical cell starts with =, an error cell with !.
func read(t *testing.T, name, content string, reading v1alpha1.Reading) ([]string, error) {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, name, content)
	return readAll(t, source.Options{Dir: dir, Spec: v1alpha1.Source{Place: v1alpha1.Place{Path: name}, Reading: reading}})
}

func readAll(t *testing.T, options source.Options) (lines []string, err error) {
	t.Helper()
	options.Scratch = t.TempDir()
	defer func() {
		if left, _ := os.ReadDir(options.Scratch); len(left) > 0 {
			t.Errorf("left on the scratch disk: %v", left)
		}
	}()
	files, err := source.Open(t.Context(), options)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	for _, file := range files {
		more, err := readFile(t, file)
		if lines = append(lines, more...); err != nil {
			return lines, err
		}
	}
	return lines, nil
}

func readFile(t *testing.T, file *source.File) ([]string, error) {
	r, err := file.Read(t.Context(), itemColumns)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	lines := []string{strings.Join(r.Fields(), "|")}
	var b source.Block
	for {
		if err := r.Next(&b); errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		for i := range b.Len() {
			var cells []string
			for field := range r.Fields() {
				text, kind := b.Cell(i, field)
				cells = append(cells, map[source.Kind]string{source.Null: "∅", source.Canonical: "=", source.Error: "!", source.Absent: "-"}[kind]+string(text))
			}
			if b.Fault(i) != "" {
				cells = []string{b.Fault(i)}
			}
			lines = append(lines, fmt.Sprintf("%d:%s", b.Line(i), strings.Join(cells, "|")))
		}
	}
}

// fileCase is a file, and the records or the part of an error that it gives.
type fileCase struct {
	name, content string
	reading       v1alpha1.Reading
	want          []string
	wantErr       string
}

func runCases(t *testing.T, file string, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, err := read(t, file, c.content, c.reading)
			check(t, got, err, c.want, c.wantErr)
		})
	}
}

func check(t *testing.T, got []string, err error, want []string, wantErr string) {
	t.Helper()
	switch {
	case wantErr != "" && (err == nil || !strings.Contains(err.Error(), wantErr)):
		t.Fatalf("got %q and the error %v, want an error with %q", got, err, wantErr)
	case wantErr != "":
	case err != nil:
		t.Fatal(err)
	case !cmp.Equal(want, got):
		t.Fatal(cmp.Diff(want, got))
	}
}
