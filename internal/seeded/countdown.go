package seeded

import (
	"context"
	"sync/atomic"
)

// Countdown returns a context whose Err is [context.Canceled] once it has been asked so many
// times. That ends work at the same point on every run.
func Countdown(parent context.Context, polls int) *Counted {
	c := &Counted{Context: parent}
	c.left.Store(int64(polls))
	return c
}

// Counted is the context of a [Countdown].
type Counted struct {
	context.Context
	left atomic.Int64
}

// Ended reports whether Err has failed yet, and is not counted as a poll.
func (c *Counted) Ended() bool { return c.left.Load() < 0 }

// Err implements [context.Context].
func (c *Counted) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}
