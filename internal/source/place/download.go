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

// Download writes all of a file to out, and sets when it was modified. After a
// break it resumes if the file is still the same, and starts again if not.
func (r *Remote) Download(ctx context.Context, entry *Entry, out *os.File) error {
	d := download{Remote: r, entry: entry, out: out}
	for failures, furthest := 0, int64(0); ; {
		err := receiving.watch(ctx, d.attempt)
		if err == nil {
			return nil
		}
		if failures++; d.have > furthest {
			failures, furthest = 0, d.have
		}
		if err = describe(ctx, entry.Name, err); failures == attempts || !fault.Of(err).Passing {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(firstPause << failures):
		}
	}
}

type download struct {
	*Remote
	entry   *Entry
	out     *os.File
	have    int64
	version string
}

func (d *download) attempt(ctx context.Context, heard func()) error {
	if d.version == "" {
		d.have = 0
	}
	in, err := d.store.Read(ctx, d.entry.Path, d.have)
	if err != nil {
		return err
	}
	defer in.Close()
	if in.Offset > 0 && (in.Offset != d.have || in.Version != d.version) {
		d.version = ""
		return errReplaced
	}
	if in.Unmarked && !d.Verified {
		return fault.New(fault.SourceUnreadable, "the server does not mark the end of the file, so a cut-off one would look whole: set source.expect.rows or sha256")
	}
	d.have, d.version, d.entry.Modified = in.Offset, in.Version, in.Modified
	if err := d.out.Truncate(d.have); err != nil {
		return err
	}
	for buffer := make([]byte, 64<<10); ; heard() {
		n, readErr := in.Read(buffer)
		if _, err := d.out.WriteAt(buffer[:n], d.have); err != nil {
			return err
		}
		d.have += int64(n)
		switch {
		case errors.Is(readErr, io.EOF) && (in.Size < 0 || d.have == in.Size):
			return nil
		case errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF):
			return errors.New("the download was cut off")
		case readErr != nil:
			return readErr
		}
	}
}
