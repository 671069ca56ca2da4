package place

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"longshore.dev/longshore/internal/fault"
)

// listing is a Store that lists its keys and then, if it stalls, sends nothing more.
type listing struct {
	Store
	keys   []string
	stalls bool
}

func (l listing) List(ctx context.Context, _ string, visit func(Entry)) error {
	for _, key := range l.keys {
		visit(Entry{Path: key})
	}
	if l.stalls {
		<-ctx.Done()
	}
	return ctx.Err()
}

func TestGlobsOverFolders(t *testing.T) {
	dir, keys := t.TempDir(), []string{"monday/a.csv", ".arriving/a.csv", "lost+found/a.csv", "notes.txt"}
	for _, key := range keys {
		file := filepath.Join(dir, key)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{"*/a.csv": keys[0], "*/*": keys[0], ".*/*.csv": keys[1], ".arriving/*": keys[1]} {
		if got, err := Local(dir, pattern); err != nil || len(got) != 1 || got[0].Name != want {
			t.Errorf("%s on disk: got %v, %v", pattern, got, err)
		}
		remote := Remote{store: listing{keys: keys}, key: pattern, globs: true}
		if got, err := remote.List(t.Context()); err != nil || len(got) != 1 || got[0].Name != want {
			t.Errorf("%s in a bucket: got %v, %v", pattern, got, err)
		}
	}

	// Not even root can read a link to itself.
	if err := os.Symlink("tuesday", filepath.Join(dir, "tuesday")); err != nil {
		t.Fatal(err)
	}
	if got, err := Local(dir, "*/a.csv"); err == nil || !strings.Contains(err.Error(), "tuesday") {
		t.Errorf("with an unreadable folder: got %v, %v", got, err)
	}
}

func TestListingThatStallsIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		remote := Remote{store: listing{keys: []string{"a.csv"}, stalls: true}, key: "*", globs: true}
		if _, err := remote.List(t.Context()); err == nil || !fault.Of(err).Passing {
			t.Errorf("got %v", err)
		}
	})
}
