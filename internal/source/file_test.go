package source_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPathsAndExpectations(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "in [1]")
	must(t, os.MkdirAll(filepath.Join(dir, "folder.csv"), 0o700))
	for name, content := range map[string]string{"b.csv": "id\n2\n", "a.csv": "name;id\nx;1\n", ".partial.csv": "id\n3\n", "~$a.csv": "lock", "c[1].txt": "id\n4\n"} {
		write(t, dir, name, content)
	}
	old := time.Now().Add(-48 * time.Hour)
	must(t, os.Chtimes(filepath.Join(dir, "b.csv"), old, old))
	day := &v1alpha1.Expect{MaxAge: &metav1.Duration{Duration: 24 * time.Hour}}
	sum := &v1alpha1.Expect{SHA256: strings.ToUpper(fmt.Sprintf("%x", sha256.Sum256([]byte("id\n2\n"))))}
	a, b := []string{"name|id", "2:x|1"}, []string{"id", "2:2"}
	for _, c := range []struct {
		place   v1alpha1.Place
		want    []string
		wantErr string
	}{
		{place: v1alpha1.Place{Path: "*.csv", Expect: day}, want: slices.Concat(a, b)},
		{place: v1alpha1.Place{Path: "*.csv", Files: v1alpha1.FilesNewest}, want: a},
		{place: v1alpha1.Place{Path: "c[1].txt"}, want: []string{"id", "2:4"}},
		{place: v1alpha1.Place{Path: "*.xlsx"}, wantErr: "no file matches " + filepath.Join(dir, "*.xlsx")},
		{place: v1alpha1.Place{Path: "folder.csv"}, wantErr: "is a folder"},
		{place: v1alpha1.Place{Path: "b.csv", Expect: day}, wantErr: "b.csv was modified 48h0m"},
		{place: v1alpha1.Place{Path: "b.csv", Expect: sum}, want: b},
		{place: v1alpha1.Place{Path: "a.csv", Expect: sum}, wantErr: "a.csv has the SHA-256"},
		{place: v1alpha1.Place{Path: "*.csv", Expect: sum}, wantErr: "is for one file, and 2 match"},
		{place: v1alpha1.Place{Path: "a.csv", Query: "select 1"}, wantErr: "exactly one of"},
	} {
		got, err := readAll(t, source.Options{Dir: dir, Spec: v1alpha1.Source{Place: c.place}})
		check(t, got, err, c.want, c.wantErr)
	}
}

func TestQueryKeepsEveryRow(t *testing.T) {
	options := source.Options{Spec: v1alpha1.Source{Place: v1alpha1.Place{Query: "select"}, Reading: reading{Delimiter: ";", SkipLines: new(int32(2)), SkipFooterLines: new(int32(1))}},
		Query: func(_ context.Context, _ string, out io.Writer) error {
			_, err := io.WriteString(out, "price\n1.234\n\n\"\"\n")
			return err
		}}
	got, err := readAll(t, options)
	check(t, got, err, []string{"price", "1:∅", "2:=", "3:=1.234"}, "")
}

func openOne(t *testing.T, path string, r reading) *source.File {
	t.Helper()
	files, err := source.Open(t.Context(), source.Options{Spec: v1alpha1.Source{Place: v1alpha1.Place{Path: path}, Reading: r}})
	must(t, err)
	return files[0]
}

func TestChangedFileIsNeverAMixedRead(t *testing.T) {
	dir, content := t.TempDir(), "id\n"+strings.Repeat("1\n", 20_000)
	path := write(t, dir, "a.csv", content)
	file := openOne(t, path, reading{})
	r, err := file.Read(t.Context(), source.Expected{})
	must(t, err)
	defer r.Close()
	var b source.Block
	must(t, r.Next(&b))
	write(t, dir, "a.csv", content[:100])
	check(t, nil, r.Next(&b), nil, "a.csv changed while it was being read")

	file = openOne(t, path, reading{})
	other := write(t, dir, "b.csv", strings.ReplaceAll(content[:100], "1", "2"))
	must(t, os.Chtimes(other, file.Modified, file.Modified))
	must(t, os.Rename(other, path))
	_, err = file.SHA256(t.Context())
	check(t, nil, err, nil, "a.csv changed while it was being read")
}

func TestBlocksCoverTheFile(t *testing.T) {
	const rows = 60_000
	var csv, jsonl strings.Builder
	csv.WriteString("id,name\n")
	for i := range rows {
		fmt.Fprintf(&csv, "%d,\"a name\nof two lines\"\n", i)
		fmt.Fprintf(&jsonl, "{\"id\":%d}\n", i)
	}
	for name, content := range map[string]string{"a.csv": csv.String(), "a.jsonl.gz": gzipOf(t, jsonl.String())} {
		file := openOne(t, write(t, t.TempDir(), name, content), reading{})
		var passes [2][]int
		for pass := range passes {
			r, err := file.Read(t.Context(), source.Expected{})
			must(t, err)
			defer r.Close()
			n, used := 0, int64(0)
			for b := new(source.Block); !errors.Is(err, io.EOF); used += b.Bytes {
				if err = r.Next(b); !errors.Is(err, io.EOF) {
					must(t, err)
				}
				for i := range b.Len() {
					if id, _ := b.Cell(i, 0); string(id) != strconv.Itoa(n) {
						t.Fatalf("%s: record %d is %s", name, n, id)
					}
					n++
				}
				passes[pass] = append(passes[pass], b.Len())
			}
			if n != rows || used != file.Size {
				t.Errorf("%s: read %d records, and %d bytes of %d", name, n, used, file.Size)
			}
		}
		if !slices.Equal(passes[0], passes[1]) || slices.Max(passes[0]) > 8192 {
			t.Errorf("%s: the blocks hold %v", name, passes)
		}
	}
}

func TestOriginalKeepsWhatTheFileHas(t *testing.T) {
	file := openOne(t, write(t, t.TempDir(), "a.csv", "id,name,price\n 1 ,NULL,\n2,\"\",3,4\n5\n"), reading{Trim: new(true), NullValues: []string{"NULL"}})
	r, err := file.Read(t.Context(), source.Expected{})
	must(t, err)
	defer r.Close()
	var b source.Block
	must(t, r.Next(&b))
	for i, want := range [][][]byte{{[]byte(" 1 "), []byte("NULL"), nil}, {[]byte("2"), {}, []byte("3"), []byte("4")}, {[]byte("5")}} {
		if got := b.Original(i); !reflect.DeepEqual(got, want) {
			t.Errorf("record %d is %q, want %q", i, got, want)
		}
	}
}
