package place

import (
	"context"
	"errors"
	"io"
	"time"
)

// watchdog ends a transfer that makes no progress. The clients wait, or try again, for ever.
type watchdog struct {
	patience time.Duration
	stalled  error
}

var (
	receiving = watchdog{time.Minute, errors.New("the server sent nothing for a minute")}
	// An upload shows progress only when its client reads on, after the server has taken a part of up to 16 MiB.
	sending = watchdog{5 * time.Minute, errors.New("the server took no more of the file for 5 minutes")}
)

// watch runs work, which calls heard at each sign of progress.
func (w watchdog) watch(ctx context.Context, work func(ctx context.Context, heard func()) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(w.patience, cancel)
	err := work(ctx, func() { timer.Reset(w.patience) })
	if !timer.Stop() && err != nil {
		return w.stalled
	}
	return err
}

// watched can still seek, which is how the S3 client learns a file's size and so that of its parts.
type watched struct {
	io.ReadSeeker
	heard func()
}

func (w watched) Read(p []byte) (int, error) {
	w.heard()
	return w.ReadSeeker.Read(p)
}
