package place

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"longshore.dev/longshore/internal/fault"
)

const (
	// attempts is how many in a row may get no further than an earlier one.
	attempts   = 4
	firstPause = 100 * time.Millisecond
)

var errReplaced = errors.New("the file changed during the download")

// Download writes all of a file to out, and sets its time and version. After a
// break it resumes if the file is still the same, and starts again if not.
func (r *Remote) Download(ctx context.Context, entry *Entry, out *os.File) error {
	d := download{remote: r, entry: entry, out: out}
	var (
		failures int
		furthest int64
	)
	for {
		err := receiving.watch(ctx, d.attempt)
		if err == nil {
			return nil
		}
		failures++
		if d.received > furthest {
			furthest = d.received
			failures = 0
		}
		err = describe(ctx, entry.Name, err)
		if failures == attempts || !fault.Of(err).Passing {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(firstPause << failures):
		}
	}
}

type download struct {
	remote *Remote
	entry  *Entry
	out    *os.File
	// received counts the bytes in out. They are of the entry's version.
	received int64
}

func (d *download) attempt(ctx context.Context, heard func()) error {
	if d.entry.Version == "" {
		d.received = 0
	}
	in, err := d.remote.store.Read(ctx, d.entry.Path, d.received)
	if err != nil {
		return err
	}
	defer in.Close()
	if in.Offset > 0 && (in.Offset != d.received || in.Version != d.entry.Version) {
		d.entry.Version = ""
		return errReplaced
	}
	if in.Unmarked && !d.remote.Verified {
		return fault.New(fault.SourceUnreadable,
			"the server does not mark the end of the file, so a cut-off one would look whole: set source.expect.rows or sha256")
	}
	d.received = in.Offset
	d.entry.Version = in.Version
	d.entry.Modified = in.Modified
	if err := d.out.Truncate(d.received); err != nil {
		return err
	}
	return d.receive(in, heard)
}

func (d *download) receive(in *Stream, heard func()) error {
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := in.Read(buffer)
		if _, err := d.out.WriteAt(buffer[:n], d.received); err != nil {
			return err
		}
		d.received += int64(n)
		switch {
		case errors.Is(readErr, io.EOF) && (in.Size < 0 || d.received == in.Size):
			return nil
		case errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF):
			return errors.New("the download was cut off")
		case readErr != nil:
			return readErr
		}
		heard()
	}
}
