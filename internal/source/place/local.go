// Package place finds the files that a path or URL names, and brings remote
// ones to the scratch disk.
package place

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"longshore.dev/longshore/internal/fault"
)

// Entry is a file that a place holds.
type Entry struct {
	// Name is how messages call the file. It holds no credential.
	Name     string
	Modified time.Time
	// Path is where the file is: on disk, or else its key in a bucket.
	Path string
	// Version changes when a remote file does. It is empty where the server gives no sure sign of that.
	Version string
}

// Local lists the files that a path or glob names, in name order.
func Local(dir, pattern string) ([]Entry, error) {
	if filepath.IsAbs(pattern) {
		dir = ""
	}
	whole := filepath.Join(dir, pattern)
	info, err := os.Stat(whole)
	switch {
	case err == nil && info.Mode().IsRegular():
		return []Entry{{Name: pattern, Modified: info.ModTime(), Path: whole}}, nil
	case err == nil && info.IsDir():
		return nil, fault.New(fault.SourceNotFound,
			"%s is a folder: name a file in it, or a glob such as %s", whole, filepath.Join(pattern, "*.csv"))
	case err == nil:
		return nil, fault.New(fault.SourceUnreadable,
			"%s is not a regular file: a source is read more than once, so save it to a file first", whole)
	case errors.Is(err, fs.ErrPermission):
		return nil, fault.New(fault.SourceUnreadable, "%v", err)
	}
	if _, err := filepath.Match(pattern, ""); err != nil {
		return nil, fault.New(fault.InvalidSpec, "source.path %s is not a valid glob", pattern)
	}
	paths, err := glob(dir, filepath.Clean(pattern))
	if err != nil {
		return nil, fault.New(fault.SourceUnreadable, "%v", err)
	}
	slices.Sort(paths)
	var entries []Entry
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fault.New(fault.SourceUnreadable, "%v", err)
		}
		if !info.Mode().IsRegular() {
			continue
		}
		name := path
		if relative, err := filepath.Rel(dir, path); err == nil && dir != "" {
			name = relative
		}
		entries = append(entries, Entry{Name: name, Modified: info.ModTime(), Path: path})
	}
	if len(entries) == 0 {
		return nil, fault.New(fault.SourceNotFound, "no file matches %s", whole)
	}
	return entries, nil
}

// glob fails at a folder that it cannot read, where filepath.Glob would leave its files out.
func glob(dir, pattern string) (paths []string, err error) {
	parent, last := filepath.Split(pattern)
	folders := []string{filepath.Join(dir, parent)}
	if strings.ContainsAny(parent, "*?[") {
		if folders, err = glob(dir, filepath.Clean(parent)); err != nil {
			return nil, err
		}
	}
	for _, folder := range folders {
		children, err := os.ReadDir(cmp.Or(folder, "."))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
		for _, child := range children {
			matches, err := filepath.Match(last, child.Name())
			if err != nil {
				return nil, err
			}
			if matches && !Hidden(child.Name(), last) {
				paths = append(paths, filepath.Join(folder, child.Name()))
			}
		}
	}
	return paths, nil
}

var sparkMarker = regexp.MustCompile(`^_(SUCCESS|temporary|(common_)?metadata|(started|committed)_\w+)$`)

// Hidden reports whether a wildcard passes over the name of a file or a folder: dot names, as in a
// shell, the lock files that Excel leaves beside an open workbook, a volume's lost+found, and Spark's markers.
func Hidden(name, pattern string) bool {
	return sparkMarker.MatchString(name) && !strings.HasPrefix(pattern, "_") ||
		strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") || strings.HasPrefix(name, "~$") || name == "lost+found"
}
