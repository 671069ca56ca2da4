package postgres_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"longshore.dev/longshore/internal/postgres"
)

func TestStoppingCancelsOnlyACallThatHangs(t *testing.T) {
	for takes, wantCancelled := range map[time.Duration]bool{time.Second: false, time.Hour: true} {
		synctest.Test(t, func(t *testing.T) {
			var cancelled bool
			stop := postgres.Repeat(t.Context(), 0, time.Minute, func(ctx context.Context) bool {
				select {
				case <-ctx.Done():
					cancelled = true
				case <-time.After(takes):
				}
				return true
			})
			synctest.Wait()
			stop()
			if cancelled != wantCancelled {
				t.Errorf("a call of %s: cancelled is %t", takes, cancelled)
			}
		})
	}
}
