package place

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"longshore.dev/longshore/internal/fault"
)

// sluggish is a Store that takes a byte, and then pauses.
type sluggish struct {
	Store
	pause time.Duration
}

func (s sluggish) Write(ctx context.Context, _ string, content io.Reader) error {
	for {
		if _, err := content.Read(make([]byte, 1)); err != nil {
			return nil //nolint:nilerr // It has all of the content.
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(s.pause):
		}
	}
}

func TestUploadEndsOnlyIfItStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, stalled := Remote{store: sluggish{pause: 4 * time.Minute}}, Remote{store: sluggish{pause: time.Hour}}
		if err := slow.Upload(t.Context(), strings.NewReader("id\n1\n")); err != nil {
			t.Errorf("a slow upload: %v", err)
		}
		err := stalled.Upload(t.Context(), strings.NewReader("id\n1\n"))
		if err == nil || !fault.Of(err).Passing || !strings.Contains(err.Error(), "5 minutes") {
			t.Errorf("a stalled upload: %v", err)
		}
	})
}
