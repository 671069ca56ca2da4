package place

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"longshore.dev/longshore/internal/fault"
)

// Store is a server that holds files. Its errors wrap fs.ErrNotExist or
// fs.ErrPermission where they apply, and are a *fault.Error if final.
type Store interface {
	// List visits the objects that match a glob, and may visit others.
	List(ctx context.Context, pattern string, visit func(Entry)) error
	// Stat describes one object, without reading it.
	Stat(ctx context.Context, key string) (Entry, error)
	// Read opens an object at an offset, or at its start if it cannot.
	Read(ctx context.Context, key string, offset int64) (*Stream, error)
	// Write replaces an object once it has all of its content.
	Write(ctx context.Context, key string, content io.Reader) error
	Close() error
}

// Stream is the rest of an object.
type Stream struct {
	io.ReadCloser
	// Size is that of the whole object, or -1.
	Offset, Size int64
	Modified     time.Time
	// Version changes when the object does. Without one a download cannot resume.
	Version string
	// Unmarked says that a broken connection would look like the end.
	Unmarked bool
}

// settled reports whether a file is old enough that any later write would give it another time.
// Times are in seconds, and the clock of a server's disk may differ from the one that tells now.
func settled(modified, now time.Time) bool { return now.Sub(modified) >= time.Minute }

// Secret holds the keys of credentialsSecretName. It is nil if there is none.
type Secret map[string]string

// OpenBucket opens s3://, gs:// and azblob:// buckets. Package cloud sets it.
var OpenBucket func(ctx context.Context, bucket *url.URL, secret Secret) (Store, error)

// Remote is an open URL.
type Remote struct {
	// Verified says that the caller will notice a short file by other means.
	Verified bool

	store   Store
	closing sync.Once
	// A file's name is root and its key. The key of an https address is never a glob.
	root, key string
	globs     bool
}

// bucketURL is not parsed as a URL, since ?, # and % may be part of a glob or a key.
var bucketURL = regexp.MustCompile(`^((?:s3|gs|azblob)://[\w.-]+)/(.+?)(\?\w+=.*)?$`)

// Connect opens a URL with the credentials in a folder, or else those of the environment.
func Connect(ctx context.Context, address, credentialsDir string) (*Remote, error) {
	secret, err := readSecret(credentialsDir)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(address, "https://") {
		return connectHTTPS(address, secret)
	}
	if strings.HasPrefix(address, "sftp://") {
		return connectSFTP(address, credentialsDir, secret)
	}
	parts := bucketURL.FindStringSubmatch(address)
	if parts == nil || OpenBucket == nil {
		return nil, fault.New(fault.InvalidSpec,
			"url must be https://host/file, sftp://host/file, or s3://, gs:// or azblob:// and then bucket/file")
	}
	bucket, err := url.Parse(parts[1] + parts[3])
	if err != nil {
		return nil, fault.New(fault.InvalidSpec, "the url for %s has malformed parameters", parts[1])
	}
	store, err := OpenBucket(ctx, bucket, secret)
	if err != nil {
		return nil, fault.New(fault.InvalidSpec, "%s: %v", parts[1], err)
	}
	return &Remote{store: store, root: parts[1] + "/", key: parts[2], globs: true}, nil
}

func readSecret(dir string) (Secret, error) {
	if dir == "" {
		return nil, nil
	}
	entries, err := Local(dir, "*")
	if err != nil {
		return nil, fault.New(fault.InvalidSpec, "the Secret named by credentialsSecretName is empty or cannot be read: %v", err)
	}
	secret := Secret{}
	for _, entry := range entries {
		value, err := os.ReadFile(entry.Path)
		if err != nil {
			return nil, err
		}
		secret[filepath.Base(entry.Path)] = strings.TrimRight(string(value), "\r\n")
	}
	return secret, nil
}

// Close ends the connections. It may be called again.
func (r *Remote) Close() { r.closing.Do(func() { r.store.Close() }) }

// Name is the URL with no credential and no parameters.
func (r *Remote) Name() string { return r.root + r.key }

const wildcards = `*?[\`

// Prefix is what all the keys that match a glob start with.
func Prefix(pattern string) string {
	if wild := strings.IndexAny(pattern, wildcards); wild >= 0 {
		return pattern[:wild]
	}
	return pattern
}

// List returns the files that the URL names, in name order.
func (r *Remote) List(ctx context.Context) ([]Entry, error) {
	if !r.globs || !strings.ContainsAny(r.key, wildcards) {
		// Listing takes a right of its own, which one named file does not need.
		return []Entry{{Name: r.Name(), Path: r.key}}, nil
	}
	if _, err := path.Match(r.key, ""); err != nil {
		return nil, fault.New(fault.InvalidSpec, "source.url %s is not a valid glob", r.Name())
	}
	var entries []Entry
	err := receiving.watch(ctx, func(ctx context.Context, heard func()) error {
		return r.store.List(ctx, r.key, func(entry Entry) {
			heard()
			if r.matches(entry.Path) {
				entry.Name = r.root + entry.Path
				entries = append(entries, entry)
			}
		})
	})
	if err != nil {
		return nil, describe(ctx, r.Name(), err)
	}
	if len(entries) == 0 {
		return nil, fault.New(fault.SourceNotFound, "no file matches %s", r.Name())
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

func (r *Remote) matches(key string) bool {
	if strings.HasSuffix(key, "/") {
		return false
	}
	if key == r.key {
		return true
	}
	if matches, _ := path.Match(r.key, key); !matches {
		return false
	}
	patterns := strings.Split(r.key, "/")
	for i, name := range strings.Split(key, "/") {
		if i < len(patterns) && Hidden(name, patterns[i]) {
			return false
		}
	}
	return true
}

// Unchanged reports whether a file still has this version, and then sets when it was modified.
// A server that will not say, as for an address that is signed for GET alone, counts as a change.
func (r *Remote) Unchanged(ctx context.Context, entry *Entry, version string) (bool, error) {
	if entry.Version != "" {
		return entry.Version == version, nil
	}
	var now Entry
	err := receiving.watch(ctx, func(ctx context.Context, _ func()) (err error) {
		now, err = r.store.Stat(ctx, entry.Path)
		return err
	})
	if err != nil || now.Version == "" || now.Version != version {
		return false, ctx.Err()
	}
	entry.Version = now.Version
	entry.Modified = now.Modified
	return true, nil
}

// Upload writes all of the content to the file that the URL names.
func (r *Remote) Upload(ctx context.Context, content io.ReadSeeker) error {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err := sending.watch(ctx, func(ctx context.Context, heard func()) error {
		return r.store.Write(ctx, r.key, watched{content, heard})
	})
	if err != nil {
		return describe(ctx, r.Name(), err)
	}
	return nil
}

// describe names the file, and takes all but a clear answer for a passing failure.
func describe(ctx context.Context, name string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the address may hold a signature
	}
	if final, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(final.Reason, "%s: %s", name, final.Message)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case local:
		return fault.New(fault.SourceUnreadable, "%s: %v", name, err)
	case untrusted:
		return fault.New(fault.SourceUnreadable, "%s: %v: put a private authority's certificate in the Secret as ca.crt", name, err)
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.SourceNotFound, "%s does not exist", name)
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.SourceUnreadable,
			"%s: access is denied: check the credentials (credentialsSecretName, or the command line's environment)", name)
	}
	passing := fault.New(fault.SourceUnreadable, "%s: %v", name, err)
	passing.Passing = true
	return passing
}
