package protocol

import (
	"context"
	"time"
)

// Clock is the time by which an action expires.
type Clock interface {
	Now() time.Time
	WithDeadline(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc)
}

// WallClock is the Clock of a real cluster.
type WallClock struct{}

// Now implements Clock.
func (WallClock) Now() time.Time { return time.Now() }

// WithDeadline implements Clock.
func (WallClock) WithDeadline(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, deadline)
}
